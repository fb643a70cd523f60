#include "monitors/replication/database.h"

#include <libpq-fe.h>
#include <poll.h>
#include <stdio.h>

#include "txnlib/system/clock.h"

#define PATIENCE (2 * SECOND)
#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    MOST_VALUES = 12
};

/*
 * Whatever the role's defaults are. A statement that waits for a lock gives up before its client
 * does, and the keep-alives soon free the lock of one that was cut off. A new table's statistics
 * would have it read whole for every look-up. A database of one-byte characters takes UTF-8
 * unconverted, since it lacks most of them.
 */
static const char SESSION[] =
    "SELECT pg_catalog.set_config(name, value, false) FROM (VALUES"
    " ('search_path', 'pg_catalog, txnmon_replication, pg_temp'),"
    " ('client_min_messages', 'warning'), ('default_transaction_isolation', 'read committed'),"
    " ('synchronous_commit', CASE pg_catalog.current_setting('synchronous_commit')"
    "   WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END),"
    " ('jit', 'off'), ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'),"
    " ('plan_cache_mode', 'force_generic_plan'), ('statement_timeout', '0'),"
    " ('lock_timeout', '1500ms'), ('idle_session_timeout', '0'), ('transaction_timeout', '0'),"
    " ('tcp_keepalives_idle', '3'), ('tcp_keepalives_interval', '1'),"
    " ('tcp_keepalives_count', '4'),"
    " ('client_encoding', CASE pg_catalog.pg_encoding_max_length(pg_catalog.pg_char_to_encoding("
    "   pg_catalog.getdatabaseencoding())) WHEN 1 THEN 'SQL_ASCII' ELSE 'UTF8' END)"
    ") AS settings (name, value) WHERE pg_catalog.current_setting(name, true) IS NOT NULL";

struct database {
    PGconn *connection;
    int interruption;
    char *address;
    char *name;
    GPtrArray *prepared; /* each statement's place is its name */
    PGresult *result;
    char *warning; /* about a commit */
};

/* libpq gives a line for each server that it tried, and indents its advice. */
static bool fail(const struct database *database, const char *cause, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(cause, "\n", -1);
    g_autoptr(GString) causes = g_string_new(NULL);
    for (char **line = lines; *line; line++)
        if (**line && **line != '\t' && !strstr(causes->str, *line))
            g_string_append_printf(causes, "%s%s", causes->len ? "; " : "", *line);
    g_set_error(error, REPLICATION_ERROR, REPLICATION_UNREACHABLE,
                "the database %s is unreachable: %s", database->name, causes->str);
    return false;
}

static bool fail_connection(const struct database *database, GError **error)
{
    return fail(database, PQerrorMessage(database->connection), error);
}

/* A wait for the synchronous replica that was cancelled ends in success, with one of these. */
static void note_warning(void *context, const PGresult *notice)
{
    struct database *database = context;
    const char *state = PQresultErrorField(notice, PG_DIAG_SQLSTATE);
    if (!database->warning && (g_strcmp0(state, "01000") == 0 || g_strcmp0(state, "57P01") == 0))
        database->warning = g_strdup(PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
}

static bool await(struct database *database, short events, int64_t patience, GError **error)
{
    struct pollfd waits[] = {{PQsocket(database->connection), events, 0},
                             {database->interruption, POLLIN, 0}};
    int ready = poll(waits, G_N_ELEMENTS(waits), (int)(patience / MILLISECOND));
    if (ready != 0 && !waits[1].revents)
        return PQconsumeInput(database->connection) || fail_connection(database, error);
    g_set_error(error, REPLICATION_ERROR, REPLICATION_TIMED_OUT,
                "the database %s is unreachable: it does not answer", database->name);
    return false;
}

static bool flush(struct database *database, int is_queued, GError **error)
{
    int unsent = is_queued ? PQflush(database->connection) : -1;
    for (; unsent > 0; unsent = PQflush(database->connection))
        if (!await(database, POLLIN | POLLOUT, PATIENCE, error))
            return false;
    return unsent == 0 || fail_connection(database, error);
}

/* The server's detail is left out, since it may quote a whole row. */
static bool check_result(const struct database *database, GError **error)
{
    ExecStatusType status = PQresultStatus(database->result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return true;
    const char *message = PQresultErrorField(database->result, PG_DIAG_MESSAGE_PRIMARY);
    if (g_strcmp0(PQresultErrorField(database->result, PG_DIAG_SQLSTATE), "42501") != 0)
        return message ? fail(database, message, error) : fail_connection(database, error);
    g_set_error(error, REPLICATION_ERROR, REPLICATION_REFUSED,
                "the database %s says: %s. Its user must own the database, or the schema "
                "txnmon_replication",
                database->name, message);
    return false;
}

/* The commit follows the rows, and its failure is a result of its own. */
int database_receive(struct database *database, int64_t patience, GError **error)
{
    for (;;) {
        while (PQisBusy(database->connection))
            if (!await(database, POLLIN, patience, error))
                return -1;
        PGresult *next = PQgetResult(database->connection);
        if (!next)
            break;
        PQclear(database->result);
        database->result = next;
        if (!check_result(database, error))
            return -1;
    }
    if (database->warning) {
        fail(database, database->warning, error);
        return -1;
    }
    return (int)g_ascii_strtoll(PQcmdTuples(database->result), NULL, 10);
}

bool database_send(struct database *database, const char *statement, const struct bytes *values,
                   GError **error)
{
    guint place = database->prepared->len;
    bool is_prepared = g_ptr_array_find(database->prepared, statement, &place);
    char name[16];
    snprintf(name, sizeof name, "s%u", place);
    if (!is_prepared) {
        if (!flush(database, PQsendPrepare(database->connection, name, statement, 0, NULL),
                   error) ||
            database_receive(database, PATIENCE, error) < 0)
            return false;
        g_ptr_array_add(database->prepared, (gpointer)statement);
    }
    const char *data[MOST_VALUES];
    int sizes[MOST_VALUES];
    int formats[MOST_VALUES];
    int count = 0;
    for (; values && values[count].data; count++) {
        g_assert(count < MOST_VALUES);
        data[count] = values[count].data;
        sizes[count] = (int)values[count].size;
        formats[count] = 1;
    }
    return flush(database,
                 PQsendQueryPrepared(database->connection, name, count, data, sizes, formats, 1),
                 error);
}

struct bytes database_cell(const struct database *database, int row, int column)
{
    return (struct bytes){PQgetvalue(database->result, row, column),
                          (size_t)PQgetlength(database->result, row, column)};
}

const char *database_name(const struct database *database)
{
    return database->name;
}

int database_socket(const struct database *database)
{
    return PQsocket(database->connection);
}

/* libpq's own message would quote the text, and so a password. A plain word is a database's name.
 */
static bool check_address(const char *address, GError **error)
{
    PQconninfoOption *options = PQconninfoParse(address, NULL);
    bool is_good = options || !strpbrk(address, "=:");
    PQconninfoFree(options);
    if (!is_good)
        g_set_error_literal(error, REPLICATION_ERROR, REPLICATION_REFUSED,
                            "\"database\" in \"replication\" is not a libpq connection string, "
                            "such as \"host=db dbname=books\" or \"postgresql://db/books\"");
    return is_good;
}

/* `server` is a host, its numeric address and its port, or three empty texts. */
static struct database *connect_to(const char *address, const char *const *server, int interruption,
                                   GError **error)
{
    g_autoptr(Database) database = g_new0(struct database, 1);
    database->address = g_strdup(address);
    database->interruption = interruption;
    database->prepared = g_ptr_array_new();
    /* The address overrides what comes before it, and not what follows. */
    PGconn *connection = database->connection = PQconnectdbParams(
        TEXTS("connect_timeout", "fallback_application_name", "dbname", "client_encoding",
              "target_session_attrs", "host", "hostaddr", "port"),
        TEXTS("2", "txnmon", address, "UTF8", "read-write", server[0], server[1], server[2]), true);
    database->name = PQdb(connection) && *PQhost(connection)
                         ? g_strdup_printf("%s on %s:%s", PQdb(connection), PQhost(connection),
                                           PQport(connection))
                         : g_strdup("of \"replication\"");
    if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, true) != 0) {
        fail_connection(database, error);
        return NULL;
    }
    PQsetNoticeReceiver(connection, note_warning, database);
    bool is_ready = database_send(database, SESSION, NULL, error) &&
                    database_receive(database, PATIENCE, error) >= 0;
    return is_ready ? g_steal_pointer(&database) : NULL;
}

struct database *database_open(const char *address, int interruption, GError **error)
{
    return check_address(address, error)
               ? connect_to(address, TEXTS("", "", ""), interruption, error)
               : NULL;
}

struct database *database_open_beside(const struct database *first, GError **error)
{
    const PGconn *open = first->connection;
    return connect_to(first->address, TEXTS(PQhost(open), PQhostaddr(open), PQport(open)), -1,
                      error);
}

void database_close(struct database *database)
{
    if (!database)
        return;
    PQclear(database->result);
    PQfinish(database->connection);
    g_ptr_array_unref(database->prepared);
    g_free(database->address);
    g_free(database->name);
    g_free(database->warning);
    g_free(database);
}
