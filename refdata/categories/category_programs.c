/* The category `N37`, and what its programs share with single-transaction monitors. */
#include <sysexits.h>

#include "refdata/categories/assign.h"
#include "refdata/categories/categories.h"
#include "refdata/categories/executable.h"
#include "refdata/categories/setting.h"
#include "refdata/syntax/limits.h"
#include "refdata/syntax/suggest.h"
#include "txnlib/model/text.h"
#include "txnlib/model/transaction.h"

enum {
    LAST_OWN_STATUS = 125 /* of a command */
};

#define PROGRAM(member) offsetof(struct program, member)

/* Reads `module`, `coprocess` or `command`. Its field is the whole program. */
static void read_handler(const struct entry *entry, const struct setting *setting,
                         const config_setting_t *value, void *field)
{
    struct program *program = field;
    g_auto(GStrv) arguments = NULL;
    setting_arguments(entry, setting, value, &arguments);
    if (!arguments || program->arguments)
        return;
    while (strcmp(program_kind_names[program->kind], setting->name) != 0)
        program->kind++;
    if (program->kind == PROGRAM_MODULE && arguments[1])
        entry_error(entry, value, "\"module\" must be one path; pass values in \"environment\"");
    program->arguments = g_steal_pointer(&arguments);
}

/* Its field is the whole program too. */
static void read_remote(const struct entry *entry, const struct setting *setting,
                        const config_setting_t *value, void *field)
{
    struct program *program = field;
    bool is_remote = false;
    setting_flag(entry, setting, value, &is_remote);
    if (is_remote && !program->arguments) {
        program->kind = PROGRAM_REMOTE;
        program->arguments = g_new0(char *, 1);
    }
}

static void read_layout(const struct entry *entry, const struct setting *setting,
                        const config_setting_t *value, void *field)
{
    const struct refdata *refdata = entry->reading->refdata;
    g_autofree char *name = NULL;
    setting_name(entry, setting, value, &name);
    if (!name)
        return;
    const struct layout *layout = refdata_layout(refdata, name);
    if (layout) {
        *(struct layout **)field = layout_copy(layout);
        if (entry_value(entry, "command") && layout_doubt(layout, false))
            entry_error(entry, value, "%s", layout->doubt);
        return;
    }
    g_autofree char *hint = refdata_suggest_layout(refdata, name);
    entry_error(entry, value, "layout \"%s\" is not in layouts%s", name, hint);
}

static void read_record_encoding(const struct entry *entry, const struct setting *setting,
                                 const config_setting_t *value, void *field)
{
    char **name = field;
    setting_name(entry, setting, value, name);
    if (*name && !text_same_name(*name, "UTF-8") &&
        !program_charset(*name, &(struct layout_charset){0}))
        entry_error(entry, value,
                    "\"record_encoding\" must be \"UTF-8\", or extend ASCII with one byte for each "
                    "character, as \"ISO-8859-1\" does");
}

static void check_master_file(const struct entry *entry, const config_setting_t *value,
                              const char *name)
{
    const char *const *listed = (const char *const *)entry->reading->refdata->master_files;
    if (!listed)
        return;
    for (const char *const *file = listed; *file; file++)
        if (text_same_name(*file, name))
            return;
    g_autofree char *hint = suggest_phrase(name, listed);
    entry_error(entry, value, "\"%s\" names \"%s\", which is not in master_files%s",
                config_setting_name(value), name, hint);
}

static void read_master_files(const struct entry *entry, const struct setting *setting,
                              const config_setting_t *value, void *field)
{
    g_auto(GStrv) names = NULL;
    setting_names(entry, setting, value, &names);
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    for (char **name = names; name && *name; name++) {
        check_master_file(entry, value, *name);
        g_autofree char *file = g_ascii_strup(*name, -1);
        g_strv_builder_add(files, file);
    }
    *(GStrv *)field = g_strv_builder_end(files);
}

static const char *const after_crash[] = {"retry", "hold", NULL};
static const char *const on_failure[] = {"block", "continue", NULL};

const struct setting category_programs_settings[] = {
    {"module", read_handler, .offset = 0},
    {"coprocess", read_handler, .offset = 0},
    {"command", read_handler, .offset = 0},
    {"remote", read_remote, .offset = 0},
    {"claim_group", setting_group, .offset = PROGRAM(claim_gid)},
    {"max_wait", setting_seconds, PROGRAM(max_wait), .most = LIMIT_SECONDS},
    {"main", setting_flag, PROGRAM(main), .initial = false},
    {"max_return_code", setting_count, PROGRAM(max_return_code), .most = LIMIT_RETURN_CODE},
    {"rejected_status", setting_count, PROGRAM(rejected_status), .least = 1,
     .most = LIMIT_RETURN_CODE},
    {"layout", read_layout, .offset = PROGRAM(layout)},
    {"assign", assign_read, .offset = 0},
    {"record_encoding", read_record_encoding, .offset = PROGRAM(record_encoding)},
    {"fields", setting_field_names, .offset = PROGRAM(fields)},
    {"environment", setting_environment, .offset = PROGRAM(environment)},
    {"timeout", setting_seconds, PROGRAM(timeout), .initial = 3600, .least = 0.001,
     .most = LIMIT_SECONDS},
    {"reads", read_master_files, .offset = PROGRAM(reads)},
    {"writes", read_master_files, .offset = PROGRAM(writes)},
    {"lock_wait", setting_seconds, PROGRAM(lock_wait), .initial = 3600, .least = 0.001,
     .most = LIMIT_SECONDS},
    {"priority", setting_count, PROGRAM(priority), .initial = PRIORITY_DEFAULT,
     .least = PRIORITY_FIRST, .most = PRIORITY_LAST},
    {"max_rate", setting_rate, PROGRAM(max_rate), .least = 0.000001, .most = 1000000},
    {"expires", setting_seconds, PROGRAM(expires), .least = 0.001, .most = LIMIT_SECONDS},
    {"retries", setting_count, PROGRAM(retries), .initial = 10, .most = LIMIT_RETRIES},
    {"retry_delay", setting_seconds, PROGRAM(retry_delay), .initial = 1, .most = LIMIT_SECONDS},
    {"retry_max_delay", setting_seconds, PROGRAM(retry_max_delay), .initial = 300,
     .most = LIMIT_SECONDS},
    {"after_crash", setting_either, PROGRAM(hold_after_crash), .choices = after_crash},
    {"input_only", setting_flag, PROGRAM(input_only), .initial = false},
    {"on_failure", setting_either, PROGRAM(continue_on_failure), .choices = on_failure},
    {0},
};

static const struct setting n37_settings[] = {
    {"program", setting_name, PROGRAM(name), .required = true},
    {"transactions", setting_names, PROGRAM(types), .required = true, .least = 1},
    {"description", setting_label, .offset = PROGRAM(description)},
    {"queue", setting_name, .offset = PROGRAM(queue)},
    {"dedicated", setting_flag, PROGRAM(dedicated), .initial = false},
    {0},
};

static void check_one_handler(const struct entry *entry)
{
    const char *first = NULL;
    for (const char *const *kind = program_kind_names; *kind; kind++) {
        const config_setting_t *value = entry_value(entry, *kind);
        if (value && config_setting_type(value) == CONFIG_TYPE_BOOL &&
            g_str_equal(*kind, "remote") && !config_setting_get_bool(value))
            continue;
        if (value && first)
            entry_error(entry, value, "it has both \"%s\" and \"%s\"; keep one", first, *kind);
        else if (value)
            first = *kind;
    }
    const config_setting_t *value;
    for (unsigned i = 0; !first && (value = config_setting_get_elem(entry->group, i)); i++)
        if (value != entry_value(entry, "remote"))
            first = suggest_nearest(config_setting_name(value), program_kind_names); /* reported */
    if (!first)
        entry_error(entry, NULL, "it needs one of \"module\", \"coprocess\" and \"command\"");
}

static void check_retry_delays(const struct entry *entry, struct program *program)
{
    const config_setting_t *most = entry_value(entry, "retry_max_delay");
    if (program->retry_delay <= program->retry_max_delay)
        return;
    if (!most)
        program->retry_max_delay = program->retry_delay;
    else if (entry_value(entry, "retry_delay"))
        entry_warning(entry, most,
                      "\"retry_delay\" is cut to \"retry_max_delay\", which is shorter");
}

static void refuse_lock_settings(const struct entry *entry)
{
    static const char *const names[] = {"reads", "writes", "lock_wait", NULL};
    for (const char *const *name = names; *name; name++)
        if (entry_value(entry, *name))
            entry_error(entry, entry_value(entry, *name),
                        "a command cannot use master files, so \"%s\" has no effect; "
                        "remove it, or make the program a coprocess or a module",
                        *name);
}

static void check_remote(const struct entry *entry, struct program *program)
{
    static const char *const of_handlers[] = {"reads",       "writes",          "lock_wait",
                                              "environment", "timeout",         "input_only",
                                              "dedicated",   "record_encoding", NULL};
    static const char *const own[] = {"claim_group", "max_wait", NULL};
    bool is_remote = program->kind == PROGRAM_REMOTE;
    for (const char *const *name = is_remote ? of_handlers : own; *name; name++)
        if (entry_value(entry, *name))
            entry_error(entry, entry_value(entry, *name),
                        is_remote ? "a remote program has no handler here, so \"%s\" has no "
                                    "effect; remove it"
                                  : "\"%s\" is for a program with remote = true; remove it",
                        *name);
    if (!entry_value(entry, "claim_group"))
        program->claim_gid = -1;
    else
        g_array_append_val(entry->reading->refdata->claim_gids, program->claim_gid);
    program->dedicated &= !is_remote;
}

static void check_reads_and_writes(const struct entry *entry, const struct program *program)
{
    for (char **file = program->writes; file && *file && program->reads; file++)
        if (g_strv_contains((const char *const *)program->reads, *file))
            entry_error(entry, entry_value(entry, "writes"),
                        "\"%s\" is in both \"reads\" and \"writes\"; take it out of \"reads\", "
                        "which is for files that are never written",
                        *file);
}

static void check_main(const struct entry *entry, struct program *program)
{
    if (!program->main && entry_value(entry, "max_return_code"))
        entry_error(entry, entry_value(entry, "max_return_code"),
                    "\"max_return_code\" is for a COBOL program with main = true; set that, or "
                    "remove it");
    if (!program->main)
        return;
    if (program->kind != PROGRAM_MODULE)
        entry_error(entry, entry_value(entry, "main"),
                    "\"main\" is for a COBOL module, and this is a %s; build the program with "
                    "txnmon-cobc, and name it in \"module\"",
                    program_kind_names[program->kind]);
    if (program->dedicated && entry_value(entry, "dedicated"))
        entry_warning(entry, entry_value(entry, "dedicated"),
                      "a main program starts afresh for each transaction, so \"dedicated\" has "
                      "no effect; remove it");
    program->dedicated = false;
    if (!program->record_encoding)
        program->record_encoding = g_strdup(PROGRAM_FILE_ENCODING);
    if (!entry_value(entry, "timeout"))
        program->timeout = 0;
}

static void check_rejected_status(const struct entry *entry, const struct program *program)
{
    unsigned status = program->rejected_status;
    const char *fault = NULL;
    if (status == 0)
        return;
    if (program->kind != PROGRAM_COMMAND && !program->main)
        fault = "is for a command or a COBOL main program; have this handler give the outcome "
                "rejected, and remove it";
    else if (program->main && status <= program->max_return_code)
        fault = "must be above \"max_return_code\", up to which a return code means done";
    else if (!program->main && status == EX_TEMPFAIL)
        fault = "cannot be 75, which asks for a retry; choose another status";
    else if (!program->main && status > LAST_OWN_STATUS)
        fault = "must be 125 at most; with a higher status, a shell says that a program could not "
                "be run or was killed";
    if (fault)
        entry_error(entry, entry_value(entry, "rejected_status"), "\"rejected_status\" %s", fault);
}

static void add_types(const struct entry *entry, struct program *program,
                      const config_setting_t *value)
{
    GHashTable *by_type = entry->reading->refdata->by_type;
    for (char **type = program->types; type && *type; type++) {
        if (!entry_claim(entry, value, "transaction type", *type))
            continue;
        if (g_hash_table_size(by_type) == LIMIT_TYPES)
            entry_error(entry, value, "\"%s\" is past the limit of %d transaction types", *type,
                        LIMIT_TYPES);
        g_hash_table_insert(by_type, *type, program);
    }
}

void category_programs_add(const struct entry *entry, struct program *program,
                           const char *types_setting)
{
    struct refdata *refdata = entry->reading->refdata;
    check_one_handler(entry);
    /* All that a command does is outside the store, so a rerun would repeat it. */
    if (program->kind == PROGRAM_COMMAND && !entry_value(entry, "after_crash"))
        program->hold_after_crash = true;
    program->hold_after_effect =
        program->kind == PROGRAM_MODULE && !entry_value(entry, "after_crash");
    check_main(entry, program);
    check_remote(entry, program);
    check_rejected_status(entry, program);
    if (program->kind == PROGRAM_COMMAND)
        refuse_lock_settings(entry);
    if (program->arguments && program->kind != PROGRAM_REMOTE)
        executable_check_handler(entry, program);
    if (program->arguments && program->kind == PROGRAM_MODULE)
        assign_compare_with_module(entry, program);
    check_retry_delays(entry, program);
    check_reads_and_writes(entry, program);
    add_types(entry, program, entry_value(entry, types_setting));
    program->master_files = g_strdupv(refdata->master_files);
    program->logical_files = refdata_logical_files(refdata);
    g_ptr_array_add(refdata->programs, program);
}

static void warn_of_no_monitor(const struct entry *entry, const char *name)
{
    const GPtrArray *queues = entry->reading->refdata->queues;
    g_autofree const char **names = g_new0(const char *, queues->len + 1);
    for (guint i = 0, count = 0; i < queues->len; i++) {
        const struct queue_settings *queue = queues->pdata[i];
        if (queue->monitor && !queue->single)
            names[count++] = queue->name;
    }
    g_autofree char *hint = suggest_phrase(name, names);
    entry_warning(entry, entry_value(entry, "queue"),
                  "queue \"%s\" has no monitor in N36, so its work will wait%s", name, hint);
}

static void join_queue(const struct entry *entry, struct program *program)
{
    struct refdata *refdata = entry->reading->refdata;
    g_autofree char *given = g_steal_pointer(&program->queue);
    const char *name = given ? given : REFDATA_DEFAULT_QUEUE;
    const struct queue_settings *queue = refdata_queue(refdata, name);
    if (!queue)
        queue = category_monitors_add_queue(refdata, name);
    if (queue->single)
        entry_error(entry, entry_value(entry, "queue"),
                    "\"%s\" is a single monitor's file; name a queue of N36", name);
    else if (!queue->monitor && program->kind != PROGRAM_REMOTE)
        warn_of_no_monitor(entry, name);
    program->queue = g_strdup(queue->name);
}

/* A dedicated program, to be looked at again when every program has its queue. */
struct resident {
    const struct program *program;
    const config_setting_t *group;
};

static void read_n37(const struct entry *entry, void *residents)
{
    struct program *program = g_new0(struct program, 1);
    const struct binding bindings[] = {
        {n37_settings, program},
        {category_programs_settings, program},
        {0},
    };
    entry_read(entry, bindings);
    entry_claim(entry, entry_value(entry, "program"), "program", program->name);
    join_queue(entry, program);
    if (program->dedicated && program->kind == PROGRAM_COMMAND)
        entry_error(entry, entry_value(entry, "dedicated"),
                    "a command cannot be dedicated, because it ends with each transaction; "
                    "make it a coprocess or a module");
    if (program->dedicated && !program->main && program->name)
        g_array_append_vals(residents, &(struct resident){program, entry->group}, 1);
    category_programs_add(entry, program, "transactions");
}

static void warn_if_shared(struct reading *reading, const struct resident *resident)
{
    const struct program *program = resident->program;
    for (guint i = 0; i < reading->refdata->programs->len; i++) {
        const struct program *other = reading->refdata->programs->pdata[i];
        if (other == program || !other->name || other->kind == PROGRAM_REMOTE ||
            other->max_rate > 0 || program->max_rate > 0 ||
            g_strcmp0(other->queue, program->queue) != 0)
            continue;
        g_autofree char *subject = g_strconcat("N37 program ", program->name, NULL);
        const struct entry entry = {reading, resident->group, subject};
        entry_warning(&entry, entry_value(&entry, "dedicated"),
                      "it is dedicated but shares queue %s with %s, so each switch reopens it; "
                      "give it a queue of its own",
                      program->queue, other->name);
        return;
    }
}

void category_programs_n37(const struct entry *entry, const struct setting *setting G_GNUC_UNUSED,
                           const config_setting_t *value, void *field G_GNUC_UNUSED)
{
    static const struct category n37 = {"N37 program", "program", LIMIT_ENTRIES, read_n37};
    g_autoptr(GArray) residents = g_array_new(false, false, sizeof(struct resident));
    entry_read_list(entry, value, &n37, residents);
    for (guint i = 0; i < residents->len; i++)
        warn_if_shared(entry->reading, &g_array_index(residents, struct resident, i));
}
