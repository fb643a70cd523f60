/* txnmon claim, extend, finish and give-back: doing the work of a remote program. */
#include <inttypes.h>

#include "tools/cli/common/shown.h"
#include "tools/cli/work/submission.h"
#include "tools/display/argument.h"
#include "tools/display/output.h"
#include "tools/display/transaction_report.h"
#include "txnlib/client/internal.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/state.h"
#include "txnlib/system/clock.h"

#define OPTION_LEASE(lease, help) OPTION_TEXT("lease", lease, "SECONDS", help)

/* In milliseconds. NULL text leaves it as it is. */
static bool read_lease(const char *text, int64_t *lease, GError **error)
{
    int64_t time = 0;
    if (!argument_seconds("--lease", text, &time, error))
        return false;
    if (text && time < MILLISECOND)
        return failure_set(error, FAILURE_INVALID, "--lease must be at least 0.001 seconds");
    *lease = time / MILLISECOND;
    return true;
}

static txnmon_client *connect_client(struct invocation *invocation, GError **error)
{
    return invocation_connection(invocation, error) &&
                   connection_establish(invocation->connection, error)
               ? invocation->connection->client
               : NULL;
}

static bool print_claimed(struct invocation *invocation, const txnmon_txn *txn, GError **error)
{
    g_autoptr(json_object) transaction =
        transaction_report_fetch(invocation->connection, txnmon_txn_id(txn), LIMIT_RECORDS, error);
    if (!transaction)
        return false;
    member_add_text(transaction, "claim", txnmon_txn_claim(txn));
    shown_print(invocation, transaction);
    return true;
}

static bool claim_run(struct invocation *invocation, GError **error)
{
    g_autofree char *lease_text = NULL;
    g_autofree char *id = NULL;
    g_autofree char *key = NULL;
    g_autofree char *wait = NULL;
    const GOptionEntry options[] = {
        OPTION_LEASE(&lease_text, "How long the claim lasts; 300 by default"),
        OPTION_TEXT("id", &id, "ID", "This transaction, and not the next"),
        OPTION_TEXT("key", &key, "KEY", "The next with this key"),
        OPTION_TEXT("timeout", &wait, "SECONDS", "Wait so long for work; 0 by default"),
        G_OPTION_ENTRY_NULL,
    };
    struct transaction wanted = TRANSACTION_EMPTY;
    int64_t lease = 0;
    int64_t timeout = 0;
    if (!invocation_parse(invocation, options, 0, 1, error) ||
        !read_lease(lease_text, &lease, error) ||
        !argument_number("--id", id, 1, &wanted.id, error) ||
        !argument_seconds("--timeout", wait, &timeout, error))
        return false;
    if (id ? key != NULL : invocation->count == 0)
        return invocation_misuse(invocation, error, "give a TYPE, perhaps with --key; or --id");
    if (key && !*key)
        return invocation_misuse(invocation, error, "--key is empty");
    wanted.type = invocation->count > 0 ? invocation->arguments[0] : "";
    wanted.key = key ? key : "";
    txnmon_client *client = connect_client(invocation, error);
    if (!client)
        return false;
    txnmon_txn *txn;
    enum txnmon_status status = client_claim(
        client, &wanted, lease, (int)MIN(timeout / MILLISECOND, INT_MAX), 1, &txn, &(size_t){0});
    if (status == TXNMON_NOT_FOUND && !id)
        status = TXNMON_INVALID; /* as an unknown type is in a submission */
    if (status != TXNMON_OK)
        return failure_from_client(error, client, status);
    bool printed = print_claimed(invocation, txn, error);
    txnmon_txn_free(txn);
    return printed;
}

const struct command claim_command = {
    .name = "claim",
    .usage = "[OPTION...] [TYPE]",
    .summary = "Take a transaction of a remote program",
    .details =
        "It shows the transaction with its claim, a text for \"txnmon finish\". If the lease\n"
        "runs out first, the work is offered again. It exits with 3 if there is none.",
    .example = "  txnmon claim APPROVE\n"
               "  txnmon claim APPROVE --key ORDER-7 --lease 86400",
    .reports = true,
    .run = claim_run,
};

static bool extend_run(struct invocation *invocation, GError **error)
{
    g_autofree char *lease_text = NULL;
    const GOptionEntry options[] = {
        OPTION_LEASE(&lease_text, "How long from now; by default as long as before"),
        G_OPTION_ENTRY_NULL,
    };
    int64_t lease = 0;
    if (!invocation_parse(invocation, options, 1, 1, error) ||
        !read_lease(lease_text, &lease, error))
        return false;
    txnmon_client *client = connect_client(invocation, error);
    if (!client)
        return false;
    enum txnmon_status status = txnmon_client_extend(client, invocation->arguments[0], lease);
    if (status != TXNMON_OK)
        return failure_from_client(error, client, status);
    output_line("The lease has begun again.");
    return true;
}

const struct command extend_command = {
    .name = "extend",
    .usage = "[--lease SECONDS] CLAIM",
    .summary = "Keep a claim for longer",
    .example = "  txnmon extend \"$claim\" --lease 3600",
    .run = extend_run,
};

static bool send_answer(struct invocation *invocation, const struct claim_answer *answer,
                        GError **error)
{
    const char *claim = invocation->arguments[0];
    txnmon_client *client = connect_client(invocation, error);
    if (!client)
        return false;
    enum txnmon_state state;
    enum txnmon_status status = client_finish(client, claim, answer, &state);
    if (status != TXNMON_OK)
        return failure_from_client(error, client, status);
    uint64_t id = g_ascii_strtoull(claim, NULL, 10);
    if (invocation->json) {
        g_autoptr(json_object) reply = json_object_new_object();
        member_add_count(reply, "id", id);
        member_add_text(reply, "state", state_name(state));
        output_json(reply);
    } else {
        output_line("Transaction %" PRIu64 " is %s.", id, state_name(state));
    }
    return true;
}

static bool finish_run(struct invocation *invocation, GError **error)
{
    g_autofree char *outcome = NULL;
    g_autofree char *message = NULL;
    g_autofree char *after = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("outcome", &outcome, "OUTCOME", "done, retry, failed or rejected"),
        OPTION_TEXT("message", &message, "TEXT", "The completion message"),
        OPTION_TEXT("retry-after", &after, "SECONDS",
                    "With retry: the delay, in place of the program's"),
        G_OPTION_ENTRY_NULL,
    };
    int64_t delay = -MILLISECOND;
    if (!invocation_parse(invocation, options, 1, INVOCATION_ANY, error) ||
        !argument_seconds("--retry-after", after, &delay, error))
        return false;
    struct claim_answer answer = {outcome_named(outcome), delay / MILLISECOND, .message = message};
    if (!answer.outcome)
        return invocation_misuse(invocation, error,
                                 "give --outcome as done, retry, failed or rejected");
    if (after && answer.outcome != TXNMON_RETRY)
        return invocation_misuse(invocation, error, "--retry-after is for --outcome retry");
    struct records_builder outputs = {0};
    bool sent = (invocation->count == 1 ||
                 submission_read_fields(invocation, &outputs, &answer.outputs, error)) &&
                send_answer(invocation, &answer, error);
    records_release(&outputs);
    return sent;
}

const struct command finish_command = {
    .name = "finish",
    .usage = "CLAIM --outcome OUTCOME [OPTION...] [NAME=VALUE...]",
    .summary = "End a claimed transaction, with its outputs",
    .details = "It exits with 1 if the claim has lapsed. The same answer may be given twice.",
    .example = "  txnmon finish \"$claim\" --outcome done approved=Y\n"
               "  txnmon finish \"$claim\" --outcome rejected --message 'Over budget'",
    .reports = true,
    .run = finish_run,
};

static bool give_back_run(struct invocation *invocation, GError **error)
{
    if (!invocation_parse(invocation, NULL, 1, 1, error))
        return false;
    txnmon_client *client = connect_client(invocation, error);
    if (!client)
        return false;
    enum txnmon_status status = txnmon_client_give_back(client, invocation->arguments[0]);
    if (status != TXNMON_OK)
        return failure_from_client(error, client, status);
    output_line("It is offered again.");
    return true;
}

const struct command give_back_command = {
    .name = "give-back",
    .usage = "CLAIM",
    .summary = "End a claim on work that was not begun",
    .details = "The transaction is offered again at once, and no attempt is counted.",
    .example = "  txnmon give-back \"$claim\"",
    .run = give_back_run,
};
