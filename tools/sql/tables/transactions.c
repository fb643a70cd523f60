#include "tools/sql/tables/transactions.h"

#include "tools/operations/pages.h"
#include "tools/sql/values/moment.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/state.h"
#include "txnlib/model/text.h"

enum {
    COLUMN_ID,
    COLUMN_TYPE,
    COLUMN_KEY,
    COLUMN_STATE,
    COLUMN_JOB,
};

enum {
    MICROSECOND_DIGITS = 6,
    MOST_COMPLETIONS = 20000, /* that are looked through; posting could outrun the look */
};

/* Each is a member of what the `list` operation gives. */
static const struct relation_column columns[] = {
    [COLUMN_ID] = {"id", .type = {VALUE_NUMBER}},
    [COLUMN_TYPE] = {"type", .type = {VALUE_TEXT}},
    [COLUMN_KEY] = {"key", .type = {VALUE_TEXT}},
    [COLUMN_STATE] = {"state", .type = {VALUE_TEXT}},
    [COLUMN_JOB] = {"job", .type = {VALUE_TEXT}},
    {"user", .type = {VALUE_TEXT}},
    {"origin", .type = {VALUE_TEXT}},
    {"token", .type = {VALUE_TEXT}},
    {"attempts", .type = {VALUE_NUMBER}},
    {"message", .type = {VALUE_TEXT}},
    {"accepted_at", .type = {VALUE_TIMESTAMP, .decimals = MICROSECOND_DIGITS}},
    {"due_at", .type = {VALUE_TIMESTAMP, .decimals = MICROSECOND_DIGITS}},
    {"finished_at", .type = {VALUE_TIMESTAMP, .decimals = MICROSECOND_DIGITS}},
    {"seq", .type = {VALUE_NUMBER}},
    {"batch", .type = {VALUE_NUMBER}},
    {"line", .type = {VALUE_NUMBER}},
    {"parent", .type = {VALUE_NUMBER}},
    {"flow", .type = {VALUE_NUMBER}},
    {"step", .type = {VALUE_TEXT}},
    {"record_count", .type = {VALUE_NUMBER}},
    {"business_date", .type = {VALUE_DATE}},
    {"after_close", .type = {VALUE_NUMBER}},
    {"priority", .type = {VALUE_NUMBER}},
    {"expires_at", .type = {VALUE_TIMESTAMP, .decimals = MICROSECOND_DIGITS}},
};

struct list_cursor {
    const struct transactions *transactions;
    json_object *request;
    struct pages pages;
    json_object *row;
};

static void *open_list(const struct relation *relation)
{
    struct list_cursor *cursor = g_new0(struct list_cursor, 1);
    cursor->transactions = relation->source;
    return cursor;
}

static void end_listing(struct list_cursor *cursor)
{
    pages_release(&cursor->pages);
    g_clear_pointer(&cursor->request, json_object_put);
}

static void close_list(void *cursor)
{
    end_listing(cursor);
    g_free(cursor);
}

/* Without its fraction. */
static uint64_t id_of(const char *number)
{
    return *number == '-' ? 0 : g_ascii_strtoull(number, NULL, 10);
}

static void add_filter(json_object *request, const struct relation_search *search, guint column)
{
    if (search->equal[column] && !search->ignores_blanks &&
        text_is_valid(search->equal[column], LIMIT_KEY))
        member_add_text(request, columns[column].name, search->equal[column]);
}

/* Lowers `*id` to the least among the first items that `request` gives. Returns how many it saw. */
static uint64_t lower_to_least(const struct transactions *transactions, json_object *request,
                               const char *member, uint64_t limit, uint64_t *id)
{
    g_auto(Pages) pages = pages_begin(transactions->connection, request, member, limit);
    uint64_t count = 0;
    for (json_object *item; pages_next(&pages, &item, NULL); count++) {
        if (!item)
            return count;
        *id = MIN(*id, member_count(item, "id"));
    }
    *id = 1; /* the listing will meet the failure again, and report it */
    return count;
}

/*
 * What was waiting at the moment may have finished since, so the listing cannot filter for that
 * state. It can begin at the first that still waits, or that has finished since.
 */
static uint64_t first_waiting(const struct transactions *transactions)
{
    g_autoptr(json_object) waiting = connection_request("list");
    member_add_flag(waiting, "brief", true);
    member_add_text(waiting, "state", state_name(TXNMON_STATE_WAITING));
    g_autoptr(json_object) finished = connection_request("messages");
    member_add_count(finished, "after", snapshot_last_seq(transactions->snapshot));
    uint64_t id = UINT64_MAX;
    lower_to_least(transactions, waiting, "transactions", 1, &id);
    uint64_t seen = lower_to_least(transactions, finished, "messages", MOST_COMPLETIONS, &id);
    return seen < MOST_COMPLETIONS ? id : 1;
}

static void seek_list(void *opened, const struct relation_search *search)
{
    struct list_cursor *cursor = opened;
    const struct transactions *transactions = cursor->transactions;
    const char *low = search->fixed ? search->equal[COLUMN_ID] : search->low;
    const char *high = search->fixed ? low : search->high;
    uint64_t after = low ? MAX(id_of(low), 1) - 1 : 0;
    uint64_t last = MIN(high ? id_of(high) : UINT64_MAX, snapshot_last_id(transactions->snapshot));
    end_listing(cursor);
    cursor->request = connection_request("list");
    enum txnmon_state state;
    if (search->equal[COLUMN_STATE] && !search->fixed) {
        if (!state_parse(search->equal[COLUMN_STATE], &state))
            after = last;
        else if (state != TXNMON_STATE_WAITING)
            add_filter(cursor->request, search, COLUMN_STATE);
        else if (!low)
            after = first_waiting(transactions) - 1;
    }
    add_filter(cursor->request, search, COLUMN_TYPE);
    add_filter(cursor->request, search, COLUMN_KEY);
    add_filter(cursor->request, search, COLUMN_JOB);
    member_add_flag(cursor->request, "brief", true);
    member_add_count(cursor->request, "after", after);
    member_add_count(cursor->request, "last", last);
    cursor->pages = pages_begin(transactions->connection, cursor->request, "transactions",
                                last - MIN(after, last));
}

/* What it wrote is not in the snapshot, so it must not seem finished. */
static void undo_completion(json_object *row)
{
    member_add_text(row, "state", state_name(TXNMON_STATE_WAITING));
    member_add_text(row, "message", "");
    member_add_count(row, "attempts", MAX(member_count(row, "attempts"), 1) - 1);
    json_object_object_del(row, "finished_at");
    json_object_object_del(row, "seq");
    json_object_object_del(row, "after_close");
}

static const char *next_transaction(void *opened, GError **error)
{
    struct list_cursor *cursor = opened;
    g_autoptr(GError) cause = NULL;
    if (!pages_next(&cursor->pages, &cursor->row, &cause)) {
        bool is_unknown_type =
            failure_code(cause) == FAILURE_INVALID && member_text(cursor->request, "type");
        if (!is_unknown_type)
            g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (member_count(cursor->row, "seq") > snapshot_last_seq(cursor->transactions->snapshot))
        undo_completion(cursor->row);
    return cursor->row ? json_object_get_string(json_object_object_get(cursor->row, "id")) : NULL;
}

static bool read_member(void *opened, guint column, GString *out, G_GNUC_UNUSED GError **error)
{
    const struct list_cursor *cursor = opened;
    const char *text =
        json_object_get_string(json_object_object_get(cursor->row, columns[column].name));
    if (g_str_equal(columns[column].name, "after_close"))
        text = text ? "1" : "0";
    if (!text)
        return false;
    g_autofree char *local_text = NULL;
    if (columns[column].type.kind == VALUE_TIMESTAMP)
        text = local_text = moment_of_instant(member_time(cursor->row, columns[column].name));
    g_string_append(out, text);
    return true;
}

struct relation *transactions_relation(struct transactions *transactions)
{
    static const struct relation_reader reader = {open_list, close_list, seek_list,
                                                  next_transaction, read_member};
    struct relation *relation = relation_new("transactions", &reader, transactions);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        relation_add_column(relation, columns[i]);
    relation_add_key(relation, (struct relation_key){relation->name, .unique = true},
                     &(guint){COLUMN_ID}, 1);
    return relation;
}
