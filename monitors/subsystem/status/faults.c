#include "monitors/subsystem/status/faults.h"

#include <inttypes.h>

#include "monitors/common/variables.h"
#include "monitors/subsystem/explain/lock_reason.h"
#include "monitors/subsystem/explain/queue_counts.h"
#include "monitors/subsystem/replication/replication.h"
#include "txnlib/model/limits.h"
#include "txnlib/store/journal/journal.h"

/* Time enough to order a disk. */
#define JOURNAL_WARNING_PERIOD (30 * DAY)
#define LONGEST_LAG (10 * SECOND)

/* Worst first. */
enum fault {
    FAULT_DEPOSED,
    FAULT_DATABASE,
    FAULT_DISK_FULL,
    FAULT_VERIFY,
    FAULT_MONITOR_ERROR,
    FAULT_SERVICE_ERROR,
    FAULT_LINK,
    FAULT_CANNOT_OPEN,
    FAULT_DEFINITION,
    FAULT_END_OF_DAY,
    FAULT_JOB_NOT_STARTED,
    FAULT_ALONE,
    FAULT_STANDBY_REFDATA,
    FAULT_NO_STANDBY,
    FAULT_STANDBY_SILENT,
    FAULT_STANDBY_LAGS,
    FAULT_STANDBY_DIFFERS,
    FAULT_MONITOR_DYING,
    FAULT_SERVICE_DYING,
    FAULT_NO_MONITOR,
    FAULT_NO_PROGRAM,
    FAULT_IN_DOUBT,
    FAULT_FAILED,
    FAULT_JOB_FAILED,
    FAULT_JOB_AHEAD,
    FAULT_LOCK_WAIT,
    FAULT_OVERDUE,
    FAULT_UNCLAIMED,
    FAULT_PURGE_WAITS,
    FAULT_DISK_LOW,
    FAULT_JOURNAL_FILLING,
    FAULT_JOURNAL_HELD,
    FAULT_COUNT,
};

static const struct {
    const char *name;
    const char *severity;
    enum fault_scope scope;
} kinds[FAULT_COUNT] = {
    [FAULT_DEPOSED] = {"deposed", "critical", SCOPE_MACHINE},
    [FAULT_DATABASE] = {"database", "critical", SCOPE_MACHINE},
    [FAULT_DISK_FULL] = {"disk_full", "critical", SCOPE_MACHINE},
    [FAULT_VERIFY] = {"verify_failed", "critical", SCOPE_MACHINE},
    [FAULT_MONITOR_ERROR] = {"monitor_error", "critical", SCOPE_STORE},
    [FAULT_SERVICE_ERROR] = {"service_error", "critical", SCOPE_STORE},
    [FAULT_LINK] = {"link_fault", "critical", SCOPE_STORE},
    [FAULT_CANNOT_OPEN] = {"cannot_open", "critical", SCOPE_STORE},
    [FAULT_DEFINITION] = {"definition", "critical", SCOPE_STORE},
    [FAULT_END_OF_DAY] = {"end_of_day", "critical", SCOPE_STORE},
    [FAULT_JOB_NOT_STARTED] = {"job_not_started", "critical", SCOPE_STORE},
    [FAULT_ALONE] = {"alone", "warning", SCOPE_MACHINE},
    [FAULT_STANDBY_REFDATA] = {"standby_refdata", "warning", SCOPE_MACHINE},
    [FAULT_NO_STANDBY] = {"no_standby", "warning", SCOPE_OTHER_SITES},
    [FAULT_STANDBY_SILENT] = {"standby_silent", "warning", SCOPE_OTHER_SITES},
    [FAULT_STANDBY_LAGS] = {"standby_lags", "warning", SCOPE_OTHER_SITES},
    [FAULT_STANDBY_DIFFERS] = {"standby_differs", "warning", SCOPE_OTHER_SITES},
    [FAULT_MONITOR_DYING] = {"monitor_dying", "warning", SCOPE_STORE},
    [FAULT_SERVICE_DYING] = {"service_dying", "warning", SCOPE_STORE},
    [FAULT_NO_MONITOR] = {"no_monitor", "warning", SCOPE_STORE},
    [FAULT_NO_PROGRAM] = {"no_program", "warning", SCOPE_STORE},
    [FAULT_IN_DOUBT] = {"in_doubt", "warning", SCOPE_STORE},
    [FAULT_FAILED] = {"failed", "warning", SCOPE_STORE},
    [FAULT_JOB_FAILED] = {"job_failed", "warning", SCOPE_STORE},
    [FAULT_JOB_AHEAD] = {"job_ahead", "warning", SCOPE_STORE},
    [FAULT_LOCK_WAIT] = {"lock_wait", "warning", SCOPE_STORE},
    [FAULT_OVERDUE] = {"overdue", "warning", SCOPE_STORE},
    [FAULT_UNCLAIMED] = {"unclaimed", "warning", SCOPE_STORE},
    [FAULT_PURGE_WAITS] = {"purge_waits", "warning", SCOPE_STORE},
    [FAULT_DISK_LOW] = {"disk_low", "warning", SCOPE_MACHINE},
    [FAULT_JOURNAL_FILLING] = {"journal_filling", "warning", SCOPE_MACHINE},
    [FAULT_JOURNAL_HELD] = {"journal_held", "warning", SCOPE_STORE},
};

struct found {
    GQueue of_kind[FAULT_COUNT];
};

/* `subject` is NULL for the site. `count` is of the transactions concerned, or 0. */
G_GNUC_PRINTF(5, 6)
static void add(struct found *found, enum fault kind, const char *subject, uint64_t count,
                const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_object *fault = json_object_new_object();
    member_add_text(fault, "fault", kinds[kind].name);
    member_add_text(fault, "severity", kinds[kind].severity);
    member_add_text(fault, "subject", subject);
    member_add_id(fault, "count", count);
    member_add_text(fault, "message", message);
    g_queue_push_tail(&found->of_kind[kind], fault);
}

static const char *noun(uint64_t count)
{
    return count == 1 ? "transaction" : "transactions";
}

static void check_disk(struct found *found, const struct status_sources *sources)
{
    uint64_t free_bytes = store_free_bytes(sources->site->store);
    if (!site_has_room(sources->site, 0)) {
        struct short_disk disk = store_short_disk(sources->site->store);
        add(found, FAULT_DISK_FULL, NULL, 0,
            "new work is refused: %s has only %" PRIu64 " MiB free", disk.name,
            disk.free_bytes / MIB);
    }
    if (free_bytes < sources->site->refdata->warn_free)
        add(found, FAULT_DISK_LOW, NULL, 0, "the store's disk has only %" PRIu64 " MiB free",
            free_bytes / MIB);
}

static char *format_day(int64_t time)
{
    g_autoptr(GDateTime) day = g_date_time_new_from_unix_local(time / SECOND);
    return day ? g_date_time_format(day, "%F") : g_strdup("?");
}

static void check_journal(struct found *found, const struct status_sources *sources)
{
    struct store *store = sources->site->store;
    uint64_t free_bytes = disk_free_bytes(journal_disk(store_journal(store)));
    if (store_has_journal_apart(store) && free_bytes < sources->site->refdata->warn_free)
        add(found, FAULT_DISK_LOW, "journal", 0, "the journal's disk has only %" PRIu64 " MiB free",
            free_bytes / MIB);
    int64_t full_at = journal_keeper_full_at(sources->journal_keeper);
    if (full_at && full_at - clock_wall() <= JOURNAL_WARNING_PERIOD &&
        site_has_room(sources->site, 0)) {
        g_autofree char *day = format_day(full_at);
        add(found, FAULT_JOURNAL_FILLING, NULL, 0,
            "the journal's disk will be full by %s; make room, or lower journal_days", day);
    }
    int64_t backup_at = journal_keeper_held_since(sources->journal_keeper);
    if (backup_at && !store_is_following(store)) {
        g_autofree char *day = format_day(backup_at);
        add(found, FAULT_JOURNAL_HELD, NULL, 0,
            "the journal is kept past journal_days for the backup of %s; make a new backup", day);
    }
}

static void check_verify(struct found *found, const struct status_sources *sources)
{
    g_autofree char *cause = site_local_variable(sources->site, VERIFY_FAULT_VARIABLE);
    if (cause)
        add(found, FAULT_VERIFY, NULL, 0, "the last verify failed, and none has passed since: %s",
            cause);
}

static void check_deaths(struct found *found, enum fault kind, const char *what, const char *name,
                         const struct supervision *supervision)
{
    if (supervision_keeps_dying(supervision, clock_steady()))
        add(found, kind, name, 0,
            "%s %s keeps dying, and has been restarted %u times; see \"txnmon log %s\"", what, name,
            supervision->death_count, name);
}

static void check_monitor(struct found *found, const struct status_sources *sources,
                          const struct queue *queue)
{
    const char *name = queue_source(queue);
    uint64_t waiting = queue_counts_due_here(queue);
    enum status status = queue->monitor.supervision.status;
    check_deaths(found, FAULT_MONITOR_DYING, "monitor", name, &queue->monitor.supervision);
    if (status == STATUS_ERROR)
        add(found, FAULT_MONITOR_ERROR, name, waiting, "monitor %s is in error: %s", name,
            queue->monitor.cause);
    else if (status == STATUS_STOPPED && waiting > 0 && !queue->held &&
             !end_of_day_will_initiate(sources->end_of_day, queue))
        add(found, FAULT_NO_MONITOR, name, waiting, "%s %s, and has %" PRIu64 " %s waiting", name,
            queue->settings.monitor ? "is stopped" : "has no monitor in N36", waiting,
            noun(waiting));
}

static void check_services(struct found *found, const struct status_sources *sources)
{
    for (guint i = 0; i < sources->services->all->len; i++) {
        const struct service *service = sources->services->all->pdata[i];
        const struct service_settings *settings = service->settings;
        if (service->supervision.status == STATUS_ERROR)
            add(found, FAULT_SERVICE_ERROR, settings->name, 0, "%s %s is in error: %s",
                settings->kind, settings->name, service->cause);
        check_deaths(found, FAULT_SERVICE_DYING, settings->kind, settings->name,
                     &service->supervision);
        if (service->link.fault)
            add(found, FAULT_LINK, settings->name, 0, "%s %s: %s", settings->kind, settings->name,
                service->link.fault);
        if (service_stalls_purge(service))
            add(found, FAULT_PURGE_WAITS, settings->name, 0,
                "%s %s is stopped, and the purge waits for it; initiate it, or remove it from the "
                "reference data",
                settings->kind, settings->name);
    }
}

static uint64_t waiting_for(const struct route *route)
{
    uint64_t waiting = 0;
    for (char **type = route->program->types; *type; type++)
        waiting += queue_count_due(backlog_of(route->queue->site->store, *type));
    return waiting;
}

static void check_programs(struct found *found, const struct queue *queue)
{
    bool is_active = supervision_is_active(&queue->monitor.supervision);
    for (guint i = 0; is_active && i < queue->routes->len; i++) {
        const struct route *route = queue->routes->pdata[i];
        uint64_t waiting = route->cause ? waiting_for(route) : 0;
        /* One that is opened only for work is not tried without any, so its cause is stale. */
        if (waiting > 0 || (route->cause && queue->settings.single && route->dedicated))
            add(found, FAULT_CANNOT_OPEN, route->program->name, waiting,
                "program %s cannot be opened: %s", route->program->name, route->cause);
    }
    for (guint i = 0; i < queue->backlogs->len; i++) {
        const struct backlog *backlog = queue->backlogs->pdata[i];
        uint64_t waiting = backlog->counts[TXNMON_STATE_WAITING];
        if (!((const struct type *)backlog->owner)->route && waiting > 0)
            add(found, FAULT_NO_PROGRAM, backlog->type, waiting,
                "type %s has no program, and has %" PRIu64 " %s waiting", backlog->type, waiting,
                noun(waiting));
    }
}

static void check_work(struct found *found, const struct queue *queue, int64_t max_wait)
{
    const char *name = queue_source(queue);
    uint64_t in_doubt = queue_count(queue, TXNMON_STATE_IN_DOUBT);
    uint64_t failed = queue_count(queue, TXNMON_STATE_FAILED);
    if (in_doubt > 0)
        add(found, FAULT_IN_DOUBT, name, in_doubt, "%s has %" PRIu64 " %s in doubt", name, in_doubt,
            noun(in_doubt));
    if (failed > 0)
        add(found, FAULT_FAILED, name, failed, "%s has %" PRIu64 " failed %s", name, failed,
            noun(failed));

    int64_t oldest = max_wait > 0 ? queue_counts_oldest_for(queue, NULL) : 0;
    int64_t age = oldest ? clock_wall() - oldest : 0;
    if (age > max_wait)
        add(found, FAULT_OVERDUE, name, queue_counts_due_here(queue),
            "%s has work that has waited %.1f s, and the limit is %.15g s", name,
            (double)age / SECOND, (double)max_wait / SECOND);
}

static void check_unclaimed(struct found *found, const struct route *route)
{
    const struct program *program = route->program;
    int64_t oldest = program->max_wait > 0 ? queue_counts_oldest_for(route->queue, route) : 0;
    int64_t age = oldest ? clock_wall() - oldest : 0;
    if (age > program->max_wait)
        add(found, FAULT_UNCLAIMED, program->name, waiting_for(route),
            "program %s has work that is unclaimed after %.1f s, and its max_wait is %.15g s",
            program->name, (double)age / SECOND, (double)program->max_wait / SECOND);
}

static void check_lock_waits(struct found *found, const GArray *waits, const struct queue *queue,
                             int64_t limit)
{
    g_autofree char *longest = lock_reason_longest(waits, queue, limit);
    if (longest)
        add(found, FAULT_LOCK_WAIT, queue ? queue_source(queue) : NULL,
            queue ? lock_reason_count(waits, queue, limit) : 0, "%s", longest);
}

static void check_locks(struct found *found, const struct status_sources *sources, int64_t max_wait)
{
    int64_t max_lock_wait = sources->site->refdata->max_lock_wait;
    int64_t limit = MIN(max_wait ? max_wait : INT64_MAX, max_lock_wait ? max_lock_wait : INT64_MAX);
    g_autoptr(GArray) waits = lock_waits(sources->dispatcher);
    for (guint i = 0; i < sources->dispatcher->queues->len; i++)
        check_lock_waits(found, waits, sources->dispatcher->queues->pdata[i], limit);
    check_lock_waits(found, waits, NULL, limit);
}

static void check_files(struct found *found, const struct status_sources *sources)
{
    const GPtrArray *faults = file_changes_faults(sources->file_changes);
    for (guint i = 0; i < faults->len; i++) {
        const struct file_fault *fault = faults->pdata[i];
        add(found, FAULT_DEFINITION, fault->file, 0, "%s", fault->message);
    }
}

static void check_end_of_day(struct found *found, const struct status_sources *sources)
{
    g_autoptr(json_object) status = end_of_day_status(sources->end_of_day);
    if (status && !member_flag(status, "running"))
        add(found, FAULT_END_OF_DAY, NULL, 0, "%s", member_text(status, "message"));
}

/* The troubles of a flow that has begun are its steps', which their queues report. */
static void check_flows(struct found *found, const struct queue *queue)
{
    for (guint i = 0; i < queue->backlogs->len; i++) {
        const struct backlog *backlog = queue->backlogs->pdata[i];
        uint64_t failed = backlog->counts[TXNMON_STATE_FAILED];
        if (failed > 0)
            add(found, FAULT_FAILED, backlog->type, failed, "flow %s has %" PRIu64 " failed %s",
                backlog->type, failed, noun(failed));
    }
}

/* A run that has become a transaction has the faults of any other. */
static void check_job(struct found *found, const struct job *job)
{
    const char *name = job->settings->name;
    if (job->cause)
        add(found, FAULT_JOB_NOT_STARTED, name, 0, "job %s failed to start: %s", name, job->cause);
    if (!job->run.id && job->run.state == TXNMON_STATE_FAILED)
        add(found, FAULT_JOB_FAILED, name, 0, "the last run of job %s failed", name);
    if (!job->held && job_is_ahead(job))
        add(found, FAULT_JOB_AHEAD, name, 0,
            "job %s is over a day ahead of the clock; if the clock is right, hold and release it",
            name);
}

static void check_store(struct found *found, const struct status_sources *sources, int64_t max_wait)
{
    check_flows(found, sources->dispatcher->flow_queue);
    check_files(found, sources);
    check_end_of_day(found, sources);
    check_services(found, sources);
    check_locks(found, sources, max_wait);
    for (guint i = 0; i < sources->dispatcher->queues->len; i++) {
        const struct queue *queue = sources->dispatcher->queues->pdata[i];
        check_monitor(found, sources, queue);
        check_programs(found, queue);
        check_work(found, queue, max_wait);
        for (guint route = 0; route < queue->routes->len; route++)
            check_unclaimed(found, queue->routes->pdata[route]);
    }
    for (guint i = 0; i < sources->scheduler->jobs->len; i++)
        check_job(found, sources->scheduler->jobs->pdata[i]);
}

/* `name` is NULL for this site. */
static void check_standby(struct found *found, const char *name, json_object *report, int64_t lag)
{
    if (lag > LONGEST_LAG)
        add(found, FAULT_STANDBY_LAGS, name, 0, "%s%s is %.0f s behind the primary",
            name ? "the standby " : "this standby", name ? name : "", (double)lag / SECOND);
    g_autofree char *differences = replication_report_differences(report);
    if (differences)
        add(found, FAULT_STANDBY_DIFFERS, name, 0, "%s", differences);
}

static void check_standbys(struct found *found, json_object *report)
{
    json_object *standbys = member_array(report, "standbys");
    bool has_one = replication_report_following(report) > 0;
    for (size_t i = 0; i < member_length(standbys); i++) {
        json_object *standby = json_object_array_get_idx(standbys, i);
        const char *name = member_text(standby, "name");
        const char *state = member_text(standby, "state");
        enum fault kind = has_one ? FAULT_STANDBY_SILENT : FAULT_NO_STANDBY;
        if (g_str_equal(state, "following"))
            check_standby(found, name, standby, member_seconds(standby, "lag_seconds"));
        else if (g_str_equal(state, "deposed"))
            add(found, kind, name, 0,
                "this site took over from %s%s; \"txnmon start --standby\" there makes it one",
                name, has_one ? ", which is not yet a standby" : ", and has no standby");
        else
            add(found, kind, name, 0, "the standby %s is %s%s", name, state,
                has_one ? "" : ", and no other can take over");
    }
}

static void check_replication(struct found *found, const struct status_sources *sources)
{
    g_autoptr(json_object) status = json_object_new_object();
    replication_report(status, sources->replication, sources->differences);
    json_object *report = member_object(status, "replication");
    const char *fault = member_text(report, "fault");
    enum site_role role = sources->replication->news.role.role;
    if (role == SITE_DEPOSED) {
        g_autofree char *obstacle = replication_obstacle(sources->replication);
        add(found, FAULT_DEPOSED, NULL, 0, "%s", obstacle);
    } else if (member_flag(report, "alone")) {
        add(found, FAULT_ALONE, NULL, 0,
            "the site goes on alone, so no standby has its new work%s%s", fault ? ": " : "",
            fault ? fault : "");
    } else if (fault) {
        add(found, FAULT_DATABASE, NULL, 0, "%s", fault);
    } else if (role == SITE_STANDBY) {
        check_standby(found, NULL, report, member_seconds(status, "lag_seconds"));
    } else {
        check_standbys(found, report);
    }
    g_autofree char *mistakes = replication_report_mistakes(report);
    if (mistakes)
        add(found, FAULT_STANDBY_REFDATA, NULL, 0, "%s", mistakes);
}

enum fault_scope faults_scope(json_object *fault)
{
    for (enum fault kind = 0; kind < FAULT_COUNT; kind++)
        if (g_strcmp0(member_text(fault, "fault"), kinds[kind].name) == 0)
            return kinds[kind].scope;
    return SCOPE_STORE;
}

bool faults_are_known(const struct status_sources *sources, enum fault_scope scope)
{
    const struct store *store = sources->site->store;
    if (scope == SCOPE_STORE)
        return !store_is_following(store) && !store_is_stalled(store);
    return scope == SCOPE_MACHINE || replication_knows_others(sources->replication);
}

json_object *faults_find(const struct status_sources *sources, int64_t max_wait)
{
    struct found found = {0};
    check_disk(&found, sources);
    check_journal(&found, sources);
    check_verify(&found, sources);
    if (sources->replication)
        check_replication(&found, sources);
    if (!store_is_following(sources->site->store))
        check_store(&found, sources, max_wait);
    json_object *faults = json_object_new_array();
    for (enum fault kind = 0; kind < FAULT_COUNT; kind++)
        for (json_object *fault; (fault = g_queue_pop_head(&found.of_kind[kind]));)
            json_object_array_add(faults, fault);
    return faults;
}
