/* The category `lines`: persistent lines to a NATS server. */
#include "refdata/categories/categories.h"
#include "refdata/categories/connector.h"
#include "refdata/categories/line_stream.h"
#include "refdata/syntax/limits.h"
#include "txnlib/model/text.h"

static const struct setting settings[] = {
    {"url", connector_addresses, .required = true},
    {"subject", connector_label, .required = true},
    {"transactions", connector_types, .least = 1},
    {"claims", connector_types, .least = 1},
    {"credentials", .read = connector_file},
    {"tls", .read = connector_flag},
    {"tls_ca", .read = connector_file},
    {"tls_certificate", .read = connector_file},
    {"tls_key", .read = connector_file},
    {"stream", .read = connector_label},
    {"partitions", connector_count, .least = 1, .most = LIMIT_PARTITIONS},
    {"take", .read = line_stream_take},
    {"replicas", connector_count, .initial = 3, .least = 1, .most = LIMIT_REPLICAS},
    {0},
};

static void check_subject(const struct entry *entry, const struct service_settings *line)
{
    const char *subject = connector_value(line, "subject");
    if (subject && !g_regex_match_simple("^[^\\s.*>]+(\\.[^\\s.*>]+)*\\z", subject, 0, 0))
        entry_error(entry, entry_value(entry, "subject"),
                    "\"subject\" must be words with dots between them, and no blank, * or >");
}

static void check_certificate(const struct entry *entry)
{
    const config_setting_t *certificate = entry_value(entry, "tls_certificate");
    const config_setting_t *key = entry_value(entry, "tls_key");
    if (!certificate != !key)
        entry_error(entry, certificate ? certificate : key,
                    "give both \"tls_certificate\" and \"tls_key\", or neither");
}

static bool has_type(char **types, const char *type)
{
    while (*types && !text_same_name(*types, type))
        types++;
    return *types != NULL;
}

/* A claim gives its program's next transaction of any type, so the line needs them all. */
static void check_claims(const struct entry *entry, const struct service_settings *line)
{
    const struct refdata *refdata = entry->reading->refdata;
    const config_setting_t *value = entry_value(entry, "claims");
    if (!value && !entry_value(entry, "transactions"))
        entry_error(entry, NULL, "give \"transactions\", \"claims\" or both");
    char **types = g_hash_table_lookup(line->values, "claims");
    for (char **type = types; type && *type; type++) {
        const struct program *program = refdata_program_for_type(refdata, *type);
        if (program ? program->kind != PROGRAM_REMOTE : refdata_flow(refdata, *type) != NULL) {
            entry_error(entry, value, "\"claims\" has %s, which is no remote program's type",
                        *type);
            continue;
        }
        for (char **other = program ? program->types : NULL; other && *other; other++)
            if (!has_type(types, *other))
                entry_error(entry, value, "\"claims\" has %s, so it needs %s of the same program",
                            *type, *other);
    }
}

/* An item that both lines have in a setting, or NULL. */
static const char *find_shared(const struct service_settings *a, const struct service_settings *b,
                               const char *setting)
{
    const char *const *others = g_hash_table_lookup(b->values, setting);
    for (char **item = g_hash_table_lookup(a->values, setting); others && item && *item; item++)
        if (g_strv_contains(others, *item))
            return *item;
    return NULL;
}

static bool differ(const struct service_settings *a, const struct service_settings *b,
                   const char *setting)
{
    return g_strcmp0(connector_value(a, setting), connector_value(b, setting)) != 0;
}

/* Another address or login may lead to other servers, or another account, where all is apart. */
static void report_overlap(const struct entry *entry, const struct service_settings *line,
                           const struct service_settings *other, const char *setting,
                           const char *what)
{
    if (find_shared(line, other, "url") && !differ(line, other, "credentials") &&
        !differ(line, other, "tls_certificate"))
        entry_error(entry, entry_value(entry, setting),
                    "line %s has %s too, on the same server; give it to only one", other->name,
                    what);
    else
        entry_warning(entry, entry_value(entry, setting),
                      "line %s has %s too, which is right only in another cluster or account",
                      other->name, what);
}

static void check_overlap(const struct entry *entry, const struct service_settings *line)
{
    const GPtrArray *services = entry->reading->refdata->services;
    for (guint i = 0; services->pdata[i] != line; i++) {
        const struct service_settings *other = services->pdata[i];
        if (!other->name || !g_str_equal(other->kind, line->kind))
            continue;
        if (find_shared(line, other, "subject"))
            report_overlap(entry, line, other, "subject", "this subject");
        const char *partition = find_shared(line, other, "take");
        if (partition && find_shared(line, other, "stream")) {
            g_autofree char *what = g_strdup_printf("partition %s of this stream", partition);
            report_overlap(entry, line, other, "take", what);
        }
    }
}

static void read_line(const struct entry *entry, void *context G_GNUC_UNUSED)
{
    static const struct connector_kind kind = {"line", "txnmon-line", "libnats-dev and libssl-dev",
                                               settings, .holds_purge = false};
    struct service_settings *line = connector_read(entry, &kind);
    check_subject(entry, line);
    check_certificate(entry);
    check_claims(entry, line);
    line_stream_check(entry, line);
    check_overlap(entry, line);
}

void category_lines(const struct entry *entry, const struct setting *setting G_GNUC_UNUSED,
                    const config_setting_t *value, void *field G_GNUC_UNUSED)
{
    static const struct category lines = {"line", "line", LIMIT_SERVICES, read_line};
    entry_read_list(entry, value, &lines, NULL);
}
