/* txnmond: the subsystem of one site. Recovery is its ordinary way to start. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "monitors/subsystem/dispatch/attempt.h"
#include "monitors/subsystem/dispatch/dispatch.h"
#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/dispatch/places.h"
#include "monitors/subsystem/dispatch/remote.h"
#include "monitors/subsystem/dispatch/routing.h"
#include "monitors/subsystem/lifecycle/following.h"
#include "monitors/subsystem/lifecycle/restart.h"
#include "monitors/subsystem/masterfiles/definitions.h"
#include "monitors/subsystem/replication/alone.h"
#include "monitors/subsystem/replication/opening.h"
#include "monitors/subsystem/requests/batch.h"
#include "monitors/subsystem/requests/history.h"
#include "monitors/subsystem/requests/load.h"
#include "monitors/subsystem/requests/snapshot.h"
#include "monitors/subsystem/requests/takeover.h"
#include "monitors/subsystem/retention/retention.h"
#include "monitors/subsystem/server/listener.h"
#include "monitors/subsystem/status/alerts.h"
#include "monitors/subsystem/status/metrics_file.h"
#include "monitors/subsystem/status/notifier.h"
#include "monitors/subsystem/turn.h"
#include "monitors/subsystem/work/restored.h"
#include "refdata/settings/admission.h"
#include "txnlib/model/failure.h"
#include "txnlib/store/journal/owner.h"
#include "txnlib/system/mark.h"
#include "txnlib/system/process.h"
#include "txnlib/system/site.h"

struct options {
    char *site;
    gboolean on_demand;
    gboolean no_autostart;
    gboolean new_journal;
    gboolean version;
    char *vouching;
    int lock; /* these three are descriptors that a restart passes on */
    int listener;
    int refdata;
};

static int complain(int status, const char *message)
{
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *escaped = log_escape(*line);
        fprintf(stderr, "%s\n", escaped);
    }
    return status;
}

static void panic(const char *message, void *context)
{
    struct subsystem *subsystem = context;
    log_drop_deferred(subsystem->site->log);
    log_event(subsystem->site->log, LOG_SUBSYSTEM, 0, "ending at once: %s", message);
    if (gettid() == getpid() && subsystem->server->site) {
        /* A client that asks again must reach the next subsystem, not this one's last moments. */
        listener_turn_away(subsystem->server, message);
        connections_warn_all(subsystem->server, message);
    }
    _exit(complain(FAILURE_UNREACHABLE, message));
}

/* The parent waits until the child is ready or gone, and exits for it. The child gets a pipe. */
static int detach(void)
{
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the child's status would be lost */
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0)
        _exit(complain(FAILURE_UNREACHABLE, "cannot start the subsystem: no process can be made"));
    if (child == 0) {
        close(ends[0]);
        setsid();
        return ends[1];
    }
    close(ends[1]);
    if (read(ends[0], &(char){0}, 1) == 1)
        _exit(EXIT_SUCCESS);
    int status;
    bool exited = waitpid(child, &status, 0) == child && WIFEXITED(status);
    _exit(exited ? WEXITSTATUS(status) : FAILURE_UNREACHABLE);
}

static void release_parent(int parent)
{
    if (parent < 0)
        return;
    int nothing = open("/dev/null", O_RDWR);
    for (int standard = 0; standard <= STDERR_FILENO; standard++)
        dup2(nothing, standard);
    close(nothing);
    if (write(parent, "", 1) == 1)
        close(parent);
}

/* Each worker takes descriptors here, and so does each client. */
static void prepare_process(struct site *site)
{
    getrlimit(RLIMIT_NOFILE, &site->children.files);
    rlim_t most = site->children.files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    site->children.environment = g_get_environ();
}

static void note_close(struct connection *connection)
{
    const struct requests *requests = connection->server->context;
    calls_cancel(connection);
    batch_abandon(connection);
    master_load_abandon(connection);
    snapshots_leave(connection);
    history_leave(connection);
    takeover_leave(connection);
    end_of_day_leave(requests->subsystem->end_of_day, connection);
}

static void note_child_end(void *context, pid_t pid, int wait_status)
{
    const struct subsystem *all = context;
    services_note_exit(all->services, pid, wait_status);
    for (guint i = 0; i < all->dispatcher->queues->len; i++) {
        struct queue *queue = all->dispatcher->queues->pdata[i];
        if (queue->monitor.pid == pid)
            monitor_exited(queue, wait_status);
    }
}

/* The four hooks, which are the only calls from a lower layer to a higher one. */
static void wire_hooks(struct subsystem *all)
{
    all->work->on_move = dispatch_note_move;
    all->work->context = all->dispatcher;
    all->site->commit.before = dispatch_save_counters;
    all->site->commit.context = all->dispatcher;
    all->server->on_close = note_close;
    all->site->children.on_end = note_child_end;
    all->site->children.context = all;
}

static void open_features(struct subsystem *all)
{
    struct site *site = all->site;
    site->now = clock_steady();
    site->commit = (struct commit){.store = site->store, .log = site->log};
    all->work = g_memdup2(&(struct work){.site = site, .admission = admission_new(&site->refdata)},
                          sizeof *all->work);
    all->flows = flows_new(all->work);
    all->dispatcher = routing_open(all->work, all->flows);
    wire_hooks(all);
    routing_apply(all->dispatcher);
    if (!store_is_following(site->store)) {
        attempt_recover(all->dispatcher);
        remote_recover(all->dispatcher);
    }
    restored_review(all->work); /* which looks at waiting work, and so follows the recovery */
    all->file_changes = file_changes_open(all->dispatcher);
    lifecycle_step_reload(all);
    all->end_of_day = end_of_day_open(all->dispatcher);
    if (store_is_following(site->store))
        places_step(all->dispatcher);
    all->services = services_open(site);
    all->scheduler = scheduler_open(all->work);
    all->retention = retention_new(site, all->services);
    all->journal_keeper = journal_keeper_new(site);
    all->differences = differences_open(all->replication);
    const struct status_sources sources = {site,
                                           all->dispatcher,
                                           all->scheduler,
                                           all->services,
                                           .end_of_day = all->end_of_day,
                                           .file_changes = all->file_changes,
                                           .journal_keeper = all->journal_keeper,
                                           .replication = all->replication,
                                           .differences = all->differences};
    all->sources = g_memdup2(&sources, sizeof sources);
    all->alerts = alerts_open(all->sources);
    all->metrics_file = metrics_file_open(all->sources);
}

static void close_features(struct subsystem *all)
{
    following_refresh(all);
    metrics_file_close(all->metrics_file); /* its last write reads all the rest */
    alerts_close(all->alerts);
    g_free(all->sources);
    differences_close(all->differences);
    journal_keeper_free(all->journal_keeper);
    retention_free(all->retention);
    scheduler_close(all->scheduler);
    services_close(all->services);
    file_changes_close(all->file_changes);
    refdata_free(all->next_refdata);
    g_free(all->reload_refusal);
    routing_close(all->dispatcher);
    end_of_day_close(all->end_of_day);
    flows_free(all->flows);
    admission_free(all->work->admission);
    g_free(all->work);
}

static bool open_store(struct subsystem *subsystem, const struct options *options, GError **error)
{
    struct site *site = subsystem->site;
    bool new_journal = options->new_journal;
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    struct journal_start start = {SITE_STORE, site->refdata->journal, new_journal, .notes = notes};
    /* In a restart, the request has made these checks. */
    if (options->vouching && !options->lock &&
        !(journal_start_check(&start, error) && alone_check(site, NULL, error)))
        return false;
    if (!opening_check(site, options->vouching, error))
        return false;
    bool has_role = access(SITE_ROLE, F_OK) == 0;
    bool replicates = site->refdata->replication.name || has_role;
    if (journal_start_check(&start, error))
        site->store =
            (replicates ? store_start_behind : store_start)(&start, panic, subsystem, error);
    if (!site->store && has_role && (*error)->domain != OWNER_ERROR)
        opening_advise_seeding(*error);
    for (guint i = 0; site->store && i < notes->len; i++) {
        log_event(site->log, LOG_SUBSYSTEM, 0, "%s", (char *)notes->pdata[i]);
        if (new_journal)
            complain(EXIT_SUCCESS, notes->pdata[i]);
    }
    return site->store &&
           (!replicates || opening_complete(site, start.follows_loss, !options->on_demand,
                                            &subsystem->replication, error));
}

static int serve(struct subsystem *subsystem, const struct options *options, int parent)
{
    struct site *site = subsystem->site;
    g_autoptr(GError) error = NULL;
    if (!open_store(subsystem, options, &error) || !definitions_open(site, &error)) {
        log_event(site->log, LOG_SUBSYSTEM, 0, "cannot start: %s", error->message);
        bool is_refused = error->domain == OWNER_ERROR || error->domain == REPLICATION_ERROR;
        return complain(is_refused ? FAILURE_REFUSED : FAILURE_UNREACHABLE, error->message);
    }
    open_features(subsystem);
    g_autoptr(GPtrArray) batches = g_ptr_array_new();
    struct requests requests = {subsystem, .batches = batches};
    subsystem->server->context = &requests;

    int status = EXIT_SUCCESS;
    connections_open(subsystem->server, site);
    if (listener_open(subsystem->server, &error)) {
        if (!options->on_demand) {
            subsystem->notifier = notifier_open(subsystem->sources);
            lifecycle_start(subsystem, options->no_autostart ? START_NONE : START_AUTOSTART);
        }
        release_parent(parent);
        turn_until_leaving(&requests);
        if (!subsystem->restarts)
            notifier_close(subsystem->notifier);
    } else {
        status = complain(FAILURE_UNREACHABLE, error->message);
    }
    if (!subsystem->restarts)
        listener_close(subsystem->server);
    connections_close(subsystem->server);
    close_features(subsystem);
    definitions_close(site);
    turn_commit_last(subsystem);
    store_close(site->store);
    site_lock_end_leftovers(&site->lock);
    replication_close(subsystem->replication);
    return status;
}

static int occupy(struct subsystem *subsystem, const struct options *options, int parent)
{
    struct site *site = subsystem->site;
    g_autoptr(GError) error = NULL;
    subsystem->refdata_read_at = clock_wall();
    site->refdata = options->lock && !options->on_demand
                        ? restart_read_refdata(site->path, options->refdata, &error)
                        : lifecycle_read_refdata(site->path, &error);
    if (!site->refdata)
        return complain(error->code == TXNMON_INVALID ? FAILURE_INVALID : FAILURE_REFUSED,
                        error->message);
    enum site_lock_result lock =
        site_lock_take(&site->lock, site->path, !options->on_demand, &error);
    if (lock == SITE_LOCK_OCCUPIED && options->on_demand)
        return EXIT_SUCCESS;
    if (lock != SITE_LOCK_TAKEN)
        return complain(FAILURE_REFUSED, error->message);
    site->loop = loop_new();
    if (!site->loop)
        return complain(FAILURE_UNREACHABLE, "cannot start the subsystem: it has no descriptors");

    prepare_process(site);
    site->log = log_open(SITE_LOG);
    log_defer(site->log);
    turn_block_signals();
    /* An attempt from before a crash must be over before its transaction can be tried again. */
    site_lock_end_leftovers(&site->lock);
    int status = serve(subsystem, options, parent);
    log_close(site->log);
    if (subsystem->restarts)
        restart_now(subsystem);
    loop_free(site->loop);
    return status;
}

static bool read_options(int argc, char **argv, struct options *options)
{
    const GOptionEntry entries[] = {
        {"site", 0, 0, G_OPTION_ARG_FILENAME, &options->site, "The site's folder", "DIR"},
        {"no-autostart", 0, 0, G_OPTION_ARG_NONE, &options->no_autostart, "Initiate no monitor",
         NULL},
        {"new-journal", 0, 0, G_OPTION_ARG_NONE, &options->new_journal,
         "Go on although the journal is lost or damaged", NULL},
        {"on-demand", 0, 0, G_OPTION_ARG_NONE, &options->on_demand,
         "Detach, run no monitor, and leave when idle", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &options->version, "Show the version", NULL},
        {"alone", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &options->vouching, NULL, NULL},
        {"refdata", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &options->refdata, NULL, NULL},
        {"lock", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &options->lock, NULL, NULL},
        {"listener", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &options->listener, NULL, NULL},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context,
                                 "The subsystem of a txnmon site. \"txnmon start\" runs it.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc > 1)
        return complain(false, error ? error->message : "txnmond takes options only: see --help");
    return true;
}

int main(int argc, char **argv)
{
    /* If a handler started it, that handler's site must not end it as a leftover process. */
    mark_set(0);
    if (getenv(CONTROL_MARK_VARIABLE) && unsetenv(CONTROL_MARK_VARIABLE) == 0)
        execv("/proc/self/exe", argv);
    if (!process_reserve_standard_descriptors())
        return FAILURE_UNREACHABLE;

    struct options options = {.listener = -1};
    if (!read_options(argc, argv, &options))
        return FAILURE_INVALID;
    g_autofree char *given = options.site;
    g_autofree char *vouching G_GNUC_UNUSED = options.vouching;
    if (!options.lock)
        closefrom(STDERR_FILENO + 1);
    if (options.version) {
        puts("txnmond " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    struct site site = {.path = realpath(site_choose(given), NULL), .lock.file = options.lock};
    struct server server = {.listener = options.listener};
    struct subsystem subsystem = {.site = &site, .server = &server};
    if (!site.path || chdir(site.path) < 0) {
        g_autofree char *message =
            g_strdup_printf("cannot enter the site %s: %s", site_choose(given), g_strerror(errno));
        free(site.path);
        return complain(FAILURE_INVALID, message);
    }

    setenv("PWD", site.path, 1); /* GLib resolves paths from it, and it may name a link */
    int parent = options.on_demand && !options.lock ? detach() : -1;
    int status = occupy(&subsystem, &options, parent);
    g_free(subsystem.vouching);
    refdata_free(site.refdata);
    g_strfreev(site.children.environment);
    g_free(site.lock.identity);
    free(site.path);
    return status;
}
