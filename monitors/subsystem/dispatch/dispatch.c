#include "monitors/subsystem/dispatch/dispatch.h"

#include "monitors/subsystem/dispatch/claim.h"
#include "monitors/subsystem/dispatch/ending_flows.h"
#include "monitors/subsystem/dispatch/expiry.h"
#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/dispatch/places.h"
#include "monitors/subsystem/dispatch/pool.h"
#include "monitors/subsystem/dispatch/rate_limits.h"
#include "monitors/subsystem/dispatch/remote.h"
#include "monitors/subsystem/dispatch/routing.h"
#include "monitors/subsystem/dispatch/timers.h"
#include "monitors/subsystem/dispatch/urgent_flows.h"
#include "monitors/subsystem/dispatch/window.h"

/* How long a worker that keeps no program open, or one beyond the first, stays without work. */
#define IDLE_WITHOUT_PROGRAM (200 * MILLISECOND)
#define IDLE_EXTRA (5 * SECOND)

/* Work that arrives singly and that nobody waits for is gathered into claims this far apart. */
#define CLAIM_SPACING (8 * MILLISECOND)

#define SHORTEST_POLL (10 * MILLISECOND)

enum {
    LARGE_CLAIM = 256
};

static struct worker *worker_at(const struct queue *queue, guint index)
{
    return queue->workers->pdata[index];
}

static bool polls(const struct queue *queue)
{
    return queue->settings.single && !queue->settings.wake && queue->monitor.stop == STOP_NONE &&
           !queue->reservation;
}

/* The last id that this run of the monitor is to take, of those that there are. */
static uint64_t last_id_for(const struct queue *queue)
{
    uint64_t durable = store_totals(queue->site->store)->durable_id;
    return queue->monitor.stop == STOP_SHUTDOWN ? MIN(durable, queue->monitor.stop_after) : durable;
}

static bool is_busy(const struct queue *queue)
{
    for (guint i = 0; i < queue->workers->len; i++)
        if (worker_at(queue, i)->claim.active)
            return true;
    return false;
}

static bool keeps_program_open(const struct route *route)
{
    return route && route->dedicated && route->program->kind != PROGRAM_COMMAND;
}

/* Whether an idle worker may not be given another transaction. */
static bool is_spent(const struct worker *worker)
{
    const struct route *route = worker->route;
    return route &&
           (worker->outdated || route->queue != worker->queue ||
            (worker->used && !route->dedicated && route->program->kind != PROGRAM_COMMAND));
}

/*
 * A queue may have its number of workers for each program with a `max_rate`, and again for all the
 * others together. This is whether one of them, which has a program, counts among the route's.
 */
static bool counts_for(const struct worker *worker, const struct route *route)
{
    if (!worker->route)
        return false;
    return route_is_limited(route) ? worker->route == route : !worker->is_limited;
}

/* Among the first `end`. */
static guint count_workers(const struct queue *queue, const struct route *route, guint end)
{
    guint count = 0;
    for (guint i = 0; i < end; i++)
        count += counts_for(worker_at(queue, i), route);
    return count;
}

static void retire_workers(struct queue *queue)
{
    for (guint i = 0; i < queue->workers->len; i++) {
        struct worker *worker = worker_at(queue, i);
        if (!worker_is_idle(worker))
            continue;
        bool keeps = keeps_program_open(worker->route);
        int64_t patience = keeps ? IDLE_EXTRA : IDLE_WITHOUT_PROGRAM;
        guint place = worker->route ? count_workers(queue, worker->route, i) : 0;
        if (is_spent(worker) || place >= queue->settings.workers || queue->monitor.drained ||
            queue->site->handover >= HANDOVER_CLOSING ||
            ((place > 0 || !keeps) && site_reached(queue->site, worker->since + patience)))
            worker_close(worker);
    }
}

/* The first idle one with this program, or with none for NULL. The later ones get to retire. */
static struct worker *idle_with(const struct queue *queue, const struct route *route)
{
    for (guint i = 0; i < queue->workers->len; i++)
        if (worker_is_idle(worker_at(queue, i)) && worker_at(queue, i)->route == route)
            return worker_at(queue, i);
    return NULL;
}

static struct worker *any_idle(const struct queue *queue, const struct route *route)
{
    for (guint i = 0; i < queue->workers->len; i++)
        if (worker_is_idle(worker_at(queue, i)) && counts_for(worker_at(queue, i), route))
            return worker_at(queue, i);
    return NULL;
}

/* An idle worker with the program open or opening; or NULL, having seen to it that one comes. */
static struct worker *find_worker(struct queue *queue, struct route *route)
{
    struct worker *worker = idle_with(queue, route);
    if (worker)
        return worker;
    /* An open program is closed when a transaction for another one arrives. */
    bool has_room = count_workers(queue, route, queue->workers->len) < queue->settings.workers;
    worker = has_room ? idle_with(queue, NULL) : NULL;
    if (worker)
        worker_open(worker, route);
    else if (any_idle(queue, route))
        worker_close(any_idle(queue, route));
    else if (has_room)
        monitor_wake(queue);
    return worker;
}

static bool should_gather(struct queue *queue, const struct worker *worker)
{
    struct site *site = queue->site;
    const struct last_claim *last = &worker->claim.last_claim;
    bool is_quick = last->done > 0 && !last->was_cut_short && !worker->claim.has_steps &&
                    claim_size_next(last) > schedule_ready(queue->schedule);
    return is_quick && site->commit.waiters == 0 && queue->monitor.stop == STOP_NONE &&
           !site_reached(site, queue->claimed_at + CLAIM_SPACING);
}

/* For the programs with no `max_rate`. Returns whether work is left that could run. */
static bool hand_out_unlimited(struct queue *queue, uint64_t last_id)
{
    while (rate_limits_running(queue) < queue->settings.workers) {
        struct route *route;
        uint64_t id = window_next(queue, last_id, &route);
        if (!id)
            return queue->searching;
        if (expiry_take(queue->dispatcher, id))
            break;
        struct worker *worker = find_worker(queue, route);
        if (!worker || should_gather(queue, worker))
            break;
        claim_send(worker, last_id, LIMIT_CLAIM);
        queue->limited_went_last = false;
        /* While the worker runs, the next claim is read and the first results are settled. */
        if (worker->claim.count >= LARGE_CLAIM) {
            window_next(queue, last_id, &route);
            site_turn_by(queue->site, 0);
        }
    }
    return true;
}

/* The same for a program that has one. */
static bool hand_out_limited(struct route *route, uint64_t last_id)
{
    struct queue *queue = route->queue;
    bool is_searching;
    for (uint64_t id; (id = window_next_limited(route, last_id, &is_searching));) {
        uint32_t allowed = expiry_take(queue->dispatcher, id) ? 0 : rate_limits_claim_size(route);
        struct worker *worker = allowed > 0 ? find_worker(queue, route) : NULL;
        if (!worker)
            return true;
        claim_send(worker, last_id, allowed);
    }
    return is_searching;
}

static bool hand_out(struct queue *queue, uint64_t last_id)
{
    if (queue->site->handover >= HANDOVER_NO_ATTEMPTS ||
        !site_reached(queue->site, queue->dispatcher->paused_until))
        return true;
    bool has_more = hand_out_unlimited(queue, last_id);
    /* If it is the others' turn, and their worker has yet to come, there must be room for it. */
    queue->keeps_room = has_more && queue->limited_went_last &&
                        rate_limits_running(queue) < queue->settings.workers;
    for (guint i = 0; i < queue->routes->len; i++)
        if (route_is_limited(queue->routes->pdata[i]))
            has_more |= hand_out_limited(queue->routes->pdata[i], last_id);
    return has_more;
}

/* Whether any is ready, if only for its rate, or is being searched for. */
static bool has_work_to_hand_out(struct queue *queue)
{
    struct route *route;
    bool has_work = window_next(queue, last_id_for(queue), &route) || queue->searching;
    for (guint i = 0; i < queue->routes->len && !has_work; i++)
        if (route_is_limited(queue->routes->pdata[i]) &&
            window_next_limited(queue->routes->pdata[i], last_id_for(queue), &has_work))
            return true;
    return has_work;
}

/* A single-transaction monitor's program is open from the start, with or without work. */
static void keep_resident(struct queue *queue)
{
    struct route *route = queue->routes->len > 0 ? queue->routes->pdata[0] : NULL;
    if (keeps_program_open(route) && route->suspended_until == 0 &&
        (queue->workers->len == 0 || worker_at(queue, 0)->state == WORKER_FRESH))
        find_worker(queue, route);
}

static void run_polls(struct queue *queue)
{
    struct monitor *monitor = &queue->monitor;
    struct site *site = queue->site;
    if (monitor->next_poll && site_reached(site, monitor->next_poll)) {
        monitor->next_poll = 0;
        monitor->polled_to = last_id_for(queue);
    }
    bool has_more = hand_out(queue, MIN(monitor->polled_to, last_id_for(queue)));
    if (!has_more && !is_busy(queue) && monitor->next_poll == 0) {
        monitor->next_poll = site->now + MAX(queue->settings.poll, SHORTEST_POLL);
        site_turn_by(site, monitor->next_poll);
    }
}

static void stop_at_once(struct queue *queue)
{
    queue->monitor.drained = true;
    bool is_late = site_reached(queue->site, queue->monitor.grace_ends);
    for (guint i = 0; i < queue->workers->len; i++) {
        claim_ask_stop(worker_at(queue, i));
        if (is_late && worker_at(queue, i)->claim.active)
            worker_kill(worker_at(queue, i), ENDING_CUT_SHORT);
    }
}

/* In a night stop of the subsystem, any monitor's work may yet bring follow-ons to another. */
static bool awaits_others(const struct dispatcher *dispatcher)
{
    if (dispatcher->site->mode != MODE_STOPPING)
        return false;
    for (guint i = 0; i < dispatcher->queues->len; i++) {
        struct queue *other = dispatcher->queues->pdata[i];
        bool takes_work =
            supervision_is_active(&other->monitor.supervision) && !other->monitor.drained;
        if (is_busy(other) || (takes_work && has_work_to_hand_out(other)))
            return true;
    }
    return false;
}

/* For a queue with nothing to hand out: whether more may yet come that its stop has to finish. */
static bool expects_more(const struct queue *queue)
{
    const struct dispatcher *dispatcher = queue->dispatcher;
    const struct store_totals *totals = store_totals(dispatcher->site->store);
    if (queue->monitor.stop != STOP_NIGHT)
        return totals->durable_id < queue->monitor.stop_after;
    return totals->durable_id < totals->last_id || dispatcher->flows->behind ||
           awaits_others(dispatcher);
}

static void run_monitor(struct queue *queue)
{
    struct monitor *monitor = &queue->monitor;
    if (monitor->stop == STOP_IMMEDIATE)
        stop_at_once(queue);
    retire_workers(queue);
    if (monitor->drained) {
        if (queue->workers->len == 0)
            monitor_dismiss(queue);
        return;
    }
    if (!monitor->ready)
        return;

    if (polls(queue)) {
        run_polls(queue);
    } else {
        bool has_more = hand_out(queue, last_id_for(queue));
        if (monitor->stop != STOP_NONE && !has_more && !is_busy(queue) && !expects_more(queue)) {
            monitor->drained = true;
            site_turn_by(queue->site, 0);
        }
    }
    if (queue->settings.single && monitor->stop == STOP_NONE &&
        queue->site->handover < HANDOVER_NO_ATTEMPTS)
        keep_resident(queue);
}

static void step_queue(struct queue *queue)
{
    pool_step(queue);
    if (!supervision_is_active(&queue->monitor.supervision))
        return;
    for (guint i = 0; i < queue->routes->len; i++) {
        struct route *route = queue->routes->pdata[i];
        if (route->suspended_until && site_reached(queue->site, route->suspended_until))
            route_resume(route);
    }
    if (!queue->limited_went_last)
        rate_limits_admit(queue, queue->settings.workers);
    queue->keeps_room = false;
    run_monitor(queue);
    rate_limits_admit(queue, queue->settings.workers - queue->keeps_room);
}

void dispatch_step(struct dispatcher *dispatcher)
{
    expiry_step(dispatcher);
    timers_step(dispatcher);
    urgent_flows_step(dispatcher);
    remote_step(dispatcher);
    if (!store_may_work(dispatcher->site->store))
        dispatcher->flows->behind = false; /* no stop waits for room */
    else if (!dispatcher->flow_queue->paused)
        flows_step(dispatcher->flows);
    places_step(dispatcher);
    for (guint i = 0; i < dispatcher->queues->len; i++)
        step_queue(dispatcher->queues->pdata[i]);
}

void dispatch_resume(struct dispatcher *dispatcher, int64_t waited)
{
    int64_t now = dispatcher->site->now;
    struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(dispatcher, &at));) {
        struct lock_owner *owner = &worker->locks.owner;
        if (worker->state != WORKER_OPEN)
            worker->since = MIN(worker->since + waited, now);
        if (owner->awaited)
            owner->waiting_since = MIN(owner->waiting_since + waited, now);
        worker->locks.waited += worker->claim.active ? waited : 0;
        worker_flush(worker);
    }
}

void dispatch_note_move(void *context, const struct entry *before, const struct entry *after,
                        const struct move *move)
{
    struct dispatcher *dispatcher = context;
    if (!after->backlog->owner)
        routing_adopt(dispatcher, after->backlog);
    if (move->outcome)
        queue_count_completion(queue_type_of(after)->queue, after);
    if (move->outcome && g_hash_table_size(dispatcher->victims) > 0)
        g_hash_table_remove(dispatcher->victims, &after->transaction.id);
    uint64_t flow = transaction_flow(&after->transaction);
    if (move->was_claimed && after->state == TXNMON_STATE_DONE && !flow)
        return;

    if (!move->was_claimed)
        window_leave(before);
    if (move->edit)
        places_set(before, false);
    places_set(after, true);
    window_enter(after);
    flows_note_move(dispatcher->flows, before, after, move);
    if (flow)
        ending_flows_note_move(dispatcher, flow, before, after, move);
    /*
     * Whether a step is failed may decide whether its flow holds its places. A flow that was
     * skipped holds none, and its type may have no queue any more.
     */
    struct entry entry;
    if (flow && (before->state == TXNMON_STATE_FAILED || after->state == TXNMON_STATE_FAILED) &&
        ledger_load(dispatcher->site->store, flow, &entry) && !state_is_final(entry.state))
        places_set(&entry, true);
}

void dispatch_save_counters(void *context)
{
    const struct dispatcher *dispatcher = context;
    for (guint i = 0; i < dispatcher->queues->len; i++)
        queue_save_counters(dispatcher->queues->pdata[i]);
}

static bool waits_for_a_program(const struct queue *queue)
{
    for (guint i = 0; i < queue->backlogs->len; i++) {
        const struct backlog *backlog = queue->backlogs->pdata[i];
        const struct route *route = ((const struct type *)backlog->owner)->route;
        if (route && route->suspended_until && queue_count_due(backlog) > 0)
            return true;
    }
    return false;
}

bool dispatch_has_work(struct queue *queue)
{
    const struct store_totals *totals = store_totals(queue->site->store);
    if (is_busy(queue))
        return true;
    if (!supervision_is_active(&queue->monitor.supervision) || queue->monitor.drained ||
        queue->held)
        return false;
    return queue->delayed > 0 || totals->durable_id < totals->last_id ||
           queue->dispatcher->flows->behind || waits_for_a_program(queue) ||
           has_work_to_hand_out(queue);
}
