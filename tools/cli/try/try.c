/* txnmon try: runs a handler in the foreground, and commits nothing. */
#include "tools/cli/common/interruption.h"
#include "tools/cli/try/trial.h"
#include "tools/cli/try/trial_writes.h"
#include "tools/cli/work/submission.h"
#include "tools/display/argument.h"
#include "tools/display/output.h"
#include "tools/display/table.h"
#include "txnlib/json/render.h"
#include "txnlib/wire/row.h"

/* The object of --json, but for the writes, which may be too many to hold in this form. */
static json_object *report_gather(const struct trial *trial)
{
    const struct result *result = &trial->result;
    json_object *report = json_object_new_object();
    member_add_text(report, "program", trial->program->name);
    member_add_text(report, "outcome", result_ending_name(result->ending));
    member_add_text(report, "message", result->message);
    json_object_object_add(report, "outputs", render_outputs(&result->outputs));
    render_add_follow_ons(member_add_array(report, "follow_ons"), result->follow_ons);
    return report;
}

static bool report_print_json(json_object *report, struct trial_files *written, GError **error)
{
    g_autofree char *line = format_json(report);
    printf("%.*s,\"writes\":[", (int)strlen(line) - 1, line);
    bool is_whole = trial_writes_print(written, true, error);
    fputs(is_whole ? "]}\n" : "\n", stdout);
    return is_whole;
}

/* Each further record has a line of its own. */
static void print_follow_ons(json_object *follow_ons)
{
    static const char *const headings[] = {"WOULD", "TYPE", "KEY", "DATA", NULL};
    output_line("%s", "");
    g_autoptr(Table) table = table_new(stdout, headings);
    FOR_EACH_ITEM (follow_on, follow_ons) {
        json_object *records = member_array(follow_on, "records");
        for (size_t record = 0; record < MAX(member_length(records), 1); record++) {
            g_autofree char *data = format_record(json_object_array_get_idx(records, record));
            table_add(table, record == 0 ? "submit" : "");
            table_add(table, record == 0 ? member_text(follow_on, "type") : "");
            table_add(table, record == 0 ? member_text(follow_on, "key") : "");
            table_add(table, data);
        }
    }
    table_finish(table, "");
}

static bool report_print(json_object *report, struct trial_files *written, GError **error)
{
    output_line("Outcome  %s", member_text(report, "outcome"));
    g_auto(GStrv) lines = g_strsplit(member_text(report, "message"), "\n", -1);
    for (GStrv line = lines; *line; line++)
        output_line("%-8s %s", line == lines ? "Message" : "", *line);
    g_autofree char *outputs = format_record(member_object(report, "outputs"));
    if (*outputs)
        output_line("Outputs  %s", outputs);
    output_line("%s", "");
    if (!trial_writes_print(written, false, error))
        return false;
    json_object *follow_ons = member_array(report, "follow_ons");
    if (member_length(follow_ons) > 0)
        print_follow_ons(follow_ons);
    return true;
}

static bool add_row(const struct invocation *invocation, const char *key, json_object *request,
                    GError **error)
{
    struct transaction transaction = TRANSACTION_EMPTY;
    transaction.type = invocation->arguments[0];
    transaction.key = key ? key : "";
    const char *fault = transaction_check_heading(&transaction);
    if (fault)
        return failure_set(error, FAILURE_INVALID, "%s", fault);
    struct records_builder builder = {0};
    bool is_read = submission_read_fields(invocation, &builder, &transaction.records, error);
    if (is_read) {
        struct buffer row = {0};
        struct row_writer writer = row_writer_begin(&row);
        row_write(&writer, &transaction);
        g_autofree char *text = g_base64_encode((const guchar *)row.data, row.size);
        member_add_text(request, "row", text);
        buffer_release(&row);
    }
    records_release(&builder);
    return is_read;
}

static bool add_transaction(const struct invocation *invocation, const char *key, const char *id,
                            json_object *request, GError **error)
{
    if (!id)
        return invocation->count > 0
                   ? add_row(invocation, key, request, error)
                   : invocation_misuse(invocation, error, "give the transaction's TYPE, or --id");
    if (key || invocation->count > 0)
        return invocation_misuse(
            invocation, error, "--id takes the type, key and fields from the store, so give none");
    uint64_t number;
    if (!argument_number("--id", id, 1, &number, error))
        return false;
    member_add_count(request, "id", number);
    return true;
}

/* The worker runs in the site, so the tool is looked for first, from here. */
static bool read_tool(const struct invocation *invocation, const char *text, GStrv *words,
                      GError **error)
{
    if (!text)
        return true;
    if (!argument_check_text("--under", text, error))
        return false;
    if (!g_shell_parse_argv(text, NULL, words, NULL))
        return invocation_misuse(invocation, error, "--under is empty, or has an unclosed quote");
    g_autofree char *path = g_find_program_in_path(**words);
    if (!path)
        return failure_set(error, FAILURE_INVALID,
                           "--under: there is no program \"%s\"; install it, or give its path",
                           **words);
    g_free(**words);
    **words = g_canonicalize_filename(path, NULL);
    return true;
}

static bool tell(const struct invocation *invocation, struct trial *trial, GError **error)
{
    g_autoptr(json_object) report = report_gather(trial);
    enum ending ending = trial->result.ending;
    struct trial_files *written = ending == ENDING_DONE ? trial->files : NULL;
    if (!(invocation->json ? report_print_json : report_print)(report, written, error) ||
        !output_flush(error))
        return false;
    if (ending != ENDING_DONE)
        return failure_set(error,
                           ending == ENDING_TIMED_OUT ? FAILURE_TIMED_OUT : FAILURE_INCOMPLETE,
                           ending == ENDING_REJECTED ? "the transaction would be rejected"
                                                     : "the transaction would not be done");
    return !trial->late_fault ||
           failure_set(error, FAILURE_INCOMPLETE, "after the outcome, %s", trial->late_fault);
}

/* One that the subsystem would refuse fails the attempt. The result then points into `reply`. */
static bool check_follow_ons(struct connection *connection, struct bytes row, struct result *result,
                             json_object **reply, GError **error)
{
    struct bytes rows = result->follow_ons;
    if (rows.size == 0)
        return true;
    struct transaction parent = TRANSACTION_EMPTY;
    struct reader in = reader_of(row);
    row_read(&in, &parent);
    g_autofree char *text = g_base64_encode((const guchar *)rows.data, rows.size);
    g_autoptr(json_object) request = connection_request("trial_follow_ons");
    member_add_count(request, "id", parent.id);
    member_add_text(request, "rows", text);
    *reply = connection_ask(connection, request, error);
    if (member_text(*reply, "fault"))
        *result = (struct result){.ending = ENDING_FAILED, .message = member_text(*reply, "fault")};
    return *reply != NULL;
}

static bool run_trial(const struct invocation *invocation, json_object *prepared, GStrv under,
                      GError **error)
{
    g_autoptr(Program) program = program_from_json(member_object(prepared, "program"));
    if (!program)
        return failure_set(error, FAILURE_UNREACHABLE,
                           "the subsystem is of another version; stop it and start it again");
    json_object *row = json_object_object_get(prepared, "row");
    const struct bytes run = {json_object_get_string(row), (size_t)json_object_get_string_len(row)};
    struct connection *connection = invocation->connection;
    struct trial trial = {connection->site, program, trial_files_new(connection), .under = under};
    output_note("trying %s: nothing is committed, but effects outside the master files are real",
                program->name);
    interruption_leaves(TRIAL_INTERRUPTED);
    g_autoptr(json_object) checked = NULL;
    bool done = trial_run(&trial, run, error) &&
                check_follow_ons(connection, run, &trial.result, &checked, error) &&
                tell(invocation, &trial, error);
    trial_release(&trial);
    trial_files_free(trial.files);
    return done;
}

static bool try_run(struct invocation *invocation, GError **error)
{
    g_autofree char *key = NULL;
    g_autofree char *id = NULL;
    g_autofree char *tool = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("key", &key, "KEY", "The transaction's key"),
        OPTION_TEXT("id", &id, "ID", "Replay this stored transaction"),
        OPTION_TEXT("under", &tool, "TOOL", "Run it under gdb, valgrind or the like"),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(json_object) request = connection_request("trial");
    g_auto(GStrv) under = NULL;
    if (!invocation_parse(invocation, options, 0, INVOCATION_ANY, error) ||
        !add_transaction(invocation, key, id, request, error) ||
        !read_tool(invocation, tool, &under, error) || !invocation_connection(invocation, error))
        return false;
    /* Root is no exception: the site's owner chooses the code that this would run. */
    if (!connection_is_owner(invocation->connection))
        return failure_set(error, FAILURE_REFUSED,
                           "permission denied: the handler would run as you, so only the site's "
                           "owner can try it");
    g_autoptr(json_object) prepared = connection_ask(invocation->connection, request, error);
    return prepared && run_trial(invocation, prepared, under, error);
}

const struct command try_command = {
    .name = "try",
    .usage = "[OPTION...] TYPE [NAME=VALUE...]",
    .summary = "Run a handler here, and commit nothing",
    .details = "It runs the real handler against the site's master files, and prints the outcome\n"
               "and the writes that it would make. Effects outside the master files are real.\n"
               "With --id, give no TYPE. Under a tool there is no timeout. For the site's owner.",
    .example = "  txnmon try RCV --key 85123A Quantity=48\n"
               "  txnmon try --id 7 --under gdb",
    .reports = true,
    .run = try_run,
};
