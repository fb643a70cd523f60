/* A connection to PostgreSQL, on which no call waits for long. After any failure, close it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "txnlib/model/bytes.h"

#define REPLICATION_ERROR g_quark_from_static_string("replication")

enum replication_error {
    REPLICATION_UNREACHABLE, /* it may pass by itself */
    REPLICATION_TIMED_OUT,   /* so may this */
    REPLICATION_REFUSED,     /* the database answers, but is not what this site can go on with */
};

struct database;

/* `address` is a libpq connection string. Every wait ends once `interruption` is readable. */
struct database *database_open(const char *address, int interruption, GError **error);

/* A second connection to the same server, whichever others the address names. */
struct database *database_open_beside(const struct database *first, GError **error);
void database_close(struct database *database);

typedef struct database Database;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_close)

/* Such as "books on db1:5432". */
const char *database_name(const struct database *database);

/* For noticing that the server has closed it. */
int database_socket(const struct database *database);

/* Parameters and cells are binary, and each number is an int8. */
#define SQL_NUMBER(n) ((struct bytes){(const char *)&(uint64_t){GUINT64_TO_BE((uint64_t)(n))}, 8})
#define SQL_TEXT(text) ((struct bytes){text, strlen(text)})
#define SQL_VALUES(...) ((const struct bytes[]){__VA_ARGS__, {NULL, 0}})

/* Each statement is a transaction. It is prepared once, so its text must be static. */
bool database_send(struct database *database, const char *statement, const struct bytes *values,
                   GError **error);

/*
 * The number of rows that it gave or changed, or -1. A commit that the server's synchronous replica
 * may lack is a failure. The rows last until the next call.
 */
int database_receive(struct database *database, int64_t patience, GError **error);

/* A NULL is empty. A NUL follows it. */
struct bytes database_cell(const struct database *database, int row, int column);
