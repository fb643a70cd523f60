#include "monitors/subsystem/requests/takeover.h"

/* A database that restarts within this ends no takeover. */
#define PATIENCE (3 * SECOND)
/* For how long a primary may beat without a word of handing over. */
#define LONGEST_DISREGARD (10 * SECOND)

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
    if (replication->news.beat_at < takeover->heeded_at + LONGEST_DISREGARD)
        return answer(call, "waiting", *stream->handover ? stream->handover : "the primary");
    return refuse(call, g_strdup_printf("%s is alive, but does not hand over. See \"txnmon "
                                        "health\" there; or stop it, and ask again",
                                        primary));
}

bool takeover_ask(struct call *call)
{
    const struct replication *replication = subsystem_of(call)->replication;
    if (!replication)
        return call_refuse(call, TXNMON_REFUSED,
                           "this site has no \"replication\" in its reference data, so there is "
                           "nothing to take over");
    const struct replicator_news *news = &replication->news;
    if (news->role.role == SITE_DEPOSED) {
        g_autofree char *obstacle = replication_obstacle(replication);
        return refuse(call, g_strconcat(obstacle, ", which can then take over", NULL));
    }
    if (call->site->mode >= MODE_STOPPING)
        return refuse(call, g_strdup("this site is stopping; ask again when it has stopped"));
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
