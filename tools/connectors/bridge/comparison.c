/*
 * The tables are read as of one moment, and the site afterwards. So the site may be further on, and
 * only completions that the database had passed by then are compared.
 */
#include "tools/connectors/bridge/comparison.h"

#include <inttypes.h>

#include "tools/connectors/bridge/database.h"
#include "tools/connectors/store_name.h"
#include "tools/connectors/task_status.h"
#include "txnlib/json/member.h"
#include "txnlib/model/state.h"
#include "txnlib/system/clock.h"

enum {
    MOST_SHOWN = 20,
    CLOCKS_APART_SECONDS = 300,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(txnmon_txn, txnmon_txn_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(txnmon_service, txnmon_service_free)

static const char ENTRY[] =
    "SELECT seq, store, is_revised, (SELECT min(seq) FROM txnmon.results"
    " WHERE bridge = $1 AND state = 'done') FROM txnmon.bridges WHERE bridge = $1";

static const char SENT[] =
    "DECLARE compared CURSOR FOR SELECT id, token, extract(epoch FROM sent_at) * 1000000,"
    " EXISTS (SELECT FROM txnmon.results WHERE token = sent.token AND id = sent.id OFFSET 0)"
    " FROM txnmon.sent WHERE starts_with(store, $1)";

static const char RESULTS[] =
    "DECLARE compared CURSOR FOR SELECT id, token,"
    " (extract(epoch FROM accepted_at) * 1000000)::bigint, accepted_at >= since,"
    " results.seq, type, key, state, message, outputs"
    " FROM txnmon.results JOIN txnmon.bridges USING (bridge) WHERE bridge = $1";

enum column {
    COLUMN_ID,
    COLUMN_TOKEN,
    COLUMN_TIME,
    COLUMN_HAS_RESULT,                  /* of a row that was sent */
    COLUMN_IS_OURS = COLUMN_HAS_RESULT, /* of a result: it is not from an earlier store */
    COLUMN_SEQ,
    COLUMN_TYPE,
    COLUMN_KEY,
    COLUMN_STATE,
    COLUMN_MESSAGE,
    COLUMN_OUTPUTS,
};

struct comparison {
    struct database database;
    uint64_t passed; /* the last completion that the database has */
    uint64_t oldest; /* the first whose result is kept, or 0; the user has deleted those before */
    uint64_t differences;

    /* The row in hand. */
    const PGresult *page;
    int row;
};

/* Returns how the row differs from its transaction, which is NULL if the site has none; or NULL. */
typedef const char *compare_function(const struct comparison *comparison, const txnmon_txn *txn);

static const char *text_of(const struct comparison *comparison, enum column column)
{
    return PQgetvalue(comparison->page, comparison->row, (int)column);
}

static uint64_t number_of(const struct comparison *comparison, enum column column)
{
    return g_ascii_strtoull(text_of(comparison, column), NULL, 10);
}

/* The purge goes on meanwhile, so the site is asked each time how far that has come. */
static bool may_be_purged(const struct comparison *comparison)
{
    txnmon_client *client = comparison->database.connector->client;
    g_autoptr(txnmon_service) now = NULL;
    if (txnmon_client_find_token(client, text_of(comparison, COLUMN_TOKEN), NULL) == TXNMON_OK)
        return true;
    return txnmon_service_open(client, &now) == TXNMON_OK &&
           (double)number_of(comparison, COLUMN_TIME) / SECOND - CLOCKS_APART_SECONDS <=
               g_ascii_strtod(txnmon_service_setting(now, "tokens_since", 0), NULL);
}

static bool is_passed(const struct comparison *comparison, const txnmon_txn *txn)
{
    enum txnmon_state state = txnmon_txn_state(txn);
    return (state_is_final(state) || state == TXNMON_STATE_FAILED) &&
           txnmon_txn_seq(txn) <= comparison->passed;
}

static const char *compare_sent(const struct comparison *comparison, const txnmon_txn *txn)
{
    if (!txn)
        return may_be_purged(comparison) ? NULL : "is in txnmon.sent, but the site lacks it";
    if (!g_str_equal(txnmon_txn_token(txn), text_of(comparison, COLUMN_TOKEN)))
        return "has another token in txnmon.sent";
    const char *bridge = connector_text(comparison->database.connector, "name");
    const char *origin = txnmon_txn_origin(txn);
    bool is_due = !g_ascii_strncasecmp(origin, bridge, strlen(bridge)) &&
                  origin[strlen(bridge)] == ' ' && is_passed(comparison, txn) &&
                  comparison->oldest > 0 && txnmon_txn_seq(txn) > comparison->oldest;
    return is_due && *text_of(comparison, COLUMN_HAS_RESULT) != 't'
               ? "is missing from txnmon.results"
               : NULL;
}

static bool has_outputs(const txnmon_txn *txn, const char *text)
{
    g_autoptr(json_object) written = json_tokener_parse(text);
    g_autoptr(json_object) outputs = json_object_new_object();
    const char *name;
    for (size_t i = 0; (name = txnmon_txn_output_name(txn, i)); i++)
        member_add_text(outputs, name, txnmon_txn_output(txn, name));
    return json_object_equal(written, outputs);
}

/* The site may have gone on from any other result. */
static const char *compare_unpassed(const char *state, const txnmon_txn *txn)
{
    if (g_str_equal(state, state_name(txnmon_txn_state(txn))))
        return NULL;
    if (g_str_equal(state, "done"))
        return "is done in txnmon.results, but not at the site";
    return g_str_equal(state, "rejected") ? "is rejected in txnmon.results, but not at the site"
                                          : NULL;
}

static const char *compare_result(const struct comparison *comparison, const txnmon_txn *txn)
{
    const char *state = text_of(comparison, COLUMN_STATE);
    /* An earlier store had other work under the same id. PostgreSQL 13 rounds the time. */
    if (!txn || ABS(txnmon_txn_accepted_at(txn) - (int64_t)number_of(comparison, COLUMN_TIME)) > 1)
        return *text_of(comparison, COLUMN_IS_OURS) != 't' || g_str_equal(state, "lost") ||
                       !*text_of(comparison, COLUMN_TOKEN) || may_be_purged(comparison)
                   ? NULL
                   : "is in txnmon.results, but the site lacks it";
    if (!is_passed(comparison, txn))
        return compare_unpassed(state, txn);
    if (!g_str_equal(state, state_name(txnmon_txn_state(txn))))
        return "has another state in txnmon.results";
    /* A failed one can be edited without completing again. */
    bool is_same = number_of(comparison, COLUMN_SEQ) == txnmon_txn_seq(txn) &&
                   g_str_equal(text_of(comparison, COLUMN_TYPE), txnmon_txn_type(txn)) &&
                   ((txnmon_txn_state(txn) != TXNMON_STATE_DONE &&
                     txnmon_txn_state(txn) != TXNMON_STATE_REJECTED) ||
                    (g_str_equal(text_of(comparison, COLUMN_KEY), txnmon_txn_key(txn)) &&
                     g_str_equal(text_of(comparison, COLUMN_MESSAGE), txnmon_txn_message(txn)) &&
                     has_outputs(txn, text_of(comparison, COLUMN_OUTPUTS))));
    return is_same ? NULL : "has another seq, type, key, message or outputs in txnmon.results";
}

static bool compare_row(struct comparison *comparison, compare_function *compare, GError **error)
{
    struct connector *connector = comparison->database.connector;
    uint64_t id = number_of(comparison, COLUMN_ID);
    g_autoptr(txnmon_txn) txn = NULL;
    enum txnmon_status status = txnmon_client_read(connector->client, id, &txn);
    if (status != TXNMON_OK && status != TXNMON_NOT_FOUND)
        return database_fail_site(connector->client, error);
    const char *difference = compare(comparison, txn);
    if (difference && ++comparison->differences <= MOST_SHOWN)
        connector_complain(connector, "transaction %" PRIu64 " %s", id, difference);
    return true;
}

static bool compare_table(struct comparison *comparison, const char *cursor, const char *value,
                          compare_function *compare, GError **error)
{
    struct database *database = &comparison->database;
    if (!database_run(database, cursor, VALUES(value), error))
        return false;
    for (;;) {
        g_autoptr(PGresult) page = database_query(database, "FETCH 200 FROM compared", NULL, error);
        if (!page)
            return false;
        if (PQntuples(page) == 0)
            return database_run(database, "CLOSE compared", NULL, error);
        comparison->page = page;
        for (comparison->row = 0; comparison->row < PQntuples(page); comparison->row++)
            if (!compare_row(comparison, compare, error))
                return false;
    }
}

static bool compare_tables(struct comparison *comparison, GError **error)
{
    struct database *database = &comparison->database;
    struct connector *connector = database->connector;
    g_autofree char *bridge = g_ascii_strup(connector_text(connector, "name"), -1);
    if (!database_open(database, error) ||
        !database_run(database, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", NULL, error))
        return false;
    g_autoptr(PGresult) entry = database_query(database, ENTRY, VALUES(bridge), error);
    if (!entry || PQntuples(entry) == 0)
        return entry != NULL;
    g_autofree char *store = store_name(connector->service);
    if (!g_str_equal(PQgetvalue(entry, 0, 1), store) || *PQgetvalue(entry, 0, 2) != 't') {
        comparison->differences++;
        connector_complain(connector, "the database does not yet serve this site's store; "
                                      "initiate the bridge, and see whether it has a fault");
        return true;
    }
    comparison->passed = g_ascii_strtoull(PQgetvalue(entry, 0, 0), NULL, 10);
    comparison->oldest = g_ascii_strtoull(PQgetvalue(entry, 0, 3), NULL, 10);
    return compare_table(comparison, SENT, connector_text(connector, "store_id"), compare_sent,
                         error) &&
           compare_table(comparison, RESULTS, bridge, compare_result, error);
}

int comparison_run(struct connector *connector)
{
    struct comparison comparison = {.database = {.connector = connector, .is_task = true}};
    g_autoptr(GError) error = NULL;
    if (!compare_tables(&comparison, &error))
        connector_complain(connector, "%s", error->message);
    database_close(&comparison.database);
    if (comparison.differences > MOST_SHOWN)
        connector_complain(connector, "%" PRIu64 " differences in all", comparison.differences);
    if (comparison.differences > 0)
        return TASK_FAILED | TASK_REFUSED;
    return error ? TASK_FAILED : 0;
}
