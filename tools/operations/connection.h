/* The way to one site's subsystem, which is started on demand for the site's owner. */
#pragma once

#include "tools/operations/each.h"
#include "tools/operations/failure.h"

struct connection {
    char *site; /* an absolute path */
    txnmon_client *client;
    bool reached;       /* a subsystem has answered */
    bool alive;         /* and no request has failed for its death since */
    bool passive;       /* set it to start no subsystem, as if the site were another's */
    bool ignores_death; /* set it to go on as if the subsystem had left */
    /* On clock_steady(). Whoever cannot start a subsystem waits until then for one to come back. */
    int64_t patient_until;
};

/* Finds the site as site_choose() does, and checks that it is one. It does not connect yet. */
struct connection *connection_new(const char *site, GError **error);
void connection_free(struct connection *connection);

typedef struct connection Connection;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Connection, connection_free)

/*
 * Blocks until the client is connected, which may take as long as the store's recovery. Call it
 * before using the client directly, and again after TXNMON_UNREACHABLE: a subsystem that was
 * started on demand leaves when it is idle. Such a request changed nothing, so send it again.
 */
bool connection_establish(struct connection *connection, GError **error);

/* Starts one on demand, unless one runs, with --new-journal. The caller frees what it said. */
GStrv connection_start_with_new_journal(const struct connection *connection, GError **error);

/* The same for an owner who vouches that the site may go on without its database. */
bool connection_start_alone(const struct connection *connection, const char *reason,
                            GError **error);

/* Whether the site's folder holds `name`, such as SITE_STORE. */
bool connection_site_has(const struct connection *connection, const char *name);

/* Whether this user owns the site's store or, before there is one, its folder. */
bool connection_is_owner(const struct connection *connection);

/* A new request for the operation of that name in docs/protocol.md. */
json_object *connection_request(const char *operation);

/*
 * Each connects where needed, blocks for the reply, and gives it to the caller; NULL on failure.
 * If the subsystem goes away before it answers, connection_ask() sends the request again, so it is
 * for those that only look or that do no harm twice. connection_change() fails as outcome unknown.
 * After `patient_until`, both fail if the subsystem has died. A reply may hold packed.h's arrays.
 */
json_object *connection_ask(struct connection *connection, json_object *request, GError **error);
json_object *connection_change(struct connection *connection, json_object *request, GError **error);

/* Asks for an operation that takes nothing, such as "status". */
json_object *connection_ask_for(struct connection *connection, const char *operation,
                                GError **error);

/* The same as connection_ask(), where only success matters. */
bool connection_tell(struct connection *connection, json_object *request, GError **error);

/* Fails if the site is a standby, say. It is for before long work, or work outside the site. */
bool connection_check_may_change(struct connection *connection, GError **error);

/* Sleeps a little longer at each call, so a quick change is seen at once. Start `pause` at 0. */
void connection_pause(int64_t *pause);
