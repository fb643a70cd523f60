#include "refdata/categories/digests.h"

#include "refdata/settings/secrets.h"

/* Each noun is also the setting that names an entry. */
static const struct {
    const char *category;
    const char *noun;
} lists[] = {
    {"N36", "monitor"},       {"single_monitors", "monitor"}, {"N37", "program"},
    {"master_files", "file"}, {"logical_files", "file"},      {"flows", "flow"},
    {"jobs", "job"},          {"services", "service"},        {"lines", "line"},
    {"bridges", "bridge"},
};

static const char *const each_machines_own[] = {
    "journal", "replication",  "metrics_file", "metrics_interval", "min_free_mb", "warn_free_mb",
    "backup",  "keep_backups", NULL,
};

char *digests_name(const char *noun, const char *name)
{
    g_autofree char *upper = g_ascii_strup(name, -1);
    return g_strconcat(noun, " ", upper, NULL);
}

char *digests_portable(const char *text, const char *site)
{
    g_autoptr(GString) portable = g_string_new(text);
    if (g_path_is_absolute(site))
        g_string_replace(portable, site, ".", 0);
    return secrets_remove(portable->str + (g_str_has_prefix(portable->str, "./") ? 2 : 0));
}

static void append_value(GString *out, const config_setting_t *value, const char *site);

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* NOLINTNEXTLINE(misc-no-recursion): the categories bound the depth */
static void append_group(GString *out, const config_setting_t *group, const char *site)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const config_setting_t *member;
    for (unsigned i = 0; (member = config_setting_get_elem(group, i)); i++)
        if (!g_strv_contains(each_machines_own, config_setting_name(member)))
            g_ptr_array_add(names, config_setting_name(member));
    g_ptr_array_sort(names, compare_texts);
    for (guint i = 0; i < names->len; i++) {
        g_string_append_printf(out, "%s=", (const char *)names->pdata[i]);
        append_value(out, config_setting_get_member(group, names->pdata[i]), site);
        g_string_append_c(out, ';');
    }
}

/* A list of one comes out as its item does. NOLINTNEXTLINE(misc-no-recursion) */
static void append_list(GString *out, const config_setting_t *list, const char *site)
{
    const char *before = NULL;
    const config_setting_t *item;
    for (unsigned i = 0; (item = config_setting_get_elem(list, i)); i++) {
        if (!before || !secrets_follow(before))
            append_value(out, item, site);
        before = config_setting_get_string(item);
        if (g_strcmp0(config_setting_name(list), "action") == 0 && g_strcmp0(before, "backup") == 0)
            return; /* the rest says where to, and how many to keep */
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void append_value(GString *out, const config_setting_t *value, const char *site)
{
    const char *text = config_setting_get_string(value);
    if (config_setting_is_group(value)) {
        append_group(out, value, site);
    } else if (config_setting_is_list(value)) {
        append_list(out, value, site);
    } else if (text) {
        g_autofree char *portable = digests_portable(text, site);
        member_append_text(out, portable);
    } else {
        g_string_append_printf(out, "%a,%d,", config_setting_get_float(value),
                               config_setting_get_bool(value));
    }
}

static void add_digest(json_object *digests, const char *name, const char *text)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    digest[DIGEST_LENGTH] = '\0';
    member_add_text(digests, name, digest);
}

static void add_value(json_object *digests, const char *name, const config_setting_t *value,
                      const char *site)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_value(text, value, site);
    if (text->len > 0)
        add_digest(digests, name, text->str);
}

/* A text file's entry is its name alone. */
static void add_entry(json_object *digests, const char *noun, const config_setting_t *entry,
                      const char *site)
{
    const char *own = config_setting_get_string(entry);
    config_setting_lookup_string(entry, noun, &own);
    g_autofree char *name = digests_name(noun, own);
    add_value(digests, name, entry, site);
}

static void add_setting(json_object *digests, const config_setting_t *value, const char *site)
{
    const char *setting = config_setting_name(value);
    const char *noun = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        if (g_str_equal(setting, lists[i].category))
            noun = lists[i].noun;
    if (noun && config_setting_is_list(value)) {
        for (int i = 0; i < config_setting_length(value); i++)
            add_entry(digests, noun, config_setting_get_elem(value, (unsigned)i), site);
    } else if (noun) {
        add_entry(digests, noun, value, site);
    } else if (!g_strv_contains(each_machines_own, setting) && !g_str_equal(setting, "layouts")) {
        g_autofree char *name = g_strconcat("the setting ", setting, NULL);
        add_value(digests, name, value, site);
    }
}

json_object *digests_make(const config_setting_t *root, const struct refdata *refdata,
                          const char *site)
{
    json_object *digests = json_object_new_object();
    for (int i = 0; i < config_setting_length(root); i++)
        add_setting(digests, config_setting_get_elem(root, (unsigned)i), site);
    /* As they were read, since their fields may be in other files. */
    for (guint i = 0; i < refdata->layouts->len; i++) {
        const struct layout *layout = refdata->layouts->pdata[i];
        g_autoptr(json_object) object = layout_to_json(layout);
        g_autofree char *name = digests_name("layout", layout->name);
        add_digest(digests, name, member_line(object));
    }
    return digests;
}
