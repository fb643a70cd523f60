/* The `edit` operation. The transaction keeps its id, and so its position. */
#include <inttypes.h>

#include "monitors/subsystem/dispatch/results.h"
#include "monitors/subsystem/requests/repair.h"
#include "monitors/subsystem/requests/topics.h"
#include "refdata/settings/admission.h"
#include "txnlib/json/render.h"
#include "txnlib/model/text.h"

static bool find_change(json_object *changes, const char *wanted, const char **value)
{
    json_object_object_foreach(changes, name, given)
    {
        if (text_same_name(name, wanted)) {
            *value = json_object_get_string(given);
            return true;
        }
    }
    return false;
}

/* A field that it has keeps its place and its spelling. A new one goes at the end. */
static void copy_record(struct records_builder *builder, struct records_cursor record,
                        json_object *changes)
{
    const struct records_cursor start = record;
    const char *name;
    const char *value;
    records_add_record(builder);
    while (records_next_field(&record, &name, &value))
        if (!changes || !find_change(changes, name, &value) || value)
            records_add_field(builder, name, value);
    if (!changes)
        return;
    json_object_object_foreach(changes, added, given)
    {
        if (given && !records_find(&start, added))
            records_add_field(builder, added, json_object_get_string(given));
    }
}

/* Refuses the call, and returns false, if it is not clear which records are meant. */
static bool check_numbers(struct call *call, const struct transaction *transaction)
{
    json_object *changes = member_array(call->request, "changes");
    uint32_t count = transaction->records.count;
    uint64_t last = 0;
    for (size_t i = 0; i < member_length(changes); i++) {
        json_object *change = json_object_array_get_idx(changes, i);
        uint64_t record = member_count(change, "record");
        if (!member_object(change, "fields"))
            return !call_refuse(call, TXNMON_INVALID, "a change needs its fields");
        if (record > count)
            return !call_refuse(call, TXNMON_INVALID,
                                "transaction %" PRIu64 " has no record %" PRIu64 "; it has %u",
                                transaction->id, record, count);
        if (record == 0 && count > 1)
            return !call_refuse(call, TXNMON_REFUSED,
                                "transaction %" PRIu64 " has %u records; say which with --record N",
                                transaction->id, count);
        record = MAX(record, 1);
        if (record <= last)
            return !call_refuse(call, TXNMON_INVALID, "the changes are not in the records' order");
        member_add_count(change, "record", last = record);
    }
    return true;
}

/* Only a record that changes is checked, so several wrong ones can be corrected one by one. */
static char *change_record(struct call *call, struct transaction single,
                           struct records_cursor record, json_object *fields,
                           struct records_builder *builder)
{
    struct records_builder changed = {0};
    copy_record(&changed, record, fields);
    char *fault = records_view(&changed, &single.records)
                      ? admission_check(subsystem_of(call)->work->admission, &single)
                      : g_strdup("out of memory");
    if (!fault) {
        struct records_cursor checked = records_begin(&single.records);
        records_next_record(&checked);
        copy_record(builder, checked, NULL);
    }
    records_release(&changed);
    return fault;
}

/* `old` gets each record that changes, under its number. Returns NULL, or the fault. */
static char *change_records(struct call *call, struct transaction *transaction,
                            struct records_builder *builder, json_object *old)
{
    json_object *changes = member_array(call->request, "changes");
    json_object *change = member_length(changes) ? json_object_array_get_idx(changes, 0) : NULL;
    size_t made = 0;
    struct records_cursor cursor = records_begin(&transaction->records);
    for (uint64_t at = 1; records_next_record(&cursor); at++) {
        if (at != member_count(change, "record")) {
            copy_record(builder, cursor, NULL);
            continue;
        }
        g_autofree char *number = g_strdup_printf("%" PRIu64, at);
        g_autofree char *fault =
            change_record(call, *transaction, cursor, member_object(change, "fields"), builder);
        if (fault)
            return transaction->records.count > 1 ? g_strdup_printf("record %s: %s", number, fault)
                                                  : g_steal_pointer(&fault);
        json_object_object_add(old, number, render_fields(&cursor));
        change = json_object_array_get_idx(changes, ++made);
    }
    if (!records_view(builder, &transaction->records))
        return g_strdup("out of memory");
    const char *fault = transaction_check_heading(transaction);
    return g_strdup(fault ? fault : records_check(&transaction->records));
}

static void store_edit(struct call *call, struct entry *entry, const struct transaction *edited,
                       json_object *old)
{
    json_object *before = json_object_new_object();
    member_add_text(before, "key", entry->transaction.key);
    json_object_object_add(before, "changed", json_object_get(old));
    repair_record(call, entry, "edit", before);

    struct move move = work_move_to(entry, entry->state);
    move.edit = edited;
    work_move(subsystem_of(call)->work, entry, move);
    site_commit(call->site); /* before any worker can act on it */
}

bool edit_transaction(struct call *call)
{
    uint64_t id = member_count(call->request, "id");
    struct entry entry;
    results_recall_all(dispatcher_of(call));
    if (!repair_check_reason(call) || !request_load(call, id, &entry))
        return true;
    if (state_is_final(entry.state) || entry.state == TXNMON_STATE_RUNNING ||
        claims_find(dispatcher_of(call), id))
        return call_refuse(call, TXNMON_REFUSED,
                           "transaction %" PRIu64 " is %s, so it cannot be edited", id,
                           state_is_final(entry.state) ? state_name(entry.state) : "running");
    if (!check_numbers(call, &entry.transaction))
        return true;

    struct records_builder builder = {0};
    struct transaction edited = entry.transaction;
    const char *key = member_text(call->request, "key");
    edited.key = key ? key : edited.key;
    g_autoptr(json_object) old = json_object_new_object();
    g_autofree char *fault = change_records(call, &edited, &builder, old);
    if (fault)
        call_refuse(call, TXNMON_INVALID, "%s. Nothing was changed", fault);
    else
        store_edit(call, &entry, &edited, old);
    records_release(&builder);
    return true;
}
