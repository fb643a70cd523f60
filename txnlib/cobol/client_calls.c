/* What any COBOL program can CALL to submit. TXNMON-SUBMIT reports a fault of the calls before it.
 */
#include "txnlib/cobol/client_calls.h"

#include "txnlib/model/limits.h"
#include "txnlib/model/transaction.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* TXNMON-RECEIPT, as TXNMONRC.cpy declares it. */
struct receipt {
    char status[2];
    char id[18];
    char message[512];
};

/* A run unit has one connection, and builds one request at a time. */
static txnmon_client *client;
static txnmon_request *request;
static struct call building;

static bool begin(const char *name, int count, const char *usage)
{
    building.name = name;
    return (request || call_fail(&building, "TXNMON-BEGIN must come first")) &&
           call_expect(&building, count, count, usage);
}

CALLABLE(TXNMON__BEGIN)
{
    building = (struct call){.name = "TXNMON-BEGIN"};
    call_expect(&building, 1, 3, "a type, and perhaps a key and a token");
    int count = cob_get_num_params();
    char *type = item_get(&building, 1);
    char *key = count > 1 ? item_get(&building, 2) : NULL;
    char *token = count > 2 ? item_get(&building, 3) : NULL;
    txnmon_request_free(request);
    request = txnmon_request_new(type ? type : "");
    txnmon_request_set_key(request, key);
    txnmon_request_set_token(request, token);
    free(type);
    free(key);
    free(token);
    return 0;
}

CALLABLE(TXNMON__SET__PRIORITY)
{
    begin("TXNMON-SET-PRIORITY", 1, "a number from 1 to 9");
    char *text = item_get(&building, 1);
    uint8_t priority = text ? priority_from_text(text + strspn(text, "0")) : 0;
    txnmon_request_set_priority(request, priority ? priority : -1);
    free(text);
    return 0;
}

CALLABLE(TXNMON__SET__EXPIRES)
{
    begin("TXNMON-SET-EXPIRES", 1, "a number of seconds");
    char *text = item_get(&building, 1);
    char *rest = NULL;
    double span = text ? strtod(text, &rest) * 1000 : 0;
    bool is_valid = text && !*rest && span >= 1 && span <= LIMIT_DELAY;
    txnmon_request_set_expires(request, is_valid ? (int64_t)span : -1);
    free(text);
    return 0;
}

CALLABLE(TXNMON__ADD__RECORD)
{
    if (begin("TXNMON-ADD-RECORD", 0, "no arguments"))
        txnmon_request_add_record(request);
    return 0;
}

CALLABLE(TXNMON__ADD__FIELD)
{
    begin("TXNMON-ADD-FIELD", 2, "a name and a value");
    char *name = item_get(&building, 1);
    char *value = item_get(&building, 2);
    if (value)
        txnmon_request_add_field(request, name, value);
    free(name);
    free(value);
    return 0;
}

const txnmon_request *client_calls_request(struct call *call)
{
    if (!request)
        call_fail(call, "TXNMON-BEGIN must come first");
    else if (*building.fault)
        call_fail(call, "%s", building.fault);
    return *call->fault ? NULL : request;
}

static enum txnmon_status submit(uint64_t *id, const char **message)
{
    *message = building.fault;
    if (!begin("TXNMON-SUBMIT", 1, "TXNMON-RECEIPT") || *building.fault)
        return TXNMON_INVALID;
    *message = "out of memory";
    if (!client && !(client = txnmon_client_new(NULL)))
        return TXNMON_NO_MEMORY;
    enum txnmon_status status = txnmon_client_submit(client, request, id);
    *message = status == TXNMON_OK ? "" : txnmon_client_message(client);
    return status;
}

CALLABLE(TXNMON__SUBMIT)
{
    struct call call = {.name = "TXNMON-SUBMIT"};
    call_expect(&call, 1, 1, "TXNMON-RECEIPT");
    cob_field *item = item_target(&call, 1);
    if (!item || item->size != sizeof(struct receipt)) {
        call_fail(&call, "its argument must be TXNMON-RECEIPT");
        fprintf(stderr, "txnmon: %s\n", call.fault);
        return TXNMON_INVALID;
    }
    uint64_t id = 0;
    const char *message;
    enum txnmon_status status = submit(&id, &message);
    struct receipt receipt;
    item_digits(receipt.status, sizeof receipt.status, status);
    item_digits(receipt.id, sizeof receipt.id, id);
    item_pad(receipt.message, sizeof receipt.message, message);
    memcpy(item->data, &receipt, sizeof receipt);
    return (int)status;
}
