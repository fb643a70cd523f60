/*
 * Transactions as they were accepted, in blocks of up to 256 rows that are never updated.
 *
 * A block belongs to a stage, and its rows have positions there. For what was submitted singly
 * the stage is ROWS_DIRECT and a position is an id. A batch has a stage of its own, with positions
 * from 1, because its rows are written before their ids are known.
 *
 * A batch's blocks of many rows are packed, since each is written three times: to the journal, the
 * log and the table. No run of rows begins as a packed one does, for its first key would not be
 * UTF-8.
 */
#pragma once

#include "txnlib/model/transaction.h"
#include "txnlib/wire/row.h"

struct store;

#define ROWS_DIRECT UINT64_MAX

/* Collects the rows of one stage, and writes each block as it fills. */
struct rows_writer {
    uint64_t stage;
    uint64_t first_position;
    uint64_t last_position;
    uint64_t lowest_parent; /* 0 if no row of the block has one */
    uint64_t highest_parent;
    unsigned count;
    struct buffer block;
    struct row_writer run;
};

/* The row's id is its position. */
void rows_write(struct store *store, struct rows_writer *writer, const struct transaction *row);
void rows_write_end(struct store *store, struct rows_writer *writer);

/* The same for ROWS_DIRECT, whose last block is written by the commit. */
void rows_append(struct store *store, const struct transaction *row);

/* The first row with `id` or a later one, or NULL. It lasts until the next call. */
const struct transaction *rows_from(struct store *store, uint64_t id);

/*
 * Rewrites the block that holds `id` without the rows that `drop` picks. `drop` may use the
 * tables, but not the rows. Returns the last id that the block had.
 */
typedef bool rows_drop_function(const struct transaction *row, void *context);
uint64_t rows_drop(struct store *store, uint64_t id, rows_drop_function *drop, void *context);

/* Turns a block as it is stored into its run of rows, which may be in `room`. False if damaged. */
bool rows_unpack(struct bytes *block, struct buffer *room);

/* Removes one block of a stage that was never published, and gives its rows. False if it has none.
 */
bool rows_take_block(struct store *store, uint64_t stage, struct buffer *run);

void rows_open(struct store *store);
void rows_flush(struct store *store);
void rows_close(struct store *store);

/* No fewer than are kept, and seldom many more: ids have gaps after a purge or a restore. */
uint64_t rows_estimate_count(struct store *store);
