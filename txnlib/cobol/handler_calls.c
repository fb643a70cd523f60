/* What a resident program can CALL. A fault voids the attempt, as it does for any handler. */
#include <stdio.h>
#include <stdlib.h>

#include "txnlib/cobol/client_calls.h"
#include "txnlib/cobol/item.h"
#include "txnlib/cobol/resident.h"

enum {
    MOST_ARGUMENTS = 192, /* of any CALL, in GnuCOBOL */
};

static bool has_txn(struct call *call)
{
    return resident.txn || call_fail(call, "there is no transaction in hand");
}

static bool begin(struct call *call, int count, const char *usage)
{
    return has_txn(call) && call_expect(call, count, count, usage);
}

/* The result becomes RETURN-CODE. */
static int end(const struct call *call, bool found)
{
    bool failed =
        *call->fault || (resident.txn && txnmon_txn_state(resident.txn) == TXNMON_STATE_FAILED);
    resident.area.status = failed ? STATUS_ERROR : found ? STATUS_OK : STATUS_NOT_FOUND;
    if (!failed)
        return 0;
    if (resident.txn)
        resident.txn->operations->fail(resident.txn->attempt, call->fault);
    else
        fprintf(stderr, "txnmon: %s\n", call->fault);
    return TXNMON_INVALID;
}

/* The first argument counts records from 1; the result, from 0. */
static size_t record_index(struct call *call)
{
    cob_field *item = item_at(call, 1);
    size_t count = txnmon_txn_record_count(resident.txn);
    long long number = item && COB_FIELD_IS_NUMERIC(item) ? cob_get_llint(item) : 0;
    if (number < 1 || (size_t)number > count)
        call_fail(call, "there is no record %lld; the transaction has %zu", number, count);
    return (size_t)number - 1;
}

CALLABLE(TXNMON__GET__RECORD)
{
    struct call call = {.name = "TXNMON-GET-RECORD"};
    if (!begin(&call, 2, "a record's number and an item"))
        return end(&call, false);
    size_t index = record_index(&call);
    cob_field *item = item_target(&call, 2);
    if (!item)
        return end(&call, false);
    struct bytes bytes;
    const char *cause = resident.txn->operations->lay_out(resident.txn->attempt, index, &bytes);
    if (cause)
        call_fail(&call, "record %zu: %s", index + 1, cause);
    else if (bytes.size != item->size)
        call_fail(&call, "the layout has %zu bytes, but the item has %zu", bytes.size, item->size);
    else
        memcpy(item->data, bytes.data, bytes.size);
    return end(&call, true);
}

CALLABLE(TXNMON__GET__FIELD)
{
    struct call call = {.name = "TXNMON-GET-FIELD"};
    if (!begin(&call, 3, "a record's number, a field's name and an item"))
        return end(&call, false);
    size_t index = record_index(&call);
    char *name = item_get(&call, 2);
    const char *value = txnmon_txn_field(resident.txn, index, name);
    item_put(&call, 3, value);
    free(name);
    return end(&call, value);
}

CALLABLE(TXNMON__READ)
{
    struct call call = {.name = "TXNMON-READ"};
    begin(&call, 3, "a file, a key and an item");
    char *file = item_get(&call, 1);
    char *key = item_get(&call, 2);
    const char *value = key ? txnmon_txn_read(resident.txn, file, key) : NULL;
    item_put(&call, 3, value);
    free(file);
    free(key);
    return end(&call, value);
}

CALLABLE(TXNMON__NEXT__KEY)
{
    struct call call = {.name = "TXNMON-NEXT-KEY"};
    begin(&call, 2, "a file and a key");
    char *file = item_get(&call, 1);
    cob_field *item = item_target(&call, 2);
    if (item && COB_FIELD_IS_NUMERIC(item))
        call_fail(&call, "keys are in the order of their text, so argument 2 must be PIC X");
    char *after = item && item->data[0] != '\0' ? item_get(&call, 2) : NULL;
    const char *key = *call.fault ? NULL : txnmon_txn_next_key(resident.txn, file, after);
    if (key && key_looks_padded(key))
        call_fail(&call, KEY_LOOKS_PADDED, key);
    else if (key)
        item_put(&call, 2, key);
    free(file);
    free(after);
    return end(&call, key);
}

CALLABLE(TXNMON__WRITE)
{
    struct call call = {.name = "TXNMON-WRITE"};
    begin(&call, 3, "a file, a key and a value");
    char *file = item_get(&call, 1);
    char *key = item_get(&call, 2);
    char *value = item_get(&call, 3);
    if (value)
        txnmon_txn_write(resident.txn, file, key, value);
    free(file);
    free(key);
    free(value);
    return end(&call, true);
}

/* Which arguments of a call on a typed file are what. The first is the file, and 0 is none. */
struct record_arguments {
    const char *usage;
    int least;
    int most;
    int first_value; /* of the key, which runs to the item or to the end */
    int item;
    int key_target;
};

static int call_on_record(const char *name, enum item_call_kind kind, struct record_arguments are)
{
    struct call call = {.name = name};
    if (!has_txn(&call) || !call_expect(&call, are.least, are.most, are.usage))
        return end(&call, false);
    int count = cob_get_num_params();
    int last_value = are.item > are.first_value ? are.item - 1 : count;
    char *file = item_get(&call, 1);
    char *values[MOST_ARGUMENTS];
    const cob_module *caller = cob_get_global_ptr()->cob_current_module;
    struct call_place place = call_place();
    struct item_call use = {
        kind,
        name,
        file,
        (const char *const *)values,
        .ebcdic_signs = caller->ebcdic_sign,
        .decimal_comma = caller->decimal_point == ',',
        .source = place.source,
        .line = place.line,
    };
    for (int i = are.first_value; i > 0 && i <= last_value; i++) {
        values[use.count++] = item_get(&call, i);
        if ((kind == ITEM_SCAN || kind == ITEM_START) && !*call.fault &&
            COB_FIELD_TYPE(item_at(&call, i)) == COB_TYPE_GROUP)
            call_fail(&call, "argument %d is a group; give each field of the key by itself", i);
    }
    bool fills = kind == ITEM_GET || kind == ITEM_NEXT;
    cob_field *item = are.item ? (fills ? item_target : item_at)(&call, are.item) : NULL;
    if (item) {
        use.item = (char *)item->data;
        use.size = item->size;
    }
    bool found = !*call.fault && resident.txn->operations->use_item(resident.txn->attempt, &use);
    if (found && use.key && are.key_target && are.key_target <= count)
        item_put(&call, are.key_target, use.key);
    while (use.count > 0)
        free(values[--use.count]);
    free(file);
    return end(&call, found);
}

CALLABLE(TXNMON__GET)
{
    return call_on_record("TXNMON-GET", ITEM_GET,
                          (struct record_arguments){"a file, a key and an item", 3, MOST_ARGUMENTS,
                                                    .first_value = 2,
                                                    .item = cob_get_num_params()});
}

CALLABLE(TXNMON__PUT)
{
    return call_on_record("TXNMON-PUT", ITEM_PUT,
                          (struct record_arguments){"a file, an item and perhaps a number", 2, 3,
                                                    .first_value = 3, .item = 2});
}

CALLABLE(TXNMON__INSERT)
{
    return call_on_record("TXNMON-INSERT", ITEM_INSERT,
                          (struct record_arguments){"a file, an item and perhaps one for its key",
                                                    2, 3, .item = 2, .key_target = 3});
}

CALLABLE(TXNMON__DELETE)
{
    return call_on_record(
        "TXNMON-DELETE", ITEM_DELETE,
        (struct record_arguments){"a file and a key", 2, MOST_ARGUMENTS, .first_value = 2});
}

CALLABLE(TXNMON__SCAN)
{
    return call_on_record(
        "TXNMON-SCAN", ITEM_SCAN,
        (struct record_arguments){"a file and perhaps a key", 1, MOST_ARGUMENTS, .first_value = 2});
}

CALLABLE(TXNMON__START)
{
    return call_on_record(
        "TXNMON-START", ITEM_START,
        (struct record_arguments){"a file and a key", 2, MOST_ARGUMENTS, .first_value = 2});
}

CALLABLE(TXNMON__NEXT)
{
    return call_on_record("TXNMON-NEXT", ITEM_NEXT,
                          (struct record_arguments){"a file, an item and perhaps one for its key",
                                                    2, 3, .item = 2, .key_target = 3});
}

CALLABLE(TXNMON__FOLLOW__ON)
{
    struct call call = {.name = "TXNMON-FOLLOW-ON"};
    begin(&call, 0, "no arguments");
    const txnmon_request *request = client_calls_request(&call);
    if (request)
        txnmon_txn_submit(resident.txn, request);
    return end(&call, true);
}

CALLABLE(TXNMON__SET__OUTPUT)
{
    struct call call = {.name = "TXNMON-SET-OUTPUT"};
    begin(&call, 2, "a name and a value");
    char *name = item_get(&call, 1);
    char *value = item_get(&call, 2);
    if (value)
        txnmon_txn_set_output(resident.txn, name, value);
    free(name);
    free(value);
    return end(&call, true);
}

CALLABLE(TXNMON__SET__RETRY__AFTER)
{
    struct call call = {.name = "TXNMON-SET-RETRY-AFTER"};
    begin(&call, 1, "a number of seconds");
    char *seconds = item_get(&call, 1);
    if (seconds)
        resident.txn->operations->set_retry_after(resident.txn->attempt, seconds);
    free(seconds);
    return end(&call, true);
}

CALLABLE(TXNMON__SET__MESSAGE)
{
    struct call call = {.name = "TXNMON-SET-MESSAGE"};
    if (resident.opening)
        call_expect(&call, 1, 1, "a text");
    else
        begin(&call, 1, "a text");
    char *text = item_get(&call, 1);
    if (text && resident.opening)
        txnmon_program_set_message(resident.opening, text);
    else if (text)
        txnmon_txn_set_message(resident.txn, text);
    free(text);
    return end(&call, true);
}

static uint64_t count_at(struct call *call, int argument)
{
    cob_field *item = item_at(call, argument);
    long long number = item && COB_FIELD_IS_NUMERIC(item) ? cob_get_llint(item) : -1;
    if (number < 0)
        call_fail(call, "argument %d must be a number that is not negative", argument);
    return (uint64_t)number;
}

CALLABLE(TXNMON__SET__PROGRESS)
{
    struct call call = {.name = "TXNMON-SET-PROGRESS"};
    if (!has_txn(&call) || !call_expect(&call, 2, 3, "a count, a total and perhaps a text"))
        return end(&call, false);
    uint64_t done = count_at(&call, 1);
    uint64_t total = count_at(&call, 2);
    char *text = cob_get_num_params() > 2 ? item_get(&call, 3) : NULL;
    if (!*call.fault)
        txnmon_txn_set_progress(resident.txn, done, total, text);
    free(text);
    return end(&call, true);
}

CALLABLE(TXNMON__CHECK__STOP)
{
    struct call call = {.name = "TXNMON-CHECK-STOP"};
    if (resident.is_main)
        call_fail(&call, "a main program cannot ask for a retry, so it cannot stop early");
    else if (begin(&call, 0, "no arguments"))
        resident.area.stopping = txnmon_txn_stopping(resident.txn) ? 'Y' : 'N';
    return end(&call, true);
}
