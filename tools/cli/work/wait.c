/* txnmon wait: for some transactions to settle, or for the monitors to run out of work. */
#include "tools/cli/common/interruption.h"
#include "tools/cli/common/invocation.h"
#include "tools/cli/work/outcome.h"
#include "tools/display/argument.h"
#include "tools/display/output.h"
#include "tools/display/progress.h"
#include "tools/display/terminal.h"
#include "tools/operations/subsystem.h"
#include "txnlib/system/clock.h"

static bool read_range(const char *word, struct id_range *range, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(word, "-", 2);
    if (!ends[0] || !ends[1] || !*ends[0]) {
        bool read = argument_number("an id", word, 1, &range->first, error);
        range->last = range->first;
        return read;
    }
    return argument_number("the start of a range", ends[0], 1, &range->first, error) &&
           argument_number("the end of a range", ends[1], range->first, &range->last, error);
}

static int compare_ranges(const void *a, const void *b)
{
    const struct id_range *left = a;
    const struct id_range *right = b;
    return (left->first > right->first) - (left->first < right->first);
}

/* Joins those that touch, so that each id counts once and a run of ids is one request. */
static size_t merge_ranges(struct id_range *ranges, size_t count)
{
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (ranges[i].first <= ranges[last].last + 1)
            ranges[last].last = MAX(ranges[last].last, ranges[i].last);
        else
            ranges[++last] = ranges[i];
    }
    return last + 1;
}

static bool wait_for_ids(struct invocation *invocation, int64_t timeout, GError **error)
{
    g_autofree struct id_range *ranges = g_new0(struct id_range, invocation->count);
    for (unsigned i = 0; i < invocation->count; i++)
        if (!read_range(invocation->arguments[i], &ranges[i], error))
            return false;
    if (!invocation_connection(invocation, error))
        return false;
    size_t count = merge_ranges(ranges, invocation->count);
    struct waiting_counts counts;
    bool done = outcome_wait(invocation->connection, ranges, count, timeout, &counts, error);
    if (invocation->json && (done || g_error_matches(*error, FAILURE, FAILURE_INCOMPLETE) ||
                             g_error_matches(*error, FAILURE, FAILURE_TIMED_OUT))) {
        g_autoptr(json_object) report = json_object_new_object();
        outcome_add_counts(report, &counts);
        if (count == 1 && ranges->first == ranges->last &&
            !outcome_add_result(report, invocation->connection, ranges->first, done ? error : NULL))
            done = false;
        output_json(report);
    } else if (done) {
        g_autofree char *summary = outcome_describe(&counts);
        output_line("%s", summary);
    }
    return done;
}

/* Until no started monitor has work that is running, runnable or due for a retry. */
static bool await_idle(struct connection *connection, int64_t deadline, GError **error)
{
    struct progress_backlog backlog = {"waiting", .growing = true};
    bool is_shown = terminal_takes_controls(stderr);
    g_autoptr(json_object) request = connection_request("idle");
    do {
        g_autoptr(json_object) reply = outcome_ask(connection, request, deadline, error);
        if (!reply || member_flag(reply, "idle"))
            return reply != NULL;
        g_autoptr(json_object) status =
            is_shown ? connection_ask_for(connection, "status", NULL) : NULL;
        if (status)
            progress_backlog(&backlog, member_array(status, "monitors"));
    } while (clock_steady() < deadline);
    return failure_set(error, FAILURE_TIMED_OUT,
                       "timed out: a monitor still has work; \"txnmon status\" shows which");
}

static const char *const UNFINISHED[] = {"waiting", "held", "failed", "in_doubt", NULL};

/* Adds up what is unfinished on each queue in a list of the status, and for people, tells it. */
static void count_left(const struct invocation *invocation, json_object *status, const char *list,
                       json_object *report)
{
    /* A standby's own monitors are always stopped, and the work is not for them. */
    bool is_standby = g_strcmp0(member_text(status, "role"), "standby") == 0;
    FOR_EACH_ITEM (queue, member_array(status, list)) {
        for (const char *const *state = UNFINISHED; *state; state++)
            member_add_count(report, *state,
                             member_count(report, *state) + member_count(queue, *state));
        g_autofree char *left = format_counts(queue, UNFINISHED, "");
        if (invocation->json || !*left)
            continue;
        const char *name = member_text(queue, "name");
        if (!name)
            output_line("%s, which has no monitor, has %s.", format_queue_name(queue), left);
        else if (!member_text(queue, "status"))
            output_line("Flow %s has %s.", name, left);
        else if (is_standby || subsystem_says(queue, "status", "started"))
            output_line("%s has %s.", name, left);
        else
            output_line("%s (%s) has %s.", name, member_text(queue, "status"), left);
    }
}

static bool report_idle(const struct invocation *invocation, bool idle, GError **error)
{
    g_autoptr(json_object) status = connection_ask_for(invocation->connection, "status", error);
    if (!status)
        return false;
    g_autoptr(json_object) report = json_object_new_object();
    member_add_flag(report, "idle", idle);
    if (!invocation->json)
        output_line("No started monitor has work to do.");
    count_left(invocation, status, "monitors", report);
    count_left(invocation, status, "unattended", report);
    count_left(invocation, status, "flows", report);
    if (invocation->json)
        output_json(report);
    return true;
}

static bool wait_for_idle(struct invocation *invocation, int64_t timeout, GError **error)
{
    int64_t deadline = timeout == INT64_MAX ? INT64_MAX : clock_steady() + timeout;
    if (!invocation_connection(invocation, error))
        return false;
    interruption_leaves("only the wait has ended; the monitors go on");
    bool idle = await_idle(invocation->connection, deadline, error);
    if (invocation->json && g_error_matches(*error, FAILURE, FAILURE_TIMED_OUT))
        report_idle(invocation, false, NULL);
    return idle && report_idle(invocation, true, error);
}

static bool wait_run(struct invocation *invocation, GError **error)
{
    gboolean idle = false;
    g_autofree char *seconds = NULL;
    const GOptionEntry options[] = {
        OPTION_FLAG("idle", &idle, "Until no started monitor has work to do"),
        OPTION_TEXT("timeout", &seconds, "SECONDS", "Give up after this long, with exit status 3"),
        G_OPTION_ENTRY_NULL,
    };
    int64_t timeout;
    if (!invocation_parse(invocation, options, 0, INVOCATION_ANY, error) ||
        !argument_timeout(seconds, &timeout, error))
        return false;
    if ((bool)idle == (invocation->count > 0))
        return invocation_misuse(invocation, error, "give either ids or --idle");
    return idle ? wait_for_idle(invocation, timeout, error)
                : wait_for_ids(invocation, timeout, error);
}

const struct command wait_command = {
    .name = "wait",
    .usage = "ID...|--idle [--timeout SECONDS]",
    .summary = "Wait for transactions, or until the monitors are idle",
    .details = "It returns when each is finished, held, in doubt or blocked behind such a one,\n"
               "with exit status 4 unless all are done. It waits through retries, and for a\n"
               "stopped monitor. FIRST-LAST stands for a range of ids.",
    .example = "  txnmon wait 7 20-3127\n"
               "  txnmon wait --idle --timeout 60",
    .reports = true,
    .run = wait_run,
};
