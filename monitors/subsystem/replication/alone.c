#include "monitors/subsystem/replication/alone.h"

/* A live primary beats several times within this. */
#define LONGEST_WATCH SECOND
#define BETWEEN_LOOKS (50 * MILLISECOND)

static bool is_beating(struct database *database, struct stream *stream)
{
    const uint64_t beat = stream->beat;
    int64_t until = clock_steady() + LONGEST_WATCH;
    while (stream->lease > 0 && stream->beat == beat && clock_steady() < until) {
        g_usleep(BETWEEN_LOOKS);
        if (!stream_read(database, stream, NULL))
            return false;
    }
    return stream->beat != beat;
}

static bool check_stream(struct database *database, const char *name, const struct role_file *role,
                         GError **error)
{
    struct stream stream = {.name = name};
    if (!stream_read(database, &stream, NULL))
        return true;
    if (is_beating(database, &stream))
        return stream_refuse(database, error,
                             "shows that %s is alive as the primary of \"%s\", so this site cannot "
                             "go on alone. \"txnmon start --standby\" follows that one",
                             stream.holder.name, name);
    if (role->role == SITE_DEPOSED && stream.is_complete)
        return stream_refuse(database, error,
                             "has all the work of \"%s\", so --alone is not needed. Run \"txnmon "
                             "start --standby\", and then \"txnmon takeover\"",
                             name);
    return true;
}

/* Whether the site is the primary, or can become it, with the database. */
static bool has_no_need(const struct replicator_news *news)
{
    if (news->link == LINK_BROKEN || news->role.role == SITE_DEPOSED)
        return false;
    return news->role.role == SITE_PRIMARY || news->stream.is_complete;
}

bool alone_check(const struct site *site, const struct replication *replication, GError **error)
{
    const struct replication_settings *settings = &site->refdata->replication;
    struct role_file role;
    if (!role_read(&role, error))
        return false;
    g_autoptr(Database) database =
        settings->name ? database_open(settings->database, -1, NULL) : NULL;
    if (!database)
        return true;
    if (replication && has_no_need(&replication->news))
        return stream_refuse(database, error, "answers, so --alone is not needed: %s",
                             role.role == SITE_STANDBY
                                 ? "\"txnmon takeover\" makes this site the primary"
                                 : "this site is the primary");
    bool is_renamed = role.exists && !g_str_equal(role.name, settings->name);
    return check_stream(database, settings->name, &role, error) &&
           (!is_renamed || check_stream(database, role.name, &role, error));
}
