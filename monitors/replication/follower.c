#include "monitors/replication/follower.h"

#include "monitors/replication/holder.h"

#define POLL_INTERVAL (50 * MILLISECOND)

struct follower {
    struct replicator *replicator;
    int64_t began_at;
    int64_t next_report;
    uint64_t first_beat; /* that a primary saw, while it waited for its own old lease to end */
    char *about;         /* as the database has it */
    bool has_asked;      /* for a takeover, in its last report */
};

static void follower_clear(struct follower *follower)
{
    g_free(follower->about);
}

typedef struct follower Follower;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Follower, follower_clear)

/* Whether a primary may get the stream back, once the lease of its holder has run out. */
static bool is_reclaimable(const struct follower *follower)
{
    const struct replicator *replicator = follower->replicator;
    const char *holder = replicator->stream.holder.id;
    bool was_own = g_str_equal(holder, replicator->self.id) ||
                   (replicator->role.is_alone && g_str_equal(holder, replicator->role.holder.id));
    return was_own && !replicator->has_held && replicator->stream.beat == follower->first_beat;
}

static bool note_holder(struct replicator *replicator, enum site_role role, GError **error)
{
    const struct participant *holder = &replicator->stream.holder;
    if (role == replicator->role.role && g_str_equal(holder->id, replicator->role.holder.id))
        return true;
    replicator->role.role = role;
    replicator->role.holder = *holder;
    replicator->role.has_handed_over = replicator->role.is_alone = false;
    return exchange_save_role(replicator, error);
}

/* The request lapses if another standby gets there first. */
static bool wants_takeover(const struct replicator *replicator)
{
    return g_str_equal(replicator->copy.takes_from, replicator->stream.holder.id);
}

static void publish_stream(struct replicator *replicator, bool is_holder)
{
    EXCHANGE_LOCK(replicator);
    if (replicator->stream.beat != replicator->news.stream.beat)
        replicator->news.beat_at = clock_steady();
    replicator->news.stream = replicator->stream;
    replicator->news.is_holder = is_holder;
    exchange_announce(replicator);
}

/* It is a write, so it also fails while the primary's would wait for a synchronous replica. */
static bool report(struct follower *follower, GError **error)
{
    struct replicator *replicator = follower->replicator;
    bool is_new = g_strcmp0(follower->about, replicator->copy.about) != 0;
    struct standby_report report = {&replicator->self,
                                    .about = is_new ? replicator->copy.about : ""};
    g_free(follower->about);
    follower->about = g_strdup(replicator->copy.about);
    g_mutex_lock(&replicator->mutex);
    report.block = replicator->end.block;
    if (report.block < replicator->stream.last.block)
        report.lag = clock_steady() - MAX(replicator->news.caught_up_at, follower->began_at);
    g_mutex_unlock(&replicator->mutex);
    report.wants_takeover = wants_takeover(replicator) && (follower->has_asked || !report.lag);
    follower->has_asked = report.wants_takeover;
    follower->next_report = clock_steady() + exchange_interval(replicator);

    char *about = stream_report(replicator->database, &replicator->stream, &report, error);
    EXCHANGE_LOCK(replicator);
    g_free(replicator->news.primary_about);
    replicator->news.primary_about = about;
    return about != NULL;
}

static bool is_due(const struct replicator *replicator)
{
    const struct stream *stream = &replicator->stream;
    const struct replicator_orders *orders = &replicator->copy;
    if (!orders->is_started || !stream->is_complete)
        return false;
    /* A successor may give up just as the primary hands over. */
    bool takes_back = replicator->role.has_handed_over && !*stream->successor;
    return wants_takeover(replicator) || takes_back
               ? silence_outlasts(&replicator->silence, stream->lease)
               : silence_is_too_long(&replicator->silence, stream->lease, orders->takeover_after);
}

static bool follow(struct follower *follower, int64_t asked_at, GError **error)
{
    struct replicator *replicator = follower->replicator;
    bool is_all = false;
    if (!exchange_pull(replicator, &is_all, error) || !note_holder(replicator, SITE_STANDBY, error))
        return false;
    bool takes = is_all && is_due(replicator);
    if ((takes || clock_steady() >= follower->next_report ||
         (is_all && follower->has_asked != wants_takeover(replicator))) &&
        !report(follower, error))
        return false;
    if (is_all) {
        EXCHANGE_LOCK(replicator);
        replicator->news.caught_up_at = asked_at;
        exchange_announce(replicator);
    }
    /* If the report was slow, the next reading breaks the silence. */
    return !takes || clock_steady() - asked_at > exchange_lease(replicator) / 2 ||
           stream_take(replicator->database, &replicator->stream, &replicator->self,
                       exchange_lease(replicator), error);
}

static bool check_is_own_site(struct replicator *replicator, GError **error)
{
    const struct stream *stream = &replicator->stream;
    g_mutex_lock(&replicator->mutex);
    bool is_own = stream->last.site == replicator->end.site;
    g_mutex_unlock(&replicator->mutex);
    if (!stream->id && replicator->role.role == SITE_PRIMARY)
        return holder_refuse_loss(replicator, error);
    if (!stream->id)
        return stream_refuse(replicator->database, error,
                             "has lost the entries of \"%s\", or is not the primary's",
                             stream->name);
    return is_own ||
           stream_refuse(replicator->database, error,
                         "holds another site's journal as \"%s\", that of %s. To follow that site, "
                         "run \"txnmon start --standby\"; or give this one its own \"name\"",
                         stream->name, stream->holder.name);
}

/* A command that was typed on a standby before its first start may have made the stream. */
static bool may_create(const struct replicator *replicator)
{
    const struct stream *stream = &replicator->stream;
    bool is_unused = stream->beat == 0 && stream->last.last_id == 0 && stream->last.last_load == 0;
    return replicator->role.role == SITE_PRIMARY && !replicator->role.is_replicated &&
           (!stream->id || (is_unused && !g_str_equal(stream->holder.id, replicator->self.id) &&
                            replicator->copy.is_started));
}

bool follower_run(struct replicator *replicator, GError **error)
{
    struct stream *stream = &replicator->stream;
    g_auto(Follower) follower = {replicator, clock_steady(), .first_beat = UINT64_MAX};
    for (int64_t pause = 0; exchange_pause(replicator, pause);) {
        int64_t asked_at = clock_steady();
        if (!stream_read(replicator->database, stream, error))
            return false;
        pause = 0;
        if (may_create(replicator)) {
            if (!holder_create(replicator, error))
                return false;
            continue;
        }
        if (!check_is_own_site(replicator, error))
            return false;
        bool is_holder = g_str_equal(stream->holder.id, replicator->self.id) &&
                         g_str_equal(stream->holder.place, replicator->self.place);
        publish_stream(replicator, is_holder);
        if (is_holder)
            return true;

        silence_note(&replicator->silence, stream->beat, stream->lease, asked_at, clock_steady());
        follower.first_beat = MIN(follower.first_beat, stream->beat);
        if (replicator->role.role == SITE_STANDBY) {
            if (!follow(&follower, asked_at, error))
                return false;
        } else if (holder_finds_loss(replicator)) {
            return holder_refuse_loss(replicator, error); /* an old dump names an old holder */
        } else if (!is_reclaimable(&follower)) {
            note_holder(replicator, SITE_DEPOSED, error);
            return false;
        } else if (silence_outlasts(&replicator->silence, stream->lease)) {
            if (!stream_take(replicator->database, stream, &replicator->self,
                             exchange_lease(replicator), error))
                return false;
            continue;
        }
        exchange_set_link(replicator, LINK_FOLLOWING, NULL);
        pause = POLL_INTERVAL;
    }
    return false;
}
