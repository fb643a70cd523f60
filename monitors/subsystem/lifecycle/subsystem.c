#include "monitors/subsystem/lifecycle/subsystem.h"

#include <sys/stat.h>
#include <unistd.h>

#include "monitors/common/variables.h"
#include "monitors/subsystem/dispatch/attempt_file.h"
#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/dispatch/routing.h"
#include "monitors/subsystem/status/metrics_file.h"
#include "monitors/subsystem/work/restored.h"
#include "refdata/categories/site.h"
#include "refdata/settings/admission.h"
#include "txnlib/store/journal/journal.h"
#include "txnlib/system/site.h"

struct refdata *lifecycle_read_refdata(const char *site, GError **error)
{
    return lifecycle_read_other(site, SITE_REFDATA, error);
}

struct refdata *lifecycle_read_other(const char *site, const char *file, GError **error)
{
    g_autoptr(GPtrArray) mistakes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Refdata) refdata = refdata_read_other(site, NULL, file, mistakes);
    g_autoptr(GError) cause = NULL;
    if (!refdata) {
        g_ptr_array_add(mistakes, NULL);
        g_autofree char *lines = g_strjoinv("\n", (char **)mistakes->pdata);
        g_set_error_literal(error, LIFECYCLE_ERROR, TXNMON_INVALID, lines);
        return NULL;
    }
    if (!access_check_site(refdata, &cause) || !access_prepare_folders(refdata, &cause)) {
        g_set_error_literal(error, LIFECYCLE_ERROR, TXNMON_REFUSED, cause->message);
        return NULL;
    }
    return g_steal_pointer(&refdata);
}

static char *check_features(const struct subsystem *subsystem, const struct refdata *refdata)
{
    if (g_strcmp0(refdata->replication.name, subsystem->site->refdata->replication.name) != 0)
        return g_strdup("\"replication\" is added, removed or renamed, which only a start can do. "
                        "Run \"txnmon stop\", then \"txnmon start\"");
    char *refusal = routing_check_reload(subsystem->dispatcher, refdata);
    if (!refusal)
        refusal = services_check_reload(subsystem->services, refdata);
    return refusal ? refusal : scheduler_check_reload(subsystem->scheduler, refdata);
}

/* It takes `refdata`. */
static void apply(struct subsystem *subsystem, struct refdata *refdata, int64_t read_at)
{
    g_autoptr(Refdata) old = subsystem->site->refdata;
    subsystem->site->refdata = refdata;
    subsystem->refdata_read_at = read_at;
    access_prepare_folders(refdata, NULL);
    routing_apply(subsystem->dispatcher);
    restored_review(subsystem->work);
    scheduler_apply(subsystem->scheduler);
    services_apply(subsystem->services);
    admission_forget(subsystem->work->admission);
    metrics_file_renew(subsystem->metrics_file);
    replication_order(subsystem->replication);
    differences_renew(subsystem->differences);
}

/* It takes `refusal`. */
static void refuse_next(struct subsystem *subsystem, char *refusal)
{
    file_changes_abandon(subsystem->file_changes);
    g_clear_pointer(&subsystem->next_refdata, refdata_free);
    subsystem->reload_refusal = refusal;
    log_event(subsystem->site->log, LOG_SUBSYSTEM, 0, "kept the old reference data: %s", refusal);
}

void lifecycle_step_reload(struct subsystem *subsystem)
{
    for (;;) {
        char *refusal = NULL;
        enum file_changes_state state = file_changes_step(subsystem->file_changes, &refusal);
        if (state == FILE_CHANGES_IDLE || state == FILE_CHANGES_WORKING)
            return;
        if (!refusal && subsystem->next_refdata)
            refusal = check_features(subsystem, subsystem->next_refdata);
        if (refusal) {
            refuse_next(subsystem, refusal);
            continue;
        }
        file_changes_finish(subsystem->file_changes);
        if (subsystem->next_refdata)
            apply(subsystem, g_steal_pointer(&subsystem->next_refdata), subsystem->next_read_at);
    }
}

static bool replication_moves(const struct site *site, const struct refdata *refdata)
{
    const struct replication_settings *old = &site->refdata->replication;
    return g_strcmp0(old->name, refdata->replication.name) != 0 ||
           g_strcmp0(old->database, refdata->replication.database) != 0;
}

static bool begin_reload(struct subsystem *subsystem, bool with_every_file, GError **error)
{
    int64_t read_at = clock_wall();
    g_autoptr(Refdata) refdata = lifecycle_read_refdata(subsystem->site->path, error);
    if (!refdata)
        return false;
    access_prepare_folders(subsystem->site->refdata, NULL); /* until it is applied */
    /* The next subsystem opens the store for that setting, and asks that database for its role. */
    if (subsystem->site->mode == MODE_ON_DEMAND && replication_moves(subsystem->site, refdata))
        subsystem->site->mode = MODE_LEAVING;
    g_autofree char *refusal = check_features(subsystem, refdata);
    if (!refusal && with_every_file)
        refusal = file_changes_check(subsystem->site, refdata);
    if (refusal) {
        g_set_error_literal(error, LIFECYCLE_ERROR, TXNMON_REFUSED, refusal);
        return false;
    }
    g_autoptr(Refdata) replaced = g_steal_pointer(&subsystem->next_refdata);
    g_clear_pointer(&subsystem->reload_refusal, g_free);
    subsystem->reloads++;
    if (with_every_file) {
        subsystem->next_refdata = g_steal_pointer(&refdata);
        subsystem->next_read_at = read_at;
        file_changes_propose(subsystem->file_changes, subsystem->next_refdata);
    } else {
        apply(subsystem, g_steal_pointer(&refdata), read_at);
        file_changes_follow(subsystem->file_changes);
    }
    lifecycle_step_reload(subsystem);
    if (subsystem->reload_refusal)
        g_set_error_literal(error, LIFECYCLE_ERROR, TXNMON_REFUSED, subsystem->reload_refusal);
    return !subsystem->reload_refusal;
}

bool lifecycle_reload(struct subsystem *subsystem, GError **error)
{
    return begin_reload(subsystem, true, error);
}

bool lifecycle_reread(struct subsystem *subsystem, GError **error)
{
    return begin_reload(subsystem, false, error);
}

static bool changed_since(const char *path, int64_t time)
{
    struct stat file;
    return stat(path, &file) == 0 &&
           file.st_ctim.tv_sec * SECOND + file.st_ctim.tv_nsec / 1000 >= time;
}

bool lifecycle_refdata_changed(const struct subsystem *subsystem, int64_t margin)
{
    int64_t time = subsystem->refdata_read_at - margin;
    const GPtrArray *sources = subsystem->site->refdata->sources;
    for (guint i = 0; i < sources->len; i++)
        if (changed_since(sources->pdata[i], time))
            return true;
    return changed_since(SITE_REFDATA, time);
}

bool lifecycle_journal_is_to_move(const struct subsystem *subsystem)
{
    const struct site *site = subsystem->site;
    g_autofree char *wanted = g_canonicalize_filename(site->refdata->journal, site->path);
    return strcmp(wanted, journal_folder(store_journal(site->store))) != 0;
}

void lifecycle_refresh(struct subsystem *subsystem)
{
    if (subsystem->site->mode != MODE_ON_DEMAND || subsystem->next_refdata)
        return;
    /* File times are coarse, so one from just before the last reading proves nothing. */
    bool is_outdated = lifecycle_refdata_changed(subsystem, 20 * MILLISECOND) &&
                       !lifecycle_reread(subsystem, NULL);
    if ((is_outdated || lifecycle_journal_is_to_move(subsystem)) &&
        connections_count(subsystem->server) == 0)
        subsystem->site->mode = MODE_LEAVING;
}

void lifecycle_start(struct subsystem *subsystem, enum start_monitors which)
{
    struct site *site = subsystem->site;
    site->mode = MODE_STARTED;
    subsystem->start_monitors = which;
    if (!replication_may_run(subsystem->replication)) {
        log_event(site->log, LOG_SUBSYSTEM, 0, "started as process %d, to %s", getpid(),
                  subsystem->replication->news.role.role == SITE_STANDBY ? "follow the primary"
                                                                         : "wait");
        return;
    }
    subsystem->start_monitors = START_AUTOSTART; /* a restart is to resume them */
    g_autofree char *running = store_variable(site->store, RUNNING_VARIABLE);
    store_set_variable(site->store, RUNNING_VARIABLE, "");
    subsystem->dispatcher->attempt_file = attempt_file_new(site);
    bool is_handed_over = g_strcmp0(running, RUNNING_HANDED_OVER) == 0;
    const char *resumer = is_handed_over ? "the handover" : "the recovery";
    log_event(site->log, LOG_SUBSYSTEM, 0, "started as process %d%s", getpid(),
              is_handed_over ? ", after a handover"
              : running      ? ", after a crash"
                             : "");
    scheduler_start(subsystem->scheduler);
    for (guint i = 0; i < subsystem->dispatcher->queues->len; i++) {
        struct queue *queue = subsystem->dispatcher->queues->pdata[i];
        if (!queue->settings.monitor)
            continue;
        if (running && which != START_NONE)
            monitor_resume(queue, resumer);
        else if (which == START_AUTOSTART && queue->settings.autostart)
            monitor_initiate(queue, "autostart");
        else
            monitor_cancel(queue, STOP_IMMEDIATE, "the start");
    }
    for (guint i = 0; i < subsystem->services->all->len; i++) {
        struct service *service = subsystem->services->all->pdata[i];
        if (running && which != START_NONE)
            service_resume(service, resumer);
        else if (which == START_AUTOSTART && service->settings->autostart)
            service_initiate(service, "autostart");
        else
            service_cancel(service, "the start");
    }
}

void lifecycle_stop(struct subsystem *subsystem, enum stop_way way, const char *asker)
{
    if (subsystem->site->mode == MODE_STARTED)
        log_event(subsystem->site->log, LOG_SUBSYSTEM, 0, "stopping, as asked by %s", asker);
    if (subsystem->site->mode != MODE_LEAVING)
        subsystem->site->mode = MODE_STOPPING;
    for (guint i = 0; i < subsystem->dispatcher->queues->len; i++)
        monitor_cancel(subsystem->dispatcher->queues->pdata[i], way, asker);
    services_cancel(subsystem->services, asker);
}

void lifecycle_step(struct subsystem *subsystem)
{
    lifecycle_step_reload(subsystem);
    if (subsystem->site->mode != MODE_STOPPING || !services_are_gone(subsystem->services))
        return;
    for (guint i = 0; i < subsystem->dispatcher->queues->len; i++)
        if (!monitor_is_gone(subsystem->dispatcher->queues->pdata[i]))
            return;
    g_autofree char *running = store_variable(subsystem->site->store, RUNNING_VARIABLE);
    if (running) {
        store_set_variable(subsystem->site->store, RUNNING_VARIABLE, NULL);
        log_event(subsystem->site->log, LOG_SUBSYSTEM, 0, "stopped");
    }
    g_clear_pointer(&subsystem->dispatcher->attempt_file, attempt_file_free);
    if (subsystem->replication && *subsystem->replication->news.successor)
        subsystem->site->handover = HANDOVER_DONE;
    subsystem->site->mode = MODE_LEAVING;
}
