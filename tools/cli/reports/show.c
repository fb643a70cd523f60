/* txnmon show: one transaction in full, with every attempt and repair. */
#include "tools/cli/common/shown.h"
#include "tools/display/argument.h"
#include "tools/display/transaction_report.h"
#include "txnlib/model/limits.h"

static bool show_run(struct invocation *invocation, GError **error)
{
    uint64_t id;
    if (!invocation_parse(invocation, NULL, 1, 1, error) ||
        !argument_number("the id", invocation->arguments[0], 1, &id, error) ||
        !invocation_connection(invocation, error))
        return false;
    g_autoptr(json_object) transaction =
        transaction_report_fetch(invocation->connection, id, LIMIT_RECORDS, error);
    if (!transaction)
        return false;
    shown_print(invocation, transaction);
    return true;
}

const struct command show_command = {
    .name = "show",
    .usage = "ID",
    .summary = "Show one transaction in full",
    .details = "It gives the records, what it changed, every attempt and repair, and what a\n"
               "waiting one waits for. A purged one is read from the journal.",
    .example = "  txnmon show 7",
    .reports = true,
    .run = show_run,
};
