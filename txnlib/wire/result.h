/* What one attempt came to, as a worker writes it in its result buffer. */
#pragma once

#include "txnlib/model/transaction.h"
#include "txnlib/wire/access.h"

/* Their names are stored in a transaction's history. A worker reports the first five. */
enum ending {
    ENDING_DONE = 1,
    ENDING_RETRY = 2,
    ENDING_FAILED = 3,
    ENDING_REJECTED = 4,
    ENDING_CRASHED = 5, /* the handler died, or broke its channel */
    ENDING_TIMED_OUT = 6,
    ENDING_INTERRUPTED = 7, /* by an operator */
    ENDING_CUT_SHORT = 8,   /* by a stop, or by the death of the monitor or the subsystem */
    ENDING_DEADLOCK = 9,    /* it gave way to another attempt */
    ENDING_STOPPED = 10,    /* it was asked to stop, and asked for a retry */
    ENDING_LAST = ENDING_STOPPED,
};

struct result {
    enum ending ending;
    int64_t started_at;
    int64_t duration;    /* microseconds */
    int exit_status;     /* -1 where there is none */
    int signal;          /* 0 where there is none */
    int64_t retry_after; /* the delay that its handler named, in microseconds; or 0 */
    const char *message;
    struct records outputs;  /* one record, or none */
    uint32_t noted;          /* where its notes end in the result buffer */
    struct bytes writes;     /* a run of accesses, which result_read() does not check */
    struct bytes follow_ons; /* a run of rows, likewise */
};

/*
 * The subsystem may refuse follow-ons, or a step's outputs, and so fail an attempt that was done.
 * A worker begins nothing behind such a result until it is settled.
 */
static inline bool result_may_be_refused(const struct result *result,
                                         const struct transaction *transaction)
{
    return result->follow_ons.size > 0 || transaction_flow(transaction);
}

void result_write(struct buffer *out, const struct result *result);

/* Checks all that it reads against the limits, and points into the input. */
bool result_read(struct reader *in, struct result *result);

const char *result_ending_name(enum ending ending);
