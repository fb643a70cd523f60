/*
 * What stands behind the opaque txnmon_txn and txnmon_program. A module calls libtxnmon, which
 * calls back into the worker through these tables; both are of one build.
 */
#pragma once

#include "txnlib/model/transaction.h"

struct definition;
struct file_call;

/* A COBOL program's call on a typed file, with the whole record in an item. */
struct item_call {
    enum item_call_kind {
        ITEM_GET,
        ITEM_PUT,
        ITEM_INSERT,
        ITEM_DELETE,
        ITEM_SCAN,
        ITEM_START,
        ITEM_NEXT,
    } kind;
    const char *name; /* of the call */
    const char *file;
    const char *const *values; /* of the key; or a put's record number */
    size_t count;
    char *item; /* or NULL */
    size_t size;
    bool ebcdic_signs; /* the caller was built with -fsign=EBCDIC */
    bool decimal_comma;
    const char *source; /* of the call: its file's name, in the caller's own module; or NULL */
    unsigned line;
    const char *key; /* set to that of the record found or inserted, until the next call */
};

/* The worker checks every argument, NULL included. A NULL `value` reaches `write` as given. */
struct txn_operations {
    const char *(*read)(void *attempt, const char *file, const char *key);
    const char *(*next_key)(void *attempt, const char *file, const char *after);
    void (*write)(void *attempt, const char *file, const char *key, const char *value);
    void (*remove)(void *attempt, const char *file, const char *key);

    /* For typed files. A record or a scan is never NULL, but for that of `put`. */
    txnmon_record *(*get)(void *attempt, const char *file, const char *key);
    txnmon_record *(*new_record)(void *attempt, const char *file);
    void (*put)(void *attempt, const char *file, txnmon_record *record, bool inserts);
    txnmon_scan *(*scan)(void *attempt, const char *file, const char *key, const char *start);
    txnmon_record *(*scan_next)(void *attempt, txnmon_scan *scan);
    const char *(*field)(void *attempt, txnmon_record *record, const char *name);
    const char *(*field_name)(txnmon_record *record, size_t index);
    const char *(*key)(txnmon_record *record);
    void (*set)(void *attempt, txnmon_record *record, const char *name, const char *value);
    /* NULL for a text file, which voids the attempt, in the name of `call`, unless `takes_text`. */
    const struct definition *(*definition)(void *attempt, const char *call, const char *file,
                                           bool takes_text);

    /* A `fault` is one that the request met while it was built. */
    void (*submit)(void *attempt, const struct transaction *follow_on, const char *fault);
    void (*set_message)(void *attempt, const char *text);
    void (*set_output)(void *attempt, const char *name, const char *value);
    void (*set_progress)(void *attempt, uint64_t done, uint64_t total, const char *text);
    bool (*is_stopping)(void *attempt);

    /* For COBOL programs. `lay_out` returns NULL or the cause; either lasts until its next call. */
    const char *(*lay_out)(void *attempt, size_t record, struct bytes *bytes);
    bool (*use_item)(void *attempt, struct item_call *call); /* false: no record was found */
    bool (*use_file)(void *attempt, struct file_call *call); /* false: the attempt is void */
    void (*fail)(void *attempt, const char *cause);
    void (*extend_message)(void *attempt, const char *text); /* even that of a void attempt */
    /* `roll_back` undoes the writes and follow-ons since the last savepoint, which must be set. */
    void (*savepoint)(void *attempt);
    void (*roll_back)(void *attempt);
    /* A main program's USING items, one after the other. False if it voided the attempt. */
    bool (*fill_parameters)(void *attempt, bool ebcdic_signs, char *items, size_t size);
    /* Before an effect outside the store. It returns once a crash cannot repeat that unasked. */
    void (*announce_effect)(void *attempt);

    void (*set_retry_after)(void *attempt, const char *seconds);
};

/* The record that was last asked for, so that reading them in order takes linear time. */
struct txn_position {
    size_t passed; /* 0 at first */
    struct records_cursor cursor;
};

struct txnmon_txn {
    struct report report;
    struct txn_position *position;
    const struct txn_operations *operations; /* NULL in a client's copy */
    void *attempt;
    const char *claim; /* NULL unless a client has claimed it */
    bool is_ended;     /* the worker is exiting inside a call, because a lock was refused */
};

/* The worker's own begin with these. */
struct txnmon_record {
    txnmon_txn *txn;
};

struct txnmon_scan {
    txnmon_txn *txn;
};

/* A cursor at the start of a record, which has no fields if there is no such record. */
static inline struct records_cursor txn_seek(const txnmon_txn *txn, size_t record)
{
    const struct records *records = &txn->report.transaction.records;
    struct txn_position *position = txn->position;
    if (record >= records->count)
        return records_begin(records);
    if (position->passed == 0 || position->passed > record + 1)
        *position = (struct txn_position){.cursor = records_begin(records)};
    for (; position->passed <= record; position->passed++)
        records_next_record(&position->cursor);
    return position->cursor;
}

struct txnmon_program {
    const char *name;
    void *object; /* the module, from dlopen() */
    char message[1024];
    bool is_main;
    unsigned max_return_code;
    unsigned rejected_status;
    char *const *assigned_names; /* as in struct program */
    char *const *assigned_files;
};
