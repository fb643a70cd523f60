/* Reading a transaction, be it the one in a handler's hand or a client's copy. */
#include "txnlib/client/txn.h"

uint64_t txnmon_txn_id(const txnmon_txn *txn)
{
    return txn->report.transaction.id;
}

const char *txnmon_txn_type(const txnmon_txn *txn)
{
    return txn->report.transaction.type;
}

const char *txnmon_txn_key(const txnmon_txn *txn)
{
    return txn->report.transaction.key;
}

const char *txnmon_txn_job(const txnmon_txn *txn)
{
    return txn->report.transaction.job;
}

const char *txnmon_txn_token(const txnmon_txn *txn)
{
    return txn->report.transaction.token;
}

const char *txnmon_txn_origin(const txnmon_txn *txn)
{
    return txn->report.transaction.origin;
}

const char *txnmon_txn_user(const txnmon_txn *txn)
{
    return txn->report.transaction.user;
}

int64_t txnmon_txn_accepted_at(const txnmon_txn *txn)
{
    return txn->report.transaction.accepted_at;
}

const char *txnmon_txn_business_date(const txnmon_txn *txn)
{
    return txn->report.transaction.business_date;
}

uint64_t txnmon_txn_batch(const txnmon_txn *txn)
{
    return txn->report.transaction.batch;
}

uint64_t txnmon_txn_line(const txnmon_txn *txn)
{
    return txn->report.transaction.line;
}

uint64_t txnmon_txn_flow(const txnmon_txn *txn)
{
    return transaction_flow(&txn->report.transaction);
}

const char *txnmon_txn_step(const txnmon_txn *txn)
{
    return txn->report.transaction.step;
}

uint64_t txnmon_txn_parent(const txnmon_txn *txn)
{
    return txn->report.transaction.parent;
}

unsigned txnmon_txn_attempts(const txnmon_txn *txn)
{
    return txn->report.transaction.attempts;
}

int txnmon_txn_rerun(const txnmon_txn *txn)
{
    return txn->report.transaction.rerun;
}

int txnmon_txn_priority(const txnmon_txn *txn)
{
    return txn->report.transaction.priority;
}

enum txnmon_state txnmon_txn_state(const txnmon_txn *txn)
{
    return txn->report.state;
}

uint64_t txnmon_txn_seq(const txnmon_txn *txn)
{
    return txn->report.seq;
}

int64_t txnmon_txn_finished_at(const txnmon_txn *txn)
{
    return txn->report.finished_at;
}

const char *txnmon_txn_message(const txnmon_txn *txn)
{
    return txn->report.message ? txn->report.message : "";
}

size_t txnmon_txn_record_count(const txnmon_txn *txn)
{
    return txn->report.transaction.records.count;
}

static struct records_cursor seek_outputs(const txnmon_txn *txn)
{
    struct records_cursor cursor = records_begin(&txn->report.outputs);
    records_next_record(&cursor);
    return cursor;
}

static const char *value_of(struct records_cursor cursor, const char *name)
{
    return name ? records_find(&cursor, name) : NULL;
}

static const char *name_at(struct records_cursor cursor, size_t index)
{
    const char *name;
    const char *value;
    while (records_next_field(&cursor, &name, &value))
        if (index-- == 0)
            return name;
    return NULL;
}

const char *txnmon_txn_field(const txnmon_txn *txn, size_t record, const char *name)
{
    return value_of(txn_seek(txn, record), name);
}

const char *txnmon_txn_field_name(const txnmon_txn *txn, size_t record, size_t index)
{
    return name_at(txn_seek(txn, record), index);
}

const char *txnmon_txn_output(const txnmon_txn *txn, const char *name)
{
    return value_of(seek_outputs(txn), name);
}

const char *txnmon_txn_output_name(const txnmon_txn *txn, size_t index)
{
    return name_at(seek_outputs(txn), index);
}
