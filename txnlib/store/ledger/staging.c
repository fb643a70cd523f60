#include "txnlib/store/ledger/staging.h"

#include "txnlib/store/tables/backlog.h"
#include "txnlib/store/tables/key_hashes.h"
#include "txnlib/store/tables/rows.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/tokens.h"
#include "txnlib/store/tables/variables.h"

struct stage {
    struct rows_writer rows;
    struct key_run keys;
    uint64_t count;
    int64_t expires;     /* the least of its rows', or 0 */
    GHashTable *tallies; /* from a backlog to those of its rows here */
};

struct stage *batches_begin(struct store *store)
{
    struct stage *stage = g_new0(struct stage, 1);
    stage->rows.stage = stage->keys.stage = batches_begin_stage(store);
    stage->tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return stage;
}

uint64_t batches_stage_number(const struct stage *stage)
{
    return stage->rows.stage;
}

uint64_t batches_stage_count(const struct stage *stage)
{
    return stage->count;
}

void batches_add(struct store *store, struct stage *stage, const struct transaction *row)
{
    struct transaction staged = *row;
    staged.id = ++stage->count;
    stage->expires = backlog_earlier(stage->expires, row->expires);
    rows_write(store, &stage->rows, &staged);
    key_hashes_write(store, &stage->keys, staged.id, row->key);

    struct backlog *backlog = backlog_of(store, row->type);
    struct span_tally *tallies = g_hash_table_lookup(stage->tallies, backlog);
    if (!tallies) {
        tallies = g_new0(struct span_tally, PRIORITY_LAST + 1);
        g_hash_table_insert(stage->tallies, backlog, tallies);
    }
    span_tally_add(&tallies[row->priority], staged.id - 1);
    if (*row->token) {
        const struct token token = {TOKEN_STAGED, stage->rows.stage, staged.id,
                                    .digest = tokens_digest(row)};
        tokens_put(store, row->uid, row->token, &token);
    }
}

static void free_stage(struct store *store, struct stage *stage)
{
    batches_end_stage(store, stage->rows.stage);
    buffer_release(&stage->rows.block);
    g_hash_table_unref(stage->tallies);
    g_free(stage);
}

void batches_abandon(struct store *store, struct stage *stage)
{
    rows_write_end(store, &stage->rows); /* its tokens are found by way of its rows */
    free_stage(store, stage);
}

void batches_enter(struct store *store, const struct batch *batch)
{
    table_tell_subject(store, SUBJECT_ID, batch->first_id, batch->first_id + batch->count - 1);
    batches_insert(store, batch);
    if (*batch->token) {
        const struct token token = {TOKEN_OF_BATCH, 0, batch->number,
                                    .digest = tokens_digest_bytes((struct bytes){
                                        batch->fingerprint, batch->fingerprint_size})};
        tokens_put(store, batch->uid, batch->token, &token);
    }
}

void batches_publish(struct store *store, struct stage *stage, struct batch *batch)
{
    g_assert(stage->count > 0);
    rows_write_end(store, &stage->rows);
    key_hashes_write_end(store, &stage->keys);
    rows_flush(store); /* no direct block may span the batch's ids */
    struct store_totals *totals = totals_of(store);
    batch->number = ++totals->last_batch;
    batch->stage = stage->rows.stage;
    batch->first_id = totals->last_id + 1;
    batch->count = stage->count;
    totals->last_id += batch->count;
    totals->accepted += batch->count;
    totals->unsaved = true;

    batches_enter(store, batch);

    GHashTableIter types;
    gpointer backlog;
    gpointer tallies;
    for (g_hash_table_iter_init(&types, stage->tallies);
         g_hash_table_iter_next(&types, &backlog, &tallies);) {
        backlog_add_batch(store, backlog, batch->first_id, totals->last_id, tallies);
        if (stage->expires)
            backlog_note_expiry(store, backlog, batch->first_id,
                                batch->accepted_at + stage->expires);
    }
    free_stage(store, stage);
}

/* Removes one block, with the tokens that no later submission has taken over. */
bool batches_reclaim(struct store *store)
{
    uint64_t stage = batches_abandoned_stage(store);
    if (stage == 0)
        return false;
    if (key_hashes_drop_staged(store, stage))
        return true;
    struct buffer block = {0};
    if (!rows_take_block(store, stage, &block))
        batches_forget_stage(store, stage);

    struct transaction row = TRANSACTION_EMPTY;
    struct token token;
    for (struct reader in = reader_of(buffer_bytes(&block)); in.left > 0 && row_read(&in, &row);) {
        if (*row.token && !tokens_find(store, row.uid, row.token, &token))
            tokens_delete(store, row.uid, row.token);
        else if (*row.token && token.was_rejected)
            tokens_put(store, row.uid, row.token, &token); /* as it was, so that it can expire */
    }
    buffer_release(&block);
    return true;
}
