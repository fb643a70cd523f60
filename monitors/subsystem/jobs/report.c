#include "monitors/subsystem/jobs/report.h"

#include "monitors/subsystem/base/child.h"
#include "monitors/subsystem/dispatch/worker.h"
#include "monitors/subsystem/explain/wait_reason.h"

/* How a run stands at this moment, which the variable may not know yet. */
struct run_state {
    struct run run; /* its message is lent */
    pid_t pid;
    const char *cause;
    struct entry entry; /* loaded if `is_queued` */
    bool is_queued;
};

static struct run_state state_of(struct dispatcher *dispatcher, const struct job *job)
{
    struct run_state now = {.run = job->run, .cause = job->cause};
    if (job->command)
        now.pid = side_command_pid(job->command);
    if (!now.run.id || state_is_final(now.run.state) ||
        !ledger_load(job->site->store, now.run.id, &now.entry))
        return now;
    struct report report;
    wait_reason_report(dispatcher, &now.entry, &report);
    now.run.state = report.state;
    now.run.finished_at = report.finished_at;
    now.run.message = *report.message ? (char *)report.message : NULL;
    now.is_queued = true;
    const struct worker *worker = claims_find(dispatcher, now.run.id);
    const struct route *route = queue_type_of(&now.entry)->route;
    if (worker)
        now.pid = worker->pid;
    else if (report.state == TXNMON_STATE_WAITING && route)
        now.cause = route->cause;
    return now;
}

static const char *status_of(const struct job *job, const struct run_state *now)
{
    if (now->run.state == TXNMON_STATE_RUNNING)
        return "running";
    if (now->cause)
        return "failed_to_start";
    if (now->run.state == TXNMON_STATE_WAITING)
        return "starting";
    return job->held ? "held" : "waiting";
}

static void add_run(json_object *object, struct dispatcher *dispatcher, const struct job *job,
                    bool sees_all)
{
    struct run_state now = state_of(dispatcher, job);
    member_add_text(object, "status", status_of(job, &now));
    member_add_id(object, "pid", (uint64_t)now.pid);
    member_add_text(object, "cause", now.cause);
    if (!now.run.due) {
        member_add_text(object, "last", NULL);
        return;
    }
    json_object *last = member_add_object(object, "last");
    member_add_time(last, "due_at", now.run.due);
    member_add_id(last, "id", now.run.id);
    member_add_text(last, "state", state_name(now.run.state));
    member_add_time(last, "finished_at", now.run.finished_at);
    member_add_text(last, "message", sees_all ? now.run.message : NULL);
    g_autofree char *waits_for =
        now.is_queued ? wait_reason_describe(dispatcher, &now.entry) : NULL;
    member_add_text(last, "waits_for", waits_for);
}

/* One that has passed is shown only if it is still to get a run. */
static int64_t next_time(const struct job *job)
{
    const struct job_settings *settings = job->settings;
    int64_t next = job->next;
    if (settings->skips_missed && job->site->mode != MODE_STARTED)
        next = MAX(next, job_settings_next(settings, clock_wall()));
    return job->held || next == CRON_NEVER ? 0 : next;
}

json_object *job_report(struct dispatcher *dispatcher, const struct job *job, bool sees_all)
{
    const struct job_settings *settings = job->settings;
    json_object *object = json_object_new_object();
    member_add_text(object, "name", settings->name);
    member_add_text(object, "description", settings->description);
    member_add_text(object, "schedule", settings->at ? NULL : settings->schedule);
    member_add_time(object, "at", settings->at);
    member_add_text(object, "timezone", g_time_zone_get_identifier(settings->zone));
    member_add_text(object, "transaction", settings->type);
    if (settings->action && sees_all)
        member_add_texts(object, "action", (const char *const *)settings->action);
    else
        member_add_text(object, "action", NULL);
    member_add_text(object, "user", settings->user);
    member_add_flag(object, "held", job->held);
    member_add_time(object, "next_at", next_time(job));
    member_add_time(object, "first_missed_at", job->missed_from);
    member_add_time(object, "last_missed_at", job->missed_to);
    add_run(object, dispatcher, job, sees_all);
    return object;
}

void job_report_all(json_object *reply, struct dispatcher *dispatcher, const GPtrArray *all,
                    bool sees_all)
{
    json_object *jobs = member_add_array(reply, "jobs");
    for (guint i = 0; i < all->len; i++)
        json_object_array_add(jobs, job_report(dispatcher, all->pdata[i], sees_all));
}
