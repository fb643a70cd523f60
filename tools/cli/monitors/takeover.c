/* txnmon takeover: makes a standby the primary. */
#include "tools/cli/common/interruption.h"
#include "tools/cli/common/invocation.h"
#include "tools/display/monitor_report.h"
#include "tools/display/output.h"
#include "tools/operations/subsystem.h"
#include "txnlib/system/clock.h"

/* One who cannot start a subsystem still waits for it to restart. */
#define LONGEST_RESTART (10 * SECOND)

/* Gives the name of the site that it took over from, or else "" if this one was the primary. */
static char *await_primary(struct connection *connection, GError **error)
{
    g_autofree char *from = g_strdup("");
    g_autofree char *told = NULL;
    int64_t tells_at = clock_steady() + SECOND;
    for (int64_t pause = 0;; connection_pause(&pause)) {
        g_autoptr(json_object) reply = connection_ask_for(connection, "takeover", error);
        if (!reply)
            return NULL;
        connection->patient_until = clock_steady() + LONGEST_RESTART;
        if (subsystem_says(reply, "state", "primary"))
            return g_steal_pointer(&from);
        if (subsystem_says(reply, "state", "stopped")) {
            g_autoptr(json_object) started = subsystem_start(connection, "autostart", error);
            if (!started)
                return NULL;
            output_warnings(started);
            continue;
        }
        if (member_text(reply, "from")) {
            g_free(from);
            from = g_strdup(member_text(reply, "from"));
        }
        if (clock_steady() >= tells_at && !subsystem_says(reply, "waits_for", told ? told : "")) {
            g_free(told);
            told = g_strdup(member_text(reply, "waits_for"));
            tells_at = clock_steady() + SECOND;
            output_note("waiting for %s", told);
        }
    }
}

static bool takeover_run(struct invocation *invocation, GError **error)
{
    if (!invocation_parse(invocation, NULL, 0, 0, error) ||
        !invocation_connection(invocation, error))
        return false;
    interruption_leaves("the request is withdrawn, unless the primary had handed over already; "
                        "\"txnmon status\" shows this site's role");
    g_autofree char *from = await_primary(invocation->connection, error);
    if (!from)
        return false;
    interruption_leaves("this site is the primary, and its monitors are starting");
    g_autoptr(json_object) status = subsystem_await_ready(invocation->connection, error);
    if (!status)
        return false;

    g_autoptr(json_object) monitors = subsystem_supervised(status);
    if (invocation->json) {
        member_add_text(status, "took_over_from", *from ? from : NULL);
        monitor_report_print_status(status);
    } else if (*from) {
        output_line("This site is the primary. It took over from %s.", from);
        monitor_report_print(monitors, false, false);
    } else {
        output_line("This site is already the primary%s.",
                    subsystem_says(status, "subsystem", "stopped") ? ", and is stopped" : "");
    }
    return !*from || monitor_report_check(monitors, FAILURE_INCOMPLETE, error);
}

const struct command takeover_command = {
    .name = "takeover",
    .usage = "",
    .summary = "Make this standby the primary",
    .details = "A live primary finishes the work in hand, and becomes a standby. For a dead one,\n"
               "it waits until the lease has run out. It returns when the monitors are ready.",
    .example = "  txnmon takeover",
    .reports = true,
    .run = takeover_run,
};
