/*
 * The index of unfinished work: for each type, the spans of ids that hold any, with counts.
 *
 * A batch is one span whatever its size, and so are thousands of single submissions. All spans
 * stay in memory, so counts are free and a start reads no transaction.
 */
#pragma once

#include <glib.h>

#include "txnlib/model/state.h"

struct store;

/* One type's. It lasts as long as the store is open. */
struct backlog {
    char *type;                   /* in upper case */
    uint64_t counts[STATE_COUNT]; /* of the states that are not final */
    GPtrArray *spans;
    void *owner; /* for the store's user */
};

/* A set of states. */
#define BACKLOG_STATE(state) (1U << (state))
#define BACKLOG_UNFINISHED                                                                         \
    (~(BACKLOG_STATE(TXNMON_STATE_DONE) | BACKLOG_STATE(TXNMON_STATE_SKIPPED) |                    \
       BACKLOG_STATE(TXNMON_STATE_REJECTED)))

/* Makes an empty one for a type that has none. */
struct backlog *backlog_of(struct store *store, const char *type);

/* Every one that there is. */
const GPtrArray *backlog_all(const struct store *store);

uint64_t backlog_count(const struct backlog *backlog, unsigned states);

/* The unfinished work of all types. */
uint64_t backlog_total(const struct store *store);

/* Adds the counts of a batch's unfinished work to `counts`. */
void backlog_count_batch(const struct store *store, uint64_t first_id,
                         uint64_t counts[STATE_COUNT]);

/*
 * The first stretch of ids at or after `*from` in which one of `backlogs` may have work in one of
 * `states`. Moves `*from` to its start and returns its last id, or returns 0.
 */
uint64_t backlog_next_stretch(const GPtrArray *backlogs, unsigned states, uint64_t *from);

/* The rest is for the store's own files. */

/* New waiting work: one submission, or the `count` rows of this type in a batch. */
void backlog_add(struct store *store, struct backlog *backlog, uint64_t id);
void backlog_add_batch(struct store *store, struct backlog *backlog, uint64_t first_id,
                       uint64_t last_id, uint64_t count);

void backlog_move(struct store *store, struct backlog *backlog, uint64_t id, enum txnmon_state from,
                  enum txnmon_state to);

uint64_t backlog_last_id(const struct store *store);
void backlog_open(struct store *store);
void backlog_reread(struct store *store); /* each backlog keeps its address and its owner */
void backlog_flush(struct store *store);
void backlog_close(struct store *store);
