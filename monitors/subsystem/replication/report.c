#include "monitors/subsystem/replication/report.h"

#include "monitors/subsystem/replication/differences.h"
#include "txnlib/system/site.h"

/* A standby looks at the database twenty times in this. */
#define RECENT SECOND
/* And it reports at least twenty times in this. */
#define LONGEST_SILENCE (5 * SECOND)

enum {
    MOST_VOUCHINGS = 20,
    MOST_NAMED = 5, /* of the differences, in a sentence */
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

static json_object *parse(const char *text)
{
    return text ? json_tokener_parse(text) : NULL;
}

/* NULL for the last primary, while it may yet be restarting after a handover. */
static const char *state_of(json_object *row, json_object *about)
{
    bool is_silent = member_seconds(row, "silent_seconds") > LONGEST_SILENCE;
    if (member_flag(about, "deposed"))
        return is_silent ? "deposed" : NULL;
    if (about && !member_flag(about, "started"))
        return "stopped";
    return is_silent ? "silent" : "following";
}

/* Returns the greatest lag of those that follow. */
static int64_t add_standbys(json_object *standbys, const struct replication *replication,
                            const struct differences *differences)
{
    const struct replicator_news *news = &replication->news;
    bool knows = news->role.role == SITE_PRIMARY && !replication->cause;
    g_autoptr(json_object) rows = knows ? parse(news->standbys) : NULL;
    int64_t greatest = 0;
    for (size_t i = 0; i < member_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        int64_t lag = member_seconds(row, "lag_seconds");
        g_autoptr(json_object) about = parse(member_text(row, "about"));
        const char *state = state_of(row, about);
        if (!state)
            continue;
        json_object *standby = json_object_new_object();
        member_add_text(standby, "name", member_text(row, "name"));
        member_add_text(standby, "state", state);
        member_add_seconds(standby, "lag_seconds", lag);
        member_add_seconds(standby, "silent_seconds", member_seconds(row, "silent_seconds"));
        json_object_object_add(standby, "differences", differences_from(differences, about));
        json_object_array_add(standbys, standby);
        if (g_str_equal(state, "following"))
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

/* A commit that is only slow is no fault until clients are refused for it. */
static char *fault_of(const struct replication *replication)
{
    bool is_stuck = replication->news.role.role == SITE_PRIMARY && !replication->cause &&
                    replication_is_overdue(replication);
    return is_stuck ? replication_obstacle(replication) : g_strdup(replication->cause);
}

void replication_report(json_object *status, const struct replication *replication,
                        const struct differences *differences)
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
    int64_t standbys_lag =
        add_standbys(member_add_array(report, "standbys"), replication, differences);
    member_add_flag(report, "alone", news->is_alone);
    add_vouchings(member_add_array(report, "vouchings"), replication->site->store);
    g_autofree char *fault = fault_of(replication);
    member_add_text(report, "fault", fault);
    g_autoptr(json_object) about =
        news->role.role == SITE_STANDBY ? parse(news->primary_about) : NULL;
    json_object_object_add(report, "differences", differences_from(differences, about));
    member_add_flag(report, "refdata_mistakes", differences_found_mistakes(differences));
    int64_t lag = own_lag(replication);
    member_add_seconds(status, "lag_seconds", MAX(lag, standbys_lag));
    json_object_object_add(status, "replication", report);
}

unsigned replication_report_following(json_object *report)
{
    json_object *standbys = member_array(report, "standbys");
    unsigned count = 0;
    for (size_t i = 0; i < member_length(standbys); i++)
        count +=
            g_str_equal(member_text(json_object_array_get_idx(standbys, i), "state"), "following");
    return count;
}

char *replication_report_differences(json_object *report)
{
    json_object *names = member_array(report, "differences");
    size_t count = member_length(names);
    if (count == 0)
        return NULL;
    GString *text = g_string_new("this standby");
    if (member_text(report, "state"))
        g_string_printf(text, "the standby %s", member_text(report, "name"));
    g_string_append(text, " differs from the primary in its reference data or handlers: ");
    for (size_t i = 0; i < MIN(count, MOST_NAMED); i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "",
                               json_object_get_string(json_object_array_get_idx(names, i)));
    if (count > MOST_NAMED)
        g_string_append_printf(text, ", and %zu more", count - MOST_NAMED);
    return g_string_free(text, FALSE);
}

char *replication_report_mistakes(json_object *report)
{
    if (!member_flag(report, "refdata_mistakes"))
        return NULL;
    return g_strdup_printf(
        "this standby could not take over: its " SITE_REFDATA
        " has mistakes, or no longer names \"%s\" in \"replication\". Run \"txnmon check\"",
        member_text(report, "name"));
}

/* It takes `text`. */
static void add_warning(json_object *warnings, char *text)
{
    if (text)
        json_object_array_add(warnings, json_object_new_string(text));
    g_free(text);
}

void replication_report_warnings(json_object *warnings, json_object *report)
{
    add_warning(warnings, replication_report_mistakes(report));
    add_warning(warnings, replication_report_differences(report));
    json_object *standbys = member_array(report, "standbys");
    for (size_t i = 0; i < member_length(standbys); i++)
        add_warning(warnings,
                    replication_report_differences(json_object_array_get_idx(standbys, i)));
}
