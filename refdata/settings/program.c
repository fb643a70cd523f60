/* A program's settings on their way to a worker. */
#include "refdata/settings/program.h"

#include "refdata/syntax/limits.h"

const char *const program_kind_names[] = {
    [PROGRAM_MODULE] = "module",
    [PROGRAM_COPROCESS] = "coprocess",
    [PROGRAM_COMMAND] = "command",
    [PROGRAM_REMOTE] = "remote",
    NULL,
};

static void add_texts(json_object *object, const char *name, GStrv texts)
{
    member_add_texts(object, name, (const char *const *)texts);
}

static json_object *assign_to_json(const struct program *program)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; program->assigned_names && program->assigned_names[i]; i++) {
        json_object *one = json_object_new_object();
        member_add_text(one, "name", program->assigned_names[i]);
        member_add_text(one, "file", program->assigned_files[i]);
        json_object_array_add(list, one);
    }
    return list;
}

static GStrv member_of_each(json_object *list, const char *name)
{
    GStrv texts = g_new0(char *, member_length(list) + 1);
    for (size_t i = 0; i < member_length(list); i++) {
        const char *text = member_text(json_object_array_get_idx(list, i), name);
        texts[i] = g_strdup(text ? text : "");
    }
    return texts;
}

json_object *program_to_json(const struct program *program)
{
    json_object *object = json_object_new_object();
    member_add_text(object, "program", program->name);
    member_add_text(object, "description", program->description);
    add_texts(object, "transactions", program->types);
    member_add_text(object, "queue", program->queue);
    if (program->kind == PROGRAM_REMOTE) {
        member_add_flag(object, "remote", true);
        member_add_seconds(object, "max_wait", program->max_wait);
    } else {
        add_texts(object, program_kind_names[program->kind], program->arguments);
    }
    add_texts(object, "environment", program->environment);
    add_texts(object, "fields", program->fields);
    add_texts(object, "master_files", program->master_files);
    add_texts(object, "logical_files", program->logical_files);
    add_texts(object, "reads", program->reads);
    add_texts(object, "writes", program->writes);
    json_object_object_add(object, "assign", assign_to_json(program));
    if (program->layout)
        json_object_object_add(object, "layout", layout_to_json(program->layout));
    member_add_text(object, "record_encoding", program->record_encoding);
    member_add_flag(object, "dedicated", program->dedicated);
    member_add_flag(object, "input_only", program->input_only);
    member_add_flag(object, "main", program->main);
    member_add_count(object, "max_return_code", program->max_return_code);
    member_add_id(object, "rejected_status", program->rejected_status);
    member_add_text(object, "after_crash", program->hold_after_crash ? "hold" : "retry");
    member_add_flag(object, "hold_after_effect", program->hold_after_effect);
    member_add_text(object, "on_failure", program->continue_on_failure ? "continue" : "block");
    member_add_count(object, "priority", program->priority);
    member_add_count(object, "retries", program->retries);
    member_add_seconds(object, "timeout", program->timeout);
    member_add_seconds(object, "lock_wait", program->lock_wait);
    member_add_seconds(object, "retry_delay", program->retry_delay);
    member_add_seconds(object, "retry_max_delay", program->retry_max_delay);
    if (program->expires)
        member_add_seconds(object, "expires", program->expires);
    if (program->max_rate > 0)
        json_object_object_add(object, "max_rate", json_object_new_double(program->max_rate));
    return object;
}

static GStrv texts_or_none(json_object *object, const char *name)
{
    GStrv texts = member_texts(object, name);
    return texts ? texts : g_new0(char *, 1);
}

struct program *program_from_json(json_object *object)
{
    const char *description = member_text(object, "description");
    json_object *layout = member_object(object, "layout");
    g_autoptr(Program) program = g_new(struct program, 1);
    *program = (struct program){
        .name = g_strdup(member_text(object, "program")),
        .description = g_strdup(description ? description : ""),
        .types = texts_or_none(object, "transactions"),
        .queue = g_strdup(member_text(object, "queue")),
        .environment = texts_or_none(object, "environment"),
        .fields = texts_or_none(object, "fields"),
        .master_files = member_texts(object, "master_files"),
        .logical_files = member_texts(object, "logical_files"),
        .reads = texts_or_none(object, "reads"),
        .writes = texts_or_none(object, "writes"),
        .assigned_names = member_of_each(member_array(object, "assign"), "name"),
        .assigned_files = member_of_each(member_array(object, "assign"), "file"),
        .layout = layout ? layout_from_json(layout) : NULL,
        .record_encoding = g_strdup(member_text(object, "record_encoding")),
        .dedicated = member_flag(object, "dedicated"),
        .input_only = member_flag(object, "input_only"),
        .hold_after_crash = g_strcmp0(member_text(object, "after_crash"), "hold") == 0,
        .hold_after_effect = member_flag(object, "hold_after_effect"),
        .main = member_flag(object, "main"),
        .max_return_code =
            (unsigned)MIN(member_count(object, "max_return_code"), LIMIT_RETURN_CODE),
        .rejected_status =
            (unsigned)MIN(member_count(object, "rejected_status"), LIMIT_RETURN_CODE),
        .continue_on_failure = g_strcmp0(member_text(object, "on_failure"), "continue") == 0,
        .priority = (unsigned)member_count(object, "priority"),
        .retries = (unsigned)MIN(member_count(object, "retries"), LIMIT_RETRIES),
        .timeout = member_seconds(object, "timeout"),
        .max_wait = member_seconds(object, "max_wait"),
        .claim_gid = -1,
        .lock_wait = member_seconds(object, "lock_wait"),
        .retry_delay = member_seconds(object, "retry_delay"),
        .retry_max_delay = member_seconds(object, "retry_max_delay"),
        .expires = member_seconds(object, "expires"),
        .max_rate = json_object_get_double(json_object_object_get(object, "max_rate")),
    };
    for (enum program_kind kind = 0; program_kind_names[kind] && !program->arguments; kind++) {
        program->kind = kind;
        program->arguments = member_texts(object, program_kind_names[kind]);
    }
    if (member_flag(object, "remote") && !program->arguments)
        program->arguments = g_new0(char *, 1);
    else if (!program->arguments || !program->arguments[0])
        return NULL;
    if (!program->name || (layout && !program->layout))
        return NULL;
    return g_steal_pointer(&program);
}

bool program_charset(const char *encoding, struct layout_charset *charset)
{
    *charset = (struct layout_charset){0};
    for (gunichar byte = 1; byte <= 0xff; byte++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *text =
            g_convert(&(char){(char)byte}, 1, "UTF-8", encoding, NULL, NULL, &error);
        charset->characters[byte] = text && *text ? g_utf8_get_char(text) : LAYOUT_NO_CHARACTER;
        if (byte < 0x80 ? charset->characters[byte] != byte
                        : g_error_matches(error, G_CONVERT_ERROR, G_CONVERT_ERROR_PARTIAL_INPUT))
            return false;
    }
    return true;
}

bool program_file_holds(const char *path, const char *name)
{
    g_autofree char *bytes = NULL;
    size_t size;
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
           g_file_get_contents(path, &bytes, &size, NULL) &&
           memmem(bytes, size, name, strlen(name) + 1);
}

void program_free(struct program *program)
{
    if (!program)
        return;
    g_free(program->name);
    g_free(program->description);
    g_strfreev(program->types);
    g_free(program->queue);
    g_strfreev(program->arguments);
    g_strfreev(program->environment);
    g_strfreev(program->fields);
    g_strfreev(program->master_files);
    g_strfreev(program->logical_files);
    g_strfreev(program->reads);
    g_strfreev(program->writes);
    g_strfreev(program->assigned_names);
    g_strfreev(program->assigned_files);
    layout_free(program->layout);
    g_free(program->record_encoding);
    g_free(program);
}
