#include "monitors/subsystem/requests/history.h"

#include "monitors/subsystem/masterfiles/day_changes.h"
#include "monitors/subsystem/masterfiles/definitions.h"
#include "monitors/subsystem/masterfiles/history_search.h"
#include "monitors/subsystem/masterfiles/masterfiles.h"
#include "monitors/subsystem/requests/business_date.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/text.h"
#include "txnlib/store/journal/journal.h"
#include "txnlib/store/ledger/business_days.h"
#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/loads.h"

/* Every other client waits during a step. It may take longer on a site that is quiet. */
#define STEP_TIME INT64_C(250)
#define QUIET_STEP_TIME (2 * MILLISECOND)
#define QUIET_AFTER SECOND
/* What has been found is sent after this long, however little it is. */
#define PAGE_TIME (100 * MILLISECOND)
/* A follower that has caught up looks no more often than this. */
#define FOLLOWER_REST (20 * MILLISECOND)

enum {
    PAGE_SIZE = 192 * KIB,
    MOST_NAMED = 100, /* definitions and loads in one page */
};

struct reading {
    struct history_search *search;
    uint64_t number;
    uint64_t definitions_version;
    uint64_t passed; /* the entry after which it goes on */
    int64_t extended_at;
    struct day_changes day; /* zeroed for every business date */

    /* Of the page that is being made. */
    int64_t due_at;
    struct change_writer writer;
    GPtrArray *definitions; /* borrowed */
    uint64_t last_load;
};

static void free_reading(void *state)
{
    struct reading *reading = state;
    history_search_free(reading->search);
    day_changes_release(&reading->day);
    g_ptr_array_unref(reading->definitions);
    g_free(reading);
}

void history_leave(struct connection *connection)
{
    if (connection->reading)
        free_reading(g_steal_pointer(&connection->reading));
}

static bool check_file(struct call *call, const char *file, const char *key)
{
    g_autoptr(GPtrArray) names = masterfiles_names(call->site);
    const struct definition *definition = definitions_find(call->site, file);
    if (definition && strcmp(definition->file, file) != 0)
        return !call_refuse(call, TXNMON_REFUSED,
                            "%s is a logical file, and its records are those of %s: give --file "
                            "%s, and a record's key in that file",
                            file, definition->file, definition->file);
    if (!g_ptr_array_find_with_equal_func(names, file, g_str_equal, NULL))
        return !call_refuse_name(call, TXNMON_NOT_FOUND, "master file", file, names);
    g_autoptr(GError) error = NULL;
    return !key || history_search_check_key(call->site, file, key, &error) ||
           !call_refuse(call, TXNMON_INVALID, "%s", error->message);
}

/* For a filter that a user typed, in which a name or a number that does not exist is a mistake. */
static bool check_filter(struct call *call, const struct change_filter *filter)
{
    if (filter->first_id > store_totals(call->site->store)->last_id)
        return !call_refuse(call, TXNMON_NOT_FOUND, "there is no transaction %" PRIu64,
                            filter->first_id);
    if (filter->load > loads_last(call->site->store))
        return !call_refuse(call, TXNMON_NOT_FOUND, "there is no load %" PRIu64, filter->load);
    if (filter->key && !text_is_valid(filter->key, LIMIT_KEY))
        return !call_refuse(call, TXNMON_INVALID, "a key is UTF-8 of at most 1,024 bytes");
    return !filter->file || check_file(call, filter->file, filter->key);
}

static bool narrow_to_batch(struct call *call, struct change_filter *filter)
{
    uint64_t number = member_count(call->request, "batch");
    struct batch batch;
    if (number == 0)
        return true;
    if (!batches_by_number(call->site->store, number, &batch))
        return !call_refuse(call, TXNMON_NOT_FOUND, "there is no batch %" PRIu64, number);
    filter->first_id = MAX(filter->first_id, batch.first_id);
    filter->last_id =
        MIN(filter->last_id ? filter->last_id : UINT64_MAX, batch.first_id + batch.count - 1);
    /* A last id of 0 would let all through. */
    if (filter->last_id < filter->first_id)
        filter->first_id = filter->last_id = UINT64_MAX;
    return true;
}

static bool reaches_before(const struct change_filter *filter, const struct position *start)
{
    return (start->block || start->last_id || start->last_load) && !filter->after_entry &&
           filter->from < start->time && filter->first_id <= start->last_id &&
           filter->load <= start->last_load;
}

/* A reader must hear that some of what they want may be gone. One who goes on is refused. */
static bool check_start(struct call *call, const struct change_filter *filter, GError **error)
{
    const struct journal *journal = store_journal(call->site->store);
    struct position start;
    if (!scan_find_start(journal_folder(journal), journal_end(journal), &start, error))
        return false;
    if (reaches_before(filter, &start) &&
        scan_check_start(journal_folder(journal), journal_end(journal), NULL))
        member_add_time(call->reply, "begins_at", start.time);
    if (!filter->after_entry || filter->after_entry >= start.entry)
        return true;
    return scan_check_start(journal_folder(journal), journal_end(journal), error) &&
           !call_refuse(call, TXNMON_REFUSED,
                        "the journal no longer has the changes that followed entry %" PRIu64
                        "; it begins after entry %" PRIu64,
                        filter->after_entry, start.entry);
}

static bool find_day(struct call *call, struct reading *reading, const char *date, GError **error)
{
    const struct journal *journal = store_journal(call->site->store);
    struct position start;
    if (!scan_find_start(journal_folder(journal), journal_end(journal), &start, error))
        return false;
    day_changes_release(&reading->day);
    reading->day = day_changes_find(call->site->store, date, &start);
    if (reading->day.last > 0)
        return true;
    return scan_check_start(journal_folder(journal), journal_end(journal), error) &&
           !call_refuse(call, TXNMON_REFUSED, "business day %s closed before the journal's start",
                        date);
}

/* False if it has refused the call, or the journal is damaged. */
static bool begin_search(struct call *call, struct reading *reading, GError **error)
{
    json_object *request = call->request;
    struct change_filter filter = {
        .file = member_text(request, "file"),
        .key = member_text(request, "key"),
        .first_id = member_count(request, "first_id"),
        .last_id = member_count(request, "last_id"),
        .load = member_count(request, "load"),
        .after_entry = reading->passed,
        .from = json_object_get_int64(json_object_object_get(request, "from")),
        .to = json_object_get_int64(json_object_object_get(request, "to")),
    };
    bool is_checked = member_flag(request, "checked");
    if ((is_checked && !check_filter(call, &filter)) || !narrow_to_batch(call, &filter) ||
        ((is_checked || member_count(request, "search")) && !check_start(call, &filter, error)))
        return false;
    const char *date = business_date_named(call, request);
    if (call->refused || (date && !find_day(call, reading, date, error)))
        return false;
    filter.after_entry = MAX(filter.after_entry, reading->day.after);
    history_search_free(reading->search);
    reading->search =
        history_search_new(call->site, &filter, member_flag(request, "key_is_stored"), error);
    reading->definitions_version = call->site->definitions_version;
    reading->number = ++requests_of(call)->last_reading;
    return reading->search;
}

static struct reading *begin_page(struct call *call)
{
    struct reading *reading = call->connection->reading;
    uint64_t after = member_count(call->request, "after");
    if (reading && reading->number == member_count(call->request, "search") &&
        reading->passed == after) {
        call->connection->reading = NULL;
    } else {
        history_leave(call->connection);
        reading = g_new(struct reading, 1);
        *reading = (struct reading){.passed = after, .definitions = g_ptr_array_new()};
    }
    reading->due_at = call->site->now + PAGE_TIME;
    reading->writer = (struct change_writer){0};
    reading->last_load = 0;
    g_ptr_array_set_size(reading->definitions, 0);
    member_add_array(call->reply, "definitions");
    member_add_array(call->reply, "loads");
    call->free_state = free_reading;
    return reading;
}

static bool end_page(struct call *call, bool has_more, const GError *damage)
{
    struct reading *reading = call->state;
    if (call->attached.size > 0)
        member_add_count(call->reply, "changes", 0);
    if (damage && !g_error_matches(damage, JOURNAL_ERROR, JOURNAL_DAMAGED))
        return call_refuse(call, TXNMON_REFUSED, "%s", damage->message);
    if (damage)
        member_add_text(call->reply, "damage", damage->message);
    if (damage || call->refused)
        return true;
    member_add_count(call->reply, "search", reading->number);
    member_add_count(call->reply, "last", reading->passed);
    member_add_count(call->reply, "end", history_search_end(reading->search));
    member_add_flag(call->reply, "more", has_more);
    history_leave(call->connection);
    if (has_more || member_flag(call->request, "follow"))
        call->connection->reading = g_steal_pointer(&call->state);
    return true;
}

/* Its place among the page's definitions, from 1; or 0 for a text file. */
static guint name_definition(struct call *call, const struct file_version *version)
{
    GPtrArray *named = ((struct reading *)call->state)->definitions;
    guint index = named->len;
    if (!version->definition)
        return 0;
    if (!g_ptr_array_find(named, version->definition, &index)) {
        g_ptr_array_add(named, version->definition);
        json_object_array_add(member_array(call->reply, "definitions"),
                              definition_to_json(version->definition));
    }
    return index + 1;
}

static void name_load(struct call *call, uint64_t number)
{
    g_autoptr(json_object) record = loads_record(call->site->store, number);
    json_object *load = json_object_new_object();
    member_add_text(load, "action", member_text(record, "action"));
    member_add_text(load, "reason", member_text(record, "reason"));
    json_object_array_add(member_array(call->reply, "loads"), load);
}

/* Returns whether the page is full. */
static bool add_change(struct call *call, const struct change *change)
{
    struct reading *reading = call->state;
    const GArray *versions = history_search_versions(reading->search, change->file);
    change_write(&reading->writer, change);
    writer_number(&call->attached, name_definition(call, file_versions_before(versions, change)));
    writer_number(&call->attached, name_definition(call, file_versions_after(versions, change)));
    if (change->author.load > reading->last_load) {
        reading->last_load = change->author.load;
        name_load(call, change->author.load);
        if (member_length(member_array(call->reply, "loads")) >= MOST_NAMED)
            return true;
    }
    return call->attached.size >= PAGE_SIZE || reading->definitions->len >= MOST_NAMED;
}

/* A follower waits here for a commit, and asks for no turn while nothing is written. */
static bool reach_end(struct call *call)
{
    struct reading *reading = call->state;
    struct site *site = call->site;
    reading->passed = MAX(reading->passed, history_search_end(reading->search));
    if (!member_flag(call->request, "follow") || call->attached.size > 0 ||
        reading->extended_at >= call->deadline)
        return end_page(call, false, NULL);
    if (!site_reached(site, reading->extended_at + FOLLOWER_REST))
        return false;
    if (history_search_extend(reading->search)) {
        reading->extended_at = site->now;
        site_turn_by(site, 0);
        return false;
    }
    if (call_is_late(call))
        return end_page(call, false, NULL);
    if (store_is_dirty(site->store))
        site_turn_by(site, site->now + FOLLOWER_REST);
    return false;
}

static bool search_on(struct call *call)
{
    struct reading *reading = call->state;
    struct site *site = call->site;
    json_object *bound = json_object_object_get(call->request, "until");
    uint64_t until = bound ? json_object_get_uint64(bound) : UINT64_MAX;
    bool has_all_kinds = member_flag(call->request, "all_kinds");
    bool is_quiet = site->now - site->commit.changed_at > QUIET_AFTER;
    int64_t deadline = clock_steady() + (is_quiet ? QUIET_STEP_TIME : STEP_TIME);
    g_autoptr(GError) damage = NULL;
    reading->writer.out = &call->attached;
    /* A day may close while it is read. */
    const struct day_changes *day = &reading->day;
    if (day->last == UINT64_MAX && !g_str_equal(day->date, business_days_date(site->store)) &&
        !find_day(call, reading, day->date, &damage))
        return end_page(call, false, damage);
    do {
        const struct change *change;
        enum scan_step step = history_search_next(reading->search, &change, &damage);
        if (step == SCAN_FAILED)
            return end_page(call, false, damage);
        if (step == SCAN_ENDED)
            return reach_end(call);
        if (step == SCAN_PAUSED)
            continue;
        reading->passed = change->entry;
        if (day->date && change->entry > day->last && !member_flag(call->request, "follow"))
            return end_page(call, false, NULL);
        if (day->date && !day_changes_have(day, site->store, change))
            continue;
        if (change->entry > until)
            return end_page(call, false, NULL);
        if ((has_all_kinds || change->author.kind == CHANGE_RECORD) && add_change(call, change))
            return end_page(call, true, NULL);
    } while (clock_steady() < deadline);
    if (call->attached.size > 0 && site->now >= reading->due_at)
        return end_page(call, true, NULL);
    site_turn_by(site, 0);
    return false;
}

/* A search does not end in the middle of a load. */
static bool waits_for_load(const struct call *call)
{
    json_object *request = call->request;
    uint64_t load = member_count(request, "load");
    return loads_are_applying(call->site->store) &&
           (!load || load == loads_last(call->site->store)) && !member_flag(request, "follow") &&
           !json_object_object_get(request, "until") && !member_count(request, "last_id") &&
           !member_count(request, "batch");
}

bool history_read_page(struct call *call)
{
    if (!call->state)
        call->state = begin_page(call);
    struct reading *reading = call->state;
    if (connection_role(call->connection) < ROLE_READER)
        return call_refuse(call, TXNMON_DENIED,
                           "permission denied: this user may no longer read the master files");
    if (reading->search && reading->definitions_version == call->site->definitions_version)
        return search_on(call);
    if (call->attached.size > 0)
        return end_page(call, true, NULL);
    if (waits_for_load(call))
        return request_await_load(call);
    /* The reply would wait for this commit anyway. */
    if (store_is_dirty(call->site->store)) {
        site_commit(call->site);
        site_turn_by(call->site, 0);
    }
    g_autoptr(GError) damage = NULL;
    return begin_search(call, reading, &damage) ? search_on(call) : end_page(call, false, damage);
}
