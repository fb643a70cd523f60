/*
 * SQLite in its clients' own process. It needs no queue and no worker: a client stores a movement
 * and posts it in one transaction.
 */
#include <sqlite3.h>

#include "tests/bench/bench.h"
#include "tests/bench/contestant.h"

static const char tables[] =
    "PRAGMA journal_mode = WAL;"
    "CREATE TABLE movements (id INTEGER PRIMARY KEY, item TEXT, quantity INTEGER, note TEXT);"
    "CREATE TABLE stock (item TEXT PRIMARY KEY, balance INTEGER) WITHOUT ROWID;";

static const char settings[] = "PRAGMA busy_timeout = 120000; PRAGMA synchronous = FULL;";
static const char adding[] = "INSERT INTO movements (item, quantity, note) VALUES (?, ?, ?)";
static const char posting[] = "INSERT INTO stock VALUES (?, ?) "
                              "ON CONFLICT DO UPDATE SET balance = balance + excluded.balance";

struct client {
    sqlite3 *database;
    sqlite3_stmt *begin;
    sqlite3_stmt *add;
    sqlite3_stmt *post;
    sqlite3_stmt *commit;
};

struct sqlite {
    char *path;
    sqlite3 *database; /* open throughout, since the last to close would checkpoint */
};

static void check(sqlite3 *database, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE)
        bench_fail("SQLite: %s", sqlite3_errmsg(database));
}

static sqlite3 *open_database(const char *path)
{
    sqlite3 *database;
    int status = sqlite3_open_v2(
        path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    check(database, status);
    check(database, sqlite3_exec(database, settings, NULL, NULL, NULL));
    return database;
}

static sqlite3_stmt *prepare(sqlite3 *database, const char *text)
{
    sqlite3_stmt *statement;
    check(database, sqlite3_prepare_v2(database, text, -1, &statement, NULL));
    return statement;
}

static void run(sqlite3_stmt *statement, const char *const *values, int count)
{
    sqlite3 *database = sqlite3_db_handle(statement);
    for (int i = 0; i < count; i++)
        check(database, sqlite3_bind_text(statement, i + 1, values[i], -1, SQLITE_STATIC));
    check(database, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static void *start(const void *variant, const char *folder)
{
    (void)variant;
    struct sqlite *sqlite = g_new(struct sqlite, 1);
    sqlite->path = g_build_filename(folder, "stock.db", NULL);
    sqlite->database = open_database(sqlite->path);
    check(sqlite->database, sqlite3_exec(sqlite->database, tables, NULL, NULL, NULL));
    return sqlite;
}

static void stop(void *server)
{
    struct sqlite *sqlite = server;
    sqlite3_close(sqlite->database);
    g_free(sqlite->path);
    g_free(sqlite);
}

static void *connect_client(void *server)
{
    const struct sqlite *sqlite = server;
    sqlite3 *database = open_database(sqlite->path);
    struct client *client = g_new(struct client, 1);
    *client =
        (struct client){database, prepare(database, "BEGIN IMMEDIATE"), prepare(database, adding),
                        prepare(database, posting), prepare(database, "COMMIT")};
    return client;
}

static void disconnect_client(void *connection)
{
    struct client *client = connection;
    sqlite3_finalize(client->begin);
    sqlite3_finalize(client->add);
    sqlite3_finalize(client->post);
    sqlite3_finalize(client->commit);
    sqlite3_close(client->database);
    g_free(client);
}

static void add_and_post(const struct client *client, const struct movement *movement)
{
    const char *values[] = {movement->item, movement->quantity, movement->note};
    run(client->add, values, 3);
    run(client->post, values, 2);
}

static void submit(void *connection, const struct movement *movement)
{
    const struct client *client = connection;
    run(client->begin, NULL, 0);
    add_and_post(client, movement);
    run(client->commit, NULL, 0);
}

static void submit_file(void *server, const char *path)
{
    struct client *client = connect_client(server);
    FILE *file = work_open_csv(path);
    run(client->begin, NULL, 0);
    for (struct movement movement; work_read_csv(file, &movement);)
        add_and_post(client, &movement);
    run(client->commit, NULL, 0);
    fclose(file);
    disconnect_client(client);
}

static void read_balances(void *server, int64_t *balances)
{
    const struct sqlite *sqlite = server;
    sqlite3_stmt *stock = prepare(sqlite->database, "SELECT item, balance FROM stock");
    while (sqlite3_step(stock) == SQLITE_ROW)
        work_add(balances, (const char *)sqlite3_column_text(stock, 0),
                 (const char *)sqlite3_column_text(stock, 1));
    check(sqlite->database, sqlite3_finalize(stock));
}

const struct contestant sqlite_in_process = {
    .name = "sqlite",
    .description = "SQLite, in the client's process",
    .start = start,
    .stop = stop,
    .connect = connect_client,
    .submit = submit,
    .disconnect = disconnect_client,
    .submit_file = submit_file,
    .read_balances = read_balances,
};
