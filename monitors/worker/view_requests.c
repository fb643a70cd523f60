/* The view's requests to the subsystem, its notes of locks, and the prefetching that saves
 * requests. */
#include "monitors/worker/view.h"
#include "monitors/worker/view_private.h"
#include "txnlib/wire/writer.h"

/* Past this many notes in a file that the worker holds whole, one note stands for all. */
enum {
    MOST_NOTES = 100000
};

static struct reader receive(struct view *view, struct buffer *answer)
{
    if (!channel_receive(view->channel, FRAME_ANSWER, answer))
        channel_abandon("the subsystem has gone");
    return reader_of(buffer_bytes(answer));
}

void view_require(bool is_well_formed)
{
    if (!is_well_formed)
        channel_abandon("the subsystem sent a malformed answer");
}

const char *view_take_text(struct reader *answer)
{
    const char *text = reader_optional_text(answer);
    view_require(!answer->failed);
    return text;
}

void view_catch_up(struct view *view)
{
    struct cache_file *file = g_steal_pointer(&view->awaits_page);
    if (view->awaits_spill) {
        view->awaits_spill = false;
        struct reader answer = receive(view, &view->spill_answer);
        const char *fault = view_take_text(&answer);
        view->fault = view->fault ? view->fault : fault;
    }
    if (file) {
        struct reader answer = receive(view, &view->page_answer);
        view_require(!grant_read(&answer).refusal && prefetch_add(file->prefetch, &answer));
    }
    if (view->awaits_grant) {
        view->awaits_grant = false;
        receive(view, &view->answer);
    }
}

struct reader view_exchange(struct view *view, struct buffer *answer)
{
    channel_send(view->channel);
    view_catch_up(view);
    return receive(view, answer);
}

static const struct definition *parse_definition(struct view *view, const char *text)
{
    struct definition *definition = g_hash_table_lookup(view->definitions, text);
    if (definition)
        return definition;
    g_autoptr(json_object) object = json_tokener_parse(text);
    definition = definition_from_json(object);
    view_require(definition);
    g_hash_table_insert(view->definitions, g_strdup(text), definition);
    return definition;
}

const struct definition *view_definition(struct view *view, struct cache_file *file)
{
    view->is_redefined = false;
    uint64_t version = result_buffer_definitions_version(view->result_buffer) + 1;
    if (file->defined_in != version && !view_is_stopped(view)) {
        channel_dismiss_copy(view->channel);
        writer_text(channel_begin(view->channel, FRAME_DEFINE), file->name);
        struct reader answer = view_exchange(view, &view->side_answer);
        const char *text = view_take_text(&answer);
        file->definition = text ? parse_definition(view, text) : NULL;
        file->defined_in = version;
    }
    return file->definition;
}

bool view_note(struct view *view, const struct access *access)
{
    channel_dismiss_copy(view->channel);
    if (view->notes_size > LIMIT_RESULT) {
        view->fault = "the attempt has passed the limit of 64 MiB of record locks, in files that "
                      "others are using; run it when they are not, or split the work";
        return true;
    }
    buffer_clear(&view->encoded);
    access_write(&view->encoded, access);
    if (view->encoded.failed)
        channel_abandon("out of memory");
    view->notes_size += view->encoded.size;
    return cache_keep_up(&view->cache,
                         result_buffer_note(view->result_buffer, buffer_bytes(&view->encoded)));
}

bool view_note_in(struct view *view, struct cache_file *file, const struct access *access)
{
    if (file->noted_in != view->attempt) {
        file->noted_in = view->attempt;
        file->notes = 0;
        file->noted_whole = LOCK_NONE;
    }
    bool writes = access_is_to_write(access);
    enum lock_mode mode = writes ? LOCK_EXCLUSIVE : LOCK_SHARED;
    if (file->noted_whole >= mode)
        return true;
    if (++file->notes <= MOST_NOTES || cache_whole_mode(&view->cache, file) < mode)
        return view_note(view, access);
    if (view_note(view, &(struct access){writes ? ACCESS_TAIL : ACCESS_SCAN, file->name, "", ""})) {
        file->noted_whole = mode;
        return true;
    }
    view_note(view, access);
    return false;
}

struct buffer *view_begin_request(struct view *view, const struct access *access)
{
    channel_dismiss_copy(view->channel);
    struct buffer *request = channel_begin(view->channel, FRAME_ACCESS);
    access_write(request, access);
    return request;
}

enum lock_mode view_ask(struct view *view, struct cache_file *file, struct reader *answer)
{
    channel_send(view->channel);
    view_catch_up(view);
    if (!channel_await(view->channel)) {
        view->is_interrupted = view->awaits_grant = true;
        return LOCK_NONE;
    }
    *answer = receive(view, &view->answer);
    struct grant grant = grant_read(answer);
    view->refusal = grant.refusal;
    if (grant.refusal)
        return LOCK_NONE;
    cache_keep_up(&view->cache, grant.callbacks);
    cache_hold_file(&view->cache, file, grant.file_mode);
    const struct definition *before = file->definition;
    view->is_redefined = view_definition(view, file) != before;
    return view->is_redefined ? LOCK_NONE : grant.key_mode;
}

/* Prefetching. */

struct prefetch *view_prefetch_of(const struct view *view, const struct cache_file *file)
{
    return file->prefetch && cache_whole_mode(&view->cache, file) &&
                   file->prefetched_since == file->whole_since
               ? file->prefetch
               : NULL;
}

/* False if the prefetch is to have no further page on its way to the key. */
static bool begin_page_request(struct view *view, struct cache_file *file, const char *key)
{
    const struct access scan = {ACCESS_SCAN, file->name, prefetch_next_page(file->prefetch, key),
                                ""};
    if (scan.key)
        writer_number(view_begin_request(view, &scan), PREFETCH_SCAN);
    return scan.key;
}

void view_count_miss(struct view *view, struct cache_file *file, const char *key)
{
    if (!cache_whole_mode(&view->cache, file))
        return;
    if (!view_prefetch_of(view, file)) {
        if (!file->prefetch)
            g_ptr_array_add(view->prefetching, file);
        g_clear_pointer(&file->prefetch, prefetch_free);
        file->prefetch = prefetch_new();
        file->prefetched_since = file->whole_since;
    }
    prefetch_count_request(file->prefetch);
    while (view_prefetch_of(view, file) && begin_page_request(view, file, key)) {
        struct reader answer;
        if (!view_ask(view, file, &answer) || !view_prefetch_of(view, file))
            return;
        view_require(prefetch_add(file->prefetch, &answer));
    }
}

void view_take_from_prefetch(struct view *view, struct cache_entry *entry)
{
    struct cache_file *file = entry->file;
    if (!view_prefetch_of(view, file))
        return;
    if (view->awaits_page == file && !prefetch_covers(file->prefetch, entry->key))
        view_catch_up(view);
    const char *value;
    if (!prefetch_get(file->prefetch, entry->key, &value))
        return;
    cache_set(&view->cache, entry, value, view->cache.period);
    /* No callback takes a file that is noted whole, so this request cannot have to wait. */
    if (!view->awaits_page && file->noted_whole == LOCK_EXCLUSIVE && !view_is_stopped(view) &&
        begin_page_request(view, file, NULL)) {
        channel_send(view->channel);
        view->awaits_page = file;
    }
}
