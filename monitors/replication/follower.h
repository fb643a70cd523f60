/* What the replicator's thread does for a site that does not hold the stream. */
#pragma once

#include "monitors/replication/exchange.h"

/* Follows the stream, and takes it when that is due. It returns true once this site holds it. */
bool follower_run(struct replicator *replicator, GError **error);
