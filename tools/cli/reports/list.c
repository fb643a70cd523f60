/* txnmon list and wrkmsgq: transactions by id, or a queue's unfinished ones as WRKMSGQ has them. */
#include "tools/cli/common/filter.h"
#include "tools/cli/common/listing.h"
#include "tools/display/argument.h"
#include "tools/display/output.h"
#include "tools/display/transaction_report.h"
#include "txnlib/model/text.h"

static char *warning(json_object *transaction)
{
    const char *message = member_text(transaction, "message");
    if (!member_time(transaction, "due_at") || (message && *message))
        return format_clipped(message, LISTING_TEXT);
    g_autofree char *time = format_time(transaction, "due_at");
    return g_strconcat("due ", time, NULL);
}

static void add_row(struct table *table, json_object *transaction)
{
    table_add_members(table, transaction, "id", "type", "key", "state", "attempts", "accepted_at",
                      "job", NULL);
    table_take(table, warning(transaction));
}

static const struct listing transactions = {
    .member = "transactions",
    .headings = (const char *const[]){">ID", "TYPE", "KEY", "STATE", ">ATTEMPTS", "ACCEPTED", "JOB",
                                      "MESSAGE", NULL},
    .add_rows = add_row,
    .none = "No transactions match.",
    .csv.columns = (const char *const[]){"id", "type", "key", "state", "attempts", "accepted_at",
                                         "finished_at", "job", "user", "batch", "line", "message",
                                         "business_date", NULL},
};

/* What to say in place of the list, or NULL if the batch is not known to be purged. */
static char *describe_purge(struct connection *connection, uint64_t number)
{
    g_autoptr(json_object) request = connection_request("batches");
    member_add_count(request, "batch", number);
    g_autoptr(GError) ignored = NULL;
    g_autoptr(json_object) reply = connection_ask(connection, request, &ignored);
    FOR_EACH_ITEM (batch, member_array(reply, "batches"))
        if (member_time(batch, "purged_at") && member_count(batch, "accepted") > 0)
            return g_strdup_printf(
                "The transactions of batch %" PRIu64
                " were finished and purged. While the journal has them, see \"txnmon show %" PRIu64
                "\" for the first, and \"txnmon journal --batch %" PRIu64 "\".",
                number, member_count(batch, "first_id"), number);
    return NULL;
}

static bool list_run(struct invocation *invocation, GError **error)
{
    g_auto(Filter) filter = {0};
    g_autofree char *after = NULL;
    g_autofree char *limit = NULL;
    gboolean csv = false;
    const GOptionEntry options[] = {
        FILTER_OPTIONS(&filter),
        OPTION_TEXT("after", &after, "ID", "Only those with a higher id"),
        LISTING_LIMIT_OPTION(&limit),
        LISTING_CSV_OPTION(&csv),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(json_object) request = connection_request("list");
    uint64_t id = 0;
    if (!invocation_parse(invocation, options, 0, 0, error) ||
        !filter_add(&filter, request, error) || !argument_number("--after", after, 0, &id, error))
        return false;
    member_add_count(request, "after", id);
    member_add_flag(request, "brief", !invocation->json);
    uint64_t batch = member_count(request, "batch");
    if (batch && !invocation_connection(invocation, error))
        return false;
    g_autofree char *purged = batch ? describe_purge(invocation->connection, batch) : NULL;
    struct listing listing = transactions;
    listing.none = purged ? purged : listing.none;
    return listing_print(invocation, &listing, request, limit, csv, error);
}

const struct command list_command = {
    .name = "list",
    .usage = "[OPTION...]",
    .summary = "List transactions, by id",
    .details =
        "The states are waiting, running, held, done, rejected, failed, in_doubt and\nskipped.",
    .example = "  txnmon list --state failed\n"
               "  txnmon list --type ISS --key 85123A --json\n"
               "  txnmon list --from 2026-03-02 --to '2026-03-02 12:00'",
    .reports = true,
    .run = list_run,
};

static void add_queued_row(struct table *table, json_object *transaction)
{
    table_add_members(table, transaction, "id", "state", "user", "accepted_at", "job", "type",
                      "key", NULL);
    table_take(table, transaction_report_identifying_data(transaction));
}

static const struct listing messages = {
    .member = "transactions",
    .headings = (const char *const[]){">ID", "STATE", "SENDER", "DATE       TIME", "JOB", "TYPE",
                                      "KEY", "DATA", NULL},
    .add_rows = add_queued_row,
    .none = "Nothing waits on this queue.",
};

static void print_history(json_object *queues, const char *name)
{
    FOR_EACH_ITEM (queue, queues) {
        json_object *history = member_array(queue, "queue_history");
        const char *monitor = member_text(queue, "name");
        if (member_length(history) == 0 || !(text_same_name(name, format_queue_name(queue)) ||
                                             (monitor && text_same_name(name, monitor))))
            continue;
        g_autofree char *heading = g_strconcat("History of ", format_queue_name(queue), NULL);
        output_heading(heading);
        FOR_EACH_ITEM (entry, history) {
            g_autofree char *event = format_queue_event(entry);
            output_line("  %s", event);
        }
    }
}

static bool wrkmsgq_run(struct invocation *invocation, GError **error)
{
    g_autofree char *limit = NULL;
    const GOptionEntry options[] = {
        LISTING_LIMIT_OPTION(&limit),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(json_object) request = connection_request("list");
    if (!invocation_parse(invocation, options, 1, 1, error) ||
        !argument_add_text(request, "queue", invocation->arguments[0], error))
        return false;
    member_add_flag(request, "unfinished", true);
    member_add_flag(request, "brief", !invocation->json);
    if (!listing_print(invocation, &messages, request, limit, false, error))
        return false;
    if (invocation->json)
        return true;
    g_autoptr(json_object) status = connection_ask_for(invocation->connection, "status", error);
    print_history(member_array(status, "monitors"), invocation->arguments[0]);
    print_history(member_array(status, "unattended"), invocation->arguments[0]);
    return status != NULL;
}

const struct command wrkmsgq_command = {
    .name = "wrkmsgq",
    .usage = "QUEUE [--limit N]",
    .summary = "Show what waits on a message queue",
    .details = "For each unfinished transaction it gives the sender, the date and time, the job\n"
               "name, the transaction ID (TYPE) and the data that identifies it. It removes\n"
               "nothing. A monitor's name stands for its queue. Below come the latest holds and\n"
               "releases of the whole queue.",
    .example = "  txnmon wrkmsgq MPASY2MSGQ",
    .reports = true,
    .run = wrkmsgq_run,
};
