#include "monitors/subsystem/server/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "txnlib/model/limits.h"
#include "txnlib/system/site.h"

enum {
    ACCEPTS_IN_A_TURN = 64,
    /* Descriptors that clients may never take: the store's, and each monitor's and worker's. */
    OWN_DESCRIPTORS = 48,
    MONITOR_DESCRIPTORS = 3,
    WORKER_DESCRIPTORS = 5,
};

static unsigned most_connections(const struct server *server)
{
    rlim_t own = OWN_DESCRIPTORS;
    for (guint i = 0; i < server->site->refdata->queues->len; i++) {
        const struct queue_settings *queue = server->site->refdata->queues->pdata[i];
        own += MONITOR_DESCRIPTORS + (rlim_t)WORKER_DESCRIPTORS * queue->workers;
    }
    rlim_t all = server->site->children.files.rlim_max;
    return (unsigned)MIN(all - MIN(own, all - all / 4), LIMIT_CONNECTIONS);
}

static void admit(struct server *server, int socket)
{
    struct peer peer = {0};
    if (!access_identify(socket, &peer) || access_role(&peer, server->site->refdata) == ROLE_NONE) {
        connection_refuse(
            socket, TXNMON_DENIED,
            "permission denied: only the site's owner and the members of its submit_group, "
            "reader_group and operator_group may use it");
    } else if (connections_count(server) >= most_connections(server) &&
               !connections_make_room(server)) {
        connection_refuse(socket, TXNMON_UNREACHABLE,
                          "the subsystem has reached its limit of connections; try again");
    } else {
        connection_begin(server, socket, peer);
        return;
    }
    if (peer.groups)
        g_array_unref(peer.groups);
}

static void listener_ready(void *server, uint32_t events)
{
    (void)events;
    ((struct server *)server)->has_callers = true;
}

void listener_admit(struct server *server)
{
    server->has_callers = false;
    for (int i = 0; i < ACCEPTS_IN_A_TURN && server->site->mode != MODE_LEAVING; i++) {
        int socket = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket >= 0)
            admit(server, socket);
        else if ((errno != EMFILE && errno != ENFILE) || !connections_make_room(server))
            break;
    }
}

/* The folder's mode decides who reaches the socket, and admit() who stays. */
static bool listen_anew(struct server *server)
{
    const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = SITE_SOCKET};
    int *listener = &server->listener;
    loop_close(server->site->loop, listener);
    unlink(SITE_SOCKET);
    *listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*listener < 0 || bind(*listener, (const struct sockaddr *)&address, sizeof address) < 0 ||
        chmod(SITE_SOCKET, 0666) < 0 || listen(*listener, SOMAXCONN) < 0)
        return false;
    loop_watch(server->site->loop, *listener, listener_ready, server);
    return true;
}

bool listener_open(struct server *server, GError **error)
{
    if (server->listener >= 0) {
        fcntl(server->listener, F_SETFD, FD_CLOEXEC);
        loop_watch(server->site->loop, server->listener, listener_ready, server);
        return true;
    }
    if (listen_anew(server))
        return true;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot listen on %s/" SITE_SOCKET ": %s",
                server->site->path, g_strerror(errno));
    return false;
}

void listener_check(struct server *server)
{
    if (server->site->mode < MODE_STOPPING && access(SITE_SOCKET, F_OK) < 0 && listen_anew(server))
        log_event(server->site->log, LOG_SUBSYSTEM, 0, "its socket was removed; made it anew");
}

void listener_turn_away(const struct server *server, const char *message)
{
    shutdown(server->listener, SHUT_RD);
    for (int socket; (socket = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        connection_refuse(socket, TXNMON_UNREACHABLE, message);
}

void listener_close(struct server *server)
{
    /* A site that was removed and made again has another subsystem's socket. */
    if (!site_lock_is_removed(&server->site->lock))
        unlink(SITE_SOCKET);
    listener_turn_away(server, CONNECTION_STOPPED);
    loop_close(server->site->loop, &server->listener);
}
