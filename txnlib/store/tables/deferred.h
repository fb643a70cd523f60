/*
 * Writes that the engine has not been given yet. The journal alone makes a commit durable, so the
 * engine's share of the work can wait until the clients have their answers.
 *
 * Nobody can tell: a table gets its writes, in their order, before it is read or committed.
 */
#pragma once

#include "txnlib/store/engine/engine.h"
#include "txnlib/store/journal/block.h"

/* A zeroed one is empty. */
struct deferred {
    struct deferred_table {
        struct buffer writes;
        size_t made; /* the size of those at the start that the engine has */
    } tables[TABLE_COUNT];
};

/* It keeps a copy, or makes the write at once if too much is waiting. */
void deferred_add(struct deferred *deferred, struct engine *engine,
                  const struct table_write *write);

/* Makes a few microseconds' worth of them. False if there were none. */
bool deferred_step(struct deferred *deferred, struct engine *engine);

void deferred_flush_table(struct deferred *deferred, struct engine *engine, enum table table);
void deferred_flush(struct deferred *deferred, struct engine *engine);

/* Drops any that are left. */
void deferred_release(struct deferred *deferred);
