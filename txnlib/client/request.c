#include "txnlib/client/request.h"

#include <stdlib.h>

#include "txnlib/model/limits.h"

/* Each text has room for one byte past its limit, so that one that was cut is still too long. */
struct txnmon_request {
    char type[LIMIT_NAME + 2];
    char key[LIMIT_KEY + 2];
    char job[LIMIT_LABEL + 2];
    char token[LIMIT_LABEL + 2];
    char origin[LIMIT_LABEL + 2];
    bool suspect;
    uint8_t priority;
    int64_t expires;
    struct records_builder records;
    const char *fault; /* the first that the records cannot carry to the subsystem */
};

static void set_text(char *text, size_t room, const char *given)
{
    size_t size = given ? strnlen(given, room - 1) : 0;
    if (size > 0)
        memcpy(text, given, size);
    text[size] = '\0';
}

txnmon_request *txnmon_request_new(const char *type)
{
    txnmon_request *request = calloc(1, sizeof *request);
    txnmon_request_reset(request, type);
    return request;
}

void txnmon_request_free(txnmon_request *request)
{
    if (request)
        records_release(&request->records);
    free(request);
}

void txnmon_request_reset(txnmon_request *request, const char *type)
{
    if (!request)
        return;
    set_text(request->type, sizeof request->type, type);
    request->key[0] = request->job[0] = request->token[0] = request->origin[0] = '\0';
    request->suspect = false;
    request->priority = 0;
    request->expires = 0;
    records_clear(&request->records);
    request->fault = NULL;
}

void txnmon_request_set_key(txnmon_request *request, const char *key)
{
    if (request)
        set_text(request->key, sizeof request->key, key);
}

void txnmon_request_set_job(txnmon_request *request, const char *job)
{
    if (request)
        set_text(request->job, sizeof request->job, job);
}

void txnmon_request_set_token(txnmon_request *request, const char *token)
{
    if (request)
        set_text(request->token, sizeof request->token, token);
}

void txnmon_request_set_origin(txnmon_request *request, const char *origin)
{
    if (request)
        set_text(request->origin, sizeof request->origin, origin);
}

void txnmon_request_set_suspect(txnmon_request *request, int suspect)
{
    if (request)
        request->suspect = suspect != 0;
}

void txnmon_request_set_priority(txnmon_request *request, int priority)
{
    if (request && priority >= 0 && priority <= PRIORITY_LAST)
        request->priority = (uint8_t)priority;
    else if (request && !request->fault)
        request->fault = "its priority must be " PRIORITY_RULE;
}

void txnmon_request_set_expires(txnmon_request *request, int64_t span)
{
    if (request && span >= 0 && span <= LIMIT_DELAY / 1000)
        request->expires = span * 1000;
    else if (request && !request->fault)
        request->fault = "its expiry must be above 0, and within the limit of 366 days";
}

void txnmon_request_add_record(txnmon_request *request)
{
    if (!request || request->fault)
        return;
    if (request->records.count == LIMIT_RECORDS)
        request->fault = "it has more than the limit of 1,000,000 records";
    else
        records_add_record(&request->records);
}

void txnmon_request_add_field(txnmon_request *request, const char *name, const char *value)
{
    if (!request || request->fault || !value)
        return;
    if (!name || !*name)
        request->fault = "a field's name is empty";
    else if (*name == RECORDS_SAME_NAMES)
        request->fault = "a field's name holds a control character";
    else if (request->records.names.size + request->records.values.size > LIMIT_TRANSACTION)
        request->fault = "it is larger than the limit of 64 MiB";
    else
        records_add_field(&request->records, name, value);
}

bool request_fill(const txnmon_request *request, struct transaction *transaction)
{
    *transaction = TRANSACTION_EMPTY;
    if (!request || !records_view(&request->records, &transaction->records))
        return false;
    transaction->type = request->type;
    transaction->key = request->key;
    transaction->job = request->job;
    transaction->token = request->token;
    transaction->origin = request->origin;
    transaction->suspect = request->suspect;
    transaction->priority = request->priority;
    transaction->expires = request->expires;
    return true;
}

const char *request_fault(const txnmon_request *request)
{
    return request->fault;
}

enum txnmon_status request_view(txnmon_client *client, const txnmon_request *request,
                                struct transaction *transaction)
{
    if (!request_fill(request, transaction))
        return client_out_of_memory(client);
    const char *fault = request->fault ? request->fault : transaction_check_heading(transaction);
    if (fault)
        return client_fail(client, TXNMON_INVALID, "the request cannot be submitted: %s", fault);
    return TXNMON_OK;
}
