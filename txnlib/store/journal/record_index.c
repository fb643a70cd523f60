#include "txnlib/store/journal/record_index.h"

#include "txnlib/model/limits.h"

enum {
    PAGE_SIZE = 16 * KIB,
    AHEAD = 8, /* changes, that are fetched from memory before they are needed */
};

/* The changes of one record. Sorting these is far quicker than all. */
struct record {
    const struct change *first;
    guint count;
    guint place; /* of its next change, in the sorted order */
};

static int compare_firsts(gconstpointer a, gconstpointer b)
{
    return change_compare_records((*(struct record *const *)a)->first,
                                  (*(struct record *const *)b)->first);
}

/* The caller frees the array. */
static const struct change **sort_changes(const GArray *changes)
{
    const struct change *all = (const void *)changes->data;
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) found = g_hash_table_new(change_hash_record, change_same_record);
    g_autofree struct record **owners = g_new(struct record *, changes->len);
    for (guint i = 0; i < changes->len; i++) {
        owners[i] = g_hash_table_lookup(found, &all[i]);
        if (!owners[i]) {
            owners[i] = g_memdup2(&(struct record){.first = &all[i]}, sizeof(struct record));
            g_ptr_array_add(records, owners[i]);
            g_hash_table_insert(found, (gpointer)&all[i], owners[i]);
        }
        owners[i]->count++;
    }
    g_ptr_array_sort(records, compare_firsts);
    for (guint i = 0, place = 0; i < records->len; i++) {
        struct record *record = records->pdata[i];
        record->place = place;
        place += record->count;
    }
    const struct change **sorted = g_new(const struct change *, changes->len);
    for (guint i = 0; i < changes->len; i++)
        sorted[owners[i]->place++] = &all[i];
    return sorted;
}

void record_index_write(const GArray *changes, record_index_packer *pack, void *context,
                        struct buffer *list)
{
    g_autofree const struct change **sorted = sort_changes(changes);
    struct buffer page = {0};
    struct change_writer writer = {.out = &page};
    for (guint i = 0; i < changes->len; i++) {
        if (i + 2 * AHEAD < changes->len) {
            __builtin_prefetch(&sorted[i + 2 * AHEAD]->entry);
            __builtin_prefetch(&sorted[i + 2 * AHEAD]->after);
            __builtin_prefetch(sorted[i + AHEAD]->key);
        }
        change_write(&writer, sorted[i]);
        if (i + 1 < changes->len && page.size < PAGE_SIZE)
            continue;
        writer_text(list, sorted[i]->file);
        writer_text(list, sorted[i]->key);
        place_write(list, pack(context, buffer_bytes(&page)));
        list->failed |= page.failed;
        buffer_clear(&page);
        writer = (struct change_writer){.out = &page};
    }
    buffer_release(&page);
}

struct record_index {
    struct segment *segment;
    const char *file;
    const char *first_key;
    const char *last_key;
    struct buffer list;
    struct reader list_left;
    struct buffer page;
    struct reader page_left;
    struct change last; /* of the page, as the list has it */
};

struct record_index *record_index_open(struct segment *segment, const char *file,
                                       const char *first_key, const char *last_key)
{
    return g_memdup2(&(struct record_index){segment, file, first_key, .last_key = last_key},
                     sizeof(struct record_index));
}

void record_index_close(struct record_index *index)
{
    if (!index)
        return;
    segment_close(index->segment);
    buffer_release(&index->list);
    buffer_release(&index->page);
    g_free(index);
}

static int compare_with_wanted(const struct record_index *index, const struct change *change)
{
    int order = index->file ? strcmp(change->file, index->file) : 0;
    if (order != 0 || !index->file || !index->first_key)
        return order;
    return strcmp(change->key, index->first_key) < 0 ? -1
                                                     : strcmp(change->key, index->last_key) > 0;
}

static enum scan_step next_page(struct record_index *index, GError **error)
{
    struct segment *segment = index->segment;
    struct reader *list = &index->list_left;
    if (index->list.size == 0 &&
        !segment_read_frame(segment, segment->pages, &index->list, list, error))
        return SCAN_FAILED;
    while (list->left > 0) {
        struct change last = {.file = reader_text(list)};
        last.key = reader_text(list);
        struct place place = place_read(list);
        if (list->failed || compare_with_wanted(index, &last) < 0)
            continue;
        if (!segment_unpack(segment, place, &index->page, error))
            return SCAN_FAILED;
        index->page_left = reader_of(buffer_bytes(&index->page));
        index->last = last;
        return SCAN_PAUSED;
    }
    return !list->failed || segment_fail(segment, error) ? SCAN_ENDED : SCAN_FAILED;
}

enum scan_step record_index_next(struct record_index *index, struct change *change, GError **error)
{
    while (change_read(&index->page_left, change)) {
        int order = compare_with_wanted(index, change);
        if (order >= 0)
            return order == 0 ? SCAN_FOUND : SCAN_ENDED;
    }
    bool is_as_listed = !index->last.file || change_same_record(change, &index->last);
    if ((index->page_left.failed || !is_as_listed) && !segment_fail(index->segment, error))
        return SCAN_FAILED;
    *change = change_origin(0, 0);
    return next_page(index, error);
}
