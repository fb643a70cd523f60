/*
 * The index of unfinished work: for each type, the spans of ids that hold any, with counts.
 *
 * A batch is one span whatever its size, and so are thousands of single submissions. All spans
 * stay in memory, so counts are free and a start reads no transaction.
 */
#pragma once

#include <glib.h>

#include "txnlib/model/state.h"
#include "txnlib/model/transaction.h"

struct store;

/* One type's. It lasts as long as the store is open. */
struct backlog {
    char *type;                              /* in upper case */
    uint64_t counts[STATE_COUNT];            /* of the states that are not final */
    uint64_t by_priority[PRIORITY_LAST + 1]; /* the same work, by the priority that it was given */
    unsigned priority; /* of work that was given none; the store's user sets it */
    GPtrArray *spans;
    void *owner; /* for the store's user */
};

static inline unsigned backlog_priority(const struct backlog *backlog, unsigned given)
{
    return given ? given : backlog->priority;
}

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

/* A bit for each priority in which any of them may have waiting work. */
unsigned backlog_priorities(const GPtrArray *backlogs);

/* The unfinished work of all types. */
uint64_t backlog_total(const struct store *store);

/* Adds the counts of a batch's unfinished work to `counts`. */
void backlog_count_batch(const struct store *store, uint64_t first_id,
                         uint64_t counts[STATE_COUNT]);

/*
 * The first stretch of ids at or after `*from` in which one of `backlogs` may have work in one of
 * `states`, and with `priority` unless that is 0. Moves `*from` to its start and returns its last
 * id, or returns 0.
 */
uint64_t backlog_next_stretch(const GPtrArray *backlogs, unsigned states, unsigned priority,
                              uint64_t *from);

/* No waiting or held work expires before this time of day. 0 if none has an expiry. */
int64_t backlog_next_expiry(const struct store *store);

struct expiring_span {
    struct backlog *backlog;
    uint64_t first_id;
    uint64_t last_id;
};

/*
 * Finds the span whose work expires first, if that may be by `now`. The caller searches it, and
 * then says when to search it again; or 0. Work that comes to wait meanwhile is allowed for.
 */
bool backlog_begin_sweep(struct store *store, int64_t now, struct expiring_span *found);
void backlog_end_sweep(struct store *store, const struct expiring_span *swept, int64_t next);

static inline int64_t backlog_earlier(int64_t one, int64_t other)
{
    return one && other ? MIN(one, other) : one + other;
}

/* The rest is for the store's own files. */

/* A span's unfinished work of one given priority. It lies between two offsets from its start. */
struct span_tally {
    uint32_t count;
    uint32_t first;
    uint32_t last;
};

static inline void span_tally_add(struct span_tally *tally, uint64_t offset)
{
    tally->first = tally->count > 0 ? MIN(tally->first, (uint32_t)offset) : (uint32_t)offset;
    tally->last = tally->count > 0 ? MAX(tally->last, (uint32_t)offset) : (uint32_t)offset;
    tally->count++;
}

/* New waiting work: one submission, or the rows of this type in a batch. */
void backlog_add(struct store *store, struct backlog *backlog, uint64_t id, unsigned priority);
void backlog_add_batch(struct store *store, struct backlog *backlog, uint64_t first_id,
                       uint64_t last_id, const struct span_tally tallies[PRIORITY_LAST + 1]);

void backlog_move(struct store *store, struct backlog *backlog, uint64_t id, unsigned priority,
                  enum txnmon_state from, enum txnmon_state to);
void backlog_set_priority(struct store *store, struct backlog *backlog, uint64_t id, unsigned from,
                          unsigned to);

/* The span of this unfinished work has some that expires at `time`, unless that is 0. */
void backlog_note_expiry(struct store *store, struct backlog *backlog, uint64_t id, int64_t time);

uint64_t backlog_last_id(const struct store *store);
void backlog_open(struct store *store);
void backlog_reread(struct store *store); /* each backlog keeps its address and its owner */
void backlog_flush(struct store *store);
void backlog_close(struct store *store);
