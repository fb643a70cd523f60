#include "txnlib/store/tables/master.h"

#include "txnlib/model/key_order.h"
#include "txnlib/model/limits.h"
#include "txnlib/store/tables/table.h"

enum {
    CACHE_SIZE = 8 * MIB,
    CELL_OVERHEAD = 128,
};

/* What one key holds. In the table its key is the file, a NUL and the key. */
struct cell {
    const char *file;
    const char *key;
    char *value; /* NULL if it is absent */
    size_t capacity;
    bool dirty;
    char names[];
};

struct master {
    GHashTable *cells;
    size_t size;
    struct cell *recent; /* a handler's write usually follows its read */
    GPtrArray *dirty;
    GHashTable *files;    /* listed in the table under an empty file name */
    GPtrArray *snapshots; /* of struct overlay */
    struct buffer next_key;
};

static struct master *master_of(const struct store *store)
{
    return store->memory[TABLE_MASTER];
}

static guint hash_cell(gconstpointer data)
{
    const struct cell *cell = data;
    return g_str_hash(cell->file) * 31 + g_str_hash(cell->key);
}

static gboolean same_cell(gconstpointer a, gconstpointer b)
{
    const struct cell *left = a;
    const struct cell *right = b;
    return strcmp(left->key, right->key) == 0 && strcmp(left->file, right->file) == 0;
}

static void free_cell(gpointer data)
{
    g_free(((struct cell *)data)->value);
    g_free(data);
}

static void free_snapshot(gpointer snapshot)
{
    overlay_free(snapshot);
}

static void read_files(struct store *store)
{
    for (table_key_of_texts(store, "", ""); table_seek_after(store, TABLE_MASTER, 1, NULL);)
        g_hash_table_add(master_of(store)->files,
                         g_strndup(store->key.data + 1, store->key.size - 1));
}

void master_open(struct store *store)
{
    struct master *master = store->memory[TABLE_MASTER] = g_new0(struct master, 1);
    master->cells = g_hash_table_new_full(hash_cell, same_cell, free_cell, NULL);
    master->dirty = g_ptr_array_new();
    master->snapshots = g_ptr_array_new_with_free_func(free_snapshot);
    master->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    read_files(store);
}

void master_close(struct store *store)
{
    struct master *master = master_of(store);
    g_hash_table_unref(master->cells);
    g_ptr_array_unref(master->dirty);
    g_ptr_array_unref(master->snapshots);
    g_hash_table_unref(master->files);
    buffer_release(&master->next_key);
    g_free(master);
}

static void journal_listing(struct store *store, const char *file, bool is_listed)
{
    g_autofree char *name = g_strconcat(MASTER_LISTED_PREFIX, file, NULL);
    table_add_change(store, AUTHOR_SUBSYSTEM(CHANGE_VARIABLE), "", name, is_listed ? NULL : "",
                     is_listed ? "" : NULL);
}

void master_list_file(struct store *store, const char *file)
{
    if (g_hash_table_contains(master_of(store)->files, file))
        return;
    g_hash_table_add(master_of(store)->files, g_strdup(file));
    journal_listing(store, file, true);
    table_key_of_texts(store, "", file);
    table_put(store, TABLE_MASTER, (struct bytes){"", 0});
}

void master_store(struct store *store, const char *file, const char *key, const char *value)
{
    table_key_of_texts(store, file, key);
    table_store_text(store, TABLE_MASTER, value);
}

static int compare_cells(gconstpointer a, gconstpointer b)
{
    const struct cell *left = *(struct cell *const *)a;
    const struct cell *right = *(struct cell *const *)b;
    int order = strcmp(left->file, right->file);
    return order != 0 ? order : strcmp(left->key, right->key);
}

void master_flush(struct store *store)
{
    struct master *master = master_of(store);
    g_ptr_array_sort(master->dirty, compare_cells); /* see engine_put() */
    for (guint i = 0; i < master->dirty->len; i++) {
        struct cell *cell = master->dirty->pdata[i];
        cell->dirty = false;
        master_store(store, cell->file, cell->key, cell->value);
    }
    g_ptr_array_set_size(master->dirty, 0);
}

static void set_value(struct master *master, struct cell *cell, const char *value, size_t size)
{
    if (!value || size >= cell->capacity) {
        master->size -= cell->capacity;
        cell->capacity = value ? size + 8 : 0;
        master->size += cell->capacity;
        g_free(cell->value);
        cell->value = g_malloc(cell->capacity);
    }
    if (value) {
        memcpy(cell->value, value, size);
        cell->value[size] = '\0';
    }
}

static struct cell *find_cell(struct master *master, const char *file, const char *key)
{
    const struct cell wanted = {.file = file, .key = key};
    if (!master->recent || !same_cell(master->recent, &wanted))
        master->recent = g_hash_table_lookup(master->cells, &wanted);
    return master->recent;
}

static void empty_cache(struct store *store)
{
    master_flush(store);
    g_hash_table_remove_all(master_of(store)->cells);
    master_of(store)->size = 0;
    master_of(store)->recent = NULL;
}

void master_reread(struct store *store)
{
    empty_cache(store);
    g_hash_table_remove_all(master_of(store)->files);
    read_files(store);
}

static struct cell *add_cell(struct store *store, const char *file, const char *key)
{
    struct master *master = master_of(store);
    if (master->size > CACHE_SIZE)
        empty_cache(store);
    size_t file_size = strlen(file) + 1;
    size_t key_size = strlen(key) + 1;
    struct cell *cell = g_malloc0(sizeof *cell + file_size + key_size);
    cell->file = memcpy(cell->names, file, file_size);
    cell->key = memcpy(cell->names + file_size, key, key_size);
    g_hash_table_add(master->cells, cell);
    master->size += CELL_OVERHEAD + file_size + key_size;
    return master->recent = cell;
}

const char *master_read(struct store *store, const char *file, const char *key)
{
    struct cell *cell = find_cell(master_of(store), file, key);
    if (!cell) {
        cell = add_cell(store, file, key);
        table_key_of_texts(store, file, key);
        if (table_get(store, TABLE_MASTER, &store->value))
            set_value(master_of(store), cell, store->value.data, store->value.size);
    }
    return cell->value;
}

const char *master_read_through(struct store *store, struct overlay *overlay, const char *file,
                                const char *key)
{
    const char *value;
    return overlay && overlay_get(overlay, file, key, &value) ? value
                                                              : master_read(store, file, key);
}

struct overlay *master_begin_snapshot(struct store *store)
{
    struct overlay *snapshot = overlay_new(store);
    g_ptr_array_add(master_of(store)->snapshots, snapshot);
    return snapshot;
}

void master_end_snapshot(struct store *store, struct overlay *snapshot)
{
    g_ptr_array_remove_fast(master_of(store)->snapshots, snapshot);
}

void master_keep_for_snapshots(struct store *store, const char *file, const char *key,
                               const char *before)
{
    const GPtrArray *snapshots = master_of(store)->snapshots;
    const char *kept;
    for (guint i = 0; i < snapshots->len; i++)
        if (!overlay_get(snapshots->pdata[i], file, key, &kept))
            overlay_put(snapshots->pdata[i], file, key, before);
}

void master_write(struct store *store, const struct author *author, const char *file,
                  const char *key, const char *value)
{
    master_replace(store, author, file, key, master_read(store, file, key), value);
}

/* False if it is no change. */
static bool record_change(struct store *store, const struct author *author, const char *file,
                          const char *key, const char *before, const char *value)
{
    if (g_strcmp0(before, value) == 0)
        return false;
    if (!before)
        master_list_file(store, file);
    master_keep_for_snapshots(store, file, key, before);
    table_add_change(store, author, file, key, before, value);
    store->dirty = true;
    return true;
}

void master_write_through(struct store *store, const struct author *author, const char *file,
                          const char *key, const char *value)
{
    if (master_of(store)->size > 0)
        empty_cache(store);
    table_key_of_texts(store, file, key);
    bool had = table_exchange_text(store, TABLE_MASTER, value, &store->value);
    record_change(store, author, file, key, had ? store->value.data : NULL, value);
}

void master_replace(struct store *store, const struct author *author, const char *file,
                    const char *key, const char *before, const char *value)
{
    if (!record_change(store, author, file, key, before, value))
        return;
    struct cell *cell = find_cell(master_of(store), file, key);
    if (!cell)
        cell = add_cell(store, file, key);
    set_value(master_of(store), cell, value, value ? strlen(value) : 0);
    if (!cell->dirty)
        g_ptr_array_add(master_of(store)->dirty, cell);
    cell->dirty = true;
}

void master_forget_file(struct store *store, const char *file)
{
    master_flush(store);
    if (!g_hash_table_remove(master_of(store)->files, file))
        return;
    journal_listing(store, file, false);
    table_key_of_texts(store, "", file);
    table_delete(store, TABLE_MASTER);
}

unsigned master_unsaved_count(const struct store *store)
{
    return master_of(store)->dirty->len;
}

/* A scan of the table, with the overlay's records merged in. */
struct merge {
    struct overlay *overlay;
    const char *file;
    master_visitor *visit;
    void *context;
    bool with_gaps;
    bool goes_on;
    const char *key; /* the overlay's next, or NULL */
    const char *value;
};

/* Visits the overlay's records up to `last`, or all for NULL. Returns whether it had that key. */
static bool merge_overlay(struct merge *merge, const char *last)
{
    bool has_last = false;
    while (merge->goes_on && merge->key && (!last || strcmp(merge->key, last) <= 0)) {
        has_last = g_strcmp0(merge->key, last) == 0;
        merge->goes_on = (!merge->value && !merge->with_gaps) ||
                         merge->visit(merge->context, merge->key, merge->value);
        g_autofree char *after = g_strconcat(merge->key, KEY_NEXT, NULL);
        merge->key = overlay_seek(merge->overlay, merge->file, after, &merge->value);
    }
    return has_last;
}

static bool merge_record(void *context, struct bytes whole_key, struct bytes value)
{
    struct merge *merge = context;
    const char *key = whole_key.data + strlen(merge->file) + 1;
    if (!merge_overlay(merge, key) && merge->goes_on)
        merge->goes_on = merge->visit(merge->context, key, value.data);
    return merge->goes_on;
}

static bool is_emptied(const struct overlay *overlay, const char *file)
{
    return overlay && g_strv_contains(overlay_emptied(overlay), file);
}

static void scan(struct store *store, const char *first, struct merge merge)
{
    master_flush(store);
    merge.goes_on = true;
    if (merge.overlay)
        merge.key = overlay_seek(merge.overlay, merge.file, first, &merge.value);
    table_key_of_texts(store, merge.file, first);
    if (!is_emptied(merge.overlay, merge.file))
        engine_scan(table_engine(store, TABLE_MASTER), TABLE_MASTER, buffer_bytes(&store->key),
                    strlen(merge.file) + 1, merge_record, &merge);
    merge_overlay(&merge, NULL);
}

void master_scan(struct store *store, struct overlay *overlay, const char *file, const char *first,
                 master_visitor *visit, void *context)
{
    scan(store, first, (struct merge){overlay, file, visit, context, .with_gaps = false});
}

void master_scan_with_gaps(struct store *store, struct overlay *overlay, const char *file,
                           const char *first, master_visitor *visit, void *context)
{
    scan(store, first, (struct merge){overlay, file, visit, context, .with_gaps = true});
}

void master_scan_back(struct store *store, struct overlay *overlay, const char *file,
                      const char *before, master_visitor *visit, void *context)
{
    master_flush(store);
    size_t prefix = strlen(file) + 1;
    g_autoptr(GString) key = g_string_new(before);
    const char *own_value;
    const char *own = overlay ? overlay_seek_before(overlay, file, before, &own_value) : NULL;
    for (bool goes_on = true; goes_on;) {
        table_key_of_texts(store, file, key->str);
        bool is_stored = !is_emptied(overlay, file) &&
                         table_seek_before(store, TABLE_MASTER, prefix, &store->value);
        if (is_stored) {
            g_string_append_len(g_string_truncate(key, 0), store->key.data + prefix,
                                (gssize)(store->key.size - prefix));
            buffer_append(&store->value, "", 1);
        }
        if (own && (!is_stored || strcmp(own, key->str) >= 0)) {
            goes_on = visit(context, g_string_assign(key, own)->str, own_value);
            own = overlay_seek_before(overlay, file, key->str, &own_value);
        } else {
            goes_on = is_stored && visit(context, key->str, store->value.data);
        }
    }
}

static const char *found_key(struct store *store, size_t prefix)
{
    struct buffer *next = &master_of(store)->next_key;
    buffer_clear(next);
    buffer_append(next, store->key.data + prefix, store->key.size - prefix);
    buffer_append(next, "", 1);
    return next->data;
}

const char *master_next_key(struct store *store, const char *file, const char *after)
{
    master_flush(store);
    size_t prefix = strlen(file) + 1;
    table_key_of_texts(store, file, after ? after : "");
    bool found = (after ? table_seek_after : table_seek)(store, TABLE_MASTER, prefix, NULL);
    return found ? found_key(store, prefix) : NULL;
}

const char *master_previous_key(struct store *store, const char *file, const char *before)
{
    master_flush(store);
    size_t prefix = strlen(file) + 1;
    before = before ? before : KEY_END;
    table_key_of_texts(store, file, before);
    return table_seek_before(store, TABLE_MASTER, prefix, NULL) ? found_key(store, prefix) : NULL;
}

GStrv master_files(struct store *store)
{
    master_flush(store);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (table_key_of_texts(store, "", ""); table_seek_after(store, TABLE_MASTER, 1, NULL);) {
        g_autofree char *name = g_strndup(store->key.data + 1, store->key.size - 1);
        g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}
