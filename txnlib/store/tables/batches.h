/* The record of each batch, the indexes to it, and the stages that are not published. */
#pragma once

#include "txnlib/model/limits.h"
#include "txnlib/model/transaction.h"

struct store;

enum {
    BATCH_FINGERPRINT_SIZE = 64,
    BATCHES_KEY_HASHES = 'k', /* the first byte of the keys that key_hashes.c has in this table */
};

struct batch {
    uint64_t number;
    uint64_t stage;
    uint64_t first_id;
    uint64_t count;
    uint64_t left_out; /* rows whose tokens were known */
    uint64_t grouped;  /* records beyond the first of each transaction, left out or not */
    uint64_t skipped;  /* by an operator */
    uint64_t rejected;
    int64_t accepted_at;
    int64_t purged_at; /* when the purge found the last of its rows gone, or 0 */
    uint32_t uid;
    char user[LIMIT_LABEL + 1];
    char source[LIMIT_KEY + 1]; /* the name of its file */
    char token[LIMIT_LABEL + 1];
    char fingerprint[BATCH_FINGERPRINT_SIZE];
    size_t fingerprint_size;
    bool counts_records; /* a row's `line` is the number of a fixed-width record */
};

/* Gives one of its stored rows what that lacks. The row's position becomes its id. */
static inline void batches_stamp_row(const struct batch *batch, struct transaction *row)
{
    row->id += batch->first_id - 1;
    row->batch = batch->number;
    row->accepted_at = batch->accepted_at;
}

/* Decodes a write to the table. False unless it is the record of a batch that has rows. */
bool batches_read(struct bytes key, struct bytes value, struct batch *batch);

/* The first batch that ends at or after `id`. */
bool batches_from(struct store *store, uint64_t id, struct batch *batch);

/* The same, but it passes over those that the purge has emptied. */
bool batches_with_rows_from(struct store *store, uint64_t id, struct batch *batch);

bool batches_by_number(struct store *store, uint64_t number, struct batch *batch);
bool batches_of_stage(struct store *store, uint64_t stage, struct batch *batch);

/*
 * The first batch that was loaded with this content, and is not wholly reversed; nor wholly
 * rejected, with `passes_rejected`.
 */
bool batches_by_fingerprint(struct store *store, struct bytes fingerprint, bool passes_rejected,
                            struct batch *batch);

/* A stage is being loaded until its end. If it was not published, it is then abandoned. */
uint64_t batches_begin_stage(struct store *store);
void batches_end_stage(struct store *store, uint64_t stage);
bool batches_is_loading(const struct store *store, uint64_t stage);

/* The first that is abandoned and not yet forgotten, or 0. */
uint64_t batches_abandoned_stage(struct store *store);
void batches_forget_stage(struct store *store, uint64_t stage);

/* Stores a new batch's record and its indexes. */
void batches_insert(struct store *store, const struct batch *batch);

/* Stores a change to a published batch. */
void batches_save(struct store *store, const struct batch *batch);

/* Removes the record of a batch whose rows are gone, with its indexes. */
void batches_forget(struct store *store, const struct batch *batch);

void batches_open(struct store *store);
void batches_close(struct store *store);
