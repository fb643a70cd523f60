#include "tools/cli/commands.h"

#include "refdata/syntax/suggest.h"
#include "tools/display/output.h"
#include "txnlib/model/text.h"

/* In the order of `txnmon help`. A heading stands above its row. */
static const struct {
    const struct command *command;
    const char *heading;
} commands[] = {
    /* clang-format off */
    {&init_command, "Setting up"},
    {&check_command, NULL},
    {&reload_command, NULL},
    {&try_command, NULL},
    {&compare_command, NULL},
    {&bridge_sql_command, NULL},
    {&start_command, NULL},
    {&stop_command, NULL},
    {&takeover_command, NULL},
    {&menu_command, "Monitors"},
    {&initiate_command, NULL},
    {&cancel_command, NULL},
    {&send_command, NULL},
    {&reopen_command, NULL},
    {&submit_command, "Work"},
    {&status_command, NULL},
    {&wait_command, NULL},
    {&list_command, NULL},
    {&batches_command, NULL},
    {&jobs_command, NULL},
    {&show_command, NULL},
    {&locks_command, NULL},
    {&messages_command, NULL},
    {&journal_command, NULL},
    {&health_command, NULL},
    {&log_command, NULL},
    {&wrkmsgq_command, NULL},
    {&dsppfm_command, NULL},
    {&sql_command, NULL},
    {&metrics_command, NULL},
    {&claim_command, "Remote work"},
    {&extend_command, NULL},
    {&finish_command, NULL},
    {&give_back_command, NULL},
    {&retry_command, "Repair"},
    {&skip_command, NULL},
    {&resolve_command, NULL},
    {&edit_command, NULL},
    {&hold_command, NULL},
    {&release_command, NULL},
    {&interrupt_command, NULL},
    {&set_aside_command, NULL},
    {&load_command, "Master files"},
    {&unload_command, NULL},
    {&convert_command, NULL},
    {&delete_command, NULL},
    {&clear_command, NULL},
    {&reverse_command, NULL},
    {&loads_command, NULL},
    {&backup_command, "Care of the store"},
    {&restore_command, NULL},
    {&replay_command, NULL},
    {&verify_command, NULL},
    {&export_command, NULL},
    {&import_command, NULL},
    {&purge_command, NULL},
    {&end_of_day_command, NULL},
    {&business_date_command, NULL},
    {&help_command, "Help"},
    /* clang-format on */
};

const struct command *command_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(commands) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        names[i] = commands[i].command->name;
        if (text_same_name(name, names[i]))
            return commands[i].command;
    }
    const char *nearest = suggest_nearest(name, names);
    if (nearest)
        failure_set(error, FAILURE_INVALID, "unknown command \"%s\" (did you mean \"%s\"?)", name,
                    nearest);
    else
        failure_set(error, FAILURE_INVALID, "unknown command \"%s\"; \"txnmon help\" lists them",
                    name);
    return NULL;
}

const struct command *command_at(size_t index)
{
    return index < G_N_ELEMENTS(commands) ? commands[index].command : NULL;
}

void command_print_all(void)
{
    output_line("Usage: txnmon [--site DIR] COMMAND [OPTION...] [ARGUMENT...]");
    output_line("       txnmon --version");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (commands[i].heading)
            output_heading(commands[i].heading);
        output_line("  %-10s %s", commands[i].command->name, commands[i].command->summary);
    }
    output_heading("Example");
    output_line("  txnmon --site demo init --sample && txnmon --site demo start");
    output_heading("The site");
    output_line("  It is --site, else $TXNMON_SITE, else the working directory.");
    output_heading("Exit status");
    output_line("  0 success; 1 refused, with nothing changed; 2 bad usage, reference data or");
    output_line("  input; 3 timed out; 4 accepted, but not all done; 5 unreachable, or the");
    output_line("  outcome is unknown.");
}

static bool help_run(struct invocation *invocation, GError **error)
{
    if (!invocation_parse(invocation, NULL, 0, 1, error))
        return false;
    if (invocation->count == 0) {
        command_print_all();
        return true;
    }
    invocation->command = command_find(invocation->arguments[0], error);
    if (!invocation->command)
        return false;
    g_strfreev(invocation->words);
    invocation->words = g_strsplit("txnmon --help", " ", 0);
    return invocation->command->run(invocation, error);
}

const struct command help_command = {
    .name = "help",
    .usage = "[COMMAND]",
    .summary = "List the commands, or explain one with an example",
    .example = "  txnmon help cancel",
    .run = help_run,
};
