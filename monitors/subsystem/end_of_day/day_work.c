#include "monitors/subsystem/end_of_day/day_work.h"

#include <inttypes.h>

#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/explain/wait_reason.h"
#include "txnlib/json/flow_progress.h"
#include "txnlib/model/text.h"

enum {
    SEARCH_BUDGET = 100000,
    COST_OF_A_LOOK = 20,
};

static bool is_drained(json_object *progress, const struct type *type)
{
    json_object *items = member_array(progress, "drain");
    const char *monitor = type ? type->queue->settings.monitor : NULL;
    for (size_t i = 0; monitor && i < member_length(items); i++)
        if (text_same_name(member_text(json_object_array_get_idx(items, i), "monitor"), monitor))
            return true;
    return false;
}

static const struct type *type_of(struct store *store, json_object *part)
{
    return backlog_of(store, member_text(part, "transaction"))->owner;
}

static bool is_for_drained_monitor(struct store *store, json_object *progress,
                                   const struct entry *entry)
{
    if (!queue_is_flow(entry))
        return is_drained(progress, queue_type_of(entry));
    g_autoptr(json_object) flow =
        flows_progress(queue_type_of(entry)->queue->dispatcher->flows, entry);
    json_object *step;
    for (size_t i = 0; (step = flow_progress_step_at(flow, i)); i++) {
        json_object *undo =
            flow_progress_is_ending(flow) ? flow_progress_undo_left(flow, step) : NULL;
        if ((flow_progress_is_left(flow, step) && is_drained(progress, type_of(store, step))) ||
            (undo && is_drained(progress, type_of(store, undo))))
            return true;
    }
    return false;
}

/* Work whose ancestor has been purged counts as the day's. It leaves `entry` loaded afresh. */
static bool is_of_the_day(struct store *store, json_object *progress, struct entry *entry,
                          struct search *search)
{
    search->budget -= COST_OF_A_LOOK;
    if (!is_for_drained_monitor(store, progress, entry))
        return false;
    /* One that was begun in a store of format 1 has none. */
    if (!json_object_object_get(progress, "last_id"))
        member_add_count(progress, "last_id", store_totals(store)->last_id);
    uint64_t last = member_count(progress, "last_id");
    if (entry->transaction.id <= last)
        return true;
    uint64_t parent = entry->transaction.parent;
    for (struct entry ancestor; parent > last && ledger_load(store, parent, &ancestor);) {
        parent = ancestor.transaction.parent;
        search->budget -= COST_OF_A_LOOK;
    }
    work_load(store, entry->transaction.id, entry);
    return parent != 0;
}

/* A remote type's work need not be read unless some needs an operator. `remote` counts it. */
static GPtrArray *backlogs_to_read(struct store *store, uint64_t *remote)
{
    GPtrArray *chosen = g_ptr_array_new();
    const GPtrArray *all = backlog_all(store);
    for (guint i = 0; i < all->len; i++) {
        struct backlog *backlog = all->pdata[i];
        const struct type *type = backlog->owner;
        if (type && route_is_remote(type->route) &&
            !backlog_count(backlog, ledger_operator_states()))
            *remote += backlog_count(backlog, BACKLOG_UNFINISHED);
        else
            g_ptr_array_add(chosen, backlog);
    }
    return chosen;
}

static struct search search_after(struct store *store, uint64_t after, const GPtrArray *backlogs)
{
    return work_search(store, after + 1, BACKLOG_UNFINISHED, backlogs, SEARCH_BUDGET);
}

static bool is_worth_waiting_for(struct end_of_day *routine, struct entry *entry)
{
    struct runner *runner = &routine->runner;
    if (entry->place == PLACE_NOT_DUE || wait_reason_is_remote(routine->dispatcher, entry) ||
        end_of_day_is_stuck(routine, entry))
        return false;
    if (entry->due && entry->due - clock_wall() > runner->patient_until - routine->site->now)
        runner->patient_until = routine->site->now;
    return routine->site->now < runner->patient_until ||
           !wait_reason_is_delayed(routine->dispatcher, entry);
}

bool day_work_finish(struct end_of_day *routine, struct call *call, json_object *progress)
{
    struct runner *runner = &routine->runner;
    g_autoptr(GPtrArray) backlogs = backlogs_to_read(routine->site->store, &(uint64_t){0});
    struct search search = search_after(routine->site->store, runner->day.after, backlogs);
    for (guint i = 0; i < routine->dispatcher->queues->len; i++) {
        struct queue *queue = routine->dispatcher->queues->pdata[i];
        queue->monitor.polled_to = search.last; /* the day does not wait for a poll */
    }
    for (struct entry entry; ledger_search(routine->site->store, &search, &entry);) {
        if (is_of_the_day(routine->site->store, progress, &entry, &search) &&
            is_worth_waiting_for(routine, &entry)) {
            runner->day.after = entry.transaction.id - 1;
            member_add_text(call->reply, "waits_for", entry.transaction.type);
            member_add_count(call->reply, "left", backlog_count(entry.backlog, BACKLOG_UNFINISHED));
            return false;
        }
    }
    runner->finishing = search.from <= search.last;
    runner->day.after = runner->finishing ? search.from - 1 : 0;
    return !runner->finishing;
}

static void count(struct end_of_day *routine, json_object *progress, struct entry *entry,
                  struct search *search)
{
    struct day_search *day = &routine->runner.day;
    bool has_failed = entry->state == TXNMON_STATE_FAILED || entry->state == TXNMON_STATE_IN_DOUBT;
    if (!has_failed && !is_of_the_day(routine->site->store, progress, entry, search))
        return;
    if (entry->place == PLACE_NOT_DUE) {
        day->timed++;
        return;
    }
    if (wait_reason_is_remote(routine->dispatcher, entry)) {
        day->remote++;
        return;
    }
    *(has_failed ? &day->failed : &day->others) += 1;
    if (day->named < G_N_ELEMENTS(day->ids))
        day->ids[day->named++] = entry->transaction.id;
    if (!day->can_move && !state_needs_operator(entry->state) &&
        (queue_is_flow(entry) || end_of_day_lists(routine, queue_type_of(entry)->queue, "running")))
        day->can_move = !wait_reason_is_blocked(routine->dispatcher, entry);
}

/* Retries, and work that one monitor gives to another, need them all to run at once. */
static void initiate_again(struct end_of_day *routine, json_object *progress)
{
    struct runner *runner = &routine->runner;
    for (guint i = 0; i < routine->dispatcher->queues->len; i++) {
        struct queue *queue = routine->dispatcher->queues->pdata[i];
        if (queue->settings.monitor && end_of_day_lists(routine, queue, "running") &&
            !end_of_day_lists(routine, queue, "spared"))
            monitor_initiate(queue, END_OF_DAY_ASKER);
    }
    int64_t patience = routine->site->refdata->max_wait;
    runner->patient_until = patience > 0 ? routine->site->now + patience : LOOP_NEVER;
    runner->finishing = true;
    end_of_day_drain_again(progress);
}

static bool stop_for(struct end_of_day *routine, struct call *call, json_object *progress,
                     const struct day_search *day)
{
    g_autoptr(GString) cause = g_string_new(NULL);
    if (day->failed > 0)
        g_string_printf(cause, "%" PRIu64 " transaction%s failed or in doubt%s", day->failed,
                        day->failed == 1 ? " is" : "s are", day->others > 0 ? ", and " : "");
    if (day->others > 0)
        g_string_append_printf(cause, "%" PRIu64 " transaction%s of the day cannot finish",
                               day->others, day->others == 1 ? "" : "s");
    if (end_of_day_stop(routine, call, progress, "%s", cause->str))
        return true;
    struct entry entry;
    for (unsigned i = 0; i < day->named; i++)
        if (ledger_load(routine->site->store, day->ids[i], &entry))
            end_of_day_list_obstacle(routine, call, &entry);
    return false;
}

bool day_work_check(struct end_of_day *routine, struct call *call, json_object *progress)
{
    struct runner *runner = &routine->runner;
    uint64_t unread = 0;
    g_autoptr(GPtrArray) backlogs = backlogs_to_read(routine->site->store, &unread);
    struct search search = search_after(routine->site->store, runner->day.after, backlogs);
    for (struct entry entry; ledger_search(routine->site->store, &search, &entry);)
        count(routine, progress, &entry, &search);
    runner->day.after = search.from - 1;
    if (search.from <= search.last)
        return false;

    const struct day_search day = runner->day;
    runner->day = (struct day_search){0};
    if (day.can_move && runner->patient_until == 0) {
        initiate_again(routine, progress);
        return false;
    }
    member_add_count(progress, "timed", day.timed);
    member_add_count(progress, "remote", day.remote + unread);
    if (day.failed + day.others > 0 && !stop_for(routine, call, progress, &day))
        return false;
    member_add_count(progress, "reserved_from", search.last + 1);
    return true;
}
