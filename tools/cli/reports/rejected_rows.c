#include "tools/cli/reports/rejected_rows.h"

#include <stdio.h>
#include <unistd.h>

#include "refdata/settings/names.h"
#include "tools/batch/encoding.h"
#include "tools/batch/reader.h"
#include "tools/batch/unloaded.h"
#include "tools/display/output.h"
#include "tools/operations/packed.h"
#include "tools/operations/pages.h"

struct rows {
    struct connection *connection;
    uint64_t batch;
    uint64_t count;     /* of transactions, in the last pass */
    bool has_new_field; /* that the header lacks */
    GPtrArray *names;   /* of the fields, in the order in which they were first met */
    GHashTable *known;
};

typedef void row_taker(struct rows *rows, json_object *record, const char *reason);

/* Goes through the records of the rejected transactions. */
static bool pass(struct rows *rows, row_taker *take, GError **error)
{
    g_autoptr(json_object) request = connection_request("list");
    member_add_count(request, "batch", rows->batch);
    member_add_text(request, "state", "rejected");
    g_auto(Pages) pages = pages_begin(rows->connection, request, "transactions", UINT64_MAX);
    rows->count = 0;
    for (json_object *item; pages_next(&pages, &item, error); rows->count++) {
        if (!item || ferror(stdout))
            return true;
        json_object *records = member_array(item, "records");
        for (size_t i = 0; i < packed_length(records); i++)
            take(rows, packed_item(records, i), member_text(item, "message"));
    }
    return false;
}

static void print_json(G_GNUC_UNUSED struct rows *rows, json_object *record, const char *reason)
{
    g_autoptr(json_object) row = json_object_new_object();
    FOR_EACH_FIELD (field, record)
        json_object_object_add(row, field.key, json_object_get(field.val));
    member_add_text(row, INPUT_REASON_FIELD, reason);
    output_json(row);
}

static void learn_names(struct rows *rows, json_object *record, G_GNUC_UNUSED const char *reason)
{
    FOR_EACH_FIELD (field, record) {
        if (g_hash_table_contains(rows->known, field.key))
            continue;
        char *name = g_strdup(field.key);
        g_ptr_array_add(rows->names, name);
        g_hash_table_add(rows->known, name);
    }
}

/* Values must come back exactly, so their controls are escaped only for a terminal. */
static void print_cells(const char *const *cells, size_t count)
{
    g_autoptr(GString) line = g_string_new(NULL);
    unloaded_write_row(line, cells, count);
    if (isatty(STDOUT_FILENO))
        output_line("%.*s", (int)line->len - 1, line->str);
    else
        fputs(line->str, stdout);
}

static void print_csv(struct rows *rows, json_object *record, const char *reason)
{
    guint count = rows->names->len;
    learn_names(rows, record, reason);
    if (rows->names->len > count) {
        rows->has_new_field = true;
        return;
    }
    g_autoptr(GHashTable) values = names_table_new(NULL);
    FOR_EACH_FIELD (field, record)
        g_hash_table_insert(values, field.key, field.val);
    g_autofree const char **cells = g_new(const char *, count + 1);
    for (guint i = 0; i < count; i++) {
        json_object *value = g_hash_table_lookup(values, rows->names->pdata[i]);
        cells[i] = value ? json_object_get_string(value) : "";
    }
    g_autofree char *one_line = format_escaped(reason);
    cells[count] = one_line;
    print_cells(cells, count + 1);
}

/* The header names the fields of every record, so a first pass finds them. */
static bool print_table(struct rows *rows, GError **error)
{
    if (!pass(rows, learn_names, error))
        return false;
    if (rows->count == 0)
        return true;
    g_autofree const char **header = g_new(const char *, rows->names->len + 1);
    for (guint i = 0; i < rows->names->len; i++)
        header[i] = rows->names->pdata[i];
    header[rows->names->len] = INPUT_REASON_FIELD;
    if (!isatty(STDOUT_FILENO))
        fputs(ENCODING_MARK, stdout); /* or Excel reads the file in the system's code page */
    print_cells(header, rows->names->len + 1);
    return pass(rows, print_csv, error) &&
           (!rows->has_new_field ||
            failure_set(error, FAILURE_REFUSED,
                        "a row with other fields was rejected meanwhile; run the command again"));
}

bool rejected_rows_print(struct invocation *invocation, uint64_t batch, GError **error)
{
    if (!invocation_connection(invocation, error))
        return false;
    g_autoptr(json_object) request = connection_request("batches");
    member_add_count(request, "batch", batch);
    g_autoptr(json_object) reply = connection_ask(invocation->connection, request, error);
    if (!reply)
        return false;
    json_object *counts = json_object_array_get_idx(member_array(reply, "batches"), 0);

    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) known = names_table_new(NULL);
    struct rows rows = {invocation->connection, batch, .names = names, .known = known};
    if (!(invocation->json ? pass(&rows, print_json, error) : print_table(&rows, error)) ||
        !output_flush(error))
        return false;

    static const char *const open[] = {"waiting", "running", "held", "failed", "in_doubt", NULL};
    g_autofree char *unfinished = format_counts(counts, open, "");
    uint64_t rejected = member_count(counts, "rejected");
    if (*unfinished)
        output_note("batch %" PRIu64 " is not finished (%s), so more may be rejected", batch,
                    unfinished);
    else if (rejected == 0)
        output_note("batch %" PRIu64 " has no rejected rows", batch);
    return rows.count >= rejected ||
           failure_set(error, FAILURE_REFUSED,
                       "%" PRIu64 " of the %" PRIu64 " rejected transactions are missing, because "
                       "they were purged. While the journal has one, \"txnmon show ID\" gives it",
                       rejected - rows.count, rejected);
}
