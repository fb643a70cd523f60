#include "monitors/subsystem/status/alerts.h"

#include <unistd.h>

#include "monitors/common/variables.h"
#include "monitors/subsystem/base/child.h"
#include "monitors/subsystem/status/faults.h"
#include "txnlib/store/disk/disk.h"
#include "txnlib/system/site.h"

/* A fault from before a start, such as a program that cannot open, takes a moment to show again. */
#define SETTLING (5 * SECOND)
#define CLOSING_PATIENCE (2 * SECOND)
#define SPACING (10 * SECOND)
#define FIRST_RETRY_DELAY SECOND
#define LONGEST_RETRY_DELAY (300 * SECOND)

enum {
    BURST = 20, /* how many alerts may run ahead of the spacing */
    MOST_PENDING = 1000,
};

struct alerts {
    struct site *site;
    const struct status_sources *sources;
    json_object *state;
    json_object *begun;   /* in that: the alert with which each fault began, by its key */
    json_object *pending; /* in that: the alerts to give */
    json_object *running; /* the one of those that the command has, or NULL */
    struct side_command *command;
    GHashTable *unseen;   /* the keys of faults from before the start that have not shown since */
    int64_t settled_at;   /* 0 before the first look */
    int64_t spaced_until; /* when the alerts so far would have been given, at SPACING */
    GHashTable *failed;   /* the keys of faults whose alerts wait until `retry_at` */
    int64_t retry_at;
    int64_t retry_delay;
};

static bool is_empty(json_object *state)
{
    return json_object_object_length(member_object(state, "begun")) == 0 &&
           member_length(member_array(state, "pending")) == 0;
}

static json_object *new_state(void)
{
    json_object *state = json_object_new_object();
    member_add_object(state, "begun");
    member_add_array(state, "pending");
    return state;
}

static void begin_afresh(struct alerts *alerts)
{
    json_object_put(alerts->state);
    alerts->state = new_state();
    alerts->begun = member_object(alerts->state, "begun");
    alerts->pending = member_array(alerts->state, "pending");
}

static bool is_in_file(const struct alerts *alerts, json_object *alert)
{
    return alerts->sources->replication && faults_scope(alert) != SCOPE_STORE;
}

/* Adds each alert of `from` to one state or the other. */
static void share_out(const struct alerts *alerts, json_object *from, json_object *for_file,
                      json_object *for_store)
{
    json_object *begun = member_object(from, "begun");
    json_object *pending = member_array(from, "pending");
    if (!begun)
        return;
    json_object_iter fault;
    json_object_object_foreachC(begun, fault)
    {
        json_object *to = is_in_file(alerts, fault.val) ? for_file : for_store;
        json_object_object_add(member_object(to, "begun"), fault.key, json_object_get(fault.val));
    }
    for (size_t i = 0; i < member_length(pending); i++) {
        json_object *alert = json_object_array_get_idx(pending, i);
        json_object *to = is_in_file(alerts, alert) ? for_file : for_store;
        json_object_array_add(member_array(to, "pending"), json_object_get(alert));
    }
}

/* If the file cannot be written, a restart repeats its alerts. */
static void save(struct alerts *alerts)
{
    struct store *store = alerts->site->store;
    g_autoptr(json_object) for_file = new_state();
    g_autoptr(json_object) for_store = new_state();
    share_out(alerts, alerts->state, for_file, for_store);
    const char *line = is_empty(for_store) ? NULL : member_line(for_store);
    g_autofree char *stored =
        store_is_following(store) ? NULL : store_variable(store, ALERTS_VARIABLE);
    if (g_strcmp0(line, stored) != 0)
        store_set_variable(store, ALERTS_VARIABLE, line);
    line = member_line(for_file);
    if (is_empty(for_file))
        unlink(SITE_ALERTS);
    else
        disk_write_file(NULL, SITE_ALERTS, (struct bytes){line, strlen(line)}, NULL);
}

struct alerts *alerts_open(const struct status_sources *sources)
{
    struct store *store = sources->site->store;
    struct alerts *alerts = g_new(struct alerts, 1);
    *alerts = (struct alerts){.site = sources->site, .sources = sources};
    g_autoptr(json_object) in_store =
        store_is_following(store) ? NULL : site_json_variable(store, ALERTS_VARIABLE);
    g_autoptr(json_object) in_file = json_object_from_file(SITE_ALERTS);
    begin_afresh(alerts);
    share_out(alerts, in_file, alerts->state, alerts->state);
    share_out(alerts, in_store, alerts->state, alerts->state);
    alerts->unseen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    alerts->failed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_object_iter fault;
    json_object_object_foreachC(alerts->begun, fault)
    {
        g_hash_table_add(alerts->unseen, g_strdup(fault.key));
    }
    return alerts;
}

/* A reload may spell the subject in another case. */
static char *key_of(json_object *fault)
{
    g_autofree char *key =
        g_strjoin(" ", member_text(fault, "fault"), member_text(fault, "subject"), NULL);
    return g_ascii_strdown(key, -1);
}

/* One line for people. */
static char *summarise(json_object *alert)
{
    bool cleared = g_strcmp0(member_text(alert, "event"), "clear") == 0;
    g_autofree char *line = g_strjoin(": ", cleared ? "cleared" : member_text(alert, "severity"),
                                      member_text(alert, "message"), NULL);
    return log_escape(line);
}

/* Of a fault that comes and goes faster than it can be told, at most two alerts wait. */
static void enqueue(struct alerts *alerts, const char *key, json_object *alert)
{
    size_t waiting = 0;
    size_t last = 0;
    for (size_t i = 0; i < member_length(alerts->pending); i++) {
        json_object *other = json_object_array_get_idx(alerts->pending, i);
        g_autofree char *other_key = key_of(other);
        if (other != alerts->running && strcmp(key, other_key) == 0) {
            waiting++;
            last = i;
        }
    }
    if (waiting < 2)
        json_object_array_add(alerts->pending, json_object_get(alert));
    else
        json_object_array_del_idx(alerts->pending, last, 1);
}

/* False if there is no room, or no certainty. A later look finds the same change, if it lasts. */
static bool note_change(struct alerts *alerts, const char *key, json_object *fault, bool begins)
{
    if (member_length(alerts->pending) >= MOST_PENDING ||
        !faults_are_known(alerts->sources, faults_scope(fault)))
        return false;
    int64_t now = clock_wall();
    g_autofree char *site = g_utf8_make_valid(alerts->site->path, -1);
    g_autoptr(json_object) alert = NULL;
    json_object_deep_copy(fault, &alert, NULL);
    member_add_text(alert, "event", begins ? "begin" : "clear");
    member_add_text(alert, "site", site);
    member_add_time(alert, "began_at", begins ? now : member_time(fault, "began_at"));
    member_add_time(alert, "cleared_at", begins ? 0 : now);
    enqueue(alerts, key, alert);
    g_autofree char *summary = summarise(alert);
    if (is_in_file(alerts, alert))
        log_at_once(alerts->site->log, "%s", summary);
    else
        log_event(alerts->site->log, LOG_SUBSYSTEM, 0, "%s", summary);

    if (begins)
        json_object_object_add(alerts->begun, key, json_object_get(alert));
    else
        json_object_object_del(alerts->begun, key);
    return true;
}

static bool note_changes(struct alerts *alerts, json_object *faults)
{
    bool changed = false;
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < member_length(faults); i++) {
        json_object *fault = json_object_array_get_idx(faults, i);
        char *key = key_of(fault);
        if (!member_object(alerts->begun, key))
            changed |= note_change(alerts, key, fault, true);
        g_hash_table_remove(alerts->unseen, key);
        g_hash_table_add(present, key);
    }
    /* This form of the loop lets a member be removed. */
    json_object_object_foreach(alerts->begun, name, begun)
    {
        bool may_show =
            alerts->site->now < alerts->settled_at && g_hash_table_contains(alerts->unseen, name);
        if (!may_show && !g_hash_table_contains(present, name))
            changed |= note_change(alerts, name, begun, false);
    }
    return changed;
}

void alerts_look(struct alerts *alerts)
{
    if (alerts->site->mode != MODE_STARTED || !alerts->site->refdata->alert)
        return;
    if (!alerts->settled_at)
        alerts->settled_at = alerts->site->now + SETTLING;
    g_autoptr(json_object) faults = faults_find(alerts->sources, alerts->site->refdata->max_wait);
    if (note_changes(alerts, faults))
        save(alerts);
}

/* Nobody hears of work that the database may never get. */
static bool must_wait(const struct alerts *alerts, json_object *alert)
{
    return store_is_stalled(alerts->site->store) && !is_in_file(alerts, alert);
}

/* A failed alert holds back the later ones of its own fault, and no others. */
static json_object *next_alert(struct alerts *alerts)
{
    if (site_reached(alerts->site, alerts->retry_at))
        g_hash_table_remove_all(alerts->failed);
    for (size_t i = 0; i < member_length(alerts->pending); i++) {
        json_object *alert = json_object_array_get_idx(alerts->pending, i);
        g_autofree char *key = key_of(alert);
        if (!g_hash_table_contains(alerts->failed, key) && !must_wait(alerts, alert))
            return alert;
    }
    return NULL;
}

static void start_command(struct alerts *alerts)
{
    json_object *alert = next_alert(alerts);
    if (!alert)
        return;
    if (!is_in_file(alerts, alert))
        site_commit(alerts->site); /* nobody hears of what a crash could undo */
    if (must_wait(alerts, alert))
        return;
    alerts->running = alert;
    g_autofree char *input = g_strconcat(member_line(alert), "\n", NULL);
    g_autofree char *summary = summarise(alert);
    struct side_command_request request = {
        .arguments = alerts->site->refdata->alert,
        .variables = (const char *[]){"TXNMON_SUMMARY", summary, NULL},
        .input = input,
        .timeout = alerts->site->refdata->alert_timeout,
    };
    alerts->spaced_until = MAX(alerts->spaced_until, alerts->site->now) + SPACING;
    alerts->command = side_command_start(alerts->site, &request);
}

static void note_failure(struct alerts *alerts)
{
    if (g_hash_table_size(alerts->failed) == 0) {
        alerts->retry_delay =
            CLAMP(2 * alerts->retry_delay, FIRST_RETRY_DELAY, LONGEST_RETRY_DELAY);
        alerts->retry_at = alerts->site->now + alerts->retry_delay;
    }
    g_hash_table_add(alerts->failed, key_of(alerts->running));
}

static void note_success(struct alerts *alerts)
{
    size_t at = 0;
    while (json_object_array_get_idx(alerts->pending, at) != alerts->running)
        at++;
    json_object_array_del_idx(alerts->pending, at, 1);
    alerts->retry_at = alerts->retry_delay = 0; /* the command works again */
    save(alerts);
}

static void end_command(struct alerts *alerts)
{
    const char *failure = side_command_failure(alerts->command);
    g_autofree char *output = g_strstrip(g_strdup(side_command_output(alerts->command)));
    g_autofree char *summary = summarise(alerts->running);
    log_event(alerts->site->log, LOG_SUBSYSTEM, 0, "the alert command for \"%.200s\" %s%s%s",
              summary, failure ? failure : "succeeded", *output ? "; it said: " : "", output);
    if (failure)
        note_failure(alerts);
    else
        note_success(alerts);
    g_clear_pointer(&alerts->command, side_command_free);
    alerts->running = NULL;
}

void alerts_step(struct alerts *alerts)
{
    if (alerts->command && side_command_step(alerts->command))
        end_command(alerts);
    if (alerts->command || alerts->site->mode != MODE_STARTED || is_empty(alerts->state))
        return;
    if (!alerts->site->refdata->alert) {
        begin_afresh(alerts);
        save(alerts);
    } else if (member_length(alerts->pending) > 0 &&
               site_reached(alerts->site, alerts->spaced_until - (BURST - 1) * SPACING)) {
        start_command(alerts);
    }
}

void alerts_close(struct alerts *alerts)
{
    if (alerts->command && side_command_await(alerts->command, CLOSING_PATIENCE)) {
        end_command(alerts);
        site_commit(alerts->site);
    } else if (alerts->command) {
        log_event(alerts->site->log, LOG_SUBSYSTEM, 0,
                  "the alert command was cut short, and runs again at the next start");
        side_command_free(alerts->command);
    }
    g_hash_table_unref(alerts->unseen);
    g_hash_table_unref(alerts->failed);
    json_object_put(alerts->state);
    g_free(alerts);
}
