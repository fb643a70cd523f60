#include "monitors/subsystem/server/connection.h"

#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "txnlib/model/limits.h"
#include "txnlib/system/mark.h"
#include "txnlib/wire/writer.h"

enum {
    /* A client with more than this of unread replies or of waiting calls is not read further. */
    MOST_UNSENT = MIB,
    MOST_WAITING_CALLS = 1024,
    /* Each waiting call costs time in every turn. Past this, a user's connections get one each. */
    MOST_WAITING_CALLS_OF_USER = 4096,
    /* Of all clients' unfinished requests together. */
    MOST_BUFFERED = 1024 * MIB,
};

enum role connection_role(const struct connection *connection)
{
    return access_role(&connection->peer, connection->server->site->refdata);
}

void connection_stamp(const struct connection *connection, struct transaction *transaction)
{
    transaction->id = transaction->batch = transaction->parent = 0;
    transaction->attempts = transaction->generation = 0;
    transaction->accepted_at = transaction->due_at = 0;
    transaction->suspect = transaction->rerun = transaction->after_close = false;
    transaction_set_date(transaction, "");
    transaction->uid = connection->peer.uid;
    transaction->user = connection->user;
    if (transaction_runs_as_user(transaction))
        transaction->origin = "";
}

struct buffer *connection_output_unsynced(struct connection *connection)
{
    if (!connection->has_output)
        g_ptr_array_add(connection->server->with_output, connection);
    connection->has_output = true;
    return &connection->channel.output;
}

struct buffer *connection_output(struct connection *connection)
{
    connection->server->site->commit.is_owed = true;
    connection->server->owed += !connection->is_owed;
    if (!connection->is_owed)
        connection->owed_from = connection->channel.output.size;
    connection->is_owed = true;
    return connection_output_unsynced(connection);
}

static void write_closing_refusal(struct buffer *out, enum txnmon_status status,
                                  const char *message)
{
    size_t start = frame_begin(out, FRAME_REFUSAL, 0);
    writer_number(out, status);
    writer_text(out, message);
    frame_end(out, start);
}

void connection_turn_away(struct connection *connection, enum txnmon_status status,
                          const char *message)
{
    write_closing_refusal(connection_output_unsynced(connection), status, message);
    connection->closing = true;
}

static unsigned count_of(GHashTable *counts, const struct connection *connection)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(counts, GUINT_TO_POINTER(connection->peer.uid)));
}

static void change_count(GHashTable *counts, const struct connection *connection, int change)
{
    g_hash_table_insert(counts, GUINT_TO_POINTER(connection->peer.uid),
                        GUINT_TO_POINTER(count_of(counts, connection) + (unsigned)change));
}

void connection_count_call(struct connection *connection, int change)
{
    GHashTable *calls = connection->server->call_counts;
    if (change < 0 && count_of(calls, connection) == MOST_WAITING_CALLS_OF_USER)
        site_turn_by(connection->server->site, 0); /* for the user's other connections */
    change_count(calls, connection, change);
    connection->waiting_calls += (unsigned)change;
    connection->server->site->commit.waiters += (unsigned)change;
}

static void end(struct connection *connection)
{
    struct server *server = connection->server;
    server->on_close(connection);
    if (connection->has_input)
        g_ptr_array_remove(server->with_input, connection);
    if (connection->has_output)
        g_ptr_array_remove(server->with_output, connection);
    server->owed -= connection->is_owed;
    g_queue_unlink(&server->all, &connection->link);
    change_count(server->counts, connection, -1);
    server->buffered -= connection->buffered;
    site_turn_by(connection->server->site, connection->server->site->now + MILLISECOND);

    loop_close(connection->server->site->loop, &connection->channel.socket);
    channel_release(&connection->channel);
    g_array_unref(connection->peer.groups);
    g_free(connection->user);
    g_free(connection);
}

bool connection_is_behind(const struct connection *connection)
{
    return channel_unsent(&connection->channel) > MOST_UNSENT;
}

static bool is_congested(const struct connection *connection)
{
    GHashTable *calls = connection->server->call_counts;
    return connection_is_behind(connection) || connection->waiting_calls >= MOST_WAITING_CALLS ||
           (connection->waiting_calls > 0 &&
            count_of(calls, connection) >= MOST_WAITING_CALLS_OF_USER);
}

static void read_input(struct connection *connection)
{
    struct server *server = connection->server;
    if (!channel_read(&connection->channel)) {
        end(connection);
        return;
    }
    g_queue_unlink(&server->all, &connection->link);
    g_queue_push_tail_link(&server->all, &connection->link);
    connection->has_input = true;
    g_ptr_array_add(server->with_input, connection);
}

static void connection_ready(void *context, uint32_t events)
{
    struct connection *connection = context;
    if (events & EPOLLOUT)
        connection_output_unsynced(connection);
    if (!connection->has_input && !connection->closing && (events & ~(uint32_t)EPOLLOUT))
        read_input(connection);
    else if (events & (EPOLLHUP | EPOLLERR))
        end(connection);
}

/* A connection with frames left over is not read, so its client has to wait. */
static void set_events(struct connection *connection)
{
    uint32_t events = connection->has_input ? 0 : EPOLLIN;
    if (!connection->has_output && channel_unsent(&connection->channel) > 0)
        events |= EPOLLOUT;
    loop_set_events(connection->server->site->loop, connection->channel.socket, events);
}

static void count_buffered(struct connection *connection)
{
    struct server *server = connection->server;
    size_t size = connection->channel.input.size;
    server->buffered += size - connection->buffered;
    connection->buffered = size;
    if (server->buffered > MOST_BUFFERED && size > MIB)
        connection_turn_away(connection, TXNMON_UNREACHABLE,
                             "too many very large requests are arriving at once; try again");
}

/* Returns whether it has whole frames left. */
static bool serve(struct connection *connection, frame_function *function)
{
    struct frame frame;
    for (enum request_progress progress = REQUEST_DONE; !connection->closing;) {
        enum frame_parse found = channel_peek(&connection->channel, &frame);
        if (found == FRAME_TOO_LARGE)
            connection_turn_away(connection, TXNMON_INVALID,
                                 "the request is larger than the limit of 64 MiB");
        if (found == FRAME_OTHER_VERSION)
            connection_turn_away(
                connection, TXNMON_UNREACHABLE,
                "the subsystem is of another release; run \"txnmon stop\", then \"txnmon start\"");
        if (found != FRAME_WHOLE)
            break;
        if (is_congested(connection))
            return true;
        if (progress == REQUEST_DONE_YIELD) {
            site_turn_by(connection->server->site, 0);
            return true;
        }
        progress = function(connection, &frame);
        if (progress == REQUEST_NOT_YET)
            return true;
        if (progress == REQUEST_MALFORMED)
            connection_turn_away(
                connection, TXNMON_INVALID,
                "the request is malformed, or is of a newer release than the subsystem");
        channel_take(&connection->channel, &frame);
    }
    return false;
}

void connections_serve(struct server *server, frame_function *function)
{
    GPtrArray *with_input = server->with_input;
    guint kept = 0;
    for (guint i = 0; i < with_input->len; i++) {
        struct connection *connection = with_input->pdata[i];
        connection->has_input = serve(connection, function);
        if (connection->has_input)
            with_input->pdata[kept++] = connection;
        count_buffered(connection);
        set_events(connection);
    }
    g_ptr_array_set_size(with_input, (gint)kept);
}

void connections_flush(struct server *server)
{
    GPtrArray *with_output = server->with_output;
    bool is_stalled = store_is_stalled(server->site->store);
    guint held = 0;
    for (guint i = 0; i < with_output->len; i++) {
        struct connection *connection = with_output->pdata[i];
        if (is_stalled && connection->is_owed) {
            with_output->pdata[held++] = connection;
            set_events(connection);
            continue;
        }
        bool was_behind = connection_is_behind(connection);
        server->owed -= connection->is_owed;
        connection->has_output = connection->is_owed = false;
        if (!channel_write(&connection->channel) || connection->closing) {
            end(connection);
            continue;
        }
        set_events(connection);
        if ((connection->has_input && !is_congested(connection)) ||
            (was_behind && !connection_is_behind(connection)))
            site_turn_by(server->site, 0);
    }
    g_ptr_array_set_size(with_output, (gint)held);
}

bool connection_is_own(struct connection *connection)
{
    connection->is_own =
        connection->is_own ||
        mark_is_on(connection->peer.pid, mark_of(connection->server->site->lock.identity, 0));
    return connection->is_own;
}

void connections_give_up(struct server *server, const char *message)
{
    for (guint i = 0; i < server->with_output->len; i++) {
        struct connection *connection = server->with_output->pdata[i];
        if (!connection->is_owed || connection_is_own(connection))
            continue;
        connection->channel.output.size = connection->owed_from;
        connection->is_owed = false;
        server->owed--;
        connection_turn_away(connection, TXNMON_OUTCOME_UNKNOWN, message);
    }
}

bool connections_make_room(struct server *server)
{
    struct connection *chosen = NULL;
    unsigned highest = 0;
    for (GList *link = server->all.head; link; link = link->next) {
        struct connection *connection = link->data;
        bool is_idle = connection->waiting_calls == 0 && !connection->is_loading &&
                       channel_unsent(&connection->channel) == 0;
        unsigned rank = 2 * count_of(server->counts, connection) + is_idle;
        if (rank > highest && !connection->has_output) {
            chosen = connection;
            highest = rank;
        }
    }
    if (!chosen)
        return false;
    write_closing_refusal(
        &chosen->channel.output, TXNMON_UNREACHABLE,
        "the subsystem has reached its limit of connections, and closed this one");
    channel_write(&chosen->channel);
    end(chosen);
    return true;
}

static char *name_of(uid_t uid)
{
    const struct passwd *account = getpwuid(uid);
    return account
               ? g_utf8_make_valid(account->pw_name, (gssize)strnlen(account->pw_name, LIMIT_NAME))
               : g_strdup_printf("%u", uid);
}

void connection_refuse(int socket, enum txnmon_status status, const char *message)
{
    struct channel channel = {.socket = socket};
    write_closing_refusal(&channel.output, status, message);
    channel_write(&channel);
    channel_release(&channel);
    close(socket);
}

void connection_begin(struct server *server, int socket, struct peer peer)
{
    struct connection *connection = g_new0(struct connection, 1);
    connection->server = server;
    connection->channel.socket = socket;
    connection->peer = peer;
    connection->user = name_of(peer.uid);
    connection->link.data = connection;
    g_queue_push_tail_link(&server->all, &connection->link);
    change_count(server->counts, connection, 1);
    loop_watch(server->site->loop, socket, connection_ready, connection);
}

void connections_open(struct server *server, struct site *site)
{
    server->site = site;
    server->with_input = g_ptr_array_new();
    server->with_output = g_ptr_array_new();
    server->counts = g_hash_table_new(NULL, NULL);
    server->call_counts = g_hash_table_new(NULL, NULL);
}

void connections_close(struct server *server)
{
    const char *cause = server->site->handover == HANDOVER_DONE
                            ? "this site has handed over to its standby, and is now one itself"
                            : CONNECTION_STOPPED;
    for (GList *link = server->all.head; link; link = link->next)
        connection_turn_away(link->data, TXNMON_UNREACHABLE, cause);
    connections_flush(server);
    g_ptr_array_unref(server->with_input);
    g_ptr_array_unref(server->with_output);
    g_hash_table_unref(server->counts);
    g_hash_table_unref(server->call_counts);
    server->site = NULL;
}

void connections_warn_all(struct server *server, const char *message)
{
    struct buffer refusal = {0};
    write_closing_refusal(&refusal, TXNMON_OUTCOME_UNKNOWN, message);
    for (GList *link = server->all.head; link; link = link->next) {
        const struct connection *connection = link->data;
        send(connection->channel.socket, refusal.data, refusal.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    buffer_release(&refusal);
}

unsigned connections_count(const struct server *server)
{
    return server->all.length;
}

unsigned connections_owed(const struct server *server)
{
    return server->owed;
}
