/* Claiming the work of a remote program, and ending a claim. */
#include "txnlib/client/copy.h"
#include "txnlib/client/exchange.h"
#include "txnlib/client/request.h"
#include "txnlib/client/txn.h"
#include "txnlib/model/state.h"
#include "txnlib/wire/writer.h"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static enum txnmon_status check_lease(txnmon_client *client, int64_t lease)
{
    return lease < 0 ? client_fail(client, TXNMON_INVALID, "a lease cannot be negative")
                     : TXNMON_OK;
}

enum txnmon_status client_claim(txnmon_client *client, const struct transaction *wanted,
                                int64_t lease, int timeout, size_t most, txnmon_txn **txns,
                                size_t *count)
{
    *count = 0;
    if (!txns || most == 0)
        return client_fail(client, TXNMON_INVALID, "there is no room for a claimed transaction");
    txns[0] = NULL;
    enum txnmon_status status = check_lease(client, lease);
    if (status != TXNMON_OK || (status = exchange_begin(client, FRAME_CLAIM_WORK)) != TXNMON_OK)
        return status;
    struct buffer *out = &client->connection.out;
    writer_text(out, wanted->type);
    writer_number(out, wanted->id);
    writer_text(out, wanted->key);
    writer_text(out, wanted->origin);
    writer_number(out, (uint64_t)lease);
    writer_number(out, most);
    exchange_write_timeout(client, timeout);
    /* Work that was claimed for a caller who had given up would be lost until its lease ran out. */
    struct reader reply;
    status = exchange_run(client, EXCHANGE_READS, NO_DEADLINE, &reply);
    if (status != TXNMON_OK)
        return status;
    const char *none = reader_text(&reply);
    if (reply.left == 0 && !reply.failed)
        return client_fail(client, TXNMON_TIMED_OUT, "%s", none);
    while (*count < most && (*count == 0 || reply.left > 0) &&
           (status = copy_read_claimed(client, &reply, &txns[*count])) == TXNMON_OK)
        ++*count;
    return *count > 0 ? TXNMON_OK : status;
}

enum txnmon_status txnmon_client_claim(txnmon_client *client, const char *type, int64_t lease,
                                       int timeout, txnmon_txn **txn)
{
    struct transaction wanted = TRANSACTION_EMPTY;
    wanted.type = or_empty(type);
    return client_claim(client, &wanted, lease, timeout, 1, txn, &(size_t){0});
}

enum txnmon_status txnmon_client_claim_id(txnmon_client *client, uint64_t id, int64_t lease,
                                          txnmon_txn **txn)
{
    struct transaction wanted = TRANSACTION_EMPTY;
    wanted.id = id;
    return client_claim(client, &wanted, lease, 0, 1, txn, &(size_t){0});
}

enum txnmon_status txnmon_client_claim_many(txnmon_client *client, const txnmon_request *wanted,
                                            int64_t lease, int timeout, size_t most,
                                            txnmon_txn **txns, size_t *count)
{
    struct transaction view;
    *count = 0;
    if (!request_fill(wanted, &view))
        return client_out_of_memory(client);
    return client_claim(client, &view, lease, timeout, most, txns, count);
}

const char *txnmon_txn_claim(const txnmon_txn *txn)
{
    return or_empty(txn->claim);
}

static enum txnmon_status begin(txnmon_client *client, enum frame_kind kind, const char *claim)
{
    enum txnmon_status status = exchange_begin(client, kind);
    if (status == TXNMON_OK)
        writer_text(&client->connection.out, or_empty(claim));
    return status;
}

enum txnmon_status txnmon_client_extend(txnmon_client *client, const char *claim, int64_t lease)
{
    enum txnmon_status status = check_lease(client, lease);
    if (status != TXNMON_OK || (status = begin(client, FRAME_EXTEND, claim)) != TXNMON_OK)
        return status;
    writer_number(&client->connection.out, (uint64_t)lease);
    return exchange_run(client, EXCHANGE_CHANGES, NO_DEADLINE, &(struct reader){0});
}

enum txnmon_status txnmon_client_give_back(txnmon_client *client, const char *claim)
{
    enum txnmon_status status = begin(client, FRAME_GIVE_BACK, claim);
    if (status != TXNMON_OK)
        return status;
    return exchange_run(client, EXCHANGE_CHANGES, NO_DEADLINE, &(struct reader){0});
}

enum txnmon_status client_finish(txnmon_client *client, const char *claim,
                                 const struct claim_answer *answer, enum txnmon_state *state)
{
    enum txnmon_status status = begin(client, FRAME_FINISH, claim);
    if (status != TXNMON_OK)
        return status;
    struct buffer *out = &client->connection.out;
    writer_number(out, answer->outcome);
    writer_number(out, answer->retry_after < 0 ? 0 : (uint64_t)answer->retry_after + 1);
    writer_text(out, or_empty(answer->message));
    row_write_records(out, &answer->outputs);
    struct reader reply;
    status = exchange_run(client, EXCHANGE_CHANGES, NO_DEADLINE, &reply);
    if (status != TXNMON_OK)
        return status;
    unsigned now = reader_bounded(&reply, STATE_COUNT - 1);
    if (state)
        *state = (enum txnmon_state)now;
    return client_check_reply(client, &reply, true);
}

enum txnmon_status txnmon_client_finish(txnmon_client *client, const char *claim,
                                        enum txnmon_outcome outcome, const char *message,
                                        const char *const *outputs, enum txnmon_state *state)
{
    struct claim_answer answer = {outcome, .retry_after = -1, .message = message};
    struct records_builder builder = {0};
    enum txnmon_status status = TXNMON_OK;
    if (state)
        *state = TXNMON_STATE_WAITING;
    for (; outputs && outputs[0] && status == TXNMON_OK; outputs += 2) {
        if (!outputs[1] || (unsigned char)*outputs[0] < ' ')
            status = client_fail(client, TXNMON_INVALID, "each output needs a name and a value");
        else
            records_add_field(&builder, outputs[0], outputs[1]);
    }
    if (status == TXNMON_OK)
        status = records_view(&builder, &answer.outputs)
                     ? client_finish(client, claim, &answer, state)
                     : client_out_of_memory(client);
    records_release(&builder);
    return status;
}

enum txnmon_status txnmon_client_retry_after(txnmon_client *client, const char *claim,
                                             const char *message, int64_t delay,
                                             enum txnmon_state *state)
{
    const struct claim_answer answer = {TXNMON_RETRY, .retry_after = delay, .message = message};
    if (state)
        *state = TXNMON_STATE_WAITING;
    return client_finish(client, claim, &answer, state);
}
