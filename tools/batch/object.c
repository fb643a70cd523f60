#include "tools/batch/object.h"

#include "txnlib/model/text.h"

bool object_begin(struct object *object, const struct line *line, GError **error)
{
    object->line = line->number;
    return scanner_begin(&object->scanner, line->text) || fault_no_memory(error);
}

void object_release(struct object *object)
{
    scanner_release(&object->scanner);
    buffer_release(&object->seen);
}

static bool check_scanner(const struct object *object, GError **error)
{
    const struct scanner *scanner = &object->scanner;
    if (!scanner->fault)
        return true;
    glong before = g_utf8_strlen(scanner->before_fault.data, (gssize)scanner->before_fault.size);
    return fault_at_column(error, object->line, (size_t)before + 1, "%s", scanner->fault);
}

/* Checks all of a record's names, since a null one that repeats another is as unclear as any. */
static bool check_names(struct object *object, GError **error)
{
    size_t count;
    buffer_append(&object->seen, "", 1);
    if (object->seen.failed)
        return fault_no_memory(error);
    struct records names = {.count = 1, .names = buffer_bytes(&object->seen)};
    const char *fault = records_check_names(&names, &count);
    if (!fault)
        return true;
    const char *list = object->seen.data;
    for (const char *name = list; *name && name < list + (ptrdiff_t)16 * KIB;
         name += strlen(name) + 1)
        for (const char *earlier = list; earlier < name; earlier += strlen(earlier) + 1)
            if (text_same_name(name, earlier))
                return fault_at(error, object->line,
                                "the name \"%.64s\" is there twice, and names match in any case",
                                name);
    return fault_at(error, object->line, "%s", fault);
}

bool object_read_record(struct object *object, struct records_builder *records, bool trim,
                        GError **error)
{
    struct scanner *scanner = &object->scanner;
    scanner_enter(scanner, "{", "a record");
    records_add_record(records);
    object->seen.size = 0;
    for (const char *name; (name = scanner_next_member(scanner));) {
        if (!*name)
            scanner_refuse(scanner, "a field's name is empty");
        buffer_append(&object->seen, name, strlen(name) + 1);
        char *value = scanner_value(scanner);
        if (object->dropped && text_same_name(name, object->dropped))
            object->has_dropped = true;
        else if (value)
            records_add_field(records, name, trim ? g_strstrip(value) : value);
    }
    return check_scanner(object, error) && check_names(object, error);
}

bool object_finish(struct object *object, GError **error)
{
    scanner_finish(&object->scanner);
    return check_scanner(object, error);
}
