#include "monitors/subsystem/explain/wait_reason.h"

#include <inttypes.h>

#include "monitors/common/variables.h"
#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/dispatch/places.h"
#include "monitors/subsystem/dispatch/remote.h"
#include "monitors/subsystem/dispatch/worker.h"
#include "monitors/subsystem/explain/lock_reason.h"
#include "txnlib/json/flow_progress.h"

/* How a flow stands, from how its steps do. */
struct flow_wait {
    bool blocked; /* no step can go on without an operator */
    bool stalled; /* as wait_reason.h has them, of the step that it is said to wait for */
    bool delayed;
    bool remote; /* it goes on only when remote work is done */
};

/* What a step means to someone who waits for its flow. The last is the one to be told of. */
enum step_wait {
    STEP_NONE,
    STEP_BLOCKED,
    STEP_NEEDS_OPERATOR,
    STEP_REMOTE,
    STEP_MOVING,
    STEP_LOCKED, /* it is running, and waits for a record */
    STEP_DELAYED,
    STEP_STALLED,
};

static char *waits_for_record(struct dispatcher *dispatcher, const struct entry *entry)
{
    uint64_t id = entry->transaction.id;
    return claims_find(dispatcher, id) ? lock_reason_describe(dispatcher, id, false) : NULL;
}

static enum step_wait step_wait_of(struct dispatcher *dispatcher, struct entry *step)
{
    if (state_needs_operator(step->state))
        return STEP_NEEDS_OPERATOR;
    g_autofree char *record = waits_for_record(dispatcher, step);
    if (record)
        return STEP_LOCKED;
    if (wait_reason_is_blocked(dispatcher, step))
        return STEP_BLOCKED;
    if (wait_reason_is_remote(dispatcher, step))
        return STEP_REMOTE;
    if (wait_reason_is_stalled(step))
        return STEP_STALLED;
    return wait_reason_is_delayed(dispatcher, step) ? STEP_DELAYED : STEP_MOVING;
}

/* A stall is put without the id, so that a batch's flows have one cause and are told of once. */
static char *describe(struct dispatcher *dispatcher, struct entry *step, enum step_wait kind)
{
    g_autofree char *cause = wait_reason_describe(dispatcher, step);
    g_autofree char *id = kind == STEP_STALLED
                              ? g_strdup("")
                              : g_strdup_printf(" (transaction %" PRIu64 ")", step->transaction.id);
    const char *name = step->transaction.step;
    if (kind == STEP_NEEDS_OPERATOR)
        return g_strdup_printf("step %s%s, which is %s%s%.300s", name, id, state_name(step->state),
                               *step->message ? ": " : "", step->message);
    return g_strdup_printf("step %s%s, which %s%s", name, id, cause ? "waits for " : "is running",
                           cause ? cause : "");
}

static bool is_undo(const struct entry *flow, uint64_t id)
{
    g_autoptr(json_object) progress = json_tokener_parse(flow->progress);
    json_object *step;
    for (size_t i = 0; (step = flow_progress_step_at(progress, i)); i++)
        if (member_count(member_object(step, "undo"), "id") == id)
            return true;
    return false;
}

static enum step_wait look_at_steps(struct dispatcher *dispatcher, struct entry *flow,
                                    char **waits_for)
{
    g_autoptr(GArray) ids = flows_open_steps(flow);
    enum step_wait most = STEP_NONE;
    uint64_t told = 0;
    struct entry step;
    for (guint i = 0; i < ids->len; i++) {
        work_load(dispatcher->site->store, g_array_index(ids, uint64_t, i), &step);
        enum step_wait kind = step_wait_of(dispatcher, &step);
        told = kind > most ? step.transaction.id : told;
        most = MAX(most, kind);
    }
    if (waits_for && told) {
        work_load(dispatcher->site->store, flow->transaction.id, flow);
        const char *what = is_undo(flow, told) ? "the undo of " : "";
        work_load(dispatcher->site->store, told, &step);
        g_autofree char *text = describe(dispatcher, &step, most);
        g_autofree char *whole = g_strconcat(what, text, NULL);
        *waits_for = g_utf8_make_valid(whole, -1);
    } else if (waits_for) {
        *waits_for = g_strdup("its turn to begin");
    }
    work_load(dispatcher->site->store, flow->transaction.id, flow);
    return most;
}

/* For a waiting flow that is due, which it loads afresh. `waits_for` may be NULL. */
static struct flow_wait flow_wait_of(struct dispatcher *dispatcher, struct entry *flow,
                                     char **waits_for)
{
    /* Many steps wait for one flow, whose own steps wait for others. Each flow is looked at once.
     */
    bool is_outermost = !dispatcher->flow_waits;
    if (is_outermost)
        dispatcher->flow_waits = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    uint64_t id = flow->transaction.id;
    enum step_wait most = GPOINTER_TO_UINT(g_hash_table_lookup(dispatcher->flow_waits, &id));
    if (most == STEP_NONE || waits_for) {
        most = look_at_steps(dispatcher, flow, waits_for);
        g_hash_table_insert(dispatcher->flow_waits, g_memdup2(&id, sizeof id),
                            GUINT_TO_POINTER(most));
    }
    if (is_outermost)
        g_clear_pointer(&dispatcher->flow_waits, g_hash_table_unref);
    return (struct flow_wait){
        .blocked = most == STEP_BLOCKED || most == STEP_NEEDS_OPERATOR,
        .stalled = most == STEP_STALLED,
        .delayed = most == STEP_DELAYED,
        .remote = most == STEP_REMOTE,
    };
}

/* The same for the flow whose place other work waits for. With none, `*waits_for` is not set. */
static struct flow_wait flow_wait_of_holder(struct dispatcher *dispatcher, struct entry *entry,
                                            char **waits_for)
{
    uint64_t holder = places_holder(entry);
    struct entry flow;
    if (!holder || !ledger_load(dispatcher->site->store, holder, &flow))
        return (struct flow_wait){0};
    g_autofree char *cause = NULL;
    struct flow_wait found = {.blocked = true};
    if (flow.state == TXNMON_STATE_WAITING)
        found = flow_wait_of(dispatcher, &flow, waits_for ? &cause : NULL);
    if (waits_for)
        *waits_for =
            g_strdup_printf("flow %" PRIu64 ", which has the same key and %s %s", holder,
                            cause ? "waits for" : "is", cause ? cause : state_name(flow.state));
    work_load(dispatcher->site->store, entry->transaction.id, entry);
    return found;
}

static void report_part(struct dispatcher *dispatcher, json_object *part)
{
    struct entry entry;
    struct report report = {0};
    bool is_kept = ledger_load(dispatcher->site->store, member_count(part, "id"), &entry);
    if (is_kept)
        wait_reason_report(dispatcher, &entry, &report);
    member_add_id(part, "id", member_count(part, "id"));
    member_add_text(part, "state", is_kept ? state_name(report.state) : member_text(part, "state"));
    member_add_text(part, "message", report.message);
    json_object_object_del(part, "order");
}

json_object *wait_reason_steps(struct dispatcher *dispatcher, const char *flow_progress)
{
    if (!flow_progress)
        return NULL;
    g_autoptr(json_object) progress = json_tokener_parse(flow_progress);
    json_object *step;
    for (size_t i = 0; (step = flow_progress_step_at(progress, i)); i++) {
        report_part(dispatcher, step);
        if (!member_object(step, "when"))
            member_add_text(step, "when", NULL);
        if (member_object(step, "undo"))
            report_part(dispatcher, member_object(step, "undo"));
        else
            member_add_text(step, "undo", NULL);
    }
    return json_object_get(member_array(progress, "steps"));
}

void wait_reason_report(struct dispatcher *dispatcher, const struct entry *entry,
                        struct report *report)
{
    ledger_report(dispatcher->site->store, entry, report);
    if (entry->state == TXNMON_STATE_WAITING && claims_find(dispatcher, entry->transaction.id))
        report->state = TXNMON_STATE_RUNNING;
    if (entry->progress && entry->state != TXNMON_STATE_DONE)
        report->outputs = flows_data(dispatcher->flows, entry);
    report->transaction.attempts += report->state == TXNMON_STATE_RUNNING;
}

/* The first earlier transaction of its key that bars it: any, or one that needs an operator. */
static uint64_t find_barrier(struct store *store, const struct entry *entry, bool needs_operator)
{
    const struct schedule *schedule = queue_type_of(entry)->queue->schedule;
    if (entry->place == PLACE_NOT_DUE)
        return 0;
    uint64_t last = places_behind(entry);
    uint64_t id = 0;
    while ((id = schedule_next_barrier(schedule, entry->transaction.key, id)) && id <= last)
        if (!needs_operator || state_needs_operator(ledger_state(store, id)))
            return id;
    return 0;
}

bool wait_reason_is_blocked(struct dispatcher *dispatcher, struct entry *entry)
{
    if (queue_is_flow(entry))
        return entry->state == TXNMON_STATE_WAITING &&
               flow_wait_of(dispatcher, entry, NULL).blocked;
    return entry->state == TXNMON_STATE_WAITING &&
           (queue_type_of(entry)->queue->held ||
            find_barrier(dispatcher->site->store, entry, true) ||
            flow_wait_of_holder(dispatcher, entry, NULL).blocked) &&
           !claims_find(dispatcher, entry->transaction.id);
}

/* The waiting remote work that is first in its key, if that is other work; or 0. */
static uint64_t find_remote_ahead(const struct entry *entry)
{
    const struct queue *queue = queue_type_of(entry)->queue;
    const struct transaction *work = &entry->transaction;
    struct front front = schedule_front_of_key(queue->schedule, work->id, work->key);
    bool is_ahead = front.id && front.id != work->id && front.place <= places_behind(entry) &&
                    entry->place != PLACE_NOT_DUE;
    const GPtrArray *routes = queue->dispatcher->routes;
    bool is_remote = front.program >= routes->len || route_is_remote(routes->pdata[front.program]);
    return is_ahead && is_remote ? front.id : 0;
}

static bool is_remote_type(const struct entry *entry)
{
    return route_is_remote(queue_type_of(entry)->route);
}

bool wait_reason_is_remote(struct dispatcher *dispatcher, struct entry *entry)
{
    if (state_needs_operator(entry->state))
        return false;
    if (queue_is_flow(entry))
        return flow_wait_of(dispatcher, entry, NULL).remote;
    if (is_remote_type(entry) || (entry->lease && *entry->lease) || find_remote_ahead(entry))
        return true;
    struct store *store = dispatcher->site->store;
    struct entry barrier;
    uint64_t id = find_barrier(store, entry, false);
    bool is_behind = id && ledger_load(store, id, &barrier) && is_remote_type(&barrier) &&
                     !state_needs_operator(barrier.state);
    if (id)
        work_load(store, entry->transaction.id, entry);
    return is_behind || flow_wait_of_holder(dispatcher, entry, NULL).remote;
}

/* Whether no run of its monitor will take it. */
static bool lacks_monitor(const struct entry *entry)
{
    const struct queue *queue = queue_type_of(entry)->queue;
    const struct monitor *monitor = &queue->monitor;
    if (is_remote_type(entry))
        return entry->state == TXNMON_STATE_WAITING && !remote_is_offered(queue);
    if (monitor_status(queue) == STATUS_STOPPED || monitor_status(queue) == STATUS_ERROR)
        return true;
    return !monitor->supervision.again &&
           (monitor->drained ||
            (monitor->stop == STOP_SHUTDOWN && entry->transaction.id > monitor->stop_after));
}

bool wait_reason_is_stalled(struct entry *entry)
{
    const struct type *type = queue_type_of(entry);
    if (queue_is_flow(entry))
        return flow_wait_of(type->queue->dispatcher, entry, NULL).stalled;
    return lacks_monitor(entry) || !type->route || type->route->cause ||
           !queue_takes(type->queue, &entry->transaction) ||
           flow_wait_of_holder(type->queue->dispatcher, entry, NULL).stalled;
}

static bool waits_for_poll(const struct entry *entry)
{
    const struct queue *queue = queue_type_of(entry)->queue;
    return queue->settings.single && !queue->settings.wake && !queue->reservation &&
           entry->transaction.id > queue->monitor.polled_to;
}

bool wait_reason_is_delayed(struct dispatcher *dispatcher, struct entry *entry)
{
    if (queue_is_flow(entry))
        return entry->due || entry->place || flow_wait_of(dispatcher, entry, NULL).delayed;
    return entry->due || entry->place == PLACE_NOT_DUE || waits_for_poll(entry) ||
           find_barrier(dispatcher->site->store, entry, false) ||
           flow_wait_of_holder(dispatcher, entry, NULL).delayed;
}

static char *waits_for_worker(const struct queue *queue, unsigned priority)
{
    bool is_outranked = backlog_priorities(queue->backlogs) & ((1U << priority) - 1);
    unsigned busy = 0;
    unsigned waiting = 0;
    for (guint i = 0; i < queue->workers->len; i++) {
        const struct worker *worker = queue->workers->pdata[i];
        busy += worker->claim.active && !worker->claim.is_pending;
        waiting += worker->locks.owner.awaited != NULL;
    }
    if (waiting == 0 || busy < queue->settings.workers)
        return g_strdup_printf("its turn on monitor %s%s", queue->settings.monitor,
                               is_outranked ? ", which has more urgent work" : "");
    return g_strdup_printf("a worker of monitor %s, where %u of %u wait%s for a record; "
                           "see \"txnmon locks\"",
                           queue->settings.monitor, waiting, busy, waiting == 1 ? "s" : "");
}

char *wait_reason_of_offer(const struct queue *queue)
{
    const char *monitor = queue->settings.monitor;
    if (queue->held)
        return g_strdup_printf("queue %s, which is held until \"txnmon release %s\"",
                               queue->settings.name, queue->settings.name);
    if (remote_is_offered(queue))
        return NULL;
    if (!monitor || (queue->site->mode != MODE_STARTED && !store_is_following(queue->site->store)))
        return g_strdup("the subsystem, which is stopped; \"txnmon start\" starts it");
    return g_strdup_printf("monitor %s, which is %s%s; \"txnmon initiate %s\" starts it", monitor,
                           monitor_status(queue) == STATUS_ERROR ? "in " : "",
                           supervision_status_name(monitor_status(queue)), monitor);
}

static char *waits_for_claim(const struct entry *entry)
{
    const struct type *type = queue_type_of(entry);
    char *cause = wait_reason_of_offer(type->queue);
    return cause ? cause : g_strdup_printf("a claim: see \"txnmon claim %s\"", type->name);
}

static char *waits_for_answer(const struct entry *entry)
{
    g_autoptr(json_object) lease = remote_describe(entry);
    const char *origin = member_text(lease, "origin");
    return g_strdup_printf("%s, who claimed it; the claim lapses in %.0f seconds",
                           origin ? origin : member_text(lease, "user"),
                           (double)MAX(member_time(lease, "ends_at") - clock_wall(), 0) / SECOND);
}

static char *waits_for_monitor(const struct entry *entry)
{
    const struct type *type = queue_type_of(entry);
    const struct queue *queue = type->queue;
    if (!type->route)
        return g_strdup_printf("a program: the reference data has none for type %s", type->name);
    uint64_t ahead = find_remote_ahead(entry);
    if (ahead)
        return g_strdup_printf(
            "transaction %" PRIu64 ", which has the same key and waits for a claim", ahead);
    if (is_remote_type(entry) && queue_takes(queue, &entry->transaction))
        return waits_for_claim(entry);
    if (!queue->settings.monitor)
        return g_strdup_printf("a monitor: N36 has none for queue %s", queue->settings.name);
    if (!queue_takes(queue, &entry->transaction))
        return g_strdup("the end of day to be over");
    g_autofree char *died =
        queue->site->mode == MODE_ON_DEMAND && !store_is_following(queue->site->store)
            ? store_variable(queue->site->store, RUNNING_VARIABLE)
            : NULL;
    if (died)
        return g_strdup("the subsystem, which died; \"txnmon start\" starts it again");
    if (lacks_monitor(entry))
        return g_strdup_printf(
            "monitor %s, which is %s%s; \"txnmon initiate %s\" starts it", queue->settings.monitor,
            monitor_status(queue) == STATUS_ERROR ? "in " : "",
            supervision_status_name(monitor_status(queue)), queue->settings.monitor);
    if (type->route->cause)
        return g_strdup_printf("program %s, which cannot be opened: %s", type->route->program->name,
                               type->route->cause);
    if (waits_for_poll(entry))
        return g_strdup_printf("the next poll of monitor %s", queue->settings.monitor);
    if (route_is_limited(type->route))
        return g_strdup_printf("its turn at the rate of program %s, whose max_rate is %g a second",
                               type->route->program->name, type->route->program->max_rate);
    return waits_for_worker(queue, ledger_priority(entry));
}

static char *waits_for_barrier(struct store *store, struct entry *entry, uint64_t id)
{
    struct entry barrier;
    ledger_load(store, id, &barrier);
    bool retries = barrier.state == TXNMON_STATE_WAITING;
    bool has_cause = state_needs_operator(barrier.state) && barrier.state != TXNMON_STATE_HELD &&
                     *barrier.message;
    g_autofree char *text = g_strdup_printf(
        "transaction %" PRIu64 ", which has the same key and %s %s%s%.300s", id,
        retries ? "waits for" : "is", retries ? "a retry" : state_name(barrier.state),
        has_cause ? ": " : "", has_cause ? barrier.message : "");
    ledger_load(store, entry->transaction.id, entry);
    return g_utf8_make_valid(text, -1);
}

char *wait_reason_describe(struct dispatcher *dispatcher, struct entry *entry)
{
    static const char *const repairs[STATE_COUNT] = {
        [TXNMON_STATE_HELD] = "an operator: it is held until \"txnmon release\"",
        [TXNMON_STATE_FAILED] = "an operator to retry or skip it",
        [TXNMON_STATE_IN_DOUBT] = "an operator to retry, skip or resolve it",
    };
    const struct queue *queue = queue_type_of(entry)->queue;
    if (repairs[entry->state])
        return g_strdup(repairs[entry->state]);
    if (entry->lease && *entry->lease)
        return waits_for_answer(entry);
    if (entry->state != TXNMON_STATE_WAITING || claims_find(dispatcher, entry->transaction.id))
        return waits_for_record(dispatcher, entry);
    if (queue_is_flow(entry) && !entry->due && !entry->place) {
        char *step;
        flow_wait_of(dispatcher, entry, &step);
        return step;
    }

    uint64_t barrier = find_barrier(dispatcher->site->store, entry, false);
    uint64_t holder = places_holder(entry);
    if (holder && (!barrier || holder < barrier)) {
        char *flow = NULL;
        flow_wait_of_holder(dispatcher, entry, &flow);
        return flow;
    }
    if (barrier)
        return waits_for_barrier(dispatcher->site->store, entry, barrier);
    if (!store_is_following(dispatcher->site->store) && !store_may_work(dispatcher->site->store)) {
        struct short_disk disk = store_short_disk(dispatcher->site->store);
        return g_strdup_printf("room on %s; free some, or %s", disk.name, disk.remedy);
    }
    if (queue->held)
        return wait_reason_of_offer(queue);
    if (entry->place == PLACE_NOT_DUE && !wait_reason_is_stalled(entry))
        return g_strdup_printf("its time, in %.1f seconds",
                               (double)MAX(entry->transaction.due_at - clock_wall(), 0) / SECOND);
    if (entry->due && !wait_reason_is_stalled(entry))
        return g_strdup_printf("a retry, in %.1f seconds",
                               (double)MAX(entry->due - clock_wall(), 0) / SECOND);
    return waits_for_monitor(entry);
}
