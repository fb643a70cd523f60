/* Operations that wait: for a range of transactions, or until nothing is left to do. */
#include "monitors/subsystem/dispatch/dispatch.h"
#include "monitors/subsystem/explain/wait_reason.h"
#include "monitors/subsystem/requests/topics.h"

enum {
    STEP_BUDGET = 100000,
    COST_OF_LOADING = 10,
};

struct tally {
    uint64_t states[STATE_COUNT];
    uint64_t blocked;
    uint64_t purged;
};

/* Counts the id under the cursor, and any after it that are gone without a trace. */
static void pass_purged(struct call *call, struct tally *tally, uint64_t last)
{
    struct report report;
    if (request_answer(call, call->cursor, &report)) {
        tally->states[report.state]++;
        call->cursor++;
        return;
    }
    struct search search = {.from = call->cursor, .last = last, .states = ~0U, .budget = 2};
    struct entry entry;
    ledger_search(call->site->store, &search, &entry);
    uint64_t next = MAX(search.from, call->cursor + 1);
    tally->purged += next - call->cursor;
    call->cursor = next;
}

/* Moves the cursor past what is settled. Returns true, with `entry`, at one that is not. */
static bool advance(struct call *call, struct tally *tally, uint64_t last, struct entry *entry)
{
    struct store *store = call->site->store;
    bool sees_all = connection_role(call->connection) >= ROLE_READER;
    for (int budget = STEP_BUDGET;
         call->cursor <= last && budget > 0 && !call_has_read_enough(call); budget--) {
        enum txnmon_state state = ledger_state(store, call->cursor);
        bool is_settled = state_is_final(state) || state_needs_operator(state);
        if (!is_settled || !sees_all) {
            budget -= COST_OF_LOADING;
            if (!ledger_load(store, call->cursor, entry)) {
                pass_purged(call, tally, last);
                continue;
            }
            if (!request_load(call, call->cursor, entry))
                return false;
            if (!is_settled && !wait_reason_is_blocked(dispatcher_of(call), entry))
                return true;
        }
        *(is_settled ? &tally->states[state] : &tally->blocked) += 1;
        call->cursor++;
    }
    return false;
}

bool waiting_for_range(struct call *call)
{
    uint64_t first = member_count(call->request, "first");
    uint64_t last = MAX(member_count(call->request, "last"), first);
    struct entry entry;
    if (first == 0 || last > store_totals(call->site->store)->last_id)
        return !request_load(call, first == 0 ? 0 : last, &entry);
    if (!call->state) {
        /* It would pass for purged, and so for finished. */
        uint64_t lost = store_first_lost(call->site->store, first, last);
        if (lost && !request_load(call, lost, &entry))
            return true;
        call->state = g_new0(struct tally, 1);
        call->free_state = g_free;
        call->cursor = first;
    }
    const struct tally *tally = call->state;
    bool is_open = advance(call, call->state, last, &entry);
    if (call->refused)
        return true;
    if (!is_open && call->cursor <= last) {
        site_turn_by(call->site, 0);
        return false;
    }
    if (is_open && !call_is_late(call)) {
        call_rest(call);
        return false;
    }

    g_autofree char *waits_for = is_open ? wait_reason_describe(dispatcher_of(call), &entry) : NULL;
    member_add_id(call->reply, "next", is_open ? call->cursor : 0);
    member_add_text(call->reply, "waits_for", waits_for);
    member_add_flag(call->reply, "stalled", waits_for && wait_reason_is_stalled(&entry));
    member_add_flag(call->reply, "delayed",
                    waits_for && wait_reason_is_delayed(dispatcher_of(call), &entry));
    json_object *counts = member_add_object(call->reply, "counts");
    for (enum txnmon_state state = TXNMON_STATE_HELD; state < (int)STATE_COUNT; state++)
        member_add_count(counts, state_name(state), tally->states[state]);
    member_add_count(counts, "blocked", tally->blocked);
    member_add_count(counts, "purged", tally->purged);
    return true;
}

static bool is_for_primary_to_run(struct dispatcher *dispatcher, struct entry *entry)
{
    return entry->place != PLACE_NOT_DUE && !entry->progress &&
           !wait_reason_is_remote(dispatcher, entry) &&
           !wait_reason_is_blocked(dispatcher, entry) && !wait_reason_is_stalled(entry) &&
           (entry->due || !wait_reason_is_delayed(dispatcher, entry));
}

/* A following store's, from the cursor on. It leaves that at 0 unless the search is to go on. */
static bool primary_has_work(struct call *call)
{
    struct search search =
        work_search(call->site->store, MAX(call->cursor, 1),
                    BACKLOG_STATE(TXNMON_STATE_WAITING) | BACKLOG_STATE(TXNMON_STATE_RUNNING), NULL,
                    STEP_BUDGET);
    call->cursor = 0;
    for (struct entry entry; ledger_search(call->site->store, &search, &entry);)
        if (is_for_primary_to_run(dispatcher_of(call), &entry))
            return true;
    if (search.from > search.last)
        return false;
    call->cursor = search.from;
    site_turn_by(call->site, 0);
    return true;
}

bool waiting_for_idle(struct call *call)
{
    bool idle = !store_is_following(call->site->store) || !primary_has_work(call);
    for (guint i = 0; idle && i < dispatcher_of(call)->queues->len; i++)
        idle = !dispatch_has_work(dispatcher_of(call)->queues->pdata[i]);
    if (call->cursor || (!idle && !call_is_late(call)))
        return false;
    member_add_flag(call->reply, "idle", idle);
    return true;
}
