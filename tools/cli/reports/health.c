/* txnmon health: a Nagios plugin. Whatever happens, it prints one line and exits from 0 to 3. */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#include "tools/cli/common/invocation.h"
#include "tools/display/argument.h"
#include "tools/display/output.h"
#include "txnlib/system/clock.h"
#include "txnlib/system/site.h"

#define USUAL_TIMEOUT "10"

/* The exit statuses of a plugin. */
enum health {
    HEALTH_OK,
    HEALTH_WARNING,
    HEALTH_CRITICAL,
    HEALTH_UNKNOWN,
};

static const char *const health_names[] = {"ok", "warning", "critical", "unknown"};

/* What the alarm prints. It is made beforehand, since a signal handler cannot. */
static char *late_line;

/* `reply` is the subsystem's, or NULL. */
static char *format_report(bool json, enum health health, const char *message, json_object *reply)
{
    json_object *faults = member_array(reply, "faults");
    if (json) {
        g_autoptr(json_object) report = json_object_new_object();
        g_autofree char *valid = g_utf8_make_valid(message, -1);
        member_add_text(report, "health", health_names[health]);
        member_add_text(report, "message", valid);
        json_object_object_add(report, "faults",
                               faults ? json_object_get(faults) : json_object_new_array());
        member_add_time(report, "journal_full_at", member_time(reply, "journal_full_at"));
        g_autofree char *line = format_json(report);
        return g_strconcat(line, "\n", NULL);
    }
    g_autofree char *name = g_ascii_strup(health_names[health], -1);
    g_autofree char *escaped = format_escaped(message);
    GString *line = g_string_new(NULL);
    g_string_printf(line, "TXNMON %s: %s", name, escaped);
    g_string_replace(line, "|", "\\x7c", 0); /* Nagios reads what follows one as numbers */
    g_autofree char *full_at = format_time(reply, "journal_full_at");
    if (health == HEALTH_OK && *full_at)
        g_string_append_printf(line, "; the journal's disk will be full by %.10s", full_at);
    if (member_length(faults) > 1)
        g_string_append_printf(line, " (and %zu more)", member_length(faults) - 1);
    return g_string_free(g_string_append_c(line, '\n'), FALSE);
}

static void give_up(int number)
{
    (void)number;
    G_GNUC_UNUSED ssize_t written = write(STDOUT_FILENO, late_line, strlen(late_line));
    _exit(HEALTH_UNKNOWN);
}

/* 0 is never. */
static void set_alarm(int64_t after)
{
    signal(SIGALRM, give_up);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {after / SECOND, after % SECOND}}, NULL);
}

static void add_critical(json_object *faults, const char *name, const char *message)
{
    json_object *fault = json_object_new_object();
    member_add_text(fault, "fault", name);
    member_add_text(fault, "severity", health_names[HEALTH_CRITICAL]);
    member_add_text(fault, "subject", NULL);
    member_add_id(fault, "count", 0);
    member_add_text(fault, "message", message);
    json_object_array_add(faults, fault);
}

/* The faults that no subsystem is there to report. */
static json_object *stopped(const struct connection *connection)
{
    json_object *reply = json_object_new_object();
    json_object *faults = member_add_array(reply, "faults");
    g_autofree char *path = g_build_filename(connection->site, SITE_ROLE, NULL);
    g_autoptr(json_object) role = json_object_from_file(path);
    if (g_strcmp0(member_text(role, "role"), "deposed") == 0)
        add_critical(faults, "deposed",
                     "this site is deposed: another has taken over. \"txnmon start --standby\" "
                     "makes this one its standby");
    g_autofree char *site = g_utf8_make_valid(connection->site, -1);
    g_autofree char *message = g_strdup_printf("the subsystem of %s is stopped", site);
    add_critical(faults, "stopped", message);
    return reply;
}

static json_object *ask(struct connection *connection, json_object *request, GError **error)
{
    connection->passive = true;
    if (txnmon_client_connect(connection->client) == TXNMON_UNREACHABLE)
        return stopped(connection);
    g_autoptr(json_object) reply = connection_ask(connection, request, error);
    if (!reply)
        return NULL;
    return member_array(reply, "faults") ? g_steal_pointer(&reply) : stopped(connection);
}

static json_object *find_faults(struct invocation *invocation, GError **error)
{
    g_autofree char *max_wait_text = NULL;
    g_autofree char *timeout_text = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("max-wait", &max_wait_text, "SECONDS",
                    "In place of the site's max_wait; 0 for none"),
        OPTION_TEXT("timeout", &timeout_text, "SECONDS",
                    "Give up after this long (" USUAL_TIMEOUT ")"),
        G_OPTION_ENTRY_NULL,
    };
    int64_t max_wait = 0;
    int64_t timeout;
    if (!invocation_parse(invocation, options, 0, 0, error) ||
        !argument_seconds("--max-wait", max_wait_text, &max_wait, error) ||
        !argument_timeout(timeout_text ? timeout_text : USUAL_TIMEOUT, &timeout, error) ||
        !invocation_connection(invocation, error))
        return NULL;
    if (timeout == 0) {
        invocation_misuse(invocation, error, "--timeout must be more than 0");
        return NULL;
    }
    g_autoptr(json_object) request = connection_request("health");
    if (max_wait_text)
        member_add_seconds(request, "max_wait", max_wait);

    g_autofree char *late = g_strdup_printf("the subsystem of %s did not answer within %.15g s",
                                            invocation->connection->site, (double)timeout / SECOND);
    late_line = format_report(invocation->json, HEALTH_UNKNOWN, late, NULL);
    set_alarm(timeout);
    json_object *reply = ask(invocation->connection, request, error);
    set_alarm(0);
    g_clear_pointer(&late_line, g_free);
    return reply;
}

static bool health_run(struct invocation *invocation, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_object) reply = find_faults(invocation, &cause);
    json_object *faults = member_array(reply, "faults");
    if (g_error_matches(cause, FAILURE_LIST, 0)) /* --help, or Tab */
        return failure_end_quietly(error, 0);
    enum health health = faults ? HEALTH_OK : HEALTH_UNKNOWN;
    const char *message = faults ? "the subsystem is started, and has no fault" : cause->message;
    if (member_length(faults) > 0) {
        json_object *worst = json_object_array_get_idx(faults, 0);
        bool is_mild = g_strcmp0(member_text(worst, "severity"), health_names[HEALTH_WARNING]) == 0;
        health = is_mild ? HEALTH_WARNING : HEALTH_CRITICAL;
        message = member_text(worst, "message");
    }
    g_autofree char *line = format_report(invocation->json, health, message, reply);
    fputs(line, stdout);
    return failure_end_quietly(error, (int)(output_flush(NULL) ? health : HEALTH_UNKNOWN));
}

static void health_refuse(GError **error)
{
    g_autofree char *line = format_report(false, HEALTH_UNKNOWN, (*error)->message, NULL);
    fputs(line, stdout);
    g_clear_error(error);
    failure_end_quietly(error, HEALTH_UNKNOWN);
}

const struct command health_command = {
    .name = "health",
    .usage = "[--max-wait SECONDS] [--timeout SECONDS]",
    .summary = "Name the worst fault, as a Nagios plugin does",
    .details = "Its exit status is 0 for no fault, 1 for a warning, 2 for a critical fault or a\n"
               "stopped subsystem, and 3 if it cannot tell. --json lists every fault.",
    .example = "  txnmon health --max-wait 300\n"
               "  txnmon health --json | jq -r '.faults[].message'",
    .reports = true,
    .run = health_run,
    .refuse = health_refuse,
};
