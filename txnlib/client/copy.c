#include "txnlib/client/copy.h"

#include <stdlib.h>

#include "txnlib/client/txn.h"
#include "txnlib/wire/report.h"

/* One allocation: the report points into the bytes that it came as. */
struct copy {
    struct txnmon_txn txn;
    struct txn_position position;
    char bytes[];
};

static enum txnmon_status read_copy(txnmon_client *client, struct reader *in, bool is_claimed,
                                    txnmon_txn **txn)
{
    struct reader start = *in;
    struct report report;
    if (is_claimed)
        reader_text(in);
    if (!report_read(in, &report) || !txn)
        return client_check_reply(client, in, false);

    size_t size = start.left - in->left;
    struct copy *copy = calloc(1, sizeof *copy + size);
    if (!copy)
        return client_out_of_memory(client);
    memcpy(copy->bytes, start.at, size);
    struct reader own = reader_of((struct bytes){copy->bytes, size});
    copy->txn.claim = is_claimed ? reader_text(&own) : NULL;
    report_read(&own, &copy->txn.report);
    copy->txn.position = &copy->position;
    *txn = &copy->txn;
    return TXNMON_OK;
}

enum txnmon_status copy_read(txnmon_client *client, struct reader *in, txnmon_txn **txn)
{
    return read_copy(client, in, false, txn);
}

enum txnmon_status copy_read_claimed(txnmon_client *client, struct reader *in, txnmon_txn **txn)
{
    return read_copy(client, in, true, txn);
}

void txnmon_txn_free(txnmon_txn *txn)
{
    if (txn && !txn->operations)
        free(txn);
}
