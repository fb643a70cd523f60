/* Takes the place of database.c in a build without libpq, where no connection is ever made. */
#include "monitors/replication/database.h"

struct database *database_open(const char *address G_GNUC_UNUSED, int interruption G_GNUC_UNUSED,
                               GError **error)
{
    g_set_error_literal(error, REPLICATION_ERROR, REPLICATION_REFUSED,
                        "\"replication\" needs libpq, and this txnmon was built without it");
    return NULL;
}

struct database *database_open_beside(const struct database *first G_GNUC_UNUSED,
                                      GError **error G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

void database_close(struct database *database)
{
    g_assert(!database);
}

const char *database_name(const struct database *database G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

int database_socket(const struct database *database G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

bool database_send(struct database *database G_GNUC_UNUSED, const char *statement G_GNUC_UNUSED,
                   const struct bytes *values G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

int database_receive(struct database *database G_GNUC_UNUSED, int64_t patience G_GNUC_UNUSED,
                     GError **error G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

struct bytes database_cell(const struct database *database G_GNUC_UNUSED, int row G_GNUC_UNUSED,
                           int column G_GNUC_UNUSED)
{
    g_assert_not_reached();
}
