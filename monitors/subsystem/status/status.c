#include "monitors/subsystem/status/status.h"

#include <inttypes.h>
#include <unistd.h>

#include "monitors/common/variables.h"
#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/dispatch/worker.h"
#include "monitors/subsystem/explain/lock_reason.h"
#include "monitors/subsystem/explain/queue_counts.h"
#include "monitors/subsystem/jobs/report.h"

/* Shorter waits for a record are part of ordinary work. */
#define NOTABLE_LOCK_WAIT SECOND

static void add_counts(json_object *object, const struct queue *queue)
{
    member_add_text(object, queue->settings.single ? "file" : "queue", queue->settings.name);
    member_add_count(object, "waiting", queue_counts_waiting(queue));
    member_add_count(object, "running", queue_counts_running(queue));
    member_add_count(object, "done", queue->counters.done);
    member_add_count(object, "rejected", queue->counters.rejected);
    member_add_count(object, "failed", queue_count(queue, TXNMON_STATE_FAILED));
    member_add_count(object, "held", queue_count(queue, TXNMON_STATE_HELD));
    member_add_count(object, "in_doubt", queue_count(queue, TXNMON_STATE_IN_DOUBT));
    member_add_flag(object, "queue_held", queue->held);
    json_object_object_add(object, "queue_history", queue_history(queue));
    member_add_time(object, "oldest_waiting_at", queue_counts_oldest_waiting_at(queue));
    member_add_time(object, "last_finished_at", queue->counters.last_finished_at);
}

G_GNUC_PRINTF(2, 3) static void add_note(json_object *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_object_array_add(notes, json_object_new_string(text));
}

static void add_notes(json_object *notes, const struct queue *queue)
{
    bool is_active = supervision_is_active(&queue->monitor.supervision);
    if (is_active && queue->reservation)
        add_note(notes, "it takes only the night's work until the end of day is over");
    for (guint i = 0; is_active && i < queue->routes->len; i++) {
        const struct route *route = queue->routes->pdata[i];
        if (route->cause)
            add_note(notes, "program %s cannot be opened, so its work waits: %s",
                     route->program->name, route->cause);
        if (route->dedicated != route->program->dedicated)
            add_note(
                notes,
                "program %s: dedicated = \"%s\" is pending until the monitor is next initiated",
                route->program->name, route->program->dedicated ? "Y" : "N");
    }
    for (guint i = 0; i < queue->backlogs->len; i++) {
        const struct backlog *backlog = queue->backlogs->pdata[i];
        uint64_t count = backlog_count(backlog, BACKLOG_UNFINISHED);
        if (!((const struct type *)backlog->owner)->route && count > 0)
            add_note(notes, "no program handles type %s any more, so %" PRIu64 " of it wait",
                     backlog->type, count);
    }
}

static void add_lock_waits(json_object *object, const struct queue *queue, const GArray *waits)
{
    member_add_count(object, "lock_waits", lock_reason_count(waits, queue, 0));
    g_autofree char *longest = lock_reason_longest(waits, queue, NOTABLE_LOCK_WAIT);
    if (longest)
        add_note(member_array(object, "notes"), "%s", longest);
}

static json_object *describe_worker(const struct worker *worker)
{
    static const char *const states[] = {
        [WORKER_FRESH] = "starting",  [WORKER_OPENING] = "opening", [WORKER_OPEN] = "idle",
        [WORKER_CLOSING] = "closing", [WORKER_KILLED] = "ending",   [WORKER_GONE] = "ending",
        [WORKER_CLEARED] = "ending",
    };
    json_object *object = json_object_new_object();
    bool is_running = worker->state == WORKER_OPEN && worker->claim.active;
    member_add_id(object, "pid", (uint64_t)worker->pid);
    member_add_text(object, "state", is_running ? "running" : states[worker->state]);
    member_add_text(object, "program", worker->route ? worker->route->program->name : NULL);
    member_add_flag(object, "dedicated", worker->route && worker->route->dedicated);
    member_add_count(object, "done", worker->done);
    member_add_id(object, "id", claim_in_hand(worker));
    claim_add_progress(worker, claim_in_hand(worker), object);
    member_add_time(object, "last_used_at", is_running ? clock_wall() : worker->last_used_at);
    return object;
}

static void add_monitor(json_object *object, const struct queue *queue)
{
    const struct monitor *monitor = &queue->monitor;
    member_add_text(object, "name", queue->settings.monitor);
    member_add_text(object, "kind", queue->settings.single ? "single" : "multi");
    member_add_text(object, "description", queue->settings.description);
    member_add_text(object, "status", supervision_status_name(monitor->supervision.status));
    member_add_id(object, "pid", (uint64_t)monitor->pid);
    member_add_text(object, "mq_name", queue->settings.single ? NULL : monitor->queue_name);
    member_add_count(object, "run", monitor->run);
    member_add_text(object, "stop", monitor_way_name(monitor->stop));
    member_add_flag(object, "restart", monitor->supervision.again);
    member_add_text(object, "cause", monitor->cause);
    member_add_count(object, "max_workers", queue->settings.workers);
    json_object *workers = member_add_array(object, "workers");
    for (guint i = 0; i < queue->workers->len; i++)
        json_object_array_add(workers, describe_worker(queue->workers->pdata[i]));
}

/* One that the reference data has lost is listed as long as any of it is unfinished. */
static void add_flows(json_object *flows, const struct status_sources *sources)
{
    const GPtrArray *backlogs = sources->dispatcher->flow_queue->backlogs;
    for (guint i = 0; i < backlogs->len; i++) {
        const struct backlog *backlog = backlogs->pdata[i];
        const struct flow *flow = refdata_flow(sources->site->refdata, backlog->type);
        if (!flow && backlog_count(backlog, BACKLOG_UNFINISHED) == 0)
            continue;
        json_object *object = json_object_new_object();
        member_add_text(object, "name", flow ? flow->name : backlog->type);
        member_add_text(object, "description", flow ? flow->description : "");
        member_add_count(object, "waiting", backlog->counts[TXNMON_STATE_WAITING]);
        member_add_count(object, "done", flows_done(sources->site->store, backlog->type));
        member_add_count(object, "failed", backlog->counts[TXNMON_STATE_FAILED]);
        member_add_count(object, "held", backlog->counts[TXNMON_STATE_HELD]);
        json_object_array_add(flows, object);
    }
}

void status_describe(json_object *reply, const struct status_sources *sources, bool sees_all)
{
    struct store *store = sources->site->store;
    static const enum status statuses[] = {
        [MODE_ON_DEMAND] = STATUS_STOPPED,
        [MODE_STARTED] = STATUS_STARTED,
        [MODE_STOPPING] = STATUS_STOPPING,
        [MODE_LEAVING] = STATUS_STOPPED,
    };
    const struct store_totals *totals = store_totals(store);
    enum status status = statuses[sources->site->mode];
    g_autofree char *site = g_utf8_make_valid(sources->site->path, -1);
    member_add_text(reply, "subsystem", supervision_status_name(status));
    member_add_id(reply, "pid", status == STATUS_STOPPED ? 0 : (uint64_t)getpid());
    member_add_text(reply, "site", site);
    replication_report(reply, sources->replication, sources->differences);
    member_add_count(reply, "accepted", totals->accepted);
    member_add_count(reply, "finished", totals->accepted - backlog_total(store));
    member_add_count(reply, "disk_free_bytes", store_free_bytes(store));
    bool accepts = site_has_room(sources->site, 0);
    member_add_flag(reply, "accepting", accepts);
    const char *disk = store_short_disk(store).is_journals ? "journal" : "store";
    member_add_text(reply, "full_disk", accepts ? NULL : disk);
    member_add_time(reply, "backup_on_another_disk_at",
                    site_greatest_number(sources->site, BACKUPS_ELSEWHERE_VARIABLE));
    json_object_object_add(reply, "journal", journal_keeper_describe(sources->journal_keeper));
    business_date_describe(&sources->end_of_day->date, sources->end_of_day->progress != NULL,
                           reply);
    json_object_object_add(reply, "end_of_day", end_of_day_status(sources->end_of_day));
    json_object *warnings = member_add_array(reply, "warnings");
    for (guint i = 0; i < sources->site->refdata->warnings->len; i++)
        add_note(warnings, "%s", (const char *)sources->site->refdata->warnings->pdata[i]);
    if (sources->metrics_warning)
        add_note(warnings, "%s", sources->metrics_warning);
    replication_report_warnings(warnings, member_object(reply, "replication"));

    add_flows(member_add_array(reply, "flows"), sources);
    job_report_all(reply, sources->dispatcher, sources->scheduler->jobs, sees_all);
    json_object *monitors = member_add_array(reply, "monitors");
    json_object *unattended = member_add_array(reply, "unattended");
    g_autoptr(GArray) waits = lock_waits(sources->dispatcher);
    for (guint i = 0; i < sources->dispatcher->queues->len; i++) {
        const struct queue *queue = sources->dispatcher->queues->pdata[i];
        json_object *object = json_object_new_object();
        if (queue->settings.monitor)
            add_monitor(object, queue);
        add_counts(object, queue);
        add_notes(member_add_array(object, "notes"), queue);
        add_lock_waits(object, queue, waits);
        json_object_array_add(queue->settings.monitor ? monitors : unattended, object);
    }
    json_object *services = member_add_array(reply, "services");
    for (guint i = 0; i < sources->services->all->len; i++)
        json_object_array_add(services, service_describe(sources->services->all->pdata[i]));
}
