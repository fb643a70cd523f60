/* The work is claimed only when the form is entered, so a form that is left open blocks nothing. */
#include "tools/menu/panels/remote.h"

#include <inttypes.h>

#include "tools/display/transaction_report.h"
#include "tools/operations/packed.h"
#include "txnlib/model/state.h"

enum {
    OUTPUTS = 8,
    LEASE_MILLISECONDS = 30000,
};

bool remote_ask(const struct action *action, struct form *form, GError **error)
{
    uint64_t id = member_count(action_item(action), "id");
    g_autoptr(json_object) transaction =
        transaction_report_fetch(action->connection, id, TRANSACTION_REPORT_MENU_RECORDS, error);
    if (!transaction)
        return false;
    if (!member_flag(transaction, "remote"))
        return failure_set(error, FAILURE_REFUSED,
                           "transaction %" PRIu64 " is not the work of a remote program", id);
    form_title(form, "FINISH TRANSACTION %" PRIu64, id);
    form_line(form, TONE_STRONG, "%s  %s", member_text(transaction, "type"),
              member_text(transaction, "key"));
    form_line(form, TONE_PLAIN, "The outcome is done, retry, failed or rejected.");
    form_field(form, "outcome", "Outcome", NULL);
    form_field(form, "message", "Message", NULL);
    for (unsigned i = 1; i <= OUTPUTS; i++) {
        g_autofree char *name = g_strdup_printf("output %u", i);
        form_field(form, name, "Output NAME=VALUE", NULL);
    }
    json_object *records = member_array(transaction, "records");
    for (size_t i = 0; i < packed_length(records); i++) {
        form_line(form, TONE_STRONG, "Record %zu", i + 1);
        json_object *record = packed_item(records, i);
        FOR_EACH_FIELD (field, record)
            form_line(form, TONE_PLAIN, "  %s=%s", field.key, json_object_get_string(field.val));
    }
    return true;
}

/* Names and values in turn; or NULL. */
static GStrv read_outputs(json_object *answers, GError **error)
{
    g_autoptr(GStrvBuilder) outputs = g_strv_builder_new();
    FOR_EACH_FIELD (input, answers) {
        const char *text = json_object_get_string(input.val);
        if (!g_str_has_prefix(input.key, "output") || !*text)
            continue;
        g_auto(GStrv) parts = g_strsplit(text, "=", 2);
        if (!*parts[0] || !parts[1]) {
            failure_set(error, FAILURE_INVALID, "\"%s\" is not NAME=VALUE", text);
            return NULL;
        }
        g_strv_builder_addv(outputs, (const char **)parts);
    }
    return g_strv_builder_end(outputs);
}

bool remote_act(const struct action *action, GError **error)
{
    enum txnmon_outcome outcome = outcome_named(member_text(action->answers, "outcome"));
    if (!outcome)
        return failure_set(error, FAILURE_INVALID,
                           "type the outcome: done, retry, failed or rejected");
    g_auto(GStrv) outputs = read_outputs(action->answers, error);
    if (!outputs || !connection_establish(action->connection, error))
        return false;
    txnmon_client *client = action->connection->client;
    uint64_t id = member_count(action_item(action), "id");
    txnmon_txn *txn;
    enum txnmon_status status = txnmon_client_claim_id(client, id, LEASE_MILLISECONDS, &txn);
    if (status != TXNMON_OK)
        return failure_from_client(error, client, status);
    g_autofree char *claim = g_strdup(txnmon_txn_claim(txn));
    txnmon_txn_free(txn);

    enum txnmon_state state;
    status = txnmon_client_finish(client, claim, outcome, member_text(action->answers, "message"),
                                  (const char *const *)outputs, &state);
    if (status != TXNMON_OK) {
        failure_from_client(error, client, status);
        txnmon_client_give_back(client, claim);
        return false;
    }
    g_string_printf(action->message, "Transaction %" PRIu64 " is %s.", id, state_name(state));
    return true;
}
