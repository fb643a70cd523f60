#include "txnlib/store/archive/import_work.h"

#include <inttypes.h>

#include "txnlib/json/flow_progress.h"
#include "txnlib/model/limits.h"
#include "txnlib/store/ledger/ledger.h"
#include "txnlib/store/tables/variables.h"

/* The unfinished rows of one type in a batch. */
struct counts {
    uint64_t by_state[STATE_COUNT];
    struct span_tally tallies[PRIORITY_LAST + 1];
    int64_t next_expiry;
};

struct import_work import_work_begin(struct store *store)
{
    return (struct import_work){
        .store = store,
        .counts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
}

void import_work_release(struct import_work *work)
{
    buffer_release(&work->rows.block);
    g_hash_table_unref(work->counts);
}

/* A batch is one span of each backlog, so it enters them once its rows have been counted. */
void import_work_end_batch(struct import_work *work)
{
    struct store *store = work->store;
    uint64_t first_id = work->batch.first_id;
    rows_write_end(store, &work->rows);
    key_hashes_write_end(store, &work->keys);
    GHashTableIter types;
    gpointer backlog;
    gpointer value;
    for (g_hash_table_iter_init(&types, work->counts);
         g_hash_table_iter_next(&types, &backlog, &value); g_hash_table_iter_remove(&types)) {
        const struct counts *counts = value;
        backlog_add_batch(store, backlog, first_id, work->batch_end, counts->tallies);
        backlog_note_expiry(store, backlog, first_id, counts->next_expiry);
        for (enum txnmon_state state = 0; state < (int)STATE_COUNT; state++)
            for (uint64_t i = 0; i < counts->by_state[state]; i++)
                backlog_move(store, backlog, first_id, 0, TXNMON_STATE_WAITING, state);
    }
}

void import_work_batch(struct import_work *work, struct import_line *line, json_object *root)
{
    struct store *store = work->store;
    struct batch batch = {.stage = ++totals_of(store)->last_stage};
    batch.number = import_line_number(line, root, "batch", totals_of(store)->last_batch);
    batch.first_id = import_line_number(line, root, "first_id", totals_of(store)->last_id);
    batch.count = import_line_number(
        line, root, "count", MIN(totals_of(store)->last_id - batch.first_id + 1, LIMIT_BATCH));
    batch.left_out = import_line_number(line, root, "left_out", INT64_MAX);
    batch.grouped = import_line_number(line, root, "grouped", INT64_MAX);
    batch.skipped = import_line_number(line, root, "skipped", batch.count);
    if (json_object_object_get(root, "rejected"))
        batch.rejected = import_line_number(line, root, "rejected", batch.count - batch.skipped);
    batch.counts_records = member_flag(root, "counts_records");
    batch.accepted_at = import_line_time(line, root, "accepted_at");
    batch.purged_at = import_line_time(line, root, "purged_at");
    batch.uid = (uint32_t)import_line_number(line, root, "uid", UINT32_MAX);
    g_strlcpy(batch.user, import_line_text(line, root, "user", LIMIT_LABEL), sizeof batch.user);
    g_strlcpy(batch.source, import_line_text(line, root, "source", LIMIT_KEY), sizeof batch.source);
    g_strlcpy(batch.token, import_line_text(line, root, "token", LIMIT_LABEL), sizeof batch.token);
    g_autofree guchar *fingerprint = g_base64_decode(
        import_line_text(line, root, "fingerprint", LIMIT_LABEL), &batch.fingerprint_size);
    import_line_require(line, batch.fingerprint_size <= sizeof batch.fingerprint,
                        "the fingerprint is too long");
    if (!import_line_require(line,
                             batch.number > work->batch.number && batch.count > 0 &&
                                 batch.first_id > MAX(work->id, work->batch_end),
                             "batch %" PRIu64 " is empty, repeated or out of order", batch.number))
        return;
    memcpy(batch.fingerprint, fingerprint, batch.fingerprint_size);
    import_work_end_batch(work);
    rows_flush(store); /* no direct block may span the batch's ids */
    batches_enter(store, &batch);
    work->batch = batch;
    work->id = batch.first_id - 1;
    work->batch_end = work->id + batch.count;
    work->rows.stage = work->keys.stage = batch.stage;
}

static void place_row(struct import_work *work, struct transaction row, const struct entry *entry)
{
    struct store *store = work->store;
    bool unfinished = !state_is_final(entry->state);
    row.attempts = 0;
    row.rerun = row.after_close = false;
    transaction_set_date(&row, "");
    if (!row.batch) {
        import_work_end_batch(work);
        rows_append(store, &row);
        key_hashes_append(store, row.id, entry->transaction.key);
        if (unfinished) {
            backlog_add(store, entry->backlog, row.id, row.priority);
            backlog_note_expiry(store, entry->backlog, row.id, transaction_expires_at(&row));
            backlog_move(store, entry->backlog, row.id, row.priority, TXNMON_STATE_WAITING,
                         entry->state);
        }
        return;
    }
    row.id -= work->batch.first_id - 1;
    rows_write(store, &work->rows, &row);
    key_hashes_write(store, &work->keys, row.id, entry->transaction.key);
    if (!unfinished)
        return;
    struct counts *counts = g_hash_table_lookup(work->counts, entry->backlog);
    if (!counts) {
        counts = g_new0(struct counts, 1);
        g_hash_table_insert(work->counts, entry->backlog, counts);
    }
    counts->by_state[entry->state]++;
    counts->next_expiry = backlog_earlier(counts->next_expiry, transaction_expires_at(&row));
    span_tally_add(&counts->tallies[row.priority], row.id - 1);
}

/* Returns the history. `row` becomes the transaction as it was accepted. */
static json_object *read_details(struct import_line *line, json_object *details, uint64_t last_id,
                                 struct entry *entry, struct transaction *row)
{
    entry->charged = (uint32_t)import_line_number(line, details, "charged", UINT32_MAX);
    entry->due = import_line_time(line, details, "due");
    entry->doubtful =
        json_object_get_boolean(import_line_member(line, details, "doubtful", json_type_boolean));
    if (member_flag(details, "not_due"))
        entry->place = PLACE_NOT_DUE;
    else if (json_object_object_get(details, "place"))
        entry->place = import_line_number(line, details, "place", last_id);
    bool is_untried =
        !entry->due && (entry->state == TXNMON_STATE_WAITING || entry->state == TXNMON_STATE_HELD ||
                        entry->state == TXNMON_STATE_IN_DOUBT);
    import_line_require(line,
                        !entry->place || (is_untried && row->due_at && entry->place >= row->id),
                        "\"place\" or \"not_due\" does not agree with the transaction");
    json_object *original = member_object(details, "original");
    entry->edited = original != NULL;
    if (original) {
        row->key = import_line_text(line, original, "key", LIMIT_KEY);
        row->records = import_line_records(line, original, &line->original);
    }
    json_object *progress = json_object_object_get(details, "course");
    if (progress &&
        import_line_require(line, flow_progress_is_sound(progress), "\"course\" is not a flow's"))
        entry->progress = member_line(progress);
    json_object *history = import_line_member(line, details, "history", json_type_array);
    for (size_t i = 0; i < member_length(history); i++)
        import_line_require(line, member_text(json_object_array_get_idx(history, i), "event"),
                            "each entry of \"history\" needs an \"event\"");
    return history;
}

void import_work_transaction(struct import_work *work, struct import_line *line, json_object *root)
{
    struct store *store = work->store;
    struct report report = import_line_report(line);
    struct transaction row = report.transaction;
    json_object *details = member_object(root, "details");
    struct entry entry = {
        .transaction = row,
        .state = report.state,
        .seq = report.seq,
        .detailed = details != NULL,
        .kept = member_flag(details, "kept"),
        .suspect = member_flag(details, "suspect"),
        .outputs = report.outputs,
        .finished_at = report.finished_at,
        .message = report.message,
    };
    json_object *history =
        details ? read_details(line, details, totals_of(store)->last_id, &entry, &row) : NULL;
    import_line_require(
        line, details || entry.state == TXNMON_STATE_WAITING || entry.state == TXNMON_STATE_DONE,
        "a transaction that is %s needs \"details\"", state_name(entry.state));
    import_line_require(line, row.id > work->id && row.id <= totals_of(store)->last_id,
                        "id %" PRIu64 " is repeated, out of order or past \"last_id\"", row.id);
    import_line_require(line, entry.seq <= work->last_seq, "\"seq\" is past \"last_seq\"");
    if (!import_line_require(line,
                             row.batch == (row.id <= work->batch_end ? work->batch.number : 0),
                             "\"batch\" does not agree with the batch's own line"))
        return;
    work->id = row.id;
    entry.backlog = backlog_of(store, row.type);
    place_row(work, row, &entry);
    for (size_t i = 0; i < member_length(history); i++)
        ledger_add_event(store, &entry, member_line(json_object_array_get_idx(history, i)));
    ledger_save(store, &entry);
}
