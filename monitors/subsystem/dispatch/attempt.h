/* The end of an attempt: the transaction's new state, its history and its completion message. */
#pragma once

#include "monitors/policy/retry.h"
#include "monitors/subsystem/dispatch/worker.h"

/* Ends the claimed item. A result's master-file writes are the caller's, in the same commit. */
void attempt_settle(struct worker *worker, struct claimed_item claimed, struct entry *entry,
                    const struct result *given, struct verdict verdict);

/* Ends remote work that is stored as running. `event` is its entry of the history. */
void attempt_settle_remote(struct entry *entry, const struct result *result, json_object *event);

/* Settles what was stored as running when the subsystem died, but for remote work. */
void attempt_recover(struct dispatcher *dispatcher);

/* An attempt as an entry of a history. */
json_object *attempt_to_json(const struct result *result, const char *error_output);

/* What follows this result, with its delay in full. */
struct verdict attempt_judge(const struct program *program, const struct entry *entry,
                             const struct result *result);

/* The `retry_after` of its last attempt, or 0. */
int64_t attempt_named_delay(struct store *store, const struct entry *entry);
