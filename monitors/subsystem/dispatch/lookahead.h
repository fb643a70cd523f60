/*
 * While a queue has work of several priorities, its window cannot only fill in the order of ids.
 * So each priority looks ahead, in rounds, as workers need its work:
 *
 * 1. It collects the keys of its next waiting transactions, which the backlog's spans lead it to.
 * 2. It reads the waiting work of those keys into the window, in the order of ids, from the queue's
 *    cursor up to those transactions. The hashes of keys spare it the rows of other keys.
 *
 * The window therefore never has work without the earlier work of its key.
 *
 * A remote or limited program always finds its work so, and the workers do while much of that
 * waits. Each then passes over the backlogs of the others.
 */
#pragma once

#include "monitors/subsystem/dispatch/queue.h"

/* Whether the window may not fill in the order of ids for that taker, whatever its priorities. */
bool lookahead_is_needed(const struct queue *queue, unsigned taker);

/* Takes a step for each priority. Returns a bit for each whose step ended before its search. */
unsigned lookahead_step(struct queue *queue, struct demand demand);

/* Takes a step to read one key's work or, with no key, the work `id`. True once that is done. */
bool lookahead_find(struct queue *queue, struct demand demand, uint64_t id, const char *key);

/* Waiting work is back, and outside the window. A search may have passed it meanwhile. */
void lookahead_note_waiting(const struct entry *entry);

/* Timed work has been given a place that the window has yet to reach. */
void lookahead_note_placed(const struct type *type, uint64_t id, unsigned priority);

/* Ends them all. */
void lookahead_clear(struct queue *queue);
