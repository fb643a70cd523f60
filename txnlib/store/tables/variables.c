#include "txnlib/store/tables/variables.h"

#include <inttypes.h>

#include "txnlib/store/tables/table.h"
#include "txnlib/system/clock.h"
#include "txnlib/wire/reader.h"
#include "txnlib/wire/writer.h"

struct store_totals *totals_of(const struct store *store)
{
    return store->memory[TABLE_VARIABLES];
}

const struct store_totals *store_totals(const struct store *store)
{
    totals_of(store)->bytes_read = store->bytes_read;
    return totals_of(store);
}

int64_t variables_open(struct store *store)
{
    if (!totals_of(store))
        store->memory[TABLE_VARIABLES] = g_new(struct store_totals, 1);
    struct store_totals *totals = totals_of(store);
    *totals = (struct store_totals){0};
    table_key_of_texts(store, "", "");
    if (!table_get(store, TABLE_VARIABLES, &store->value)) {
        totals->unsaved = !store->is_following;
        return clock_wall();
    }
    struct reader in = reader_of(buffer_bytes(&store->value));
    totals->last_id = reader_number(&in);
    totals->last_seq = reader_number(&in);
    totals->accepted = reader_number(&in);
    totals->last_batch = reader_number(&in);
    totals->last_stage = reader_number(&in);
    int64_t saved_at = reader_time(&in);
    if (!reader_finished(&in))
        table_panic_damaged(store, TABLE_VARIABLES);
    return saved_at;
}

void variables_flush(struct store *store)
{
    struct store_totals *totals = totals_of(store);
    if (!totals->unsaved)
        return;
    struct buffer *out = table_new_value(store);
    writer_number(out, totals->last_id);
    writer_number(out, totals->last_seq);
    writer_number(out, totals->accepted);
    writer_number(out, totals->last_batch);
    writer_number(out, totals->last_stage);
    writer_time(out, clock_wall());
    table_key_of_texts(store, "", "");
    table_put(store, TABLE_VARIABLES, buffer_bytes(out));
    totals->unsaved = false;
}

void variables_close(struct store *store)
{
    g_clear_pointer(&store->memory[TABLE_VARIABLES], g_free);
}

uint64_t store_numbers_since(int64_t time)
{
    const uint64_t in_a_microsecond = 10;
    return (uint64_t)(MAX(clock_wall() - time, 0) + 3600 * SECOND) * in_a_microsecond;
}

bool store_name_begins_with(const char *name, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(name, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

void store_set_variable(struct store *store, const char *name, const char *text)
{
    table_key_of_texts(store, name, "");
    if (text)
        table_put(store, TABLE_VARIABLES, (struct bytes){text, strlen(text)});
    else
        table_delete(store, TABLE_VARIABLES);
}

bool store_change_variable(struct store *store, const char *name, const char *text)
{
    g_autofree char *before = store_variable(store, name);
    if (g_strcmp0(before, text) == 0)
        return false;
    table_add_change(store, AUTHOR_SUBSYSTEM(CHANGE_VARIABLE), "", name, before, text);
    store_set_variable(store, name, text);
    return true;
}

char *store_variable(struct store *store, const char *name)
{
    table_key_of_texts(store, name, "");
    if (!table_get(store, TABLE_VARIABLES, &store->value))
        return NULL;
    return g_strndup(store->value.data, store->value.size);
}

GStrv store_variable_names(struct store *store, const char *prefix)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    size_t size = strlen(prefix);
    for (table_key_of_texts(store, prefix, "");
         table_seek_after(store, TABLE_VARIABLES, size, NULL);)
        g_strv_builder_add(names, store->key.data + size);
    return g_strv_builder_end(names);
}

void store_set_number(struct store *store, const char *name, int64_t number)
{
    g_autofree char *text = number ? g_strdup_printf("%" PRId64, number) : NULL;
    store_set_variable(store, name, text);
}

int64_t store_number(struct store *store, const char *name)
{
    g_autofree char *text = store_variable(store, name);
    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}
