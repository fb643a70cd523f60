/* What a program does beyond reading its transaction. The worker carries it out. */
#include <stdio.h>
#include <stdlib.h>

#include "txnlib/client/request.h"
#include "txnlib/client/txn.h"

void txnmon_program_set_message(txnmon_program *program, const char *text)
{
    if (!text)
        text = "";
    size_t size = strnlen(text, sizeof program->message - 1);
    /* A cut falls between two characters. */
    while (size > 0 && ((unsigned char)text[size] & 0xc0) == 0x80)
        size--;
    memcpy(program->message, text, size);
    program->message[size] = '\0';
}

const char *txnmon_txn_read(txnmon_txn *txn, const char *file, const char *key)
{
    return txn->operations ? txn->operations->read(txn->attempt, file, key) : NULL;
}

const char *txnmon_txn_next_key(txnmon_txn *txn, const char *file, const char *after)
{
    return txn->operations ? txn->operations->next_key(txn->attempt, file, after) : NULL;
}

void txnmon_txn_write(txnmon_txn *txn, const char *file, const char *key, const char *value)
{
    if (txn->operations)
        txn->operations->write(txn->attempt, file, key, value);
}

void txnmon_txn_delete(txnmon_txn *txn, const char *file, const char *key)
{
    if (txn->operations)
        txn->operations->remove(txn->attempt, file, key);
}

void txnmon_txn_submit(txnmon_txn *txn, const txnmon_request *request)
{
    if (!txn->operations)
        return;
    struct transaction follow_on;
    const char *fault =
        request_fill(request, &follow_on) ? request_fault(request) : "out of memory";
    txn->operations->submit(txn->attempt, &follow_on, fault);
}

void txnmon_txn_set_message(txnmon_txn *txn, const char *text)
{
    if (txn->operations)
        txn->operations->set_message(txn->attempt, text);
}

void txnmon_txn_set_retry_after(txnmon_txn *txn, int64_t delay)
{
    char seconds[48];
    lldiv_t parts = lldiv(delay, 1000);
    snprintf(seconds, sizeof seconds, "%s%lld.%03lld", delay < 0 ? "-" : "", llabs(parts.quot),
             llabs(parts.rem));
    if (txn->operations)
        txn->operations->set_retry_after(txn->attempt, seconds);
}

void txnmon_txn_set_output(txnmon_txn *txn, const char *name, const char *value)
{
    if (txn->operations)
        txn->operations->set_output(txn->attempt, name, value);
}

void txnmon_txn_set_progress(txnmon_txn *txn, uint64_t done, uint64_t total, const char *text)
{
    if (txn->operations)
        txn->operations->set_progress(txn->attempt, done, total, text);
}

int txnmon_txn_stopping(txnmon_txn *txn)
{
    return txn->operations && txn->operations->is_stopping(txn->attempt);
}
