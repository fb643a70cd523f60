#include "monitors/subsystem/masterfiles/masterfiles.h"

#include "monitors/common/variables.h"
#include "monitors/subsystem/masterfiles/definitions.h"
#include "txnlib/store/tables/master.h"

/* "uses/PROGRAM/FILE" is a number, the mode. */
#define USES_PREFIX "uses/"
/* "done/PROGRAM/TYPE" marks a type of which the program has done a transaction. */
#define DONE_PREFIX "done/"
/* Marks each file whose writers are all known. A store of format 1 kept no note of them. */
#define KNOWN_WRITERS_PREFIX "writers/"

GStrv masterfiles_unwanted(struct store *store)
{
    return store_variable_names(store, MASTERFILES_UNWANTED_PREFIX);
}

bool masterfiles_is_unwanted(struct store *store, const char *file)
{
    g_autofree char *name = g_strconcat(MASTERFILES_UNWANTED_PREFIX, file, NULL);
    return store_number(store, name) != 0;
}

void masterfiles_set_unwanted(struct store *store, const char *file, bool is_unwanted)
{
    g_autofree char *name = g_strconcat(MASTERFILES_UNWANTED_PREFIX, file, NULL);
    store_change_variable(store, name, is_unwanted ? "1" : NULL);
}

GPtrArray *masterfiles_names(const struct site *site)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) written = master_files(site->store);
    for (char **name = written; *name; name++)
        if (!masterfiles_is_unwanted(site->store, *name))
            g_ptr_array_add(names, g_strdup(*name));
    for (char **name = site->refdata->master_files; name && *name; name++) {
        g_autofree char *upper = g_ascii_strup(*name, -1);
        bool is_in_force = definitions_find(site, upper) || !refdata_file(site->refdata, upper);
        if (is_in_force && !g_strv_contains((const char *const *)written, upper))
            g_ptr_array_add(names, g_steal_pointer(&upper));
    }
    return names;
}

void masterfiles_note_promised(const struct site *site)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (char **name = site->refdata->master_files; name && *name; name++) {
        g_autofree char *upper = g_ascii_strup(*name, -1);
        if (!refdata_file(site->refdata, upper))
            g_string_append_printf(lines, "%s%s", lines->len ? "\n" : "", upper);
    }
    store_change_variable(site->store, PROMISED_FILES_VARIABLE, lines->str);
}

bool masterfiles_exists(struct store *store, const char *file)
{
    g_auto(GStrv) files = master_files(store);
    return g_strv_contains((const char *const *)files, file);
}

static char *uses_prefix(const struct program *program)
{
    g_autofree char *name = site_variable_name(USES_PREFIX, program->name);
    return g_strconcat(name, "/", NULL);
}

GHashTable *masterfiles_uses(struct store *store, const struct program *program)
{
    GHashTable *uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *prefix = uses_prefix(program);
    g_auto(GStrv) files = store_variable_names(store, prefix);
    for (char **file = files; *file; file++) {
        g_autofree char *name = g_strconcat(prefix, *file, NULL);
        bool only_reads = store_number(store, name) == LOCK_SHARED;
        g_hash_table_insert(uses, g_strdup(*file),
                            GINT_TO_POINTER(only_reads ? LOCK_SHARED : LOCK_EXCLUSIVE));
    }
    return uses;
}

void masterfiles_prepare_write(struct store *store, const char *file)
{
    g_autofree char *name = g_strconcat(KNOWN_WRITERS_PREFIX, file, NULL);
    if (!masterfiles_exists(store, file))
        store_set_number(store, name, 1);
}

void masterfiles_note_use(struct store *store, const struct program *program, GHashTable *uses,
                          const char *file, enum lock_mode mode)
{
    if (mode == LOCK_EXCLUSIVE)
        masterfiles_prepare_write(store, file);
    g_autofree char *prefix = uses_prefix(program);
    g_autofree char *name = g_strconcat(prefix, file, NULL);
    store_set_number(store, name, mode);
    g_hash_table_insert(uses, g_strdup(file), GINT_TO_POINTER(mode));
}

static char *done_name(const struct program *program, const char *type)
{
    g_autofree char *both = g_strconcat(program->name, "/", type, NULL);
    return site_variable_name(DONE_PREFIX, both);
}

bool masterfiles_knows_type(struct store *store, const struct program *program, const char *type)
{
    g_autofree char *name = done_name(program, type);
    return store_number(store, name) != 0;
}

void masterfiles_note_type(struct store *store, const struct program *program, const char *type)
{
    g_autofree char *name = done_name(program, type);
    store_set_number(store, name, 1);
}

enum lock_mode masterfiles_use(const struct program *program, GHashTable *uses, const char *file)
{
    if (g_strv_contains((const char *const *)program->reads, file))
        return LOCK_SHARED;
    if (g_strv_contains((const char *const *)program->writes, file))
        return LOCK_EXCLUSIVE;
    return uses ? (enum lock_mode)GPOINTER_TO_INT(g_hash_table_lookup(uses, file)) : LOCK_NONE;
}

bool masterfiles_has_writer(struct store *store, const struct program *program, GHashTable *uses,
                            const char *file)
{
    g_autofree char *name = g_strconcat(KNOWN_WRITERS_PREFIX, file, NULL);
    if (store_number(store, name))
        return masterfiles_use(program, uses, file) == LOCK_EXCLUSIVE;
    return program->kind != PROGRAM_COMMAND && program->kind != PROGRAM_REMOTE &&
           !g_strv_contains((const char *const *)program->reads, file);
}
