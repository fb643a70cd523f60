#include "tools/cli/work/submission.h"

#include "tools/cli/work/outcome.h"
#include "txnlib/client/internal.h"

/* Whether to make a request again that has ended so `tries` times: it met an idle exit. */
static bool tries_again(enum txnmon_status status, unsigned tries)
{
    return status == TXNMON_UNREACHABLE && tries < 3;
}

void submission_accepted(struct submission *submission, uint64_t first, uint64_t last)
{
    GArray *ranges = submission->accepted;
    if (!submission->options->wait)
        return;
    if (ranges->len > 0 &&
        g_array_index(ranges, struct id_range, ranges->len - 1).last + 1 == first)
        g_array_index(ranges, struct id_range, ranges->len - 1).last = last;
    else
        g_array_append_vals(ranges, &(struct id_range){first, last}, 1);
}

bool submission_send(struct submission *submission, const struct transaction *transaction,
                     uint64_t *id, bool *repeated, GError **error)
{
    txnmon_client *client = submission->connection->client;
    struct receipt receipt;
    enum txnmon_status status;
    unsigned tries = 0;
    do {
        if (!connection_establish(submission->connection, error))
            return false;
        status = client_submit(client, transaction, &receipt);
    } while (tries_again(status, ++tries));
    if (status != TXNMON_OK)
        return failure_from_client(error, client, status);
    *id = receipt.id;
    *repeated = receipt.repeated;
    return true;
}

bool submission_read_fields(const struct invocation *invocation, struct records_builder *builder,
                            struct records *records, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    records_add_record(builder);
    for (GStrv word = invocation->arguments + 1; *word; word++) {
        const char *equals = strchr(*word, '=');
        if (!equals || equals == *word)
            return invocation_misuse(
                invocation, error, "\"%s\" is not NAME=VALUE; quote a value that has blanks%s",
                *word,
                g_str_equal(invocation->command->name, "submit") ? ", and give a file with --file"
                                                                 : "");
        g_autofree char *name = g_strndup(*word, (size_t)(equals - *word));
        if (!g_hash_table_add(seen, g_ascii_strup(name, -1)))
            return failure_set(error, FAILURE_INVALID, "the field \"%s\" is given twice", name);
        records_add_field(builder, name, equals + 1);
    }
    if (!records_view(builder, records))
        return failure_set(error, FAILURE_REFUSED, "out of memory");
    const char *fault = records_check(records);
    return !fault || failure_set(error, FAILURE_INVALID, "%s", fault);
}

bool submission_begin_batch(struct connection *connection, const struct reading *reading,
                            unsigned flags, const char *token, GError **error)
{
    g_autofree char *source = reading_source(reading->options);
    if (input_counts_records(batch_input(reading->batch)))
        flags |= BATCH_COUNTS_RECORDS;
    if (input_has_reasons(batch_input(reading->batch)))
        flags |= BATCH_OF_REJECTED;
    enum txnmon_status status;
    unsigned tries = 0;
    do {
        if (!connection_establish(connection, error))
            return false;
        status = client_batch_begin(connection->client, flags, source, token);
    } while (tries_again(status, ++tries));
    return status == TXNMON_OK || failure_from_client(error, connection->client, status);
}

bool submission_open_file(const struct submission *submission, struct reading *reading,
                          GError **error)
{
    const struct submit_options *options = submission->options;
    const struct batch_options how = {
        .heading.type_field = options->type_field,
        .heading.token_field = options->token_field,
        .common = submission->common,
        .group = options->group,
    };
    return reading_open(reading, submission->connection->site, &options->reading, how, error);
}
