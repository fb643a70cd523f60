/*
 * The order in which one queue's work may run.
 *
 * The work of each key is a key queue, which runs in the order of its ids, and is never in two
 * claims at once. Of those that are free, the one with the lowest id goes next. So one worker takes
 * the work in the order of acceptance, and whatever holds up one key holds up no other. Work with
 * an empty key is a key queue by itself. Timed work and the steps of flows do not stand at their
 * ids, but are given a place.
 *
 * That holds within each priority, and share.h chooses among the priorities. A key queue has the
 * priority of its most urgent work, so the earlier work of an urgent key goes first with it.
 *
 * A schedule is a window on the queue: it is given work only as workers need it. The window has all
 * waiting work below one id, and for some keys it reaches further.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* A program is a number below this, which shares a word with an id. */
    SCHEDULE_PROGRAMS = 2048
};

struct schedule;
struct key_queue;

/* One transaction of a claim. It occupies its key queue until it is released or given back. */
struct claimed_item {
    uint64_t id;
    struct key_queue *key_queue;
    unsigned priority;
};

/* Timed work. It goes behind the id `place`, which is not below its own, and before the next. */
struct placement {
    uint64_t place;
    int64_t due_at;
    uint64_t id;
    unsigned program;
    unsigned priority;
};

/* Their order, as a GCompareDataFunc. */
int schedule_compare_placements(const void *a, const void *b, void *unused);

/* A flow's place in its key. It stops all work from the id `position` on. */
struct hold {
    uint64_t position;
    uint64_t flow;
    bool yields;       /* to work that passes */
    unsigned priority; /* the flow's */
};

/* It is full when `window` transactions of one priority are ready. */
struct schedule *schedule_new(size_t window);

/* Every claimed item must have been released. */
void schedule_free(struct schedule *schedule);

/* Says that it has been given all waiting work below the id `end`. Timed work waits for that. */
void schedule_reach(struct schedule *schedule, uint64_t end);

/* The same for the key queue of the work `id`, which forgets it as soon as it has nothing. */
void schedule_reach_key(struct schedule *schedule, uint64_t id, const char *key, uint64_t end);

/* Whether either has passed the work `id`. */
bool schedule_has_reached(const struct schedule *schedule, uint64_t id, const char *key);

/* Has a key count as urgent, or no longer, for work that the window has yet to reach. */
void schedule_raise(struct schedule *schedule, const char *key, unsigned priority, bool raised);

/* Work that may run when its turn comes. Returns the priority of its key queue. */
unsigned schedule_add(struct schedule *schedule, uint64_t id, const char *key, unsigned program,
                      unsigned priority);
void schedule_add_placement(struct schedule *schedule, const struct placement *placement,
                            const char *key);

/*
 * The same for work that stands behind the id `place`, which is below its own. If it `passes`, it
 * goes before the holds that yield, and the other work that waits for those.
 */
unsigned schedule_add_behind(struct schedule *schedule, uint64_t id, const char *key,
                             unsigned program, unsigned priority, uint64_t place, bool passes);

/* Takes any of those out again before it is claimed. */
void schedule_withdraw(struct schedule *schedule, uint64_t id, const char *key, unsigned program,
                       unsigned priority);

/* Work that cannot run now, and holds back the later work of its key. */
void schedule_bar(struct schedule *schedule, uint64_t id, const char *key);
void schedule_unbar(struct schedule *schedule, uint64_t id, const char *key);

/* A key's first barrier after the id `after`, or 0. */
uint64_t schedule_next_barrier(const struct schedule *schedule, const char *key, uint64_t after);

/* Takes or leaves a flow's place. Either is harmless where it already holds. */
void schedule_hold(struct schedule *schedule, const struct hold *hold, const char *key, bool held);

void schedule_drop_holds(struct schedule *schedule);

/* Gives `priority` to the less urgent holds that stop work behind `place`, and reports each. */
typedef void hold_function(const struct hold *hold, void *context);
void schedule_raise_holds(struct schedule *schedule, const char *key, uint64_t place,
                          unsigned priority, hold_function *report, void *context);

/* The flow whose hold stops work that stands behind the id `place`, or 0. */
uint64_t schedule_holder(const struct schedule *schedule, const char *key, uint64_t place,
                         bool passes);

/* Work that is stored as running. Nothing else of its key runs meanwhile. */
void schedule_occupy(struct schedule *schedule, const char *key);
void schedule_vacate(struct schedule *schedule, const char *key);

/* A suspended program's work keeps its place, and is passed over. */
void schedule_suspend(struct schedule *schedule, unsigned program, bool suspended);

/* Whom work is wanted for, and the last place that they may take. */
struct demand {
    unsigned taker; /* a program that is set apart, or one of those below */
    uint64_t last_id;
};

enum {
    TAKER_WORKERS = 0
};

/* The id that would be claimed next, with its program; or 0. */
uint64_t schedule_peek(const struct schedule *schedule, struct demand demand, unsigned *program);

/* A bit for each priority of which there is work to take. */
unsigned schedule_priorities(const struct schedule *schedule, struct demand demand);

/*
 * Claims up to `most` in order, as long as they have the same program and priority and their
 * places are within the demand. Returns how many items it filled.
 */
size_t schedule_claim(struct schedule *schedule, struct demand demand, size_t most,
                      struct claimed_item *items);

/* Ends a claimed item: its work is gone from the schedule, or waits in its place again. */
void schedule_release(struct schedule *schedule, struct claimed_item claimed);
void schedule_give_back(struct schedule *schedule, struct claimed_item claimed, unsigned program);

/*
 * Sets a program apart, before it has work here, since it is remote or has a `max_rate`. Its work
 * keeps its place in its key, but meets only a demand that names it, and is not counted as ready.
 */
void schedule_set_apart(struct schedule *schedule, unsigned program);

/* The work that is first in a key queue. Its id is 0 if there is none. */
struct front {
    uint64_t id;
    uint64_t place;
    unsigned program;
    bool is_ready;
};

/* What a remote type gets next. It counts as a claim in the sharing among priorities. */
struct front schedule_offer(struct schedule *schedule, struct demand demand);

/* `id` matters only for an empty key. */
struct front schedule_front_of_key(const struct schedule *schedule, uint64_t id, const char *key);

/* How many keys of a priority have work in the window, and nothing first that bars it or is set
 * apart.
 */
size_t schedule_key_queues(const struct schedule *schedule, unsigned priority);

/* Whether it needs no more work of a priority. */
bool schedule_is_full(const struct schedule *schedule, unsigned priority, struct demand demand);

/* Roughly how much could be claimed at once: the work in the key queues that are free. */
size_t schedule_ready(const struct schedule *schedule);
