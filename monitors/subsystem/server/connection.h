/* The clients' connections. Each gets a bounded share of a turn, so none can slow the others. */
#pragma once

#include "monitors/subsystem/base/channel.h"
#include "monitors/subsystem/base/site.h"
#include "monitors/subsystem/server/access.h"
#include "txnlib/model/transaction.h"

#define CONNECTION_STOPPED "the subsystem has stopped"

struct connection {
    struct server *server;
    struct channel channel;
    struct peer peer;
    char *user;             /* the name, or the uid where there is no account */
    unsigned waiting_calls; /* see connection_count_call() */
    bool is_loading;        /* it is sending a batch */
    bool is_stream;         /* once one submission is refused, so are all that follow */
    bool stream_broken;
    struct reading *reading; /* of the journal, between two pages: see requests/history.c */

    /* For connection.c. */
    GList link;
    bool has_input; /* it is on the list of those with frames to serve */
    bool has_output;
    bool is_owed;     /* some of that waits for the commit */
    size_t owed_from; /* where that begins */
    bool closing;     /* it ends when its output has been tried */
    bool is_own;      /* see connection_is_own() */
    size_t buffered;
};

enum request_progress {
    REQUEST_DONE,
    REQUEST_DONE_YIELD, /* that was the connection's share of this turn */
    REQUEST_NOT_YET,    /* offer the same frame again in a later turn */
    REQUEST_MALFORMED,
};

struct server {
    struct site *site; /* NULL unless it is open */
    GQueue calls;      /* of those that wait: see call.h */
    bool was_full;     /* the disk, when a call last asked for room */
    int listener;
    bool has_callers; /* who wait to be let in */

    void (*on_close)(struct connection *connection); /* the hook */
    void *context;                                   /* for it, and for the requests */

    /* For connection.c. */
    GQueue all; /* the one that was heard from longest ago comes first */
    GPtrArray *with_input;
    GPtrArray *with_output;
    unsigned owed;
    GHashTable *counts;      /* by uid */
    GHashTable *call_counts; /* how many wait, by uid */
    size_t buffered;
};

void connections_open(struct server *server, struct site *site);

/* Tells each client that it was not served, and ends its connection. */
void connections_close(struct server *server);

typedef enum request_progress frame_function(struct connection *connection,
                                             const struct frame *frame);

/* Passes each frame that has come in to `function`. */
void connections_serve(struct server *server, frame_function *function);

/* Sends the replies. Call it after a commit. While the site is stalled, it holds those that are
 * owed. */
void connections_flush(struct server *server);

/*
 * Whether its client is one of the site's handlers, jobs or services. Those wait for the database
 * for as long as the lease lets them run, since a refusal would count as their own failure.
 */
bool connection_is_own(struct connection *connection);

/* Ends each other connection whose reply is held, and says that its outcome is unknown. */
void connections_give_up(struct server *server, const char *message);

/* How many connections there are, and how many have a reply that waits for the commit. */
unsigned connections_count(const struct server *server);
unsigned connections_owed(const struct server *server);

/* For a subsystem that must end at once: sends this in place of every reply that it still has. */
void connections_warn_all(struct server *server, const char *message);

/* Ends the quietest connection of the user who has the most, an idle one if there is any. */
bool connections_make_room(struct server *server);

/* Takes over a socket that has been accepted, and the peer's groups. */
void connection_begin(struct server *server, int socket, struct peer peer);

/* Tells the client on such a socket why it is not served, and closes the socket. */
void connection_refuse(int socket, enum txnmon_status status, const char *message);

/* Ends it after this turn, and tells its client why. */
void connection_turn_away(struct connection *connection, enum txnmon_status status,
                          const char *message);

enum role connection_role(const struct connection *connection);

/* Replaces whatever the client has put in the members that are the subsystem's to set. */
void connection_stamp(const struct connection *connection, struct transaction *transaction);

/* One of its calls begins to wait (1) or has ended (-1). */
void connection_count_call(struct connection *connection, int change);

/* Whether it is to get no more replies until it has read those that it has. */
bool connection_is_behind(const struct connection *connection);

/* The buffer to write a frame to. It is sent after the next commit. */
struct buffer *connection_output(struct connection *connection);

/* The same for a reply that promises nothing about the store, and so forces no commit. */
struct buffer *connection_output_unsynced(struct connection *connection);
