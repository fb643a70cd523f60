/* txnmon submit: its options, the wait that may follow, and the form for one transaction. */
#include "tools/cli/common/interruption.h"
#include "tools/cli/work/outcome.h"
#include "tools/cli/work/submit_forms.h"
#include "tools/display/argument.h"
#include "tools/display/output.h"
#include "txnlib/json/scanner.h"
#include "txnlib/system/clock.h"

static bool submit_arguments(struct submission *submission, GError **error)
{
    struct records_builder builder = {0};
    struct transaction transaction = submission->common;
    uint64_t id = 0;
    bool repeated = false;
    transaction.token = submission->options->token ? submission->options->token : "";
    interruption_leaves("it may or may not have been accepted; \"txnmon list\" shows which");
    bool accepted =
        submission_read_fields(submission->invocation, &builder, &transaction.records, error) &&
        submission_send(submission, &transaction, &id, &repeated, error);
    records_release(&builder);
    if (!accepted)
        return false;
    submission_accepted(submission, id, id);
    if (submission->invocation->json) {
        submission->report = json_object_new_object();
        member_add_id(submission->report, "id", id);
        member_add_flag(submission->report, "repeated", repeated);
        return true;
    }
    output_line("%" PRIu64, id);
    if (repeated)
        output_note("the token was used before, for this transaction; nothing new was accepted");
    return true;
}

static bool is_given(const GOptionEntry *option)
{
    if (option->arg == G_OPTION_ARG_NONE)
        return *(gboolean *)option->arg_data;
    return *(void **)option->arg_data != NULL;
}

/* What is wrong with the options taken together, or NULL. */
static const char *conflict(const struct submit_options *options, unsigned arguments)
{
    if (options->stream && options->reading.file)
        return "give --stream or --file, not both; --stream reads standard input";
    if (options->stream && options->token)
        return "--stream takes no --token; give each line its own \"token\"";
    if ((options->stream || options->reading.file) && arguments > 1)
        return "the fields come from the input, so only a TYPE may be given beside the options";
    if (options->type_field && arguments > 0)
        return "give a TYPE or --type-field, not both";
    if (!options->stream && !options->type_field && arguments == 0)
        return "give the transaction's TYPE";
    if (options->key && options->reading.key_fields)
        return "give --key or --key-field, not both";
    if (options->group && !options->key && !options->reading.key_fields)
        return "--group needs --key-field, to know which rows belong together";
    if (options->at && options->after)
        return "give --at or --after, not both";
    if ((options->at || options->after) && options->reading.file)
        return "a file cannot be timed; use --stream with --at or --after, or schedule a job";
    if (options->line && (options->wait || options->at || options->after))
        return "--line only publishes, so it takes no --wait, --at or --after";
    if (options->line && options->reading.dry_run)
        return "--line takes no --dry-run; try the file without --line, on a site that posts it";
    if (options->timeout && !options->wait)
        return "--timeout limits --wait, so give that too";
    if (options->token && !*options->token)
        return "--token is empty, so it would not guard against a second submission";
    return NULL;
}

static bool check_usage(const struct invocation *invocation, const struct submit_options *options,
                        const GOptionEntry *entries, GError **error)
{
    /* The options that follow --file in the table are its own. */
    bool needs_file = false;
    for (const GOptionEntry *entry = entries; entry->long_name && !options->reading.file; entry++) {
        if (needs_file && is_given(entry))
            return invocation_misuse(invocation, error, "--%s needs --file", entry->long_name);
        needs_file |= entry->arg_data == &options->reading.file;
    }
    const char *fault = conflict(options, invocation->count);
    return !fault || invocation_misuse(invocation, error, "%s", fault);
}

/* A file has too many completion messages to print, and a stream's reader is a program. */
static void tell_done(const struct submission *submission, const struct waiting_counts *counts)
{
    if (submission->accepted->len == 0 || submission->options->stream)
        return;
    if (submission->options->reading.file) {
        g_autofree char *summary = outcome_describe(counts);
        output_note("%s", summary);
    } else {
        outcome_tell_completion(submission->connection,
                                g_array_index(submission->accepted, struct id_range, 0).first);
    }
}

static bool wait_for_accepted(struct submission *submission, int64_t timeout, GError **error)
{
    struct waiting_counts counts = {0};
    const GArray *ranges = submission->accepted;
    bool done = ranges->len == 0 ||
                outcome_wait(submission->connection, (const struct id_range *)ranges->data,
                             ranges->len, timeout, &counts, error);
    if (submission->report)
        outcome_add_counts(submission->report, &counts);
    else if (done)
        tell_done(submission, &counts);
    uint64_t id = member_count(submission->report, "id");
    if (id &&
        !outcome_add_result(submission->report, submission->connection, id, done ? error : NULL))
        return false;
    return done;
}

static bool read_due(const struct submit_options *options, int64_t *due_at, GError **error)
{
    int64_t now = clock_wall();
    if (options->after) {
        if (!argument_seconds("--after", options->after, due_at, error))
            return false;
        *due_at += now;
    } else if (options->at) {
        g_autoptr(GTimeZone) zone = g_time_zone_new_local();
        if (!typed_time_read("--at", options->at, TIME_NEXT, zone, now, due_at, error))
            return false;
        if (*due_at < now)
            output_note("that time has passed, so the work is due at once");
    }
    return true;
}

static bool submit(struct invocation *invocation, const struct submit_options *options,
                   GError **error)
{
    int64_t timeout;
    if (!argument_timeout(options->timeout, &timeout, error))
        return false;
    struct transaction common = TRANSACTION_EMPTY;
    common.type = invocation->count > 0 ? invocation->arguments[0] : "";
    common.key = options->key ? options->key : "";
    common.job = options->job ? options->job : "";
    common.token = options->token ? options->token : "";
    const char *fault = transaction_check_heading(&common);
    if (fault)
        return failure_set(error, FAILURE_INVALID, "%s", fault);
    common.token = "";
    if (!argument_priority(options->priority, &common.priority, error))
        return false;
    if (options->expires && (common.expires = scanner_seconds(options->expires)) <= 0)
        return failure_set(error, FAILURE_INVALID, "--expires must be " EXPIRES_RULE ", not \"%s\"",
                           options->expires);
    if (!read_due(options, &common.due_at, error))
        return false;

    g_autoptr(GArray) accepted = g_array_new(false, false, sizeof(struct id_range));
    struct submission submission = {invocation, invocation_connection(invocation, error), options,
                                    common, .accepted = accepted};
    bool (*form)(struct submission *, GError **) =
        options->reading.file ? submit_file : submit_arguments;
    if (options->stream)
        form = submit_stream;
    if (options->line)
        form = submit_line;
    bool done = submission.connection && form(&submission, error) && output_flush(error) &&
                (!options->wait || wait_for_accepted(&submission, timeout, error));
    g_autoptr(json_object) report = submission.report;
    if (report)
        output_json(report);
    return done;
}

static bool submit_run(struct invocation *invocation, GError **error)
{
    struct submit_options options = {0};
    const GOptionEntry entries[] = {
        OPTION_TEXT("key", &options.key, "KEY", "Keep the order of all that has this key"),
        OPTION_TEXT("job", &options.job, "JOB", "A name to find the work and its messages by"),
        OPTION_TEXT("token", &options.token, "TOKEN", "Make it safe to submit this again"),
        OPTION_TEXT("priority", &options.priority, "N", "From 1, which goes first, to 9"),
        OPTION_TEXT("expires", &options.expires, "SECONDS", "Skip it if it has not begun by then"),
        OPTION_TEXT("at", &options.at, "TIME", "Run it at a time, such as 22:00"),
        OPTION_TEXT("after", &options.after, "SECONDS", "Run it this much later"),
        OPTION_FLAG("wait", &options.wait, "Wait until it has been processed"),
        OPTION_TEXT("timeout", &options.timeout, "SECONDS",
                    "Give up after this long, with exit status 3"),
        OPTION_TEXT("line", &options.line, "LINE", "Publish to a line's stream, for any site"),
        OPTION_FLAG("stream", &options.stream, "Read a transaction from each line of input"),
        OPTION_TEXT("file", &options.reading.file, "FILE",
                    "Submit a file, or - for a pipe, as a batch"),
        READING_OPTIONS(&options.reading),
        OPTION_TEXT("type-field", &options.type_field, "NAME", "The field with each row's type"),
        OPTION_TEXT("token-field", &options.token_field, "NAME",
                    "Leave out rows whose token was loaded before"),
        OPTION_FLAG("group", &options.group, "Make one transaction of each key's rows"),
        OPTION_FLAG("again", &options.again, "Accept a file that was loaded before"),
        G_OPTION_ENTRY_NULL,
    };
    bool done = invocation_parse(invocation, entries, 0, INVOCATION_ANY, error) &&
                check_usage(invocation, &options, entries, error) &&
                submit(invocation, &options, error);
    invocation_free_texts(entries);
    return done;
}

const struct command submit_command = {
    .name = "submit",
    .usage = "[OPTION...] TYPE [NAME=VALUE...]",
    .summary = "Submit a transaction, a file or a stream",
    .details =
        "Prints the id once the transaction is on disk. A file given with --file is\n"
        "accepted whole or not at all, and prints its first and last id. --stream reads\n"
        "lines of {\"type\", \"key\", \"job\", \"token\", \"records\": [{...}]} and prints an id\n"
        "for each; a bad line ends it, and the earlier ones stand.",
    .example = "  txnmon submit RCV --key 85123A Quantity=48\n"
               "  txnmon submit ISS --file sales.csv --key-field StockCode --wait\n"
               "  txnmon submit SHP --file sales.csv --key-field InvoiceNo --group --dry-run",
    .reports = true,
    .run = submit_run,
};
