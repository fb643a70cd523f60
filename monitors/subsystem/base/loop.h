/*
 * Waiting for descriptors and a deadline. GLib's loop polls every descriptor in every turn and
 * counts in milliseconds; a turn here may last a tenth of one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>

#define LOOP_NEVER INT64_MAX

struct loop;

/* It may be called when nothing is ready after all. It may stop any watch, its own too. */
typedef void loop_function(void *context, uint32_t events);

/* NULL and errno on failure. */
struct loop *loop_new(void);
void loop_free(struct loop *loop);

void loop_watch(struct loop *loop, int descriptor, loop_function *function, void *context);

/* A watch begins with EPOLLIN. A hang-up is always reported. */
void loop_set_events(struct loop *loop, int descriptor, uint32_t events);

/* Stops the watch, if there is one, closes the descriptor and sets it to -1, unless it is. */
void loop_close(struct loop *loop, int *descriptor);

/* Ends one wait by `time` of clock_wall(), or as soon as that clock is stepped. */
void loop_wake_by_wall(struct loop *loop, int64_t time);

/* Waits for an event or `deadline`, sets `*now`, and calls the functions. It may return early.
 * False if nothing happened. */
bool loop_wait(struct loop *loop, int64_t deadline, int64_t *now);
