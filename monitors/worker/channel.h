/*
 * The worker's stream to the subsystem. Every call blocks. A worker is of no use without its
 * channel, so a fault on it ends the process.
 */
#pragma once

#include <glib.h>

#include "txnlib/wire/frame.h"

struct channel;

/*
 * Blocks until the descriptor has those events of poll(), for a process that has more to do
 * meanwhile. If it `may_give_up`, it may return false before that.
 */
typedef bool channel_wait_function(int descriptor, short events, bool may_give_up);

/* Takes the descriptor over, and keeps it from every child. A process has one. `wait` may be NULL.
 */
struct channel *channel_open(int descriptor, channel_wait_function *wait);
void channel_free(struct channel *channel);

/* Tells the subsystem that nothing more will come. */
void channel_hang_up(struct channel *channel);

/* Starts a frame, and lends the buffer to write its body to. */
struct buffer *channel_begin(struct channel *channel, enum frame_kind kind);
void channel_send(struct channel *channel);

/* Call it before a frame that may be long in coming. False if the wait was given up. */
bool channel_await(struct channel *channel);

/* Reads a frame of that kind, and puts its body in place of what `body` held. False at the end. */
bool channel_receive(struct channel *channel, enum frame_kind kind, struct buffer *body);

/* Whether this process is a copy of the worker that a handler forked. No system call. */
bool channel_is_copy(const struct channel *channel);

/* Ends this process if it is one. */
void channel_dismiss_copy(const struct channel *channel);

/* Says on standard error why the worker cannot go on, and ends it. */
G_GNUC_NORETURN void channel_abandon(const char *cause);
