#include "txnlib/store/ledger/business_days.h"

#include <inttypes.h>

#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/variables.h"
#include "txnlib/system/clock.h"

#define REJECTED_VARIABLE "rejected_in_open_day"
#define CLOSED_REJECTED_VARIABLE "rejected_in_closed_day"
#define OPEN_VARIABLE BUSINESS_VARIABLE_PREFIX "date"
#define CLOSED_PREFIX BUSINESS_VARIABLE_PREFIX "day/"
#define LATE_PREFIX BUSINESS_VARIABLE_PREFIX "late/"

struct day {
    char date[DATE_SIZE];
    uint64_t after_seq;
};

struct late {
    uint64_t id;
    struct day day; /* its completion is the one after that seq */
    uint64_t entry;
};

struct business_days {
    struct day open;
    GArray *closed;   /* each of these is NULL until it is needed */
    GHashTable *late; /* by id */
};

static json_object *read_record(struct store *store, const char *variable)
{
    g_autofree char *text = store_variable(store, variable);
    return text ? json_tokener_parse(text) : NULL;
}

static uint64_t last_entry(const struct store *store)
{
    return store->journal ? journal_last_entry(store->journal) : 0;
}

static struct day day_of(json_object *record)
{
    struct day day = {.after_seq = member_count(record, "after_seq")};
    if (member_text(record, "business_date"))
        g_strlcpy(day.date, member_text(record, "business_date"), sizeof day.date);
    return day;
}

void business_days_open(struct store *store)
{
    g_autoptr(json_object) record = read_record(store, OPEN_VARIABLE);
    store->business_days = g_new0(struct business_days, 1);
    store->business_days->open = day_of(record);
}

void business_days_close(struct store *store)
{
    g_clear_pointer(&store->business_days->closed, g_array_unref);
    g_clear_pointer(&store->business_days->late, g_hash_table_unref);
    g_free(store->business_days);
}

static char *closed_variable(guint number)
{
    return g_strdup_printf(CLOSED_PREFIX "%06u", number);
}

static GArray *closed_days(struct store *store)
{
    if (store->business_days->closed)
        return store->business_days->closed;
    GArray *closed = store->business_days->closed = g_array_new(FALSE, FALSE, sizeof(struct day));
    for (;;) {
        g_autofree char *variable = closed_variable(closed->len);
        g_autoptr(json_object) record = read_record(store, variable);
        if (!record)
            return closed;
        struct day day = day_of(record);
        g_array_append_val(closed, day);
    }
}

static const struct day *day_at(struct store *store, guint number)
{
    const GArray *closed = closed_days(store);
    return number < closed->len ? &g_array_index(closed, struct day, number)
                                : &store->business_days->open;
}

const char *business_days_date(const struct store *store)
{
    return store->business_days->open.date;
}

static const struct day *day_of_seq(struct store *store, uint64_t seq)
{
    static const struct day before_the_first;
    if (seq == 0 || seq > store->business_days->open.after_seq)
        return &store->business_days->open;
    guint low = 0;
    for (guint high = closed_days(store)->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (day_at(store, middle)->after_seq < seq)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? day_at(store, low - 1) : &before_the_first;
}

static void remember_late(GHashTable *all, uint64_t id, json_object *record)
{
    struct late *late = g_new(struct late, 1);
    *late = (struct late){id, day_of(record), member_count(record, "entry")};
    g_hash_table_replace(all, &late->id, late);
}

static GHashTable *late_work(struct store *store)
{
    if (store->business_days->late)
        return store->business_days->late;
    GHashTable *all = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    g_auto(GStrv) ids = store_variable_names(store, LATE_PREFIX);
    for (char **id = ids; *id; id++) {
        g_autofree char *variable = g_strconcat(LATE_PREFIX, *id, NULL);
        g_autoptr(json_object) record = read_record(store, variable);
        remember_late(all, g_ascii_strtoull(*id, NULL, 10), record);
    }
    return store->business_days->late = all;
}

void business_days_note_late(struct store *store, uint64_t id, const char *date)
{
    g_autoptr(json_object) record = json_object_new_object();
    member_add_text(record, "business_date", date);
    member_add_count(record, "after_seq", totals_of(store)->last_seq);
    member_add_count(record, "entry", last_entry(store));
    g_autofree char *variable = g_strdup_printf(LATE_PREFIX "%" PRIu64, id);
    store_set_variable(store, variable, member_line(record));
    remember_late(late_work(store), id, record);
}

static const struct late *find_late(struct store *store, uint64_t id)
{
    GHashTable *all = late_work(store);
    return g_hash_table_size(all) > 0 ? g_hash_table_lookup(all, &id) : NULL;
}

const char *business_days_late_date(struct store *store, uint64_t id)
{
    const struct late *late = find_late(store, id);
    return late ? late->day.date : NULL;
}

uint64_t business_days_last_late_entry(struct store *store, const char *date)
{
    uint64_t last = 0;
    GHashTableIter all;
    g_hash_table_iter_init(&all, late_work(store));
    for (gpointer value; g_hash_table_iter_next(&all, NULL, &value);) {
        const struct late *late = value;
        if (g_str_equal(late->day.date, date))
            last = MAX(last, late->entry);
    }
    return last;
}

void business_days_stamp(struct store *store, uint64_t seq, struct transaction *transaction)
{
    const struct late *late = seq ? find_late(store, transaction->id) : NULL;
    transaction->after_close = late && seq > late->day.after_seq;
    const struct day *day = transaction->after_close ? &late->day : day_of_seq(store, seq);
    memcpy(transaction->business_date, day->date, DATE_SIZE);
}

void business_days_count_rejected(struct store *store)
{
    store_set_number(store, REJECTED_VARIABLE, store_number(store, REJECTED_VARIABLE) + 1);
}

uint64_t business_days_rejected(struct store *store, bool of_closed)
{
    return (uint64_t)store_number(store, of_closed ? CLOSED_REJECTED_VARIABLE : REJECTED_VARIABLE);
}

void business_days_turn(struct store *store, json_object *day)
{
    store_set_number(store, CLOSED_REJECTED_VARIABLE, store_number(store, REJECTED_VARIABLE));
    store_set_number(store, REJECTED_VARIABLE, 0);
    g_autofree char *closing = store_variable(store, OPEN_VARIABLE);
    if (closing) {
        GArray *closed = closed_days(store);
        g_autofree char *variable = closed_variable(closed->len);
        store_set_variable(store, variable, closing);
        g_array_append_val(closed, store->business_days->open);
    }
    member_add_time(day, "opened_at", clock_wall());
    member_add_count(day, "after_seq", totals_of(store)->last_seq);
    member_add_count(day, "entry", last_entry(store) + 1);
    store_change_variable(store, OPEN_VARIABLE, member_line(day));
    store->business_days->open = day_of(day);
}

guint business_days_count(struct store *store)
{
    return *business_days_date(store) ? closed_days(store)->len + 1 : 0;
}

const char *business_days_date_of(struct store *store, guint number)
{
    return day_at(store, number)->date;
}

bool business_days_had_work(struct store *store, guint number)
{
    uint64_t last = number < closed_days(store)->len ? day_at(store, number + 1)->after_seq
                                                     : totals_of(store)->last_seq;
    return last > day_at(store, number)->after_seq;
}

json_object *business_days_record(struct store *store, guint number)
{
    g_autofree char *variable = closed_variable(number);
    return read_record(store, number < closed_days(store)->len ? variable : OPEN_VARIABLE);
}
