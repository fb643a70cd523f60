/* Every limit on what users send, in bytes unless it is a count. docs/limits.md lists them. */
#pragma once

#include <stdint.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,

    LIMIT_NAME = 64,        /* a type, program, monitor, queue, layout or file name */
    LIMIT_KEY = 1024,       /* a transaction's key, or a master file's */
    LIMIT_LABEL = 512,      /* a job name, token, origin or user name */
    LIMIT_FIELD_NAME = 256, /* a field's or an output's name */
    LIMIT_VALUE = 16 * MIB, /* a field's, an output's or a master file's value */
    LIMIT_FIELDS = 8000,    /* fields in a record */
    LIMIT_RECORDS = 1000000,
    LIMIT_TRANSACTION = 64 * MIB, /* the names and values of all its records */
    LIMIT_BATCH = 100000000,      /* transactions in a batch */
    LIMIT_TIMED = 250000,         /* transactions that are not yet due */
    LIMIT_MESSAGE = 64 * KIB,     /* a completion message; a longer one is cut */
    LIMIT_RESULT = 64 * MIB,      /* an attempt's outputs and follow-ons; and its notes of locks */
    LIMIT_ATTEMPT_MIB = 4096,     /* all that it writes; and all that its calls return */
    LIMIT_ERROR_OUTPUT = 4 * KIB, /* the end of an attempt's error output that is kept */
    LIMIT_DISPLAY = 4 * MIB,      /* what is kept of a main program's output, from both ends */
    LIMIT_FRAME = LIMIT_TRANSACTION + LIMIT_RESULT + MIB,
    LIMIT_JSON_DEPTH = 16,
    LIMIT_VOUCHING = 200,      /* bytes of the reason for takeover --alone */
    LIMIT_CLAIM = 1000,        /* transactions handed to a worker at once */
    LIMIT_FOLLOW_ONS = 100000, /* of one attempt */
    LIMIT_GENERATIONS = 10000, /* ancestors of a follow-on */
    LIMIT_LEASES = 100000,     /* open claims of remote work */
    LIMIT_LEASE_DAYS = 366,
    LIMIT_WORKERS = 256,
    LIMIT_TYPES = 2000,
    LIMIT_STEPS = 250, /* in a flow */
    LIMIT_CONNECTIONS = 4096,
    LIMIT_REVERSED_IDS = 50000, /* that one reversal names */
    LIMIT_SNAPSHOTS = 16,       /* open at once */
};

/* Of an expiry, and of a handler's own delay before a retry: 366 days, in microseconds. */
#define LIMIT_DELAY (INT64_C(366) * 86400 * 1000000)
