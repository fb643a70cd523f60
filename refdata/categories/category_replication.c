/* The site setting `replication`. */
#include "refdata/categories/categories.h"
#include "refdata/categories/setting.h"
#include "refdata/syntax/limits.h"
#include "txnlib/model/text.h"

#define REPLICATION(member) offsetof(struct replication_settings, member)
#define SHORTEST_TAKEOVER 0.5

/* It does not quote a wrong value, which may hold a password. */
static void read_database(const struct entry *entry, const struct setting *setting G_GNUC_UNUSED,
                          const config_setting_t *value, void *field)
{
    const char *text = value ? config_setting_get_string(value) : NULL;
    if (text && *text && text_is_valid(text, LIMIT_ADDRESS))
        *(char **)field = g_strdup(text);
    else if (value)
        entry_error(entry, value, "\"database\" must be one UTF-8 text in quotes, of 1 to %d bytes",
                    LIMIT_ADDRESS);
}

static void read_takeover_after(const struct entry *entry, const struct setting *setting,
                                const config_setting_t *value, void *field)
{
    double seconds = value ? config_setting_get_float(value) : 0;
    if (seconds > 0 && seconds < SHORTEST_TAKEOVER)
        entry_error(entry, value,
                    "\"takeover_after\" must be at least %g seconds, or 0 to leave a takeover to "
                    "an operator",
                    SHORTEST_TAKEOVER);
    else
        setting_seconds(entry, setting, value, field);
}

static const struct setting replication_settings[] = {
    {"database", read_database, REPLICATION(database), .required = true},
    {"name", setting_name, REPLICATION(name), .required = true},
    {"takeover_after", read_takeover_after, REPLICATION(takeover_after), .initial = 10,
     .most = LIMIT_SECONDS},
    {0},
};

void category_replication(const struct entry *entry, const struct setting *setting,
                          const config_setting_t *value, void *field)
{
    const struct entry group = {entry->reading, value, setting->name};
    if (value && config_setting_is_group(value))
        entry_read(&group, (const struct binding[]){{replication_settings, field}, {0}});
    else if (value)
        entry_error(entry, value,
                    "replication must be a group, as in { database = \"service=journal\"; name = "
                    "\"plant1\"; }");
}
