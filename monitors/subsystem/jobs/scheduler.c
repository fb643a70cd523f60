#include "monitors/subsystem/jobs/scheduler.h"

#include <unistd.h>

#include "monitors/subsystem/jobs/action.h"
#include "monitors/subsystem/work/restored.h"
#include "txnlib/model/text.h"

/* The names of the jobs that have variables, so that those of a job that is removed can go too. */
#define NAMES_VARIABLE "jobs"

/* With missed = "skip", a run that could only start later than this does not. */
#define LATEST_START (60 * SECOND)

static struct job *job_at(const struct scheduler *scheduler, guint index)
{
    return scheduler->jobs->pdata[index];
}

struct job *scheduler_find(const struct scheduler *scheduler, const char *name)
{
    for (guint i = 0; name && i < scheduler->jobs->len; i++)
        if (text_same_name(job_at(scheduler, i)->settings->name, name))
            return job_at(scheduler, i);
    return NULL;
}

char *scheduler_check_reload(const struct scheduler *scheduler, const struct refdata *refdata)
{
    for (guint i = 0; i < scheduler->jobs->len; i++) {
        const struct job *job = job_at(scheduler, i);
        if (job->command && !refdata_job(refdata, job->settings->name))
            return g_strdup_printf("job %s is running its action, and the new reference data "
                                   "removes or renames it. Reload when it has ended",
                                   job->settings->name);
    }
    return NULL;
}

static void forget_removed_jobs(struct scheduler *scheduler)
{
    g_autofree char *before = store_variable(scheduler->site->store, NAMES_VARIABLE);
    g_autoptr(GString) now = g_string_new(NULL);
    for (guint i = 0; i < scheduler->jobs->len; i++)
        g_string_append_printf(now, "%s%s", i > 0 ? " " : "", job_at(scheduler, i)->settings->name);
    if (g_str_equal(before ? before : "", now->str))
        return;
    g_auto(GStrv) names = g_strsplit(before ? before : "", " ", -1);
    for (char **name = names; *name; name++)
        if (!scheduler_find(scheduler, *name))
            job_forget(scheduler->site->store, *name);
    store_set_variable(scheduler->site->store, NAMES_VARIABLE, now->len > 0 ? now->str : NULL);
}

/* A new schedule counts from now: it owes nothing for the time before it. A new `at` is owed its
 * run, even if it is past. */
static void follow_calendar(struct job *job)
{
    const struct job_settings *settings = job->settings;
    g_autofree char *calendar =
        settings->at
            ? g_strconcat("at ", settings->schedule, NULL)
            : g_strjoin(" ", settings->schedule, g_time_zone_get_identifier(settings->zone), NULL);
    if (g_strcmp0(calendar, job->calendar) == 0) {
        job_advance(job, 0);
        return;
    }
    int64_t from = MAX(job->through, clock_wall());
    if (settings->at)
        from = job->through == settings->at ? settings->at : 0; /* it may only be respelled */
    if (job->site->mode == MODE_ON_DEMAND || store_is_following(job->site->store)) {
        job->next = job_settings_next(settings, from);
        return;
    }
    g_free(job->calendar);
    job->calendar = g_steal_pointer(&calendar);
    job->through = from;
    job_advance(job, from);
    job_save(job);
}

void scheduler_apply(struct scheduler *scheduler)
{
    const GPtrArray *all = scheduler->site->refdata->jobs;
    GPtrArray *jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);
    for (guint i = 0; i < all->len; i++) {
        const struct job_settings *settings = all->pdata[i];
        struct job *job = scheduler_find(scheduler, settings->name);
        guint index;
        if (job && g_ptr_array_find(scheduler->jobs, job, &index)) {
            g_ptr_array_steal_index(scheduler->jobs, index);
            job->settings = settings;
            job->not_before = 0;
        } else {
            job = job_load(scheduler->work, settings);
            if (!store_is_following(scheduler->site->store))
                action_recover(job);
        }
        follow_calendar(job);
        g_ptr_array_add(jobs, job);
    }
    g_ptr_array_unref(scheduler->jobs);
    scheduler->jobs = jobs;
    if (scheduler->site->mode != MODE_ON_DEMAND)
        forget_removed_jobs(scheduler);
    site_turn_by(scheduler->site, 0);
}

void scheduler_reread(struct scheduler *scheduler)
{
    g_ptr_array_set_size(scheduler->jobs, 0);
    scheduler_apply(scheduler);
}

struct scheduler *scheduler_open(struct work *work)
{
    struct scheduler *scheduler = g_new(struct scheduler, 1);
    *scheduler = (struct scheduler){work->site, work, g_ptr_array_new()};
    scheduler_apply(scheduler);
    return scheduler;
}

void scheduler_close(struct scheduler *scheduler)
{
    for (guint i = 0; i < scheduler->jobs->len; i++)
        action_close(job_at(scheduler, i));
    g_ptr_array_unref(scheduler->jobs);
    g_free(scheduler);
}

void scheduler_start(struct scheduler *scheduler)
{
    scheduler_apply(scheduler);
    for (guint i = 0; i < scheduler->jobs->len; i++)
        if (job_at(scheduler, i)->settings->skips_missed)
            job_miss(job_at(scheduler, i), clock_wall(), "the subsystem was not running");
}

/* The variable keeps the result, which has to outlast the purge of the transaction. */
static void follow_transaction(struct job *job)
{
    struct store *store = job->site->store;
    struct entry entry;
    struct report report;
    if (!ledger_load(store, job->run.id, &entry)) {
        job_move_run(job, TXNMON_STATE_DONE, 0, "it was finished and purged");
    } else if (entry.state != job->run.state) {
        ledger_report(store, &entry, &report);
        job_move_run(job, report.state, report.finished_at, report.message);
        job->not_before = 0;
    }
}

static bool is_under_way(enum txnmon_state state)
{
    return !state_is_final(state) && state != TXNMON_STATE_FAILED;
}

static void follow_retry(struct job *job)
{
    struct entry entry;
    if (!job->retried ||
        (ledger_load(job->site->store, job->retried, &entry) && is_under_way(entry.state)))
        return;
    job->retried = 0;
    job->not_before = 0;
    job_save(job);
}

bool scheduler_is_busy(struct job *job)
{
    follow_retry(job);
    if (job->run.id && !state_is_final(job->run.state))
        follow_transaction(job);
    return job->retried || is_under_way(job->run.state);
}

struct job *scheduler_find_failed(const struct scheduler *scheduler, const struct entry *entry)
{
    const struct transaction *run = &entry->transaction;
    if (entry->state != TXNMON_STATE_FAILED || *run->key || transaction_flow(run))
        return NULL;
    struct job *job = scheduler_find(scheduler, run->job);
    const char *type = job ? job->settings->type : NULL;
    return type && text_same_name(type, run->type) ? job : NULL;
}

void scheduler_note_retry(struct job *job, uint64_t id)
{
    if (id == job->run.id)
        return;
    job->retried = id;
    job_save(job);
}

static char *submit(struct job *job, const struct records *records, uint64_t *id)
{
    const struct job_settings *settings = job->settings;
    struct transaction transaction = TRANSACTION_EMPTY;
    transaction.type = settings->type;
    transaction.key = settings->key;
    transaction.job = settings->name;
    transaction.records = *records;
    transaction.user = settings->user;
    transaction.uid = settings->uid;
    transaction.origin = settings->uid == geteuid() ? "" : TRANSACTION_AS_USER;
    return work_accept_own(job->work, &transaction, id);
}

char *scheduler_run(struct job *job, int64_t due)
{
    uint64_t id = 0;
    if (job->settings->type) {
        struct records_builder builder = {0};
        struct records records;
        job_settings_add_record(job->settings, due, &builder);
        char *fault = records_view(&builder, &records) ? submit(job, &records, &id)
                                                       : g_strdup("out of memory");
        records_release(&builder);
        if (fault)
            return fault;
        if (restored_covers(job->work, due))
            restored_suspect(job->work, id);
    }
    job_clear_fault(job);
    job_begin_run(job, due, id);
    site_turn_by(job->site, 0);
    return NULL;
}

void scheduler_set_held(struct job *job, bool held)
{
    job->held = held;
    job_clear_fault(job);
    if (!held && job_is_ahead(job)) {
        job->through = 0;
        job_advance(job, clock_wall());
    } else if (!held) {
        job_miss(job, clock_wall(), "it was held");
    }
    job_save(job);
}

/* Of several due times that have come, one run stands for all, with the last. */
static void fire(struct job *job, int64_t now)
{
    if (scheduler_is_busy(job)) {
        /* The end of a transaction ends this wait. An action has its own use for `not_before`. */
        if (job->run.id)
            job->not_before = job->site->now + SECOND;
        return;
    }
    int64_t due = job_latest_due(job, now);
    if (job->settings->skips_missed && !job->cause && now - due > LATEST_START) {
        job_miss(job, now, "it could not start in time");
        return;
    }
    g_autofree char *fault = scheduler_run(job, due);
    if (fault) {
        job_fail_to_start(job, fault);
        return;
    }
    job_miss(job, due - 1, "one run catches up");
    job_advance(job, due);
    job_save(job);
}

static void follow_run(struct job *job)
{
    const struct run *run = &job->run;
    follow_retry(job);
    if (state_is_final(run->state))
        return;
    if (run->id && ledger_state(job->site->store, run->id) != run->state)
        follow_transaction(job);
    else if (!run->id && run->state != TXNMON_STATE_FAILED)
        action_step(job);
}

void scheduler_step(struct scheduler *scheduler)
{
    if (scheduler->jobs->len == 0)
        return;
    int64_t now = clock_wall();
    for (guint i = 0; i < scheduler->jobs->len; i++) {
        struct job *job = job_at(scheduler, i);
        follow_run(job);
        if (job->held || scheduler->site->mode != MODE_STARTED)
            continue;
        if (job->next <= now && site_reached(scheduler->site, job->not_before))
            fire(job, now);
        if (job->next > now)
            loop_wake_by_wall(scheduler->site->loop, job->next);
    }
}
