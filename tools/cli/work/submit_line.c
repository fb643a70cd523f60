/* txnmon submit --line: hands the transactions of any form to the line's program to publish. */
#include <unistd.h>

#include "tools/batch/request.h"
#include "tools/batch/spool.h"
#include "tools/cli/common/connector_task.h"
#include "tools/cli/common/interruption.h"
#include "tools/cli/work/submit_forms.h"
#include "tools/display/output.h"
#include "txnlib/client/internal.h"
#include "txnlib/json/render.h"
#include "txnlib/model/text.h"

#define MAY_BE_PUBLISHED "some of it may be published; "

enum {
    TOKEN_NUMBER_SIZE = 21 /* for the slash and the number that follow a file's token */
};

static bool lists_type(const struct connector_task *task, const char *type)
{
    const char *listed;
    for (size_t i = 0; (listed = txnmon_service_setting(task->line, "transactions", i)); i++)
        if (text_same_name(listed, type))
            return true;
    return false;
}

/* A failed write shows in ferror(). */
static bool write_line(const struct connector_task *task, const struct transaction *transaction,
                       FILE *file, GError **error)
{
    if (!lists_type(task, transaction->type))
        return fault_at(error, transaction->line, "line %s does not take the type \"%s\"",
                        task->name, transaction->type);
    g_autoptr(json_object) request = json_object_new_object();
    member_add_text(request, "type", transaction->type);
    member_add_text(request, "key", transaction->key);
    if (*transaction->job)
        member_add_text(request, "job", transaction->job);
    if (*transaction->token)
        member_add_text(request, "token", transaction->token);
    if (transaction->priority)
        member_add_count(request, "priority", transaction->priority);
    if (transaction->expires)
        member_add_seconds(request, "expires", transaction->expires);
    json_object_object_add(request, "records", render_records(&transaction->records));
    fprintf(file, "%s\n", member_line(request));
    return true;
}

static bool start_telling(struct submission *submission, struct connector_task *task,
                          GError **error)
{
    g_autofree char *token = g_uuid_string_random();
    return connector_task_start(task, "publish", submission->invocation->json ? "json" : "text",
                                token, error);
}

static bool publish_arguments(struct submission *submission, struct connector_task *task,
                              GError **error)
{
    static const char left[] = "it may be published; with a --token it is safe to submit again";
    struct records_builder builder = {0};
    struct transaction transaction = submission->common;
    transaction.token = submission->options->token ? submission->options->token : "";
    interruption_leaves(left);
    bool is_written =
        submission_read_fields(submission->invocation, &builder, &transaction.records, error) &&
        start_telling(submission, task, error) &&
        write_line(task, &transaction, task->input, error);
    records_release(&builder);
    return is_written && connector_task_finish(task, left, error);
}

static bool publish_stream(struct submission *submission, struct connector_task *task,
                           GError **error)
{
    static const char left[] = MAY_BE_PUBLISHED "each line with a printed number is";
    g_autoptr(Source) source = source_new(STDIN_FILENO, NULL);
    g_auto(Request) request = {0};
    g_autoptr(GError) fault = NULL;
    struct line line;
    interruption_leaves(left);
    if (!start_telling(submission, task, error))
        return false;
    while (!ferror(task->input) && source_next(source, &line, &fault)) {
        struct transaction transaction = submission->common;
        transaction.line = line.number;
        if (!line_is_blank(&line) && !(request_read(&request, &line, &transaction, &fault) &&
                                       write_line(task, &transaction, task->input, &fault)))
            break;
        if (!source_is_ready(source))
            fflush(task->input);
    }
    if (!connector_task_finish(task, left, error))
        return false;
    if (fault)
        g_propagate_error(error, g_steal_pointer(&fault));
    return !*error;
}

/*
 * The file as tools/connectors/line/task.c has it. The same file gives the same tokens, so the
 * sites post it once however often a part of it is published.
 */
static json_object *describe_file(const struct submit_options *options,
                                  const struct reading *reading)
{
    char digest[DIGEST_SIZE];
    batch_fingerprint(reading->batch, digest);
    g_autofree char *fingerprint = g_base64_encode((const unsigned char *)digest, sizeof digest);
    g_autofree char *source = reading_source(reading->options);
    g_autofree char *token = options->token ? g_strdup(options->token)
                             : options->token_field
                                 ? g_strconcat(fingerprint, options->token_field, NULL)
                             : options->again ? g_uuid_string_random()
                                              : g_strdup(fingerprint);
    json_object *file = json_object_new_object();
    member_add_text(file, "fingerprint", fingerprint);
    json_object *known_as = json_object_new_array();
    json_object_array_add(known_as, json_object_new_string(fingerprint));
    struct bytes others = batch_other_fingerprints(reading->batch);
    for (size_t at = 0; at < others.size; at += DIGEST_SIZE) {
        g_autofree char *other = g_base64_encode((const guchar *)others.data + at, DIGEST_SIZE);
        json_object_array_add(known_as, json_object_new_string(other));
    }
    json_object_object_add(file, "known_as", known_as);
    member_add_text(file, "source", source);
    member_add_text(file, "token", token);
    member_add_flag(file, "is_named", options->token || options->token_field);
    member_add_flag(file, "again", options->again || options->token_field);
    return file;
}

/* A dry run on this site checks the rows as the site that takes them will. */
static bool spool_rows(const struct submission *submission, const struct connector_task *task,
                       struct reading *reading, FILE *spool, uint64_t *count, GError **error)
{
    txnmon_client *client = submission->connection->client;
    struct transaction transaction;
    if (!batch_next(reading->batch, &transaction, error) ||
        !submission_begin_batch(submission->connection, reading, BATCH_DRY_RUN | BATCH_AGAIN, NULL,
                                error))
        return false;
    enum txnmon_status status;
    do {
        transaction.priority = submission->common.priority;
        transaction.expires = submission->common.expires;
        if (!write_line(task, &transaction, spool, error))
            return false;
        ++*count;
        transaction.token = ""; /* only the site that takes it knows its tokens */
        status = client_batch_add(client, &transaction);
    } while (status == TXNMON_OK && batch_next(reading->batch, &transaction, error));
    if (*error)
        return false;
    if (status == TXNMON_OK)
        status = client_batch_publish(client, (struct bytes){"", 0}, &(struct batch_receipt){0});
    return status == TXNMON_OK || failure_from_client(error, client, status);
}

/* Every row and total is checked before the first is published. */
static bool publish_rows(struct submission *submission, struct connector_task *task,
                         struct reading *reading, FILE *spool, GError **error)
{
    const char *left = submission->options->again && !submission->options->token
                           ? MAY_BE_PUBLISHED "to submit it again would post that twice"
                           : MAY_BE_PUBLISHED "the same command is safe to run again";
    uint64_t count = 0;
    if (!spool_rows(submission, task, reading, spool, &count, error) ||
        !reading_check_totals(reading, error))
        return reading_blame(reading, error);
    if (ferror(spool) || fseek(spool, 0, SEEK_SET) != 0)
        return failure_from_spool(error);

    g_autoptr(json_object) file = describe_file(submission->options, reading);
    interruption_leaves("%s", left);
    if (!connector_task_start(task, "publish", "file", member_line(file), error))
        return false;
    char block[BUFSIZ];
    while (!feof(spool) && !ferror(spool) && !ferror(task->input))
        fwrite(block, 1, fread(block, 1, sizeof block, spool), task->input);
    if (!connector_task_finish(task, left, error))
        return false;
    if (ferror(spool))
        return failure_set(error, FAILURE_UNREACHABLE, "cannot read the rows back: %s", left);

    if (task->status & TASK_REPEATED)
        count = 0;
    if (submission->invocation->json) {
        submission->report = json_object_new_object();
        member_add_count(submission->report, "published", count);
        member_add_count(submission->report, "rows", batch_row_count(reading->batch));
    } else {
        output_note("published %" PRIu64 " transaction%s on line %s", count, format_plural(count),
                    task->name);
    }
    return true;
}

static bool publish_file(struct submission *submission, struct connector_task *task, GError **error)
{
    const char *token = submission->options->token;
    if (token && strlen(token) > LIMIT_LABEL - TOKEN_NUMBER_SIZE)
        return failure_set(error, FAILURE_INVALID, "with --line, a file's token may have %d bytes",
                           LIMIT_LABEL - TOKEN_NUMBER_SIZE);
    interruption_leaves("nothing was published");
    g_auto(Reading) reading = {0};
    if (!submission_open_file(submission, &reading, error))
        return false;
    FILE *spool = spool_open();
    if (!spool)
        return failure_from_spool(error);
    bool is_published = publish_rows(submission, task, &reading, spool, error);
    fclose(spool);
    return is_published;
}

bool submit_line(struct submission *submission, GError **error)
{
    const struct submit_options *options = submission->options;
    g_auto(ConnectorTask) task = {0};
    if (!connection_check_may_change(submission->connection, error) ||
        !connector_task_prepare(&task, submission->connection, options->line, error))
        return false;
    if (options->stream)
        return publish_stream(submission, &task, error);
    return (options->reading.file ? publish_file : publish_arguments)(submission, &task, error);
}
