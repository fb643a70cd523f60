#include "monitors/subsystem/dispatch/window.h"

#include "monitors/subsystem/dispatch/lookahead.h"
#include "monitors/subsystem/dispatch/places.h"

/* For this long, work that is ready waits while more urgent work is being searched for. */
#define URGENT_SEARCH (50 * MILLISECOND)

enum {
    /* About two thousand rows, so that looking past blocked work keeps no client waiting. */
    SEARCH_BUDGET = 20000,
};

static int compare_delays(gconstpointer a, gconstpointer b, gpointer unused)
{
    (void)unused;
    const struct delay *left = a;
    const struct delay *right = b;
    if (left->ends != right->ends)
        return left->ends < right->ends ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

/* `due` is by clock_wall(). A delay need not be taken back when its transaction moves on. */
static void add_delay(const struct type *type, uint64_t id, int64_t due)
{
    struct dispatcher *dispatcher = type->queue->dispatcher;
    int64_t longest = type->route ? type->route->program->retry_max_delay : 0;
    int64_t left = due - clock_wall();
    bool is_long = left > longest;
    struct delay delay = {is_long ? 0 : clock_steady() + left, id, due, is_long};
    g_tree_replace(dispatcher->delays, g_memdup2(&delay, sizeof delay), NULL);
    site_turn_by(dispatcher->site, delay.ends);
}

static struct placement placement_of(const struct blocker *work)
{
    return (struct placement){work->place, work->due_at, work->id,
                              ((const struct type *)work->backlog->owner)->number,
                              backlog_priority(work->backlog, work->priority)};
}

static void enter_timed(const struct blocker *work)
{
    struct type *type = work->backlog->owner;
    struct queue *queue = type->queue;
    struct placement placement = placement_of(work);
    if (work->place == PLACE_NOT_DUE) {
        g_tree_insert(queue->dispatcher->not_due, g_memdup2(&placement, sizeof placement), NULL);
        type->not_due += work->state == TXNMON_STATE_WAITING;
    } else if (state_needs_operator(work->state)) {
        schedule_bar(queue->schedule, work->id, work->key);
    } else if (!queue->reservation) {
        schedule_add_placement(queue->schedule, &placement, work->key);
        if (work->place >= queue->cursor && !store_is_following(queue->site->store))
            lookahead_note_placed(type, work->id, placement.priority);
    }
}

static void leave_timed(const struct blocker *work)
{
    struct type *type = work->backlog->owner;
    struct queue *queue = type->queue;
    struct placement placement = placement_of(work);
    if (work->place == PLACE_NOT_DUE) {
        g_tree_remove(queue->dispatcher->not_due, &placement);
        type->not_due -= work->state == TXNMON_STATE_WAITING;
    } else if (state_needs_operator(work->state)) {
        schedule_unbar(queue->schedule, work->id, work->key);
    } else if (!queue->reservation) {
        schedule_withdraw(queue->schedule, work->id, work->key, placement.program,
                          placement.priority);
    }
}

static bool is_barrier(const struct type *type, enum txnmon_state state, int64_t due)
{
    /* A claim may last for days, and so the work behind it is to know what it waits for. */
    if (state == TXNMON_STATE_RUNNING)
        return route_is_remote(type->route);
    if (state == TXNMON_STATE_FAILED)
        return !type->route || !type->route->program->continue_on_failure;
    return state_needs_operator(state) || due != 0;
}

static bool is_in_window(const struct entry *entry)
{
    const struct queue *queue = queue_type_of(entry)->queue;
    const struct transaction *work = &entry->transaction;
    return schedule_has_reached(queue->schedule, work->id, work->key) && queue_takes(queue, work);
}

static void enter_blocker(const struct blocker *work)
{
    const struct type *type = work->backlog->owner;
    struct queue *queue = type->queue;
    if (work->state == TXNMON_STATE_RUNNING)
        schedule_occupy(queue->schedule, work->key);
    if (work->place)
        enter_timed(work);
    else if (is_barrier(type, work->state, work->due))
        schedule_bar(queue->schedule, work->id, work->key);
    queue->delayed += work->due && !route_is_remote(type->route);
    if (work->due && !store_is_following(queue->site->store))
        add_delay(type, work->id, work->due);
}

static void leave_blocker(const struct blocker *work)
{
    const struct type *type = work->backlog->owner;
    struct queue *queue = type->queue;
    if (work->state == TXNMON_STATE_RUNNING)
        schedule_vacate(queue->schedule, work->key);
    if (work->place)
        leave_timed(work);
    else if (is_barrier(type, work->state, work->due))
        schedule_unbar(queue->schedule, work->id, work->key);
    queue->delayed -= work->due && !route_is_remote(type->route);
}

/* A flow that waits only for its steps is in no schedule. */
static bool is_unscheduled_flow(const struct entry *entry)
{
    return entry->state == TXNMON_STATE_WAITING && !entry->due && !entry->place &&
           queue_is_flow(entry);
}

static struct blocker blocker_of(const struct entry *entry)
{
    const struct transaction *work = &entry->transaction;
    return (struct blocker){work->id,  entry->state, entry->due,   entry->backlog,
                            work->key, entry->place, work->due_at, work->priority};
}

void window_enter(const struct entry *entry)
{
    const struct blocker work = blocker_of(entry);
    if (is_unscheduled_flow(entry))
        return;
    if (entry->state != TXNMON_STATE_WAITING || entry->due || entry->place)
        enter_blocker(&work);
    else if (is_in_window(entry))
        places_add_waiting(entry);
    else
        lookahead_note_waiting(entry);
}

void window_leave(const struct entry *entry)
{
    const struct type *type = queue_type_of(entry);
    const struct blocker work = blocker_of(entry);
    if (is_unscheduled_flow(entry))
        return;
    if (entry->state != TXNMON_STATE_WAITING || entry->due || entry->place)
        leave_blocker(&work);
    else if (is_in_window(entry))
        schedule_withdraw(type->queue->schedule, work.id, work.key, type->number,
                          ledger_priority(entry));
}

static void empty(struct queue *queue)
{
    lookahead_clear(queue);
    schedule_free(queue->schedule);
    queue->schedule = schedule_new(queue->dispatcher->window);
    schedule_suspend(queue->schedule, ROUTE_NONE, true);
    queue->cursor = 1;
    queue->unread = 0;
    queue->cursor_priority = PRIORITY_DEFAULT;
    queue->delayed = 0;
    for (guint i = 0; i < queue->backlogs->len; i++) {
        struct type *type = ((struct backlog *)queue->backlogs->pdata[i])->owner;
        type->not_due = 0;
        if (route_is_apart(type->route))
            schedule_set_apart(queue->schedule, type->number);
    }
}

void windows_rebuild(struct dispatcher *dispatcher)
{
    g_clear_pointer(&dispatcher->delays, g_tree_unref);
    g_clear_pointer(&dispatcher->not_due, g_tree_unref);
    dispatcher->delays = g_tree_new_full(compare_delays, NULL, g_free, NULL);
    dispatcher->not_due = g_tree_new_full(schedule_compare_placements, NULL, g_free, NULL);
    for (guint i = 0; i < dispatcher->queues->len; i++)
        empty(dispatcher->queues->pdata[i]);
    empty(dispatcher->flow_queue);
    dispatcher->placed = 1;
    for (struct blocker work = {0}; ledger_next_blocker(dispatcher->site->store, &work);)
        enter_blocker(&work);
}

static void ignore_blocker(const struct blocker *work G_GNUC_UNUSED)
{
}

void windows_follow(struct dispatcher *dispatcher, bool are_rebuilt)
{
    ledger_follow_blockers(dispatcher->site->store, are_rebuilt ? ignore_blocker : leave_blocker,
                           are_rebuilt ? ignore_blocker : enter_blocker);
}

static bool has_program_to_run(const struct queue *queue)
{
    for (guint i = 0; i < queue->routes->len; i++)
        if (((const struct route *)queue->routes->pdata[i])->suspended_until == 0 &&
            !route_is_apart(queue->routes->pdata[i]))
            return true;
    return false;
}

/* Returns whether it ran out of its budget. */
static bool read_in_order(struct queue *queue, struct demand demand)
{
    struct search search = {
        .from = queue->cursor,
        .last = demand.last_id,
        .states = BACKLOG_STATE(TXNMON_STATE_WAITING),
        .backlogs = queue->backlogs,
        .budget = SEARCH_BUDGET,
    };
    struct entry entry;
    while (!schedule_is_full(queue->schedule, queue->cursor_priority, demand) &&
           ledger_search(queue->site->store, &search, &entry)) {
        if (queue_has_yet_to_read(queue, &entry))
            queue->cursor_priority = places_add_waiting(&entry);
    }
    queue->cursor = search.from;
    schedule_reach(queue->schedule, queue->cursor);
    return search.budget <= 0 && search.from <= demand.last_id;
}

/* Moves the cursor only past work that is finished or in the window, to shorten the searches. */
static void pass_what_is_read(struct queue *queue, struct demand demand)
{
    struct store *store = queue->site->store;
    if (queue->unread == queue->cursor &&
        ledger_state(store, queue->unread) == TXNMON_STATE_WAITING)
        return;
    struct search search = work_search(store, queue->cursor, BACKLOG_STATE(TXNMON_STATE_WAITING),
                                       queue->backlogs, SEARCH_BUDGET);
    search.last = demand.last_id;
    for (struct entry entry; ledger_search(store, &search, &entry);) {
        if (queue_has_yet_to_read(queue, &entry)) {
            search.from = queue->unread = entry.transaction.id;
            break;
        }
    }
    queue->cursor = search.from;
    schedule_reach(queue->schedule, queue->cursor);
}

/*
 * Takes a step, and lowers the demand to the work that no unplaced flow goes before. False if
 * nothing is to be taken yet, because more urgent work than is ready is about to be found.
 */
static bool fill_window(struct queue *queue, struct demand *demand, bool *is_searching)
{
    *is_searching = queue->dispatcher->placed <= demand->last_id;
    demand->last_id = MIN(demand->last_id, queue->dispatcher->placed - 1);
    if (lookahead_is_needed(queue, demand->taker))
        pass_what_is_read(queue, *demand);
    else
        *is_searching |= read_in_order(queue, *demand);
    unsigned sought = lookahead_step(queue, *demand);
    *is_searching |= sought != 0;

    unsigned ready = sought ? schedule_priorities(queue->schedule, *demand) : 0;
    bool is_more_urgent = sought & ~ready & (ready - 1);
    /* What is ready may be later work, which was read for the sake of another program. */
    if (demand->taker != TAKER_WORKERS)
        return !(sought & (ready ^ (ready - 1)));
    if (!is_more_urgent || !queue->urgent_since)
        queue->urgent_since = is_more_urgent ? queue->site->now : 0;
    return !is_more_urgent || queue->site->now >= queue->urgent_since + URGENT_SEARCH;
}

uint64_t window_next(struct queue *queue, uint64_t last_id, struct route **route)
{
    bool may_work = store_may_work(queue->site->store);
    queue->searching = queue->paused && may_work;
    if (queue->paused || queue->held || !has_program_to_run(queue) || !may_work)
        return 0;
    struct demand demand = {TAKER_WORKERS, last_id};
    bool may_take = fill_window(queue, &demand, &queue->searching);
    if (queue->searching)
        site_turn_by(queue->site, 0);

    unsigned number;
    uint64_t id = may_take ? schedule_peek(queue->schedule, demand, &number) : 0;
    if (id)
        *route = queue->dispatcher->routes->pdata[number];
    return id;
}

uint64_t window_next_limited(const struct route *route, uint64_t last_id, bool *is_searching)
{
    struct queue *queue = route->queue;
    bool may_work = store_may_work(queue->site->store);
    *is_searching = queue->paused && may_work;
    if (queue->paused || queue->held || route->suspended_until || !may_work)
        return 0;
    struct demand demand = {route->number, last_id};
    bool may_take = fill_window(queue, &demand, is_searching);
    if (*is_searching)
        site_turn_by(queue->site, 0);
    return may_take ? schedule_peek(queue->schedule, demand, &(unsigned){0}) : 0;
}

struct front window_next_remote(const struct wanted *wanted, bool *is_searching)
{
    struct queue *queue = wanted->type->queue;
    struct demand demand = {wanted->type->number, store_totals(queue->site->store)->durable_id};
    *is_searching = false;
    if (!wanted->id && !*wanted->key)
        return fill_window(queue, &demand, is_searching) ? schedule_offer(queue->schedule, demand)
                                                         : (struct front){0};
    uint64_t placed = queue->dispatcher->placed;
    *is_searching = placed <= demand.last_id;
    demand.last_id = MIN(demand.last_id, placed - 1);
    if (!schedule_front_of_key(queue->schedule, wanted->id, wanted->key).is_ready)
        *is_searching |= !lookahead_find(queue, demand, wanted->id, wanted->key);
    struct front front = schedule_front_of_key(queue->schedule, wanted->id, wanted->key);
    return front.place <= demand.last_id ? front : (struct front){0};
}
