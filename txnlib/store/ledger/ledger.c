#include "txnlib/store/ledger/ledger.h"

#include "txnlib/store/ledger/business_days.h"
#include "txnlib/store/ledger/reruns.h"
#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/key_hashes.h"
#include "txnlib/store/tables/purged.h"
#include "txnlib/store/tables/rows.h"
#include "txnlib/store/tables/states.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/tokens.h"
#include "txnlib/store/tables/variables.h"
#include "txnlib/wire/row.h"
#include "txnlib/wire/writer.h"

enum {
    /* Reading a row costs about as much as this many states. */
    COST_OF_ROW = 8,
    BYTES_LIKE_A_STATE = 64,

    DETAIL_EDITED = 1,
    DETAIL_DOUBTFUL = 2,
    DETAIL_PROGRESS = 4,
    DETAIL_PLACED = 8,
    DETAIL_KEPT = 16,
    DETAIL_SUSPECT = 32,
    DETAIL_LEASE = 64,
    DETAIL_PRIORITY = 128,
    DETAIL_ALL = 255,
};

struct ledger {
    struct buffer details; /* behind the last struct entry */
    struct buffer event;   /* the last that was read */
};

void ledger_open(struct store *store)
{
    store->memory[TABLE_DETAILS] = g_new0(struct ledger, 1);
}

void ledger_close(struct store *store)
{
    struct ledger *ledger = store->memory[TABLE_DETAILS];
    buffer_release(&ledger->details);
    buffer_release(&ledger->event);
    g_free(ledger);
}

uint64_t ledger_accept(struct store *store, const struct transaction *transaction)
{
    struct transaction row = *transaction;
    row.id = ++totals_of(store)->last_id;
    totals_of(store)->accepted++;
    rows_append(store, &row);
    key_hashes_append(store, row.id, row.key);
    backlog_add(store, backlog_of(store, row.type), row.id, row.priority);
    if (row.expires)
        backlog_note_expiry(store, backlog_of(store, row.type), row.id,
                            transaction_expires_at(&row));
    if (*row.token) {
        const struct token token = {TOKEN_OF_TRANSACTION, 0, row.id, .digest = tokens_digest(&row)};
        tokens_put(store, row.uid, row.token, &token);
    }
    return row.id;
}

static bool read_details(struct bytes details, struct entry *entry)
{
    struct reader in = reader_of(details);
    unsigned flags = reader_bounded(&in, DETAIL_ALL);
    entry->kept = flags & DETAIL_KEPT;
    entry->suspect = flags & DETAIL_SUSPECT;
    entry->edited = flags & DETAIL_EDITED;
    entry->doubtful = flags & DETAIL_DOUBTFUL;
    entry->transaction.attempts = reader_bounded(&in, UINT32_MAX);
    entry->charged = reader_bounded(&in, UINT32_MAX);
    entry->events = reader_bounded(&in, UINT32_MAX);
    entry->due = reader_time(&in);
    entry->finished_at = reader_time(&in);
    entry->message = reader_text(&in);
    entry->place = flags & DETAIL_PLACED ? reader_number(&in) : 0;
    entry->progress = flags & DETAIL_PROGRESS ? reader_text(&in) : NULL;
    entry->lease = flags & DETAIL_LEASE ? reader_text(&in) : NULL;
    entry->has_new_priority = flags & DETAIL_PRIORITY;
    if (entry->has_new_priority)
        entry->transaction.priority = (uint8_t)reader_bounded(&in, PRIORITY_LAST);
    if (entry->edited) {
        entry->transaction.key = reader_text(&in);
        entry->transaction.records = row_read_records(&in);
        if (records_check(&entry->transaction.records))
            reader_fail(&in);
    }
    if (entry->kept)
        entry->outputs = row_read_records(&in);
    return reader_finished(&in) && !records_check(&entry->outputs);
}

static void load_details(struct store *store, struct entry *entry)
{
    struct ledger *ledger = store->memory[TABLE_DETAILS];
    table_key_of(store, entry->transaction.id);
    if (!table_get(store, TABLE_DETAILS, &ledger->details) ||
        !read_details(buffer_bytes(&ledger->details), entry))
        table_panic_damaged(store, TABLE_DETAILS);
}

static void save_details(struct store *store, const struct entry *entry)
{
    struct buffer *out = table_new_value(store);
    writer_number(out,
                  (entry->edited ? DETAIL_EDITED : 0U) | (entry->doubtful ? DETAIL_DOUBTFUL : 0U) |
                      (entry->place ? DETAIL_PLACED : 0U) |
                      (entry->progress ? DETAIL_PROGRESS : 0U) | (entry->kept ? DETAIL_KEPT : 0U) |
                      (entry->suspect ? DETAIL_SUSPECT : 0U) | (entry->lease ? DETAIL_LEASE : 0U) |
                      (entry->has_new_priority ? DETAIL_PRIORITY : 0U));
    writer_number(out, entry->transaction.attempts);
    writer_number(out, entry->charged);
    writer_number(out, entry->events);
    writer_time(out, entry->due);
    writer_time(out, entry->finished_at);
    writer_text(out, entry->message);
    if (entry->place)
        writer_number(out, entry->place);
    if (entry->progress)
        writer_text(out, entry->progress);
    if (entry->lease)
        writer_text(out, entry->lease);
    if (entry->has_new_priority)
        writer_number(out, entry->transaction.priority);
    if (entry->edited) {
        writer_text(out, entry->transaction.key);
        row_write_records(out, &entry->transaction.records);
    }
    if (entry->kept)
        row_write_records(out, &entry->outputs);
    table_key_of(store, entry->transaction.id);
    table_tell_subject(store, SUBJECT_ID, entry->transaction.id, entry->transaction.id);
    table_put(store, TABLE_DETAILS, buffer_bytes(out));
}

static bool is_blocker(const struct entry *entry)
{
    return entry->state == TXNMON_STATE_WAITING ? entry->due || entry->place
                                                : !state_is_final(entry->state);
}

/* Whether its handler may have begun it more than `times` times. No crash loses a lease. */
static bool may_have_begun(const struct store *store, const struct entry *entry, uint32_t times)
{
    const struct transaction *transaction = &entry->transaction;
    return transaction->attempts > times || entry->suspect ||
           (!entry->lease && reruns_cover(store, transaction->id, entry->seq, transaction->due_at));
}

static void fill(struct store *store, const struct transaction *row, struct stored_state stored,
                 struct entry *entry)
{
    *entry = (struct entry){
        .transaction = *row,
        .backlog = backlog_of(store, row->type),
        .state = stored.state,
        .seq = stored.seq,
        .detailed = stored.detailed,
        .message = "",
    };
    entry->transaction.attempts = stored.state == TXNMON_STATE_DONE;
    if (stored.detailed)
        load_details(store, entry);
    entry->transaction.rerun = may_have_begun(store, entry, 0);
    business_days_stamp(store, entry->seq, &entry->transaction);
    entry->was_blocker = is_blocker(entry);
}

bool ledger_load(struct store *store, uint64_t id, struct entry *entry)
{
    const struct transaction *row = rows_from(store, id);
    if (!row || row->id != id)
        return false;
    fill(store, row, states_get(store, id), entry);
    return true;
}

enum txnmon_state ledger_state(struct store *store, uint64_t id)
{
    return states_get(store, id).state;
}

static void save_blocker(struct store *store, struct entry *entry)
{
    bool was_blocker = entry->was_blocker;
    entry->was_blocker = is_blocker(entry);
    if (entry->was_blocker) {
        struct buffer *out = table_new_value(store);
        writer_number(out, entry->state);
        writer_time(out, entry->due);
        writer_text(out, entry->backlog->type);
        writer_text(out, entry->transaction.key);
        if (entry->place) {
            writer_number(out, entry->place);
            writer_time(out, entry->transaction.due_at);
            writer_number(out, entry->transaction.priority);
        }
        table_key_of(store, entry->transaction.id);
        table_put(store, TABLE_BLOCKERS, buffer_bytes(out));
    } else if (was_blocker) {
        table_key_of(store, entry->transaction.id);
        table_delete(store, TABLE_BLOCKERS);
    }
}

void ledger_save(struct store *store, struct entry *entry)
{
    states_set(store, entry->transaction.id,
               (struct stored_state){entry->state, entry->detailed, entry->seq});
    if (entry->detailed) {
        save_details(store, entry);
        save_blocker(store, entry);
        if (entry->edited)
            key_hashes_replace(store, entry->transaction.id, entry->transaction.key);
    }
}

void ledger_set_priority(struct store *store, struct entry *entry, unsigned priority)
{
    struct transaction *transaction = &entry->transaction;
    backlog_set_priority(store, entry->backlog, transaction->id, transaction->priority, priority);
    transaction->priority = (uint8_t)priority;
    entry->detailed = entry->has_new_priority = true;
}

/* A batch accounts for every row even after the purge, and all its other finished rows are done. */
static void count_not_done(struct store *store, const struct entry *entry)
{
    struct batch batch;
    if (entry->transaction.batch && batches_from(store, entry->transaction.id, &batch)) {
        *(entry->state == TXNMON_STATE_SKIPPED ? &batch.skipped : &batch.rejected) += 1;
        batches_save(store, &batch);
    }
}

void ledger_move(struct store *store, struct entry *entry, enum txnmon_state to,
                 const struct outcome *outcome)
{
    uint64_t id = entry->transaction.id;
    g_assert(state_may_become(entry->state, to) || (to == entry->state && !state_is_final(to)));
    g_assert(outcome || !state_is_final(to));
    g_assert(entry->detailed || to == TXNMON_STATE_DONE);

    if (to != entry->state) {
        backlog_move(store, entry->backlog, id, entry->transaction.priority, entry->state, to);
        entry->state = to;
        entry->seq = 0;
        entry->finished_at = 0;
    }
    if (to != TXNMON_STATE_WAITING)
        entry->due = 0;
    if (to != TXNMON_STATE_WAITING && to != TXNMON_STATE_HELD && to != TXNMON_STATE_IN_DOUBT)
        entry->place = 0;
    if (outcome) {
        struct outcome completion = *outcome;
        completion.id = id;
        completion.state = to;
        entry->seq = outcomes_append(store, &completion);
        entry->finished_at = outcome->finished_at;
        entry->message = outcome->message;
    }
    business_days_stamp(store, entry->seq, &entry->transaction);
    ledger_save(store, entry);
    if (entry->transaction.expires)
        backlog_note_expiry(store, entry->backlog, id, ledger_expires_at(entry));
    if (to == TXNMON_STATE_SKIPPED || to == TXNMON_STATE_REJECTED)
        count_not_done(store, entry);
    if (to == TXNMON_STATE_REJECTED)
        business_days_count_rejected(store);
}

static void key_of_event(struct store *store, const struct entry *entry, uint32_t ordinal)
{
    table_key_of(store, entry->transaction.id);
    table_key_add_number(store, ordinal);
}

void ledger_add_event(struct store *store, struct entry *entry, const char *text)
{
    entry->detailed = true;
    key_of_event(store, entry, entry->events++);
    table_tell_subject(store, SUBJECT_ID, entry->transaction.id, entry->transaction.id);
    table_put(store, TABLE_HISTORY, (struct bytes){text, strlen(text) + 1});
}

const char *ledger_event(struct store *store, const struct entry *entry, uint32_t ordinal)
{
    struct ledger *ledger = store->memory[TABLE_DETAILS];
    key_of_event(store, entry, ordinal);
    if (!table_get(store, TABLE_HISTORY, &ledger->event))
        table_panic_damaged(store, TABLE_HISTORY);
    struct reader in = reader_of(buffer_bytes(&ledger->event));
    return reader_text(&in);
}

void ledger_forget(struct store *store, const struct entry *entry)
{
    for (uint32_t ordinal = 0; ordinal < entry->events; ordinal++) {
        key_of_event(store, entry, ordinal);
        table_delete(store, TABLE_HISTORY);
    }
    if (entry->detailed) {
        table_key_of(store, entry->transaction.id);
        table_delete(store, TABLE_DETAILS);
    }
    states_set(store, entry->transaction.id, (struct stored_state){0});
    key_hashes_drop(store, entry->transaction.id);
}

const struct outcome *ledger_outcome(struct store *store, const struct entry *entry)
{
    /* A failure can outlast its completion message, and so does work that is kept. */
    const struct outcome *outcome = entry->seq ? outcomes_from(store, entry->seq) : NULL;
    return outcome && outcome->seq == entry->seq ? outcome : NULL;
}

static void make_report(const struct store *store, const struct entry *entry,
                        const struct outcome *outcome, struct report *report)
{
    *report = (struct report){
        .transaction = entry->transaction,
        .state = entry->state,
        .seq = entry->seq,
        .finished_at = outcome ? outcome->finished_at : entry->finished_at,
        .message = outcome ? outcome->message : entry->message,
        .outputs = outcome ? outcome->outputs : entry->outputs,
    };
    bool has_ended = state_is_final(entry->state) || entry->state == TXNMON_STATE_FAILED;
    report->transaction.rerun = may_have_begun(store, entry, has_ended);
}

void ledger_report(struct store *store, const struct entry *entry, struct report *report)
{
    make_report(store, entry, ledger_outcome(store, entry), report);
}

bool ledger_report_parts(struct store *store, const struct transaction *row, struct bytes details,
                         const struct outcome *outcome, struct entry *entry, struct report *report)
{
    *entry = (struct entry){
        .transaction = *row,
        .state = outcome->state,
        .seq = outcome->seq,
        .detailed = details.size > 0,
        .message = "",
    };
    entry->transaction.attempts = 1;
    if (entry->detailed && !read_details(details, entry))
        return false;
    business_days_stamp(store, entry->seq, &entry->transaction);
    make_report(store, entry, outcome, report);
    return true;
}

bool ledger_purged_report(struct store *store, uint64_t id, struct report *report)
{
    struct purged purged;
    if (!purged_from(store, id, &purged) || purged.report.transaction.id != id)
        return false;
    *report = purged.report;
    return true;
}

unsigned ledger_operator_states(void)
{
    unsigned states = 0;
    for (unsigned state = 0; state < STATE_COUNT; state++)
        if (state_needs_operator((enum txnmon_state)state))
            states |= BACKLOG_STATE(state);
    return states;
}

/* Such work is all among the blockers, which spares a search of the batch that it lies in. */
static void skip_to_blocker(struct store *store, struct search *search)
{
    struct blocker blocker = {.id = search->from - 1};
    search->budget -= COST_OF_ROW;
    bool found = ledger_next_blocker(store, &blocker) && blocker.id <= search->last;
    search->from = search->stretch_end = found ? blocker.id : search->last + 1;
}

/* Moves a search for unfinished work past the ids that the backlog rules out. */
static void skip_to_stretch(struct store *store, struct search *search)
{
    if (!(search->states & ~ledger_operator_states())) {
        skip_to_blocker(store, search);
        return;
    }
    if (search->states & ~BACKLOG_UNFINISHED & (BACKLOG_STATE(STATE_COUNT) - 1))
        search->stretch_end = search->last;
    else
        search->stretch_end =
            backlog_next_stretch(search->backlogs ? search->backlogs : backlog_all(store),
                                 search->states, search->priority, &search->from);
    if (search->stretch_end == 0 || search->from > search->last)
        search->from = search->last + 1;
}

static bool is_among(const GPtrArray *backlogs, const struct backlog *backlog)
{
    for (guint i = 0; backlogs && i < backlogs->len; i++)
        if (backlogs->pdata[i] == backlog)
            return true;
    return !backlogs;
}

static int64_t cost_of_reading(const struct store *store, uint64_t read_before)
{
    return (int64_t)((store->bytes_read - read_before) / BYTES_LIKE_A_STATE);
}

/* Returns whether the search has moved. */
static bool skip_other_keys(struct store *store, struct search *search)
{
    uint64_t read = store->bytes_read;
    uint64_t from = search->from;
    search->from = MIN(key_hashes_skip(store, search->keys, from), search->last + 1);
    search->budget -= cost_of_reading(store, read);
    return search->from > from;
}

bool ledger_search(struct store *store, struct search *search, struct entry *entry)
{
    while (search->from <= search->last && search->budget-- > 0) {
        if (search->from > search->stretch_end) {
            skip_to_stretch(store, search);
            continue;
        }
        if (search->keys && skip_other_keys(store, search))
            continue;
        /* A purged or unissued id also has the state of waiting work: only the rows can tell. */
        struct stored_state stored = states_get(store, search->from);
        bool wanted = search->states & BACKLOG_STATE(stored.state);
        if (!wanted && stored.state != TXNMON_STATE_WAITING) {
            search->from++;
            continue;
        }
        uint64_t read = store->bytes_read;
        const struct transaction *row = rows_from(store, search->from);
        search->budget -= COST_OF_ROW + cost_of_reading(store, read);
        if (!row || row->id != search->from) {
            search->from = row ? MIN(row->id, search->last + 1) : search->last + 1;
            continue;
        }
        search->from++;
        if (wanted && is_among(search->backlogs, backlog_of(store, row->type))) {
            read = store->bytes_read;
            fill(store, row, stored, entry);
            search->budget -= cost_of_reading(store, read);
            if (!search->priority || search->priority == ledger_priority(entry))
                return true;
        }
    }
    return false;
}

/* Its id is the store's key. */
static void read_blocker(struct store *store, struct bytes value, struct blocker *blocker)
{
    struct reader in = reader_of(value);
    blocker->id = table_key_number(store, TABLE_BLOCKERS, 0);
    blocker->state = (enum txnmon_state)reader_bounded(&in, STATE_COUNT - 1);
    blocker->due = reader_time(&in);
    blocker->backlog = backlog_of(store, reader_text(&in));
    blocker->key = reader_text(&in);
    blocker->place = in.left > 0 ? reader_number(&in) : 0;
    blocker->due_at = blocker->place ? reader_time(&in) : 0;
    blocker->priority = in.left > 0 ? reader_bounded(&in, PRIORITY_LAST) : 0;
    if (!reader_finished(&in))
        table_panic_damaged(store, TABLE_BLOCKERS);
}

bool ledger_next_blocker(struct store *store, struct blocker *blocker)
{
    table_key_of(store, blocker->id + 1);
    if (!table_seek(store, TABLE_BLOCKERS, 0, &store->value))
        return false;
    read_blocker(store, buffer_bytes(&store->value), blocker);
    return true;
}

static struct bytes bytes_in(GBytes *counted)
{
    struct bytes bytes;
    bytes.data = g_bytes_get_data(counted, &bytes.size);
    return bytes;
}

void ledger_follow_blockers(struct store *store, blocker_function *leave, blocker_function *enter)
{
    struct blocker blocker;
    GHashTableIter each;
    g_hash_table_iter_init(&each, store->news.blockers);
    for (gpointer key, before; g_hash_table_iter_next(&each, &key, &before);) {
        table_key_of_bytes(store, bytes_in(key));
        if (before) {
            read_blocker(store, bytes_in(before), &blocker);
            leave(&blocker);
        }
        if (table_get(store, TABLE_BLOCKERS, &store->value)) {
            read_blocker(store, buffer_bytes(&store->value), &blocker);
            enter(&blocker);
        }
    }
    g_hash_table_remove_all(store->news.blockers);
}
