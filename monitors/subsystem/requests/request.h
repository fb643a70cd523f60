/* What the requests share. */
#pragma once

#include "monitors/subsystem/lifecycle/subsystem.h"

/* See takeover.c. Times are by clock_steady(). */
struct takeover {
    struct connection *asker; /* or NULL */
    int64_t linked_at;        /* when the database was last seen to answer */
    int64_t heeded_at;        /* when the primary last said what it waits for, or was not asked */

    /* On the primary. */
    int64_t busy_at; /* when it last was short of HANDOVER_IDLE */
    int64_t next_look;
    bool has_waiting_handler; /* as of the last */
};

/* The server's context, with the little that outlasts a single request. */
struct requests {
    struct subsystem *subsystem;
    GPtrArray *batches;              /* that are being sent: see batch.c */
    struct master_load *master_load; /* the one that is under way, or NULL: see load.c */
    json_object *repair;             /* the progress of a repair by filter, or NULL */
    GQueue snapshots;                /* that are open: see snapshot.c */
    uint64_t last_reading;           /* of the journal: see history.c */
    struct takeover takeover;
};

/* Serves a binary frame. An operation is a call_step that reads `request` and fills `reply`. */
typedef enum request_progress request_function(struct call *call, struct reader *body);

static inline struct requests *requests_of(const struct call *call)
{
    return call->connection->server->context;
}

static inline struct subsystem *subsystem_of(const struct call *call)
{
    return requests_of(call)->subsystem;
}

static inline struct dispatcher *dispatcher_of(const struct call *call)
{
    return subsystem_of(call)->dispatcher;
}

/* Reads a timeout of frame.h into the call's deadline. */
void request_read_timeout(struct call *call, struct reader *body);

/* The queue that a member names, by its own name or its monitor's. Refuses if there is none. */
struct queue *request_find_queue(struct call *call, const char *name);

/* The request's `way`, which is a shutdown unless it names another. */
enum stop_way request_stop_way(const struct call *call);

/* As call_may_see(), and it refuses the call if not. */
bool request_may_see(struct call *call, const struct transaction *transaction);

/* Loads one that the caller may see. Otherwise it refuses the call, and returns false. */
bool request_load(struct call *call, uint64_t id, struct entry *entry);

/* What is left of a purged one, if the caller may see it. */
bool request_answer(struct call *call, uint64_t id, struct report *report);

/* The report of one completion. False if its transaction is purged, or not the caller's to see. */
bool request_completion(struct call *call, const struct outcome *outcome, struct report *report);

/*
 * For a step that waits while a load is applied. It refuses the call if nobody is going on with
 * that load, and returns whether it did.
 */
bool request_await_load(struct call *call);

/* Refuses the call for what a reading of the journal met. Damage gives the status of damage. */
bool request_refuse_journal(struct call *call, const GError *error);
