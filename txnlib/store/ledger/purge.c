#include "txnlib/store/ledger/purge.h"

#include <stdlib.h>

#include "txnlib/json/member.h"
#include "txnlib/store/ledger/ledger.h"
#include "txnlib/store/ledger/store.h"
#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/purged.h"
#include "txnlib/store/tables/reversals.h"
#include "txnlib/store/tables/rows.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/tokens.h"
#include "txnlib/system/clock.h"

#define FINISHED_UNTIL_VARIABLE "purged_until"
#define TOKENS_SINCE_VARIABLE "tokens_since"

enum {
    /*
     * A step takes about 2 ms, since every client waits for it. A completion costs one, and more
     * if it is likely to be in another block.
     */
    STEP_BUDGET = 512,
    COST_OF_BLOCK = 64,
    NEAR_IDS = 256,
    /* What is removed is logged whole, and a full disk has only the reserve for that. */
    BYTES_TO_COST_ONE = 512,
    EXPIRIES_IN_A_STEP = 256,
};

static int compare_ids(const void *a, const void *b)
{
    const uint64_t *left = a;
    const uint64_t *right = b;
    return (*left > *right) - (*left < *right);
}

/* Moves `at` to the first item from there on, and gives its time. False if there is none. */
typedef bool dating_function(struct store *store, uint64_t *at, int64_t *time);

static bool date_completion(struct store *store, uint64_t *seq, int64_t *time)
{
    const struct outcome *outcome = outcomes_from(store, *seq);
    if (outcome) {
        *seq = outcome->seq;
        *time = outcome->finished_at;
    }
    return outcome != NULL;
}

static bool date_report(struct store *store, uint64_t *id, int64_t *time)
{
    struct purged purged;
    if (!purged_from(store, *id, &purged))
        return false;
    *id = purged.report.transaction.id;
    *time = purged.purged_at;
    return true;
}

/*
 * What is dated in the future got its time from a wrong clock. It is at least as old as the next
 * item that is not, so this gives that one's time; or the present, while there is none.
 */
static int64_t next_trusted_time(struct store *store, struct purge *purge, dating_function *date,
                                 uint64_t *cursor, uint64_t from)
{
    int64_t now = clock_wall();
    *cursor = MAX(*cursor, from);
    for (int budget = STEP_BUDGET; budget > 0; budget--, ++*cursor) {
        int64_t time = now;
        if (!date(store, cursor, &time) || time <= now)
            return time;
    }
    purge->searching = true;
    return now;
}

/* Completions go by the block. Those of a block finished within one commit of each other. */
static bool is_block_old(struct store *store, struct purge *purge, uint64_t seq, uint64_t end)
{
    if (end > purge->last_seq)
        return false;
    int64_t latest = INT64_MIN;
    for (; seq <= end; seq++)
        latest = MAX(latest, outcomes_from(store, seq)->finished_at);
    if (latest > clock_wall())
        latest = next_trusted_time(store, purge, date_completion, outcomes_misdated(store), end);
    return latest < purge->finished_before;
}

static int cost_of_row(struct store *store, uint64_t id)
{
    const struct transaction *row = rows_from(store, id);
    return row ? (int)((row->records.names.size + row->records.values.size) / BYTES_TO_COST_ONE)
               : 0;
}

/* Lists the last seq to go from each old block, and the ids that were finished for good in them. */
static void choose(struct store *store, struct purge *purge, GArray *blocks, GArray *ids,
                   int64_t *latest)
{
    uint64_t previous = 0;
    const struct outcome *first;
    for (int budget = STEP_BUDGET; budget > 0 && (first = outcomes_from(store, purge->seq + 1));) {
        uint64_t seq = first->seq;
        uint64_t end = outcomes_block_end(store);
        if (!is_block_old(store, purge, seq, end))
            return;
        for (; seq <= end && budget > 0; purge->seq = seq++) {
            const struct outcome *outcome = outcomes_from(store, seq);
            uint64_t id = outcome->id;
            budget -= MAX(id, previous) - MIN(id, previous) < NEAR_IDS ? 1 : COST_OF_BLOCK;
            previous = id;
            *latest = MAX(*latest, outcome->finished_at);
            if (state_is_final(outcome->state)) {
                g_array_append_val(ids, id);
                budget -= cost_of_row(store, id);
            }
        }
        g_array_append_val(blocks, purge->seq);
    }
}

static void leave_report(struct store *store, const struct entry *entry, int64_t now)
{
    struct purged purged = {.purged_at = now};
    ledger_report(store, entry, &purged.report);
    purged.report.transaction.records = (struct records){0};
    purged_put(store, &purged);
}

/* A resolve or a skip is the last of its events. A step that its flow skipped has no such event. */
static bool was_decided_by_operator(struct store *store, const struct entry *entry)
{
    if (entry->state == TXNMON_STATE_SKIPPED && g_str_has_prefix(entry->message, EXPIRED_MESSAGE))
        return entry->edited;
    if (entry->edited ||
        (entry->state == TXNMON_STATE_SKIPPED && !transaction_flow(&entry->transaction)))
        return true;
    g_autoptr(json_object) last =
        entry->events > 0 ? json_tokener_parse(ledger_event(store, entry, entry->events - 1))
                          : NULL;
    const char *event = member_text(last, "event");
    return g_strcmp0(event, "resolve") == 0 || g_strcmp0(event, "skip") == 0;
}

static void keep(struct store *store, struct entry *entry)
{
    struct report report;
    ledger_report(store, entry, &report);
    entry->kept = true;
    entry->outputs = report.outputs;
    ledger_save(store, entry);
}

/* That of reversed or rejected work may have been given again. */
static bool has_token(struct store *store, uint64_t id, enum txnmon_state state, uint32_t uid,
                      const char *token)
{
    return *token &&
           ((state != TXNMON_STATE_REJECTED && !reversals_find(store, REVERSED_IDS, id)) ||
            tokens_lead_to(store, uid, token, TOKEN_OF_TRANSACTION, id));
}

/* All but its row. False if it is kept for good. */
static bool forget(struct store *store, uint64_t id, int64_t now)
{
    struct entry entry;
    if (!ledger_load(store, id, &entry) || !state_is_final(entry.state))
        table_panic_damaged(store, TABLE_OUTCOMES);
    if (was_decided_by_operator(store, &entry)) {
        keep(store, &entry);
        return false;
    }
    const struct transaction *row = &entry.transaction;
    bool keeps_token = has_token(store, id, entry.state, row->uid, row->token);
    if (keeps_token && entry.state == TXNMON_STATE_REJECTED)
        tokens_note_rejected(store, row->uid, row->token);
    /* What a purge frees is within the tables, and a report would take more of the disk. */
    if (*entry.transaction.token && store_may_work(store))
        leave_report(store, &entry, now);
    else if (keeps_token)
        tokens_outlive(store, entry.transaction.uid, entry.transaction.token, now);
    ledger_forget(store, &entry);
    return true;
}

static bool is_chosen(const struct transaction *row, void *context)
{
    const GArray *ids = context;
    return bsearch(&row->id, ids->data, ids->len, sizeof row->id, compare_ids) != NULL;
}

static void note_if_batch_is_gone(struct store *store, uint64_t id, int64_t now)
{
    struct batch batch;
    if (!batches_from(store, id, &batch) || batch.first_id > id)
        return;
    const struct transaction *left = rows_from(store, batch.first_id);
    if (!left || left->id >= batch.first_id + batch.count) {
        batch.purged_at = now;
        batches_save(store, &batch);
    }
}

static bool remove_finished(struct store *store, struct purge *purge)
{
    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    int64_t latest = 0;
    choose(store, purge, blocks, ids, &latest);
    g_array_sort(ids, compare_ids);

    int64_t now = clock_wall();
    guint count = 0;
    for (guint i = 0; i < ids->len; i++)
        if (forget(store, g_array_index(ids, uint64_t, i), now))
            g_array_index(ids, uint64_t, count++) = g_array_index(ids, uint64_t, i);
    g_array_set_size(ids, count);
    uint64_t dropped_to = 0;
    for (guint i = 0; i < ids->len; i++) {
        uint64_t id = g_array_index(ids, uint64_t, i);
        if (id > dropped_to) {
            dropped_to = rows_drop(store, id, is_chosen, ids);
            note_if_batch_is_gone(store, id, now);
        }
    }
    if (blocks->len > 0)
        store_set_number(store, FINISHED_UNTIL_VARIABLE,
                         MIN(MAX(latest, store_number(store, FINISHED_UNTIL_VARIABLE)), now));
    for (guint i = 0; i < blocks->len; i++)
        outcomes_drop(store, g_array_index(blocks, uint64_t, i));
    purge->transactions += ids->len;
    return blocks->len > 0;
}

/* Reports are in the order of ids, so one that was repaired late keeps those after it as long. */
static bool expire_report(struct store *store, struct purge *purge, int64_t *latest)
{
    struct purged purged;
    if (!purged_from(store, 0, &purged))
        return false;
    uint64_t id = purged.report.transaction.id;
    enum txnmon_state state = purged.report.state;
    uint32_t uid = purged.report.transaction.uid;
    g_autofree char *token = g_strdup(purged.report.transaction.token);
    int64_t purged_at = purged.purged_at;
    if (purged_at > clock_wall())
        purged_at = next_trusted_time(store, purge, date_report, purged_misdated(store), id);
    if (purged_at >= purge->reports_before)
        return false;
    purged_delete(store, id);
    if (!has_token(store, id, state, uid, token))
        return true;
    if (purged_at >= purge->tokens_before) {
        tokens_outlive(store, uid, token, purged_at);
    } else {
        tokens_delete(store, uid, token);
        purge->tokens++;
        *latest = MAX(*latest, purged_at);
    }
    return true;
}

/* The tokens of a batch's rows are found by way of its record, so that goes last. */
static bool expire_batch(struct store *store, struct purge *purge)
{
    struct batch batch;
    if (purge->tokens_before <= 0 || !batches_from(store, purge->batch_from, &batch) ||
        (batch.accepted_at >= purge->tokens_before && batch.accepted_at <= clock_wall()))
        return false;
    purge->batch_from = batch.first_id + batch.count;
    struct purged purged;
    if (batch.purged_at != 0 && batch.purged_at < purge->tokens_before &&
        !(purged_from(store, batch.first_id, &purged) &&
          purged.report.transaction.id < purge->batch_from)) {
        batches_forget(store, &batch);
        if (tokens_lead_to(store, batch.uid, batch.token, TOKEN_OF_BATCH, batch.number)) {
            tokens_delete(store, batch.uid, batch.token);
            purge->tokens++;
        }
    }
    return true;
}

/* The purge of 1.0 left no note. */
int64_t purge_finished_until(struct store *store)
{
    int64_t noted = store_number(store, FINISHED_UNTIL_VARIABLE);
    const struct outcome *first = noted ? NULL : outcomes_from(store, 1);
    return noted ? noted : first ? first->finished_at : clock_wall();
}

int64_t purge_tokens_since(struct store *store)
{
    return store_number(store, TOKENS_SINCE_VARIABLE);
}

/* A clock that was once wrong must not leave it in the future. */
static void raise_tokens_since(struct store *store, int64_t time)
{
    int64_t since = purge_tokens_since(store);
    int64_t now = clock_wall();
    store_set_number(store, TOKENS_SINCE_VARIABLE, CLAMP(time, MIN(since, now), now));
}

bool purge_step(struct store *store, struct purge *purge)
{
    purge->searching = false;
    if (remove_finished(store, purge))
        return true;
    int count = 0;
    int64_t latest = 0;
    while (count < EXPIRIES_IN_A_STEP && !purge->searching &&
           (expire_report(store, purge, &latest) || expire_batch(store, purge)))
        count++;
    bool has_more = count > 0 || purge->searching ||
                    tokens_expire(store, purge->tokens_before, &purge->tokens, &latest);
    if (latest > 0)
        raise_tokens_since(store, latest);
    return has_more;
}
