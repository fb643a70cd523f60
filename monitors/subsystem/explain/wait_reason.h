/* Why a transaction waits: what the store says of it, with what the monitors know. */
#pragma once

#include "monitors/subsystem/dispatch/queue.h"

/* As ledger_report(), but work that a worker has in hand is running. */
void wait_reason_report(struct dispatcher *dispatcher, const struct entry *entry,
                        struct report *report);

/* Each function below may load the steps of a flow, and then loads `entry` again. */

/* Whether it is waiting behind something that only an operator can move. */
bool wait_reason_is_blocked(struct dispatcher *dispatcher, struct entry *entry);

/* Whether no started monitor is going to take it as things are. */
bool wait_reason_is_stalled(struct entry *entry);

/* Whether an unsettled one waits for the clock: for a poll, or a retry of it or of its key. */
bool wait_reason_is_delayed(struct dispatcher *dispatcher, struct entry *entry);

/* Whether it is remote work, or cannot go on before some is done. */
bool wait_reason_is_remote(struct dispatcher *dispatcher, struct entry *entry);

/* Words that follow "waits for", if the queue offers no remote work; or NULL. Caller frees. */
char *wait_reason_of_offer(const struct queue *queue);

/* Words that follow "waits for", or NULL if it is finished or at work. The caller frees them. */
char *wait_reason_describe(struct dispatcher *dispatcher, struct entry *entry);

/* The `steps` of `show`, from an entry's `progress`; NULL if it has none. It loads other entries.
 */
json_object *wait_reason_steps(struct dispatcher *dispatcher, const char *flow_progress);
