#include "tools/display/format.h"

#include <inttypes.h>
#include <time.h>

#include "tools/operations/each.h"
#include "txnlib/model/text.h"
#include "txnlib/system/clock.h"

char *format_escaped(const char *text)
{
    struct buffer safe = {0};
    text_escape(&safe, (struct bytes){text, text ? strlen(text) : 0});
    if (safe.failed)
        g_error("out of memory");
    return safe.data;
}

/* json-c has escaped the controls below a blank, and such characters stand only in strings. */
char *format_json(json_object *object)
{
    g_autofree char *valid = g_utf8_make_valid(member_line(object), -1);
    GString *line = g_string_sized_new(strlen(valid));
    const char *plain = valid;
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        if ((unsigned char)*at < 0x7f || !text_is_unsafe(g_utf8_get_char(at)))
            continue;
        g_string_append_len(line, plain, at - plain);
        g_string_append_printf(line, "\\u%04x", g_utf8_get_char(at));
        plain = g_utf8_next_char(at);
    }
    g_string_append(line, plain);
    return g_string_free(line, false);
}

void format_add_json_text(GString *out, const char *text)
{
    size_t start = out->len;
    size_t size = strlen(text);
    char *to = g_string_set_size(out, start + 2 * size + 2)->str + start;
    *to++ = '"';
    const char *at = text;
    for (; (unsigned char)*at >= ' ' && *at != 0x7f; *to++ = *at++) {
        if (*at == '"' || *at == '\\')
            *to++ = '\\';
        if ((unsigned char)*at >= 0xc0 && text_is_unsafe(g_utf8_get_char(at)))
            break;
    }
    *to++ = '"';
    g_string_truncate(out, *at ? start : (size_t)(to - out->str));
    if (*at) {
        g_autoptr(json_object) string = json_object_new_string(text);
        g_autofree char *escaped = format_json(string);
        g_string_append(out, escaped);
    }
}

size_t format_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (character < 0x80)
            width++;
        else if (!g_unichar_iszerowidth(character))
            width += g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

char *format_clipped(const char *text, size_t characters)
{
    if (!text)
        return g_strdup("");
    size_t size = 0;
    for (; text[size]; size++)
        if (((unsigned char)text[size] & 0xc0) != 0x80 && characters-- == 0)
            break;
    return g_strdup_printf("%.*s%s", (int)size, text, text[size] ? "..." : "");
}

static long offset_at(time_t seconds)
{
    struct tm parts;
    return localtime_r(&seconds, &parts) ? parts.tm_gmtoff : 0;
}

/* Whether the clocks show the same at another instant, since they were set back. */
static bool comes_twice(time_t seconds, long offset)
{
    long change = offset_at(seconds - DAY / SECOND) - offset_at(seconds + DAY / SECOND);
    return change > 0 && (offset_at(seconds + change) == offset - change ||
                          offset_at(seconds - change) == offset + change);
}

char *format_instant(int64_t time)
{
    time_t seconds = (time_t)(time / SECOND);
    struct tm parts;
    char text[32] = "";
    if (seconds > 0 && localtime_r(&seconds, &parts))
        strftime(text, sizeof text, comes_twice(seconds, parts.tm_gmtoff) ? "%F %T%z" : "%F %T",
                 &parts);
    return g_strdup(text);
}

char *format_time(json_object *object, const char *name)
{
    return format_instant(member_time(object, name));
}

void format_add_count(GString *out, uint64_t count)
{
    char digits[20];
    char *first = digits + sizeof digits;
    do
        *--first = (char)('0' + count % 10);
    while ((count /= 10) > 0);
    g_string_append_len(out, first, digits + sizeof digits - first);
}

void format_add_word(GString *out, const char *word)
{
    if (!strpbrk(word, " \"")) {
        g_string_append(out, word);
        return;
    }
    g_string_append_c(out, '"');
    for (; *word; word++) {
        if (*word == '"' || *word == '\\')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *word);
    }
    g_string_append_c(out, '"');
}

char *format_record(json_object *record)
{
    GString *out = g_string_new(NULL);
    FOR_EACH_FIELD (field, record) {
        if (out->len > 0)
            g_string_append_c(out, ' ');
        format_add_word(out, field.key);
        g_string_append_c(out, '=');
        format_add_word(out, json_object_get_string(field.val));
    }
    return g_string_free(out, false);
}

char *format_progress(json_object *object)
{
    json_object *progress = member_object(object, "progress");
    if (!progress)
        return NULL;
    uint64_t done = member_count(progress, "done");
    uint64_t total = member_count(progress, "total");
    const char *words = member_text(progress, "text");
    GString *text = g_string_new(NULL);
    if (done > 0 || total > 0 || !*words)
        g_string_printf(text, "%" PRIu64, done);
    if (total > 0)
        g_string_append_printf(text, " of %" PRIu64 " (%d%%)", total,
                               (int)(100 * (double)MIN(done, total) / (double)total));
    g_string_append_printf(text, "%s%s", text->len > 0 && *words ? ": " : "", words);
    return g_string_free(text, false);
}

char *format_counts(json_object *object, const char *const *names, const char *none)
{
    GString *out = g_string_new(NULL);
    for (; *names; names++) {
        uint64_t count = member_count(object, *names);
        if (count > 0)
            g_string_append_printf(out, "%s%" PRIu64 " %s", out->len ? ", " : "", count, *names);
    }
    g_strdelimit(out->str, "_", ' ');
    if (out->len == 0)
        g_string_assign(out, none);
    return g_string_free(out, false);
}

char *format_left(json_object *queue)
{
    static const char *const unfinished[] = {"waiting", "running",  "held",
                                             "failed",  "in_doubt", NULL};
    return format_counts(queue, unfinished, "nothing");
}

const char *format_queue_name(json_object *queue)
{
    const char *name = member_text(queue, "queue");
    return name ? name : member_text(queue, "file");
}

char *format_queue_event(json_object *event)
{
    g_autofree char *time = format_time(event, "at");
    const char *reason = member_text(event, "reason");
    return g_strdup_printf("%s  %s by %s%s%s", time, member_text(event, "event"),
                           member_text(event, "user"), reason ? ": " : "", reason ? reason : "");
}

char *format_age(int64_t time)
{
    static const struct {
        int64_t size;
        char letter;
    } units[] = {{DAY, 'd'}, {3600 * SECOND, 'h'}, {60 * SECOND, 'm'}, {SECOND, 's'}};
    int64_t age = MAX(clock_wall() - time, 0);
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(units) && age < 2 * units[i].size)
        i++;
    return time ? g_strdup_printf("%" PRId64 "%c", age / units[i].size, units[i].letter) : NULL;
}

char *format_repair_totals(const char *action, uint64_t changed, uint64_t unchanged)
{
    static const struct {
        const char *action;
        const char *past;
    } verbs[] = {
        {"hold", "Held"},        {"interrupt", "Interrupted"}, {"release", "Released"},
        {"resolve", "Resolved"}, {"retry", "Retried"},         {"skip", "Skipped"},
        {"edit", "Edited"},
    };
    const char *past = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (g_str_equal(action, verbs[i].action))
            past = verbs[i].past;
    g_assert(past);
    g_autofree char *rest = unchanged > 0
                                ? g_strdup_printf(", and left %" PRIu64 " unchanged", unchanged)
                                : g_strdup("");
    return g_strdup_printf("%s %" PRIu64 " transaction%s%s.", past, changed, format_plural(changed),
                           rest);
}

char *format_hold(json_object *reply, bool held)
{
    return g_strdup_printf("%s is %s%s.", member_text(reply, "queue"),
                           member_count(reply, "changed") ? "" : "already ",
                           held ? "held" : "released");
}

static void add_hold(GPtrArray *warnings, const char *name, json_object *queue)
{
    json_object *history = member_array(queue, "queue_history");
    size_t count = member_length(history);
    g_ptr_array_add(warnings, g_strdup_printf("%s: held until \"txnmon release %s\"", name,
                                              format_queue_name(queue)));
    if (count > 0) {
        g_autofree char *event = format_queue_event(json_object_array_get_idx(history, count - 1));
        g_ptr_array_add(warnings, g_strconcat("  ", event, NULL));
    }
}

GStrv format_queue_warnings(json_object *queue)
{
    GPtrArray *warnings = g_ptr_array_new();
    const char *name = member_text(queue, "name");
    if (!name)
        name = format_queue_name(queue);
    if (member_text(queue, "cause"))
        g_ptr_array_add(warnings, g_strdup_printf("%s: %s", name, member_text(queue, "cause")));
    const char *fault = member_text(member_object(queue, "link"), "fault");
    if (fault && !member_text(queue, "cause"))
        g_ptr_array_add(warnings, g_strdup_printf("%s: %s", name, fault));
    if (member_text(queue, "stop"))
        g_ptr_array_add(
            warnings,
            g_strdup_printf("%s: stopping (%s)%s", name, member_text(queue, "stop"),
                            member_flag(queue, "restart") ? ", and then it starts again" : ""));
    if (member_flag(queue, "queue_held"))
        add_hold(warnings, name, queue);
    g_auto(GStrv) notes = member_texts(queue, "notes");
    for (char **note = notes; note && *note; note++)
        g_ptr_array_add(warnings, g_strdup_printf("%s: %s", name, *note));
    g_ptr_array_add(warnings, NULL);
    return (GStrv)g_ptr_array_free(warnings, false);
}

char *format_full_disk(json_object *status)
{
    const char *disk = member_text(status, "full_disk");
    if (!disk)
        return NULL;
    json_object *owner = g_str_equal(disk, "journal") ? member_object(status, "journal") : status;
    g_autofree char *room = g_format_size(member_count(owner, "disk_free_bytes"));
    return g_strdup_printf("It accepts no new work: the %s's disk has only %s free.", disk, room);
}

char *format_journal(json_object *status)
{
    json_object *journal = member_object(status, "journal");
    g_autofree char *size = g_format_size(member_count(journal, "bytes"));
    g_autofree char *earliest = format_time(journal, "earliest_at");
    return g_strdup_printf("The journal has %s%s%s, on %s disk, in %s.", size,
                           *earliest ? " since " : "", earliest,
                           member_flag(journal, "another_disk") ? "another" : "the store's",
                           member_text(journal, "folder"));
}

char *format_reversal(json_object *work)
{
    json_object *reversal = member_object(work, "reversed");
    g_autofree char *time = format_time(reversal, "at");
    return reversal
               ? g_strdup_printf("by %s at %s, as load %" PRIu64 ": %s",
                                 member_text(reversal, "user"), time,
                                 member_count(reversal, "load"), member_text(reversal, "reason"))
               : NULL;
}
