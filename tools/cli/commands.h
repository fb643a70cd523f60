/* The commands of txnmon. Each is defined in the folder of its topic; commands.c has the table. */
#pragma once

#include "tools/cli/common/invocation.h"

/* Matches in any letter case. An unknown name is an error that gives the nearest. */
const struct command *command_find(const char *name, GError **error);

/* In the order of `txnmon help`; NULL past the last. */
const struct command *command_at(size_t index);

/* Prints the program's usage, with a line for each command. */
void command_print_all(void);

/* setup/ */
extern const struct command bridge_sql_command, check_command, init_command, reload_command;

/* compare/ */
extern const struct command compare_command;

/* try/ */
extern const struct command try_command;

/* monitors/ */
extern const struct command cancel_command, initiate_command, menu_command, reopen_command,
    send_command, start_command, stop_command, takeover_command;

/* work/ */
extern const struct command claim_command, extend_command, finish_command, give_back_command;
extern const struct command clear_command, convert_command, delete_command;
extern const struct command load_command, loads_command, reverse_command, submit_command,
    wait_command;

/* reports/ */
extern const struct command unload_command;
extern const struct command batches_command, dsppfm_command, health_command, jobs_command,
    journal_command, list_command, locks_command, log_command, messages_command, metrics_command,
    show_command, sql_command, status_command, wrkmsgq_command;

/* repair/ */
extern const struct command edit_command, hold_command, interrupt_command, release_command,
    resolve_command, retry_command, set_aside_command, skip_command;

/* maintenance/ */
extern const struct command backup_command, business_date_command, end_of_day_command,
    export_command, import_command, purge_command, replay_command, restore_command, verify_command;

/* commands.c */
extern const struct command help_command;
