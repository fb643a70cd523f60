#include "monitors/worker/view.h"

#include "monitors/worker/view_private.h"
#include "refdata/files/key.h"
#include "refdata/files/stamp.h"
#include "txnlib/wire/writer.h"

enum {
    MOST_AHEAD = 250 /* records that are asked for with one of a logical file */
};

static void free_definition(gpointer definition)
{
    definition_free(definition);
}

static void free_page_of(gpointer file)
{
    g_clear_pointer(&((struct cache_file *)file)->page, page_free);
}

static void free_prefetch_of(gpointer file)
{
    g_clear_pointer(&((struct cache_file *)file)->prefetch, prefetch_free);
}

struct view *view_new(struct channel *channel, struct result_buffer *result_buffer)
{
    struct view *view = g_new0(struct view, 1);
    view->channel = channel;
    view->result_buffer = result_buffer;
    cache_init(&view->cache);
    view->definitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_definition);
    view->asked = g_ptr_array_new();
    view->position = g_string_new("");
    view->written = g_ptr_array_new();
    view->scanned = g_ptr_array_new_with_free_func(free_page_of);
    view->prefetching = g_ptr_array_new_with_free_func(free_prefetch_of);
    return view;
}

void view_free(struct view *view)
{
    g_ptr_array_unref(view->scanned);
    g_ptr_array_unref(view->prefetching);
    cache_release(&view->cache);
    g_hash_table_unref(view->definitions);
    undo_log_release(&view->undo);
    buffer_release(&view->answer);
    buffer_release(&view->side_answer);
    buffer_release(&view->spill_answer);
    buffer_release(&view->page_answer);
    buffer_release(&view->encoded);
    g_string_free(view->position, true);
    g_ptr_array_unref(view->asked);
    g_ptr_array_unref(view->written);
    g_free(view);
}

struct cache *view_cache(struct view *view)
{
    return &view->cache;
}

struct arena *view_arena(struct view *view)
{
    return &view->arena;
}

void view_begin(struct view *view, const struct claim *claim)
{
    view->attempt++;
    view->stretch++;
    view->claim = claim;
    view->refusal = view->fault = NULL;
    view->is_redefined = view->has_written = view->has_spilled = false;
    view->most_unspilled = MOST_UNSPILLED;
    view->is_in_order = true;
    view->notes_size = 0;
}

const char *view_refusal(const struct view *view)
{
    return view->refusal;
}

const char *view_fault(const struct view *view)
{
    return view->arena.size / MIB < LIMIT_ATTEMPT_MIB
               ? view->fault
               : "the attempt has read more than the limit of 4 GiB; use a scan, or split the work "
                 "among several transactions";
}

bool view_is_redefined(const struct view *view)
{
    return view->is_redefined;
}

bool view_is_interrupted(const struct view *view)
{
    return view->is_interrupted;
}

bool view_is_stopped(const struct view *view)
{
    return view->refusal || view->fault || view->is_redefined || view->is_interrupted;
}

/* Reads and writes. */

static bool is_held(const struct view *view, enum access_kind kind, const struct cache_entry *entry)
{
    return entry->is_pinned || (kind == ACCESS_READ ? cache_may_read(&view->cache, entry)
                                                    : cache_may_write(&view->cache, entry));
}

bool view_has_page(const struct view *view, const struct page *page)
{
    return page && page->stretch == view->stretch && page->period == view->cache.period;
}

/* A scan has locked the record that it has just found, and has its value. */
static void take_from_page(struct view *view, struct cache_entry *entry)
{
    const struct page *page = entry->file->page;
    if (!view_has_page(view, page) || g_strcmp0(page_key(page), entry->key) != 0)
        return;
    cache_set(&view->cache, entry, page_value(page), view->cache.period);
    if (page->mode == LOCK_EXCLUSIVE)
        entry->exclusive_in = view->cache.period;
}

/* What a transaction's key would be in the file, or NULL. */
static const char *stored_key_of(struct view *view, const struct cache_file *file, const char *key)
{
    const struct definition *definition = file->definition;
    if (!definition)
        return key;
    GString *stored = g_string_truncate(view->position, 0);
    return key_of_text(definition->layout, definition_key(definition, file->name), key, true,
                       stored, NULL) == KEY_FITS
               ? stored->str
               : NULL;
}

static void add_key(struct view *view, struct cache_entry *entry, struct buffer *request)
{
    entry->asked_in = view->attempt;
    g_ptr_array_add(view->asked, entry);
    writer_text(request, entry->key);
}

/* A handler that uses its own key will do so for the rest of the claim: one trip serves all. */
static void add_later_keys(struct view *view, enum access_kind kind, struct cache_file *file,
                           struct buffer *request)
{
    for (struct claim later = *view->claim; claim_next(&later);) {
        const char *key = stored_key_of(view, file, later.row.key);
        struct cache_entry *entry = key ? cache_entry(&view->cache, file, key) : NULL;
        if (entry && !is_held(view, kind, entry) && entry->asked_in != view->attempt)
            add_key(view, entry, request);
    }
}

/* A scan of a logical file will go on to the records that the rest of its page names. */
static void add_indexed_keys(struct view *view, const struct page *index, struct cache_file *file,
                             struct buffer *request)
{
    for (guint i = index->at + 1; i < index->keys->len && view->asked->len < MOST_AHEAD; i++) {
        const char *key = index->keys->pdata[i];
        struct cache_entry *entry =
            cache_entry(&view->cache, file, stamp_own_key(key + strlen(key) + 1));
        if (!is_held(view, ACCESS_READ, entry))
            add_key(view, entry, request);
    }
}

/* Sees to it that the attempt has the lock and, for a read, the value. False if the view stops. */
static bool lock(struct view *view, enum access_kind kind, struct cache_entry *wanted,
                 const struct page *index)
{
    struct cache_file *file = wanted->file;
    view_note_in(view, file, &(struct access){kind, file->name, wanted->key, NULL});
    if (!is_held(view, kind, wanted))
        take_from_page(view, wanted);
    if (kind == ACCESS_READ && !is_held(view, kind, wanted))
        view_take_from_prefetch(view, wanted);
    if (view_is_stopped(view) || is_held(view, kind, wanted))
        return !view_is_stopped(view);
    struct buffer *request =
        view_begin_request(view, &(struct access){kind, file->name, wanted->key, NULL});
    g_ptr_array_set_size(view->asked, 0);
    g_ptr_array_add(view->asked, wanted);
    wanted->asked_in = view->attempt;
    if (index)
        add_indexed_keys(view, index, file, request);
    else if (g_strcmp0(wanted->key, stored_key_of(view, file, view->claim->row.key)) == 0)
        add_later_keys(view, kind, file, request);

    struct reader answer;
    enum lock_mode mode = view_ask(view, file, &answer);
    for (guint i = 0; mode && i < view->asked->len && answer.left > 0; i++) {
        struct cache_entry *entry = view->asked->pdata[i];
        if (!reader_number(&answer))
            continue;
        if (mode == LOCK_EXCLUSIVE)
            entry->exclusive_in = view->cache.period;
        if (kind == ACCESS_READ)
            cache_set(&view->cache, entry, view_take_text(&answer), view->cache.period);
    }
    if (mode && kind == ACCESS_READ)
        view_count_miss(view, file, wanted->key);
    return mode && !view_is_stopped(view);
}

struct cache_entry *view_find_entry(struct view *view, struct cache_file *file, const char *key)
{
    cache_trim(&view->cache, false);
    return cache_entry(&view->cache, file, key);
}

void view_remember(struct view *view, struct cache_file *file, const char *key)
{
    struct cache_entry *entry = view_find_entry(view, file, key);
    if (!is_held(view, ACCESS_READ, entry))
        take_from_page(view, entry);
}

/* NULL if the view stops. */
static struct cache_entry *read_entry(struct view *view, struct cache_file *file, const char *key,
                                      const struct page *index)
{
    struct cache_entry *entry = view_find_entry(view, file, key);
    if (entry->read_in != view->attempt) {
        if (!lock(view, ACCESS_READ, entry, index))
            return NULL;
        entry->read_in = view->attempt;
        entry->kept = NULL;
    }
    return entry;
}

const char *view_read(struct view *view, struct cache_file *file, const char *key)
{
    const struct cache_entry *entry = read_entry(view, file, key, NULL);
    return entry ? entry->value : NULL;
}

const char *view_read_indexed(struct view *view, struct cache_file *file, const char *key,
                              const struct cache_file *logical)
{
    const struct cache_entry *entry = read_entry(view, file, key, logical->page);
    return entry ? entry->value : NULL;
}

const char *view_read_kept(struct view *view, struct cache_file *file, const char *key)
{
    struct cache_entry *entry = read_entry(view, file, key, NULL);
    if (entry && !entry->kept)
        entry->kept = arena_copy(&view->arena, entry->value);
    return entry ? entry->kept : NULL;
}

void view_index_own_key(gpointer data, gpointer own_keys)
{
    struct cache_entry *entry = data;
    if (entry->value)
        g_tree_insert(own_keys, entry, entry);
    else
        g_tree_remove(own_keys, entry);
}

void view_change(struct view *view, struct cache_entry *entry, const char *value)
{
    if (!entry->is_pinned) {
        entry->exclusive_in = view->cache.period;
        cache_pin(&view->cache, entry, true);
        g_ptr_array_add(view->written, entry);
        const char *last = entry->file->last_written;
        view->is_in_order = view->is_in_order && (!last || strcmp(last, entry->key) < 0);
        entry->file->last_written = entry->key;
    }
    cache_set(&view->cache, entry, value, entry->exclusive_in);
    entry->read_in = view->attempt;
    entry->kept = NULL;
    view->has_written = true;
    /* Or the next record's number would depend on which worker appends it. */
    if (!value && g_strcmp0(entry->key, entry->file->tail.value) == 0)
        entry->file->tail.known_in = 0;
    if (view->own_keys)
        view_index_own_key(entry, view->own_keys);
    view_spill_if_full(view, entry->file);
}

/* Keeps the value that it has at the savepoint. False if the view stops. */
static bool save(struct view *view, struct cache_entry *entry, bool is_absent)
{
    if (!view->has_savepoint || entry->saved_in == view->savepoint)
        return true;
    if (!is_absent && entry->read_in != view->attempt && !lock(view, ACCESS_READ, entry, NULL))
        return false;
    entry->saved_in = view->savepoint;
    undo_log_add(&view->undo, &(struct access){ACCESS_WRITE, entry->file->name, entry->key,
                                               is_absent ? NULL : entry->value});
    return true;
}

static void write_key(struct view *view, struct cache_file *file, const char *key,
                      const char *value, bool is_absent)
{
    struct cache_entry *entry = view_find_entry(view, file, key);
    if ((entry->is_pinned || lock(view, ACCESS_WRITE, entry, NULL)) && save(view, entry, is_absent))
        view_change(view, entry, value);
}

void view_write(struct view *view, struct cache_file *file, const char *key, const char *value)
{
    write_key(view, file, key, value, false);
}

void view_insert(struct view *view, struct cache_file *file, const char *key, const char *value)
{
    write_key(view, file, key, value, true);
}

/* The range is known only from the answer, so a callback before its note has taken its lock. */
const char *view_last_key(struct view *view, struct cache_file *file)
{
    struct cache_entry *tail = &file->tail;
    while (tail->read_in != view->attempt && !view_is_stopped(view)) {
        struct reader answer;
        if (tail->value && cache_may_read(&view->cache, tail)) {
            if (view_note(view, &(struct access){ACCESS_TAIL, file->name, tail->value, NULL}))
                tail->read_in = view->attempt;
            continue;
        }
        view_begin_request(view, &(struct access){ACCESS_TAIL, file->name, "", NULL});
        if (view_ask(view, file, &answer))
            cache_set(&view->cache, tail, reader_text(&answer), view->cache.period);
    }
    return view_is_stopped(view) ? "" : tail->value;
}

void view_move_tail(struct view *view, struct cache_file *file, const char *key, uint64_t period)
{
    if (view->has_savepoint && file->tail.saved_in != view->savepoint)
        undo_log_add(&view->undo,
                     &(struct access){ACCESS_TAIL, file->name, file->tail.value, NULL});
    file->tail.saved_in = view->savepoint;
    cache_set(&view->cache, &file->tail, key, period);
}

void view_append(struct view *view, struct cache_file *file, const char *key, const char *value)
{
    view_move_tail(view, file, key, file->tail.known_in);
    struct cache_entry *entry = view_find_entry(view, file, key);
    save(view, entry, true);
    view_change(view, entry, value);
}

/* The end of the attempt. */

void view_announce_effect(struct view *view)
{
    channel_begin(view->channel, FRAME_EFFECT);
    view_exchange(view, &view->side_answer);
}

void view_end(struct view *view, struct result *result)
{
    view_catch_up(view);
    buffer_clear(&view->encoded);
    for (guint i = 0; result->ending == ENDING_DONE && i < view->written->len; i++)
        view_encode_write(&view->encoded, view->written->pdata[i]);
    if (view->encoded.failed)
        channel_abandon("out of memory");
    if (result->ending != ENDING_DONE && view->has_written)
        cache_forget(&view->cache);
    result->writes = buffer_bytes(&view->encoded);
    result->noted = result_buffer_noted(view->result_buffer);
    view_unpin_written(view);
    if (view->prefetching->len > 0)
        g_ptr_array_set_size(view->prefetching, 0);
    if (view->scanned->len > 0)
        g_ptr_array_set_size(view->scanned, 0);
    if (view->has_savepoint)
        undo_log_clear(&view->undo);
    view->has_savepoint = false;
    arena_clear(&view->arena);
    cache_trim(&view->cache, true);
}
