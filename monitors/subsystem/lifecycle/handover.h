/*
 * A primary's part in a planned takeover. While a standby asks, it goes through the stages of
 * `enum handover_stage`, and at last restarts in place as a standby. No stage changes a stored
 * status, so the successor resumes what ran here, and a request that is withdrawn needs no undoing.
 */
#pragma once

#include "monitors/subsystem/lifecycle/subsystem.h"

/*
 * In every turn in which the site works, before its features. `request` names what a client has
 * under way that is not to be cut short, or is NULL. `needs_work` says that attempts are to go on
 * meanwhile.
 */
void handover_step(struct subsystem *subsystem, const char *request, bool needs_work);
