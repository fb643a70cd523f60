/* What the replicator's thread does for the site that holds the stream. */
#pragma once

#include "monitors/replication/exchange.h"

/* Makes the stream, in place of any that has its name. */
bool holder_create(struct replicator *replicator, GError **error);

/*
 * Claims the stream, catches up, and beats. It returns true when the stream is to be read and
 * claimed again, or the thread is to end.
 */
bool holder_run(struct replicator *replicator, GError **error);

/* Refuses a stream that lacks what it once had, or is absent. */
bool holder_refuse_loss(const struct replicator *replicator, GError **error);
