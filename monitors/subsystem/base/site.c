#include "monitors/subsystem/base/site.h"

#include <inttypes.h>
#include <unistd.h>

#include "txnlib/system/site.h"

char *site_variable_name(const char *prefix, const char *name)
{
    g_autofree char *upper = g_ascii_strup(name, -1);
    return g_strconcat(prefix, upper, NULL);
}

static char *local_path(const char *name)
{
    return g_strconcat(SITE_STORE "/local-", name, NULL);
}

char *site_local_variable(const struct site *site, const char *name)
{
    if (!store_is_following(site->store))
        return store_variable(site->store, name);
    g_autofree char *path = local_path(name);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

void site_set_local_variable(const struct site *site, const char *name, const char *text)
{
    g_autofree char *path = local_path(name);
    g_autoptr(GError) error = NULL;
    if (!store_is_following(site->store))
        store_set_variable(site->store, name, text);
    else if (!text)
        unlink(path);
    else if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
                                       &error))
        log_event(site->log, LOG_SUBSYSTEM, 0, "cannot keep a note: %s", error->message);
}

void site_set_local_number(const struct site *site, const char *name, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    site_set_local_variable(site, name, text);
}

int64_t site_greatest_number(const struct site *site, const char *name)
{
    g_autofree char *text = site_local_variable(site, name);
    int64_t local = text ? g_ascii_strtoll(text, NULL, 10) : 0;
    int64_t stored = store_number(site->store, name);
    return MAX(local, stored);
}

json_object *site_json_variable(struct store *store, const char *name)
{
    g_autofree char *text = store_variable(store, name);
    return text ? json_tokener_parse(text) : NULL;
}
