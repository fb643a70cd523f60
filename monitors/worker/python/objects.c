#include "monitors/worker/python/objects.h"

enum {
    KEPT_NAMES = 64
};

struct known_file {
    PyObject *definition;
    PyObject *names[]; /* of the layout's fields; NULL for a filler */
};

/* By their key fields, which tell a logical file from the file under it. They are never freed. */
static GHashTable *known_files;

static PyObject *respelled; /* a list of bytes, or NULL */

PyObject *objects_from_text(const char *text)
{
    return text ? PyUnicode_FromString(text) : Py_NewRef(Py_None);
}

/* Each takes the value, which may be NULL. */
static bool set_item(PyObject *dict, const char *name, PyObject *value)
{
    g_autoptr(PyObject) taken = value;
    g_autoptr(PyObject) key = taken ? PyUnicode_FromString(name) : NULL;
    return key && PyDict_SetItem(dict, key, taken) == 0;
}

static bool append(PyObject *list, PyObject *value)
{
    g_autoptr(PyObject) taken = value;
    return taken && PyList_Append(list, taken) == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): the JSON is the worker's own, and three levels deep */
PyObject *objects_from_json(json_object *value)
{
    g_autoptr(PyObject) whole = NULL;
    switch (json_object_get_type(value)) {
    case json_type_boolean:
        return PyBool_FromLong(json_object_get_boolean(value));
    case json_type_int:
        return PyLong_FromUnsignedLongLong(json_object_get_uint64(value));
    case json_type_array:
        whole = PyList_New(0);
        for (size_t i = 0; whole && i < json_object_array_length(value); i++)
            if (!append(whole, objects_from_json(json_object_array_get_idx(value, i))))
                return NULL;
        return g_steal_pointer(&whole);
    case json_type_object:
        whole = PyDict_New();
        json_object_object_foreach(
            value, name,
            member) if (!whole || !set_item(whole, name, objects_from_json(member))) return NULL;
        return g_steal_pointer(&whole);
    default:
        return objects_from_text(json_object_get_string(value));
    }
}

/* Records mostly have the same names in the same places, so those are made and hashed once. */
static PyObject *name_at(size_t place, const char *name)
{
    static struct {
        PyObject *object;
        const char *text; /* the object's */
    } kept[KEPT_NAMES];
    if (place >= KEPT_NAMES)
        return PyUnicode_FromString(name);
    if (!kept[place].text || strcmp(kept[place].text, name) != 0) {
        Py_XDECREF(kept[place].object);
        PyObject *made = kept[place].object = PyUnicode_FromString(name);
        if (!(kept[place].text = made ? PyUnicode_AsUTF8AndSize(made, NULL) : NULL))
            return NULL;
    }
    return Py_NewRef(kept[place].object);
}

PyObject *objects_from_records(const struct records *records)
{
    g_autoptr(PyObject) list = PyList_New(0);
    for (struct records_cursor at = records_begin(records); list && records_next_record(&at);) {
        PyObject *fields = PyDict_New();
        if (!append(list, fields))
            return NULL;
        size_t place = 0;
        for (const char *name, *value; records_next_field(&at, &name, &value); place++) {
            g_autoptr(PyObject) key = name_at(place, name);
            g_autoptr(PyObject) text = key ? PyUnicode_FromString(value) : NULL;
            if (!text || PyDict_SetItem(fields, key, text) < 0)
                return NULL;
        }
    }
    return g_steal_pointer(&list);
}

static const struct known_file *know_file(const struct definition *definition, const char *name,
                                          PyObject *type)
{
    if (!known_files)
        known_files = g_hash_table_new(NULL, NULL);
    const GArray *key = definition_key(definition, name);
    struct known_file *file = g_hash_table_lookup(known_files, key);
    if (file)
        return file;
    g_autoptr(GString) text = g_string_new(NULL);
    definition_describe(definition, name, text);
    g_autoptr(json_object) object = json_tokener_parse(text->str);
    g_autoptr(PyObject) members = objects_from_json(object);
    PyObject *made = members ? PyObject_CallFunctionObjArgs(type, members, NULL) : NULL;
    if (!made)
        return NULL;
    const struct layout *layout = definition->layout;
    file = g_malloc0(sizeof *file + layout->fields->len * sizeof(PyObject *));
    file->definition = made;
    for (guint i = 0; i < layout->fields->len; i++) {
        const char *field = layout_field_at(layout, i)->name;
        if (field && !(file->names[i] = PyUnicode_InternFromString(field)))
            channel_abandon("out of memory");
    }
    g_hash_table_insert(known_files, (gpointer)key, file);
    return file;
}

PyObject *objects_definition(const struct definition *definition, const char *file, PyObject *type)
{
    const struct known_file *known = know_file(definition, file, type);
    return known ? known->definition : NULL;
}

PyObject *objects_from_record(struct record *record, const char *file, PyObject *type,
                              GError **error)
{
    const struct known_file *known = know_file(record->definition, file, type);
    g_autoptr(PyObject) fields = known ? PyDict_New() : NULL;
    if (!fields)
        return NULL;
    struct image *image = record_image(record);
    for (guint i = 0; i < image_layout(image)->fields->len; i++) {
        if (!known->names[i])
            continue;
        const char *text = image_value(image, i, error);
        g_autoptr(PyObject) value = text ? PyUnicode_FromString(text) : NULL;
        if (!value || PyDict_SetItem(fields, known->names[i], value) < 0)
            return NULL;
    }
    g_autoptr(PyObject) stored = PyBytes_FromString(image_stored(image));
    g_autoptr(PyObject) number =
        PyUnicode_FromString(record->definition->key->len > 0 ? "" : record_key(record));
    return stored && number ? PyTuple_Pack(4, known->definition, fields, stored, number) : NULL;
}

bool objects_to_bytes(PyObject *object, struct bytes *bytes)
{
    Py_ssize_t size = 0;
    char *data = NULL;
    if (PyBytes_CheckExact(object)) {
        PyBytes_AsStringAndSize(object, &data, &size);
    } else if (!PyUnicode_CheckExact(object) && !PyUnicode_Check(object)) {
        PyErr_Format(PyExc_TypeError, "a name is text, not %R", object);
    } else if (!(data = (char *)PyUnicode_AsUTF8AndSize(object, &size))) {
        PyErr_Clear();
        PyObject *spelled = PyUnicode_AsEncodedString(object, "utf-8", "surrogatepass");
        if (!respelled && !(respelled = PyList_New(0)))
            channel_abandon("out of memory");
        if (append(respelled, spelled))
            PyBytes_AsStringAndSize(spelled, &data, &size);
    }
    *bytes = (struct bytes){data, (size_t)size};
    return data != NULL;
}

bool objects_to_text(PyObject *object, const char **text)
{
    struct bytes bytes = {0};
    if (object != Py_None && !objects_to_bytes(object, &bytes))
        return false;
    *text = bytes.data;
    if (!bytes.data || strlen(bytes.data) == bytes.size)
        return true;
    PyErr_SetString(PyExc_ValueError, "text cannot hold a NUL character");
    return false;
}

static bool add_text(GPtrArray *texts, PyObject *object)
{
    const char *text;
    if (!objects_to_text(object, &text))
        return false;
    g_ptr_array_add(texts, (gpointer)(text ? text : ""));
    return true;
}

bool objects_to_key(PyObject *object, struct request_key *key)
{
    if (!PyList_Check(object))
        return objects_to_text(object, &key->text);
    key->values = g_ptr_array_new();
    for (Py_ssize_t i = 0; i < PyList_Size(object); i++)
        if (!add_text(key->values, PyList_GetItem(object, i)))
            return false;
    return true;
}

bool objects_to_pairs(PyObject *dict, GPtrArray *pairs)
{
    g_ptr_array_set_size(pairs, 0);
    PyObject *name;
    PyObject *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &name, &value);)
        if (!add_text(pairs, name) || !add_text(pairs, value))
            return false;
    return true;
}

void objects_forget(void)
{
    Py_CLEAR(respelled);
}
