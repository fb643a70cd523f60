/* txnmon takeover: makes a standby the primary, or has a site go on without its database. */
#include "tools/cli/common/interruption.h"
#include "tools/cli/common/invocation.h"
#include "tools/display/argument.h"
#include "tools/display/monitor_report.h"
#include "tools/display/output.h"
#include "tools/operations/subsystem.h"
#include "txnlib/model/limits.h"
#include "txnlib/system/clock.h"
#include "txnlib/system/site.h"

/* One who cannot start a subsystem still waits for it to restart. */
#define LONGEST_RESTART (10 * SECOND)

static json_object *ask(struct connection *connection, const char *alone, GError **error)
{
    g_autoptr(json_object) request = connection_request("takeover");
    member_add_text(request, "alone", alone);
    json_object *reply = connection_ask(connection, request, error);
    connection->patient_until = clock_steady() + LONGEST_RESTART;
    return reply;
}

static bool start(struct connection *connection, GError **error)
{
    g_autoptr(json_object) reply = subsystem_start(connection, "autostart", error);
    output_warnings(reply);
    return reply != NULL;
}

/* Gives the name of the site that it took over from, or else "" if this one was the primary. */
static char *await_primary(struct connection *connection, GError **error)
{
    g_autofree char *from = g_strdup("");
    g_autofree char *told = g_strdup("");
    int64_t tells_at = clock_steady() + SECOND;
    for (int64_t pause = 0;; connection_pause(&pause)) {
        g_autoptr(json_object) reply = ask(connection, NULL, error);
        if (!reply)
            return NULL;
        if (subsystem_says(reply, "state", "primary"))
            return g_steal_pointer(&from);
        if (subsystem_says(reply, "state", "stopped") && *from) {
            failure_set(error, FAILURE_REFUSED, "this site was stopped before it had taken over");
            return NULL;
        }
        if (member_text(reply, "from")) {
            g_free(from);
            from = g_strdup(member_text(reply, "from"));
        }
        if (subsystem_says(reply, "state", "stopped")) {
            if (!start(connection, error))
                return NULL;
        } else if (clock_steady() >= tells_at && !subsystem_says(reply, "waits_for", told)) {
            g_free(told);
            told = g_strdup(member_text(reply, "waits_for"));
            tells_at = clock_steady() + SECOND;
            output_note("waiting for %s", told);
        }
    }
}

static bool was_primary(const struct connection *connection)
{
    g_autofree char *path = g_build_filename(connection->site, SITE_ROLE, NULL);
    g_autoptr(json_object) role = json_object_from_file(path);
    return !role || subsystem_says(role, "role", "primary");
}

/* A subsystem that refuses to start is told as it starts. */
static bool vouch(struct connection *connection, const char *reason, bool *may_lack_work,
                  GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!connection_establish(connection, &cause) && failure_code(cause) == FAILURE_REFUSED &&
        connection_is_owner(connection)) {
        *may_lack_work = !was_primary(connection);
        return connection_start_alone(connection, reason, error);
    }
    for (int64_t pause = 0;; connection_pause(&pause)) {
        g_autoptr(json_object) reply = ask(connection, reason, error);
        *may_lack_work = member_flag(reply, "may_lack_work");
        if (!subsystem_says(reply, "state", "waiting"))
            return reply != NULL;
    }
}

static bool go_on_alone(struct connection *connection, const char *reason, GError **error)
{
    bool may_lack_work;
    interruption_leaves("\"txnmon status\" shows whether this site goes on alone");
    if (!vouch(connection, reason, &may_lack_work, error))
        return false;
    if (may_lack_work)
        output_note("this site was not the primary, so work that the primary acknowledged may be "
                    "missing here. Its ids and seqs jump ahead, so that none is used twice");
    return start(connection, error);
}

static bool report(const struct invocation *invocation, const char *from, bool alone,
                   GError **error)
{
    interruption_leaves("this site is the primary, and its monitors are starting");
    g_autoptr(json_object) status = subsystem_await_ready(invocation->connection, error);
    if (!status)
        return false;
    g_autoptr(json_object) monitors = subsystem_supervised(status);
    bool already = !*from && !alone;
    if (invocation->json) {
        member_add_text(status, "took_over_from", *from ? from : NULL);
        monitor_report_print_status(status);
    } else if (already) {
        output_line("This site is already the primary%s.",
                    subsystem_says(status, "subsystem", "stopped") ? ", and is stopped" : "");
    } else {
        if (!alone)
            output_line("This site is the primary. It took over from %s.", from);
        else if (member_text(status, "role"))
            output_line("This site is the primary, and goes on alone until it can rejoin its "
                        "database.");
        else
            output_line("This site goes on without replication.");
        monitor_report_print(monitors, false, false);
    }
    return already || monitor_report_check(monitors, FAILURE_INCOMPLETE, error);
}

static bool takeover_run(struct invocation *invocation, GError **error)
{
    gboolean alone = false;
    g_autofree char *reason = NULL;
    const GOptionEntry options[] = {
        OPTION_FLAG("alone", &alone, "Go on without the database; no other site may take over"),
        OPTION_REASON(&reason),
        G_OPTION_ENTRY_NULL,
    };
    if (!invocation_parse(invocation, options, 0, 0, error))
        return false;
    if (alone ? !reason || !*g_strstrip(reason) : reason != NULL)
        return invocation_misuse(invocation, error,
                                 alone ? "--alone needs a --reason" : "--reason goes with --alone");
    if (reason && strlen(reason) > LIMIT_VOUCHING)
        return invocation_misuse(invocation, error, "--reason has more than %d bytes",
                                 LIMIT_VOUCHING);
    if ((reason && !argument_check_text("reason", reason, error)) ||
        !invocation_connection(invocation, error))
        return false;
    if (alone)
        return go_on_alone(invocation->connection, reason, error) &&
               report(invocation, "", true, error);
    interruption_leaves("the request is withdrawn, unless the primary had handed over already; "
                        "\"txnmon status\" shows this site's role");
    g_autofree char *from = await_primary(invocation->connection, error);
    return from && report(invocation, from, false, error);
}

const struct command takeover_command = {
    .name = "takeover",
    .usage = "[--alone --reason TEXT]",
    .summary = "Make this standby the primary",
    .details = "A live primary finishes the work in hand, and becomes a standby. For a dead one,\n"
               "it waits until the lease has run out. It returns when the monitors are ready.\n"
               "With --alone, you vouch that no other site is the primary or can become it.",
    .example = "  txnmon takeover\n"
               "  txnmon takeover --alone --reason 'db1 is down, and the standby is off'",
    .reports = true,
    .run = takeover_run,
};
