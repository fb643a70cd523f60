/*
 * Keeps each program to its `max_rate`, by the rules of monitors/policy/rate.h.
 *
 * Such a program's work has its own place in the schedule, and workers of its own, so no other
 * program waits for it or is closed for it. Its claim is *pending* until the worker has the program
 * open and has asked to begin. The answer comes when the rate allows, and when fewer than the
 * queue's `workers` are running. Where they compete for that, the limited programs and the others
 * take turns.
 */
#pragma once

#include "monitors/subsystem/dispatch/worker.h"

/* How many may begin now. If none, a turn is due when one may. */
uint32_t rate_limits_allowance(struct route *route);

/* For attempts that are about to begin. It commits, at most once a second. */
void rate_limits_charge(struct route *route, uint32_t count);

/* How many may be handed to one more worker now, behind the pending claims. Likewise if none. */
uint32_t rate_limits_claim_size(struct route *route);

/* The worker has asked to begin. */
void rate_limits_note_request(struct worker *worker);

/* The claims that are not pending. */
unsigned rate_limits_running(const struct queue *queue);

/* Lets those begin that may, as long as fewer than `most_running` are running. */
void rate_limits_admit(struct queue *queue, unsigned most_running);
