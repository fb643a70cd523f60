/*
 * A worker's record locks, from claim to claim. lock_requests.h grants them and calls them back.
 *
 * An attempt locks each key before it uses it, and has the lock until its result is settled. So the
 * order in which results are settled is a serial order, and no result is ever discarded. The worker
 * keeps a key until its claim ends, and a whole file until it is called back.
 *
 * An attempt under after_crash = "hold" must not give way in a deadlock, so two of them must not
 * meet in one. Each therefore *runs in turn*: before it uses a master file, it locks the names of
 * all that its program is known to use, at once, as the keys of TURNS_FILE.
 */
#pragma once

#include "monitors/subsystem/dispatch/worker.h"

/* No master file can have this name. */
#define TURNS_FILE "*TURNS"

/* Past this many ranges in one file, a holder has the gaps between them too, if it can at once. */
enum {
    MOST_LOCKED_RANGES = 100000
};

/* An unfinished transaction that has given way in a deadlock. */
struct victim {
    uint64_t id;
    int64_t age;       /* it keeps that, and so becomes the oldest */
    bool runs_in_turn; /* it met one that is spared at any age */
};

/* Whether the transaction is such a victim that needs a claim of its own. */
bool locks_victim_runs_in_turn(const struct dispatcher *dispatcher, uint64_t id);

/* The lock that the worker's program needs. A read shares only a file that it is known not to
 * write. */
enum lock_mode locks_mode_for(const struct worker *worker, const struct access *access);

/* The keys that it touches. For a scan, `*storage` gets text that the caller frees. */
struct key_range locks_range_of(const struct access *access, char **storage);

/* Takes all its locks, and ends its wait. No attempt that has used them may post. */
void locks_release(struct worker *worker);

/* Waiters look again, in another turn. */
void locks_wake_waiters(const struct dispatcher *dispatcher);

/* Once the claim has its entries. */
void locks_begin_claim(struct worker *worker, bool runs_in_turn);
void locks_end_claim(struct worker *worker);

/*
 * Keeps well-formed writes that are too many for a result; with none, it drops all that it has
 * kept. Returns why the attempt must fail, or NULL.
 */
const char *locks_spill(struct worker *worker, struct bytes writes);

/* The overlay that has them, which this makes if there is none. */
struct overlay *locks_spilled(struct worker *worker);

/* Makes a done attempt's writes, which must be well formed, and learns what its program uses. */
void locks_post(struct worker *worker, const struct transaction *transaction, struct bytes writes);

/* Its attempt asks to write the file, so its program's reads there are shared no more. */
void locks_learn_write(const struct worker *worker, const char *file);

/* For an attempt that is not done. It has not asked for a write whose lock it had already. */
void locks_learn_dropped_writes(const struct worker *worker, const struct result *result);

/* After locks_post(), for a transaction of this type. */
void locks_learn_type(const struct worker *worker, struct type *type);

/* After each result that is settled. */
void locks_end_attempt(struct worker *worker, const struct result *result);
