/* A queue's work as users see it: what a worker has in hand is running, whatever is stored. */
#pragma once

#include "monitors/subsystem/dispatch/queue.h"

uint64_t queue_counts_waiting(const struct queue *queue);
uint64_t queue_counts_running(const struct queue *queue);

/* The waiting work, less what is not yet due. */
uint64_t queue_counts_due(const struct queue *queue);

/* When its oldest waiting transaction was accepted, or 0. The search is bounded. */
int64_t queue_counts_oldest_waiting_at(const struct queue *queue);

/* The same for a remote program's work; or, for NULL, for work that waits for none of that. */
int64_t queue_counts_oldest_for(const struct queue *queue, const struct route *remote);

/* As queue_counts_due(), without remote work. */
uint64_t queue_counts_due_here(const struct queue *queue);
