/* Decides for each queue which worker runs what, which is closed, and when a stop ends. */
#pragma once

#include "monitors/subsystem/dispatch/queue.h"

/* It looks at how things stand, not at what happened, so it may be called at any time. */
void dispatch_step(struct dispatcher *dispatcher);

/* Whether a started monitor has work that is running, runnable or due for another try. */
bool dispatch_has_work(struct queue *queue);

/* The hooks for a move and for a commit. `context` is the dispatcher. */
void dispatch_note_move(void *context, const struct entry *before, const struct entry *after,
                        const struct move *move);
void dispatch_save_counters(void *context);

/* Sends the workers what was held while the site `waited` for its database, which is not their
 * time. */
void dispatch_resume(struct dispatcher *dispatcher, int64_t waited);
