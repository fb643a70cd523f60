#include "refdata/files/definition.h"

#include "txnlib/model/text.h"

struct logical_file *logical_file_new(const char *name, const GArray *key, bool unique)
{
    const struct logical_file logical = {g_ascii_strup(name, -1), g_array_copy((GArray *)key),
                                         unique};
    return g_memdup2(&logical, sizeof logical);
}

static void free_logical_file(void *data)
{
    struct logical_file *logical = data;
    g_free(logical->name);
    g_array_unref(logical->key);
    g_free(logical);
}

struct definition *definition_new(const char *file, const struct layout *layout, const GArray *key)
{
    const struct definition definition = {g_ascii_strup(file, -1), layout_copy(layout),
                                          g_array_copy((GArray *)key),
                                          g_ptr_array_new_with_free_func(free_logical_file)};
    return g_memdup2(&definition, sizeof definition);
}

struct definition *definition_copy(const struct definition *definition)
{
    struct definition *copy = definition_new(definition->file, definition->layout, definition->key);
    for (guint i = 0; i < definition->logical_files->len; i++) {
        const struct logical_file *logical = definition->logical_files->pdata[i];
        g_ptr_array_add(copy->logical_files,
                        logical_file_new(logical->name, logical->key, logical->unique));
    }
    return copy;
}

void definition_free(struct definition *definition)
{
    if (!definition)
        return;
    g_free(definition->file);
    layout_free(definition->layout);
    g_array_unref(definition->key);
    g_ptr_array_unref(definition->logical_files);
    g_free(definition);
}

/* Of fields that share bytes, the first is taken. */
static void add_group(const struct layout *layout, const char *name, GArray *key)
{
    const struct layout_group *group = NULL;
    for (guint i = 0; !group && i < layout->groups->len; i++) {
        const struct layout_group *each = &g_array_index(layout->groups, struct layout_group, i);
        if (each->name && text_same_name(each->name, name))
            group = each;
    }
    for (guint n = 0, end = 0; group && n < group->count; n++) {
        guint index = group->first + n;
        const struct layout_field *field = layout_field_at(layout, index);
        if (!field->name || field->offset < end)
            continue;
        end = field->offset + field->width;
        g_array_append_val(key, index);
    }
}

GArray *definition_find_fields(const struct layout *layout, const char *const *names,
                               const char **unknown)
{
    g_autoptr(GArray) key = g_array_new(false, false, sizeof(guint));
    for (; names && *names; names++) {
        guint length = key->len;
        guint found = layout_find(layout, *names);
        if (found)
            g_array_append_vals(key, &(guint){found - 1}, 1);
        else
            add_group(layout, *names, key);
        if (key->len == length) {
            *unknown = *names;
            return NULL;
        }
    }
    return g_steal_pointer(&key);
}

static const char *name_in_key(const struct layout *layout, const GArray *key, guint index)
{
    return layout_field_at(layout, g_array_index(key, guint, index))->name;
}

static void add_key(json_object *object, const struct layout *layout, const GArray *key)
{
    json_object *names = member_add_array(object, "key");
    for (guint i = 0; i < key->len; i++)
        json_object_array_add(names, json_object_new_string(name_in_key(layout, key, i)));
}

static void append_names(GString *out, const struct layout *layout, const GArray *key)
{
    for (guint i = 0; i < key->len; i++)
        member_append_text(g_string_append(out, i ? "," : ""),
                           layout_field_at(layout, g_array_index(key, guint, i))->name);
}

/* Of all the layout: a date's format, or the encoding, also decides what the bytes mean. */
static void append_digest(GString *out, const struct layout *layout)
{
    g_autoptr(json_object) object = layout_to_json(layout);
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, member_line(object), -1);
    member_append_text(out, digest);
}

void definition_describe(const struct definition *definition, const char *name, GString *out)
{
    const struct layout *layout = definition->layout;
    member_append_text(g_string_append(out, "{\"file\":"), definition->file);
    member_append_text(g_string_append(out, ",\"layout\":"), layout->name);
    append_digest(g_string_append(out, ",\"digest\":"), layout);
    append_names(g_string_append(out, ",\"key\":["), layout, definition_key(definition, name));
    append_names(g_string_append(out, "],\"record_key\":["), layout, definition->key);
    g_string_append(out, "],\"fields\":[");
    for (guint i = 0, count = 0; i < layout->fields->len; i++) {
        const struct layout_field *field = layout_field_at(layout, i);
        if (!field->name)
            continue;
        member_append_text(g_string_append(out, count++ ? ",{\"name\":" : "{\"name\":"),
                           field->name);
        g_string_append_printf(out, ",\"type\":\"%s\",\"offset\":%u,\"width\":%u",
                               layout_type_names[field->type], field->offset, field->width);
        if (layout_field_is_number(field))
            g_string_append_printf(out, ",\"decimals\":%u", field->decimals);
        g_string_append_c(out, '}');
    }
    g_string_append(out, "]}");
}

json_object *definition_to_json(const struct definition *definition)
{
    json_object *object = json_object_new_object();
    member_add_text(object, "file", definition->file);
    json_object_object_add(object, "layout", layout_to_json(definition->layout));
    add_key(object, definition->layout, definition->key);
    json_object *list = member_add_array(object, "logical_files");
    for (guint i = 0; i < definition->logical_files->len; i++) {
        const struct logical_file *logical = definition->logical_files->pdata[i];
        json_object *item = json_object_new_object();
        member_add_text(item, "file", logical->name);
        add_key(item, definition->layout, logical->key);
        member_add_flag(item, "unique", logical->unique);
        json_object_array_add(list, item);
    }
    return object;
}

/* NULL unless the object has both a file's name and a key. */
static GArray *key_from_json(const struct layout *layout, json_object *object)
{
    const char *file = member_text(object, "file");
    g_auto(GStrv) names = member_texts(object, "key");
    const char *unknown;
    return layout && names && file && text_is_name(file)
               ? definition_find_fields(layout, (const char *const *)names, &unknown)
               : NULL;
}

struct definition *definition_from_json(json_object *object)
{
    g_autoptr(Layout) layout = layout_from_json(member_object(object, "layout"));
    g_autoptr(GArray) key = key_from_json(layout, object);
    if (!key)
        return NULL;
    g_autoptr(Definition) definition = definition_new(member_text(object, "file"), layout, key);
    json_object *list = member_array(object, "logical_files");
    for (size_t i = 0; i < member_length(list); i++) {
        json_object *item = json_object_array_get_idx(list, i);
        g_autoptr(GArray) own = key_from_json(layout, item);
        if (!own || own->len == 0)
            return NULL;
        g_ptr_array_add(definition->logical_files, logical_file_new(member_text(item, "file"), own,
                                                                    member_flag(item, "unique")));
    }
    return g_steal_pointer(&definition);
}

const struct logical_file *definition_logical_file(const struct definition *definition,
                                                   const char *name)
{
    for (guint i = 0; i < definition->logical_files->len; i++) {
        const struct logical_file *logical = definition->logical_files->pdata[i];
        if (g_ascii_strcasecmp(logical->name, name) == 0)
            return logical;
    }
    return NULL;
}

const GArray *definition_key(const struct definition *definition, const char *name)
{
    const struct logical_file *logical = definition_logical_file(definition, name);
    return logical ? logical->key : definition->key;
}

bool definition_same_key(const GArray *a, const GArray *b)
{
    return a->len == b->len && (a->len == 0 || !memcmp(a->data, b->data, a->len * sizeof(guint)));
}

static char *field_difference(const struct layout_field *before, json_object *was, json_object *is)
{
    const char *name = member_text(is, "name");
    if (json_object_equal(was, is))
        return NULL;
    if (before->name && g_strcmp0(before->name, name) == 0)
        return g_strdup_printf("field \"%s\" has changed", name);
    if (before->name)
        return g_strdup_printf("field \"%s\" has moved or gone", before->name);
    return name ? g_strdup_printf("field \"%s\" has the place of a filler", name)
                : g_strdup("a filler has changed");
}

/* Comparing the JSON leaves out nothing that a layout may come to have. */
static char *layout_difference(const struct layout *before, const struct layout *after)
{
    /* These say only how files are read, or have had their say in the key. */
    static const char *const HARMLESS[] = {"layout",      "decimal_mark", "thousands_separator",
                                           "groups",      "key",          "unique",
                                           "length_word", "block_size",   "unit",
                                           "after_table", "doubt",        "evidence"};
    g_autoptr(json_object) was = layout_to_json(before);
    g_autoptr(json_object) is = layout_to_json(after);
    for (guint i = 0; i < before->fields->len; i++) {
        char *difference = field_difference(
            layout_field_at(before, i), json_object_array_get_idx(member_array(was, "fields"), i),
            json_object_array_get_idx(member_array(is, "fields"), i));
        if (difference)
            return difference;
    }
    if (after->fields->len > before->fields->len) {
        const char *name = layout_field_at(after, before->fields->len)->name;
        return name ? g_strdup_printf("field \"%s\" is new", name) : g_strdup("a filler is new");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(HARMLESS); i++) {
        json_object_object_del(was, HARMLESS[i]);
        json_object_object_del(is, HARMLESS[i]);
    }
    return json_object_equal(was, is) ? NULL : g_strdup("its record types have changed");
}

char *definition_difference(const struct definition *before, const struct definition *after)
{
    if (!before && !after)
        return NULL;
    if (!before || !after)
        return g_strdup(after ? "it was a text file, and now has a layout"
                              : "it was a typed file, and now has no layout");
    char *difference = layout_difference(before->layout, after->layout);
    if (difference || definition_same_key(before->key, after->key))
        return difference;
    return g_strdup("its key has changed");
}
