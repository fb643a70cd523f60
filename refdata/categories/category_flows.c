/* The category `flows`: each flow's steps, and the checks on their graph. */
#include "refdata/categories/categories.h"
#include "refdata/categories/setting.h"
#include "refdata/syntax/limits.h"
#include "refdata/syntax/suggest.h"
#include "txnlib/json/flow_condition.h"
#include "txnlib/model/text.h"

#define FLOW(member) offsetof(struct flow, member)
#define STEP(member) offsetof(struct flow_step, member)

/* One flow's steps, in the order of the file. */
struct graph {
    const struct entry *flow;
    unsigned count;
    struct node {
        struct flow_step *step;
        const config_setting_t *group;
        bool placed;
        bool follows[LIMIT_STEPS]; /* directly; once it is placed, also by way of others */
    } nodes[LIMIT_STEPS];
};

static json_object *new_wanted(const config_setting_t *value)
{
    const char *text = config_setting_get_string(value);
    if (text)
        return text_is_valid(text, LIMIT_REFDATA) ? json_object_new_string(text) : NULL;
    if (config_setting_type(value) == CONFIG_TYPE_BOOL)
        return json_object_new_boolean(config_setting_get_bool(value));
    return config_setting_type(value) == CONFIG_TYPE_FLOAT
               ? flow_condition_new_number(config_setting_get_float(value))
               : NULL;
}

static void read_when(const struct entry *entry, const struct setting *setting G_GNUC_UNUSED,
                      const config_setting_t *value, void *field)
{
    if (!value)
        return;
    if (!config_setting_is_group(value) || config_setting_length(value) == 0) {
        entry_error(entry, value,
                    "\"when\" must be a group of values, as in { approved = \"Y\"; }");
        return;
    }
    json_object *when = *(json_object **)field = json_object_new_object();
    const config_setting_t *test;
    for (unsigned i = 0; (test = config_setting_get_elem(value, i)); i++) {
        json_object *wanted = new_wanted(test);
        if (wanted)
            json_object_object_add(when, config_setting_name(test), wanted);
        else
            entry_error(entry, test,
                        "\"%s\" in \"when\" must be one value: UTF-8 text in quotes, true, false, "
                        "or a number of up to 15 digits",
                        config_setting_name(test));
    }
}

static const struct setting step_settings[] = {
    {"step", setting_name, STEP(name), .required = true},
    {"transaction", setting_name, STEP(type), .required = true},
    {"after", setting_names, .offset = STEP(after)},
    {"outputs", setting_field_names, .offset = STEP(outputs)},
    {"when", read_when, .offset = STEP(when)},
    {"undo", setting_name, .offset = STEP(undo)},
    {0},
};

static const struct program *find_program(const struct entry *entry, const char *setting,
                                          const char *type)
{
    const struct refdata *refdata = entry->reading->refdata;
    const struct program *program = type ? refdata_program_for_type(refdata, type) : NULL;
    if (type && !program) {
        g_autofree const char **types =
            (const char **)g_hash_table_get_keys_as_array(refdata->by_type, NULL);
        g_autofree char *hint = suggest_phrase(type, types);
        entry_error(entry, entry_value(entry, setting), "no program handles type \"%s\"%s", type,
                    hint);
    }
    return program;
}

static void check_types(const struct entry *entry, const struct flow_step *step)
{
    const struct program *program = find_program(entry, "transaction", step->type);
    if (find_program(entry, "undo", step->undo) && program &&
        text_same_name(step->undo, step->type))
        entry_warning(entry, entry_value(entry, "undo"),
                      "its undo would run %s a second time; give the undo a type of its own",
                      step->type);
    if (program && program->kind == PROGRAM_COMMAND && *step->outputs)
        entry_warning(entry, entry_value(entry, "outputs"),
                      "it will fail, because %s is a command, which gives no outputs; make it a "
                      "coprocess or a module",
                      program->name);
}

static void read_step(const struct entry *entry, void *context)
{
    struct graph *graph = context;
    g_autofree char *kind = g_strconcat("step of ", graph->flow->subject, NULL);
    struct flow_step *step = g_new0(struct flow_step, 1);
    entry_read(entry, (const struct binding[]){{step_settings, step}, {0}});
    step->after = step->after ? step->after : g_new0(char *, 1);
    check_types(entry, step);
    if (entry_claim(entry, entry_value(entry, "step"), kind, step->name))
        graph->nodes[graph->count++] = (struct node){.step = step, .group = entry->group};
    else
        flow_free_step(step);
}

static void read_steps(const struct entry *entry, const struct setting *setting G_GNUC_UNUSED,
                       const config_setting_t *value, void *graph)
{
    static const struct category steps = {"step", "step", LIMIT_STEPS, read_step};
    entry_read_list(entry, value, &steps, graph);
    if (value && config_setting_is_list(value) && config_setting_length(value) == 0)
        entry_error(entry, value, "\"steps\" must not be empty");
}

static const config_setting_t *value_of(const struct node *node, const char *name)
{
    return config_setting_get_member(node->group, name);
}

static void link_step(const struct graph *graph, struct node *node)
{
    const char *names[LIMIT_STEPS + 1] = {0};
    for (unsigned i = 0; i < graph->count; i++)
        names[i] = graph->nodes[i].step->name;
    for (char **name = node->step->after; *name; name++) {
        unsigned i = 0;
        while (names[i] && !text_same_name(names[i], *name))
            i++;
        if (names[i]) {
            node->follows[i] = true;
            continue;
        }
        g_autofree char *hint = suggest_phrase(*name, names);
        entry_error(graph->flow, value_of(node, "after"), "step %s is after unknown step \"%s\"%s",
                    node->step->name, *name, hint);
    }
}

/* The first step that it waits for and that has no place yet, or the count if there is none. */
static unsigned first_unplaced(const struct graph *graph, const struct node *node)
{
    unsigned i = 0;
    while (i < graph->count && (!node->follows[i] || graph->nodes[i].placed))
        i++;
    return i;
}

/* Places the first step that can go next, so that an order which works is kept. */
static bool place_next(struct graph *graph, struct flow *flow)
{
    for (struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (node->placed || first_unplaced(graph, node) < graph->count)
            continue;
        for (unsigned i = 0; i < graph->count; i++)
            for (unsigned j = 0; node->follows[i] && j < graph->count; j++)
                node->follows[j] |= graph->nodes[i].follows[j];
        node->placed = true;
        g_ptr_array_add(flow->steps, node->step);
        return true;
    }
    return false;
}

/* Each step without a place waits for another such, so a long enough walk ends up on a cycle. */
static void report_cycle(const struct graph *graph, const struct node *node)
{
    for (unsigned i = 0; i < graph->count; i++)
        node = &graph->nodes[first_unplaced(graph, node)];
    g_autoptr(GString) path = g_string_new(node->step->name);
    const struct node *at = node;
    do {
        at = &graph->nodes[first_unplaced(graph, at)];
        g_string_append_printf(path, " after %s", at->step->name);
    } while (at != node);
    entry_error(graph->flow, value_of(node, "after"), "its steps form a cycle: %s", path->str);
}

static bool has_name(char *const *names, const char *name)
{
    while (*names && !text_same_name(*names, name))
        names++;
    return *names != NULL;
}

/* Otherwise the one that happened to be quicker would decide whether the step runs. */
static void check_when(const struct graph *graph, const struct node *node,
                       const struct node *beside)
{
    if (!node->step->when)
        return;
    json_object_iter test;
    json_object_object_foreachC(node->step->when, test)
    {
        if (has_name(beside->step->outputs, test.key))
            entry_error(graph->flow, value_of(node, "when"),
                        "step %s tests \"%s\", which step %s may not have given yet; add \"%s\" to "
                        "its \"after\"",
                        node->step->name, test.key, beside->step->name, beside->step->name);
    }
}

static void check_side_by_side(const struct graph *graph, unsigned first, unsigned second)
{
    const struct node *a = &graph->nodes[first];
    const struct node *b = &graph->nodes[second];
    if (a->follows[second] || b->follows[first])
        return;
    check_when(graph, a, b);
    check_when(graph, b, a);
    if (!*b->step->outputs || flow_condition_excludes(a->step->when, b->step->when))
        return;
    for (char **name = b->step->outputs; *name; name++)
        if (has_name(a->step->outputs, *name))
            entry_error(graph->flow, value_of(b, "outputs"),
                        "steps %s and %s both declare the output \"%s\", and neither is after the "
                        "other",
                        a->step->name, b->step->name, *name);
}

static bool is_given_to(const struct graph *graph, const struct node *node, const char *field)
{
    for (unsigned i = 0; i < graph->count; i++)
        if (node->follows[i] && has_name(graph->nodes[i].step->outputs, field))
            return true;
    return false;
}

static void add_fields(const struct graph *graph, const struct node *node, bool of_undo,
                       GPtrArray *fields)
{
    const char *type = of_undo ? node->step->undo : node->step->type;
    const struct program *program =
        type ? refdata_program_for_type(graph->flow->reading->refdata, type) : NULL;
    for (char **field = program ? program->fields : NULL; field && *field; field++)
        if (!is_given_to(graph, node, *field) && !has_name((char **)fields->pdata, *field) &&
            !(of_undo && has_name(node->step->outputs, *field)))
            g_ptr_array_insert(fields, (gint)fields->len - 1, g_strdup(*field));
}

static GStrv list_fields(const struct graph *graph)
{
    GPtrArray *fields = g_ptr_array_new();
    g_ptr_array_add(fields, NULL);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (node->step->when)
            continue;
        add_fields(graph, node, false, fields);
        add_fields(graph, node, true, fields);
    }
    return (GStrv)g_ptr_array_free(fields, false);
}

/* The flow takes every step, whatever is wrong. */
static void arrange(struct graph *graph, struct flow *flow)
{
    unsigned outputs = 0;
    for (unsigned i = 0; i < graph->count; i++) {
        link_step(graph, &graph->nodes[i]);
        outputs += g_strv_length(graph->nodes[i].step->outputs);
    }
    while (place_next(graph, flow))
        continue;
    const struct node *unplaced = NULL;
    for (unsigned i = 0; i < graph->count; i++) {
        if (!graph->nodes[i].placed) {
            unplaced = &graph->nodes[i];
            g_ptr_array_add(flow->steps, unplaced->step);
        }
    }
    if (unplaced) {
        report_cycle(graph, unplaced);
    } else if (outputs > LIMIT_FIELDS) {
        entry_error(graph->flow, NULL, "its steps declare %u outputs, and the limit is %d", outputs,
                    LIMIT_FIELDS);
    } else {
        for (unsigned second = 1; second < graph->count; second++)
            for (unsigned first = 0; first < second; first++)
                check_side_by_side(graph, first, second);
        flow->fields = list_fields(graph);
    }
}

static void read_flow(const struct entry *entry, void *context G_GNUC_UNUSED)
{
    static const struct setting flow_settings[] = {
        {"flow", setting_name, FLOW(name), .required = true},
        {"description", setting_label, .offset = FLOW(description)},
        {0},
    };
    static const struct setting graph_settings[] = {{"steps", read_steps, .required = true}, {0}};
    g_autofree struct graph *graph = g_new0(struct graph, 1);
    struct flow *flow = g_new0(struct flow, 1);
    graph->flow = entry;
    flow->steps = g_ptr_array_new_with_free_func((GDestroyNotify)flow_free_step);
    entry_read(entry,
               (const struct binding[]){{flow_settings, flow}, {graph_settings, graph}, {0}});
    arrange(graph, flow);
    if (entry_claim(entry, entry_value(entry, "flow"), "transaction type", flow->name))
        g_ptr_array_add(entry->reading->refdata->flows, flow);
    else
        flow_free(flow);
}

void category_flows(const struct entry *entry, const struct setting *setting G_GNUC_UNUSED,
                    const config_setting_t *value, void *field G_GNUC_UNUSED)
{
    static const struct category flows = {"flow", "flow", LIMIT_ENTRIES, read_flow};
    entry_read_list(entry, value, &flows, NULL);
}
