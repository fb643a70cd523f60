#include "monitors/subsystem/dispatch/places.h"

#include "txnlib/json/flow_progress.h"

/* A few milliseconds. */
enum {
    SEARCH_BUDGET = 10000
};

/* A timed flow that has begun. */
struct moved_flow {
    uint64_t id;
    uint64_t position;
};

static struct dispatcher *dispatcher_of(const struct entry *entry)
{
    return queue_type_of(entry)->queue->dispatcher;
}

static bool is_night_work(const struct entry *entry)
{
    const struct reservation *night = dispatcher_of(entry)->night;
    return night && reservation_covers(night, &entry->transaction);
}

/* NULL for no step or undo, and for a type that the site has lost and has no work of. */
static const struct type *type_of(struct store *store, json_object *part)
{
    return part ? backlog_of(store, member_text(part, "transaction"))->owner : NULL;
}

static bool lets_its_key_go_on(struct store *store, json_object *progress)
{
    json_object *step;
    for (size_t i = 0; (step = flow_progress_step_at(progress, i)); i++) {
        const struct type *type = type_of(store, flow_progress_open_part(step));
        if (type && type->route && type->route->program->continue_on_failure &&
            ledger_state(store, flow_progress_open_id(step)) == TXNMON_STATE_FAILED)
            return true;
    }
    return false;
}

/* 0 for a timed flow that has not begun. */
static uint64_t find_position(const struct entry *flow, json_object *progress)
{
    uint64_t id = flow->transaction.id;
    if (flow->transaction.due_at <= flow->transaction.accepted_at)
        return id;
    struct moved_flow moved = {id, UINT64_MAX};
    json_object *step;
    for (size_t i = 0; (step = flow_progress_step_at(progress, i)); i++)
        if (member_count(step, "id") > 0)
            moved.position = MIN(moved.position, member_count(step, "id"));
    if (moved.position == UINT64_MAX)
        return 0;
    if (state_is_final(flow->state))
        g_hash_table_remove(dispatcher_of(flow)->moved, &id);
    else
        g_hash_table_add(dispatcher_of(flow)->moved, g_memdup2(&moved, sizeof moved));
    return moved.position;
}

static void set_places(const struct entry *flow, json_object *progress, bool holds)
{
    struct store *store = queue_type_of(flow)->queue->site->store;
    const struct hold hold = {find_position(flow, progress), flow->transaction.id,
                              .yields = !is_night_work(flow), .priority = ledger_priority(flow)};
    dispatcher_of(flow)->has_places = true;
    holds = holds && !state_is_final(flow->state) && !lets_its_key_go_on(store, progress);
    /* It leaves the queues of all its finished steps first, since two steps may share one. */
    for (int held = false; hold.position && held <= true; held++) {
        json_object *step;
        for (size_t i = 0; (step = flow_progress_step_at(progress, i)); i++) {
            const struct type *type = type_of(store, step);
            const struct type *undo = type_of(store, member_object(step, "undo"));
            bool may_undo = holds && flow_progress_undo_left(progress, step);
            if (type && held == (may_undo || (holds && flow_progress_is_left(progress, step))))
                schedule_hold(type->queue->schedule, &hold, flow->transaction.key, held);
            if (undo && held == may_undo)
                schedule_hold(undo->queue->schedule, &hold, flow->transaction.key, held);
        }
    }
}

void places_set(const struct entry *entry, bool holds)
{
    if (!*entry->transaction.key || !queue_is_flow(entry))
        return;
    g_autoptr(json_object) progress = flows_progress(dispatcher_of(entry)->flows, entry);
    set_places(entry, progress, holds);
}

void places_step(struct dispatcher *dispatcher)
{
    struct search search =
        work_search(dispatcher->site->store, dispatcher->placed, BACKLOG_UNFINISHED,
                    dispatcher->flows->backlogs, SEARCH_BUDGET);
    /* The flows of a batch have yet to begin, and share their definition. */
    g_autoptr(json_object) definition = NULL;
    const struct backlog *defined = NULL;
    for (struct entry flow; ledger_search(dispatcher->site->store, &search, &flow);) {
        if (flow.progress) {
            places_set(&flow, true);
        } else if (*flow.transaction.key) {
            if (!definition || flow.backlog != defined) {
                json_object_put(definition);
                definition = flows_progress(dispatcher->flows, &flow);
                defined = flow.backlog;
            }
            set_places(&flow, definition, true);
        }
    }
    dispatcher->placed = search.from;
    if (search.from <= search.last)
        site_turn_by(dispatcher->site, 0);
}

void places_follow(struct dispatcher *dispatcher)
{
    for (guint i = 0; dispatcher->has_places && i < dispatcher->queues->len; i++)
        schedule_drop_holds(((struct queue *)dispatcher->queues->pdata[i])->schedule);
    g_hash_table_remove_all(dispatcher->moved);
    dispatcher->has_places = false;
    dispatcher->placed = 1;
    places_step(dispatcher);
}

uint64_t places_behind(const struct entry *entry)
{
    uint64_t flow = *entry->transaction.key ? transaction_flow(&entry->transaction) : 0;
    if (!flow)
        return entry->place ? entry->place : entry->transaction.id - 1;
    const struct moved_flow *moved = g_hash_table_lookup(dispatcher_of(entry)->moved, &flow);
    return (moved ? moved->position : flow) - 1;
}

static void note_outranked(const struct hold *hold, void *context)
{
    struct dispatcher *dispatcher = context;
    g_queue_push_tail(&dispatcher->outranked, g_memdup2(hold, sizeof *hold));
    site_turn_by(dispatcher->site, 0);
}

unsigned places_add_waiting(const struct entry *entry)
{
    const struct transaction *work = &entry->transaction;
    const struct type *type = queue_type_of(entry);
    bool passes = is_night_work(entry);
    /* A step that has only its program's priority is no more urgent than other flows are. */
    if (dispatcher_of(entry)->has_places && (work->priority || !transaction_flow(work)))
        schedule_raise_holds(type->queue->schedule, work->key, places_behind(entry),
                             ledger_priority(entry), note_outranked, dispatcher_of(entry));
    if (*work->key && (passes || transaction_flow(work)))
        return schedule_add_behind(type->queue->schedule, work->id, work->key, type->number,
                                   ledger_priority(entry), places_behind(entry), passes);
    return schedule_add(type->queue->schedule, work->id, work->key, type->number,
                        ledger_priority(entry));
}

uint64_t places_holder(const struct entry *entry)
{
    if (entry->place == PLACE_NOT_DUE)
        return 0;
    return schedule_holder(queue_type_of(entry)->queue->schedule, entry->transaction.key,
                           places_behind(entry), is_night_work(entry));
}
