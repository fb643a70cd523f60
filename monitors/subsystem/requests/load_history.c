#include "monitors/subsystem/requests/load_history.h"

#include <inttypes.h>

#include "refdata/files/key.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/text.h"
#include "txnlib/store/tables/loads.h"
#include "txnlib/store/tables/reversals.h"

enum {
    PAGE_ITEMS = 100,
    PAGE_ROWS = 1000,
    PAGE_SIZE = 256 * KIB,
    PART_SIZE = sizeof "4294967295",
};

void load_history_add_definitions(json_object *record, json_object *before, json_object *after)
{
    if (after)
        json_object_object_add(record, "definition", json_object_get(after));
    if (before && g_strcmp0(member_text(record, "action"), "convert") == 0)
        json_object_object_add(record, "definition_before", json_object_get(before));
}

json_object *load_history_entry(struct store *store, uint64_t number)
{
    json_object *record = loads_record(store, number);
    json_object_object_del(record, "definition");
    json_object_object_del(record, "definition_before");
    json_object_object_del(record, "definitions");
    reversals_describe(store, reversals_find(store, REVERSED_LOADS, number), record);
    /* The store counts a record whose stored key has changed as one that was dropped. */
    if (g_strcmp0(member_text(record, "action"), "convert") == 0 &&
        member_count(record, "dropped") > 0) {
        member_add_count(record, "replaced", member_count(record, "rows"));
        member_add_count(record, "dropped", 0);
    }
    return record;
}

bool load_history_is_unfinished(const struct store *store, uint64_t number)
{
    return number == loads_last(store) && loads_are_applying(store);
}

bool load_history_list(struct call *call)
{
    struct store *store = call->site->store;
    json_object *list = member_add_array(call->reply, "loads");
    uint64_t number = member_count(call->request, "after");
    while (number < loads_last(store) && member_length(list) < PAGE_ITEMS)
        json_object_array_add(list, load_history_entry(store, ++number));
    member_add_id(call->reply, "next", number < loads_last(store) ? number : 0);
    return true;
}

static struct definition *definition_in(json_object *record, const char *name)
{
    json_object *definition = member_object(record, name);
    return definition ? definition_from_json(definition) : NULL;
}

/* Turns a stored record into an object of its fields. */
static void show_fields(json_object *row, const char *name, struct image *image)
{
    if (!image || !member_text(row, name))
        return;
    image_open(image, member_text(row, name));
    json_object_object_add(row, name, image_to_json(image));
}

static void show_key(json_object *row, const struct definition *definition)
{
    if (!definition)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    key_to_text(definition->layout, definition->key, member_text(row, "key"), text);
    member_add_text(row, "key", text->str);
}

/* A page has the rows of one file. In a reversal, which has several, a place is PART/KEY. */
static void list_rows(struct call *call, uint64_t number, json_object *record)
{
    struct store *store = call->site->store;
    json_object *list = member_add_array(call->reply, "rows");
    json_object *definitions = member_object(record, "definitions");
    char *key = (char *)member_text(call->request, "after");
    struct load_row row = {.part = definitions && key ? g_ascii_strtoull(key, &key, 10) : 0};
    row.key = key && definitions && *key ? key + 1 : key;
    g_auto(GStrv) files = loads_files(record);
    if (!loads_next_row(store, number, row.key, &row) || row.part >= g_strv_length(files))
        return;

    uint64_t part = row.part;
    bool converts = g_strcmp0(member_text(record, "action"), "convert") == 0;
    g_autoptr(Definition) after =
        definitions ? definition_in(definitions, files[part]) : definition_in(record, "definition");
    g_autoptr(Definition) converted = definition_in(record, "definition_before");
    const struct definition *before = converts ? converted : after;
    g_autoptr(Image) new_image = after ? image_new(after->layout) : NULL;
    g_autoptr(Image) old_image = before ? image_new(before->layout) : NULL;
    g_autoptr(GString) next = g_string_new(NULL);
    size_t size = 0;
    do {
        json_object *shown = loads_row_to_json(&row);
        if (definitions)
            member_add_text(shown, "file", files[part]);
        show_key(shown, row.value ? after : before);
        show_fields(shown, "before", old_image);
        show_fields(shown, "value", new_image);
        json_object_array_add(list, shown);
        size += (row.value ? strlen(row.value) : 0) + (row.before ? strlen(row.before) : 0);
        g_string_printf(next, "%" PRIu64 "/%s", part, row.key);
        if (!loads_next_row(store, number, row.key, &row))
            return;
    } while (row.part == part && member_length(list) < PAGE_ROWS && size < PAGE_SIZE);
    member_add_text(call->reply, "next", definitions ? next->str : strchr(next->str, '/') + 1);
}

bool load_history_read(struct call *call)
{
    uint64_t number = member_count(call->request, "load");
    const char *after = member_text(call->request, "after");
    if (load_history_is_unfinished(call->site->store, number))
        return request_await_load(call);
    g_autoptr(json_object) record = loads_record(call->site->store, number);
    if (!record)
        return call_refuse(call, TXNMON_NOT_FOUND, "there is no load %" PRIu64, number);
    if (after &&
        !text_is_valid(after, LIMIT_KEY + (member_object(record, "definitions") ? PART_SIZE : 0)))
        return call_refuse(call, TXNMON_INVALID, "a key is UTF-8 of at most 1,024 bytes");
    list_rows(call, number, record);
    return true;
}
