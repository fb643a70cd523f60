#include "txnlib/store/archive/import.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "txnlib/model/limits.h"
#include "txnlib/model/text.h"
#include "txnlib/store/archive/export.h"
#include "txnlib/store/archive/import_work.h"
#include "txnlib/store/ledger/store.h"
#include "txnlib/store/tables/loads.h"
#include "txnlib/store/tables/master.h"
#include "txnlib/store/tables/outcomes.h"
#include "txnlib/store/tables/purged.h"
#include "txnlib/store/tables/reversals.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/tokens.h"
#include "txnlib/system/clock.h"

/* A stored state has 56 bits for a seq, and the site must be able to go on from here. */
#define LARGEST_NUMBER (UINT64_C(1) << 55)

/* Taken for the age of an export that has no time in it. */
#define UNKNOWN_AGE (365 * DAY)

enum {
    LONGEST_LINE = 1024 * MIB,
    COMMIT_EVERY = 8 * MIB,
};

struct import {
    struct store *store;
    struct import_line line;
    uint64_t lines; /* that were not blank */
    bool ended;
    int64_t newest; /* the export was made no earlier */
    struct import_work work;
};

static void take_site(struct import *import, struct import_line *line, json_object *root)
{
    struct store *store = import->store;
    uint64_t version = import_line_number(line, root, "version", INT64_MAX);
    import_line_require(line, version >= 1 && version <= EXPORT_VERSION,
                        "the export has version %" PRIu64 ", and this txnmon reads 1 to %d; "
                        "install the release that wrote it",
                        version, EXPORT_VERSION);
    if (version > 1) {
        const char *id = import_line_text(line, root, "store_id", LIMIT_LABEL);
        if (import_line_require(line, g_uuid_string_is_valid(id), "\"store_id\" must be a UUID"))
            store_set_variable(store, STORE_ID_VARIABLE, id);
    }
    totals_of(store)->last_id = import_line_number(line, root, "last_id", LARGEST_NUMBER);
    import->work.last_seq = import_line_number(line, root, "last_seq", LARGEST_NUMBER);
    totals_of(store)->last_batch = import_line_number(line, root, "last_batch", LARGEST_NUMBER);
    totals_of(store)->accepted = import_line_number(line, root, "accepted", LARGEST_NUMBER);
}

static void take_batch(struct import *import, struct import_line *line, json_object *root)
{
    import_work_batch(&import->work, line, root);
}

static void take_transaction(struct import *import, struct import_line *line, json_object *root)
{
    import_work_transaction(&import->work, line, root);
}

static void take_completion(struct import *import, struct import_line *line, json_object *root)
{
    struct store *store = import->store;
    struct outcome outcome = {.duration = member_seconds(root, "duration"), .exit_status = -1};
    outcome.seq = import_line_number(line, root, "seq", import->work.last_seq);
    outcome.id = import_line_number(line, root, "id", totals_of(store)->last_id);
    outcome.state = import_line_state(line);
    outcome.finished_at = import_line_time(line, root, "finished_at");
    outcome.message = import_line_text(line, root, "message", LIMIT_VALUE);
    outcome.outputs = import_line_outputs(line);
    if (json_object_object_get(root, "exit_status"))
        outcome.exit_status = (int)import_line_number(line, root, "exit_status", UINT8_MAX);
    if (!import_line_require(line, outcome.seq > totals_of(store)->last_seq,
                             "seq %" PRIu64 " is repeated or out of order", outcome.seq))
        return;
    /* The seqs of a block are consecutive. */
    if (outcome.seq != totals_of(store)->last_seq + 1)
        outcomes_flush(store);
    totals_of(store)->last_seq = outcome.seq - 1;
    outcomes_append(store, &outcome);
}

static void take_purged(struct import *import, struct import_line *line, json_object *root)
{
    struct purged purged = {.report = import_line_report(line)};
    purged.purged_at = import_line_time(line, root, "purged_at");
    if (import_line_require(line,
                            purged.report.transaction.id - 1 < totals_of(import->store)->last_id,
                            "\"id\" must be from 1 to \"last_id\""))
        purged_put(import->store, &purged);
}

static void take_token(struct import *import, struct import_line *line, json_object *root)
{
    struct store *store = import->store;
    bool of_batch = json_object_object_get(root, "batch") != NULL;
    struct token token = {.kind = of_batch ? TOKEN_OF_BATCH : TOKEN_OF_TRANSACTION};
    uint32_t uid = (uint32_t)import_line_number(line, root, "uid", UINT32_MAX);
    const char *text = import_line_text(line, root, "token", LIMIT_LABEL);
    token.number =
        import_line_number(line, root, of_batch ? "batch" : "id",
                           of_batch ? totals_of(store)->last_batch : totals_of(store)->last_id);
    if (json_object_object_get(root, "purged_day"))
        token.purged_day = (uint32_t)import_line_number(line, root, "purged_day", INT32_MAX);
    token.was_rejected = member_flag(root, "rejected");
    const char *digest = import_line_text(line, root, "digest", LIMIT_LABEL);
    if (import_line_require(
            line, g_ascii_string_to_unsigned(digest, 16, 0, UINT64_MAX, &token.digest, NULL),
            "\"digest\" must be 16 hexadecimal digits"))
        tokens_put(store, uid, text, &token);
}

static char *read_file_name(struct import_line *line, json_object *root)
{
    const char *file = import_line_text(line, root, "file", LIMIT_NAME);
    import_line_require(line, text_is_name(file), "a master file's name is " TEXT_NAME_RULE);
    return g_ascii_strup(file, -1);
}

/* A master file comes into being with its first write, and stays when it is emptied. */
static void take_master_file(struct import *import, struct import_line *line, json_object *root)
{
    g_autofree char *file = read_file_name(line, root);
    if (line->fault || master_read(import->store, file, ""))
        return;
    master_write(import->store, AUTHOR_SUBSYSTEM(CHANGE_RECORD), file, "", "");
    master_flush(import->store);
    master_write(import->store, AUTHOR_SUBSYSTEM(CHANGE_RECORD), file, "", NULL);
}

static void take_master(struct import *import, struct import_line *line, json_object *root)
{
    g_autofree char *file = read_file_name(line, root);
    const char *key = import_line_text(line, root, "key", LIMIT_KEY);
    const char *value = import_line_text(line, root, "value", LIMIT_VALUE);
    if (!line->fault && import_line_require(line, !master_read(import->store, file, key),
                                            "the key is in %s twice", file))
        master_write(import->store, AUTHOR_SUBSYSTEM(CHANGE_RECORD), file, key, value);
}

static void take_load(struct import *import, struct import_line *line, json_object *root)
{
    g_autofree char *file = g_strcmp0(member_text(root, "action"), "reverse") == 0
                                ? g_strdup(import_line_text(line, root, "file", LIMIT_VALUE))
                                : read_file_name(line, root);
    const char *reason = import_line_text(line, root, "reason", LIMIT_VALUE);
    uint64_t number = import_line_number(line, root, "load", INT64_MAX);
    uint64_t rows = import_line_number(line, root, "rows", LIMIT_BATCH);
    g_autoptr(json_object) record = json_object_new_object();
    member_add_text(record, "file", file);
    member_add_time(record, "at", import_line_time(line, root, "at"));
    member_add_text(record, "user", import_line_text(line, root, "user", LIMIT_LABEL));
    member_add_text(record, "reason", member_text(root, "reason") ? reason : NULL);
    member_add_text(record, "source", import_line_text(line, root, "source", LIMIT_KEY));
    member_add_count(record, "rows", rows);
    member_add_count(record, "replaced", import_line_number(line, root, "replaced", rows));
    if (json_object_object_get(root, "action")) { /* which version 1 lacks */
        member_add_text(record, "action", import_line_text(line, root, "action", LIMIT_NAME));
        member_add_count(record, "dropped", import_line_number(line, root, "dropped", INT64_MAX));
        if (json_object_object_get(root, "transactions"))
            member_add_count(record, "transactions",
                             import_line_number(line, root, "transactions", INT64_MAX));
        static const char *const definitions[] = {"definition", "definition_before", "definitions"};
        for (size_t i = 0; i < G_N_ELEMENTS(definitions); i++)
            if (member_object(root, definitions[i]))
                json_object_object_add(record, definitions[i],
                                       json_object_get(member_object(root, definitions[i])));
    }
    if (import_line_require(line, number == loads_last(import->store) + 1,
                            "load %" PRIu64 " is repeated or out of order", number))
        loads_enter(import->store, record);
}

static void take_load_row(struct import *import, struct import_line *line, json_object *root)
{
    struct load_row row = {0};
    row.line = import_line_number(line, root, "line", INT64_MAX);
    row.key = import_line_text(line, root, "key", LIMIT_KEY);
    const char *value = import_line_text(line, root, "value", LIMIT_VALUE);
    row.value = member_text(root, "value") ? value : NULL;
    const char *before = import_line_text(line, root, "before", LIMIT_VALUE);
    row.before = member_text(root, "before") ? before : NULL;
    if (json_object_object_get(root, "part"))
        row.part = import_line_number(line, root, "part", UINT32_MAX);
    if (import_line_require(line, loads_last(import->store) > 0, "it comes before any load"))
        import_line_require(line, loads_enter_row(import->store, &row),
                            "its key is repeated or out of order");
}

static void take_reversed(struct import *import, struct import_line *line, json_object *root)
{
    struct store *store = import->store;
    bool of_ids = strcmp(member_text(root, "kind"), "reversed_ids") == 0;
    struct reversed reversed = {.kind = of_ids ? REVERSED_IDS : REVERSED_LOADS};
    reversed.last = import_line_number(line, root, "last",
                                       of_ids ? totals_of(store)->last_id : loads_last(store));
    reversed.first = import_line_number(line, root, "first", reversed.last);
    reversed.load = import_line_number(line, root, "load", loads_last(store));
    struct reversed other;
    if (import_line_require(line,
                            reversed.first > 0 && reversed.load > 0 &&
                                !reversals_from(store, reversed.kind, reversed.first, &other),
                            "its range is empty, repeated or out of order"))
        reversals_enter(store, &reversed);
}

static void take_variable(struct import *import, struct import_line *line, json_object *root)
{
    const char *name = import_line_text(line, root, "name", LIMIT_KEY);
    const char *text = import_line_text(line, root, "text", LIMIT_VALUE);
    if (import_line_require(line, *name, "a note needs a name"))
        store_set_variable(import->store, name, text);
}

static void take_end(struct import *import, struct import_line *line, json_object *root)
{
    uint64_t lines = import_line_number(line, root, "lines", INT64_MAX);
    import_line_require(line, lines == import->lines,
                        "the export had %" PRIu64 " lines, and this has %" PRIu64, lines,
                        import->lines);
    import_work_end_batch(&import->work);
    outcomes_flush(import->store);
    totals_of(import->store)->last_seq = import->work.last_seq;
    totals_of(import->store)->unsaved = import->ended = true;
    store_replace_lost(import->store, import->newest ? import->newest : clock_wall() - UNKNOWN_AGE);
}

static const struct {
    const char *name;
    void (*take)(struct import *import, struct import_line *line, json_object *root);
} kinds[] = {
    {"site", take_site},
    {"batch", take_batch},
    {"transaction", take_transaction},
    {"completion", take_completion},
    {"answer", take_purged},
    {"token", take_token},
    {"master_file", take_master_file},
    {"master", take_master},
    {"load", take_load},
    {"load_row", take_load_row},
    {"reversed_ids", take_reversed},
    {"reversed_loads", take_reversed},
    {"note", take_variable},
    {"end", take_end},
};

static void take_line(struct import *import, const GString *text)
{
    struct import_line *line = &import->line;
    size_t skip = g_str_has_prefix(text->str, "\xef\xbb\xbf") ? 3 : 0;
    skip += strspn(text->str + skip, " \t\r");
    if (skip == text->len || !import_line_parse(line, text->str + skip, text->len - skip))
        return;
    int64_t time = member_time(line->root, "accepted_at");
    if (time > import->newest && time <= clock_wall())
        import->newest = time;
    const char *kind = member_text(line->root, "kind");
    import_line_require(line, !import->ended, "it follows the export's last line");
    if (!import_line_require(line, (import->lines++ == 0) == (g_strcmp0(kind, "site") == 0),
                             "an export has one line of the kind \"site\", which is its first. "
                             "To load new work, use \"txnmon submit --file\""))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_strcmp0(kind, kinds[i].name) == 0) {
            kinds[i].take(import, line, line->root);
            return;
        }
    }
    import_line_require(line, false, "there is no kind \"%.100s\"", kind ? kind : "");
}

static bool read_line(FILE *in, GString *text, struct import_line *line)
{
    int byte;
    g_string_truncate(text, 0);
    while ((byte = getc_unlocked(in)) != EOF && byte != '\n' && text->len < LONGEST_LINE)
        g_string_append_c(text, (char)byte);
    if (ferror(in))
        import_line_require(line, false, "it cannot be read: %s", g_strerror(errno));
    return import_line_require(line, text->len < LONGEST_LINE, "it is past the limit of 1 GiB") &&
           (byte != EOF || text->len > 0);
}

bool import_store(struct store *store, FILE *in, const char *name, progress_function *progress,
                  GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct import import = {.store = store, .work = import_work_begin(store)};
    struct stat file;
    uint64_t size = fstat(fileno(in), &file) == 0 ? (uint64_t)file.st_size : 0;
    uint64_t number = 0;
    for (uint64_t done = 0, committed = 0; !import.line.fault;) {
        number++;
        if (!read_line(in, text, &import.line))
            break;
        take_line(&import, text);
        done += text->len + 1;
        if (done - committed > COMMIT_EVERY) {
            store_commit(store);
            committed = done;
        }
        progress("importing", done, size ? MAX(size, done) : 0);
    }
    bool good = import_line_require(&import.line, import.ended,
                                    "the export stops before its last line, so it was cut short");
    if (good)
        store_commit(store);
    else
        g_set_error(error, STORE_ERROR, 0, "%s:%" PRIu64 ": %s", name, number, import.line.fault);
    import_line_release(&import.line);
    import_work_release(&import.work);
    return good;
}
