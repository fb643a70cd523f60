#include "txnlib/store/tables/loads.h"

#include <inttypes.h>

#include "txnlib/store/tables/load_apply.h"
#include "txnlib/store/tables/load_pages.h"
#include "txnlib/store/tables/load_upgrade.h"
#include "txnlib/store/tables/master.h"

enum phase {
    IDLE,
    STAGING,
    RECLAIMING,
    APPLYING,
};

struct loads {
    uint64_t last;
    enum phase phase;

    /* The page that is being listed. */
    uint64_t listed;
    uint64_t listed_part;
    struct buffer page;
    struct reader rest;
    const char *given; /* the key before `rest`, or NULL */

    /* The page that an import is filling. */
    struct buffer entered;
    size_t entered_rows;
    uint64_t entered_part;
    char *entered_key; /* the last load's last, or NULL */
};

static struct loads *loads_of(const struct store *store)
{
    return store->memory[TABLE_LOADS];
}

static bool find_staged_page(struct store *store)
{
    load_pages_key(store, LOAD_PAGES, loads_of(store)->last + 1);
    return table_seek(store, TABLE_LOADS, LOAD_PREFIX_SIZE, NULL);
}

void loads_open(struct store *store)
{
    struct loads *loads = store->memory[TABLE_LOADS] = g_new0(struct loads, 1);
    load_pages_key(store, LOAD_RECORD, UINT64_MAX);
    if (table_seek_before(store, TABLE_LOADS, 1, NULL))
        loads->last = table_key_number(store, TABLE_LOADS, 1);
    if (load_apply_is_unfinished(store, loads->last))
        loads->phase = APPLYING;
    else if (find_staged_page(store) || load_pages_has_reversed(store, loads->last + 1))
        loads->phase = RECLAIMING;
}

bool loads_are_unfinished(struct store *store)
{
    return loads_are_applying(store) || load_upgrade_is_unfinished(store);
}

void loads_recover(struct store *store)
{
    if (loads_are_applying(store))
        loads_step(store);
    else
        load_upgrade_step(store, loads_last(store));
}

void loads_close(struct store *store)
{
    struct loads *loads = loads_of(store);
    buffer_release(&loads->page);
    buffer_release(&loads->entered);
    g_free(loads->entered_key);
    g_free(loads);
}

uint64_t loads_last(const struct store *store)
{
    return loads_of(store)->last;
}

bool loads_are_applying(const struct store *store)
{
    return loads_of(store)->phase == APPLYING;
}

bool loads_are_idle(const struct store *store)
{
    return loads_of(store)->phase == IDLE;
}

void loads_begin(struct store *store)
{
    g_assert(loads_are_idle(store));
    loads_of(store)->phase = STAGING;
}

void loads_add_page(struct store *store, uint64_t part, struct bytes page, const char *last)
{
    g_assert(loads_of(store)->phase == STAGING);
    load_pages_key_of_page(store, loads_last(store) + 1, part, last);
    table_put(store, TABLE_LOADS, page);
}

void loads_abandon(struct store *store)
{
    g_assert(loads_of(store)->phase == STAGING);
    loads_of(store)->phase = RECLAIMING;
}

void loads_publish(struct store *store, json_object *record, const char *const *files,
                   bool replaces)
{
    g_assert(loads_of(store)->phase == STAGING);
    json_object_object_add(record, "replaced", NULL);
    json_object_object_add(record, "dropped", NULL);
    g_autofree char *before = g_strdup_printf("%" PRIu64, loads_last(store));
    g_autofree char *after = g_strdup_printf("%" PRIu64, loads_last(store) + 1);
    table_add_change(store, AUTHOR_SUBSYSTEM(CHANGE_VARIABLE), "", LOADS_LAST_VARIABLE, before,
                     after);
    loads_enter(store, record);
    if (!files[0]) {
        load_apply_count(store, loads_last(store), 0, 0);
        loads_of(store)->phase = IDLE;
        return;
    }
    master_list_file(store, files[0]);
    load_apply_begin(store, loads_last(store), files, replaces);
    loads_of(store)->phase = APPLYING;
}

bool loads_step(struct store *store)
{
    struct loads *loads = loads_of(store);
    if (loads->phase == APPLYING)
        loads->phase = load_apply_step(store, loads->last) ? APPLYING : IDLE;
    else if (loads->phase != RECLAIMING)
        return false;
    else if (find_staged_page(store))
        table_delete(store, TABLE_LOADS);
    else if (!load_pages_reclaim_reversed(store, loads->last + 1))
        loads->phase = IDLE;
    return true;
}

json_object *loads_record(struct store *store, uint64_t number)
{
    if (number == 0 || number > loads_last(store))
        return NULL;
    json_object *record = load_pages_record(store, number);
    if (!member_text(record, "action")) { /* which release 1.0 did not note */
        member_add_text(record, "action", "load");
        member_add_count(record, "dropped", 0);
    }
    return record;
}

bool loads_next_row(struct store *store, uint64_t number, const char *after, struct load_row *row)
{
    struct loads *loads = loads_of(store);
    bool goes_on = number == loads->listed && row->part == loads->listed_part && after &&
                   g_strcmp0(after, loads->given) == 0;
    if (!goes_on || !load_pages_read_row(store, &loads->rest, row)) {
        g_autofree char *passed = g_strdup(after); /* which may be in the page */
        loads->listed = 0;
        if (!load_pages_find(store, number, row->part, passed, &loads->page)) {
            g_clear_pointer(&passed, g_free);
            load_pages_key_of_page(store, number, row->part + 1, "");
            if (!table_seek(store, TABLE_LOADS, LOAD_PREFIX_SIZE, &loads->page))
                return false;
            row->part = table_key_number(store, TABLE_LOADS, LOAD_PREFIX_SIZE);
        }
        loads->rest = reader_of(buffer_bytes(&loads->page));
        do
            if (!load_pages_read_row(store, &loads->rest, row))
                table_panic_damaged(store, TABLE_LOADS);
        while (passed && strcmp(row->key, passed) <= 0);
    }
    loads->listed = number;
    loads->listed_part = row->part;
    loads->given = row->key;
    return true;
}

json_object *loads_row_to_json(const struct load_row *row)
{
    json_object *object = json_object_new_object();
    member_add_id(object, "line", row->line);
    member_add_text(object, "key", row->key);
    member_add_text(object, "before", row->before);
    member_add_text(object, "value", row->value);
    return object;
}

void loads_flush(struct store *store)
{
    struct loads *loads = loads_of(store);
    if (loads->entered_rows == 0)
        return;
    if (loads->entered.failed)
        table_panic_no_memory(store);
    load_pages_key_of_page(store, loads->last, loads->entered_part, loads->entered_key);
    table_put(store, TABLE_LOADS, buffer_bytes(&loads->entered));
    buffer_clear(&loads->entered);
    loads->entered_rows = 0;
}

void loads_enter(struct store *store, json_object *record)
{
    struct loads *loads = loads_of(store);
    loads_flush(store);
    g_clear_pointer(&loads->entered_key, g_free);
    loads->entered_part = 0;
    member_add_count(record, "load", ++loads->last);
    load_pages_save_record(store, loads->last, record);
}

bool loads_enter_row(struct store *store, const struct load_row *row)
{
    struct loads *loads = loads_of(store);
    if (row->part > loads->entered_part)
        loads_flush(store);
    else if (row->part < loads->entered_part || g_strcmp0(row->key, loads->entered_key) <= 0)
        return false;
    loads->entered_part = row->part;
    g_free(loads->entered_key);
    loads->entered_key = g_strdup(row->key);
    load_row_write(&loads->entered, row);
    store->dirty = true;
    if (load_page_is_full(++loads->entered_rows, loads->entered.size))
        loads_flush(store);
    return true;
}
