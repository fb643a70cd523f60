#include "monitors/subsystem/replication/report.h"

/* A standby looks at the database twenty times in this. */
#define RECENT SECOND
/* And it reports at least twenty times in this. */
#define LONGEST_SILENCE (5 * SECOND)

enum {
    MOST_VOUCHINGS = 20,
};

static int64_t own_lag(const struct replication *replication)
{
    const struct replicator_news *news = &replication->news;
    int64_t now = clock_steady();
    if (news->role.role == SITE_DEPOSED)
        return clock_wall() - journal_end(store_journal(replication->site->store))->time;
    if (news->role.role == SITE_PRIMARY)
        return replication->lost_step_at ? now - replication->lost_step_at : 0;
    bool is_current = news->link == LINK_FOLLOWING && !news->is_behind &&
                      replication->applied_at > MAX(now - RECENT, 0);
    return is_current ? 0 : now - MAX(replication->applied_at, replication->opened_at);
}

/* Returns the greatest lag of those that are not silent. */
static int64_t add_standbys(json_object *standbys, const struct replication *replication)
{
    const struct replicator_news *news = &replication->news;
    bool knows = news->link == LINK_HOLDING && news->standbys;
    g_autoptr(json_object) rows = knows ? json_tokener_parse(news->standbys) : NULL;
    int64_t greatest = 0;
    for (size_t i = 0; i < member_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        int64_t lag = member_seconds(row, "lag_seconds");
        int64_t silence = member_seconds(row, "silent_seconds");
        json_object *standby = json_object_new_object();
        member_add_text(standby, "name", member_text(row, "name"));
        member_add_text(standby, "state", silence > LONGEST_SILENCE ? "silent" : "following");
        member_add_seconds(standby, "lag_seconds", lag);
        member_add_seconds(standby, "silent_seconds", silence);
        json_object_array_add(standbys, standby);
        if (silence <= LONGEST_SILENCE)
            greatest = MAX(greatest, lag);
    }
    return greatest;
}

static void add_vouchings(json_object *vouchings, struct store *store)
{
    g_auto(GStrv) times = store_variable_names(store, VOUCHING_PREFIX);
    guint count = g_strv_length(times);
    for (char **time = times + count - MIN(count, MOST_VOUCHINGS); *time; time++) {
        g_autofree char *name = g_strconcat(VOUCHING_PREFIX, *time, NULL);
        g_autofree char *text = store_variable(store, name);
        json_object *vouching = json_object_new_object();
        member_add_text(vouching, "at", *time);
        member_add_text(vouching, "message", text);
        json_object_array_add(vouchings, vouching);
    }
}

void replication_report(json_object *status, const struct replication *replication)
{
    member_add_text(status, "role", replication ? role_name(replication->news.role.role) : NULL);
    if (!replication) {
        json_object_object_add(status, "lag_seconds", NULL);
        json_object_object_add(status, "replication", NULL);
        return;
    }
    const struct replicator_news *news = &replication->news;
    json_object *report = json_object_new_object();
    member_add_text(report, "name", news->role.name);
    member_add_text(report, "primary", *news->role.holder.name ? news->role.holder.name : NULL);
    int64_t standbys_lag = add_standbys(member_add_array(report, "standbys"), replication);
    member_add_flag(report, "alone", news->is_alone);
    add_vouchings(member_add_array(report, "vouchings"), replication->site->store);
    member_add_text(report, "fault", replication->cause);
    int64_t lag = own_lag(replication);
    member_add_seconds(status, "lag_seconds", MAX(lag, standbys_lag));
    json_object_object_add(status, "replication", report);
}
