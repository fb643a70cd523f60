/* txnmon replay: has a line take its partitions again from an earlier time. */
#include "tools/cli/common/connector_task.h"
#include "tools/cli/common/invocation.h"
#include "tools/display/argument.h"
#include "tools/display/output.h"
#include "tools/operations/subsystem.h"
#include "txnlib/system/clock.h"

/* A running line would acknowledge over the rewinding. */
static bool check_stopped(struct connection *connection, const char *name, GError **error)
{
    g_autoptr(json_object) status = connection_ask_for(connection, "status", error);
    if (member_count(subsystem_find(member_array(status, "services"), name), "pid"))
        return failure_set(error, FAILURE_REFUSED, "line %s is running; cancel it first", name);
    return status != NULL;
}

/* token_days may have been lower, or the clock wrong, when the site purged. */
static bool check_tokens_kept(const struct connector_task *task, int64_t from, GError **error)
{
    double since = g_ascii_strtod(txnmon_service_setting(task->line, "tokens_since", 0), NULL);
    if ((double)from > since * (double)SECOND)
        return true;
    g_autoptr(GDateTime) earliest = g_date_time_new_from_unix_local((int64_t)since + 1);
    g_autofree char *text = g_date_time_format(earliest, "%F %T%:z");
    return failure_set(error, FAILURE_REFUSED,
                       "the site has purged tokens of that time, so work could be posted twice; "
                       "it has them all from %s",
                       text);
}

static bool check_replay(const struct connector_task *task, int64_t age, GError **error)
{
    const char *days = txnmon_service_setting(task->line, "token_days", 0);
    if (!txnmon_service_setting(task->line, "take", 0))
        return failure_set(error, FAILURE_INVALID, "line %s takes no partition", task->name);
    if (age < 0)
        return failure_set(error, FAILURE_INVALID, "that time is still to come; give its date too");
    if ((double)age > g_ascii_strtod(days, NULL) * (double)DAY)
        return failure_set(error, FAILURE_REFUSED,
                           "that time is more than token_days (%s) ago, so work could be posted "
                           "twice",
                           days);
    return true;
}

static bool replay_run(struct invocation *invocation, GError **error)
{
    if (!invocation_parse(invocation, NULL, 2, 2, error))
        return false;
    const char *name = invocation->arguments[0];
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    int64_t now = clock_wall();
    int64_t from;
    g_auto(ConnectorTask) task = {0};
    if (!typed_time_read("TIME", invocation->arguments[1], TIME_NEXT, zone, now, &from, error) ||
        !invocation_connection(invocation, error) ||
        !connection_check_may_change(invocation->connection, error) ||
        !connector_task_prepare(&task, invocation->connection, name, error) ||
        !check_replay(&task, now - from, error) || !check_tokens_kept(&task, from, error) ||
        !check_stopped(invocation->connection, name, error))
        return false;
    g_autofree char *time = g_strdup_printf("%" PRId64, from);
    if (!connector_task_start(&task, "replay", time, NULL, error) ||
        !connector_task_finish(&task, "it is safe to replay again", error))
        return false;
    output_line("%s goes on from that time when it is next initiated.", name);
    return true;
}

const struct command replay_command = {
    .name = "replay",
    .usage = "LINE TIME",
    .summary = "Take a line's partitions again from an earlier time",
    .details = "For a site that was restored from a backup. What the site already has is known by\n"
               "its token, and is not posted again. The line must be stopped.",
    .example = "  txnmon replay STOCK \"2027-01-04 21:00\"",
    .run = replay_run,
};
