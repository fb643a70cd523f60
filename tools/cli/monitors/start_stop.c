/* txnmon start, stop, initiate, cancel and send: starting and stopping a site or its monitors. */
#include <errno.h>
#include <unistd.h>

#include "tools/cli/common/interruption.h"
#include "tools/cli/common/invocation.h"
#include "tools/display/argument.h"
#include "tools/display/monitor_report.h"
#include "tools/display/output.h"
#include "tools/display/progress.h"
#include "tools/operations/maintenance.h"
#include "tools/operations/monitors.h"
#include "tools/operations/subsystem.h"
#include "txnlib/system/installation.h"
#include "txnlib/system/site.h"

/* The options that choose a way to stop, for `cancel` and `stop`. */
#define CHOICE_WAY_OPTIONS(night, immediate)                                                       \
    OPTION_FLAG("night", night, "Finish later arrivals too, until nothing can run"),               \
        OPTION_FLAG("immediate", immediate, "Finish only the transaction in hand")

/* Checks that the command has either names or --all, and gives them as monitors.h takes them. */
static bool choice_of_monitors(const struct invocation *invocation, bool all,
                               const char *const **names, GError **error)
{
    *names = all ? NULL : (const char *const *)invocation->arguments;
    if (all == (invocation->count > 0))
        return invocation_misuse(invocation, error, "give either monitors' names or --all");
    for (unsigned i = 0; i < invocation->count; i++)
        if (!argument_check_text("monitor", invocation->arguments[i], error))
            return false;
    return true;
}

/* The `way` of a request; NULL if both were chosen. */
static const char *choice_of_way(bool night, bool immediate, GError **error)
{
    if (night && immediate) {
        failure_set(error, FAILURE_INVALID, "give --night or --immediate, not both");
        return NULL;
    }
    if (night)
        return "night";
    return immediate ? "immediate" : "shutdown";
}

static bool become_daemon(const char *site, bool autostart, bool new_journal, GError **error)
{
    g_autofree char *daemon = installation_path(BINDIR, "txnmond");
    const char *words[6] = {daemon, "--site", site};
    size_t count = 3;
    if (!autostart)
        words[count++] = "--no-autostart";
    if (new_journal)
        words[count] = "--new-journal";
    execv(daemon, (char **)words);
    return failure_set(error, FAILURE_UNREACHABLE, "cannot run %s: %s", daemon, g_strerror(errno));
}

static bool begin_new_journal(const struct connection *connection, GError **error)
{
    g_auto(GStrv) notes = connection_start_with_new_journal(connection, error);
    for (char **note = notes; note && *note; note++)
        output_note("%s", *note);
    return notes != NULL;
}

static void show_seeding(const char *step, uint64_t done, uint64_t total)
{
    (g_str_equal(step, "copying") ? progress_bytes : progress_count)(step, done, total);
}

/* With a backup, the site need not exist yet. */
static bool seed(struct invocation *invocation, const char *backup, GError **error)
{
    static const struct maintenance_progress progress = {.tell = show_seeding};
    if (!backup && !invocation_connection(invocation, error))
        return false;
    g_autoptr(json_object) result = maintenance_seed(invocation->site, backup, &progress, error);
    if (member_flag(result, "refdata_differs"))
        output_note("kept the site's refdata.cfg, which differs from the backup's");
    FOR_EACH_ITEM (note, member_array(result, "notes"))
        output_note("%s", json_object_get_string(note));
    if (member_text(result, "store_aside"))
        output_note("the old store is kept in %s", member_text(result, "store_aside"));
    if (member_text(result, "journal_aside"))
        output_note("the old journal is kept in %s", member_text(result, "journal_aside"));
    return result != NULL;
}

/* The start is answered only when that is over. */
static void tell_of_wait(struct connection *connection)
{
    g_autoptr(json_object) status = connection_ask_for(connection, "status", NULL);
    if (subsystem_says(status, "role", "primary") &&
        subsystem_says(status, "subsystem", "stopped") &&
        member_seconds(status, "lag_seconds") > 0 &&
        !member_text(member_object(status, "replication"), "fault"))
        output_note(
            "waiting to catch up with the database, or for the site's last lease there to run out");
}

static bool report_start(const struct invocation *invocation, json_object *status, bool already,
                         GError **error)
{
    json_object *replication = member_object(status, "replication");
    const char *fault =
        member_flag(replication, "alone") ? NULL : member_text(replication, "fault");
    bool is_standby = subsystem_says(status, "role", "standby");
    g_autoptr(json_object) monitors = subsystem_supervised(status);
    if (invocation->json) {
        monitor_report_print_status(status);
    } else {
        output_line("The subsystem is %sstarted (pid %" PRIu64 ").", already ? "already " : "",
                    member_count(status, "pid"));
        if (is_standby)
            output_line("It is a standby of \"%s\", whose primary is %s.",
                        member_text(replication, "name"), member_text(replication, "primary"));
        else if (!fault)
            monitor_report_print(monitors, false, false);
    }
    if (fault)
        return failure_set(
            error, FAILURE_INCOMPLETE,
            "%s. The site %s by itself when the database answers. If "
            "\"database\" in refdata.cfg is wrong, correct it and run \"txnmon reload\"",
            fault, is_standby ? "follows" : "begins work");
    return already || is_standby || monitor_report_check(monitors, FAILURE_INCOMPLETE, error);
}

static bool start_run(struct invocation *invocation, GError **error)
{
    gboolean foreground = false;
    gboolean no_autostart = false;
    gboolean new_journal = false;
    gboolean standby = false;
    g_autofree char *backup = NULL;
    const GOptionEntry options[] = {
        OPTION_FLAG("foreground", &foreground, "Run here until it is stopped"),
        OPTION_FLAG("no-autostart", &no_autostart, "Initiate no monitor or service"),
        OPTION_FLAG("new-journal", &new_journal, "Go on although the journal is lost or damaged"),
        OPTION_FLAG("standby", &standby, "Follow the primary, to take over if it is lost"),
        OPTION_TEXT("from", &backup, "BACKUP", "Begin the standby from this backup"),
        G_OPTION_ENTRY_NULL,
    };
    if (!invocation_parse(invocation, options, 0, 0, error))
        return false;
    if (backup && (!standby || !*backup))
        return invocation_misuse(invocation, error,
                                 "--from needs --standby, and a backup's folder");
    if (standby && new_journal)
        return invocation_misuse(invocation, error, "give --standby or --new-journal, not both");
    if ((standby && !seed(invocation, backup, error)) || !invocation_connection(invocation, error))
        return false;
    struct connection *connection = invocation->connection;
    if (foreground)
        return become_daemon(connection->site, !no_autostart, new_journal, error);
    if (new_journal && !begin_new_journal(connection, error))
        return false;
    if (!standby && connection_site_has(connection, SITE_ROLE))
        tell_of_wait(connection);

    g_autoptr(json_object) reply =
        subsystem_start(connection, no_autostart ? "none" : "autostart", error);
    g_autoptr(json_object) status = reply ? subsystem_await_ready(connection, error) : NULL;
    if (!status)
        return false;
    output_warnings(reply);
    return report_start(invocation, status, member_flag(reply, "already"), error);
}

const struct command start_command = {
    .name = "start",
    .usage = "[--foreground] [--no-autostart] [--new-journal|--standby [--from BACKUP]]",
    .summary = "Start the subsystem, its monitors and its services",
    .details = "It returns when they are ready. Handlers get this command's environment.\n"
               "After a crash, it initiates exactly those that were started before.\n"
               "--standby sets aside a store that cannot follow. A standby stays one without it.",
    .example = "  txnmon start\n"
               "  txnmon start --standby --from /var/backups/txnmon/monday",
    .reports = true,
    .run = start_run,
};

/* Returns how many of the queues have something left. */
static unsigned print_left(json_object *queues)
{
    unsigned printed = 0;
    FOR_EACH_ITEM (queue, queues) {
        const char *name = member_text(queue, "name");
        g_autofree char *left = format_left(queue);
        if (g_str_equal(left, "nothing"))
            continue;
        output_line("%s has %s left.", name ? name : format_queue_name(queue), left);
        printed++;
    }
    return printed;
}

static void print_ending(const struct subsystem_ending *ending)
{
    output_line("The subsystem is %sstopped.", ending->was_started ? "" : "already ");
    unsigned printed = print_left(member_array(ending->status, "monitors"));
    printed += print_left(member_array(ending->status, "unattended"));
    if (ending->status && printed == 0)
        output_line("Nothing is left.");
}

static void print_ending_json(json_object *status)
{
    g_autoptr(json_object) report = json_object_new_object();
    member_add_text(report, "subsystem", "stopped");
    member_add_id(report, "pid", 0);
    static const char *const kept[] = {"role", "lag_seconds", "monitors", "unattended", "services"};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        json_object *member = status ? json_object_object_get(status, kept[i]) : NULL;
        json_object_object_add(report, kept[i], json_object_get(member));
    }
    monitor_report_print_status(report);
}

static bool stop_run(struct invocation *invocation, GError **error)
{
    gboolean night = false;
    gboolean immediate = false;
    const GOptionEntry options[] = {
        CHOICE_WAY_OPTIONS(&night, &immediate),
        G_OPTION_ENTRY_NULL,
    };
    if (!invocation_parse(invocation, options, 0, 0, error))
        return false;
    const char *way = choice_of_way(night, immediate, error);
    struct subsystem_ending ending;
    if (!way || !invocation_connection(invocation, error) ||
        !subsystem_stop(invocation->connection, way, &ending, error))
        return false;
    if (invocation->json)
        print_ending_json(ending.status);
    else
        print_ending(&ending);
    json_object_put(ending.status);
    return true;
}

const struct command stop_command = {
    .name = "stop",
    .usage = "[--night|--immediate]",
    .summary = "Stop the monitors, the services and the subsystem",
    .details = "Each monitor first finishes all that was accepted before the stop, but for held,\n"
               "blocked and delayed work. It returns when every process is gone.",
    .example = "  txnmon stop --night",
    .reports = true,
    .run = stop_run,
};

static bool initiate_run(struct invocation *invocation, GError **error)
{
    gboolean all = false;
    const GOptionEntry options[] = {
        OPTION_FLAG("all", &all, "Every monitor and service"),
        G_OPTION_ENTRY_NULL,
    };
    const char *const *names;
    if (!invocation_parse(invocation, options, 0, INVOCATION_ANY, error) ||
        !choice_of_monitors(invocation, all, &names, error) ||
        !invocation_connection(invocation, error))
        return false;
    g_autoptr(json_object) monitors = monitors_initiate(invocation->connection, names, error);
    if (!monitors)
        return false;
    monitor_report_print(monitors, invocation->json, false);
    return monitor_report_check_started(monitors, error);
}

const struct command initiate_command = {
    .name = "initiate",
    .usage = "MONITOR|SERVICE...|--all",
    .summary = "Start monitors and services",
    .details = "It returns when they are started. Where needed, it starts the subsystem first,\n"
               "and waits out a stop.",
    .example = "  txnmon initiate MPASY2MON SHIPBILL",
    .reports = true,
    .run = initiate_run,
};

static void watch_stop(json_object *monitors, void *context)
{
    struct progress_backlog *backlog = context;
    interruption_leaves("the stop is stored and goes on; \"txnmon status\" shows when it is done");
    if (backlog)
        progress_backlog(backlog, monitors);
    else
        progress_count("finishing the work in hand", 0, 0);
}

static bool cancel_run(struct invocation *invocation, GError **error)
{
    gboolean all = false;
    gboolean night = false;
    gboolean immediate = false;
    gboolean no_wait = false;
    const GOptionEntry options[] = {
        OPTION_FLAG("all", &all, "Every monitor and service"),
        CHOICE_WAY_OPTIONS(&night, &immediate),
        OPTION_FLAG("no-wait", &no_wait, "Return once the stop is stored"),
        G_OPTION_ENTRY_NULL,
    };
    const char *const *names;
    if (!invocation_parse(invocation, options, 0, INVOCATION_ANY, error) ||
        !choice_of_monitors(invocation, all, &names, error))
        return false;
    const char *way = choice_of_way(night, immediate, error);
    if (!way || !invocation_connection(invocation, error))
        return false;
    interruption_leaves("the stop may or may not be stored; \"txnmon status\" shows which");
    struct progress_backlog backlog = {"stopping", .growing = night};
    const struct monitors_watch watch = {watch_stop, immediate ? NULL : &backlog};
    g_autoptr(json_object) monitors =
        monitors_cancel(invocation->connection, names, way, no_wait ? NULL : &watch, error);
    if (!monitors)
        return false;
    monitor_report_print(monitors, invocation->json, true);
    return monitor_report_check(monitors, FAILURE_INCOMPLETE, error);
}

const struct command cancel_command = {
    .name = "cancel",
    .usage = "MONITOR|SERVICE...|--all [--night|--immediate] [--no-wait]",
    .summary = "Stop monitors and services",
    .details = "Each first finishes all that was accepted before the stop, but for held, blocked\n"
               "and delayed work. It returns when they are stopped, and says how much is left.\n"
               "A service gets SIGTERM, and SIGKILL after the site's stop_grace.",
    .example = "  txnmon cancel MPASY2MON\n"
               "  txnmon cancel --all --night",
    .reports = true,
    .run = cancel_run,
};

static bool send_run(struct invocation *invocation, GError **error)
{
    g_autoptr(json_object) request = connection_request("send");
    if (!invocation_parse(invocation, NULL, 2, 2, error) ||
        !argument_add_text(request, "target", invocation->arguments[0], error) ||
        !argument_add_text(request, "message", invocation->arguments[1], error) ||
        !invocation_connection(invocation, error))
        return false;
    g_autoptr(json_object) reply = connection_change(invocation->connection, request, error);
    if (!reply)
        return false;
    if (invocation->json)
        output_json(reply);
    else
        output_line("Sent %s to %s.", invocation->arguments[1], member_text(reply, "monitor"));
    return true;
}

const struct command send_command = {
    .name = "send",
    .usage = "QUEUE|FILE MESSAGE",
    .summary = "Send a stop message to a monitor",
    .details = "A queue takes SHUTDOWN or SHUTDOWNNIGHT, and a transaction file takes **EOF$.\n"
               "It returns once the message is stored. A stopped monitor refuses it.",
    .example = "  txnmon send JTASYNCMSGQ SHUTDOWNNIGHT\n"
               "  txnmon send OP120BP '**EOF$'",
    .reports = true,
    .run = send_run,
};
