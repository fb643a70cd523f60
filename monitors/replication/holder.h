/* What the replicator's thread does for the site that holds the stream. */
#pragma once

#include "monitors/replication/exchange.h"

/* Makes the stream, in place of any that has its name. */
bool holder_create(struct replicator *replicator, GError **error);

/*
 * Claims the stream, catches up, and beats. It returns true when the stream is to be read and
 * claimed again.
 */
bool holder_run(struct replicator *replicator, GError **error);

/* Whether the stream, as it was last read, ends before a block of this site's that it once had. */
bool holder_finds_loss(struct replicator *replicator);

/* Refuses such a stream, or one that is absent, and keeps standbys from taking over from it. */
bool holder_refuse_loss(struct replicator *replicator, GError **error);
