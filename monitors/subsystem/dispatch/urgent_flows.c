#include "monitors/subsystem/dispatch/urgent_flows.h"

#include "monitors/subsystem/dispatch/results.h"
#include "monitors/subsystem/dispatch/worker.h"

enum {
    FLOWS_IN_A_TURN = 100
};

static void record(struct store *store, struct entry *entry)
{
    g_autoptr(json_object) event = json_object_new_object();
    member_add_text(event, "event", "edit");
    member_add_time(event, "at", clock_wall());
    member_add_text(event, "user", "txnmon");
    member_add_text(event, "reason", "more urgent work with the same key waits for the flow");
    json_object *before = member_add_object(event, "before");
    member_add_text(before, "state", state_name(entry->state));
    member_add_count(before, "priority", ledger_priority(entry));
    ledger_add_event(store, entry, member_line(event));
}

static void raise_to(struct dispatcher *dispatcher, uint64_t id, unsigned priority)
{
    struct entry entry;
    if (!ledger_load(dispatcher->site->store, id, &entry) || state_is_final(entry.state) ||
        entry.state == TXNMON_STATE_RUNNING || claims_find(dispatcher, id) ||
        ledger_priority(&entry) <= priority)
        return;
    record(dispatcher->site->store, &entry);
    struct move move = work_move_to(&entry, entry.state);
    move.priority = priority;
    work_move(dispatcher->work, &entry, move);
}

static void raise_flow(struct dispatcher *dispatcher, uint64_t id, unsigned priority)
{
    struct entry flow;
    raise_to(dispatcher, id, priority);
    if (!ledger_load(dispatcher->site->store, id, &flow) || !flow.progress)
        return;
    g_autoptr(GArray) steps = flows_open_steps(&flow);
    for (guint i = 0; i < steps->len; i++)
        raise_to(dispatcher, g_array_index(steps, uint64_t, i), priority);
}

void urgent_flows_step(struct dispatcher *dispatcher)
{
    if (dispatcher->outranked.length == 0 || !store_may_work(dispatcher->site->store))
        return;
    results_recall_all(dispatcher); /* so that only running steps are out of reach */
    for (int left = FLOWS_IN_A_TURN; left > 0 && dispatcher->outranked.length > 0; left--) {
        g_autofree struct hold *hold = g_queue_pop_head(&dispatcher->outranked);
        raise_flow(dispatcher, hold->flow, hold->priority);
    }
    site_turn_by(dispatcher->site, 0);
}
