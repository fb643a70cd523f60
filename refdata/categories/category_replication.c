/* The site setting `replication`. */
#include "refdata/categories/categories.h"
#include "refdata/categories/setting.h"
#include "refdata/syntax/limits.h"

#define REPLICATION(member) offsetof(struct replication_settings, member)

static const struct setting replication_settings[] = {
    {"database", setting_label, .offset = REPLICATION(database)},
    {"name", setting_name, .offset = REPLICATION(name)},
    {"takeover_after", setting_seconds, REPLICATION(takeover_after), .initial = 10,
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
