/* Rebuilds the rows, the ledger and the backlog from an export's batches and transactions. */
#pragma once

#include "txnlib/store/archive/import_line.h"
#include "txnlib/store/ledger/staging.h"
#include "txnlib/store/tables/key_hashes.h"
#include "txnlib/store/tables/rows.h"

struct import_work {
    struct store *store;
    uint64_t last_seq; /* as the export's first line gives it; the caller sets it */
    uint64_t id;       /* of the last transaction, or the one before the last batch */
    uint64_t batch_end;

    struct batch batch; /* the last one, whose transactions may still follow */
    struct rows_writer rows;
    struct key_run keys;
    GHashTable *counts; /* from a backlog to the batch's unfinished work in it, by state */
};

struct import_work import_work_begin(struct store *store);
void import_work_release(struct import_work *work);

/* Each stores one line, or sets its fault. They must come in the order of their ids. */
void import_work_batch(struct import_work *work, struct import_line *line, json_object *root);
void import_work_transaction(struct import_work *work, struct import_line *line, json_object *root);

/* The caller does this after the last line. */
void import_work_end_batch(struct import_work *work);
