#include "monitors/worker/answer_line.h"

#include "txnlib/json/member.h"

static bool add_record(struct answer *answer, struct record *record, const char *place,
                       GError **error)
{
    GString *out = answer->context;
    struct image *image = record_image(record);
    const struct layout *layout = image_layout(image);
    member_append_text(g_string_append(out, out->len > 1 ? ",{\"key\":" : "{\"key\":"),
                       record_key(record));
    member_append_text(g_string_append(out, ",\"image\":"), image_stored(image));
    g_string_append(out, ",\"fields\":{");
    for (guint i = 0, count = 0; i < layout->fields->len; i++) {
        const char *name = layout_field_at(layout, i)->name;
        if (!name)
            continue;
        const char *value = image_value(image, i, error);
        if (!value)
            return false;
        member_append_text(count++ ? g_string_append_c(out, ',') : out, name);
        member_append_text(g_string_append_c(out, ':'), value);
    }
    g_string_append_c(out, '}');
    if (place)
        member_append_text(g_string_append(out, ",\"place\":"), place);
    g_string_append_c(out, '}');
    return true;
}

void answer_line_obey(struct attempt *attempt, const struct request *request, GString *value)
{
    struct answer answer = {add_record, .context = value};
    if (request->kind == REQUEST_SCAN)
        g_string_append_c(value, '[');
    answer_request(attempt, request, &answer);
    if (request->kind == REQUEST_SCAN)
        g_string_append(value, answer.has_more ? "],\"more\":true" : "],\"more\":false");
    else if (request->kind == REQUEST_DESCRIBE && answer.definition)
        definition_describe(answer.definition, request->file, value);
    else if (request->kind == REQUEST_STOPPING)
        g_string_append(value, answer.is_stopping ? "true" : "false");
    else if (answer.text)
        member_append_text(value, answer.text);
}
