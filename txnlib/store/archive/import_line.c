#include "txnlib/store/archive/import_line.h"

#include <inttypes.h>

#include "txnlib/model/limits.h"
#include "txnlib/model/state.h"
#include "txnlib/model/text.h"

bool import_line_require(struct import_line *line, bool holds, const char *format, ...)
{
    if (!holds && !line->fault) {
        va_list arguments;
        va_start(arguments, format);
        line->fault = g_strdup_vprintf(format, arguments);
        va_end(arguments);
    }
    return !line->fault;
}

/* json-c would cut a name short there. */
static bool spells_nul(const char *text)
{
    for (const char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (g_str_has_prefix(at, "\\u0000"))
            return true;
    return false;
}

bool import_line_parse(struct import_line *line, const char *text, size_t size)
{
    g_clear_pointer(&line->root, json_object_put);
    if (!import_line_require(line, g_utf8_validate_len(text, size, NULL),
                             "it is not UTF-8 text; give the file as \"txnmon export\" wrote it"))
        return false;
    /* It is not strict, because json-c 0.18 then refuses every byte above 127. */
    json_tokener *tokener = json_tokener_new_ex(LIMIT_JSON_DEPTH);
    line->root = json_tokener_parse_ex(tokener, text, (int)size + 1);
    enum json_tokener_error cause = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    import_line_require(line, cause == json_tokener_success, "it is not JSON (%s)",
                        json_tokener_error_desc(cause));
    import_line_require(line, end >= size, "it is not JSON (there is more after its end)");
    import_line_require(line, !spells_nul(text), "text cannot hold \\u0000");
    return import_line_require(line, json_object_is_type(line->root, json_type_object),
                               "it is not a JSON object");
}

void import_line_release(struct import_line *line)
{
    json_object_put(line->root);
    g_free(line->fault);
    records_release(&line->records);
    records_release(&line->original);
    records_release(&line->outputs);
}

json_object *import_line_member(struct import_line *line, json_object *object, const char *name,
                                json_type type)
{
    json_object *member = NULL;
    import_line_require(line, json_object_object_get_ex(object, name, &member), "\"%s\" is missing",
                        name);
    return import_line_require(line, !member || json_object_is_type(member, type),
                               "\"%s\" must be of the type %s", name, json_type_to_name(type))
               ? member
               : NULL;
}

const char *import_line_text(struct import_line *line, json_object *object, const char *name,
                             size_t limit)
{
    const char *text =
        json_object_get_string(import_line_member(line, object, name, json_type_string));
    return text && import_line_require(line, text_is_valid(text, limit),
                                       "\"%s\" must be UTF-8 of at most %zu bytes", name, limit)
               ? text
               : "";
}

uint64_t import_line_number(struct import_line *line, json_object *object, const char *name,
                            uint64_t most)
{
    json_object *member = import_line_member(line, object, name, json_type_int);
    uint64_t number = json_object_get_uint64(member);
    return import_line_require(line, json_object_get_int64(member) >= 0 && number <= most,
                               "\"%s\" must be from 0 to %" PRIu64, name, most)
               ? number
               : 0;
}

int64_t import_line_time(struct import_line *line, json_object *object, const char *name)
{
    json_object *member = import_line_member(line, object, name, json_type_string);
    int64_t time = member_time(object, name);
    import_line_require(line, !member || time > 0, "\"%s\" must be an RFC 3339 time", name);
    return time;
}

enum txnmon_state import_line_state(struct import_line *line)
{
    enum txnmon_state state = TXNMON_STATE_WAITING;
    const char *name = import_line_text(line, line->root, "state", LIMIT_NAME);
    import_line_require(line, state_parse(name, &state), "there is no state \"%s\"", name);
    return state;
}

static void add_record(struct import_line *line, json_object *record,
                       struct records_builder *builder)
{
    if (!import_line_require(line, json_object_is_type(record, json_type_object),
                             "a record must be an object"))
        return;
    records_add_record(builder);
    json_object_iter field;
    json_object_object_foreachC(record, field)
    {
        if (import_line_require(line,
                                *field.key && json_object_is_type(field.val, json_type_string),
                                "the field \"%.100s\" needs a name and a string", field.key))
            records_add_field(builder, field.key, json_object_get_string(field.val));
    }
}

static struct records view(struct import_line *line, const struct records_builder *builder)
{
    struct records records = {0};
    const char *fault = records_view(builder, &records) ? records_check(&records) : "out of memory";
    import_line_require(line, !fault, "%s", fault ? fault : "");
    return records;
}

struct records import_line_records(struct import_line *line, json_object *object,
                                   struct records_builder *builder)
{
    json_object *array = import_line_member(line, object, "records", json_type_array);
    records_clear(builder);
    for (size_t i = 0; i < member_length(array); i++)
        add_record(line, json_object_array_get_idx(array, i), builder);
    return view(line, builder);
}

struct records import_line_outputs(struct import_line *line)
{
    json_object *outputs = import_line_member(line, line->root, "outputs", json_type_object);
    records_clear(&line->outputs);
    if (outputs && json_object_object_length(outputs) > 0)
        add_record(line, outputs, &line->outputs);
    return view(line, &line->outputs);
}

struct report import_line_report(struct import_line *line)
{
    json_object *root = line->root;
    struct report report;
    struct transaction *transaction = &report.transaction;
    *transaction = TRANSACTION_EMPTY;
    transaction->id = import_line_number(line, root, "id", INT64_MAX);
    transaction->type = import_line_text(line, root, "type", LIMIT_NAME);
    transaction->key = import_line_text(line, root, "key", LIMIT_KEY);
    transaction->job = import_line_text(line, root, "job", LIMIT_LABEL);
    transaction->user = import_line_text(line, root, "user", LIMIT_LABEL);
    transaction->origin = import_line_text(line, root, "origin", LIMIT_LABEL);
    transaction->token = import_line_text(line, root, "token", LIMIT_LABEL);
    transaction->uid = (uint32_t)import_line_number(line, root, "uid", UINT32_MAX);
    transaction->attempts = (uint32_t)import_line_number(line, root, "attempts", UINT32_MAX);
    transaction->rerun = member_flag(root, "rerun");
    transaction->batch = import_line_number(line, root, "batch", INT64_MAX);
    transaction->line = import_line_number(line, root, "line", INT64_MAX);
    if (json_object_object_get(root, "parent")) {
        transaction->parent = import_line_number(line, root, "parent", INT64_MAX);
        transaction->generation = (uint32_t)import_line_number(line, root, "generation", INT32_MAX);
    }
    transaction->step = import_line_text(line, root, "step", LIMIT_NAME);
    if (json_object_object_get(root, "business_date"))
        transaction_set_date(transaction,
                             import_line_text(line, root, "business_date", DATE_SIZE - 1));
    transaction->after_close = member_flag(root, "after_close");
    transaction->accepted_at = import_line_time(line, root, "accepted_at");
    if (json_object_object_get(root, "due_at"))
        transaction->due_at = import_line_time(line, root, "due_at");
    if (json_object_object_get(root, "expires_at")) {
        int64_t span =
            import_line_time(line, root, "expires_at") - transaction_ready_at(transaction);
        transaction->expires = CLAMP(span, 1, LIMIT_DELAY);
    }
    if (json_object_object_get(root, "priority"))
        transaction->priority = (uint8_t)import_line_number(line, root, "priority", PRIORITY_LAST);
    transaction->records = import_line_records(line, root, &line->records);
    report.state = import_line_state(line);
    report.seq = import_line_number(line, root, "seq", INT64_MAX);
    report.finished_at = import_line_time(line, root, "finished_at");
    report.message = import_line_text(line, root, "message", LIMIT_VALUE);
    report.outputs = import_line_outputs(line);
    import_line_require(line, text_is_name(transaction->type), "a type is " TEXT_NAME_RULE);
    return report;
}
