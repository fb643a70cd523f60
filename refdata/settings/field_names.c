#include "refdata/settings/field_names.h"

#include "refdata/settings/names.h"
#include "refdata/syntax/suggest.h"

enum {
    MOST_LISTED = 8
};

static void add_all(GHashTable *set, GStrv names)
{
    for (; names && *names; names++)
        g_hash_table_add(set, *names);
}

static void add_fields(GHashTable *set, const struct program *program)
{
    add_all(set, program->fields);
    for (guint i = 0; program->layout && i < program->layout->fields->len; i++)
        if (layout_field_at(program->layout, i)->name)
            g_hash_table_add(set, layout_field_at(program->layout, i)->name);
}

static const struct flow_step *step_at(const struct flow *flow, guint index)
{
    return flow->steps->pdata[index];
}

static const struct program *undo_of(const struct refdata *refdata, const struct flow_step *step)
{
    return step->undo ? refdata_program_for_type(refdata, step->undo) : NULL;
}

static void add_step(GHashTable *set, const struct refdata *refdata, const struct flow_step *step)
{
    const struct program *program = refdata_program_for_type(refdata, step->type);
    add_all(set, step->outputs);
    if (program)
        add_fields(set, program);
    if (undo_of(refdata, step))
        add_fields(set, undo_of(refdata, step));
    if (!step->when)
        return;
    json_object_iter test;
    json_object_object_foreachC(step->when, test)
    {
        g_hash_table_add(set, test.key);
    }
}

static bool has_step(const struct refdata *refdata, const struct flow *flow,
                     const struct program *program)
{
    for (guint i = 0; i < flow->steps->len; i++)
        if (refdata_program_for_type(refdata, step_at(flow, i)->type) == program ||
            undo_of(refdata, step_at(flow, i)) == program)
            return true;
    return false;
}

/* A scheduled job adds its due time, and a flow gives each step the fields of all the others. */
static GHashTable *meant_for_others(const struct refdata *refdata, const struct program *program)
{
    GHashTable *names = names_table_new(NULL);
    g_hash_table_add(names, (char *)"due");
    for (guint i = 0; i < refdata->flows->len; i++) {
        const struct flow *flow = refdata->flows->pdata[i];
        if (!has_step(refdata, flow, program))
            continue;
        for (guint j = 0; j < flow->steps->len; j++)
            add_step(names, refdata, step_at(flow, j));
    }
    return names;
}

static char *describe(const struct layout *layout, const char *name, const char *const *absent)
{
    const char *nearest = suggest_nearest(name, absent);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "layout %s has no field \"%s\"", layout->name, name);
    if (nearest)
        g_string_append_printf(text, " (did you mean \"%s\"?)", nearest);
    for (int i = 0; absent[i] && i <= MOST_LISTED; i++)
        g_string_append_printf(text, "%s%s", i == 0 ? ", and the record lacks " : ", ",
                               i < MOST_LISTED ? absent[i] : "...");
    g_string_append(text, "; correct the name, or give every field of the layout, even if empty");
    return g_string_free(text, FALSE);
}

/* `given` holds `names`, and any that a flow's steps are to add. */
static char *check(const struct refdata *refdata, const struct program *program, const char *names,
                   GHashTable *given)
{
    if (!program || !program->layout)
        return NULL;
    const struct layout *layout = program->layout;
    g_autoptr(GPtrArray) lacked = g_ptr_array_new();
    for (guint i = 0; i < layout->fields->len; i++) {
        char *name = layout_field_at(layout, i)->name;
        if (name && !g_hash_table_contains(given, name))
            g_ptr_array_add(lacked, name);
    }
    if (lacked->len == 0)
        return NULL;
    g_ptr_array_add(lacked, NULL);
    const char *const *absent = (const char *const *)lacked->pdata;

    g_autoptr(GHashTable) own = names_table_new(NULL);
    add_fields(own, program);
    g_autoptr(GHashTable) others = meant_for_others(refdata, program);
    const char *unknown = NULL;
    for (const char *name = names; *name; name += strlen(name) + 1) {
        if (g_hash_table_contains(own, name))
            continue;
        if (suggest_nearest(name, absent))
            return describe(layout, name, absent);
        if (!unknown && !g_hash_table_contains(others, name))
            unknown = name;
    }
    return unknown ? describe(layout, unknown, absent) : NULL;
}

char *field_names_check(const struct refdata *refdata, const char *type, const char *names)
{
    const struct program *program = refdata_program_for_type(refdata, type);
    if (program && !program->layout)
        return NULL;
    g_autoptr(GHashTable) given = names_table_new(NULL);
    for (const char *name = names; *name; name += strlen(name) + 1)
        g_hash_table_add(given, (char *)name);

    char *fault = check(refdata, program, names, given);
    const struct flow *flow = refdata_flow(refdata, type);
    for (guint i = 0; flow && !fault && i < flow->steps->len; i++) {
        const struct flow_step *step = step_at(flow, i);
        fault = check(refdata, refdata_program_for_type(refdata, step->type), names, given);
        add_all(given, step->outputs);
    }
    return fault;
}
