/*
 * A flow's place in its key, which it holds on each queue where it has a step unfinished.
 * A step that may yet be undone counts as one, on its own queue and on that of its undo.
 *
 * Its position is its id or, if it was timed, that of its first step. Its steps stand just before
 * that. So all the work of a key is in one order on every queue, and none can wait in a circle.
 * Places are not stored: they follow from the flows.
 */
#pragma once

#include "monitors/subsystem/dispatch/queue.h"

/* Has a flow hold the places that it now should, or none. It does nothing for other work. */
void places_set(const struct entry *entry, bool holds);

/* Takes those of a turn's share of the flows from the id `placed` on. No later work runs before. */
void places_step(struct dispatcher *dispatcher);

/* For a following store, whose flows move unseen: drops all places, and begins to take them anew.
 */
void places_follow(struct dispatcher *dispatcher);

/* Puts waiting work in its queue's schedule, and returns the priority that its key has there. */
unsigned places_add_waiting(const struct entry *entry);

/* The id that this work stands behind. */
uint64_t places_behind(const struct entry *entry);

/* The flow whose place this work waits for, or 0. */
uint64_t places_holder(const struct entry *entry);
