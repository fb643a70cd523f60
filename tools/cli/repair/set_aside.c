/* txnmon set-aside: lists, skips or retries the messages that a line's site could not accept. */
#include <stdlib.h>

#include "tools/cli/common/connector_task.h"
#include "tools/cli/common/invocation.h"
#include "tools/display/argument.h"
#include "tools/display/output.h"
#include "tools/display/table.h"

static void add_row(struct table *table, json_object *entry)
{
    table_add_members(table, entry, "sequence", "partition", "key", NULL);
    table_add(table, member_flag(entry, "holds_all") ? "the partition"
                     : *member_text(entry, "key")    ? "its key"
                                                     : "nothing");
    table_add(table, member_text(entry, "error"));
}

/* Returns how many the program told of. */
static uint64_t print_entries(FILE *entries, bool json)
{
    static const char *const headings[] = {">MESSAGE", ">PARTITION", "KEY", "HOLDS", "CAUSE", NULL};
    g_autoptr(Table) table = table_new(stdout, headings);
    g_autofree char *line = NULL;
    size_t room = 0;
    uint64_t count = 0;
    for (; getline(&line, &room, entries) > 0; count++) {
        g_autoptr(json_object) entry = json_tokener_parse(line);
        if (json)
            output_json(entry);
        else if (entry)
            add_row(table, entry);
    }
    table_print(table);
    return count;
}

static bool set_aside_run(struct invocation *invocation, GError **error)
{
    g_autofree char *skip = NULL;
    g_autofree char *retry = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("skip", &skip, "N|all", "Give that message up, and let its key go on"),
        OPTION_TEXT("retry", &retry, "N|all", "Offer it to the site again"),
        G_OPTION_ENTRY_NULL,
    };
    if (!invocation_parse(invocation, options, 1, 1, error))
        return false;
    if (skip && retry)
        return failure_set(error, FAILURE_INVALID, "give --skip or --retry, not both");
    const char *chosen = skip ? skip : retry;
    const char *verb = skip ? "skip" : retry ? "retry" : "list";
    uint64_t sequence = 0;
    if (chosen && g_ascii_strcasecmp(chosen, "all") != 0 &&
        !argument_number(skip ? "--skip" : "--retry", chosen, 1, &sequence, error))
        return false;

    g_autofree char *number = g_strdup_printf("%" PRIu64, sequence);
    g_auto(ConnectorTask) task = {.gives_output = true};
    if (!invocation_connection(invocation, error) ||
        (chosen && !connection_check_may_change(invocation->connection, error)) ||
        !connector_task_prepare(&task, invocation->connection, invocation->arguments[0], error) ||
        !connector_task_start(&task, verb, number, NULL, error))
        return false;
    uint64_t count = print_entries(task.output, invocation->json);
    if (!connector_task_finish(&task, "the same command is safe to run again", error))
        return false;
    if (count == 0 && sequence > 0)
        return failure_set(error, FAILURE_REFUSED,
                           "message %s is not set aside in a partition of this site", number);
    if (count == 0)
        output_note("nothing is set aside");
    else if (chosen)
        output_note("line %s is to %s %" PRIu64 " message%s", task.name, verb, count,
                    format_plural(count));
    return true;
}

const struct command set_aside_command = {
    .name = "set-aside",
    .usage = "LINE",
    .summary = "List, skip or retry a stream's refused messages",
    .details = "Later messages with the same key wait in the stream until the one that is set\n"
               "aside is skipped, or is retried and accepted.",
    .example = "  txnmon set-aside STOCK\n"
               "  txnmon set-aside STOCK --skip 1041",
    .reports = true,
    .run = set_aside_run,
};
