/*
 * One attempt at a transaction: the calls that a handler may make, and the result they come to.
 * Every argument is checked here. A call that fails voids the attempt: later calls do nothing,
 * and it ends as failed with the cause, whatever the handler says.
 */
#pragma once

#include "monitors/worker/record.h"
#include "monitors/worker/view.h"
#include "refdata/settings/program.h"
#include "txnlib/client/txn.h"
#include "txnlib/wire/result.h"

/* One object serves each attempt of a worker in turn. */
struct attempt;

/* All are borrowed for its life. */
struct attempt *attempt_new(const struct program *program, struct view *view,
                            struct result_buffer *result_buffer);
void attempt_free(struct attempt *attempt);

void attempt_begin(struct attempt *attempt, const struct claim *claim);

/* The transaction, with the table of calls on this attempt. */
txnmon_txn *attempt_txn(struct attempt *attempt);

struct record_pool *attempt_records(struct attempt *attempt);

void attempt_set_message(struct attempt *attempt, struct bytes text);
void attempt_set_ending(struct attempt *attempt, enum ending ending);

/* Notes how the handler's process ended, from its wait status. */
void attempt_set_status(struct attempt *attempt, int status);

/* The first cause stands. */
void attempt_void(struct attempt *attempt, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* NULL unless it is void. */
const char *attempt_void_cause(const struct attempt *attempt);

/* Whether it is void because the subsystem ended it while it waited for a lock. */
bool attempt_is_ended(const struct attempt *attempt);

/* The result, without its times. It lasts until the next attempt_begin(). */
struct result attempt_end(struct attempt *attempt);
