#include "tools/connectors/line/message.h"

#include "tools/batch/request.h"
#include "txnlib/json/render.h"
#include "txnlib/model/text.h"

void message_release(struct message *message)
{
    txnmon_request_free(message->request);
    g_free(message->key);
    g_free(message->token);
    *message = (struct message){0};
}

static txnmon_request *request_of(const struct transaction *transaction, const char *origin)
{
    txnmon_request *request = txnmon_request_new(transaction->type);
    txnmon_request_set_key(request, transaction->key);
    txnmon_request_set_job(request, transaction->job);
    txnmon_request_set_token(request, transaction->token);
    txnmon_request_set_priority(request, transaction->priority);
    txnmon_request_set_expires(request, (transaction->expires + 999) / 1000);
    txnmon_request_set_origin(request, origin);
    connector_add_records(request, &transaction->records);
    return request;
}

/* The reading stops at the first fault, which may come before the member. NULL if it has none. */
static char *salvage(const char *value, struct bytes text, const char *member, size_t limit)
{
    g_autofree char *copy = *value ? NULL : g_strndup(text.data, text.size);
    g_autoptr(json_object) object = copy ? json_tokener_parse(copy) : NULL;
    if (object)
        value = member_text(object, member);
    return value && *value && text_is_valid(value, limit) ? g_strdup(value) : NULL;
}

bool message_read(struct message *message, const struct settings *settings, struct bytes text,
                  GError **error)
{
    message_release(message);
    if (text.size == 0)
        return fault_at(error, 0, "the request is empty");
    g_auto(Request) request = {0};
    struct transaction transaction = TRANSACTION_EMPTY;
    bool is_sound =
        request_read(&request, &(struct line){.number = 1, .text = text}, &transaction, error);
    struct bytes unread = is_sound ? (struct bytes){NULL, 0} : text;
    message->token = salvage(transaction.token, unread, "token", LIMIT_LABEL);
    message->key =
        is_sound ? g_strdup(transaction.key) : salvage(transaction.key, unread, "key", LIMIT_KEY);
    if (!is_sound)
        return false;
    if (!settings_list_has(settings->transactions, transaction.type))
        return fault_at(error, 0, "line %s does not take the type \"%s\"", settings->name,
                        transaction.type);
    message->request = request_of(&transaction, settings->name);
    return true;
}

static void gather(const txnmon_txn *txn, struct records_builder *records,
                   struct records_builder *outputs)
{
    const char *name;
    for (size_t record = 0; record < txnmon_txn_record_count(txn); record++) {
        records_add_record(records);
        for (size_t i = 0; (name = txnmon_txn_field_name(txn, record, i)); i++)
            records_add_field(records, name, txnmon_txn_field(txn, record, name));
    }
    for (size_t i = 0; (name = txnmon_txn_output_name(txn, i)); i++)
        records_add_field(outputs, name, txnmon_txn_output(txn, name));
}

static json_object *render(const txnmon_txn *txn)
{
    struct report report = {
        .transaction =
            {
                .type = txnmon_txn_type(txn),
                .key = txnmon_txn_key(txn),
                .job = txnmon_txn_job(txn),
                .token = txnmon_txn_token(txn),
                .origin = txnmon_txn_origin(txn),
                .line = txnmon_txn_line(txn),
                .id = txnmon_txn_id(txn),
                .batch = txnmon_txn_batch(txn),
                .parent = txnmon_txn_parent(txn),
                .step = txnmon_txn_step(txn),
                .user = txnmon_txn_user(txn),
                .attempts = txnmon_txn_attempts(txn),
                .priority = (uint8_t)txnmon_txn_priority(txn),
                .rerun = txnmon_txn_rerun(txn),
                .accepted_at = txnmon_txn_accepted_at(txn),
            },
        .state = txnmon_txn_state(txn),
        .seq = txnmon_txn_seq(txn),
        .finished_at = txnmon_txn_finished_at(txn),
        .message = txnmon_txn_message(txn),
    };
    transaction_set_date(&report.transaction, txnmon_txn_business_date(txn));
    struct records_builder records = {0};
    struct records_builder outputs = {0};
    gather(txn, &records, &outputs);
    if (!records_view(&records, &report.transaction.records) ||
        !records_view(&outputs, &report.outputs))
        g_error("out of memory");
    json_object *object = render_report(&report);
    if (*txnmon_txn_claim(txn))
        member_add_text(object, "claim", txnmon_txn_claim(txn));
    records_release(&records);
    records_release(&outputs);
    return object;
}

char *message_answer(const txnmon_txn *txn, size_t room)
{
    static const char *const bulky[] = {"records", "outputs", "message"};
    g_autoptr(json_object) answer = render(txn);
    json_object *omitted = NULL;
    for (size_t i = 0;; i++) {
        const char *text = member_line(answer);
        if (strlen(text) <= room || i == G_N_ELEMENTS(bulky))
            return g_strdup(text);
        if (!omitted)
            omitted = member_add_array(answer, "omitted");
        json_object_object_del(answer, bulky[i]);
        json_object_array_add(omitted, json_object_new_string(bulky[i]));
    }
}

char *message_refusal(const char *token, const char *cause, bool retry)
{
    g_autoptr(json_object) refusal = json_object_new_object();
    g_autofree char *valid = g_utf8_make_valid(cause, -1);
    member_add_text(refusal, "token", token);
    member_add_text(refusal, "error", valid);
    member_add_flag(refusal, "retry", retry);
    return g_strdup(member_line(refusal));
}
