/*
 * Keeps each queue's schedule in step with the store, which is the truth. A schedule holds every
 * blocker, and a window on the waiting work that is read from the store as workers need it.
 */
#pragma once

#include "monitors/subsystem/dispatch/queue.h"

/* The wait before a retry. It is ignored if its transaction no longer waits for `due`. */
struct delay {
    int64_t ends; /* by clock_steady() */
    uint64_t id;
    int64_t due;
    bool is_long; /* more than its program's longest: timers.c has yet to work out its end */
};

/* Reads every queue's blockers afresh, and empties its window. Every claim must be detached. */
void windows_rebuild(struct dispatcher *dispatcher);

/* Takes in the blockers that a following store has changed, unless they `are_rebuilt` since. */
void windows_follow(struct dispatcher *dispatcher, bool are_rebuilt);

/* The two halves of a move. Work that a claim has is in no window, and so does not leave one. */
void window_leave(const struct entry *entry);
void window_enter(const struct entry *entry);

/* The next id to run, up to `last_id`, with its route; or 0. It sets the queue's `searching`. */
uint64_t window_next(struct queue *queue, uint64_t last_id, struct route **route);

/* That leaves out the programs with a `max_rate`. This is the same for one of them. */
uint64_t window_next_limited(const struct route *route, uint64_t last_id, bool *is_searching);

/* What a remote worker asks for: its type's next, or the first of a key, or one with no key. */
struct wanted {
    const struct type *type;
    uint64_t id;
    const char *key;
};

/* For a key, it may be work that is not ready, or of another type. */
struct front window_next_remote(const struct wanted *wanted, bool *is_searching);
