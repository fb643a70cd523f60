/* One transaction, and how it stands. Both are views: whoever fills one owns its text. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "txnlib/model/records.h"
#include "txnmon.h"

enum {
    DATE_SIZE = sizeof "2027-03-01",

    PRIORITY_FIRST = 1,
    PRIORITY_DEFAULT = 5,
    PRIORITY_LAST = 9,
};

/* Absent text is "", never NULL, and an absent number is 0. Start from TRANSACTION_EMPTY. */
struct transaction {
    const char *type;
    const char *key;
    const char *job;
    const char *token;
    const char *origin; /* who asked, where a connector submits for another */
    uint64_t line;      /* in the file that it came from */
    int64_t due_at;     /* the time of day that it was submitted for */
    int64_t expires;    /* it must begin within this many microseconds of being ready */
    uint8_t priority;   /* 0 leaves it to its program */
    bool suspect;       /* in a submission only: a lost site may have run it */
    struct records records;

    /* The subsystem sets these, whatever a client sends. */
    uint64_t id;
    uint64_t batch;
    uint64_t parent;  /* the transaction that brought it about */
    const char *step; /* its name in the flow that is its parent */
    const char *user;
    uint32_t uid;
    uint32_t attempts;   /* those made, with the one in hand */
    bool rerun;          /* its handler may have begun it before */
    uint32_t generation; /* how many ancestors it has */
    int64_t accepted_at;
    char business_date[DATE_SIZE]; /* see txnlib/store/ledger/business_days.h */
    bool after_close;              /* it was running when that day closed, and posted later */
};

#define TRANSACTION_EMPTY                                                                          \
    ((struct transaction){                                                                         \
        .type = "", .key = "", .job = "", .token = "", .origin = "", .step = "", .user = ""})

static inline void transaction_set_date(struct transaction *transaction, const char *date)
{
    memset(transaction->business_date, 0, DATE_SIZE);
    memcpy(transaction->business_date, date, strnlen(date, DATE_SIZE - 1));
}

/* The id of the flow that it is a step of, or 0. */
static inline uint64_t transaction_flow(const struct transaction *transaction)
{
    return transaction->parent && *transaction->step ? transaction->parent : 0;
}

/* The origin of a job's run whose command is to run as its user. No client can give it. */
#define TRANSACTION_AS_USER "*USER"

static inline bool transaction_runs_as_user(const struct transaction *transaction)
{
    return *transaction->origin && strcmp(transaction->origin, TRANSACTION_AS_USER) == 0;
}

/* What `show` tells of a transaction, short of its history. */
struct report {
    struct transaction transaction;
    enum txnmon_state state;
    uint64_t seq; /* its place among completions */
    int64_t finished_at;
    const char *message;
    struct records outputs; /* one record, or none */
};

/* When it was accepted or, if that is later, due. */
static inline int64_t transaction_ready_at(const struct transaction *transaction)
{
    return transaction->due_at > transaction->accepted_at ? transaction->due_at
                                                          : transaction->accepted_at;
}

#define PRIORITY_RULE "a whole number from 1, which goes first, to 9"
#define EXPIRES_RULE "a number of seconds, above 0 and within the limit of 366 days"
#define EXPIRED_MESSAGE "it expired: " /* how the message of such work begins */

/* 0 unless the text is a priority. */
static inline uint8_t priority_from_text(const char *text)
{
    return *text >= '0' + PRIORITY_FIRST && *text <= '0' + PRIORITY_LAST && !text[1]
               ? (uint8_t)(*text - '0')
               : 0;
}

/* The time of day by which it must have begun, or 0. */
static inline int64_t transaction_expires_at(const struct transaction *transaction)
{
    return transaction->expires ? transaction_ready_at(transaction) + transaction->expires : 0;
}

/* Checks the text that a client gives beside the records. Returns NULL, or the fault. */
const char *transaction_check_heading(const struct transaction *transaction);
