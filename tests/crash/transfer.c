/* Posts transfers, as a module. tests/crash/bank.py says what it writes. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <txnmon.h>
#include <unistd.h>

static void note_run(const txnmon_txn *txn)
{
    int file = open("runs", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (file < 0 || dprintf(file, "\n%" PRIu64 " %u %d %d %lld.%06ld;\n", txnmon_txn_id(txn),
                            txnmon_txn_attempts(txn), txnmon_txn_rerun(txn), getpid(),
                            (long long)now.tv_sec, now.tv_nsec / 1000) < 0)
        abort();
    close(file);
}

static long long read_number(txnmon_txn *txn, const char *file, const char *key)
{
    const char *value = txnmon_txn_read(txn, file, key);
    return value ? strtoll(value, NULL, 10) : 0;
}

static void add(txnmon_txn *txn, const char *account, long long amount)
{
    char value[32];
    snprintf(value, sizeof value, "%lld", read_number(txn, "ACCOUNTS", account) + amount);
    txnmon_txn_write(txn, "ACCOUNTS", account, value);
}

static void file_receipt(txnmon_txn *txn, const char *id)
{
    txnmon_record *receipt = txnmon_txn_new_record(txn, "RECEIPTS");
    txnmon_record_set(receipt, "Id", id);
    txnmon_record_set(receipt, "Amount", txnmon_txn_field(txn, 0, "amount"));
    txnmon_txn_put(txn, "RECEIPTS", receipt);
}

static void echo(txnmon_txn *txn)
{
    txnmon_request *request = txnmon_request_new("TRF");
    txnmon_request_set_key(request, "ECHO");
    txnmon_request_add_field(request, "from", "A0");
    txnmon_request_add_field(request, "to", "A1");
    txnmon_request_add_field(request, "amount", "1");
    txnmon_txn_submit(txn, request);
    txnmon_request_free(request);
}

enum txnmon_outcome txnmon_program_process(void *state, txnmon_txn *txn)
{
    (void)state;
    char id[32];
    snprintf(id, sizeof id, "%" PRIu64, txnmon_txn_id(txn));
    bool is_held = getenv("HELD") != NULL;
    bool is_first = txnmon_txn_attempts(txn) == 1;
    note_run(txn);
    /* The driver's blows seldom fall just here, so a short run needs these as well. */
    if (is_held && is_first && txnmon_txn_id(txn) % 5 == 0)
        raise(SIGKILL);

    for (size_t record = 0; record < txnmon_txn_record_count(txn); record++) {
        long long amount = strtoll(txnmon_txn_field(txn, record, "amount"), NULL, 10);
        add(txn, txnmon_txn_field(txn, record, "from"), -amount);
        add(txn, txnmon_txn_field(txn, record, "to"), amount);
    }
    /* Some take long enough to be hit with the money moved and the posting not yet noted. */
    if (is_held || txnmon_txn_id(txn) % 16 == 0)
        usleep(2000);

    char posting[256];
    const char *key = txnmon_txn_key(txn);
    const char *before = txnmon_txn_read(txn, "POSTINGS", id);
    int used = snprintf(posting, sizeof posting, "%.200s ", before ? before : "");
    snprintf(posting + used, sizeof posting - (size_t)used, "%lld",
             read_number(txn, "LATEST", key));
    txnmon_txn_write(txn, "POSTINGS", id, posting);
    txnmon_txn_write(txn, "LATEST", key, id);
    if (txnmon_txn_id(txn) % 3 == 0)
        file_receipt(txn, id);
    if (txnmon_txn_id(txn) % 7 == 0 && strcmp(key, "ECHO") != 0)
        echo(txn);

    bool balks = !is_held && is_first && txnmon_txn_id(txn) % 97 == 0;
    return balks ? TXNMON_RETRY : TXNMON_DONE;
}
