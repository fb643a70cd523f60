#include "txnlib/store/archive/past_work.h"

#include "txnlib/store/journal/scan.h"
#include "txnlib/store/ledger/store.h"
#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/rows.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/wire/row.h"

/* What was found of one id. It points into the values that were kept. */
struct parts {
    struct transaction row; /* its id is 0 until it is found, as is the outcome's */
    struct bytes details;
    struct past_transaction whole;
};

/*
 * The first scan is for the ids. A batch's rows were written before they had ids, so each batch
 * that the first one meets takes another scan.
 */
struct past_work {
    struct store *store;
    uint64_t first;
    uint64_t last;
    struct parts *parts;
    GStringChunk *kept;
    GPtrArray *batches;
    struct buffer unpacked;

    struct scan *scan;
    guint scans_ended;
    const struct batch *batch; /* whose rows this scan is for, or NULL */
    uint64_t missing; /* the completions, or a batch's rows, that this scan still looks for */
};

struct past_work *past_work_new(struct store *store, uint64_t first, uint64_t last)
{
    g_assert(first > 0 && first <= last);
    struct past_work *work = g_new(struct past_work, 1);
    *work = (struct past_work){
        .store = store,
        .first = first,
        .last = last,
        .parts = g_new0(struct parts, last - first + 1),
        .kept = g_string_chunk_new(KIB),
        .batches = g_ptr_array_new_with_free_func(g_free),
    };
    return work;
}

void past_work_free(struct past_work *work)
{
    if (!work)
        return;
    for (uint64_t i = 0; i <= work->last - work->first; i++)
        g_clear_pointer(&work->parts[i].whole.events, g_ptr_array_unref);
    scan_free(work->scan);
    g_ptr_array_unref(work->batches);
    g_string_chunk_free(work->kept);
    buffer_release(&work->unpacked);
    g_free(work->parts);
    g_free(work);
}

static struct parts *parts_of(const struct past_work *work, uint64_t id)
{
    return id >= work->first && id <= work->last ? &work->parts[id - work->first] : NULL;
}

static struct bytes keep(struct past_work *work, struct bytes value)
{
    return (struct bytes){g_string_chunk_insert_len(work->kept, value.data, (gssize)value.size),
                          value.size};
}

/*
 * Takes the rows that are still wanted from a block of them. Unless `is_kept`, it only looks for
 * the first, and then starts again with a copy.
 */
static bool take_rows(struct past_work *work, struct bytes value, bool is_kept)
{
    const struct batch *batch = work->batch;
    struct transaction stored = TRANSACTION_EMPTY;
    for (struct reader in = reader_of(value); in.left > 0;) {
        if (!row_read(&in, &stored))
            return false;
        struct transaction row = stored;
        if (batch)
            batches_stamp_row(batch, &row);
        struct parts *parts = parts_of(work, row.id);
        if (!parts || parts->row.id)
            continue;
        if (!is_kept)
            return take_rows(work, keep(work, value), true);
        if (records_check(&row.records))
            return false;
        parts->row = row;
        parts->whole.counts_records = batch && batch->counts_records;
        work->missing -= batch != NULL;
    }
    return true;
}

static bool take_outcomes(struct past_work *work, const struct table_write *write)
{
    uint64_t seq = table_write_first_number(write);
    struct outcome outcome;
    for (struct reader in = reader_of(write->value); in.left > 0; seq--)
        if (!outcomes_read(&in, &outcome))
            return false;
    for (struct reader in = reader_of(write->value); in.left > 0;) {
        struct bytes stored = {in.at, in.left};
        outcomes_read(&in, &outcome);
        stored.size -= in.left;
        seq++;
        struct parts *parts = parts_of(work, outcome.id);
        if (!parts || parts->whole.outcome.id || !state_is_final(outcome.state))
            continue;
        struct reader copy = reader_of(keep(work, stored));
        outcomes_read(&copy, &parts->whole.outcome);
        parts->whole.outcome.seq = seq;
        work->missing--;
    }
    return true;
}

static void take_batch(struct past_work *work, const struct table_write *write)
{
    struct batch batch;
    if (!batches_read(write->key, write->value, &batch) || batch.first_id > work->last ||
        batch.first_id + batch.count <= work->first)
        return;
    for (guint i = 0; i < work->batches->len; i++)
        if (((const struct batch *)work->batches->pdata[i])->first_id == batch.first_id)
            return;
    g_ptr_array_add(work->batches, g_memdup2(&batch, sizeof batch));
}

/* Both are stored under their id. The last details are those that count. */
static void take_details_or_event(struct past_work *work, const struct table_write *write)
{
    struct parts *parts = parts_of(work, table_write_first_number(write));
    if (!parts)
        return;
    struct bytes value = keep(work, write->value);
    if (write->table == TABLE_DETAILS) {
        parts->details = value;
        return;
    }
    if (!parts->whole.events)
        parts->whole.events = g_ptr_array_new();
    g_ptr_array_add(parts->whole.events, (gpointer)value.data);
}

static bool take_write(struct past_work *work, const struct table_write *write)
{
    const struct batch *batch = work->batch;
    struct bytes run = write->value;
    if (write->table == TABLE_ROWS)
        return table_write_first_number(write) != (batch ? batch->stage : ROWS_DIRECT) ||
               (rows_unpack(&run, &work->unpacked) && take_rows(work, run, false));
    if (batch)
        return true;
    if (write->table == TABLE_OUTCOMES)
        return take_outcomes(work, write);
    if (write->table == TABLE_BATCHES)
        take_batch(work, write);
    if (write->table == TABLE_DETAILS || write->table == TABLE_HISTORY)
        take_details_or_event(work, write);
    return true;
}

static bool take_block(struct past_work *work, const struct journal_block *block)
{
    if (block->end.block <= scan_floor(work->scan)->block)
        return true;
    struct reader in = reader_of(block->writes);
    for (struct table_write write; table_write_read(&in, &write);)
        if (!write.deletes && !take_write(work, &write))
            return false;
    return !in.failed;
}

static bool begin_scan(struct past_work *work, GError **error)
{
    const struct batch *batch = work->batch;
    struct subject subject = {SUBJECT_ID, work->first, work->last};
    if (batch)
        subject = (struct subject){SUBJECT_STAGE + batch->stage,
                                   MAX(work->first, batch->first_id) - batch->first_id + 1,
                                   MIN(work->last - batch->first_id + 1, batch->count)};
    work->missing = subject.last - subject.first + 1;
    const struct journal *journal = store_journal(work->store);
    work->scan = scan_new(journal_folder(journal), journal_end(journal),
                          &(struct block_filter){.subject = subject}, error);
    return work->scan != NULL;
}

static bool assemble(struct past_work *work)
{
    for (uint64_t i = 0; i <= work->last - work->first; i++) {
        struct parts *parts = &work->parts[i];
        struct past_transaction *whole = &parts->whole;
        if (parts->row.id && whole->outcome.id &&
            !ledger_report_parts(work->store, &parts->row, parts->details, &whole->outcome,
                                 &whole->entry, &whole->report))
            return false;
    }
    return true;
}

static enum scan_step fail(const struct past_work *work, GError **error)
{
    g_set_error(error, JOURNAL_ERROR, JOURNAL_DAMAGED,
                "the journal in %s has a malformed transaction",
                journal_folder(store_journal(work->store)));
    return SCAN_FAILED;
}

enum scan_step past_work_step(struct past_work *work, GError **error)
{
    if (!work->scan)
        return begin_scan(work, error) ? SCAN_PAUSED : SCAN_FAILED;
    /* Nothing is added to a transaction after the commit that finishes it. */
    bool has_all = work->missing == 0 && scan_position(work->scan)->unfinished == 0;
    struct journal_block block;
    enum scan_step step = has_all ? SCAN_ENDED : scan_next(work->scan, &block, error);
    if (step == SCAN_FOUND)
        return take_block(work, &block) ? SCAN_PAUSED : fail(work, error);
    if (step != SCAN_ENDED)
        return step;
    g_clear_pointer(&work->scan, scan_free);
    if (work->scans_ended == work->batches->len)
        return assemble(work) ? SCAN_ENDED : fail(work, error);
    work->batch = work->batches->pdata[work->scans_ended++];
    return SCAN_PAUSED;
}

const struct past_transaction *past_work_get(const struct past_work *work, uint64_t id)
{
    const struct parts *parts = parts_of(work, id);
    return parts && parts->whole.report.transaction.id ? &parts->whole : NULL;
}
