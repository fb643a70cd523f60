/*
 * What the project's own programs need of a client beyond txnmon.h. It is not exported: link
 * libclient.la and libcore.la. Each call behaves as its namesake in txnmon.h, but takes a view of
 * a transaction, which need not outlast the call and whose text is left to the subsystem to check.
 */
#pragma once

#include "txnlib/model/transaction.h"
#include "txnlib/wire/frame.h"
#include "txnmon.h"

/*
 * Sends one operation of docs/protocol.md and blocks for its reply, which lasts until the next
 * call on the client. Any other status leaves its text in txnmon_client_message().
 */
enum txnmon_status client_operate(txnmon_client *client, const char *request, const char **reply);

/*
 * The same for an operation that changes nothing, so a broken connection is TXNMON_UNREACHABLE.
 * `timeout` is the operation's own, in milliseconds, or negative: a second after it, a silent
 * subsystem gives TXNMON_TIMED_OUT.
 */
enum txnmon_status client_inquire(txnmon_client *client, const char *request, int timeout,
                                  const char **reply);

/* Sends a FRAME_SNAPSHOT_PAGE on the connection that began the snapshot, and does not wait. */
enum txnmon_status client_ask_for_page(txnmon_client *client, struct bytes request);

/* Blocks for that page, or the next of a reply's attached bytes. It lasts as a reply does. */
enum txnmon_status client_await_page(txnmon_client *client, struct bytes *page);

/* Sends a page of the load that this connection has begun, and blocks until it is staged. */
enum txnmon_status client_load_page(txnmon_client *client, uint64_t part, struct bytes page);

/* The cause that the subsystem gave as it ended the last connection, or "". */
const char *client_last_words(const txnmon_client *client);

/* The answer to one submission. */
struct receipt {
    uint64_t id;
    bool repeated; /* its token was known, and the id is the first one */
};

enum txnmon_status client_submit(txnmon_client *client, const struct transaction *transaction,
                                 struct receipt *receipt);

enum txnmon_status client_send(txnmon_client *client, const struct transaction *transaction);
enum txnmon_status client_receive(txnmon_client *client, int timeout, struct receipt *receipt);

/* The answer to a batch. A dry run has batch and first id 0. */
struct batch_receipt {
    uint64_t batch;
    uint64_t first_id;
    uint64_t count;
    uint64_t left_out; /* rows whose tokens were known */
    bool repeated;     /* the batch's token was known */
};

/* `flags` are of enum batch_flag. `source` names the file in messages. NULL text is none. */
enum txnmon_status client_batch_begin(txnmon_client *client, unsigned flags, const char *source,
                                      const char *token);

/* Set the row's `line`. To give up, call txnmon_client_batch_abandon(). */
enum txnmon_status client_batch_add(txnmon_client *client, const struct transaction *row);

/* An empty fingerprint is none. */
enum txnmon_status client_batch_publish(txnmon_client *client, struct bytes fingerprint,
                                        struct batch_receipt *receipt);

/* Of `wanted` it uses the type, the id, the key and the origin. */
enum txnmon_status client_claim(txnmon_client *client, const struct transaction *wanted,
                                int64_t lease, int timeout, size_t most, txnmon_txn **txns,
                                size_t *count);

struct claim_answer {
    enum txnmon_outcome outcome;
    int64_t retry_after; /* milliseconds; negative for the program's own delay */
    const char *message;
    struct records outputs;
};

enum txnmon_status client_finish(txnmon_client *client, const char *claim,
                                 const struct claim_answer *answer, enum txnmon_state *state);
