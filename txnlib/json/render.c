#include "txnlib/json/render.h"

#include "txnlib/model/state.h"
#include "txnlib/wire/row.h"

json_object *render_fields(struct records_cursor *cursor)
{
    json_object *object = json_object_new_object();
    const char *name;
    const char *value;
    while (records_next_field(cursor, &name, &value))
        member_add_text(object, name, value);
    return object;
}

json_object *render_records(const struct records *records)
{
    json_object *array = json_object_new_array();
    for (struct records_cursor cursor = records_begin(records); records_next_record(&cursor);)
        json_object_array_add(array, render_fields(&cursor));
    return array;
}

json_object *render_outputs(const struct records *outputs)
{
    struct records_cursor cursor = records_begin(outputs);
    records_next_record(&cursor);
    return render_fields(&cursor);
}

json_object *render_report(const struct report *report)
{
    const struct transaction *transaction = &report->transaction;
    json_object *object = json_object_new_object();
    member_add_count(object, "id", transaction->id);
    member_add_text(object, "type", transaction->type);
    member_add_text(object, "key", transaction->key);
    member_add_text(object, "state", state_name(report->state));
    member_add_text(object, "job", transaction->job);
    member_add_text(object, "user", transaction->user);
    member_add_text(object, "origin", *transaction->origin ? transaction->origin : NULL);
    member_add_text(object, "token", *transaction->token ? transaction->token : NULL);
    member_add_count(object, "attempts", transaction->attempts);
    member_add_flag(object, "rerun", transaction->rerun);
    member_add_text(object, "message", report->message);
    json_object_object_add(object, "outputs", render_outputs(&report->outputs));
    json_object_object_add(object, "records", render_records(&transaction->records));
    member_add_text(object, "business_date",
                    *transaction->business_date ? transaction->business_date : NULL);
    if (transaction->after_close)
        member_add_flag(object, "after_close", true);
    member_add_time(object, "accepted_at", transaction->accepted_at);
    if (transaction->due_at)
        member_add_time(object, "due_at", transaction->due_at);
    if (transaction->expires)
        member_add_time(object, "expires_at", transaction_expires_at(transaction));
    if (transaction->priority)
        member_add_count(object, "priority", transaction->priority);
    member_add_time(object, "finished_at", report->finished_at);
    member_add_id(object, "seq", report->seq);
    member_add_id(object, "batch", transaction->batch);
    member_add_id(object, "line", transaction->line);
    member_add_id(object, "parent", transaction->parent);
    member_add_id(object, "flow", transaction_flow(transaction));
    member_add_text(object, "step", transaction_flow(transaction) ? transaction->step : NULL);
    return object;
}

void render_add_follow_ons(json_object *list, struct bytes rows)
{
    struct transaction row = TRANSACTION_EMPTY;
    for (struct reader in = reader_of(rows); in.left > 0 && row_read(&in, &row);) {
        json_object *follow_on = json_object_new_object();
        member_add_text(follow_on, "type", row.type);
        member_add_text(follow_on, "key", row.key);
        member_add_text(follow_on, "job", *row.job ? row.job : NULL);
        member_add_text(follow_on, "token", *row.token ? row.token : NULL);
        if (row.priority)
            member_add_count(follow_on, "priority", row.priority);
        if (row.expires)
            member_add_seconds(follow_on, "expires", row.expires);
        json_object_object_add(follow_on, "records", render_records(&row.records));
        json_object_array_add(list, follow_on);
    }
}
