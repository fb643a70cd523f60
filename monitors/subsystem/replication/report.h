/* How replication stands, for `status`, and through it for the faults and the metrics. */
#pragma once

#include "monitors/subsystem/replication/replication.h"
#include "txnlib/json/member.h"

/* Adds `role`, `lag_seconds` and `replication`, which are null for a site without it. */
void replication_report(json_object *status, const struct replication *replication);
