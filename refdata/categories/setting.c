/* Checks each type of value, and says what would be right. */
#include "refdata/categories/setting.h"

#include <grp.h>

#include "refdata/syntax/limits.h"
#include "refdata/syntax/suggest.h"
#include "txnlib/model/text.h"
#include "txnlib/system/clock.h"

/* What a text must be. */
struct rule {
    bool (*holds)(const char *text);
    const char *wanted;
    const char *unique_until; /* a list's items must differ before any of these; NULL to allow */
};

static char *describe(const config_setting_t *value)
{
    switch (config_setting_type(value)) {
    case CONFIG_TYPE_STRING: {
        const char *text = config_setting_get_string(value);
        return g_strdup_printf("the text \"%.80s%s\"", text, strlen(text) > 80 ? "..." : "");
    }
    case CONFIG_TYPE_FLOAT:
        return g_strdup_printf("the number %.15g", config_setting_get_float(value));
    case CONFIG_TYPE_BOOL:
        return g_strdup(config_setting_get_bool(value) ? "true" : "false");
    case CONFIG_TYPE_GROUP:
        return g_strdup("a group");
    default:
        return g_strdup("a list");
    }
}

static void refuse(const struct entry *entry, const struct setting *setting,
                   const config_setting_t *value, const char *wanted)
{
    const char *text = config_setting_get_string(value);
    g_autofree char *found = describe(value);
    g_autofree char *hint = suggest_phrase(text ? text : "", setting->choices);
    /* libconfig gives a list's item the line of the token after it, so use the setting's own. */
    entry_error(entry, entry_value(entry, setting->name), "%s\"%s\" must be %s, not %s%s",
                config_setting_name(value) ? "" : "each item of ", setting->name, wanted, found,
                hint);
}

void setting_flag(const struct entry *entry, const struct setting *setting,
                  const config_setting_t *value, void *field)
{
    bool *flag = field;
    *flag = setting->initial != 0;
    if (!value)
        return;
    const char *text = config_setting_get_string(value);
    if (config_setting_type(value) == CONFIG_TYPE_BOOL)
        *flag = config_setting_get_bool(value);
    else if (text && (text_same_name(text, "Y") || text_same_name(text, "N")))
        *flag = text_same_name(text, "Y");
    else
        refuse(entry, setting, value, "true, false, \"Y\" or \"N\"");
}

/* A NULL `unit` asks for a whole number. */
static double read_number(const struct entry *entry, const struct setting *setting,
                          const config_setting_t *value, const char *unit)
{
    if (!value)
        return setting->initial;
    double number = config_setting_get_float(value);
    if (config_setting_type(value) == CONFIG_TYPE_FLOAT && number >= setting->least &&
        number <= setting->most && (unit || number == (double)(int64_t)number))
        return number;
    g_autofree char *wanted =
        g_strdup_printf("a %s%s from %.15g to %.15g", unit ? "number of " : "whole number",
                        unit ? unit : "", setting->least, setting->most);
    refuse(entry, setting, value, wanted);
    return setting->initial;
}

static int64_t scaled(double number, int64_t unit)
{
    return (int64_t)(number * (double)unit * 2 + 1) / 2; /* to the nearest */
}

void setting_count(const struct entry *entry, const struct setting *setting,
                   const config_setting_t *value, void *field)
{
    *(unsigned *)field = (unsigned)read_number(entry, setting, value, NULL);
}

void setting_seconds(const struct entry *entry, const struct setting *setting,
                     const config_setting_t *value, void *field)
{
    *(int64_t *)field = scaled(read_number(entry, setting, value, "seconds"), SECOND);
}

void setting_rate(const struct entry *entry, const struct setting *setting,
                  const config_setting_t *value, void *field)
{
    *(double *)field = read_number(entry, setting, value, "attempts a second");
}

void setting_days(const struct entry *entry, const struct setting *setting,
                  const config_setting_t *value, void *field)
{
    *(int64_t *)field = scaled(read_number(entry, setting, value, "days"), DAY);
}

void setting_megabytes(const struct entry *entry, const struct setting *setting,
                       const config_setting_t *value, void *field)
{
    *(uint64_t *)field = (uint64_t)scaled(read_number(entry, setting, value, "MiB"), MIB);
}

void setting_choice(const struct entry *entry, const struct setting *setting,
                    const config_setting_t *value, void *field)
{
    *(unsigned *)field = 0;
    if (!value)
        return;
    const char *text = config_setting_get_string(value);
    for (unsigned i = 0; text && setting->choices[i]; i++) {
        if (text_same_name(text, setting->choices[i])) {
            *(unsigned *)field = i;
            return;
        }
    }
    g_autofree char *choices = g_strjoinv("\" or \"", (char **)setting->choices);
    g_autofree char *wanted = g_strconcat("\"", choices, "\"", NULL);
    refuse(entry, setting, value, wanted);
}

void setting_either(const struct entry *entry, const struct setting *setting,
                    const config_setting_t *value, void *field)
{
    unsigned choice;
    setting_choice(entry, setting, value, &choice);
    *(bool *)field = choice == 1;
}

static bool is_line(const char *text, size_t limit)
{
    for (const char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at))
            return false;
    return text_is_valid(text, limit);
}

static bool is_label(const char *text)
{
    return is_line(text, LIMIT_LABEL);
}

static bool is_field_name(const char *text)
{
    return *text && is_line(text, LIMIT_FIELD_NAME);
}

static bool is_path(const char *text)
{
    return *text && is_line(text, PATH_MAX);
}

static bool is_argument(const char *text)
{
    return text_is_valid(text, LIMIT_REFDATA);
}

static bool is_variable(const char *text)
{
    size_t size = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    return size > 0 && text[size] == '=' && is_argument(text);
}

/* The node exporter reads no other name, and a slip cannot replace one of the site's own files. */
static bool is_metrics_file(const char *text)
{
    return is_line(text, PATH_MAX) && g_str_has_suffix(text, ".prom");
}

static const struct rule label_rule = {is_label, "one line of text of at most 512 bytes", NULL};
static const struct rule name_rule = {text_is_name, "a name in quotes (" TEXT_NAME_RULE ")", ""};
static const struct rule field_rule = {is_field_name, "one line of text of 1 to 256 bytes", ""};
static const struct rule metrics_rule = {is_metrics_file, "a path that ends in \".prom\"", NULL};
static const struct rule path_rule = {is_path, "a path in quotes", NULL};
static const struct rule argument_rule = {is_argument, "UTF-8 text in quotes", NULL};
static const struct rule variable_rule = {is_variable, "of the form \"NAME=value\"", "="};

/* The text, which the tree owns, or NULL. */
static const char *read_text(const struct entry *entry, const struct setting *setting,
                             const config_setting_t *value, const struct rule *rule)
{
    if (!value)
        return NULL;
    const char *text = config_setting_get_string(value);
    if (text && rule->holds(text))
        return text;
    refuse(entry, setting, value, rule->wanted);
    return NULL;
}

void setting_label(const struct entry *entry, const struct setting *setting,
                   const config_setting_t *value, void *field)
{
    const char *text = read_text(entry, setting, value, &label_rule);
    *(char **)field = g_strdup(text ? text : "");
}

void setting_name(const struct entry *entry, const struct setting *setting,
                  const config_setting_t *value, void *field)
{
    *(char **)field = g_strdup(read_text(entry, setting, value, &name_rule));
}

void setting_field_name(const struct entry *entry, const struct setting *setting,
                        const config_setting_t *value, void *field)
{
    *(char **)field = g_strdup(read_text(entry, setting, value, &field_rule));
}

void setting_path(const struct entry *entry, const struct setting *setting,
                  const config_setting_t *value, void *field)
{
    *(char **)field = g_strdup(read_text(entry, setting, value, &path_rule));
}

void setting_metrics_file(const struct entry *entry, const struct setting *setting,
                          const config_setting_t *value, void *field)
{
    *(char **)field = g_strdup(read_text(entry, setting, value, &metrics_rule));
}

void setting_group(const struct entry *entry, const struct setting *setting,
                   const config_setting_t *value, void *field)
{
    *(int64_t *)field = -1;
    const char *name = read_text(entry, setting, value, &label_rule);
    if (!name)
        return;
    struct group group;
    struct group *found;
    g_autofree char *members = g_malloc(MIB);
    int fault = getgrnam_r(name, &group, members, MIB, &found);
    if (found)
        *(int64_t *)field = found->gr_gid;
    else
        entry_error(entry, value, "%s: cannot find the group \"%s\": %s", setting->name, name,
                    fault ? g_strerror(fault) : "\"getent group\" lists this machine's groups");
}

/* Names are the same in any letter case, but environment variables are not. */
static bool is_repeat(GHashTable *seen, const char *text, const struct rule *rule)
{
    if (!rule->unique_until)
        return false;
    size_t size = strcspn(text, rule->unique_until);
    return !g_hash_table_add(seen, text[size] ? g_strndup(text, size) : g_ascii_strup(text, -1));
}

static GStrv read_texts(const struct entry *entry, const struct setting *setting,
                        const config_setting_t *value, const struct rule *rule)
{
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool list = value && config_setting_is_list(value);
    unsigned length = list ? (unsigned)config_setting_length(value) : 1;
    if (length < setting->least)
        entry_error(entry, value, "\"%s\" must not be empty", setting->name);
    if (length > LIMIT_FIELDS) {
        entry_error(entry, value, "\"%s\" has %u items, and the limit is %d", setting->name, length,
                    LIMIT_FIELDS);
        length = 0;
    }
    for (unsigned i = 0; i < length; i++) {
        const config_setting_t *item = list ? config_setting_get_elem(value, i) : value;
        const char *text = read_text(entry, setting, item, rule);
        if (text && is_repeat(seen, text, rule))
            entry_error(entry, value, "duplicate \"%.*s\" in \"%s\"",
                        (int)strcspn(text, rule->unique_until), text, setting->name);
        else if (text)
            g_strv_builder_add(texts, text);
    }
    return g_strv_builder_end(texts);
}

void setting_names(const struct entry *entry, const struct setting *setting,
                   const config_setting_t *value, void *field)
{
    *(GStrv *)field = value ? read_texts(entry, setting, value, &name_rule) : NULL;
}

void setting_arguments(const struct entry *entry, const struct setting *setting,
                       const config_setting_t *value, void *field)
{
    *(GStrv *)field = NULL;
    if (!value)
        return;
    unsigned errors = findings_error_count(entry->reading->findings);
    g_auto(GStrv) arguments = read_texts(entry, setting, value, &argument_rule);
    if (findings_error_count(entry->reading->findings) > errors)
        return;
    if (arguments[0] && arguments[0][0])
        *(GStrv *)field = g_steal_pointer(&arguments);
    else
        entry_error(entry, value, "\"%s\" names no file", setting->name);
}

void setting_field_names(const struct entry *entry, const struct setting *setting,
                         const config_setting_t *value, void *field)
{
    *(GStrv *)field = read_texts(entry, setting, value, &field_rule);
}

void setting_paths(const struct entry *entry, const struct setting *setting,
                   const config_setting_t *value, void *field)
{
    *(GStrv *)field = read_texts(entry, setting, value, &path_rule);
}

void setting_environment(const struct entry *entry, const struct setting *setting,
                         const config_setting_t *value, void *field)
{
    *(GStrv *)field = read_texts(entry, setting, value, &variable_rule);
}
