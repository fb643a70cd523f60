/* txnmon end-of-day: the nightly routine. */
#include "tools/cli/common/interruption.h"
#include "tools/cli/common/listing.h"
#include "tools/display/monitor_report.h"
#include "tools/display/output.h"
#include "tools/display/progress.h"
#include "tools/operations/maintenance.h"
#include "tools/operations/subsystem.h"
#include "txnlib/system/clock.h"

#define HOW_TO_CONTINUE "run \"txnmon end-of-day\" again to continue it"

/*
 * Begins one, or takes up the unfinished one, for as long as the connection lasts. Gives the new
 * reply to `end_of_day_attend`. With `abandon`, its next step is the last, and none is begun.
 */
static json_object *end_of_day_attend(struct connection *connection, bool abandon, GError **error)
{
    g_autoptr(json_object) request = connection_request("end_of_day_attend");
    member_add_flag(request, "abandon", abandon);
    return connection_ask(connection, request, error);
}

static void show_step(json_object *reply)
{
    json_object *progress = member_object(reply, "progress");
    const char *subject = member_text(reply, "waits_for");
    g_autofree char *step = g_strjoin(" ", member_text(progress, "step"), subject, NULL);
    progress_count(g_intern_string(step), member_count(reply, "left"), 0);
}

/* Does the long task that `reply` asks for, if any, and puts its result in the next request. */
static bool do_task(struct connection *connection, json_object *reply, json_object *request,
                    GError **error)
{
    if (member_text(reply, "back_up")) {
        g_autoptr(json_object) result =
            maintenance_backup(connection, member_text(reply, "back_up"), NULL, error);
        return result != NULL;
    }
    if (!member_flag(reply, "purge"))
        return true;
    struct purge_result result;
    if (!maintenance_purge(connection, PURGE_BY_SETTING, false, &result, error))
        return false;
    member_add_count(member_add_object(request, "purged"), "transactions", result.transactions);
    return true;
}

/* Gives the new reply to `end_of_day_advance` in which it has finished, or has a cause to stop. */
static json_object *end_of_day_run(struct connection *connection, bool force, GError **error)
{
    g_autoptr(json_object) started = subsystem_start(connection, "resume", error);
    if (!started)
        return NULL;
    g_autoptr(json_object) request = connection_request("end_of_day_advance");
    member_add_flag(request, "force", force);
    for (int64_t pause = 0;; connection_pause(&pause)) {
        g_autoptr(json_object) reply = connection_change(connection, request, error);
        if (!reply)
            return NULL;
        if (member_flag(reply, "finished") ||
            member_text(member_object(reply, "progress"), "cause"))
            return g_steal_pointer(&reply);
        show_step(reply);
        g_autoptr(GError) failure = NULL;
        if (!do_task(connection, reply, request, &failure))
            member_add_text(request, "failure", failure->message);
    }
}

/* Ends one that has finished, and stops the subsystem if it was started only for this. */
static bool end_of_day_end(struct connection *connection, GError **error)
{
    g_autoptr(json_object) request = connection_request("end_of_day_end");
    g_autoptr(json_object) reply = connection_change(connection, request, error);
    if (!member_flag(reply, "stop"))
        return reply != NULL;
    struct subsystem_ending ending = {0};
    bool has_stopped = subsystem_stop(connection, "shutdown", &ending, error);
    json_object_put(ending.status);
    return has_stopped;
}

static void copy_member(json_object *to, const char *name, json_object *from, const char *source)
{
    json_object_object_add(to, name, json_object_get(json_object_object_get(from, source)));
}

/* The new object that --json prints, from the reply of end_of_day_run(). */
static json_object *new_report(json_object *reply)
{
    static const char *const kept[] = {"started_at", "cause",  "drain", "forced", "backup",
                                       "run",        "purged", "timed", "remote", "rejected"};
    json_object *progress = member_object(reply, "progress");
    const char *ending = member_flag(progress, "abandoned") ? "abandoned" : "finished";
    bool is_over = member_flag(reply, "finished");
    json_object *report = json_object_new_object();
    member_add_text(report, "result", is_over ? ending : "stopped");
    member_add_text(report, "step", is_over ? NULL : member_text(progress, "step"));
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        copy_member(report, kept[i], progress, kept[i]);
    json_object *opened = member_object(progress, "opened");
    copy_member(report, "business_date", opened ? opened : reply,
                opened ? "previous" : "business_date");
    copy_member(report, "next_business_date", opened, "business_date");
    copy_member(report, "still_running", opened, "still_running");
    member_add_array(report, "obstacles");
    member_add_array(report, "initiated");
    if (member_array(reply, "obstacles"))
        copy_member(report, "obstacles", reply, "obstacles");
    if (is_over)
        copy_member(report, "initiated", reply, "monitors");
    return report;
}

static void print_drained(json_object *item)
{
    uint64_t waiting = member_count(item, "waiting");
    if (waiting > 0)
        output_line("Stopped   %s, with %" PRIu64 " still waiting", member_text(item, "monitor"),
                    waiting);
    else if (json_object_object_get(item, "waiting"))
        output_line("Drained   %s", member_text(item, "monitor"));
}

static void print_run(json_object *item)
{
    if (member_count(item, "id") > 0)
        output_line("Ran       %s as transaction %" PRIu64 "%s", member_text(item, "type"),
                    member_count(item, "id"),
                    subsystem_says(item, "state", "finished")   ? ""
                    : subsystem_says(item, "state", "rejected") ? ", which was rejected"
                                                                : ", which is unfinished");
}

static void print_obstacles(json_object *obstacles)
{
    static const char *const headings[] = {">ID", "TYPE", "KEY", "STATE", "CAUSE", NULL};
    if (member_length(obstacles) == 0)
        return;
    putchar('\n');
    g_autoptr(Table) table = table_new(stdout, headings);
    FOR_EACH_ITEM (obstacle, obstacles) {
        table_add_members(table, obstacle, "id", "type", "key", "state", NULL);
        if (subsystem_says(obstacle, "state", "failed"))
            table_take(table, format_clipped(member_text(obstacle, "message"), LISTING_TEXT));
        else
            table_take(table, g_strconcat("waits for ", member_text(obstacle, "waits_for"), NULL));
    }
    table_print(table);
}

static void print_report(json_object *report)
{
    g_autofree char *started_at = format_time(report, "started_at");
    output_line("End of day of %s: %s", started_at, member_text(report, "result"));
    FOR_EACH_ITEM (item, member_array(report, "drain"))
        print_drained(item);
    uint64_t timed = member_count(report, "timed");
    if (timed > 0)
        output_line("Left      %" PRIu64 " timed transaction%s not yet due", timed,
                    timed == 1 ? " that is" : "s that are");
    uint64_t remote = member_count(report, "remote");
    if (remote > 0)
        output_line("Left      %" PRIu64 " transaction%s for a remote program", remote,
                    remote == 1 ? " that waits" : "s that wait");
    if (member_text(report, "backup"))
        output_line("Backed up to %s", member_text(report, "backup"));
    FOR_EACH_ITEM (item, member_array(report, "run"))
        print_run(item);
    uint64_t rejected = member_count(report, "rejected");
    if (rejected > 0)
        output_line("Rejected  %" PRIu64
                    " transaction%s of the day; see \"txnmon list --state rejected\"",
                    rejected, format_plural(rejected));
    uint64_t purged = member_count(report, "purged");
    if (json_object_object_get(report, "purged"))
        output_line("Purged    %" PRIu64 " finished transaction%s", purged, format_plural(purged));
    if (member_text(report, "next_business_date"))
        output_line("Closed    business day %s, and opened %s",
                    member_text(report, "business_date"),
                    member_text(report, "next_business_date"));
    else if (!subsystem_says(report, "result", "stopped"))
        output_line("Kept      business day %s open", member_text(report, "business_date"));
    uint64_t running = member_count(report, "still_running");
    if (running > 0)
        output_line("Left      %" PRIu64 " transaction%s running, to post after the close", running,
                    format_plural(running));
    FOR_EACH_ITEM (monitor, member_array(report, "initiated"))
        output_line("Initiated %s", member_text(monitor, "name"));
    FOR_EACH_ITEM (cause, member_array(report, "forced"))
        output_line("Forced on although %s", json_object_get_string(cause));
    print_obstacles(member_array(report, "obstacles"));
}

static bool check_outcome(json_object *report, GError **error)
{
    FOR_EACH_ITEM (item, member_array(report, "run"))
        if (subsystem_says(report, "result", "finished") &&
            !subsystem_says(item, "state", "finished") &&
            !subsystem_says(item, "state", "rejected"))
            return failure_set(error, FAILURE_INCOMPLETE, "the end of day is over, but %s is not",
                               member_text(item, "type"));
    return monitor_report_check(member_array(report, "initiated"), FAILURE_INCOMPLETE, error);
}

static void warn_if_ahead(json_object *report)
{
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(clock_wall() / SECOND);
    g_autofree char *today = g_date_time_format(now, "%F");
    const char *closed = member_text(report, "business_date");
    if (member_text(report, "next_business_date") && g_strcmp0(closed, today) > 0)
        output_note("this closed %s, which is yet to come. If that was a mistake, run \"txnmon "
                    "business-date --set %s --reason TEXT\"",
                    closed, closed);
}

static bool tell_none_to_abandon(const struct invocation *invocation)
{
    g_autoptr(json_object) report = json_object_new_object();
    member_add_text(report, "result", NULL);
    if (invocation->json)
        output_json(report);
    else
        output_line("No end of day is unfinished.");
    return true;
}

/* Returns the new report of an end of day that is now over, or NULL. */
static json_object *attend(struct invocation *invocation, bool force, GError **error)
{
    g_autoptr(GError) cause = NULL;
    interruption_leaves("the end of day is unfinished; " HOW_TO_CONTINUE);
    g_autoptr(json_object) reply = end_of_day_run(invocation->connection, force, &cause);
    if (!reply) {
        failure_set(error, FAILURE_UNREACHABLE, "%s; " HOW_TO_CONTINUE, cause->message);
        return NULL;
    }
    g_autoptr(json_object) report = new_report(reply);
    if (invocation->json)
        output_json(report);
    else
        print_report(report);
    if (!output_flush(error))
        return NULL;
    warn_if_ahead(report);
    if (member_text(report, "cause")) {
        failure_set(error, FAILURE_INCOMPLETE,
                    "the end of day stopped at its %s step: %s. Put that right and "
                    "run it again, or add %s--abandon",
                    member_text(report, "step"), member_text(report, "cause"),
                    member_array(reply, "obstacles") ? "--force or " : "");
        return NULL;
    }
    interruption_put_off("the end of day is done; \"txnmon status\" shows if that was stored");
    return end_of_day_end(invocation->connection, error) ? g_steal_pointer(&report) : NULL;
}

static bool run_another(struct invocation *invocation, bool force, GError **error)
{
    output_note("beginning the end of day that is due now");
    g_autoptr(json_object) attended = end_of_day_attend(invocation->connection, false, error);
    g_autoptr(json_object) report = attended ? attend(invocation, force, error) : NULL;
    return report && check_outcome(report, error);
}

static bool end_of_day_command_run(struct invocation *invocation, GError **error)
{
    gboolean force = FALSE;
    gboolean abandon = FALSE;
    const GOptionEntry options[] = {
        OPTION_FLAG("force", &force, "Go on past work that is failed, in doubt or cannot finish"),
        OPTION_FLAG("abandon", &abandon,
                    "Give up an unfinished one, and initiate what was running"),
        G_OPTION_ENTRY_NULL,
    };
    if (!invocation_parse(invocation, options, 0, 0, error))
        return false;
    if (force && abandon)
        return invocation_misuse(invocation, error, "give either --force or --abandon");
    if (!invocation_connection(invocation, error))
        return false;
    g_autoptr(json_object) attended = end_of_day_attend(invocation->connection, abandon, error);
    if (!attended)
        return false;
    const char *step = member_text(attended, "continues");
    if (abandon && !step)
        return tell_none_to_abandon(invocation);
    if (!abandon && step)
        output_note("continuing the unfinished end of day from its %s step", step);
    g_autoptr(json_object) report = attend(invocation, force, error);
    if (!report)
        return false;
    if (member_flag(attended, "another_is_due") && !run_another(invocation, force, error))
        return false;
    return check_outcome(report, error);
}

const struct command end_of_day_command = {
    .name = "end-of-day",
    .usage = "[--force|--abandon]",
    .summary = "Drain, back up, run the night's work, and close the day",
    .details = "It follows end_of_day in the reference data, and then initiates again what was\n"
               "running. It stops, with exit status 4 and a list, at failed or in-doubt work.\n"
               "After that or any interruption, running it again continues from the same step.",
    .example = "  txnmon end-of-day\n"
               "  txnmon end-of-day --force --json",
    .reports = true,
    .run = end_of_day_command_run,
};
