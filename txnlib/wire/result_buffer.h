/*
 * A result buffer is memory that one worker shares with the subsystem. The worker notes there which
 * transaction of its claim is in hand, and appends each result.
 *
 * So a claim of a thousand costs two messages, and yet the subsystem can at any moment collect
 * what is finished, take back what is not begun, and blame a death on the one in hand. The
 * subsystem trusts nothing in it: a module can write anywhere in its worker.
 *
 * It also lets the subsystem call a worker's locks back while the handler runs. Before the worker
 * relies on a lock, it notes the access here and then reads the count of callbacks. The subsystem
 * raises that count and then reads the notes. So it sees the note and leaves the lock, or the
 * worker sees the callback and asks again.
 */
#pragma once

#include <stdint.h>

#include "txnlib/model/bytes.h"

struct result_buffer;

/* How far a handler says that it has come. */
struct progress_report {
    uint64_t done;
    uint64_t total; /* or 0 */
    char text[200 + 1];
};

/* A new one's descriptor, close-on-exec and of a size that cannot change; or -1 and errno. */
int result_buffer_create(void);

/* NULL and errno on failure. The descriptor may be closed afterwards. */
struct result_buffer *result_buffer_map(int descriptor);
void result_buffer_unmap(struct result_buffer *buffer);

/* The subsystem's side. */

/* Empties it for a claim of `count`. The worker must be between claims. */
void result_buffer_reset(struct result_buffer *buffer, uint32_t count);

/* Lets the worker begin no more of its claim. Returns how many it has begun. */
uint32_t result_buffer_recall(struct result_buffer *buffer);

uint32_t result_buffer_begun(const struct result_buffer *buffer);

/* When the last one was begun, by clock_steady(). */
int64_t result_buffer_begun_at(const struct result_buffer *buffer);

/* The results so far. Copy them before reading them. */
struct bytes result_buffer_results(const struct result_buffer *buffer);

/* Sets the count of callbacks. Returns the claim's notes; copy them before reading them. */
struct bytes result_buffer_call_back(struct result_buffer *buffer, uint32_t callbacks);

/* It changes whenever the definition of a master file has. */
void result_buffer_set_definitions_version(struct result_buffer *buffer, uint64_t version);

/* Asks the handler in hand to stop. That stands for the rest of the claim. */
void result_buffer_ask_stop(struct result_buffer *buffer);

/* These three are about the claim's transaction `index`. */

/* False if it has made none. The text may be any bytes, and mix two reports. */
bool result_buffer_report(const struct result_buffer *buffer, uint32_t index,
                          struct progress_report *report);

/* Whether its handler has called result_buffer_is_stopping(); and whether that said yes. */
bool result_buffer_heeds_stop(const struct result_buffer *buffer, uint32_t index);
bool result_buffer_saw_stop(const struct result_buffer *buffer, uint32_t index);

/* The worker's side. */

void result_buffer_set_report(struct result_buffer *buffer, uint64_t done, uint64_t total,
                              const char *text);
bool result_buffer_is_stopping(struct result_buffer *buffer);

uint64_t result_buffer_definitions_version(const struct result_buffer *buffer);

/* Leaves a forked child without it. */
void result_buffer_withhold(struct result_buffer *buffer);

/* Whether the last that was begun has no result. A reset meanwhile can make it true. */
bool result_buffer_has_one_in_hand(const struct result_buffer *buffer);

/* Takes the next transaction in hand. False if the claim is over or recalled, or it is full. */
bool result_buffer_begin_next(struct result_buffer *buffer, int64_t steady_now);

/* Undoes that, for one that its handler has not seen. */
void result_buffer_put_back(struct result_buffer *buffer);

/* Appends the result for the one in hand, of at most LIMIT_RESULT and a message. */
void result_buffer_append(struct result_buffer *buffer, struct bytes result);

/* Returns the count of callbacks. An attempt's notes take at most LIMIT_RESULT and one more. */
uint32_t result_buffer_note(struct result_buffer *buffer, struct bytes access);

/* The size of the claim's notes. */
uint32_t result_buffer_noted(const struct result_buffer *buffer);
