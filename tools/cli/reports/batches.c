/* txnmon batches: what has become of every row of each batch. */
#include <inttypes.h>

#include "tools/cli/common/listing.h"
#include "tools/cli/reports/rejected_rows.h"
#include "tools/display/argument.h"
#include "tools/display/format.h"

static void add_row(struct table *table, json_object *batch)
{
    static const char *const rarer[] = {"rejected", "running",  "held", "in_doubt",
                                        "grouped",  "left_out", NULL};
    table_add_members(table, batch, "batch", "accepted_at", "source", "rows", "accepted", "done",
                      "failed", "skipped", "waiting", NULL);
    g_autofree char *counts = format_counts(batch, rarer, "");
    g_autofree char *reversal = format_reversal(batch);
    uint64_t reversed = member_count(member_object(batch, "reversed"), "transactions");
    table_take(table, reversal ? g_strdup_printf("%s%s%" PRIu64 " reversed %s", counts,
                                                 *counts ? ", " : "", reversed, reversal)
                               : g_steal_pointer(&counts));
}

static const struct listing batches = {
    .member = "batches",
    .headings = (const char *const[]){">BATCH", "TIME", "SOURCE", ">ROWS", ">ACCEPTED", ">DONE",
                                      ">FAILED", ">SKIPPED", ">WAITING", "OTHER", NULL},
    .add_rows = add_row,
    .none = "No batches.",
};

static bool batches_run(struct invocation *invocation, GError **error)
{
    uint64_t number = 0;
    gboolean rejected = false;
    const GOptionEntry options[] = {
        OPTION_FLAG("rejected", &rejected, "Print batch N's rejected rows, with their reasons"),
        G_OPTION_ENTRY_NULL,
    };
    if (!invocation_parse(invocation, options, 0, 1, error) ||
        !argument_number("the batch", invocation->arguments[0], 1, &number, error))
        return false;
    if (rejected && number == 0)
        return invocation_misuse(invocation, error, "--rejected needs the batch's number");
    if (rejected)
        return rejected_rows_print(invocation, number, error);
    g_autoptr(json_object) request = connection_request("batches");
    member_add_count(request, "batch", number);
    return listing_print(invocation, &batches, request, NULL, false, error);
}

const struct command batches_command = {
    .name = "batches",
    .usage = "[N [--rejected]]",
    .summary = "Account for every row of each batch, or of one",
    .details = "A row was accepted as a transaction, grouped with an earlier row, or left out\n"
               "for its token. What was accepted is done, rejected, failed, skipped, waiting,\n"
               "running, held or in doubt. A purge changes none of these counts.\n"
               "What --rejected prints can be corrected, and given to \"submit --file\".",
    .example = "  txnmon batches\n"
               "  txnmon batches 3 --json\n"
               "  txnmon batches 3 --rejected >rejected.csv",
    .reports = true,
    .run = batches_run,
};
