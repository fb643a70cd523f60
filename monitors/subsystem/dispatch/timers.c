#include "monitors/subsystem/dispatch/timers.h"

#include "monitors/subsystem/dispatch/attempt.h"
#include "monitors/subsystem/dispatch/window.h"
#include "txnlib/model/limits.h"

enum {
    MOST_IN_A_TURN = 1000
};

bool timers_has_room(const struct dispatcher *dispatcher)
{
    return g_tree_nnodes(dispatcher->not_due) < LIMIT_TIMED;
}

static void give_place(struct dispatcher *dispatcher, struct entry *entry, uint64_t place)
{
    work_move(dispatcher->work, entry, (struct move){entry->state, .place = place});
}

uint64_t timers_accept(struct dispatcher *dispatcher, const struct transaction *transaction)
{
    struct entry entry;
    uint64_t id = ledger_accept(dispatcher->site->store, transaction);
    if (transaction->due_at > transaction->accepted_at) {
        work_load(dispatcher->site->store, id, &entry);
        give_place(dispatcher, &entry, PLACE_NOT_DUE);
    }
    return id;
}

static void place_due_work(struct dispatcher *dispatcher)
{
    GTreeNode *first;
    for (int count = 0; (first = g_tree_node_first(dispatcher->not_due)); count++) {
        const struct placement *next = g_tree_node_key(first);
        if (clock_wall() < next->due_at) {
            loop_wake_by_wall(dispatcher->site->loop, next->due_at);
            return;
        }
        if (count == MOST_IN_A_TURN) {
            site_turn_by(dispatcher->site, 0);
            return;
        }
        struct entry entry;
        work_load(dispatcher->site->store, next->id, &entry);
        /* What is not yet on disk has only come in this turn, and so goes behind it. */
        uint64_t place =
            MAX(store_totals(dispatcher->site->store)->durable_id, entry.transaction.id);
        /* A flow needs none: it begins, and its steps join the ends of their queues. */
        give_place(dispatcher, &entry, queue_is_flow(&entry) ? 0 : place);
    }
}

/* Either its handler named it, or the clock has stepped back. */
static void measure_long_delay(struct dispatcher *dispatcher, const struct entry *entry)
{
    const struct route *route = queue_type_of(entry)->route;
    int64_t longest = MAX(attempt_named_delay(dispatcher->site->store, entry),
                          route ? route->program->retry_max_delay : 0);
    int64_t left = retry_remaining(entry->due, clock_wall(), longest);
    const struct delay delay = {clock_steady() + left, entry->transaction.id, entry->due, false};
    g_tree_replace(dispatcher->delays, g_memdup2(&delay, sizeof delay), NULL);
}

static void end_delays(struct dispatcher *dispatcher)
{
    GTreeNode *first;
    for (int count = 0; (first = g_tree_node_first(dispatcher->delays)); count++) {
        struct delay delay = *(const struct delay *)g_tree_node_key(first);
        if (dispatcher->site->now < delay.ends || count == MOST_IN_A_TURN) {
            site_turn_by(dispatcher->site, delay.ends);
            return;
        }
        g_tree_remove(dispatcher->delays, &delay);
        struct entry entry;
        if (!ledger_load(dispatcher->site->store, delay.id, &entry) || entry.due != delay.due)
            continue;
        if (delay.is_long)
            measure_long_delay(dispatcher, &entry);
        else
            work_move(dispatcher->work, &entry, (struct move){TXNMON_STATE_WAITING});
    }
}

void timers_step(struct dispatcher *dispatcher)
{
    end_delays(dispatcher);
    if (store_may_work(dispatcher->site->store))
        place_due_work(dispatcher);
}
