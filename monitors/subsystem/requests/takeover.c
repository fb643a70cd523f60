#include "monitors/subsystem/requests/takeover.h"

#include "monitors/subsystem/dispatch/worker.h"
#include "monitors/subsystem/lifecycle/handover.h"
#include "monitors/subsystem/replication/alone.h"
#include "monitors/subsystem/requests/batch.h"
#include "monitors/subsystem/requests/topics.h"
#include "txnlib/system/mark.h"
#include "txnlib/system/site.h"

/* A database that restarts within this ends no takeover. */
#define PATIENCE (3 * SECOND)
/* For how long a primary may beat without a word of handing over. */
#define LONGEST_DISREGARD (10 * SECOND)
/* Telling who a client is reads /proc. */
#define BETWEEN_LOOKS (500 * MILLISECOND)

#define GO_ON_ALONE "\"txnmon takeover --alone --reason TEXT\""

static void withdraw(struct requests *requests)
{
    struct replication *replication = requests->subsystem->replication;
    requests->takeover = (struct takeover){0};
    *replication->orders.takes_from = '\0';
    replication_order(replication);
}

void takeover_leave(struct connection *connection)
{
    struct requests *requests = connection->server->context;
    if (requests->takeover.asker == connection)
        withdraw(requests);
}

/* Takes `refusal`. */
static bool refuse(struct call *call, char *refusal)
{
    takeover_leave(call->connection);
    call_refuse(call, TXNMON_REFUSED, "%s", refusal);
    g_free(refusal);
    return true;
}

static bool answer(struct call *call, const char *state, const char *waits_for)
{
    member_add_text(call->reply, "state", state);
    member_add_text(call->reply, "waits_for", waits_for);
    return true;
}

/* A restart reads the reference data again. Refuses if that would end the subsystem. */
static bool may_restart(struct call *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Refdata) refdata = lifecycle_read_refdata(call->site->path, &error);
    if (refdata && g_strcmp0(refdata->replication.name, call->site->refdata->replication.name) == 0)
        return true;
    call_refuse(
        call, TXNMON_REFUSED,
        "this site could not restart as the primary, since " SITE_REFDATA " %s",
        refdata ? "no longer has its \"replication\". Put that back, or run \"txnmon stop\" first"
                : "now has a mistake; see \"txnmon check\"");
    return false;
}

static bool answer_broken(struct call *call)
{
    const struct replication *replication = subsystem_of(call)->replication;
    if (g_error_matches(replication->news.fault, REPLICATION_ERROR, REPLICATION_REFUSED))
        return refuse(call, g_strdup(replication->cause));
    if (!replication->cause || call->site->now < requests_of(call)->takeover.linked_at + PATIENCE)
        return answer(call, "waiting", "the database");
    return refuse(call, g_strdup_printf("%s. A takeover needs the database. If no other site can "
                                        "be the primary, " GO_ON_ALONE " goes on without it",
                                        replication->cause));
}

static bool ask_primary(struct call *call)
{
    struct replication *replication = subsystem_of(call)->replication;
    struct takeover *takeover = &requests_of(call)->takeover;
    const struct stream *stream = &replication->news.stream;
    const char *primary = stream->holder.name;
    if (!takeover->asker) {
        if (!may_restart(call))
            return true;
        g_strlcpy(replication->orders.takes_from, stream->holder.id, STREAM_TEXT_SIZE);
        replication_order(replication);
        log_event(call->site->log, LOG_SUBSYSTEM, 0, "taking over from %s, as asked by %s", primary,
                  call->connection->user);
    } else if (!g_str_equal(replication->orders.takes_from, stream->holder.id)) {
        return refuse(call, g_strdup_printf("%s has taken over first, and this site is its standby",
                                            primary));
    }
    bool is_behind = replication->news.caught_up_at < call->site->now - SECOND;
    if (!takeover->asker || is_behind || *stream->handover)
        takeover->heeded_at = call->site->now;
    takeover->asker = call->connection;

    member_add_text(call->reply, "from", primary);
    if (is_behind)
        return answer(call, "waiting", "this standby to catch up");
    if (replication->news.beat_at < call->site->now - SECOND)
        return answer(call, "waiting", "the lease of the silent primary to run out");
    g_autofree char *there = g_strconcat("the primary, which waits for ", stream->handover, NULL);
    if (replication->news.beat_at < takeover->heeded_at + LONGEST_DISREGARD)
        return answer(call, "waiting", *stream->handover ? there : "the primary");
    return refuse(call, g_strdup_printf("%s is alive, but does not hand over. See \"txnmon "
                                        "health\" there; or stop it, and ask again",
                                        primary));
}

static bool go_on_alone(struct call *call, const char *reason)
{
    struct subsystem *subsystem = subsystem_of(call);
    const struct replicator_news *news = &subsystem->replication->news;
    g_autoptr(GError) error = NULL;
    if (news->is_alone)
        return refuse(call, g_strdup("this site already goes on alone"));
    if (news->link == LINK_JOINING && news->role.role != SITE_DEPOSED)
        return answer(call, "waiting", "the database");
    if (!may_restart(call))
        return true;
    if (!alone_check(call->site, subsystem->replication, &error))
        return refuse(call, g_strdup(error->message));
    g_free(subsystem->vouching);
    subsystem->vouching = g_strdup_printf("%s: %.300s", call->connection->user, reason);
    member_add_flag(call->reply, "may_lack_work", news->role.role != SITE_PRIMARY);
    return answer(call, "vouched", NULL);
}

bool takeover_ask(struct call *call)
{
    const struct replication *replication = subsystem_of(call)->replication;
    if (!replication)
        return call_refuse(call, TXNMON_REFUSED,
                           "this site has no \"replication\" in its reference data, so there is "
                           "nothing to take over");
    const struct replicator_news *news = &replication->news;
    if (call->site->mode >= MODE_STOPPING && !subsystem_of(call)->restarts)
        return refuse(call, g_strdup("this site is stopping; ask again when it has stopped"));
    if (member_text(call->request, "alone"))
        return go_on_alone(call, member_text(call->request, "alone"));
    if (news->role.role == SITE_DEPOSED) {
        g_autofree char *obstacle = replication_obstacle(replication);
        return refuse(call, g_strconcat(obstacle, ", which can then take over", NULL));
    }
    if (!store_is_following(call->site->store) && (news->is_alone || news->link == LINK_HOLDING))
        return answer(call, "primary", NULL);
    if (news->link == LINK_JOINING || news->link == LINK_BROKEN)
        return answer_broken(call);
    requests_of(call)->takeover.linked_at = call->site->now;
    if (news->role.role == SITE_PRIMARY || news->is_holder)
        return answer(call, "waiting", "this site to catch up and restart");
    if (!news->stream.is_complete)
        return refuse(
            call, g_strdup_printf("the database does not have all the work of %s, which has gone "
                                  "on alone or is still sending it. Let that site finish. If it "
                                  "is lost, " GO_ON_ALONE " goes on with what this one has",
                                  news->stream.holder.name));
    return call->site->mode == MODE_STARTED ? ask_primary(call) : answer(call, "stopped", NULL);
}

static bool is_handler(const struct dispatcher *dispatcher, struct connection *connection)
{
    if (!connection_is_own(connection))
        return false;
    const struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(dispatcher, &at));)
        if (worker->claim.active &&
            mark_is_on(connection->peer.pid, mark_of(dispatcher->site->lock.identity, worker->pid)))
            return true;
    return false;
}

/* One that waits for another transaction could never finish while no attempt begins. */
static bool has_waiting_handler(struct requests *requests)
{
    const struct subsystem *subsystem = requests->subsystem;
    struct takeover *takeover = &requests->takeover;
    if (subsystem->site->now < takeover->next_look)
        return takeover->has_waiting_handler;
    takeover->next_look = subsystem->site->now + BETWEEN_LOOKS;
    const GList *link = subsystem->server->all.head;
    while (link && !(((struct connection *)link->data)->waiting_calls > 0 &&
                     is_handler(subsystem->dispatcher, link->data)))
        link = link->next;
    return takeover->has_waiting_handler = link != NULL;
}

/* What a client has under way that attempts may go on beside; or NULL. */
static const char *find_request(struct requests *requests)
{
    if (maintenance_is_under_way(requests->subsystem->server))
        return "a backup, verify or export";
    if (requests->master_load || requests->repair)
        return requests->repair ? "a repair" : "a load";
    return has_waiting_handler(requests) ? "a handler that waits for other work" : NULL;
}

/* A batch that begins when all else is done is not waited for, or there might always be one. */
void takeover_step(struct requests *requests)
{
    struct subsystem *subsystem = requests->subsystem;
    if (!subsystem->replication)
        return;
    if (subsystem->site->handover < HANDOVER_IDLE)
        requests->takeover.busy_at = subsystem->site->now;
    const char *request = *subsystem->replication->news.successor ? find_request(requests) : NULL;
    if (!request && batch_began_by(requests, requests->takeover.busy_at))
        handover_step(subsystem, "a batch", false);
    else
        handover_step(subsystem, request, request != NULL);
}
