#include "txnlib/store/tables/table.h"

void table_panic_damaged(const struct store *store, enum table table)
{
    store_panic(&store->panic,
                "the store is damaged in %s (a record is malformed). " STORE_RESTORE_ADVICE,
                table_file(table));
}

void table_panic_no_memory(const struct store *store)
{
    store_panic(&store->panic, "the subsystem is out of memory");
}

void table_key_clear(struct store *store)
{
    store->key.size = 0;
}

void table_key_add_number(struct store *store, uint64_t number)
{
    number = GUINT64_TO_BE(number);
    buffer_append(&store->key, &number, sizeof number);
}

void table_key_add_text(struct store *store, const char *text)
{
    buffer_append(&store->key, text, strlen(text) + 1);
}

void table_key_add_bytes(struct store *store, struct bytes bytes)
{
    buffer_append(&store->key, bytes.data, bytes.size);
}

void table_key_of(struct store *store, uint64_t number)
{
    table_key_clear(store);
    table_key_add_number(store, number);
}

void table_key_of_bytes(struct store *store, struct bytes bytes)
{
    table_key_clear(store);
    table_key_add_bytes(store, bytes);
}

void table_key_of_texts(struct store *store, const char *first, const char *second)
{
    table_key_of_bytes(store, (struct bytes){first, strlen(first) + 1});
    buffer_append(&store->key, second, strlen(second));
}

uint64_t table_key_number(struct store *store, enum table table, size_t offset)
{
    uint64_t number;
    if (store->key.size < offset + sizeof number)
        table_panic_damaged(store, table);
    memcpy(&number, store->key.data + offset, sizeof number);
    return GUINT64_FROM_BE(number);
}

struct buffer *table_new_value(struct store *store)
{
    buffer_clear(&store->value);
    return &store->value;
}

static struct bytes whole_key(const struct store *store)
{
    if (store->key.failed)
        table_panic_no_memory(store);
    return buffer_bytes(&store->key);
}

struct engine *table_engine(struct store *store, enum table table)
{
    deferred_flush_table(&store->deferred, store->engine, table);
    return store->engine;
}

bool table_get(struct store *store, enum table table, struct buffer *value)
{
    bool found = engine_get(table_engine(store, table), table, whole_key(store), value);
    store->bytes_read += value->size;
    return found;
}

static void write_with_journal(struct store *store, const struct table_write *write)
{
    deferred_add(&store->deferred, store->engine, write);
    store->dirty = true;
    if (store->journal)
        journal_add_write(store->journal, write);
    else if (store->unjournaled)
        table_write_write(store->unjournaled, write);
}

void table_tell_subject(struct store *store, uint64_t kind, uint64_t first, uint64_t last)
{
    if (store->journal && !store->is_following)
        journal_add_subject(store->journal, (struct subject){kind, first, last});
}

void table_put(struct store *store, enum table table, struct bytes value)
{
    if (store->value.failed)
        table_panic_no_memory(store);
    if (store->is_following)
        return;
    write_with_journal(store, &(struct table_write){table, whole_key(store), .value = value});
}

void table_delete(struct store *store, enum table table)
{
    if (store->is_following)
        return;
    write_with_journal(store, &(struct table_write){table, whole_key(store), .deletes = true});
}

void table_add_change(struct store *store, const struct author *author, const char *file,
                      const char *key, const char *before, const char *after)
{
    if (store->journal && !store->is_following)
        journal_add_change(store->journal, author, file, key, before, after);
}

void table_store_text(struct store *store, enum table table, const char *text)
{
    if (store->is_following)
        return;
    const struct table_write write = {table, whole_key(store), .deletes = !text,
                                      .value = {text, text ? strlen(text) : 0}};
    deferred_add(&store->deferred, store->engine, &write);
}

bool table_exchange_text(struct store *store, enum table table, const char *text,
                         struct buffer *before)
{
    return !store->is_following &&
           engine_exchange(table_engine(store, table), table, whole_key(store),
                           text ? &(struct bytes){text, strlen(text)} : NULL, before);
}

static bool seek(struct store *store, enum table table, size_t prefix, bool before,
                 struct buffer *value)
{
    bool found = engine_seek(table_engine(store, table), table, &store->key, prefix, before, value);
    store->bytes_read += found && value ? value->size : 0;
    return found;
}

bool table_seek(struct store *store, enum table table, size_t prefix, struct buffer *value)
{
    return seek(store, table, prefix, false, value);
}

bool table_seek_before(struct store *store, enum table table, size_t prefix, struct buffer *value)
{
    return seek(store, table, prefix, true, value);
}

bool table_seek_after(struct store *store, enum table table, size_t prefix, struct buffer *value)
{
    buffer_append(&store->key, "", 1); /* the very next key that there could be */
    return table_seek(store, table, prefix, value);
}
