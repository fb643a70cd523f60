/* One line from a coprocess. Reading it touches nothing else, so it can be fuzzed. */
#pragma once

#include <glib.h>

#include "txnlib/json/scanner.h"
#include "txnlib/model/transaction.h"
#include "txnlib/wire/result.h"

enum request_kind {
    REQUEST_BLANK,
    REQUEST_READ,
    REQUEST_NEXT_KEY,
    REQUEST_WRITE,
    REQUEST_DELETE,
    REQUEST_GET,
    REQUEST_PUT,
    REQUEST_INSERT,
    REQUEST_SCAN,
    REQUEST_DESCRIBE,
    REQUEST_SUBMIT,
    REQUEST_PROGRESS,
    REQUEST_STOPPING,
    REQUEST_OUTCOME,
};

/* A key that is one text, or the values of its fields. */
struct request_key {
    const char *text;
    GPtrArray *values; /* NULL unless it was an array */
};

/* Text that was null or absent is NULL. The attempt checks what it holds. */
struct request {
    enum request_kind kind;
    const char *file;
    struct request_key key;
    const char *after;
    const char *value;
    bool confirm; /* it waits for an answer, and stops at an error in it */

    GPtrArray *fields; /* a name, its value, and so on; null is "". NULL if it has no such member */
    const char *image;
    bool image_is_sound; /* the worker gave it, and has read each of its fields */
    struct request_key start;
    unsigned limit; /* of a page's records */

    struct transaction follow_on;
    struct records_builder records; /* holds its records */

    uint64_t done;
    uint64_t total;

    const char *id;
    bool quiet; /* it will write nothing more before it has read the next transaction */
    enum ending ending;
    const char *message;
    const char *retry_after;
    GPtrArray *outputs; /* a name, its value, and so on */

    struct scanner scanner; /* holds all the text */
};

/* Takes any bytes. Returns NULL, or the fault. Either lasts until the request is released. */
const char *request_parse(struct bytes line, struct request *request);

/* Sets the ending. Returns NULL, or the fault. */
const char *request_read_outcome(const char *word, struct request *request);

/* The member that says what it is, such as "get". */
const char *request_name(const struct request *request);

/* Whether the coprocess now waits for an answer. */
bool request_is_answered(const struct request *request);

void request_release(struct request *request);
