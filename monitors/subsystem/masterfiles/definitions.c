#include "monitors/subsystem/masterfiles/definitions.h"

#include "monitors/common/stored_definitions.h"
#include "monitors/subsystem/masterfiles/file_versions.h"
#include "txnlib/store/tables/master.h"
#include "txnlib/store/tables/table.h"

/* Changes what is in memory. It takes `definition`, which may be NULL. */
static void replace(struct site *site, const char *file, struct definition *definition)
{
    g_autoptr(Definition) old = (struct definition *)definitions_find(site, file);
    if (old && strcmp(old->file, file) != 0)
        old = NULL;
    for (guint i = 0; old && i < old->logical_files->len; i++) {
        const struct logical_file *logical = old->logical_files->pdata[i];
        if (definitions_find(site, logical->name) == old)
            g_hash_table_remove(site->definitions, logical->name);
    }
    if (old)
        g_hash_table_remove(site->definitions, file);
    if (!definition)
        return;
    g_hash_table_replace(site->definitions, definition->file, definition);
    for (guint i = 0; i < definition->logical_files->len; i++) {
        const struct logical_file *logical = definition->logical_files->pdata[i];
        g_hash_table_replace(site->definitions, logical->name, definition);
    }
}

bool definitions_open(struct site *site, GError **error)
{
    site->definitions = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) stored = stored_definitions_read(site->store, error);
    for (guint i = 0; stored && i < stored->len; i++) {
        struct definition *definition = g_steal_pointer(&stored->pdata[i]);
        replace(site, definition->file, definition);
    }
    return stored;
}

void definitions_close(struct site *site)
{
    g_autoptr(GPtrArray) all = definitions_all(site);
    g_ptr_array_set_free_func(all, (GDestroyNotify)definition_free);
    g_clear_pointer(&site->definitions, g_hash_table_unref);
}

void definitions_reread(struct site *site)
{
    g_autoptr(GError) error = NULL;
    definitions_close(site);
    if (!definitions_open(site, &error))
        store_panic(&site->store->panic, "%s", error->message);
    site->definitions_version++;
}

const struct definition *definitions_find(const struct site *site, const char *name)
{
    return site->definitions ? g_hash_table_lookup(site->definitions, name) : NULL;
}

static int compare_files(gconstpointer a, gconstpointer b)
{
    return strcmp((*(struct definition *const *)a)->file, (*(struct definition *const *)b)->file);
}

GPtrArray *definitions_all(const struct site *site)
{
    GPtrArray *all = g_ptr_array_new();
    if (!site->definitions)
        return all;
    GHashTableIter each;
    g_hash_table_iter_init(&each, site->definitions);
    for (gpointer name, definition; g_hash_table_iter_next(&each, &name, &definition);)
        if (name == ((struct definition *)definition)->file)
            g_ptr_array_add(all, definition);
    g_ptr_array_sort(all, compare_files);
    return all;
}

void definitions_put(struct site *site, const char *file, const struct definition *definition)
{
    g_autofree char *name = g_strdup(file); /* which may be the old definition's */
    const struct definition *former = definitions_find(site, name);
    g_auto(GStrv) written = master_files(site->store);
    if (stored_definitions_write(site->store, name, definition) &&
        g_strv_contains((const char *const *)written, name))
        file_versions_add(site->store, name,
                          former && strcmp(former->file, name) == 0 ? former : NULL);
    replace(site, name, definition ? definition_copy(definition) : NULL);
    site->definitions_version++;
}
