#include "monitors/subsystem/jobs/job.h"

#include "monitors/policy/retry.h"
#include "txnlib/model/limits.h"

#define VARIABLE_PREFIX "job/"

struct job *job_load(struct work *work, const struct job_settings *settings)
{
    g_autofree char *name = site_variable_name(VARIABLE_PREFIX, settings->name);
    g_autoptr(json_object) stored = site_json_variable(work->site->store, name);
    struct job *job = g_new(struct job, 1);
    *job = (struct job){
        .site = work->site,
        .work = work,
        .settings = settings,
        .calendar = g_strdup(member_text(stored, "calendar")),
        .through = member_time(stored, "through"),
        .held = member_flag(stored, "held"),
        .missed_from = member_time(stored, "missed_from"),
        .missed_to = member_time(stored, "missed_to"),
        .retried = member_count(stored, "retried"),
        .run.due = member_time(stored, "due"),
        .run.id = member_count(stored, "id"),
        .run.finished_at = member_time(stored, "finished_at"),
        .run.message = g_strdup(member_text(stored, "message")),
    };
    if (!member_text(stored, "state") ||
        !state_parse(member_text(stored, "state"), &job->run.state))
        job->run.state = TXNMON_STATE_DONE;
    return job;
}

void job_free(struct job *job)
{
    g_free(job->calendar);
    g_free(job->run.message);
    g_free(job->cause);
    g_free(job);
}

void job_save(struct job *job)
{
    g_autoptr(json_object) stored = json_object_new_object();
    member_add_text(stored, "calendar", job->calendar);
    member_add_time(stored, "through", job->through);
    member_add_flag(stored, "held", job->held);
    member_add_time(stored, "missed_from", job->missed_from);
    member_add_time(stored, "missed_to", job->missed_to);
    member_add_id(stored, "retried", job->retried);
    member_add_time(stored, "due", job->run.due);
    member_add_id(stored, "id", job->run.id);
    member_add_text(stored, "state", state_name(job->run.state));
    member_add_time(stored, "finished_at", job->run.finished_at);
    member_add_text(stored, "message", job->run.message);
    g_autofree char *name = site_variable_name(VARIABLE_PREFIX, job->settings->name);
    store_set_variable(job->site->store, name, member_line(stored));
}

void job_forget(struct store *store, const char *name)
{
    g_autofree char *stored = site_variable_name(VARIABLE_PREFIX, name);
    store_set_variable(store, stored, NULL);
}

void job_advance(struct job *job, int64_t time)
{
    job->through = MAX(job->through, time);
    /* A change of zone may move the time of one that has had its only run. */
    bool is_over = job->settings->at && job->through > 0;
    job->next = is_over ? CRON_NEVER : job_settings_next(job->settings, job->through);
}

int64_t job_latest_due(const struct job *job, int64_t time)
{
    /* Looking back ever further, it need not walk through all the due times of a long stop. */
    int64_t latest = CRON_NEVER;
    for (int64_t span = 60 * SECOND; latest > time; span *= 2)
        latest =
            time - span < job->next ? job->next : job_settings_next(job->settings, time - span);
    for (int64_t later; (later = job_settings_next(job->settings, latest)) <= time;)
        latest = later;
    return latest;
}

void job_miss(struct job *job, int64_t time, const char *reason)
{
    if (job->next > time)
        return;
    job->missed_from = job->next;
    job->missed_to = job_latest_due(job, time);
    g_autofree char *from = cron_format(job->settings->zone, job->missed_from);
    g_autofree char *to = cron_format(job->settings->zone, job->missed_to);
    if (job->missed_from == job->missed_to)
        job_log(job, 0, "missed %s: %s", from, reason);
    else
        job_log(job, 0, "missed %s to %s: %s", from, to, reason);
    job_advance(job, job->missed_to);
    job_save(job);
}

bool job_is_ahead(const struct job *job)
{
    return !job->settings->at && job->through > clock_wall() + DAY;
}

void job_begin_run(struct job *job, int64_t due, uint64_t id)
{
    g_autofree char *time = cron_format(job->settings->zone, due);
    job_log(job, id, "is due at %s", time);
    job->run.due = due;
    job->run.id = id;
    job_move_run(job, TXNMON_STATE_WAITING, 0, NULL);
}

void job_move_run(struct job *job, enum txnmon_state state, int64_t finished_at,
                  const char *message)
{
    g_free(job->run.message);
    job->run.state = state;
    job->run.finished_at = finished_at;
    job->run.message =
        message && *message ? g_utf8_make_valid(message, (gssize)strnlen(message, KIB)) : NULL;
    job_save(job);
}

void job_fail_to_start(struct job *job, const char *cause)
{
    if (g_strcmp0(cause, job->cause) != 0)
        job_log(job, 0, "failed to start, and is tried again: %s", cause);
    g_free(job->cause);
    job->cause = g_utf8_make_valid(cause, -1);
    job->not_before = job->site->now + retry_open_delay(++job->failures);
    site_turn_by(job->site, job->not_before);
}

void job_clear_fault(struct job *job)
{
    g_clear_pointer(&job->cause, g_free);
    job->failures = 0;
    job->not_before = 0;
}

void job_log(const struct job *job, uint64_t id, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log_event(job->site->log, LOG_SUBSYSTEM, id, "job %s %s", job->settings->name, text);
}
