/*
 * Skips the unfinished steps of a flow that is ending, so that its undos can begin.
 *
 * A step stays if it is running or in doubt. So does one with an undo that waits to run again after
 * it was cut off, since only its end can tell whether there is something to undo.
 */
#pragma once

#include "monitors/subsystem/dispatch/queue.h"

/* For any flow. `only` is the id of one step to look at, or 0 for all. It loads others. */
void ending_flows_skip_steps(struct dispatcher *dispatcher, uint64_t id, uint64_t only);

/* Follows the move of a step, after its flow has. */
void ending_flows_note_move(struct dispatcher *dispatcher, uint64_t flow,
                            const struct entry *before, const struct entry *after,
                            const struct move *move);
