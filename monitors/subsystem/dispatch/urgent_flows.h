/*
 * A flow whose place holds back more urgent work is given that work's priority. Its steps may be
 * on any queue, and some do not exist yet, so the change is stored, as an operator's is.
 */
#pragma once

#include "monitors/subsystem/dispatch/queue.h"

/* Does so for a turn's share of the dispatcher's `outranked`. */
void urgent_flows_step(struct dispatcher *dispatcher);
