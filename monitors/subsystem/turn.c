#include "monitors/subsystem/turn.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "monitors/common/unfinished_copies.h"
#include "monitors/subsystem/base/child.h"
#include "monitors/subsystem/dispatch/dispatch.h"
#include "monitors/subsystem/dispatch/expiry.h"
#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/dispatch/places.h"
#include "monitors/subsystem/lifecycle/following.h"
#include "monitors/subsystem/lifecycle/restart.h"
#include "monitors/subsystem/requests/load.h"
#include "monitors/subsystem/requests/repair.h"
#include "monitors/subsystem/requests/router.h"
#include "monitors/subsystem/requests/snapshot.h"
#include "monitors/subsystem/requests/takeover.h"
#include "monitors/subsystem/retention/retention.h"
#include "monitors/subsystem/server/listener.h"
#include "monitors/subsystem/status/alerts.h"
#include "monitors/subsystem/status/metrics_file.h"
#include "monitors/subsystem/status/notifier.h"

#define ON_DEMAND_IDLE (2 * SECOND)
/* Clients that were answered together come back together: waiting for them saves whole syncs. */
#define LONGEST_GATHER INT64_C(100)

struct turns {
    struct subsystem *subsystem;
    struct requests *requests;
    int signals;
    int64_t next_tick;
    int64_t idle_since;  /* when the last client left, or 0 */
    unsigned last_round; /* how many clients the last commit answered */
};

static sigset_t handled_signals(void)
{
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, SIGHUP);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGTERM);
    return handled;
}

void turn_block_signals(void)
{
    const sigset_t handled = handled_signals();
    sigprocmask(SIG_BLOCK, &handled, NULL);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the kernel would reap in our place */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void take_signals(void *context, uint32_t events)
{
    (void)events;
    const struct turns *turns = context;
    struct subsystem *subsystem = turns->subsystem;
    struct signalfd_siginfo signal;
    while (read(turns->signals, &signal, sizeof signal) > 0) {
        g_autoptr(GError) error = NULL;
        following_refresh(subsystem);
        if (signal.ssi_signo == SIGCHLD) {
            children_reap(subsystem->site);
        } else if (signal.ssi_signo != SIGHUP) {
            notifier_stopping(subsystem->notifier);
            lifecycle_stop(subsystem, STOP_IMMEDIATE, "a signal");
        } else if (!lifecycle_reload(subsystem, &error)) {
            log_event(subsystem->site->log, LOG_SUBSYSTEM, 0, "kept the old reference data: %s",
                      error->message);
        }
    }
}

G_GNUC_NORETURN static void abort_for_replication(struct subsystem *subsystem)
{
    g_autofree char *obstacle = replication_obstacle(subsystem->replication);
    restart_abort(subsystem, obstacle ? obstacle : "the site's lease on its database ran out");
}

/* The time that clients take over their answers goes to the store, for as long as it has work. */
static void await_events(struct site *site, int64_t deadline)
{
    while (site->now < deadline && store_use_pause(site->store))
        if (loop_wait(site->loop, 0, &site->now))
            return;
    loop_wait(site->loop, deadline, &site->now);
}

static void listen_until(struct subsystem *subsystem, int64_t deadline)
{
    await_events(subsystem->site, deadline);
    /* The ends of what the guard has killed are not to be stored as their own deaths. */
    if (lease_is_lost(subsystem->site->lease) && !store_is_following(subsystem->site->store))
        abort_for_replication(subsystem);
    if (subsystem->server->has_callers) {
        following_refresh(subsystem);
        lifecycle_refresh(subsystem);
        replication_catch_up(subsystem->replication);
        listener_admit(subsystem->server);
    }
    connections_serve(subsystem->server, router_serve);
}

static void gather(struct turns *turns)
{
    const struct server *server = turns->subsystem->server;
    int64_t deadline = server->site->now + LONGEST_GATHER;
    while (connections_owed(server) < turns->last_round && server->site->now < deadline)
        listen_until(turns->subsystem, deadline);
    turns->last_round = connections_owed(server);
}

/* The slow checks, once a second. */
static void tick(struct subsystem *subsystem)
{
    if (site_lock_is_removed(&subsystem->site->lock))
        lifecycle_stop(subsystem, STOP_IMMEDIATE, "the removal of its site");
    listener_check(subsystem->server);
    store_sync_tables(subsystem->site->store);
    journal_keeper_tick(subsystem->journal_keeper);
    unfinished_tidy_scratch();
    metrics_file_check(subsystem->metrics_file);
    for (guint i = 0; i < subsystem->dispatcher->queues->len; i++)
        monitor_check_message_queue(subsystem->dispatcher->queues->pdata[i]);
    alerts_look(subsystem->alerts);
}

static void leave_if_idle(struct turns *turns)
{
    const struct subsystem *subsystem = turns->subsystem;
    struct site *site = subsystem->site;
    if (connections_count(subsystem->server) > 0 || retention_is_reclaiming(subsystem->retention) ||
        (file_changes_are_busy(subsystem->file_changes) && store_may_work(site->store)))
        turns->idle_since = 0;
    else if (turns->idle_since == 0)
        turns->idle_since = site->now;
    if (site->mode == MODE_ON_DEMAND && turns->idle_since &&
        site_reached(site, turns->idle_since + ON_DEMAND_IDLE))
        site->mode = MODE_LEAVING;
}

/* For a following store: those that are about to look in this turn find it fresh. */
static void step_following(struct turns *turns)
{
    struct subsystem *subsystem = turns->subsystem;
    if (subsystem->server->calls.length > 0 || subsystem->site->now >= turns->next_tick ||
        metrics_file_is_due(subsystem->metrics_file)) {
        following_refresh(subsystem);
        places_step(subsystem->dispatcher);
    }
}

/* Those that go on while the site may change nothing. */
static void step_watchers(struct turns *turns)
{
    struct subsystem *subsystem = turns->subsystem;
    if (subsystem->site->now >= turns->next_tick) {
        turns->next_tick = subsystem->site->now + SECOND;
        tick(subsystem);
    }
    site_turn_by(subsystem->site, turns->next_tick);
    differences_step(subsystem->differences);
    alerts_step(subsystem->alerts);
    metrics_file_step(subsystem->metrics_file);
    leave_if_idle(turns);
    lifecycle_step(subsystem);
    snapshots_step(turns->requests);
}

static void step_features(struct turns *turns)
{
    struct subsystem *subsystem = turns->subsystem;
    takeover_step(turns->requests);
    business_date_step(&subsystem->end_of_day->date, subsystem->end_of_day->progress != NULL);
    retention_step(subsystem->retention);
    master_load_step(turns->requests);
    services_step(subsystem->services);
    scheduler_step(subsystem->scheduler);
    repair_step(turns->requests);
}

/* Returns whether the site may change anything in this turn. */
static bool step_replication(struct subsystem *subsystem)
{
    int64_t waited = replication_waited(subsystem->replication);
    enum replication_step step = replication_step(subsystem->replication);
    bool gives_up = step == REPLICATION_RESTS && !store_is_following(subsystem->site->store) &&
                    replication_is_overdue(subsystem->replication);
    if (step == REPLICATION_ABORTS || (gives_up && subsystem->site->mode == MODE_STOPPING))
        abort_for_replication(subsystem);
    if (gives_up && store_is_stalled(subsystem->site->store)) {
        g_autofree char *obstacle = replication_obstacle(subsystem->replication);
        if (obstacle)
            connections_give_up(subsystem->server, obstacle);
    }
    if (step == REPLICATION_RESTARTS)
        restart_after_leaving(subsystem);
    if (step == REPLICATION_RESUMES) {
        dispatch_resume(subsystem->dispatcher, waited);
        services_resume(subsystem->services, waited);
        site_commit(subsystem->site);
        store_sync_tables(subsystem->site->store); /* a backup may be about to copy them */
        site_turn_by(subsystem->site, 0);
    }
    return step == REPLICATION_WORKS || step == REPLICATION_RESUMES;
}

void turn_commit_last(struct subsystem *subsystem)
{
    store_commit(subsystem->site->store);
    if (!replication_settle(subsystem->replication))
        abort_for_replication(subsystem);
}

static void commit_and_answer(struct subsystem *subsystem)
{
    struct site *site = subsystem->site;
    if (site_reached(site, commit_deadline(&site->commit, site->now)))
        site_commit(site);
    commit_flush_log(&site->commit);
    COMMIT_INVARIANT(1, !site->commit.is_owed || !store_is_dirty(site->store));
    site->commit.is_owed = false;
    connections_flush(subsystem->server);
}

static void take_turn(struct turns *turns)
{
    struct subsystem *subsystem = turns->subsystem;
    struct site *site = subsystem->site;
    const struct store_totals *totals = store_totals(site->store);
    int64_t deadline = site->next_turn;
    site->next_turn = LOOP_NEVER;
    listen_until(subsystem, deadline);
    if (totals->last_id > totals->durable_id)
        gather(turns);

    bool works = step_replication(subsystem);
    if (works)
        step_features(turns);
    else if (store_is_following(site->store))
        step_following(turns);
    step_watchers(turns);
    if (works)
        dispatch_step(subsystem->dispatcher);
    calls_resume(subsystem->server);
    bool has_new_work = totals->last_id > totals->durable_id;
    commit_and_answer(subsystem);
    notifier_step(subsystem->notifier);
    if (subsystem->vouching)
        restart_alone(subsystem);

    /* By invariant 2 of the commit, new work could not be given out before. */
    if (has_new_work && works) {
        dispatch_step(subsystem->dispatcher);
        calls_resume(subsystem->server);
        commit_flush_log(&site->commit);
    }
    site_turn_by(site, site->commit.is_owed ? 0 : commit_deadline(&site->commit, site->now));
}

void turn_until_leaving(struct requests *requests)
{
    const sigset_t handled = handled_signals();
    struct site *site = requests->subsystem->site;
    struct turns turns = {requests->subsystem, requests,
                          .signals = signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC)};
    loop_watch(site->loop, turns.signals, take_signals, &turns);
    repair_open(requests);
    /* On demand, the first answer is to show what has expired while nothing ran. */
    if (!requests->subsystem->replication)
        expiry_step(requests->subsystem->dispatcher);
    while (site->mode != MODE_LEAVING)
        take_turn(&turns);
    repair_close(requests);
    master_load_close(requests);
    site_commit(site);
    turn_commit_last(requests->subsystem);
    commit_and_answer(requests->subsystem);
    loop_close(site->loop, &turns.signals);
}
