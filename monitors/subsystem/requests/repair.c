#include "monitors/subsystem/requests/repair.h"

#include <inttypes.h>

#include "monitors/subsystem/dispatch/claim.h"
#include "monitors/subsystem/dispatch/ending_flows.h"
#include "monitors/subsystem/dispatch/remote.h"
#include "monitors/subsystem/dispatch/results.h"
#include "monitors/subsystem/requests/filter.h"
#include "txnlib/model/text.h"

/* The repair by filter that is under way. */
#define REPAIR_VARIABLE "repair"

#define IN(state) BACKLOG_STATE(TXNMON_STATE_##state)

enum {
    REPAIRS_IN_A_STEP = 250,
    LONGEST_REASON = 4 * KIB,
    /* Stands beside the states, for waiting work whose retry is not yet due. */
    IN_DELAY = 1 << STATE_COUNT,
};

static const struct action {
    const char *name;
    unsigned changes; /* the states that it moves */
    unsigned leaves;  /* those in which what it asks for already holds */
    enum txnmon_state to;
    const char *needs;
    bool reaches_steps;
} actions[] = {
    {"retry", IN(FAILED) | IN(IN_DOUBT) | IN_DELAY, IN(WAITING) | IN(RUNNING), TXNMON_STATE_WAITING,
     "only failed and in-doubt work can be retried", true},
    {"skip", IN(WAITING) | IN_DELAY | IN(HELD) | IN(FAILED) | IN(IN_DOUBT), IN(SKIPPED),
     TXNMON_STATE_SKIPPED, "only unfinished work that is not running can be skipped", true},
    {"resolve", IN(IN_DOUBT), IN(DONE), TXNMON_STATE_DONE, "only in-doubt work can be resolved",
     false},
    {"hold", IN(WAITING) | IN_DELAY, IN(HELD), TXNMON_STATE_HELD, "only waiting work can be held",
     false},
    {"release", IN(HELD), IN(WAITING) | IN_DELAY | IN(RUNNING), TXNMON_STATE_WAITING,
     "only held work can be released", false},
    {"interrupt", IN(RUNNING), 0, TXNMON_STATE_FAILED, "only running work can be interrupted",
     false},
    /* Of the priority alone. It keeps the state, and no other action has this `to`. */
    {"edit", IN(WAITING) | IN_DELAY | IN(HELD) | IN(FAILED) | IN(IN_DOUBT), 0, TXNMON_STATE_RUNNING,
     "only unfinished work that is not running can be given a priority", true},
};

/* One operator's command. It can outlast their connection, so its texts are its request's. */
struct repair {
    struct subsystem *subsystem;
    const struct action *action; /* NULL for the edit operation, or the hold of a queue */
    const char *user;
    const char *reason;
    uint64_t priority; /* for the action "edit" */
    bool goes_on;      /* the steps after a skipped one may run */
    uint64_t changed;
    uint64_t unchanged;
};

static struct repair repair_of(struct subsystem *subsystem, json_object *request, const char *user)
{
    struct repair repair = {
        .subsystem = subsystem,
        .user = user,
        .reason = member_text(request, "reason"),
        .priority = member_count(request, "priority"),
        .goes_on = member_flag(request, "go_on"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        if (g_strcmp0(member_text(request, "action"), actions[i].name) == 0)
            repair.action = &actions[i];
    return repair;
}

static struct repair repair_of_call(const struct call *call)
{
    return repair_of(subsystem_of(call), call->request, call->connection->user);
}

static bool check_priority(struct call *call)
{
    uint64_t priority = member_count(call->request, "priority");
    return (priority >= PRIORITY_FIRST && priority <= PRIORITY_LAST) ||
           !call_refuse(call, TXNMON_INVALID, "the priority must be " PRIORITY_RULE);
}

static bool sets_priority(const struct repair *repair)
{
    return repair->action->to == TXNMON_STATE_RUNNING;
}

bool repair_check_reason(struct call *call)
{
    const char *reason = member_text(call->request, "reason");
    if (!store_may_work(call->site->store)) {
        struct short_disk disk = store_short_disk(call->site->store);
        return !call_refuse(call, TXNMON_REFUSED, "%s is full. Free some space or %s", disk.name,
                            disk.remedy);
    }
    return !reason || text_is_valid(reason, LONGEST_REASON) ||
           !call_refuse(call, TXNMON_INVALID, "the reason must be UTF-8 within the limit of 4 KiB");
}

static enum txnmon_state state_of(const struct repair *repair, const struct entry *entry)
{
    return claims_find(repair->subsystem->dispatcher, entry->transaction.id) ? TXNMON_STATE_RUNNING
                                                                             : entry->state;
}

static json_object *new_event(const struct repair *repair, const char *action)
{
    json_object *event = json_object_new_object();
    member_add_text(event, "event", action);
    member_add_time(event, "at", clock_wall());
    member_add_text(event, "user", repair->user);
    member_add_text(event, "reason", repair->reason);
    return event;
}

static void record(const struct repair *repair, struct entry *entry, const char *action,
                   json_object *before)
{
    g_autoptr(json_object) event = new_event(repair, action);
    before = before ? before : json_object_new_object();
    member_add_text(before, "state", state_name(state_of(repair, entry)));
    json_object_object_add(event, "before", before);
    ledger_add_event(repair->subsystem->site->store, entry, member_line(event));
    log_event(repair->subsystem->site->log, queue_source(queue_type_of(entry)->queue),
              entry->transaction.id, "%s by %s%s%s", action, repair->user,
              repair->reason ? ": " : "", repair->reason ? repair->reason : "");
}

void repair_record(struct call *call, struct entry *entry, const char *action, json_object *before)
{
    const struct repair repair = repair_of_call(call);
    record(&repair, entry, action, before);
}

static unsigned condition_of(const struct repair *repair, const struct entry *entry)
{
    return entry->due ? IN_DELAY : BACKLOG_STATE(state_of(repair, entry));
}

/* The job whose failed run this would start again, or NULL. */
static struct job *job_to_rerun(const struct repair *repair, const struct entry *entry)
{
    return repair->action->to == TXNMON_STATE_WAITING
               ? scheduler_find_failed(repair->subsystem->scheduler, entry)
               : NULL;
}

/* Whether it would then run beside another run of its job. */
static bool would_overlap(const struct repair *repair, struct entry *entry)
{
    struct job *job = job_to_rerun(repair, entry);
    uint64_t id = entry->transaction.id;
    if (!job)
        return false;
    bool busy = scheduler_is_busy(job);
    ledger_load(repair->subsystem->site->store, id, entry); /* the job has loaded others */
    return busy;
}

/* Why a step may not be skipped unasked, or NULL. The caller frees it. */
static char *check_skip(const struct repair *repair, struct entry *entry)
{
    uint64_t id = entry->transaction.id;
    uint64_t flow = transaction_flow(&entry->transaction);
    if (!flow || repair->goes_on || repair->action->to != TXNMON_STATE_SKIPPED ||
        !(repair->action->changes & condition_of(repair, entry)))
        return NULL;
    g_autofree char *followers = flows_followers(repair->subsystem->flows, entry);
    ledger_load(repair->subsystem->site->store, id, entry);
    if (!followers)
        return NULL;
    return g_strdup_printf("transaction %" PRIu64 " is step %s of flow %" PRIu64 ", and without it "
                           "%s would run. Skip the flow to give it all up, or add --go-on",
                           id, entry->transaction.step, flow, followers);
}

/* A filter that gave flows up would, if given again, meet their undos. The caller frees it. */
static char *check_filtered_skip(const struct repair *repair, struct entry *entry)
{
    uint64_t id = entry->transaction.id;
    uint64_t flow = transaction_flow(&entry->transaction);
    if (!flow || repair->goes_on || repair->action->to != TXNMON_STATE_SKIPPED)
        return NULL;
    bool is_undo = flows_is_undo(repair->subsystem->flows, entry);
    work_load(repair->subsystem->site->store, id, entry);
    if (!is_undo)
        return check_skip(repair, entry);
    return g_strdup_printf("transaction %" PRIu64 " is the undo of step %s of flow %" PRIu64
                           ". To leave that step in effect, skip it by its id, or add --go-on",
                           id, entry->transaction.step, flow);
}

/* It keeps the start of what the last attempt said. The caller frees it. */
static char *final_message(const struct repair *repair, const struct entry *entry)
{
    g_autofree char *cause = work_quote_cause(entry->message);
    return g_strdup_printf("%s by %s%s%s",
                           repair->action->to == TXNMON_STATE_DONE ? "resolved" : "skipped",
                           repair->user, *cause ? " after: " : "", cause);
}

static void apply_priority(const struct repair *repair, struct entry *entry)
{
    json_object *before = json_object_new_object();
    member_add_count(before, "priority", ledger_priority(entry));
    record(repair, entry, repair->action->name, before);
    struct move move = work_move_to(entry, entry->state);
    move.priority = (unsigned)repair->priority;
    work_move(repair->subsystem->work, entry, move);
}

static bool applies_to(const struct repair *repair, const struct entry *entry)
{
    return repair->action->changes & condition_of(repair, entry) &&
           !(sets_priority(repair) && entry->transaction.priority == repair->priority);
}

static void apply(const struct repair *repair, struct entry *entry)
{
    if (sets_priority(repair)) {
        apply_priority(repair, entry);
        return;
    }
    struct subsystem *subsystem = repair->subsystem;
    enum txnmon_state to = repair->action->to;
    uint64_t id = entry->transaction.id;
    struct worker *worker = claims_find(subsystem->dispatcher, id);
    record(repair, entry, repair->action->name, NULL);
    if (worker) {
        /* It ends when its processes are gone, as any attempt does. */
        ledger_save(subsystem->site->store, entry);
        claim_interrupt(worker, id);
        return;
    }
    if (entry->lease && *entry->lease) {
        remote_interrupt(entry);
        return;
    }
    g_autofree char *message = final_message(repair, entry);
    const struct outcome outcome = work_own_outcome(message);
    struct job *job = job_to_rerun(repair, entry);
    if (entry->state == TXNMON_STATE_FAILED || entry->state == TXNMON_STATE_IN_DOUBT)
        entry->charged = 0;
    work_move(
        subsystem->work, entry,
        (struct move){to, .place = entry->place, .outcome = state_is_final(to) ? &outcome : NULL});
    if (job)
        scheduler_note_retry(job, id);
}

/* Retrying, skipping or editing a flow does the same to its steps. Returns whether any changed. */
static bool apply_to_steps(const struct repair *repair, const GArray *ids)
{
    bool changed = false;
    for (guint i = 0; i < ids->len; i++) {
        struct entry step;
        if (ledger_load(repair->subsystem->site->store, g_array_index(ids, uint64_t, i), &step) &&
            applies_to(repair, &step)) {
            apply(repair, &step);
            changed = true;
        }
    }
    return changed;
}

static bool skips_begun_flow(const struct repair *repair, const struct entry *entry)
{
    return repair->action->to == TXNMON_STATE_SKIPPED && entry->progress &&
           !state_is_final(entry->state);
}

/* The flow is skipped after its undos. Asking again never skips those. Returns whether it changed.
 */
static bool give_up(const struct repair *repair, struct entry *flow)
{
    if (flows_is_ending(flow) && flow->state != TXNMON_STATE_HELD)
        return false;
    uint64_t id = flow->transaction.id;
    record(repair, flow, repair->action->name, NULL);
    g_autofree char *message = final_message(repair, flow);
    flows_give_up(repair->subsystem->flows, flow, message);
    ending_flows_skip_steps(repair->subsystem->dispatcher, id, 0);
    return true;
}

static void repair_one(struct repair *repair, struct entry *entry)
{
    const struct action *action = repair->action;
    if (skips_begun_flow(repair, entry) && (flows_is_ending(entry) || flows_may_owe_undo(entry))) {
        *(give_up(repair, entry) ? &repair->changed : &repair->unchanged) += 1;
        return;
    }
    bool changes = applies_to(repair, entry) && !would_overlap(repair, entry);
    g_autoptr(GArray) steps =
        entry->progress && action->reaches_steps ? flows_open_steps(entry) : NULL;
    if (changes)
        apply(repair, entry);
    if (steps && apply_to_steps(repair, steps))
        changes = true;
    *(changes ? &repair->changed : &repair->unchanged) += 1;
}

static uint64_t id_at(json_object *ids, size_t index)
{
    return json_object_get_uint64(json_object_array_get_idx(ids, index));
}

static bool lists(json_object *ids, uint64_t id)
{
    for (size_t i = 0; i < member_length(ids); i++)
        if (id_at(ids, i) == id)
            return true;
    return false;
}

/* Why skipping a flow again would not end it, or NULL. The caller frees it. */
static char *check_give_up(const struct repair *repair, const struct entry *flow)
{
    if (!skips_begun_flow(repair, flow) || flow->state == TXNMON_STATE_HELD ||
        !flows_is_ending(flow))
        return NULL;
    g_autoptr(GArray) open = flows_open_steps(flow);
    for (guint i = 0; i < open->len; i++) {
        uint64_t id = g_array_index(open, uint64_t, i);
        enum txnmon_state state = ledger_state(repair->subsystem->site->store, id);
        if (state_needs_operator(state))
            return g_strdup_printf("flow %" PRIu64 " is being undone, and waits for transaction "
                                   "%" PRIu64 ", which is %s. Repair or skip that one",
                                   flow->transaction.id, id, state_name(state));
    }
    return NULL;
}

/* Why one of `ids` keeps them all from being changed, or NULL. The caller frees it. */
static char *check_id(const struct repair *repair, struct entry *entry, json_object *ids)
{
    uint64_t id = entry->transaction.id;
    if (!((repair->action->changes | repair->action->leaves) & condition_of(repair, entry)))
        return g_strdup_printf("transaction %" PRIu64 " is %s, and %s", id,
                               state_name(state_of(repair, entry)), repair->action->needs);
    if (would_overlap(repair, entry))
        return g_strdup_printf("transaction %" PRIu64 " is a run of job %s, which has another "
                               "under way. Retry it when that has ended",
                               id, entry->transaction.job);
    g_autofree char *refusal =
        entry->progress ? check_give_up(repair, entry) : check_skip(repair, entry);
    bool stands = refusal && !lists(ids, transaction_flow(&entry->transaction));
    return stands ? g_steal_pointer(&refusal) : NULL;
}

static bool interruptions_are_over(struct call *call)
{
    struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(dispatcher_of(call), &at));)
        if (worker->kill_reason == ENDING_INTERRUPTED)
            return false;
    return true;
}

static bool answer(struct call *call, uint64_t changed, uint64_t unchanged)
{
    member_add_count(call->reply, "changed", changed);
    member_add_count(call->reply, "unchanged", unchanged);
    call->step = interruptions_are_over;
    return repair_of_call(call).action->to != TXNMON_STATE_FAILED || interruptions_are_over(call);
}

static bool repair_ids(struct call *call, json_object *ids)
{
    struct repair repair = repair_of_call(call);
    struct entry entry;
    for (size_t i = 0; i < member_length(ids); i++) {
        if (!request_load(call, id_at(ids, i), &entry))
            return true;
        g_autofree char *refusal = check_id(&repair, &entry, ids);
        if (refusal)
            return call_refuse(call, TXNMON_REFUSED, "%s. Nothing was changed", refusal);
    }
    /* Flows go first, or skipping a last step would finish one that is to be given up. */
    for (int of_flows = true; of_flows >= false; of_flows--)
        for (size_t i = 0; i < member_length(ids); i++)
            if (request_load(call, id_at(ids, i), &entry) && (entry.progress != NULL) == of_flows)
                repair_one(&repair, &entry);
    site_commit(call->site); /* before any worker can act on it */
    return answer(call, repair.changed, repair.unchanged);
}

static bool may_cover(const struct filter *filter, const struct queue *queue)
{
    g_autoptr(GPtrArray) backlogs = g_ptr_array_new();
    for (guint i = 0; i < queue->backlogs->len; i++)
        if (!filter->backlogs ||
            g_ptr_array_find(filter->backlogs, queue->backlogs->pdata[i], NULL))
            g_ptr_array_add(backlogs, queue->backlogs->pdata[i]);
    uint64_t from = filter->search.from;
    return backlog_next_stretch(backlogs, filter->search.states, 0, &from) &&
           from <= filter->search.last;
}

/* Nothing begins where the filter has work yet to reach. A flow's steps may be on any queue. */
static void pause_queues(const struct filter *filter)
{
    struct queue *flows = filter->subsystem->dispatcher->flow_queue;
    flows->paused = may_cover(filter, flows);
    for (guint i = 0; i < filter->subsystem->dispatcher->queues->len; i++) {
        struct queue *queue = filter->subsystem->dispatcher->queues->pdata[i];
        queue->paused = flows->paused || may_cover(filter, queue);
    }
}

static void add_to(json_object *object, const char *member, uint64_t count)
{
    member_add_count(object, member, member_count(object, member) + count);
}

/* Returns whether any is left. */
static bool take_step(struct repair *repair, json_object *progress)
{
    struct filter filter;
    struct entry entry;
    filter_resume(&filter, repair->subsystem, member_object(progress, "filter"));
    for (int count = 0; count < REPAIRS_IN_A_STEP && filter_next(&filter, &entry); count++) {
        g_autofree char *refusal = check_filtered_skip(repair, &entry);
        if (!refusal)
            repair_one(repair, &entry);
        else if (!member_text(progress, "objection"))
            member_add_text(progress, "objection", refusal);
        add_to(progress, "refused", refusal != NULL);
    }
    add_to(progress, "changed", repair->changed);
    add_to(progress, "unchanged", repair->unchanged);
    pause_queues(&filter);
    bool has_more = filter.search.from <= filter.search.last;
    json_object_object_add(progress, "filter", filter_suspend(&filter));
    return has_more;
}

void repair_open(struct requests *requests)
{
    struct store *store = requests->subsystem->site->store;
    g_autoptr(json_object) progress = site_json_variable(store, REPAIR_VARIABLE);
    const struct action *action = repair_of(requests->subsystem, progress, NULL).action;
    if (!action || !member_text(progress, "user"))
        return;
    /* The site that this one replaces went on with it, and may have run what it set going. */
    if (member_count(progress, "restored_at") != (uint64_t)store_totals(store)->restored_at) {
        json_object *filter = member_object(progress, "filter");
        if (!filter || (action->to != TXNMON_STATE_SKIPPED && action->to != TXNMON_STATE_HELD)) {
            store_set_variable(store, REPAIR_VARIABLE, NULL);
            return;
        }
        member_add_count(filter, "states", member_count(filter, "states") & ~IN(IN_DOUBT));
    }
    requests->repair = g_steal_pointer(&progress);
}

void repair_close(struct requests *requests)
{
    g_clear_pointer(&requests->repair, json_object_put);
}

void repair_step(struct requests *requests)
{
    struct subsystem *subsystem = requests->subsystem;
    json_object *progress = requests->repair;
    if (!progress || !store_may_work(subsystem->site->store))
        return;
    struct repair repair = repair_of(subsystem, progress, member_text(progress, "user"));
    bool has_more = take_step(&repair, progress);
    store_set_variable(subsystem->site->store, REPAIR_VARIABLE,
                       has_more ? member_line(progress) : NULL);
    if (!has_more) {
        repair_close(requests);
        site_commit(subsystem->site); /* before any worker can act on it */
    }
    site_turn_by(subsystem->site, 0);
}

static void free_progress(void *progress)
{
    json_object_put(progress);
}

static bool await_filtered(struct call *call)
{
    json_object *progress = call->state;
    if (requests_of(call)->repair == progress)
        return false;
    member_add_count(call->reply, "refused", member_count(progress, "refused"));
    member_add_text(call->reply, "objection", member_text(progress, "objection"));
    return answer(call, member_count(progress, "changed"), member_count(progress, "unchanged"));
}

static bool repair_filtered(struct call *call)
{
    struct filter filter;
    if (!filter_begin(&filter, call, member_object(call->request, "filter")))
        return true;
    filter.search.states &= BACKLOG_UNFINISHED;
    json_object *progress = requests_of(call)->repair = json_object_new_object();
    member_add_text(progress, "action", member_text(call->request, "action"));
    member_add_text(progress, "user", call->connection->user);
    member_add_text(progress, "reason", member_text(call->request, "reason"));
    member_add_count(progress, "priority", member_count(call->request, "priority"));
    member_add_flag(progress, "go_on", member_flag(call->request, "go_on"));
    member_add_count(progress, "restored_at",
                     (uint64_t)store_totals(call->site->store)->restored_at);
    json_object_object_add(progress, "filter", filter_suspend(&filter));
    call->state = json_object_get(progress);
    call->free_state = free_progress;
    call->step = await_filtered;
    repair_step(requests_of(call));
    return await_filtered(call);
}

bool repair_transactions(struct call *call)
{
    json_object *ids = member_array(call->request, "ids");
    if (!repair_of_call(call).action || (!ids && !member_object(call->request, "filter")))
        return call_refuse(call, TXNMON_INVALID, "a repair needs an action, and ids or a filter");
    const struct repair repair = repair_of_call(call);
    if (!repair_check_reason(call) || (sets_priority(&repair) && !check_priority(call)))
        return true;
    if (requests_of(call)->repair)
        return false;

    /* What is claimed but not begun comes back, so that only running work is out of reach. */
    results_recall_all(dispatcher_of(call));
    return ids ? repair_ids(call, ids) : repair_filtered(call);
}

bool repair_hold_queue(struct call *call)
{
    struct queue *queue = request_find_queue(call, member_text(call->request, "queue"));
    if (!queue || !repair_check_reason(call))
        return true;
    const char *reason = member_text(call->request, "reason");
    bool held = member_flag(call->request, "held");
    member_add_text(call->reply, "queue", queue->settings.name);
    member_add_count(call->reply, "changed", held != queue->held);
    member_add_count(call->reply, "unchanged", held == queue->held);
    if (held != queue->held) {
        results_recall_all(dispatcher_of(call));
        const struct repair repair = repair_of_call(call);
        queue_set_held(queue, held, new_event(&repair, held ? "hold" : "release"));
        log_event(call->site->log, queue_source(queue), 0, "queue %s %s by %s%s%s",
                  queue->settings.name, held ? "held" : "released", call->connection->user,
                  reason ? ": " : "", reason ? reason : "");
        site_commit(call->site);
    }
    return true;
}
