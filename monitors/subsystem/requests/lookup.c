/*
 * Operations that read one record of a master file. They take no lock: the store has only what is
 * posted, and their replies wait for the disk as all do.
 */
#include "monitors/subsystem/masterfiles/definitions.h"
#include "monitors/subsystem/masterfiles/masterfiles.h"
#include "monitors/subsystem/requests/topics.h"
#include "refdata/files/key.h"
#include "refdata/files/stamp.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/text.h"
#include "txnlib/store/tables/loads.h"
#include "txnlib/store/tables/master.h"
#include "txnlib/wire/writer.h"

/* The request's file in upper case, which the caller frees; or NULL if it refuses the call. */
static char *named_file(struct call *call)
{
    const char *file = member_text(call->request, "file");
    if (file && text_is_name(file) && member_text(call->request, "key"))
        return g_ascii_strup(file, -1);
    call_refuse(call, TXNMON_INVALID, "\"%.100s\" is not the name of a file, or there is no key",
                file ? file : "");
    return NULL;
}

/* For one with no definition in force. It refuses the call if that is not a text file. */
static bool is_text_file(struct call *call, const char *file)
{
    g_autoptr(GPtrArray) names = masterfiles_names(call->site);
    if (g_ptr_array_find_with_equal_func(names, file, g_str_equal, NULL))
        return true;
    g_auto(GStrv) logical_files = refdata_logical_files(call->site->refdata);
    if (logical_files && g_strv_contains((const char *const *)logical_files, file))
        return !call_refuse(call, TXNMON_REFUSED, "%s is " DEFINITION_UNBUILT, file);
    return !call_refuse_name(call, TXNMON_NOT_FOUND, "master file", file, names);
}

bool lookup_read(struct call *call)
{
    struct store *store = call->site->store;
    g_autofree char *file = named_file(call);
    if (!file || loads_are_applying(store))
        return call->refused;
    const char *key = member_text(call->request, "key");
    if (definitions_find(call->site, file))
        return call_refuse(call, TXNMON_INVALID, "%s is a typed file; use get", file);
    if (!text_is_valid(key, LIMIT_KEY))
        return call_refuse(call, TXNMON_INVALID,
                           "the key must be UTF-8 within the limit of 1,024 bytes");
    const char *value = masterfiles_is_unwanted(store, file) ? NULL : master_read(store, file, key);
    if (value) {
        member_add_count(call->reply, "value", 0);
        writer_text(&call->attached, value);
    } else {
        is_text_file(call, file);
    }
    return true;
}

struct entry_search {
    const char *logical_key;
    char *own_key;
};

static bool take_entry(void *context, const char *entry, const char *value)
{
    struct entry_search *search = context;
    if (g_str_has_prefix(entry, search->logical_key))
        search->own_key = g_strdup(stamp_own_key(value));
    return false;
}

/* The stored key of the first record with that key in the file or a logical one; or NULL. */
static char *find_own_key(struct store *store, const struct definition *definition,
                          const char *file, const char *key)
{
    if (g_str_equal(file, definition->file))
        return g_strdup(key);
    struct entry_search search = {.logical_key = key};
    master_scan(store, NULL, file, key, take_entry, &search);
    return search.own_key;
}

static bool add_record(json_object *reply, const struct definition *definition, const char *key,
                       const char *stored, GError **error)
{
    const struct layout *layout = definition->layout;
    g_autoptr(GString) text = g_string_new(NULL);
    key_to_text(layout, definition->key, key, text);
    member_add_text(reply, "key", text->str);
    member_add_text(reply, "image", stored);
    g_autoptr(Image) image = image_new(layout);
    image_open(image, stored);
    json_object *fields = member_add_object(reply, "fields");
    for (guint i = 0; i < layout->fields->len; i++) {
        const char *name = layout_field_at(layout, i)->name;
        const char *value = name ? image_value(image, i, error) : "";
        if (!value)
            return false;
        if (name)
            member_add_text(fields, name, value);
    }
    return true;
}

bool lookup_get(struct call *call)
{
    struct store *store = call->site->store;
    g_autofree char *file = named_file(call);
    if (!file || loads_are_applying(store))
        return call->refused;
    const struct definition *definition = definitions_find(call->site, file);
    if (!definition)
        return !is_text_file(call, file) ||
               call_refuse(call, TXNMON_INVALID, "%s is a text file; use read", file);
    const GArray *fields = definition_key(definition, file);
    uint64_t given = member_count(call->request, "key_fields");
    if (given > 0 && given != MAX(fields->len, 1))
        return call_refuse(call, TXNMON_INVALID, "the key of %s takes %u value%s", file,
                           MAX(fields->len, 1), fields->len > 1 ? "s" : "");

    g_autoptr(GError) error = NULL;
    g_autoptr(GString) key = g_string_new(NULL);
    const char *typed = member_text(call->request, "key");
    if (key_of_text(definition->layout, fields, typed, true, key, &error) != KEY_FITS)
        return !error || call_refuse(call, TXNMON_INVALID, "%s: %s", file, error->message);
    g_autofree char *own_key = find_own_key(store, definition, file, key->str);
    const char *stored = own_key ? master_read(store, definition->file, own_key) : NULL;
    if (!stored)
        return true;
    if (!add_record(call->reply, definition, own_key, stored, &error))
        return call_refuse(call, TXNMON_REFUSED, "%s: %s", file, error->message);
    g_autoptr(GString) description = g_string_new(NULL);
    definition_describe(definition, file, description);
    member_add_text(call->reply, "definition", description->str);
    return true;
}
