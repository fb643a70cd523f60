/* Operations for `txnmon try`, which runs a worker of its own. They change nothing. */
#include <inttypes.h>

#include "monitors/subsystem/requests/topics.h"
#include "monitors/subsystem/work/follow_ons.h"
#include "refdata/settings/admission.h"
#include "txnlib/store/ledger/business_days.h"
#include "txnlib/wire/row.h"

static bool give(struct call *call, struct transaction *transaction)
{
    const struct program *program =
        refdata_program_for_type(call->site->refdata, transaction->type);
    if (refdata_flow(call->site->refdata, transaction->type))
        return call_refuse(call, TXNMON_INVALID, "%s is a flow; try the type of one of its steps",
                           transaction->type);
    if (!program)
        return call_refuse(call, TXNMON_NOT_FOUND, "type %s has no program in the reference data",
                           transaction->type);
    if (program->kind == PROGRAM_REMOTE)
        return call_refuse(call, TXNMON_INVALID,
                           "type %s is for the remote program %s, which has no handler to run here",
                           transaction->type, program->name);
    transaction->attempts++;
    if (!*transaction->business_date)
        business_days_stamp(call->site->store, 0, transaction);
    member_add_count(call->reply, "row", call->attached.size);
    struct row_writer writer = row_writer_begin(&call->attached);
    row_write(&writer, transaction);
    json_object_object_add(call->reply, "program", program_to_json(program));
    return true;
}

static bool give_stored(struct call *call, uint64_t id)
{
    struct entry entry;
    if (!ledger_load(call->site->store, id, &entry))
        return call_refuse(call, TXNMON_NOT_FOUND,
                           "there is no transaction %" PRIu64 ", or it was purged", id);
    return give(call, &entry.transaction);
}

bool trial_prepare(struct call *call)
{
    const char *text = member_text(call->request, "row");
    if (!text)
        return give_stored(call, member_count(call->request, "id"));

    gsize size;
    g_autofree guchar *row = g_base64_decode(text, &size);
    struct reader in = reader_of((struct bytes){(const char *)row, size});
    struct transaction transaction = TRANSACTION_EMPTY;
    if (!row_read(&in, &transaction))
        return call_refuse(call, TXNMON_INVALID, "the row is malformed");
    g_autofree char *fault = admission_check(subsystem_of(call)->work->admission, &transaction);
    if (fault)
        return call_refuse(call, TXNMON_INVALID, "%s", fault);
    connection_stamp(call->connection, &transaction);
    transaction.accepted_at = clock_wall();
    return give(call, &transaction);
}

bool trial_check_follow_ons(struct call *call)
{
    const char *text = member_text(call->request, "rows");
    if (!text)
        return call_refuse(call, TXNMON_INVALID, "the rows are missing");
    uint64_t id = member_count(call->request, "id");
    struct entry parent = {.transaction = TRANSACTION_EMPTY};
    if (!ledger_load(call->site->store, id, &parent))
        connection_stamp(call->connection, &parent.transaction);
    struct lineage lineage;
    follow_on_lineage(&parent.transaction, &lineage);
    gsize size;
    g_autofree guchar *rows = g_base64_decode(text, &size);
    g_autofree char *fault = follow_ons_check(subsystem_of(call)->work, &lineage,
                                              (struct bytes){(const char *)rows, size});
    member_add_text(call->reply, "fault", fault);
    return true;
}
