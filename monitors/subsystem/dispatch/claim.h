/*
 * A claim: the transactions that one worker has been handed, in the order that it runs them.
 *
 * A claim is not stored. If the subsystem dies, its transactions are simply waiting again. The
 * exception is a program with after_crash = "hold", whose one transaction is on disk as running
 * before the worker sees it. So is any other before an effect that it announces.
 */
#pragma once

#include "monitors/subsystem/dispatch/worker.h"

/* Hands an idle worker at most `allowed` of what is next, which must be for its program. */
void claim_send(struct worker *worker, uint64_t last_id, uint32_t allowed);

/* Commits the attempt in hand, or the first, as running and doubtful. */
void claim_commit_doubt(struct worker *worker);

/*
 * One of its transactions, without its token and its records. The claim holds it from when it was
 * sent. Only one with details is loaded again, and its text then lasts as any loaded entry's does.
 */
struct entry *claim_entry(struct worker *worker, uint32_t index);

/* Takes back what it has not begun. */
void claim_recall(struct worker *worker);

/* The same because another waits for its record, or it is about to wait itself. Its next claim is
 * smaller. */
void claim_recall_for_lock(struct worker *worker);

/*
 * The attempt in hand is about to have an effect outside the store. It becomes the claim's last,
 * and is committed as running and doubtful. The results before it must have been collected.
 */
void claim_note_effect(struct worker *worker);

/* Gives back all that is not settled, which leaves the worker idle. */
void claim_end(struct worker *worker);

/* In every turn of a claim: recalls one that is slow, and ends a worker at its timeout. */
void claim_watch_time(struct worker *worker);

/* Recalls the claim, and tells the handler in hand to stop, if it asks. */
void claim_ask_stop(struct worker *worker);

/*
 * Ends the worker: at once, or within the stop's grace if the handler heeds a stop. This one then
 * fails, even if its handler has just finished.
 */
void claim_interrupt(struct worker *worker, uint64_t id);

/* Stores all that is claimed as running, and takes it out of the schedules for their rebuild. */
void claims_detach(struct dispatcher *dispatcher);

/* No further transaction begins in a worker that now has this program open. */
void claims_outdate(struct dispatcher *dispatcher, const struct route *route);
