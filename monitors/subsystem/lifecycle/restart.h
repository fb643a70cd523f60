/*
 * A restart in place: the subsystem runs itself again in the same process, and keeps the site's
 * lock and its socket, so that a client which calls meanwhile only waits.
 */
#pragma once

#include "monitors/subsystem/lifecycle/subsystem.h"

/* Has it leave in the ordinary way, and then call the next. */
void restart_after_leaving(struct subsystem *subsystem);
G_GNUC_NORETURN void restart_now(const struct subsystem *subsystem);

/* Ends it as a kill would, and tells its clients why. It restarts unless it was to stop. */
G_GNUC_NORETURN void restart_abort(struct subsystem *subsystem, const char *cause);

/* For one that has a `vouching`, at the end of a turn. It may not return. */
void restart_alone(struct subsystem *subsystem);

/*
 * After a restart: refdata.cfg, or what was in force if that file is now wrong or has another
 * "replication". It closes `in_force`, which is the descriptor that the restart passed on.
 */
struct refdata *restart_read_refdata(const char *site, int in_force, GError **error);
