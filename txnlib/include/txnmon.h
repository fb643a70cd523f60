/*
 * libtxnmon: submit transactions to a txnmon site, and write the programs that process them.
 *
 * All text is UTF-8 and ends with a NUL. Type, file and field names match in any letter case.
 * Times are microseconds since 1970-01-01 UTC.
 *
 * The library never exits, prints, raises or handles a signal, or starts a thread. Its descriptors
 * are close-on-exec. It copies the text that it is given. An object is for one thread at a time,
 * even to read it, and separate objects share nothing. Each `free` accepts NULL; other calls need
 * their object, unless they say otherwise.
 *
 * Within libtxnmon.so.1, functions and enumerators are only ever added.
 */
#ifndef TXNMON_H
#define TXNMON_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* How a call ended. Later releases may append statuses, so take an unknown one as a failure. */
enum txnmon_status {
    TXNMON_OK = 0,
    TXNMON_REFUSED = 1,         /* Not possible in the present state; nothing changed. */
    TXNMON_INVALID = 2,         /* Bad input, or input past a limit; nothing changed. */
    TXNMON_TIMED_OUT = 3,       /* The wait ended first. */
    TXNMON_UNREACHABLE = 4,     /* No subsystem answers; nothing changed. */
    TXNMON_OUTCOME_UNKNOWN = 5, /* It may have happened. A token makes it safe to send again. */
    TXNMON_NOT_FOUND = 6,       /* No such transaction, token or name. */
    TXNMON_DENIED = 7,          /* This user may not do that. */
    TXNMON_NO_SPACE = 8,        /* The site's disk is nearly full; nothing changed. */
    TXNMON_NO_MEMORY = 9,       /* Memory ran out; nothing changed. */
    TXNMON_UNAVAILABLE = 10     /* The site waits for its database; nothing changed. */
};

/* Where a transaction stands. Done, skipped and rejected are final. More may be appended. */
enum txnmon_state {
    TXNMON_STATE_WAITING = 0,
    TXNMON_STATE_RUNNING = 1,
    TXNMON_STATE_HELD = 2,
    TXNMON_STATE_DONE = 3,
    TXNMON_STATE_FAILED = 4,
    TXNMON_STATE_IN_DOUBT = 5,
    TXNMON_STATE_SKIPPED = 6,
    TXNMON_STATE_REJECTED = 7
};

/* A handler's answer. Zero is none of them, and fails the transaction. */
enum txnmon_outcome {
    TXNMON_DONE = 1,    /* Commit the master-file writes with the completion. */
    TXNMON_RETRY = 2,   /* Drop the writes, and try again after the program's retry delay. */
    TXNMON_FAILED = 3,  /* Drop the writes, and wait for an operator. */
    TXNMON_REJECTED = 4 /* Drop the writes, and finish: the business said no. */
};

/* One transaction: the one in a handler's hand, or a client's copy of a stored one. */
typedef struct txnmon_txn txnmon_txn;

/* A program that is being opened. It lasts until `open` returns. */
typedef struct txnmon_program txnmon_program;

/* A transaction to submit. */
typedef struct txnmon_request txnmon_request;

/* A connection to one site's subsystem. A child process needs one of its own. */
typedef struct txnmon_client txnmon_client;

/*
 * Reading a transaction
 *
 * Text lasts until `process` returns or, for a client's copy, until that is freed. Text that was
 * not given is "", and such a number is 0. Records and names count from 0.
 */

/* Unique within the site, and never reused. */
uint64_t txnmon_txn_id(const txnmon_txn *txn);

/* What its request said. */
const char *txnmon_txn_type(const txnmon_txn *txn);
const char *txnmon_txn_key(const txnmon_txn *txn);
const char *txnmon_txn_job(const txnmon_txn *txn);
const char *txnmon_txn_token(const txnmon_txn *txn);
const char *txnmon_txn_origin(const txnmon_txn *txn);

/* Who submitted it, as the kernel told, and when it was accepted. */
const char *txnmon_txn_user(const txnmon_txn *txn);
int64_t txnmon_txn_accepted_at(const txnmon_txn *txn);

/*
 * The business day in which it posts, as "2027-03-01": the site's open day until it completes.
 * It is "" for work that release 1.0 finished.
 */
const char *txnmon_txn_business_date(const txnmon_txn *txn);

/* The batch that it came in, and its line in that batch's file. */
uint64_t txnmon_txn_batch(const txnmon_txn *txn);
uint64_t txnmon_txn_line(const txnmon_txn *txn);

/* The id of the flow that it is a step of, and its name there. */
uint64_t txnmon_txn_flow(const txnmon_txn *txn);
const char *txnmon_txn_step(const txnmon_txn *txn);

/* The transaction that submitted it as a follow-on, or the flow that it is a step of. */
uint64_t txnmon_txn_parent(const txnmon_txn *txn);

/* The attempts made so far, with the one in hand. */
unsigned txnmon_txn_attempts(const txnmon_txn *txn);

/*
 * 1 if the handler may have begun it before, else 0. After a power cut or a restore that can be so
 * at the first attempt.
 */
int txnmon_txn_rerun(const txnmon_txn *txn);

/* The priority that it was given, or 0 if it has its program's. */
int txnmon_txn_priority(const txnmon_txn *txn);

/* Records are quickest to read in order. */
size_t txnmon_txn_record_count(const txnmon_txn *txn);

/* A field's value, or NULL if there is no such record or field. */
const char *txnmon_txn_field(const txnmon_txn *txn, size_t record, const char *name);

/* The name of a record's field, or NULL past the last. */
const char *txnmon_txn_field_name(const txnmon_txn *txn, size_t record, size_t index);

/*
 * How it stood when the copy was made or the attempt began. `seq` numbers the completions. In a
 * handler the state becomes TXNMON_STATE_FAILED once a call has voided the attempt.
 */
enum txnmon_state txnmon_txn_state(const txnmon_txn *txn);
uint64_t txnmon_txn_seq(const txnmon_txn *txn);
int64_t txnmon_txn_finished_at(const txnmon_txn *txn);
const char *txnmon_txn_message(const txnmon_txn *txn);

/* An output of its completion, or NULL if there is no such output. */
const char *txnmon_txn_output(const txnmon_txn *txn, const char *name);

/* An output's name, or NULL past the last. */
const char *txnmon_txn_output_name(const txnmon_txn *txn, size_t index);

/* Frees a client's copy. It does nothing to the transaction in a handler's hand. */
void txnmon_txn_free(txnmon_txn *txn);

/*
 * Writing a program
 *
 * A call that fails voids the whole attempt and is reported, so a handler needs no error checks.
 * On a client's copy these calls do nothing, and find nothing.
 *
 * A call on a master file locks its record until the attempt ends, and blocks while another attempt
 * holds it. If a deadlock or the program's lock_wait ends that wait, the call does not return.
 */

/*
 * A module defines these, and only `process` is required. `open` returns 0 when it is ready, and
 * what it leaves in `*state` is given to the other two. `txn` lasts until `process` returns.
 */
int txnmon_program_open(txnmon_program *program, void **state);
enum txnmon_outcome txnmon_program_process(void *state, txnmon_txn *txn);
void txnmon_program_close(void *state);

/* Says why the program cannot open. The first 1,023 bytes are kept. */
void txnmon_program_set_message(txnmon_program *program, const char *text);

/* A master file's value, with this attempt's own changes, or NULL if the key is absent. */
const char *txnmon_txn_read(txnmon_txn *txn, const char *file, const char *key);

/* The key that follows `after` in byte order: the first for NULL, and NULL past the last. */
const char *txnmon_txn_next_key(txnmon_txn *txn, const char *file, const char *after);

/* These changes commit together with TXNMON_DONE, or not at all. */
void txnmon_txn_write(txnmon_txn *txn, const char *file, const char *key, const char *value);
void txnmon_txn_delete(txnmon_txn *txn, const char *file, const char *key);

/*
 * Typed and logical files
 *
 * A value is text: an exact decimal such as -919.00, an ISO date, or "" for none. A key of several
 * fields is their values joined with "/". Records, scans and texts last until the attempt ends. A
 * call that is wrong fails the attempt, and each call takes the NULL that another has given.
 * txnmon_txn_delete() also serves these files.
 */

typedef struct txnmon_record txnmon_record;
typedef struct txnmon_scan txnmon_scan;

/* NULL if it is absent. A logical file gives the first record that has the key. */
txnmon_record *txnmon_txn_get(txnmon_txn *txn, const char *file, const char *key);

/* Its fields are blank or zero. */
txnmon_record *txnmon_txn_new_record(txnmon_txn *txn, const char *file);

/*
 * Writes the record under its own key fields. If it is a new one and the file has that key, only
 * the fields that were set change. A record of another file is copied by the names of its fields.
 */
void txnmon_txn_put(txnmon_txn *txn, const char *file, txnmon_record *record);

/* The same, but fails the attempt where the key exists. It appends to a file with no key. */
void txnmon_txn_insert(txnmon_txn *txn, const char *file, txnmon_record *record);

/* The records in key order: those whose first fields are `key`, from `start`. Either may be NULL.
 */
txnmon_scan *txnmon_txn_scan(txnmon_txn *txn, const char *file, const char *key, const char *start);

/* NULL at the end. This record and its texts last only until the next call on the scan. */
txnmon_record *txnmon_scan_next(txnmon_scan *scan);

/* The name is in any letter case. A value that does not fit is refused. */
const char *txnmon_record_field(txnmon_record *record, const char *name);
void txnmon_record_set(txnmon_record *record, const char *name, const char *value);

/* NULL past the last. */
const char *txnmon_record_field_name(txnmon_record *record, size_t index);

/* The key under which it was last read or written, or else NULL. */
const char *txnmon_record_key(txnmon_record *record);

/*
 * Submits a follow-on, which also commits with TXNMON_DONE or not at all. It has this transaction's
 * user and, unless the request sets them, its job and origin. The request stays the caller's.
 */
void txnmon_txn_submit(txnmon_txn *txn, const txnmon_request *request);

/* The completion message and the named outputs, which go back to whoever asked. */
void txnmon_txn_set_message(txnmon_txn *txn, const char *text);

/* For an outcome of TXNMON_RETRY: a delay in milliseconds, in place of the program's. */
void txnmon_txn_set_retry_after(txnmon_txn *txn, int64_t delay);
void txnmon_txn_set_output(txnmon_txn *txn, const char *name, const char *value);

/*
 * Says how far a long attempt has come, for `txnmon show` and the menu. `total` may be 0 and `text`
 * NULL; 200 bytes of it are kept. It stores nothing, and is cheap enough for an inner loop.
 */
void txnmon_txn_set_progress(txnmon_txn *txn, uint64_t done, uint64_t total, const char *text);

/*
 * Not 0 once the attempt is asked to stop, as before it is killed. Return TXNMON_RETRY then, which
 * uses up no retry. It is as cheap.
 */
int txnmon_txn_stopping(txnmon_txn *txn);

/*
 * Exact arithmetic
 *
 * A number is text such as 7, -919.00 or +.5, which may have blanks around it, with up to 63 digits
 * on each side of the point. A result has as many decimals as the operand with more. It may be
 * written over an operand. For other text, such as 1,000 or NULL, and for a result past the limit,
 * these give TXNMON_INVALID and leave `result` as it was.
 */

#define TXNMON_DECIMAL_SIZE 129

enum txnmon_status txnmon_decimal_add(char result[TXNMON_DECIMAL_SIZE], const char *a,
                                      const char *b);
enum txnmon_status txnmon_decimal_subtract(char result[TXNMON_DECIMAL_SIZE], const char *a,
                                           const char *b);

/*
 * Building a request
 *
 * These calls need no error checks. A fault, or a request that is NULL because memory ran out, is
 * reported by the call that submits it. A request may be submitted any number of times.
 */

txnmon_request *txnmon_request_new(const char *type);
void txnmon_request_free(txnmon_request *request);

/* Makes the request as new, and keeps its memory for the next transaction. */
void txnmon_request_reset(txnmon_request *request, const char *type);

/* Transactions with one key are processed in order. For all four setters NULL is none. */
void txnmon_request_set_key(txnmon_request *request, const char *key);

/* A name to find the transaction and its completion message by. */
void txnmon_request_set_job(txnmon_request *request, const char *job);

/* A user's repeated token gives the first id again. With other content it is refused. */
void txnmon_request_set_token(txnmon_request *request, const char *token);

/* Who asked, where a program submits on behalf of another. It is recorded beside the user. */
void txnmon_request_set_origin(txnmon_request *request, const char *origin);

/*
 * Says, if not 0, that a site which this one replaces may have run it. It is then in doubt if its
 * program has after_crash = "hold", and so are its follow-ons and steps for such programs. This has
 * no effect on a row of a batch, on a follow-on, or where the token is known.
 */
void txnmon_request_set_suspect(txnmon_request *request, int suspect);

/*
 * From 1, which goes first, to 9. With 0, as at first, a follow-on has the priority that its parent
 * was given, and other work has its program's.
 */
void txnmon_request_set_priority(txnmon_request *request, int priority);

/* It is skipped unless it begins within so many milliseconds. 0 leaves that to its program. */
void txnmon_request_set_expires(txnmon_request *request, int64_t span);

/* Starts a record. */
void txnmon_request_add_record(txnmon_request *request);

/* Adds a field to the last record, or to a new first one. A NULL value is an absent field. */
void txnmon_request_add_field(txnmon_request *request, const char *name, const char *value);

/*
 * Asking the subsystem
 *
 * The calls that give a status block, and carry on through signals. They connect when they need
 * to, also after the subsystem was restarted, but never start one. A pointer for a result may be
 * NULL; without TXNMON_OK the result is 0 or NULL. A request stays the caller's. So does each
 * txnmon_txn that is given back: it may outlast the client, and is for txnmon_txn_free().
 *
 * A user who may submit but not operate sees only that user's own transactions.
 *
 * A timeout is in milliseconds, and a negative one is none. A subsystem that does not answer at
 * all is given one more second.
 */

/* A NULL `site` is $TXNMON_SITE, else the working directory. NULL if memory ran out. */
txnmon_client *txnmon_client_new(const char *site);

/* Abandons an open batch. Submissions in flight may or may not be accepted. */
void txnmon_client_free(txnmon_client *client);

/* Connects now, unless it is connected. Every other call does so when it needs to. */
enum txnmon_status txnmon_client_connect(txnmon_client *client);

/*
 * Why the last call did not give TXNMON_OK, in words for people that may change. It lasts until the
 * next call. For a NULL client it says that memory ran out.
 */
const char *txnmon_client_message(const txnmon_client *client);

/* With TXNMON_OK the transaction is on disk. */
enum txnmon_status txnmon_client_submit(txnmon_client *client, const txnmon_request *request,
                                        uint64_t *id);

/*
 * Waits, through any retries, until the transaction is final, failed, held or in doubt,
 * or is waiting behind one that needs an operator. So TXNMON_OK is not success: read the state.
 */
enum txnmon_status txnmon_client_wait(txnmon_client *client, uint64_t id, int timeout,
                                      txnmon_txn **txn);

/*
 * Submits and waits. Whatever the status, `id` is set if the transaction is known to be on disk,
 * as it always is with TXNMON_TIMED_OUT.
 */
enum txnmon_status txnmon_client_call(txnmon_client *client, const txnmon_request *request,
                                      int timeout, uint64_t *id, txnmon_txn **txn);

/* The transaction as it stands now. */
enum txnmon_status txnmon_client_read(txnmon_client *client, uint64_t id, txnmon_txn **txn);

/* The transaction that this user submitted with the token, or TXNMON_NOT_FOUND. */
enum txnmon_status txnmon_client_find_token(txnmon_client *client, const char *token, uint64_t *id);

/*
 * Waits for the first completion after `*seq`, which is 0 for the oldest that is kept, and moves
 * `*seq` on. `seq` may not be NULL. Store it to go on from there after a restart. It also moves,
 * whatever the status, past completions that this user may not see.
 */
enum txnmon_status txnmon_client_follow(txnmon_client *client, uint64_t *seq, int timeout,
                                        txnmon_txn **txn);

/*
 * Submitting a batch
 *
 * A batch is streamed to the subsystem in bounded memory, and accepted whole or not at all. Any
 * failure abandons it; a refused request may be reported by a later call, and every call from
 * then to the publishing repeats the failure. While it is open, the client refuses other work.
 */

/* The token, which may be NULL, stands for the whole batch: a repeat gives the first ids again. */
enum txnmon_status txnmon_client_batch_begin(txnmon_client *client, const char *token);

/*
 * Its line is its place in the batch, from 1. It is left out if its own token is known. This blocks
 * while the subsystem is behind, and TXNMON_OK promises nothing until the batch is published.
 */
enum txnmon_status txnmon_client_batch_add(txnmon_client *client, const txnmon_request *request);

/* With TXNMON_OK, `count` transactions with consecutive ids are on disk. The batch ends anyway. */
enum txnmon_status txnmon_client_batch_publish(txnmon_client *client, uint64_t *first_id,
                                               uint64_t *count);

/* Drops the open batch, if there is one. It does not block. */
void txnmon_client_batch_abandon(txnmon_client *client);

/*
 * Keeping many submissions in flight
 *
 * They share syncs, and are accepted and answered in the order of sending. The client holds what
 * the subsystem has not yet read, so the caller bounds its memory by bounding the number in
 * flight. While any is in flight, the client refuses other work.
 */

/*
 * From now until the connection ends, once the subsystem refuses a submission it refuses every
 * later one too, so none overtakes it. Call it before each run of them, with none in flight: it
 * blocks, and ends such refusing.
 */
enum txnmon_status txnmon_client_keep_order(txnmon_client *client);

/*
 * With TXNMON_OK the request is in flight, not yet on disk, and has one answer to come; otherwise
 * it has none. It may be changed or freed at once. This blocks only to connect.
 */
enum txnmon_status txnmon_client_send(txnmon_client *client, const txnmon_request *request);

/*
 * Goes on sending, and takes the oldest answer, which is what txnmon_client_submit() would give.
 * TXNMON_TIMED_OUT takes none: it has not come, or nothing is in flight. The timeout is exact, so
 * with 0 this never blocks.
 */
enum txnmon_status txnmon_client_receive(txnmon_client *client, int timeout, uint64_t *id);

/* How many answers are still to be taken. */
size_t txnmon_client_in_flight(const txnmon_client *client);

/*
 * What to give poll(): the descriptor, or -1 while nothing is in flight, and POLLIN with or without
 * POLLOUT. Ask before each poll. After an event, receive until TXNMON_TIMED_OUT. The descriptor
 * stays the client's: do not read, write or close it.
 */
int txnmon_client_descriptor(const txnmon_client *client);
short txnmon_client_events(const txnmon_client *client);

/*
 * Doing the work of a remote program
 *
 * A claim is a text, with which any client of an entitled user can end it. A lease is in
 * milliseconds. The calls on a claim give TXNMON_REFUSED once it has lapsed, or has ended in
 * another way. After TXNMON_OUTCOME_UNKNOWN, make the same call again.
 */

/*
 * Claims the next transaction of the program that has this type. A lease of 0 is 300 seconds.
 * `txn` may not be NULL. With TXNMON_TIMED_OUT there was none, and the message says why. These
 * calls wait for as long as the subsystem takes to answer.
 */
enum txnmon_status txnmon_client_claim(txnmon_client *client, const char *type, int64_t lease,
                                       int timeout, txnmon_txn **txn);

/* The same for one transaction, if its turn has come. */
enum txnmon_status txnmon_client_claim_id(txnmon_client *client, uint64_t id, int64_t lease,
                                          txnmon_txn **txn);

/*
 * The same for up to `most`, of the request's type and, if it has one, its key. Its origin goes in
 * their histories. `count` may not be NULL.
 */
enum txnmon_status txnmon_client_claim_many(txnmon_client *client, const txnmon_request *wanted,
                                            int64_t lease, int timeout, size_t most,
                                            txnmon_txn **txns, size_t *count);

/* The claim of a transaction that one of those gave, or "". */
const char *txnmon_txn_claim(const txnmon_txn *txn);

/* The lease begins again. With 0 it is as long as before. */
enum txnmon_status txnmon_client_extend(txnmon_client *client, const char *claim, int64_t lease);

/*
 * Ends the attempt, and gives the transaction's state. `outputs` has names and values in turn, and
 * then NULL; it and `message` may be NULL. With TXNMON_INVALID the claim is still open.
 */
enum txnmon_status txnmon_client_finish(txnmon_client *client, const char *claim,
                                        enum txnmon_outcome outcome, const char *message,
                                        const char *const *outputs, enum txnmon_state *state);

/* The same with TXNMON_RETRY, and a delay in milliseconds in place of the program's. */
enum txnmon_status txnmon_client_retry_after(txnmon_client *client, const char *claim,
                                             const char *message, int64_t delay,
                                             enum txnmon_state *state);

/* For work that was not begun. It is offered again at once, and no attempt is counted. */
enum txnmon_status txnmon_client_give_back(txnmon_client *client, const char *claim);

/*
 * Being a service
 *
 * For a program that the subsystem runs as a service, a line or a bridge. The calls that give a
 * status block, and leave their message in the client, which must outlast the service. Since a
 * client with submissions in flight refuses other work, the service is best given one of its own.
 */

typedef struct txnmon_service txnmon_service;

/* How its connection to another system stands. Later releases may append states. */
enum txnmon_link {
    TXNMON_LINK_NOT_CONNECTED = 0,
    TXNMON_LINK_CONNECTING = 1,
    TXNMON_LINK_WAITING = 2, /* for requests */
    TXNMON_LINK_PROCESSING = 3,
    TXNMON_LINK_TIMED_OUT = 4,
    TXNMON_LINK_ERROR = 5,
    TXNMON_LINK_GIVEN_UP = 6 /* The subsystem ends it, and it is in error until it is initiated. */
};

/* Later releases may append counters. */
enum txnmon_counter {
    TXNMON_COUNTER_REQUESTS = 0,    /* received */
    TXNMON_COUNTER_OUTSTANDING = 1, /* received, and not yet answered */
    TXNMON_COUNTER_BYTES_IN = 2,
    TXNMON_COUNTER_BYTES_OUT = 3
};

/* Reads the settings and the cursor of the service that $TXNMON_SERVICE names. */
enum txnmon_status txnmon_service_open(txnmon_client *client, txnmon_service **service);
void txnmon_service_free(txnmon_service *service);

/*
 * A setting as it was at the start, or its default. `index` is 0, or an item's place in a list.
 * NULL if it is absent, or past the last item. A number is decimal, a time is in seconds, and a
 * flag is "true" or "false". "name" is among them, and the site's "store_id", "token_days",
 * "tokens_since", "lost_ids" and "restored_at" as they were at txnmon_service_open(). The text
 * lasts until the service is freed.
 */
const char *txnmon_service_setting(const txnmon_service *service, const char *name, size_t index);

/* Adds to a counter, for the next report. Only the outstanding requests can go down. */
void txnmon_service_count(txnmon_service *service, enum txnmon_counter counter, int64_t change);

/*
 * Gives `status` the state and the counters. A `fault`, which may be NULL, shows in `health` and
 * runs the alert. It stands until a report of waiting or processing has none. A report is also the
 * sign of life: a service that makes none for its `watchdog` seconds is killed and started again.
 */
enum txnmon_status txnmon_service_report(txnmon_service *service, enum txnmon_link link,
                                         const char *fault);

/* The `seq` that it last stored, or 0: where to go on with txnmon_client_follow(). */
uint64_t txnmon_service_cursor(const txnmon_service *service);

/* With TXNMON_OK the cursor is on disk. No completion after it is purged. */
enum txnmon_status txnmon_service_store_cursor(txnmon_service *service, uint64_t seq);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
