#include "monitors/worker/answer.h"

#include "monitors/worker/typed.h"
#include "txnlib/model/key_order.h"
#include "txnlib/model/text.h"

enum {
    PAGE_SIZE = 256 * KIB /* of images, which their fields multiply */
};

/* One request. A fault is in `error`, unless a call on the attempt has already voided it. */
struct work {
    struct attempt *attempt;
    const struct txn_operations *calls;
    const struct request *request;
    const struct definition *definition; /* NULL for a text file */
    struct answer *answer;
    GError *error;
};

/* Returns the key as users write it, in `joined` if it was an array; or NULL. */
static const char *key_text(struct work *work, const struct request_key *key, GString *joined)
{
    if (!key->values || work->error)
        return key->text;
    if (!work->definition)
        layout_field_refuse(&work->error, "it is a text file, so its key is not an array");
    else if (key->values->len > 0 && key_join(definition_key(work->definition, work->request->file),
                                              (const char *const *)key->values->pdata,
                                              key->values->len, joined, &work->error))
        return joined->str;
    return NULL;
}

static struct record *get(struct work *work, const char *file, const char *key)
{
    return work->error ? NULL : (struct record *)work->calls->get(work->attempt, file, key);
}

static void scan(struct work *work, const char *key)
{
    const struct request *request = work->request;
    g_autoptr(GString) joined = g_string_new(NULL);
    const char *start = key_text(work, &request->start, joined);
    if (!work->error && request->after &&
        !text_is_valid(request->after, LIMIT_KEY + strlen(KEY_NEXT)))
        layout_field_refuse(&work->error, "\"after\" is not the place of a record");
    struct scan *scan =
        work->error ? NULL
                    : (struct scan *)work->calls->scan(work->attempt, request->file, key, start);
    if (!scan)
        return;
    scan->resume = request->after;
    scan->reads_ahead = true;
    size_t size = 0;
    for (unsigned count = 0; count < request->limit && size < PAGE_SIZE; count++) {
        struct record *record =
            (struct record *)work->calls->scan_next(work->attempt, &scan->handle);
        if (!record)
            break;
        size += strlen(image_stored(record_image(record)));
        if (!work->answer->add_record(work->answer, record, scan->first, &work->error))
            return;
    }
    work->answer->has_more = scan->first != NULL;
    record_release(scan->record);
}

static bool set_all(struct image *image, const GPtrArray *fields, GError **error)
{
    guint field;
    for (guint i = 0; fields && i < fields->len; i += 2)
        if (!image_find_field(image, fields->pdata[i], &field, error) ||
            !image_set(image, field, fields->pdata[i + 1], error))
            return false;
    return true;
}

/*
 * Sets those that differ from what the record has, so that a field which is only repeated does not
 * undo a change to one that it redefines. An object's members have no order, so two changes to the
 * same bytes must agree.
 */
static bool set_changed(struct image *image, const GPtrArray *fields, GError **error)
{
    const struct layout *layout = image_layout(image);
    g_autofree bool *is_given = g_new0(bool, layout->fields->len);
    g_autofree const char **changes = g_new0(const char *, layout->fields->len);
    bool shares_bytes = false;
    for (guint i = 0, field; fields && i < fields->len; i += 2) {
        if (!image_find_field(image, fields->pdata[i], &field, error))
            return false;
        if (is_given[field])
            return layout_field_refuse(error, "field \"%s\" is given twice",
                                       layout_field_at(layout, field)->name);
        is_given[field] = true;
        shares_bytes |= layout_field_at(layout, field)->redefines;
        const char *value = fields->pdata[i + 1];
        if (g_strcmp0(image_value(image, field, NULL), value) != 0)
            changes[field] = value;
    }

    g_autoptr(GPtrArray) results = shares_bytes ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (guint field = 0; field < layout->fields->len; field++) {
        if (changes[field] && !image_set(image, field, changes[field], error))
            return false;
        if (shares_bytes)
            g_ptr_array_add(results, changes[field] && *changes[field]
                                         ? g_strdup(image_value(image, field, NULL))
                                         : NULL);
    }
    for (guint field = 0; results && field < results->len; field++) {
        const char *result = results->pdata[field];
        if (result && *result && g_strcmp0(result, image_value(image, field, NULL)) != 0)
            return layout_field_refuse(error,
                                       "field \"%s\" and one that has the same bytes are given "
                                       "values that disagree; give only one of them",
                                       layout_field_at(layout, field)->name);
    }
    return true;
}

static bool open_image(struct record *record, const struct request *request, GError **error)
{
    struct image *image = record_image(record);
    const char *stored = request->image;
    if (!request->image_is_sound && !g_utf8_validate(stored, -1, NULL))
        return layout_field_refuse(error, "\"image\" is not that of a record");
    image_open(image, stored);
    for (guint i = 0; !request->image_is_sound && i < image_layout(image)->fields->len; i++)
        if (!image_value(image, i, error))
            return false;
    return true;
}

/* The stored record that has the key of these fields, or NULL. */
static struct record *find_namesake(struct work *work)
{
    const struct definition *definition = work->definition;
    struct image *image = record_pool_spare(attempt_records(work->attempt), definition, false);
    g_autoptr(GString) stored = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    image_blank(image);
    if (set_all(image, work->request->fields, &work->error) &&
        key_of_record(image, definition->key, stored, &work->error))
        key_to_text(definition->layout, definition->key, stored->str, text);
    return get(work, definition->file, text->str);
}

static bool check_key_is_given(struct work *work)
{
    const struct definition *definition = work->definition;
    const GPtrArray *fields = work->request->fields;
    for (guint i = 0; i < definition->key->len; i++) {
        guint index = g_array_index(definition->key, guint, i);
        const char *name = layout_field_at(definition->layout, index)->name;
        bool is_given = false;
        for (guint at = 0; fields && at < fields->len && !is_given; at += 2)
            is_given = g_ascii_strcasecmp(fields->pdata[at], name) == 0;
        if (!is_given)
            return layout_field_refuse(&work->error, RECORD_LACKS_KEY_FIELD, name);
    }
    return true;
}

static void put(struct work *work, const char *number, bool inserts)
{
    const struct request *request = work->request;
    const struct definition *definition = work->definition;
    bool has_key = definition->key->len > 0;
    struct record *record = NULL;
    if (number && has_key)
        layout_field_refuse(&work->error,
                            "a record goes under its own key fields, so give no \"key\"");
    else if (number && !(record = get(work, definition->file, number)))
        layout_field_refuse(&work->error, "it has no record %.40s to rewrite", number);
    else if (has_key && !inserts && !request->image)
        record = find_namesake(work);
    if (work->error || attempt_void_cause(work->attempt))
        return;
    if (!record)
        record = record_new(attempt_records(work->attempt), definition, true);
    if ((!request->image || open_image(record, request, &work->error)) &&
        set_changed(record_image(record), request->fields, &work->error) &&
        (request->image || check_key_is_given(work)))
        work->calls->put(work->attempt, request->file, &record->handle, inserts);
    if (inserts && !has_key)
        work->answer->text = record_key(record);
    record_release(record);
}

static void use_records(struct attempt *attempt, const struct request *request,
                        struct answer *answer)
{
    const char *call = request_name(request);
    bool takes_text = request->kind == REQUEST_DELETE || request->kind == REQUEST_DESCRIBE;
    struct work work = {attempt, attempt_txn(attempt)->operations, request, .answer = answer};
    answer->definition = work.definition =
        work.calls->definition(attempt, call, request->file, takes_text);
    if (attempt_void_cause(attempt))
        return;
    g_autoptr(GString) joined = request->key.values ? g_string_new(NULL) : NULL;
    const char *key = key_text(&work, &request->key, joined);

    struct record *record;
    if (request->kind == REQUEST_GET && (record = get(&work, request->file, key))) {
        answer->add_record(answer, record, NULL, &work.error);
        record_release(record);
    } else if (request->kind == REQUEST_SCAN) {
        scan(&work, key);
    } else if (request->kind == REQUEST_DELETE && !work.error) {
        work.calls->remove(attempt, request->file, key);
    } else if ((request->kind == REQUEST_PUT || request->kind == REQUEST_INSERT) && !work.error) {
        put(&work, key, request->kind == REQUEST_INSERT);
    }
    if (work.error)
        attempt_void(attempt, "%s \"%s\": %s", call, request->file, work.error->message);
    g_clear_error(&work.error);
}

void answer_request(struct attempt *attempt, const struct request *request, struct answer *answer)
{
    const struct txn_operations *calls = attempt_txn(attempt)->operations;
    switch (request->kind) {
    case REQUEST_BLANK:
        break;
    case REQUEST_READ:
        answer->text = calls->read(attempt, request->file, request->key.text);
        break;
    case REQUEST_NEXT_KEY:
        answer->text = calls->next_key(attempt, request->file, request->after);
        break;
    case REQUEST_WRITE:
        calls->write(attempt, request->file, request->key.text, request->value);
        break;
    case REQUEST_DELETE:
    case REQUEST_GET:
    case REQUEST_PUT:
    case REQUEST_INSERT:
    case REQUEST_SCAN:
    case REQUEST_DESCRIBE:
        use_records(attempt, request, answer);
        break;
    case REQUEST_SUBMIT:
        calls->submit(attempt, &request->follow_on, NULL);
        break;
    case REQUEST_PROGRESS:
        calls->set_progress(attempt, request->done, request->total, request->message);
        break;
    case REQUEST_STOPPING:
        answer->is_stopping = calls->is_stopping(attempt);
        break;
    case REQUEST_OUTCOME:
        for (guint i = 0; i < request->outputs->len; i += 2)
            calls->set_output(attempt, request->outputs->pdata[i], request->outputs->pdata[i + 1]);
        calls->set_message(attempt, request->message);
        if (request->ending == ENDING_RETRY && request->retry_after)
            calls->set_retry_after(attempt, request->retry_after);
        attempt_set_ending(attempt, request->ending);
        break;
    }
}
