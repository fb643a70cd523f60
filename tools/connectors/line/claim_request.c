#include "tools/connectors/line/claim_request.h"

#include "tools/connectors/line/message.h"
#include "tools/connectors/line/replies.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/state.h"
#include "txnlib/system/clock.h"

enum {
    LONGEST_WAIT_SECONDS = 300,
    MOST_MEMBERS = 5,
};

/* A verb's first member is required. */
static const struct {
    const char *name;
    const char *members[MOST_MEMBERS + 1];
} VERBS[] = {
    [VERB_CLAIM] = {"claim", {"type", "key", "lease", "timeout"}},
    [VERB_EXTEND] = {"extend", {"claim", "lease"}},
    [VERB_FINISH] = {"finish", {"claim", "outcome", "message", "outputs", "retry_after"}},
    [VERB_GIVE_BACK] = {"give-back", {"claim"}},
};

const char *claim_verb_name(enum claim_verb verb)
{
    return VERBS[verb].name;
}

static bool is_text(json_object *value)
{
    return json_object_is_type(value, json_type_string) &&
           strlen(json_object_get_string(value)) == (size_t)json_object_get_string_len(value);
}

static bool is_number(json_object *value)
{
    return json_object_is_type(value, json_type_int) ||
           json_object_is_type(value, json_type_double);
}

/* json-c keeps the digits of a fraction, but clamps a whole number that is too large. */
static bool is_output(json_object *value)
{
    if (json_object_is_type(value, json_type_int))
        return json_object_get_int64(value) > INT64_MIN && json_object_get_int64(value) < INT64_MAX;
    return is_text(value) || is_number(value) || json_object_is_type(value, json_type_boolean);
}

static char *check_outputs(json_object *outputs)
{
    if (!json_object_is_type(outputs, json_type_object))
        return g_strdup("\"outputs\" must be an object");
    json_object_object_foreach(outputs, name, value) if (
        value &&
        !is_output(value)) return g_strdup_printf("give the output \"%.100s\" as text, with no NUL",
                                                  name);
    return NULL;
}

static char *check_seconds(const char *name, json_object *value, double least, int64_t most)
{
    double seconds = json_object_get_double(value);
    return is_number(value) && seconds >= least && seconds <= (double)most
               ? NULL
               : g_strdup_printf("\"%s\" must be a number of seconds from %g to %" G_GINT64_FORMAT,
                                 name, least, most);
}

static char *check_member(const char *name, json_object *value)
{
    static const double least_lease = 0.001;
    if (g_str_equal(name, "outputs"))
        return check_outputs(value);
    if (g_str_equal(name, "timeout"))
        return check_seconds(name, value, 0, LONGEST_WAIT_SECONDS);
    if (g_str_equal(name, "lease") || g_str_equal(name, "retry_after"))
        return check_seconds(name, value, g_str_equal(name, "lease") ? least_lease : 0,
                             LIMIT_LEASE_DAYS * DAY / SECOND);
    if (!is_text(value))
        return g_strdup_printf("\"%s\" must be text, with no NUL", name);
    return g_str_equal(name, "key") && json_object_get_string_len(value) == 0
               ? g_strdup("\"key\" is empty")
               : NULL;
}

static char *check_type(const struct settings *settings, const char *type)
{
    return settings_list_has(settings->claims, type)
               ? NULL
               : g_strdup_printf("line %s does not have the type \"%.100s\" in its \"claims\"",
                                 settings->name, type);
}

static char *check_outcome(json_object *request)
{
    enum txnmon_outcome outcome = outcome_named(member_text(request, "outcome"));
    if (!outcome)
        return g_strdup("give \"outcome\" as done, retry, failed or rejected");
    if (json_object_object_get(request, "retry_after") &&
        (outcome != TXNMON_RETRY || member_object(request, "outputs")))
        return g_strdup("\"retry_after\" is for the outcome retry, with no outputs");
    return NULL;
}

char *claim_request_check(enum claim_verb verb, json_object *request,
                          const struct settings *settings)
{
    const char *const *members = VERBS[verb].members;
    if (!member_text(request, members[0]))
        return g_strdup_printf("the request must be a JSON object with a text \"%s\"", members[0]);
    json_object_object_foreach(request, name, value)
    {
        if (!g_strv_contains(members, name)) {
            g_autofree char *known = g_strjoinv(", ", (char **)members);
            return g_strdup_printf("unknown member \"%.100s\"; the members are %s", name, known);
        }
        char *fault = value ? check_member(name, value) : NULL;
        if (fault)
            return fault;
    }
    if (verb == VERB_CLAIM)
        return check_type(settings, member_text(request, "type"));
    return verb == VERB_FINISH ? check_outcome(request) : NULL;
}

static int64_t milliseconds(json_object *request, const char *name)
{
    return member_seconds(request, name) / MILLISECOND;
}

enum txnmon_status claim_request_take(json_object *request, const struct settings *settings,
                                      txnmon_client *client, int timeout, txnmon_txn **txn)
{
    txnmon_request *wanted = txnmon_request_new(member_text(request, "type"));
    txnmon_request_set_key(wanted, member_text(request, "key"));
    txnmon_request_set_origin(wanted, settings->name);
    enum txnmon_status status = txnmon_client_claim_many(
        client, wanted, milliseconds(request, "lease"), timeout, 1, txn, &(size_t){0});
    txnmon_request_free(wanted);
    return status;
}

static enum txnmon_status finish(json_object *request, txnmon_client *client,
                                 enum txnmon_state *state)
{
    const char *claim = member_text(request, "claim");
    const char *message = member_text(request, "message");
    if (json_object_object_get(request, "retry_after"))
        return txnmon_client_retry_after(client, claim, message,
                                         milliseconds(request, "retry_after"), state);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (member_object(request, "outputs")) {
        json_object_object_foreach(member_object(request, "outputs"), name, value) if (value)
            g_strv_builder_add_many(builder, name, json_object_get_string(value), NULL);
    }
    g_auto(GStrv) outputs = g_strv_builder_end(builder);
    return txnmon_client_finish(client, claim, outcome_named(member_text(request, "outcome")),
                                message, (const char *const *)outputs, state);
}

char *claim_request_apply(enum claim_verb verb, json_object *request,
                          const struct settings *settings, txnmon_client *client)
{
    const char *claim = member_text(request, "claim");
    uint64_t id = g_ascii_strtoull(claim, NULL, 10);
    txnmon_txn *txn = NULL;
    enum txnmon_status status = id ? txnmon_client_read(client, id, &txn) : TXNMON_OK;
    bool is_foreign = txn && !settings_list_has(settings->claims, txnmon_txn_type(txn));
    txnmon_txn_free(txn);
    if (is_foreign)
        return message_refusal(NULL, "that claim is not of a type in this line's \"claims\"",
                               false);

    enum txnmon_state state = TXNMON_STATE_RUNNING;
    if (status == TXNMON_OK && verb == VERB_FINISH)
        status = finish(request, client, &state);
    else if (status == TXNMON_OK && verb == VERB_EXTEND)
        status = txnmon_client_extend(client, claim, milliseconds(request, "lease"));
    else if (status == TXNMON_OK)
        status = txnmon_client_give_back(client, claim);
    if (status != TXNMON_OK)
        return message_refusal(NULL, txnmon_client_message(client), replies_allow_retry(status));
    g_autoptr(json_object) reply = json_object_new_object();
    member_add_count(reply, "id", id);
    if (verb == VERB_FINISH)
        member_add_text(reply, "state", state_name(state));
    return g_strdup(member_line(reply));
}
