#include "txnlib/store/archive/verify.h"

#include <inttypes.h>

#include "txnlib/json/flow_progress.h"
#include "txnlib/store/ledger/ledger.h"
#include "txnlib/store/tables/key_hashes.h"
#include "txnlib/store/tables/loads.h"
#include "txnlib/store/tables/purged.h"
#include "txnlib/store/tables/reversals.h"
#include "txnlib/store/tables/rows.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/tokens.h"
#include "txnlib/store/tables/variables.h"

/* Each check returns NULL, or what is wrong with the transaction. */
static const char *check_token(struct store *store, const struct transaction *transaction,
                               enum txnmon_state state)
{
    if (*transaction->token && state != TXNMON_STATE_REJECTED &&
        !tokens_lead_to(store, transaction->uid, transaction->token, TOKEN_OF_TRANSACTION,
                        transaction->id) &&
        !reversals_find(store, REVERSED_IDS, transaction->id))
        return "is not the one that its token leads to";
    return NULL;
}

static const char *check_state(struct store *store, const struct entry *entry)
{
    uint64_t id = entry->transaction.id;
    const struct outcome *outcome = ledger_outcome(store, entry);
    if (entry->seq > totals_of(store)->last_seq ||
        (state_is_final(entry->state) && !outcome) != entry->kept ||
        (outcome && (outcome->id != id || outcome->state != entry->state)))
        return "does not agree with its completion";
    for (uint32_t ordinal = 0; ordinal < entry->events; ordinal++)
        ledger_event(store, entry, ordinal);
    if (state_is_final(entry->state))
        return NULL;

    uint64_t from = id;
    const GPtrArray own = {.pdata = (gpointer[]){entry->backlog}, .len = 1};
    if (backlog_next_stretch(&own, BACKLOG_STATE(entry->state), ledger_priority(entry), &from) <
            id ||
        from != id)
        return "is missing from the backlog";
    if (!key_hashes_agree(store, id, entry->transaction.key))
        return "does not agree with the hash of its key";
    struct blocker blocker = {.id = id - 1};
    if (entry->was_blocker && (!ledger_next_blocker(store, &blocker) || blocker.id != id ||
                               blocker.state != entry->state || blocker.due != entry->due ||
                               blocker.place != entry->place))
        return "is missing from the obstacles";
    return NULL;
}

/* An unfinished step and its flow lead to each other. This loads other transactions. */
static const char *check_progress(struct store *store, const struct entry *entry)
{
    g_autoptr(json_object) progress = json_tokener_parse(entry->progress);
    if (!flow_progress_is_sound(progress))
        return "has a course that is not a flow's";
    json_object *step;
    for (size_t i = 0; (step = flow_progress_step_at(progress, i)); i++) {
        struct entry open;
        if (flow_progress_open_id(step) &&
            (!ledger_load(store, flow_progress_open_id(step), &open) ||
             state_is_final(open.state) ||
             transaction_flow(&open.transaction) != entry->transaction.id ||
             strcmp(open.transaction.step, member_text(step, "step")) != 0))
            return "does not agree with its steps";
    }
    return NULL;
}

static const char *check_entry(struct store *store, const struct entry *entry)
{
    if (entry->transaction.id > totals_of(store)->last_id)
        return "has an id that was never issued";
    if (transaction_check_heading(&entry->transaction) ||
        records_check(&entry->transaction.records))
        return "holds text that could not have been accepted";
    const char *fault = check_token(store, &entry->transaction, entry->state);
    fault = fault ? fault : check_state(store, entry);
    return fault || !entry->progress ? fault : check_progress(store, entry);
}

/* The purge removes finished work together with its completion. */
static char *check_completions(struct store *store)
{
    for (const struct outcome *outcome = outcomes_from(store, 1); outcome;
         outcome = outcomes_from(store, outcome->seq + 1)) {
        struct entry entry;
        if (state_is_final(outcome->state) &&
            (!ledger_load(store, outcome->id, &entry) || entry.seq != outcome->seq))
            return g_strdup_printf("completion %" PRIu64
                                   " does not agree with transaction %" PRIu64,
                                   outcome->seq, outcome->id);
    }
    return NULL;
}

/* Reading is the check: one that is malformed panics. */
static void read_purged(struct store *store)
{
    for (struct purged purged = {0}; purged_from(store, purged.report.transaction.id + 1, &purged);)
        continue;
}

static void read_loads(struct store *store)
{
    for (uint64_t number = 1; number <= loads_last(store); number++) {
        json_object_put(loads_record(store, number));
        for (struct load_row row = {0}; loads_next_row(store, number, row.key, &row);)
            continue;
    }
}

/* The site may not have needed some of these pages since they were written. */
static void read_every_record(struct store *store, progress_function *progress)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        for (table_key_clear(store); table_seek_after(store, table, 0, &store->value);)
            progress("reading", table, TABLE_COUNT);
}

char *verify_tables(struct store *store, progress_function *progress, uint64_t *transactions)
{
    uint64_t unfinished = 0;
    uint64_t blockers = 0;
    uint64_t id = 0;
    *transactions = 0;
    read_every_record(store, progress);
    uint64_t expected = rows_estimate_count(store);
    for (const struct transaction *row; (row = rows_from(store, id + 1)); ++*transactions) {
        struct entry entry;
        bool in_order = row->id > id;
        id = row->id;
        const char *fault = in_order && ledger_load(store, id, &entry) ? check_entry(store, &entry)
                                                                       : "is out of order";
        if (fault)
            return g_strdup_printf("transaction %" PRIu64 " %s", id, fault);
        unfinished += !state_is_final(entry.state);
        blockers += entry.was_blocker;
        progress("checking", *transactions + 1, expected);
    }
    if (unfinished != backlog_total(store))
        return g_strdup_printf("the backlog counts %" PRIu64
                               " unfinished transactions, and there are %" PRIu64,
                               backlog_total(store), unfinished);
    for (struct blocker blocker = {0}; ledger_next_blocker(store, &blocker);)
        blockers--;
    if (blockers != 0)
        return g_strdup("the obstacles list work that is not held up");
    read_purged(store);
    read_loads(store);
    return check_completions(store);
}
