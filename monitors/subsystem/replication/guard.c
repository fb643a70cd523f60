#include "monitors/subsystem/replication/guard.h"

#include "txnlib/system/installation.h"
#include "txnlib/system/lease.h"

#define BETWEEN_STARTS SECOND
#define NO_TIMEOUT (INT64_MAX / 2)

static void start(struct guard *guard, struct site *site)
{
    g_autofree char *program = installation_path(PKGLIBEXECDIR, "txnmon-guard");
    g_autofree char *lease = g_strdup_printf("%d", lease_id(site->lease));
    const struct side_command_request request = {
        .arguments = (char *[]){program, lease, NULL},
        .input = "",
        .timeout = NO_TIMEOUT,
    };
    guard->command = side_command_start(site, &request);
}

void guard_step(struct guard *guard, struct site *site)
{
    if (!guard->command) {
        start(guard, site);
    } else if (side_command_step(guard->command) && site_reached(site, guard->not_before)) {
        const char *failure = side_command_failure(guard->command);
        log_at_once(site->log, "the guard of its lease %s; starting another",
                    failure ? failure : "exited");
        guard_close(guard);
        start(guard, site);
        guard->not_before = site->now + BETWEEN_STARTS;
    }
}

void guard_close(struct guard *guard)
{
    g_clear_pointer(&guard->command, side_command_free);
}
