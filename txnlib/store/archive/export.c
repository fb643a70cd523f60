#include "txnlib/store/archive/export.h"

#include <inttypes.h>

#include "txnlib/json/render.h"
#include "txnlib/model/text.h"
#include "txnlib/store/ledger/ledger.h"
#include "txnlib/store/ledger/store.h"
#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/loads.h"
#include "txnlib/store/tables/master.h"
#include "txnlib/store/tables/purged.h"
#include "txnlib/store/tables/reversals.h"
#include "txnlib/store/tables/rows.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/tokens.h"

struct export
{
    struct store *store;
    FILE *out;
    uint64_t lines;
};

/* Writes the members after the kind, and frees them. What could upset a terminal is escaped. */
static void emit(struct export *export, const char *kind, json_object *members)
{
    const char *plain = member_line(members) + 1;
    fprintf(export->out, "{\"kind\":\"%s\",", kind);
    for (const char *at = plain; *at; at++) {
        gunichar point = (guchar)*at < 0x7f ? ' ' : g_utf8_get_char_validated(at, -1);
        if (point != ' ' && point <= 0xffff && text_is_unsafe(point)) {
            fprintf(export->out, "%.*s\\u%04x", (int)(at - plain), plain, point);
            plain = g_utf8_next_char(at);
        }
    }
    fprintf(export->out, "%s\n", plain);
    json_object_put(members);
    export->lines++;
}

static void emit_site(struct export *export)
{
    struct store *store = export->store;
    g_autofree char *id = store_id(store);
    json_object *line = json_object_new_object();
    member_add_count(line, "version", EXPORT_VERSION);
    member_add_text(line, "store_id", id);
    member_add_count(line, "last_id", totals_of(store)->last_id);
    member_add_count(line, "last_seq", totals_of(store)->last_seq);
    member_add_count(line, "last_batch", totals_of(store)->last_batch);
    member_add_count(line, "accepted", totals_of(store)->accepted);
    emit(export, "site", line);
}

static void emit_batch(struct export *export, const struct batch *batch)
{
    g_autofree char *fingerprint =
        g_base64_encode((const guchar *)batch->fingerprint, batch->fingerprint_size);
    json_object *line = json_object_new_object();
    member_add_count(line, "batch", batch->number);
    member_add_count(line, "first_id", batch->first_id);
    member_add_count(line, "count", batch->count);
    member_add_count(line, "left_out", batch->left_out);
    member_add_count(line, "grouped", batch->grouped);
    member_add_count(line, "skipped", batch->skipped);
    if (batch->rejected)
        member_add_count(line, "rejected", batch->rejected);
    member_add_time(line, "accepted_at", batch->accepted_at);
    member_add_time(line, "purged_at", batch->purged_at);
    member_add_count(line, "uid", batch->uid);
    member_add_text(line, "user", batch->user);
    member_add_text(line, "source", batch->source);
    member_add_text(line, "token", *batch->token ? batch->token : NULL);
    member_add_text(line, "fingerprint", fingerprint);
    if (batch->counts_records)
        member_add_flag(line, "counts_records", true);
    emit(export, "batch", line);
}

static json_object *describe(const struct report *report)
{
    json_object *line = render_report(report);
    member_add_count(line, "uid", report->transaction.uid);
    if (report->transaction.parent)
        member_add_count(line, "generation", report->transaction.generation);
    return line;
}

static void add_details(struct store *store, const struct entry *entry, json_object *line)
{
    json_object *details = member_add_object(line, "details");
    member_add_count(details, "charged", entry->charged);
    member_add_time(details, "due", entry->due);
    member_add_flag(details, "doubtful", entry->doubtful);
    if (entry->suspect)
        member_add_flag(details, "suspect", true);
    if (entry->kept)
        member_add_flag(details, "kept", true);
    if (entry->place == PLACE_NOT_DUE)
        member_add_flag(details, "not_due", true);
    else if (entry->place)
        member_add_count(details, "place", entry->place);
    if (entry->edited) {
        const struct transaction *row = rows_from(store, entry->transaction.id);
        json_object *original = member_add_object(details, "original");
        member_add_text(original, "key", row->key);
        json_object_object_add(original, "records", render_records(&row->records));
    }
    if (entry->progress)
        json_object_object_add(details, "course", json_tokener_parse(entry->progress));
    json_object *history = member_add_array(details, "history");
    for (uint32_t ordinal = 0; ordinal < entry->events; ordinal++)
        json_object_array_add(history, json_tokener_parse(ledger_event(store, entry, ordinal)));
}

/* In the order of ids, each batch before its transactions. */
static uint64_t emit_work(struct export *export, progress_function *progress)
{
    struct store *store = export->store;
    struct batch batch;
    bool has_batch = batches_from(store, 1, &batch);
    uint64_t expected = rows_estimate_count(store);
    for (uint64_t id = 1, count = 0;; id++, count++) {
        const struct transaction *row = rows_from(store, id);
        id = row ? row->id : UINT64_MAX;
        for (; has_batch && batch.first_id <= id;
             has_batch = batches_from(store, batch.first_id + batch.count, &batch))
            emit_batch(export, &batch);
        struct entry entry;
        struct report report;
        if (!row || ferror(export->out) || !ledger_load(store, id, &entry))
            return count;
        ledger_report(store, &entry, &report);
        json_object *line = describe(&report);
        if (entry.detailed)
            add_details(store, &entry, line);
        emit(export, "transaction", line);
        progress("exporting", count + 1, expected);
    }
}

static void emit_completions(struct export *export, progress_function *progress)
{
    struct store *store = export->store;
    uint64_t count = 0;
    for (const struct outcome *outcome = outcomes_from(store, 1); outcome;
         outcome = outcomes_from(store, outcome->seq + 1)) {
        json_object *line = json_object_new_object();
        member_add_count(line, "seq", outcome->seq);
        member_add_count(line, "id", outcome->id);
        member_add_text(line, "state", state_name(outcome->state));
        member_add_time(line, "finished_at", outcome->finished_at);
        member_add_seconds(line, "duration", outcome->duration);
        if (outcome->exit_status >= 0)
            member_add_count(line, "exit_status", (uint64_t)outcome->exit_status);
        member_add_text(line, "message", outcome->message);
        json_object_object_add(line, "outputs", render_outputs(&outcome->outputs));
        emit(export, "completion", line);
        progress("exporting completions", ++count, 0);
    }
}

static void emit_purged(struct export *export)
{
    for (struct purged purged = {0};
         purged_from(export->store, purged.report.transaction.id + 1, &purged);) {
        json_object *line = describe(&purged.report);
        member_add_time(line, "purged_at", purged.purged_at);
        emit(export, "answer", line);
    }
}

static void emit_tokens(struct export *export)
{
    struct store *store = export->store;
    for (table_key_clear(store); table_seek_after(store, TABLE_TOKENS, 0, NULL);) {
        uint64_t uid = table_key_number(store, TABLE_TOKENS, 0);
        g_autofree char *text =
            g_strndup(store->key.data + sizeof uid, store->key.size - sizeof uid);
        struct token token;
        if (tokens_find(store, (uint32_t)uid, text, &token)) {
            g_autofree char *digest = g_strdup_printf("%016" PRIx64, token.digest);
            json_object *line = json_object_new_object();
            member_add_count(line, "uid", uid);
            member_add_text(line, "token", text);
            member_add_count(line, token.kind == TOKEN_OF_BATCH ? "batch" : "id", token.number);
            member_add_text(line, "digest", digest);
            if (token.purged_day)
                member_add_count(line, "purged_day", token.purged_day);
            if (token.was_rejected)
                member_add_flag(line, "rejected", true);
            emit(export, "token", line);
        }
        table_key_of(store, uid);
        table_key_add_text(store, text);
    }
}

static void emit_master_file(struct export *export, const char *file)
{
    json_object *line = json_object_new_object();
    member_add_text(line, "file", file);
    emit(export, "master_file", line);
    for (const char *next = master_next_key(export->store, file, NULL); next;) {
        g_autofree char *key = g_strdup(next);
        line = json_object_new_object();
        member_add_text(line, "file", file);
        member_add_text(line, "key", key);
        member_add_text(line, "value", master_read(export->store, file, key));
        emit(export, "master", line);
        next = master_next_key(export->store, file, key);
    }
}

static void emit_loads(struct export *export)
{
    struct store *store = export->store;
    for (uint64_t number = 1; number <= loads_last(store); number++) {
        emit(export, "load", loads_record(store, number));
        for (struct load_row row = {0}; loads_next_row(store, number, row.key, &row);) {
            json_object *line = loads_row_to_json(&row);
            if (row.part > 0)
                member_add_count(line, "part", row.part);
            emit(export, "load_row", line);
        }
    }
}

static void emit_reversed(struct export *export, enum reversed_kind kind, const char *name)
{
    for (struct reversed reversed = {0};
         reversals_from(export->store, kind, reversed.last + 1, &reversed);) {
        if (!reversed.load)
            continue;
        json_object *line = json_object_new_object();
        member_add_count(line, "first", reversed.first);
        member_add_count(line, "last", reversed.last);
        member_add_count(line, "load", reversed.load);
        emit(export, name, line);
    }
}

static void emit_variables(struct export *export, const char *const *omit)
{
    struct store *store = export->store;
    table_key_of_texts(store, "", ""); /* the totals */
    while (table_seek_after(store, TABLE_VARIABLES, 0, NULL)) {
        g_autofree char *name = g_strndup(store->key.data, store->key.size);
        if (!*name || store_name_begins_with(name, omit) || strcmp(name, STORE_ID_VARIABLE) == 0)
            continue;
        g_autofree char *text = store_variable(store, name);
        json_object *line = json_object_new_object();
        member_add_text(line, "name", name);
        member_add_text(line, "text", text);
        emit(export, "note", line);
    }
}

void export_store(struct store *store, FILE *out, const char *const *omit,
                  progress_function *progress, uint64_t *transactions)
{
    struct export export = {store, out, 0};
    emit_site(&export);
    *transactions = emit_work(&export, progress);
    emit_completions(&export, progress);
    emit_purged(&export);
    emit_tokens(&export);
    g_auto(GStrv) files = master_files(store);
    for (char **file = files; *file; file++)
        emit_master_file(&export, *file);
    emit_loads(&export);
    emit_reversed(&export, REVERSED_IDS, "reversed_ids");
    emit_reversed(&export, REVERSED_LOADS, "reversed_loads");
    emit_variables(&export, omit);

    json_object *line = json_object_new_object();
    member_add_count(line, "lines", export.lines + 1);
    emit(&export, "end", line);
}
