/* Whether an operator may have the site go on without its database. */
#pragma once

#include "monitors/subsystem/replication/replication.h"

/*
 * Refuses if that is not needed, or if the database shows that another primary is alive. It
 * blocks for up to a few seconds, but only where the site can do no work anyway.
 * `replication` is NULL for a subsystem that has yet to open its store.
 */
bool alone_check(const struct site *site, const struct replication *replication, GError **error);
