/* INITIATE/CANCEL MONITORS, where the menu opens. A row's item is its entry of `status`. */
#include <inttypes.h>

#include "tools/display/format.h"
#include "tools/display/monitor_report.h"
#include "tools/display/role_report.h"
#include "tools/menu/panels/panels.h"
#include "tools/operations/monitors.h"
#include "tools/operations/subsystem.h"

static const struct column columns[] = {
    {.heading = "Monitor", .least = 16},
    {.heading = "Description", .least = 11, .spare = 2},
    {.heading = "Kind", .spare = 1},
    {.heading = "Status"},
    {.heading = ">Workers|Wrk"},
    {.heading = ">Waiting|Wait"},
    {.heading = ">Running|Run"},
    {.heading = ">Failed|Fail"},
    {.heading = ">Oldest"},
    {.heading = ">Last"},
    {0},
};

static enum tone tone_of(json_object *monitor)
{
    if (subsystem_says(monitor, "status", "error"))
        return TONE_BAD;
    if (subsystem_says(monitor, "status", "started"))
        return TONE_GOOD;
    bool at_rest =
        subsystem_says(monitor, "status", "stopped") && !member_count(monitor, "waiting");
    return at_rest ? TONE_PLAIN : TONE_WARNING;
}

static void add_row(struct sheet *sheet, json_object *status, json_object *monitor)
{
    const char *shown = role_report_status(status, monitor);
    sheet_row(sheet, member_text(monitor, "name"), monitor);
    sheet_add(sheet, member_text(monitor, "name"));
    sheet_add(sheet, member_text(monitor, "description"));
    sheet_add(sheet, member_text(monitor, "kind"));
    sheet_add(sheet, shown);
    sheet_tone(sheet, g_str_equal(shown, "standby") ? TONE_PLAIN : tone_of(monitor));
    if (subsystem_is_service(monitor))
        return;
    sheet_add_count(sheet, member_length(member_array(monitor, "workers")));
    sheet_add_count(sheet, member_count(monitor, "waiting"));
    sheet_add_count(sheet, member_count(monitor, "running"));
    uint64_t failed = member_count(monitor, "failed") + member_count(monitor, "in_doubt");
    sheet_add_count(sheet, failed);
    sheet_tone(sheet, failed > 0 ? TONE_BAD : TONE_PLAIN);
    sheet_take(sheet, format_age(member_time(monitor, "oldest_waiting_at")));
    sheet_take(sheet, format_age(member_time(monitor, "last_finished_at")));
}

static void add_link(struct sheet *sheet, json_object *link)
{
    uint64_t requests = member_count(link, "requests");
    g_autofree char *age = format_age(member_time(link, "last_traffic_at"));
    sheet_line(sheet, TONE_PLAIN, "      %s: %" PRIu64 " request%s, %" PRIu64 " outstanding%s%s",
               member_text(link, "state"), requests, format_plural(requests),
               member_count(link, "outstanding"), age ? ", quiet for " : "", age ? age : "");
}

/* Under its row, what the columns cannot say. */
static void add_warnings(struct sheet *sheet, json_object *monitor)
{
    json_object *link = member_object(monitor, "link");
    if (link)
        add_link(sheet, link);
    if (member_text(monitor, "cause"))
        sheet_line(sheet, TONE_BAD, "      %s", member_text(monitor, "cause"));
    else if (member_text(link, "fault"))
        sheet_line(sheet, TONE_BAD, "      %s", member_text(link, "fault"));
    if (member_flag(monitor, "queue_held"))
        sheet_line(sheet, TONE_WARNING, "      %s is held", format_queue_name(monitor));
    g_auto(GStrv) notes = member_texts(monitor, "notes");
    for (char **note = notes; note && *note; note++)
        sheet_line(sheet, TONE_WARNING, "      %s", *note);
}

static void add_role(void *sheet, enum role_line kind, const char *text)
{
    static const enum tone tones[] = {
        [ROLE_LINE_PLAIN] = TONE_PLAIN,
        [ROLE_LINE_WARNING] = TONE_WARNING,
        [ROLE_LINE_CRITICAL] = TONE_BAD,
    };
    sheet_heading(sheet, tones[kind], "%s", text);
}

static void add_headings(struct sheet *sheet, json_object *status)
{
    g_autofree char *full_disk = format_full_disk(status);
    const char *date = member_text(status, "business_date");
    size_t warnings = member_length(member_array(status, "warnings"));
    bool may_initiate = !member_text(status, "role") || subsystem_says(status, "role", "primary");
    if (subsystem_says(status, "subsystem", "stopped") && may_initiate)
        sheet_heading(sheet, TONE_PLAIN, "The subsystem is stopped, on %s. Press s to start it.",
                      date);
    else
        sheet_heading(sheet, TONE_PLAIN, "The subsystem is %s. The business date is %s.",
                      member_text(status, "subsystem"), date);
    role_report(status, add_role, sheet);
    g_autofree char *journal = format_journal(status);
    sheet_heading(sheet, TONE_PLAIN, "%s", journal);
    if (full_disk)
        sheet_heading(sheet, TONE_BAD, "%s", full_disk);
    if (warnings > 0)
        sheet_heading(sheet, TONE_WARNING, "The reference data has %zu warning%s.", warnings,
                      format_plural(warnings));
    FOR_EACH_ITEM (queue, member_array(status, "unattended")) {
        g_autofree char *left = format_left(queue);
        sheet_heading(sheet, TONE_WARNING, "%s has no monitor, and %s left.",
                      format_queue_name(queue), left);
    }
}

static bool fetch(const struct inquiry *inquiry, struct sheet *sheet, GError **error)
{
    g_autoptr(json_object) status = connection_ask_for(inquiry->connection, "status", error);
    if (!status)
        return false;
    add_headings(sheet, status);
    g_autoptr(json_object) monitors = subsystem_supervised(status);
    FOR_EACH_ITEM (monitor, monitors) {
        add_row(sheet, status, monitor);
        add_warnings(sheet, monitor);
    }
    sheet_set_traffic(sheet, "accepted", member_count(status, "accepted"), "finished",
                      member_count(status, "finished"));
    return true;
}

static GStrv names_of(json_object *monitors)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    FOR_EACH_ITEM (monitor, monitors)
        g_strv_builder_add(names, member_text(monitor, "name"));
    return g_strv_builder_end(names);
}

static bool initiate(const struct action *action, GError **error)
{
    g_auto(GStrv) names = names_of(action->items);
    g_autoptr(json_object) monitors =
        monitors_initiate(action->connection, (const char *const *)names, error);
    if (!monitors || !monitor_report_check_started(monitors, error))
        return false;
    g_autofree char *list = g_strjoinv(", ", names);
    g_string_printf(action->message, "Initiated %s.", list);
    return true;
}

static void ask_way(struct form *form)
{
    form_line(form, TONE_PLAIN, "Choose how to stop, and press Enter.");
    form_gap(form);
    form_choice(form, "way", "shutdown", "Shutdown    Finish all that was accepted before now");
    form_choice(form, "way", "night", "Night       Finish later arrivals too, until none is left");
    form_choice(form, "way", "immediate", "Immediate   Finish only the transaction in hand");
    form_gap(form);
    form_line(form, TONE_PLAIN,
              "Nothing is lost: what is left waits until the monitor is next initiated. No way "
              "waits for held, blocked or delayed work.");
}

static bool ask_cancel(const struct action *action, struct form *form, G_GNUC_UNUSED GError **error)
{
    form_title(form, "CONFIRM CANCEL OF MONITORS");
    bool has_monitor = false;
    FOR_EACH_ITEM (monitor, action->items) {
        g_autofree char *state = monitor_report_describe(monitor, true);
        form_line(form, TONE_STRONG, "%s", state);
        has_monitor |= !subsystem_is_service(monitor);
    }
    form_gap(form);
    if (!has_monitor) {
        form_line(form, TONE_PLAIN,
                  "Press Enter to send SIGTERM. What is left after the grace time is killed.");
        return true;
    }
    ask_way(form);
    return true;
}

/* It does not wait for them to stop: the list shows them draining. */
static bool cancel(const struct action *action, GError **error)
{
    g_auto(GStrv) names = names_of(action->items);
    const char *way = member_text(action->answers, "way");
    g_autoptr(json_object) monitors =
        monitors_cancel(action->connection, (const char *const *)names, way, NULL, error);
    if (!monitors)
        return false;
    g_autofree char *list = g_strjoinv(", ", names);
    if (way)
        g_string_printf(action->message, "Cancelled %s (%s).", list, way);
    else
        g_string_printf(action->message, "Cancelled %s.", list);
    return true;
}

static bool start(const struct action *action, GError **error)
{
    g_autoptr(json_object) reply = subsystem_start(action->connection, "autostart", error);
    g_autoptr(json_object) status = reply ? subsystem_await_ready(action->connection, error) : NULL;
    if (!status)
        return false;
    g_string_printf(action->message, "The subsystem is %sstarted (pid %" PRIu64 ").",
                    member_flag(reply, "already") ? "already " : "", member_count(status, "pid"));
    return true;
}

static bool ask_stop(const struct action *action, struct form *form, GError **error)
{
    g_autoptr(json_object) status = connection_ask_for(action->connection, "status", error);
    if (!status)
        return false;
    if (subsystem_says(status, "subsystem", "stopped"))
        return failure_set(error, FAILURE_REFUSED, "the subsystem is already stopped");
    form_title(form, "CONFIRM STOP OF THE SUBSYSTEM");
    form_line(form, TONE_STRONG, "This stops every monitor, service and scheduled job.");
    form_gap(form);
    ask_way(form);
    return true;
}

static bool stop(const struct action *action, GError **error)
{
    const char *way = member_text(action->answers, "way");
    struct subsystem_ending ending;
    if (!subsystem_stop(action->connection, way, &ending, error))
        return false;
    json_object_put(ending.status);
    g_string_printf(action->message, "Stopped the subsystem (%s).", way);
    return true;
}

static const struct panel *display_of(json_object *monitor)
{
    return member_object(monitor, "link") ? &link_panel : &monitor_panel;
}

static const struct panel_option options[] = {
    {.key = '1', .label = "Initiate", .act = initiate},
    {.key = '4', .label = "Cancel", .ask = ask_cancel, .act = cancel},
    {.key = '5', .label = "Display", .opens = &monitor_panel, .picks = display_of},
    {.key = '6', .label = "Queue/file", .opens = &queue_panel},
    {.key = '7', .label = "Log", .opens = &log_panel},
    {0},
};

static const struct panel_option keys[] = {
    {'f', 6, "Failed", .opens = &failed_panel},
    {'m', 7, "Master files", .opens = &files_panel},
    {'c', 8, "Messages", .opens = &messages_panel},
    {'l', 9, "Log", .opens = &log_panel},
    {'n', 10, "N36/N37", .opens = &n36_panel},
    {'j', .label = "Jobs", .opens = &jobs_panel},
    {'w', .label = "Flows", .opens = &flows_panel},
    {'k', .label = "Locks", .opens = &locks_panel},
    {'s', .label = "Start", .act = start},
    {'t', .label = "Stop", .ask = ask_stop, .act = stop},
    {0},
};

const struct panel opening_panel = {
    .title = "INITIATE/CANCEL MONITORS",
    .columns = columns,
    .options = options,
    .keys = keys,
    .help = "Each row is a monitor. A multi-transaction monitor serves a message queue, and a "
            "single-transaction monitor reads one transaction file. Services come last.\n"
            "Type an option beside any number of rows, and press Enter.\n"
            "  1 initiates the monitor, and starts the subsystem if that is stopped.\n"
            "  4 cancels it, after asking which of the three ways to stop.\n"
            "  5 displays its workers, or the connection of a line or a bridge.\n"
            "  6 lists the unfinished work of its queue or file.\n"
            "  7 shows its log.\n"
            "The key s starts the subsystem, and t stops it after asking how.\n"
            "The columns, with their short headings:\n"
            "  Workers (Wrk)   processes that run its programs now\n"
            "  Waiting (Wait)  transactions not begun, blocked and delayed ones too\n"
            "  Running (Run)   transactions in hand\n"
            "  Failed (Fail)   failed and in-doubt transactions, which need an operator\n"
            "  Oldest          the age of the oldest waiting transaction\n"
            "  Last            the time since one last finished\n"
            "The graph gains a column at the right every two seconds: transactions accepted above "
            "the line, and finished below it. The tallest bar stands for the peak rate.",
    .fetch = fetch,
};
