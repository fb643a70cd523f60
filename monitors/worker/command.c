/* A command: an executable that is run once for each transaction. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include "monitors/worker/child.h"
#include "monitors/worker/command_socket.h"
#include "monitors/worker/handler.h"
#include "monitors/worker/leftovers.h"
#include "refdata/settings/job_user.h"
#include "txnlib/json/render.h"
#include "txnlib/system/process.h"

#define FIELD_PREFIX "TXNMON_FIELD_"

/* The subsystem may itself have been started by another site's command. */
static bool is_stale(const char *variable)
{
    static const char *const prefixes[] = {
        FIELD_PREFIX,      "TXNMON_ID=",    "TXNMON_TYPE=",         "TXNMON_KEY=",
        "TXNMON_ATTEMPT=", "TXNMON_RERUN=", "TXNMON_RECORD_COUNT=", "TXNMON_BUSINESS_DATE="};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(variable, prefixes[i]))
            return true;
    return false;
}

static char *field_variable(const char *field)
{
    GString *name = g_string_new(FIELD_PREFIX);
    for (; *field; field = g_utf8_next_char(field))
        g_string_append_c(name, g_ascii_isalnum(*field) ? g_ascii_toupper(*field) : '_');
    return g_string_free(name, FALSE);
}

static void add_fields(GPtrArray *variables, const struct records *records)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct records_cursor cursor = records_begin(records);
    records_next_record(&cursor);
    const char *field;
    const char *value;
    while (records_next_field(&cursor, &field, &value)) {
        /* Of two fields that give one name, the first has it. */
        char *name = field_variable(field);
        if (g_hash_table_add(taken, name))
            g_ptr_array_add(variables, g_strconcat(name, "=", value, NULL));
    }
}

/* A new vector of NAME=value: the worker's own, and those that describe the transaction. */
static GStrv variables_for(const struct transaction *transaction, bool with_fields)
{
    GPtrArray *variables = g_ptr_array_new();
    for (char **inherited = environ; *inherited; inherited++)
        if (!is_stale(*inherited))
            g_ptr_array_add(variables, g_strdup(*inherited));
    g_ptr_array_add(variables, g_strdup_printf("TXNMON_ID=%" PRIu64, transaction->id));
    g_ptr_array_add(variables, g_strconcat("TXNMON_TYPE=", transaction->type, NULL));
    g_ptr_array_add(variables, g_strconcat("TXNMON_KEY=", transaction->key, NULL));
    g_ptr_array_add(variables, g_strdup_printf("TXNMON_ATTEMPT=%" PRIu32, transaction->attempts));
    g_ptr_array_add(variables, g_strdup_printf("TXNMON_RERUN=%d", transaction->rerun));
    g_ptr_array_add(variables,
                    g_strconcat("TXNMON_BUSINESS_DATE=", transaction->business_date, NULL));
    g_ptr_array_add(variables,
                    g_strdup_printf("TXNMON_RECORD_COUNT=%zu", (size_t)transaction->records.count));
    if (with_fields)
        add_fields(variables, &transaction->records);
    g_ptr_array_add(variables, NULL);
    return (GStrv)g_ptr_array_free(variables, FALSE);
}

/* Such as "TXNMON_FIELD_NOTE, of 200000 bytes". The caller frees it. */
static char *variables_longest(GStrv variables)
{
    const char *longest = "=";
    size_t most = 0;
    for (; *variables; variables++) {
        size_t size = strlen(*variables);
        if (size > most && g_str_has_prefix(*variables, FIELD_PREFIX)) {
            longest = *variables;
            most = size;
        }
    }
    size_t name = strcspn(longest, "=");
    return g_strdup_printf("%.*s, of %zu bytes", (int)name, longest, strlen(longest + name + 1));
}

enum {
    /* A little more than a message holds, so that the cut can be seen to fall on a character. */
    OUTPUT_KEPT = LIMIT_MESSAGE + 8
};

static void *command_open(const struct program *program, G_GNUC_UNUSED GError **error)
{
    leftovers_adopt();
    return (void *)program;
}

/* False if it voided the attempt instead. */
static bool write_input(const struct program *program, struct attempt *attempt, GString *input)
{
    const struct report *report = &attempt_txn(attempt)->report;
    if (!program->layout) {
        g_autoptr(json_object) object = render_report(report);
        g_string_append_c(g_string_append(input, member_line(object)), '\n');
        return true;
    }
    struct records_cursor cursor = records_begin(&report->transaction.records);
    for (unsigned number = 1; records_next_record(&cursor); number++) {
        g_autoptr(GError) error = NULL;
        if (!layout_write_record(program->layout, &cursor, input, &error)) {
            attempt_void(attempt, "record %u: %s", number, error->message);
            return false;
        }
        if (!layout_is_binary(program->layout))
            g_string_append_c(input, '\n');
    }
    return true;
}

/* A shell exits with 128 and the signal's number when its last program was killed. */
static bool tells_of_a_signal(int status)
{
    return WEXITSTATUS(status) > 128 && WEXITSTATUS(status) <= 128 + SIGSYS;
}

static enum ending ending_of(const struct program *program, int status)
{
    if (!WIFEXITED(status) || (program->hold_after_crash && tells_of_a_signal(status)))
        return ENDING_CRASHED;
    if (WEXITSTATUS(status) == EX_OK)
        return ENDING_DONE;
    if ((unsigned)WEXITSTATUS(status) == program->rejected_status)
        return ENDING_REJECTED;
    return WEXITSTATUS(status) == EX_TEMPFAIL ? ENDING_RETRY : ENDING_FAILED;
}

static void conclude(const struct program *program, struct attempt *attempt, struct child *child)
{
    g_autofree char *cut_off = NULL;
    if (WIFEXITED(child->status))
        cut_off = leftovers_await(child, OUTPUT_KEPT);
    else
        leftovers_kill();
    child_take_output(child);

    enum ending ending = ending_of(program, child->status);
    GString *output = child->output;
    if (output->len > 0 && output->str[output->len - 1] == '\n')
        g_string_truncate(output, output->len - 1);
    if (output->len == 0 && ending != ENDING_DONE)
        g_string_printf(output, "%s %s", program->arguments[0], process_fate(child->status).text);
    if (cut_off) {
        g_string_truncate(output, LIMIT_MESSAGE - KIB);
        g_string_append_printf(output, "%s%s", output->len > 0 ? "\n" : "", cut_off);
    }
    attempt_set_message(attempt, (struct bytes){output->str, output->len});
    attempt_set_status(attempt, child->status);
    attempt_set_ending(attempt, ending);
}

static bool command_run(void *handler, struct attempt *attempt, GError **error)
{
    const struct program *program = handler;
    g_autoptr(GString) input = g_string_new("");
    if (!write_input(program, attempt, input))
        return true;
    const struct transaction *transaction = &attempt_txn(attempt)->report.transaction;
    g_auto(GStrv) environment = variables_for(transaction, !program->input_only);
    g_auto(GStrv) as_user = NULL;
    if (transaction_runs_as_user(transaction) &&
        !(as_user = job_user_command(transaction->uid, program->arguments, &environment))) {
        attempt_void(attempt, "its user %s no longer exists", transaction->user);
        return true;
    }
    struct command_socket socket;
    command_socket_open(&socket);
    struct child *child = child_start(as_user ? as_user : program->arguments, environment, false,
                                      socket.command, error);
    if (!child)
        command_socket_close(&socket);
    if (!child && (*error)->code == E2BIG && !program->input_only) {
        g_clear_error(error);
        g_autofree char *longest = variables_longest(environment);
        attempt_void(attempt,
                     "its fields are more than the kernel allows in variables, and the longest is "
                     "%s; read them from the input, and set input_only = true on the program",
                     longest);
        return true;
    }
    if (!child)
        return false;

    g_string_append_len(child->input, input->str, (gssize)input->len);
    child->input_ends = child->pipes_outlast = true;
    while (!child->exited) {
        child->also_watched = socket.own;
        child_exchange(child, -1);
        g_string_truncate(child->output, OUTPUT_KEPT);
        command_socket_serve(&socket, attempt);
    }
    child->also_watched = -1;
    command_socket_close(&socket);
    conclude(program, attempt, child);
    child_free(child);
    return true;
}

static void command_close(G_GNUC_UNUSED void *handler)
{
}

const struct handler_kind COMMAND_KIND = {command_open, command_run, command_close};
