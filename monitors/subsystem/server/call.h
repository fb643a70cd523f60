/* One request of a client, from its frame to its reply. */
#pragma once

#include "monitors/subsystem/server/connection.h"

struct call;

/* Does what it can now. It returns true when the call is over, or is run again in a later turn. */
typedef bool call_step(struct call *call);

struct call {
    struct site *site;
    struct connection *connection;
    uint32_t tag;
    call_step *step;
    int64_t deadline; /* LOOP_NEVER for none */
    uint64_t cursor;  /* for the step: an id or a seq */

    /* An operation's. Its reply is sent when the step ends, unless the call was refused. */
    json_object *request;
    json_object *reply;
    struct buffer attached; /* stored bytes, which follow the reply in pages: see protocol.md */

    uint64_t read_before; /* the store's `bytes_read` when this step began */
    int64_t rests_until;  /* no step is taken before then */

    /* For a step that keeps more between turns. It is freed also when the client goes away. */
    void *state;
    GDestroyNotify free_state;

    bool is_unsynced; /* its reply promises nothing about the store, so no stall holds it */
    bool refused;
    GList link;
};

struct call call_of(struct connection *connection, const struct frame *frame);

/* Runs the step, and keeps a copy of the call if it has to wait. */
void call_run(struct call *call);

/* Whether its deadline has come. If not, there will be a turn then. */
bool call_is_late(struct call *call);

/* Whether this step has read its share of bytes from the store, and is to stop. */
bool call_has_read_enough(const struct call *call);

/* For a step that goes on waiting: the more that it had to read, the later it looks again. */
void call_rest(struct call *call);

/* Returns true, so that a step can end with it. */
bool call_refuse(struct call *call, enum txnmon_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Refuses a name that is not one of `names`, saying which there are. */
bool call_refuse_name(struct call *call, enum txnmon_status status, const char *what,
                      const char *name, GPtrArray *names);

/* Sends an operation's reply now, for a step that answers and then never ends. */
void call_send_reply(struct call *call);

/* A binary reply of `count` numbers. */
void call_reply_numbers(struct call *call, const uint64_t *numbers, size_t count);

/* Refuses the call, and returns false, if the disk is too full for `size` more bytes of work. */
bool call_has_room(struct call *call, size_t size);

/* A submitter sees only their own transactions, and those of types that they may claim. */
bool call_may_see(const struct call *call, const struct transaction *transaction);

/* Runs every waiting call's step again. */
void calls_resume(struct server *server);

void calls_cancel(struct connection *connection);
