/* Waits for transactions and tells how they ended, for `wait` and `submit --wait`. */
#pragma once

#include "tools/operations/connection.h"

/* Of those that have settled: finished, held, in doubt or blocked behind such a one. */
struct waiting_counts {
    uint64_t done;
    uint64_t rejected;
    uint64_t skipped;
    uint64_t failed;
    uint64_t in_doubt;
    uint64_t held;
    uint64_t blocked;
    uint64_t purged; /* finished, and no longer kept */
};

struct id_range {
    uint64_t first;
    uint64_t last;
};

/*
 * Blocks for at most `timeout`, as argument_timeout() gives it. It prints on standard error alone:
 * once, why it waits for a monitor that takes no work, the first retry or poll that it waits for,
 * and at the end which transactions were not done and why. Then it fails with FAILURE_INCOMPLETE,
 * or with FAILURE_TIMED_OUT. `counts` is filled in every case.
 */
bool outcome_wait(struct connection *connection, const struct id_range *ranges, size_t range_count,
                  int64_t timeout, struct waiting_counts *counts, GError **error);

/* One short step of a wait. It blocks through restarts, up to a `deadline` on clock_steady(). */
json_object *outcome_ask(struct connection *connection, json_object *request, int64_t deadline,
                         GError **error);

/* Prints a finished transaction's completion message on standard error, if it has one. */
void outcome_tell_completion(struct connection *connection, uint64_t id);

/* Such as "3107 done, 1 failed". The caller frees it. */
char *outcome_describe(const struct waiting_counts *counts);

/* Adds a member for each count, under its name in struct waiting_counts. */
void outcome_add_counts(json_object *object, const struct waiting_counts *counts);

/* Adds one transaction's `state`, `message` and `outputs`, unless it is purged. It blocks. */
bool outcome_add_result(json_object *object, struct connection *connection, uint64_t id,
                        GError **error);
