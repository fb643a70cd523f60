#include "tools/cli/compare/acceptance.h"

#include "refdata/settings/admission.h"
#include "txnlib/json/flow_progress.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/text.h"

static char *check_outputs(const struct flow *flow, const struct transaction *ran,
                           const struct records *outputs)
{
    const char *name = ran->step;
    g_autoptr(json_object) progress = flow ? flow_new_progress(flow) : NULL;
    json_object *step = progress ? flow_progress_step_named(progress, name) : NULL;
    const char *undo = member_text(member_object(step, "undo"), "transaction");
    if (undo && text_same_name(undo, ran->type))
        return NULL;
    const char *missing = step ? flow_progress_take_outputs(progress, step, outputs) : NULL;
    return missing
               ? g_strdup_printf("step %s declares the output %s, which its handler did not give",
                                 name, missing)
               : NULL;
}

/* Those of the follow-ons that it really had. They were new then. */
static GHashTable *own_tokens(const struct posting *posting)
{
    GHashTable *tokens = g_hash_table_new(g_str_hash, g_str_equal);
    struct transaction row = TRANSACTION_EMPTY;
    for (struct reader in = reader_of(posting->follow_ons); in.left > 0 && row_read(&in, &row);)
        g_hash_table_add(tokens, (gpointer)row.token);
    return tokens;
}

/* Finds out whether other work had the row's token by then. If its content differs, that is a
 * fault. */
static bool check_token(struct connection *connection, const struct posting *posting,
                        const struct transaction *row, bool *was_known, char **fault,
                        GError **error)
{
    struct buffer run = {0};
    struct row_writer writer = row_writer_begin(&run);
    row_write(&writer, row);
    g_autofree char *text = g_base64_encode((const guchar *)run.data, run.size);
    buffer_release(&run);
    g_autoptr(json_object) request = connection_request("compare_token");
    member_add_text(request, "row", text);
    g_autoptr(json_object) reply = connection_ask(connection, request, error);
    uint64_t id = member_count(reply, "id");
    *was_known = id > 0 && id <= posting->place.last_id;
    *fault = *was_known ? g_strdup(member_text(reply, "fault")) : NULL;
    return reply != NULL;
}

bool acceptance_judge(struct acceptance *acceptance, struct connection *connection,
                      const struct candidate *candidate, const struct posting *posting,
                      const struct transaction *parent, const struct result *result, GError **error)
{
    *acceptance = (struct acceptance){0};
    if (*posting->flow)
        acceptance->refusal = check_outputs(refdata_flow(candidate->refdata, posting->flow), parent,
                                            &result->outputs);
    acceptance->keeps_outputs = acceptance->refusal != NULL;
    if (acceptance->refusal || result->follow_ons.size == 0)
        return true;
    if (parent->generation >= LIMIT_GENERATIONS)
        acceptance->refusal = g_strdup("its follow-ons would pass the limit of 10,000 generations");

    g_autoptr(GHashTable) own = own_tokens(posting);
    g_autoptr(GHashTable) given = g_hash_table_new(g_str_hash, g_str_equal);
    struct row_writer writer = row_writer_begin(&acceptance->follow_ons);
    struct transaction read = TRANSACTION_EMPTY;
    struct reader in = reader_of(result->follow_ons);
    for (unsigned number = 1; !acceptance->refusal && in.left > 0 && row_read(&in, &read);
         number++) {
        struct transaction row = read;
        row.uid = parent->uid;
        row.job = *row.job ? row.job : parent->job;
        if (!*row.origin || transaction_runs_as_user(&row))
            row.origin = parent->origin;
        g_autofree char *fault = admission_check(candidate->admission, &row);
        bool is_repeat = *row.token && !g_hash_table_add(given, (gpointer)row.token);
        if (!fault && !is_repeat && *row.token && !g_hash_table_contains(own, row.token) &&
            !check_token(connection, posting, &row, &is_repeat, &fault, error))
            return false;
        if (fault)
            acceptance->refusal = g_strdup_printf("follow-on %u: %s", number, fault);
        else if (!is_repeat)
            row_write(&writer, &row);
    }
    return true;
}

void acceptance_release(struct acceptance *acceptance)
{
    g_free(acceptance->refusal);
    buffer_release(&acceptance->follow_ons);
}
