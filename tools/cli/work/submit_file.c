/* txnmon submit --file: sends a file's transactions as one batch, and tells what came of it. */
#include "tools/cli/common/interruption.h"
#include "tools/cli/work/submit_forms.h"
#include "tools/display/output.h"
#include "tools/display/progress.h"
#include "txnlib/client/internal.h"

enum {
    TRANSACTIONS_SHOWN = 5,
    RECORDS_SHOWN = 3,
    CHARACTERS_SHOWN = 60, /* of a value, as text */
};

/* Copies the transaction's first records, unless the preview has enough. */
static void add_to_preview(json_object *preview, const struct transaction *transaction)
{
    if (member_length(preview) == TRANSACTIONS_SHOWN)
        return;
    json_object *entry = json_object_new_object();
    json_object_array_add(preview, entry);
    member_add_count(entry, "line", transaction->line);
    member_add_text(entry, "type", transaction->type);
    member_add_text(entry, "key", transaction->key);
    member_add_count(entry, "record_count", transaction->records.count);
    json_object *records = member_add_array(entry, "records");
    struct records_cursor cursor = records_begin(&transaction->records);
    while (member_length(records) < RECORDS_SHOWN && records_next_record(&cursor)) {
        json_object *record = json_object_new_object();
        json_object_array_add(records, record);
        for (const char *name, *value; records_next_field(&cursor, &name, &value);)
            member_add_text(record, name, value);
    }
}

static void print_record(json_object *record)
{
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH_FIELD (field, record) {
        const char *value = json_object_get_string(field.val);
        const char *end = value;
        for (int shown = 0; *end && shown < CHARACTERS_SHOWN; shown++)
            end = g_utf8_next_char(end);
        g_string_append_printf(text, " %s=\"%.*s\"%s", field.key, (int)(end - value), value,
                               *end ? "..." : "");
    }
    output_note("   %s", text->str);
}

/* Prints on standard error. */
static void print_preview(json_object *preview, const char *unit)
{
    FOR_EACH_ITEM (entry, preview) {
        uint64_t count = member_count(entry, "record_count");
        output_note("  %s %" PRIu64 ": %s, key \"%s\", %" PRIu64 " record%s", unit,
                    member_count(entry, "line"), member_text(entry, "type"),
                    member_text(entry, "key"), count, format_plural(count));
        json_object *records = member_array(entry, "records");
        for (size_t record = 0; record < member_length(records); record++)
            print_record(json_object_array_get_idx(records, record));
    }
}

struct load {
    struct submission *submission;
    struct reading *reading;
    json_object *preview; /* of a dry run, or NULL */
    uint64_t transactions;
    struct batch_receipt receipt;
};

static bool begin(const struct load *load, GError **error)
{
    const struct submit_options *options = load->submission->options;
    unsigned flags = (options->again ? BATCH_AGAIN : 0U) | (load->preview ? BATCH_DRY_RUN : 0U) |
                     (options->token_field ? BATCH_ROW_TOKENS : 0U);
    return submission_begin_batch(load->submission->connection, load->reading, flags,
                                  options->token, error);
}

static bool send_rows(struct load *load, GError **error)
{
    txnmon_client *client = load->submission->connection->client;
    struct transaction transaction;
    /* Grouping reads the whole file for the first one, so the subsystem is not kept waiting. */
    if (!batch_next(load->reading->batch, &transaction, error) || !begin(load, error))
        return false;
    uint64_t rows = 0;
    do {
        transaction.priority = load->submission->common.priority;
        transaction.expires = load->submission->common.expires;
        enum txnmon_status status = client_batch_add(client, &transaction);
        if (status != TXNMON_OK)
            return failure_from_client(error, client, status);
        if (load->preview)
            add_to_preview(load->preview, &transaction);
        load->transactions++;
        rows += transaction.records.count;
        if (load->submission->options->group)
            progress_count("sending rows", rows, batch_row_count(load->reading->batch));
    } while (batch_next(load->reading->batch, &transaction, error));
    if (*error)
        txnmon_client_batch_abandon(client);
    return !*error;
}

/* An empty dry run asks for each fingerprint. It needs a connection that has no batch open. */
static bool check_other_fingerprints(const struct load *load, GError **error)
{
    const struct submit_options *options = load->submission->options;
    struct bytes others = batch_other_fingerprints(load->reading->batch);
    if (others.size == 0 || options->again || options->token_field)
        return true;
    g_autoptr(Connection) connection = connection_new(load->submission->connection->site, error);
    for (size_t at = 0; connection && at < others.size; at += DIGEST_SIZE) {
        if (!submission_begin_batch(connection, load->reading, BATCH_DRY_RUN, NULL, error))
            return false;
        enum txnmon_status status =
            client_batch_publish(connection->client, (struct bytes){others.data + at, DIGEST_SIZE},
                                 &(struct batch_receipt){0});
        if (status != TXNMON_OK)
            return failure_from_client(error, connection->client, status);
    }
    return connection != NULL;
}

static bool publish(struct load *load, GError **error)
{
    txnmon_client *client = load->submission->connection->client;
    char fingerprint[DIGEST_SIZE];
    batch_fingerprint(load->reading->batch, fingerprint);
    if (!load->preview)
        interruption_put_off(
            "the batch is accepted whole or not at all; \"txnmon list\" shows which");
    progress_count("storing the batch", 0, 0);
    enum txnmon_status status = client_batch_publish(
        client, (struct bytes){fingerprint, sizeof fingerprint}, &load->receipt);
    return status == TXNMON_OK || failure_from_client(error, client, status);
}

static uint64_t last_id(const struct batch_receipt *receipt)
{
    return receipt->first_id && receipt->count ? receipt->first_id + receipt->count - 1 : 0;
}

static json_object *report_json(const struct load *load)
{
    const struct batch_receipt *receipt = &load->receipt;
    json_object *report = json_object_new_object();
    member_add_id(report, "batch", receipt->batch);
    member_add_id(report, "first_id", last_id(receipt) ? receipt->first_id : 0);
    member_add_id(report, "last_id", last_id(receipt));
    member_add_count(report, "accepted", receipt->count);
    member_add_count(report, "rows", batch_row_count(load->reading->batch));
    member_add_count(report, "left_out", receipt->left_out);
    member_add_flag(report, "repeated", receipt->repeated);
    if (load->preview) {
        json_object_object_add(report, "preview", json_object_get(load->preview));
        json_object_object_add(report, "totals", totals_to_json(load->reading->totals));
    }
    return report;
}

static void report_text(const struct load *load)
{
    const struct batch_receipt *receipt = &load->receipt;
    const char *unit = load->submission->options->group ? "group" : "row";
    if (receipt->left_out > 0)
        output_note("left out %" PRIu64 " %s%s, loaded before under the same token",
                    receipt->left_out, unit, format_plural(receipt->left_out));
    if (receipt->repeated)
        output_note("the token was used before, for this batch; nothing new was accepted");
    else if (load->preview)
        output_note("dry run: %" PRIu64 " transaction%s would be accepted; nothing was",
                    receipt->count, format_plural(receipt->count));
    else if (receipt->count == 0)
        output_note("nothing new was accepted");
    else
        output_note("accepted %" PRIu64 " transaction%s as batch %" PRIu64, receipt->count,
                    format_plural(receipt->count), receipt->batch);
    if (last_id(receipt) && !load->preview)
        output_line("%" PRIu64 " %" PRIu64, receipt->first_id, last_id(receipt));
}

static bool load_batch(struct load *load, GError **error)
{
    struct submission *submission = load->submission;
    const struct input *input = batch_input(load->reading->batch);
    if (!send_rows(load, error))
        return false;
    if (load->preview && !submission->invocation->json) {
        uint64_t rows = batch_row_count(load->reading->batch);
        output_note("%s: %s; %" PRIu64 " row%s, %" PRIu64 " transaction%s", load->reading->name,
                    input_description(input), rows, format_plural(rows), load->transactions,
                    format_plural(load->transactions));
        print_preview(load->preview, input_unit(input));
        reading_print_totals(load->reading);
    }
    if (!reading_check_totals(load->reading, error) || !check_other_fingerprints(load, error)) {
        txnmon_client_batch_abandon(submission->connection->client);
        return false;
    }
    if (!publish(load, error))
        return false;
    if (last_id(&load->receipt) && !load->preview)
        submission_accepted(submission, load->receipt.first_id, last_id(&load->receipt));
    if (submission->invocation->json)
        submission->report = report_json(load);
    else
        report_text(load);
    return true;
}

bool submit_file(struct submission *submission, GError **error)
{
    const struct submit_options *options = submission->options;
    interruption_leaves("nothing was accepted");
    g_auto(Reading) reading = {0};
    if (!connection_check_may_change(submission->connection, error) ||
        !submission_open_file(submission, &reading, error))
        return false;
    g_autoptr(json_object) preview = options->reading.dry_run ? json_object_new_array() : NULL;
    struct load load = {submission, &reading, .preview = preview};
    return load_batch(&load, error) || reading_blame(&reading, error);
}
