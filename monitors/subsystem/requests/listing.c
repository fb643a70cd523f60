/* Operations that show transactions and their completion messages. */
#include <inttypes.h>

#include "monitors/subsystem/dispatch/attempt.h"
#include "monitors/subsystem/dispatch/remote.h"
#include "monitors/subsystem/explain/lock_reason.h"
#include "monitors/subsystem/explain/wait_reason.h"
#include "monitors/subsystem/requests/business_date.h"
#include "monitors/subsystem/requests/filter.h"
#include "monitors/subsystem/requests/topics.h"
#include "txnlib/json/render.h"
#include "txnlib/model/text.h"
#include "txnlib/store/archive/past_work.h"
#include "txnlib/store/journal/journal.h"
#include "txnlib/store/journal/scan.h"
#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/reversals.h"
#include "txnlib/system/clock.h"
#include "txnlib/wire/row.h"
#include "txnlib/wire/writer.h"

enum {
    PAGE_ROWS = 256,
    PAGE_SIZE = 256 * KIB,
    COMPLETIONS_IN_A_STEP = 2000,
    BRIEF_SIZE = 512,
};

static void attach_records(struct call *call, json_object *object, const char *name,
                           const struct records *records)
{
    member_add_count(object, name, call->attached.size);
    row_write_records(&call->attached, records);
}

/* Records and outputs may be large, and take many times their room as JSON. */
static json_object *describe(struct call *call, const struct report *report)
{
    struct report heading = *report;
    heading.transaction.records = heading.outputs = (struct records){0};
    if (!heading.transaction.priority) {
        const struct program *program =
            refdata_program_for_type(call->site->refdata, heading.transaction.type);
        heading.transaction.priority = program ? (uint8_t)program->priority : PRIORITY_DEFAULT;
    }
    json_object *object = render_report(&heading);
    if (report->outputs.count > 0)
        attach_records(call, object, "outputs", &report->outputs);
    return object;
}

static struct records first_records(struct records records, uint64_t most)
{
    if (most >= records.count)
        return records;
    struct records_cursor cursor = records_begin(&records);
    for (uint64_t i = 0; i < most; i++)
        records_next_record(&cursor);
    records.count = (uint32_t)most;
    records.names.size = (size_t)(cursor.entry - records.names.data);
    records_next_record(&cursor);
    records.values.size = (size_t)(cursor.value - records.values.data);
    return records;
}

/* As much of the first record as a line of a table can show. */
static void add_brief_record(json_object *object, const struct records *records)
{
    json_object *fields = json_object_new_object();
    json_object_array_add(member_array(object, "records"), fields);
    struct records_cursor cursor = records_begin(records);
    records_next_record(&cursor);
    const char *name;
    const char *value;
    for (size_t size = 0; size < BRIEF_SIZE && records_next_field(&cursor, &name, &value);) {
        g_autofree char *start = g_utf8_make_valid(value, (gssize)strnlen(value, BRIEF_SIZE));
        member_add_text(fields, name, start);
        size += strlen(name) + strlen(start);
    }
}

static size_t page_rows(const struct call *call)
{
    uint64_t limit = member_count(call->request, "limit");
    return limit > 0 && limit < PAGE_ROWS ? limit : PAGE_ROWS;
}

/* Keys of master files are not for submitters. */
static bool sees_keys(const struct call *call)
{
    return connection_role(call->connection) >= ROLE_READER;
}

static void add_event(struct call *call, const char *event)
{
    json_object_array_add(member_array(call->reply, "history"),
                          json_object_new_uint64(call->attached.size));
    g_autofree char *without_keys = sees_keys(call) ? NULL : lock_waits_hide_keys(event);
    writer_text(&call->attached, without_keys ? without_keys : event);
}

/* Work that was simply done has no history but its completion. */
static void add_only_attempt(struct call *call, const struct outcome *outcome)
{
    const struct result only = {
        .ending = ENDING_DONE,
        .started_at = outcome->finished_at - outcome->duration,
        .duration = outcome->duration,
        .exit_status = outcome->exit_status,
        .message = outcome->message,
    };
    json_object_array_add(member_array(call->reply, "history"), attempt_to_json(&only, ""));
}

/* From the event after the request's `after`, which counts from 1. */
static void add_history(struct call *call, const struct entry *entry)
{
    struct store *store = call->site->store;
    uint32_t at = (uint32_t)MIN(member_count(call->request, "after"), entry->events);
    for (size_t start = call->attached.size;
         at < entry->events && call->attached.size - start < PAGE_SIZE; at++)
        add_event(call, ledger_event(store, entry, at));
    member_add_count(call->reply, "events", entry->events);
    member_add_id(call->reply, "next", at < entry->events ? at : 0);
    const struct outcome *outcome = entry->detailed ? NULL : ledger_outcome(store, entry);
    if (outcome)
        add_only_attempt(call, outcome);
}

static void add_locks(struct call *call, uint64_t id)
{
    if (!sees_keys(call))
        return;
    lock_reason_list(member_array(call->reply, "keeps_waiting"), dispatcher_of(call), id);
    g_autofree char *record = lock_reason_describe(dispatcher_of(call), id, true);
    if (record)
        member_add_text(call->reply, "waits_for", record);
}

/* The command then reads the changes themselves, as `txnmon journal` does. */
static void add_reach_of_changes(struct call *call, const struct report *report)
{
    const struct journal *journal = store_journal(call->site->store);
    struct position start;
    member_add_flag(call->reply, "sees_changes", sees_keys(call));
    if (report->state == TXNMON_STATE_DONE &&
        scan_find_start(journal_folder(journal), journal_end(journal), &start, NULL))
        member_add_flag(call->reply, "before_journal",
                        report->finished_at <= start.time &&
                            scan_check_start(journal_folder(journal), journal_end(journal), NULL));
}

/* All but its history. `entry` is NULL if only the report is left. It takes `steps`. */
static void begin_reply(struct call *call, const struct report *report, const struct entry *entry,
                        json_object *steps)
{
    const struct type *type = entry ? queue_type_of(entry) : NULL;
    json_object_put(call->reply);
    call->reply = describe(call, report);
    const struct records records =
        first_records(report->transaction.records, member_count(call->request, "records"));
    attach_records(call, call->reply, "records", &records);
    member_add_count(call->reply, "record_count", report->transaction.records.count);
    member_add_text(call->reply, "queue",
                    type && !queue_is_flow(entry) ? type->queue->settings.name : NULL);
    member_add_text(call->reply, "waits_for", NULL);
    if (type && (route_is_remote(type->route) || entry->lease)) {
        member_add_flag(call->reply, "remote", true);
        json_object_object_add(call->reply, "lease", remote_describe(entry));
    }
    member_add_array(call->reply, "keeps_waiting");
    member_add_flag(call->reply, "purged", !entry);
    member_add_flag(call->reply, "from_journal", false);
    struct batch batch;
    if (report->transaction.batch &&
        batches_by_number(call->site->store, report->transaction.batch, &batch) &&
        batch.counts_records)
        member_add_flag(call->reply, "counts_records", true);
    struct store *store = call->site->store;
    reversals_describe(store, reversals_find(store, REVERSED_IDS, report->transaction.id),
                       call->reply);
    json_object_object_add(call->reply, "steps", steps);
    member_add_array(call->reply, "history");
    if (!member_flag(call->request, "brief"))
        add_reach_of_changes(call, report);
}

static bool show_stored(struct call *call, struct entry *entry)
{
    uint64_t id = entry->transaction.id;
    g_autofree char *waits_for =
        queue_type_of(entry) ? wait_reason_describe(dispatcher_of(call), entry) : NULL;
    json_object *steps = wait_reason_steps(dispatcher_of(call), entry->progress);
    if (steps)
        work_load(call->site->store, id, entry);
    struct report report;
    wait_reason_report(dispatcher_of(call), entry, &report);
    begin_reply(call, &report, entry, steps);
    member_add_text(call->reply, "waits_for", waits_for);
    add_locks(call, id);
    const struct worker *worker = claims_find(dispatcher_of(call), id);
    if (worker)
        claim_add_progress(worker, id, call->reply);
    if (!member_flag(call->request, "brief"))
        add_history(call, entry);
    return true;
}

/* What the store has of one that it cannot load. `damage` is why the journal did not tell more. */
static bool show_remains(struct call *call, uint64_t id, const GError *damage)
{
    struct report report;
    struct entry entry;
    if (request_answer(call, id, &report)) {
        begin_reply(call, &report, NULL, NULL);
        if (damage)
            member_add_text(call->reply, "journal_error", damage->message);
    } else if (damage) {
        call_refuse(call, TXNMON_NOT_FOUND,
                    "transaction %" PRIu64 " was finished and purged, and cannot be read from the "
                    "journal: %s. See \"txnmon verify\"",
                    id, damage->message);
    } else {
        request_load(call, id, &entry); /* which says why there is none */
    }
    return true;
}

static bool show_past(struct call *call, const struct past_transaction *past)
{
    if (!request_may_see(call, &past->entry.transaction))
        return true;
    struct entry entry = past->entry;
    entry.backlog = backlog_of(call->site->store, entry.transaction.type);
    begin_reply(call, &past->report, &entry,
                wait_reason_steps(dispatcher_of(call), entry.progress));
    member_add_flag(call->reply, "purged", true);
    member_add_flag(call->reply, "from_journal", true);
    if (past->counts_records)
        member_add_flag(call->reply, "counts_records", true);
    for (guint i = 0; past->events && i < past->events->len; i++)
        add_event(call, past->events->pdata[i]);
    if (!entry.detailed)
        add_only_attempt(call, &past->outcome);
    return true;
}

static void free_search(void *search)
{
    past_work_free(search);
}

static bool search_journal(struct call *call)
{
    uint64_t id = member_count(call->request, "id");
    g_autoptr(GError) damage = NULL;
    int64_t deadline = clock_steady() + MILLISECOND;
    enum scan_step step;
    while ((step = past_work_step(call->state, &damage)) == SCAN_PAUSED) {
        if (clock_steady() >= deadline) {
            site_turn_by(call->site, 0);
            return false;
        }
    }
    const struct past_transaction *past =
        step == SCAN_ENDED ? past_work_get(call->state, id) : NULL;
    return past ? show_past(call, past) : show_remains(call, id, damage);
}

bool listing_show(struct call *call)
{
    struct store *store = call->site->store;
    uint64_t id = member_count(call->request, "id");
    struct entry entry;
    if (ledger_load(store, id, &entry))
        return !request_may_see(call, &entry.transaction) || show_stored(call, &entry);
    if (member_flag(call->request, "brief") || id == 0 || id > store_totals(store)->last_id ||
        store_first_lost(store, id, id))
        return show_remains(call, id, NULL);
    /* It may have been finished and purged since the last commit. */
    if (store_is_dirty(store))
        site_commit(call->site);
    call->state = past_work_new(store, id, id);
    call->free_state = free_search;
    call->step = search_journal;
    return search_journal(call);
}

/* A transaction file has one program, so a page has one layout. */
static void add_layout(struct call *call, json_object *object, const struct entry *entry)
{
    const struct type *type = queue_type_of(entry);
    const struct program *program = type && type->route ? type->route->program : NULL;
    const struct layout *layout = program ? program->layout : NULL;
    if (program && !layout && *program->fields && !member_array(call->reply, "fields")) {
        json_object *fields = member_add_array(call->reply, "fields");
        for (char **name = program->fields; *name; name++)
            json_object_array_add(fields, json_object_new_string(*name));
    }
    if (!layout)
        return;
    if (!member_object(call->reply, "layout"))
        json_object_object_add(call->reply, "layout", layout_to_json(layout));
    if (!layout_is_binary(layout))
        member_add_flag(object, "text", true);
}

bool listing_list(struct call *call)
{
    struct filter filter;
    if (!filter_begin(&filter, call, call->request))
        return true;
    size_t most = page_rows(call);
    json_object *list = member_add_array(call->reply, "transactions");
    struct entry entry;
    for (size_t size = 0; member_length(list) < most && size + call->attached.size < PAGE_SIZE &&
                          !call_has_read_enough(call) && filter_next(&filter, &entry);) {
        struct report report;
        wait_reason_report(dispatcher_of(call), &entry, &report);
        json_object *object = describe(call, &report);
        if (member_flag(call->request, "brief"))
            add_brief_record(object, &report.transaction.records);
        else
            attach_records(call, object, "records", &report.transaction.records);
        member_add_count(object, "record_count", entry.transaction.records.count);
        if (member_flag(call->request, "as_text"))
            add_layout(call, object, &entry);
        json_object_array_add(list, object);
        size += strlen(report.message);
    }
    member_add_count(call->reply, "newest", store_totals(call->site->store)->last_id);
    filter_end(&filter);
    return true;
}

bool listing_messages(struct call *call)
{
    struct store *store = call->site->store;
    const char *job = member_text(call->request, "job");
    const char *date = business_date_named(call, call->request);
    if (call->refused)
        return true;
    call->cursor = MAX(call->cursor, MIN(member_count(call->request, "after"), UINT64_MAX - 1));
    const struct outcome *outcome = outcomes_from(store, call->cursor + 1);
    if (!outcome && !call_is_late(call))
        return false;

    json_object *list = member_add_array(call->reply, "messages");
    size_t size = 0;
    for (int count = 0;
         outcome && count < COMPLETIONS_IN_A_STEP && member_length(list) < page_rows(call) &&
         size + call->attached.size < PAGE_SIZE && (count == 0 || !call_has_read_enough(call));
         count++, outcome = outcomes_from(store, call->cursor + 1)) {
        struct report report;
        call->cursor = outcome->seq;
        if (!request_completion(call, outcome, &report) ||
            (job && !text_same_name(job, report.transaction.job)) ||
            (date && !g_str_equal(date, report.transaction.business_date)))
            continue;
        json_object *message = describe(call, &report);
        json_object_object_del(message, "records");
        json_object_array_add(list, message);
        size += strlen(report.message);
    }
    member_add_count(call->reply, "last", call->cursor);
    member_add_flag(call->reply, "more", outcome != NULL);
    member_add_id(call->reply, "next", outcome ? call->cursor : 0);
    member_add_count(call->reply, "newest", store_totals(store)->last_seq);
    return true;
}
