/*
 * A queue's monitor, from the subsystem's side: its process, and the status that it is meant to
 * have. That status is stored, so a start after a crash can resume it.
 */
#pragma once

#include "monitors/subsystem/dispatch/queue.h"

/* Follows a change of the queue's settings. */
void monitor_configure(struct queue *queue);

/* For a queue whose monitor is gone, before it is freed. */
void monitor_release(struct queue *queue);

/* Each is harmless where its state already holds. `asker` is for the log. */
void monitor_initiate(struct queue *queue, const char *asker);
void monitor_cancel(struct queue *queue, enum stop_way way, const char *asker);

/* Takes up the status that was stored before a crash or a handover. */
void monitor_resume(struct queue *queue, const char *asker);

/* Whether it has neither a process nor a worker, and is not to have one. */
bool monitor_is_gone(const struct queue *queue);

/* Asks for one more worker. Requests are merged until it comes. */
void monitor_wake(struct queue *queue);

/* Tells it to exit, and kills it if it will not. Call it in every turn until it has. */
void monitor_dismiss(struct queue *queue);

/* Its process has been reaped. */
void monitor_exited(struct queue *queue, int wait_status);

/* Replaces a message queue that another program has unlinked. */
void monitor_check_message_queue(struct queue *queue);

/* "shutdown", "night" or "immediate"; NULL for none. */
const char *monitor_way_name(enum stop_way way);
enum stop_way monitor_parse_way(const char *name);

/* Reads from a following store how the primary's monitor stands. */
void monitor_follow(struct queue *queue);

/* That of the monitor that is to run the queue's work, which for a following store is that one. */
enum status monitor_status(const struct queue *queue);
