/*
 * A coprocess may take its worker over, and run the claims in its own process. It does so when its
 * first transaction is in hand, so until then it is a coprocess like any other.
 *
 * 1. The worker listens on a socket that is named after the coprocess's two pipes, and sends the
 *    first byte of the line. A process behind ssh or a filter has other pipes, and finds no socket.
 * 2. The coprocess connects, and only then reads that byte. Each end must be of the other's user.
 * 3. The worker sends CONTROL_OFFER, with its descriptors and what it has read from the subsystem.
 * 4. The coprocess answers CONTROL_TAKEN. If either closes the link instead, the line goes on.
 * 5. It sends CONTROL_CLOSED when the subsystem closes the program.
 */
#pragma once

#include "monitors/worker/child.h"
#include "monitors/worker/worker.h"

/* The worker's side. Each descriptor that is returned is the caller's, or -1. */

int hand_over_listen(const struct child *child);

/* Returns the link, if the worker has been taken over. */
int hand_over_give(int listener, const struct worker *worker);

/*
 * Waits for the link or the child to end, and looks after the child at least every `interval`
 * milliseconds, unless that is -1. True if the program was closed.
 */
bool hand_over_await_end(int link, struct child *child, int interval);

/* The coprocess's side. */

/* For its pipes, once there is input. Returns the link, and has then read one byte; or -1. */
int hand_over_connect(int input, int output, char *first);

/* Fills an empty worker, but for its handler. If it is false, close the link. */
bool hand_over_take(int link, struct worker *worker, channel_wait_function *wait);

void hand_over_tell_closed(int link);
