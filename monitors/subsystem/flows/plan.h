/* A flow's progress as monitors/policy/flow_plan.h wants it. */
#pragma once

#include "monitors/policy/flow_plan.h"
#include "txnlib/json/flow_progress.h"

/* The caller frees its `steps`. */
struct flow_plan plan_of(json_object *progress, const struct records *submitted);
