/*
 * Skips work that has not begun by its expiry.
 *
 * Each span of the backlog knows the earliest expiry in it, and is searched when that comes. So no
 * memory is kept for a transaction, and work with no expiry is never read. The search may lag, so
 * whoever hands work out looks too, and so does a worker just before it begins.
 */
#pragma once

#include "monitors/subsystem/dispatch/queue.h"

/* Takes a turn's share of the search. */
void expiry_step(struct dispatcher *dispatcher);

/* For waiting work that is in no claim: skips it if it has expired, and then asks for a turn. */
bool expiry_take(struct dispatcher *dispatcher, uint64_t id);
