/*
 * Keeps the journal and its stream in step. A thread does all that may take long: it connects,
 * follows, takes over, claims, catches up and beats. Once the two are in step, the subsystem's own
 * thread appends each commit itself, over a second connection.
 *
 * The functions here are for the subsystem's thread.
 */
#pragma once

#include "monitors/replication/exchange.h"
#include "txnlib/store/journal/journal.h"

struct replicator_start {
    struct role_file role;
    struct participant self;
    struct replicator_orders orders;
    const struct journal *journal;
    struct lease *lease;
    uint64_t stored_block; /* the tables' */
    bool may_pull;         /* false for a store that is about to leave its history */
};

struct replicator *replicator_new(const struct replicator_start *start);

/* It says that no handler runs here any more, so that a takeover need not wait. */
void replicator_end(struct replicator *replicator);

/* It is readable while there is news. */
int replicator_descriptor(const struct replicator *replicator);

/* Replaces `*news`, which begins as zeros, after waiting up to `patience` for something new. */
void replicator_read_news(struct replicator *replicator, struct replicator_news *news,
                          int64_t patience);

/* It copies them, and the thread acts on them at once. */
void replicator_order(struct replicator *replicator, const struct replicator_orders *orders);

/* The frames that the thread has pulled, for journal_append(); or NULL. The caller frees them. */
GBytes *replicator_take_frames(struct replicator *replicator);

/* For journal_set_mirror(). */
struct journal_mirror replicator_mirror(struct replicator *replicator);

/*
 * Whether the database has all that the journal does, and the next commit goes straight to it; or
 * the site is alone.
 */
bool replicator_is_in_step(struct replicator *replicator);
