#include "tools/operations/connection.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/operations/packed.h"
#include "txnlib/client/internal.h"
#include "txnlib/system/clock.h"
#include "txnlib/system/installation.h"
#include "txnlib/system/site.h"

/* How long another subsystem may have the site without answering, as it recovers or leaves. */
#define SILENCE_LIMIT (120 * SECOND)

enum {
    MOST_SENDINGS = 8 /* of one request, so that one which ends the subsystem does not loop */
};

/* Returns 0 or an errno. */
static int look_at(const char *site, const char *name, struct stat *found)
{
    g_autofree char *path = g_build_filename(site, name, NULL);
    return stat(path, found) == 0 ? 0 : errno;
}

static bool check_site(const char *site, GError **error)
{
    struct stat found;
    int cause = look_at(site, SITE_REFDATA, &found);
    /* A subsystem can still be stopped after its reference data was moved away. */
    if (cause == 0 || look_at(site, SITE_SOCKET, &found) == 0)
        return true;
    if (cause != ENOENT && cause != ENOTDIR)
        return failure_set(error, FAILURE_UNREACHABLE, "cannot look into the site %s: %s", site,
                           g_strerror(cause));
    return failure_set(error, FAILURE_INVALID,
                       "%s is not a site: %s. Name one with --site or " SITE_VARIABLE
                       ", or make one with \"txnmon init\"",
                       site,
                       g_file_test(site, G_FILE_TEST_IS_DIR) ? "it has no " SITE_REFDATA
                                                             : "there is no such folder");
}

struct connection *connection_new(const char *site, GError **error)
{
    /* Only the kernel can tell where ".." leads after a symbolic link. */
    const char *chosen = site_choose(site);
    g_autofree char *path = realpath(chosen, NULL);
    if (!path)
        path = g_strdup(chosen);
    if (!check_site(path, error))
        return NULL;
    txnmon_client *client = txnmon_client_new(path);
    if (!client) {
        failure_set(error, FAILURE_REFUSED, "out of memory");
        return NULL;
    }
    struct connection *connection = g_new0(struct connection, 1);
    connection->site = g_steal_pointer(&path);
    connection->client = client;
    return connection;
}

void connection_free(struct connection *connection)
{
    if (!connection)
        return;
    txnmon_client_free(connection->client);
    g_free(connection->site);
    g_free(connection);
}

bool connection_site_has(const struct connection *connection, const char *name)
{
    struct stat found;
    return look_at(connection->site, name, &found) != ENOENT;
}

bool connection_is_owner(const struct connection *connection)
{
    struct stat found;
    return (look_at(connection->site, SITE_STORE, &found) == 0 ||
            look_at(connection->site, ".", &found) == 0) &&
           found.st_uid == geteuid();
}

/* Passes on what the daemon said, without its name before each line. */
static bool fail_as_daemon(char *said, int status, GError **error)
{
    g_autoptr(GString) message = g_string_new(g_strchomp(said));
    g_string_replace(message, "txnmond: ", "", 0);
    if (message->len == 0)
        g_string_assign(message, "the subsystem ended as it started: see " SITE_LOG);
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : FAILURE_UNREACHABLE;
    g_set_error_literal(error, FAILURE_LIST, code <= FAILURE_INVALID ? code : FAILURE_UNREACHABLE,
                        message->str);
    return false;
}

/* Gives the lines that it said. `option` may be NULL. */
static GStrv start_on_demand(const struct connection *connection, const char *option,
                             GError **error)
{
    g_autofree char *daemon = installation_path(BINDIR, "txnmond");
    const char *words[] = {daemon, "--site", connection->site, "--on-demand", option, NULL};
    g_autofree char *said = NULL;
    g_autoptr(GError) cause = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)words, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL,
                      &said, &status, &cause))
        failure_set(error, FAILURE_UNREACHABLE, "cannot start the subsystem: %s", cause->message);
    else if (status != 0)
        fail_as_daemon(said, status, error);
    else
        return g_strsplit(g_strchomp(said), "\n", -1);
    return NULL;
}

GStrv connection_start_with_new_journal(const struct connection *connection, GError **error)
{
    if (connection_is_owner(connection))
        return start_on_demand(connection, "--new-journal", error);
    failure_set(error, FAILURE_REFUSED, "only the owner of %s can begin a new journal",
                connection->site);
    return NULL;
}

bool connection_start_alone(const struct connection *connection, const char *reason, GError **error)
{
    g_autofree char *option = g_strdup_printf("--alone=%s: %s", g_get_user_name(), reason);
    g_auto(GStrv) said = start_on_demand(connection, option, error);
    return said != NULL;
}

bool connection_establish(struct connection *connection, GError **error)
{
    int64_t give_up_at = clock_steady() + SILENCE_LIMIT;
    int64_t pause = 0;
    for (bool first = true;; first = false) {
        enum txnmon_status status = txnmon_client_connect(connection->client);
        if (status == TXNMON_OK) {
            connection->reached = connection->alive = true;
            return true;
        }
        if (status != TXNMON_UNREACHABLE || (!connection->passive && clock_steady() > give_up_at &&
                                             connection_is_owner(connection)))
            return failure_set(error, FAILURE_UNREACHABLE, "%s",
                               txnmon_client_message(connection->client));
        if (!first)
            connection_pause(&pause);
        if (!connection->passive && connection_is_owner(connection)) {
            g_auto(GStrv) said = start_on_demand(connection, NULL, error);
            if (!said)
                return false;
        } else if (!connection->reached || clock_steady() >= connection->patient_until) {
            return failure_set(error, FAILURE_UNREACHABLE,
                               "the subsystem of %s is not running, and only the site's owner "
                               "can start it: ask them to run \"txnmon start\"",
                               connection->site);
        }
    }
}

json_object *connection_request(const char *operation)
{
    json_object *request = json_object_new_object();
    member_add_text(request, "op", operation);
    return request;
}

/* With TXNMON_OK, `*reply` is the caller's, or is NULL if it is garbled. */
static enum txnmon_status exchange(txnmon_client *client, json_object *request, json_object **reply)
{
    const char *text;
    enum txnmon_status status = client_operate(client, member_line(request), &text);
    g_autoptr(json_object) parsed = status == TXNMON_OK ? json_tokener_parse(text) : NULL;
    g_autoptr(GByteArray) pages = g_byte_array_new();
    while (status == TXNMON_OK && pages->len < member_count(parsed, "attached")) {
        struct bytes page;
        status = client_await_page(client, &page);
        if (status == TXNMON_OK)
            g_byte_array_append(pages, (const guint8 *)page.data, (guint)page.size);
    }
    if (status == TXNMON_OK && pages->len > 0) {
        g_autoptr(GBytes) attached = g_byte_array_free_to_bytes(g_steal_pointer(&pages));
        json_object_object_del(parsed, "attached");
        if (!packed_attach(parsed, attached))
            g_clear_pointer(&parsed, json_object_put);
    }
    *reply = status == TXNMON_OK ? g_steal_pointer(&parsed) : NULL;
    return status;
}

static bool is_unreachable(const struct connection *connection)
{
    return txnmon_client_connect(connection->client) == TXNMON_UNREACHABLE;
}

/*
 * A subsystem that leaves removes its socket first, and one that dies cannot. The second try is
 * for a socket that a new subsystem has just made.
 */
static bool check_alive(struct connection *connection, GError **error)
{
    if (!connection->alive || connection->ignores_death ||
        clock_steady() < connection->patient_until || !is_unreachable(connection) ||
        !connection_site_has(connection, SITE_SOCKET) || !is_unreachable(connection))
        return true;
    connection->alive = false;
    const char *cause = client_last_words(connection->client);
    if (*cause)
        return failure_set(error, FAILURE_UNREACHABLE,
                           "the subsystem of %s ended before this command had finished: %s",
                           connection->site, cause);
    return failure_set(error, FAILURE_UNREACHABLE,
                       "the subsystem of %s died before this command had finished; see \"txnmon "
                       "log\", then run \"txnmon start\"",
                       connection->site);
}

static json_object *operate(struct connection *connection, json_object *request, bool repeatable,
                            GError **error)
{
    int64_t pause = 0;
    for (int sendings = 1;; sendings++) {
        if (!check_alive(connection, error) || !connection_establish(connection, error))
            return NULL;
        json_object *reply;
        enum txnmon_status status = exchange(connection->client, request, &reply);
        if (status == TXNMON_OK) {
            if (!reply)
                failure_set(error, FAILURE_UNREACHABLE, "the subsystem's reply is garbled");
            return reply;
        }
        bool lost =
            status == TXNMON_UNREACHABLE || (repeatable && status == TXNMON_OUTCOME_UNKNOWN);
        if (!lost || (sendings >= MOST_SENDINGS && clock_steady() >= connection->patient_until)) {
            failure_from_client(error, connection->client, status);
            return NULL;
        }
        connection_pause(&pause);
    }
}

json_object *connection_ask(struct connection *connection, json_object *request, GError **error)
{
    return operate(connection, request, true, error);
}

json_object *connection_change(struct connection *connection, json_object *request, GError **error)
{
    return operate(connection, request, false, error);
}

json_object *connection_ask_for(struct connection *connection, const char *operation,
                                GError **error)
{
    g_autoptr(json_object) request = connection_request(operation);
    return connection_ask(connection, request, error);
}

bool connection_tell(struct connection *connection, json_object *request, GError **error)
{
    g_autoptr(json_object) reply = connection_ask(connection, request, error);
    return reply != NULL;
}

bool connection_check_may_change(struct connection *connection, GError **error)
{
    g_autoptr(json_object) request = connection_request("may_change");
    return !connection_site_has(connection, SITE_ROLE) ||
           connection_tell(connection, request, error);
}

void connection_pause(int64_t *pause)
{
    *pause = CLAMP(*pause * 3 / 2, MILLISECOND, 100 * MILLISECOND);
    g_usleep((gulong)*pause);
}
