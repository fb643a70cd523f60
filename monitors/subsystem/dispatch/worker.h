/* A worker, from the subsystem's side. It hosts one opening of one program. */
#pragma once

#include "monitors/policy/claim_size.h"
#include "monitors/subsystem/base/channel.h"
#include "monitors/subsystem/dispatch/display.h"
#include "monitors/subsystem/dispatch/queue.h"
#include "txnlib/model/limits.h"
#include "txnlib/wire/result_buffer.h"

enum worker_state {
    WORKER_FRESH, /* it has no program yet */
    WORKER_OPENING,
    WORKER_OPEN,
    WORKER_CLOSING,
    WORKER_KILLED,
    WORKER_GONE,    /* what it started may not be */
    WORKER_CLEARED, /* nothing of it runs any more */
};

/* How an attempt that is refused a lock ends, whatever its handler says. */
struct refusal {
    enum ending ending;
    char *message;           /* which submitters see too */
    char *message_with_keys; /* for the history and the log */
    json_object *waits;
};

void refusal_clear(struct refusal *refusal);

/* See claim.h. */
struct claim {
    bool active;
    bool ended;      /* the worker will begin no more of it */
    bool has_steps;  /* of flows */
    bool is_pending; /* it has yet to be let begin: see rate_limits.h */
    bool detached;   /* its transactions are stored as running, and are in no key queue */
    bool garbled;    /* its result buffer is not to be read again */
    bool has_effect; /* outside the store, in its last attempt, which a crash leaves in doubt */
    uint32_t count;
    uint32_t settled;
    uint32_t output_at; /* how many were begun when the kept error output began */
    size_t read;        /* bytes of its results */
    int64_t sent_at;
    char business_date[DATE_SIZE]; /* that it was sent with */
    struct last_claim last_claim;
    struct claimed_item items[LIMIT_CLAIM];
    struct entry entries[LIMIT_CLAIM]; /* see claim_entry() */
    GStringChunk *texts;               /* of those */
    uint64_t interrupted;              /* the id, by an operator */
    int64_t killed_at;                 /* if that one has not stopped by then */
    struct refusal refusal;            /* of the attempt in hand, or zeroed */
};

/* See locks.h. */
struct worker_locks {
    struct lock_owner owner;
    uint32_t callbacks;
    bool are_stale;    /* they are to be released before its next claim */
    bool runs_in_turn; /* its attempt needs its turn before it uses a master file */
    bool has_turn;
    bool has_new_type; /* its claim has one that is not known, so its program's uses do not count */
    size_t noted;      /* where the notes of its settled attempts end */
    GHashTable *new_files; /* that its attempt has asked for, and its program is not known to use */
    struct overlay *spilled;   /* writes of its attempt, or NULL */
    char file[LIMIT_NAME + 1]; /* of its request */
    int64_t waited;            /* by its attempt, which is not the handler's time */
    int64_t kept_until;        /* it is not called back before, if it is running */
    int64_t whole_after;       /* it gets no whole file before */
};

struct worker {
    struct queue *queue;
    struct site *site;
    struct route *route;
    pid_t pid;
    enum worker_state state;
    int64_t since; /* when it came to this state, or last ended a claim or an attempt that waited */
    bool opened;
    bool is_limited;         /* it was opened with a `max_rate` */
    bool awaits_rate;        /* it has asked to begin */
    bool used;               /* it has begun a transaction */
    bool outdated;           /* it is to be closed before the next one */
    bool unavailable;        /* it has said that its program cannot be opened */
    enum ending kill_reason; /* why it was killed, or 0 */
    int wait_status;         /* -1 if it is not known */
    uint64_t done;
    int64_t last_used_at; /* the time of day when its last attempt ended, or 0 */

    struct channel channel;
    struct result_buffer *result_buffer;
    unsigned slot; /* in the attempt file, or 0 */
    int output;
    int lifeline[2];
    GString *error_output;  /* the end of what it wrote since the last attempt */
    struct display display; /* more of that, for a main program */
    size_t logged;          /* how much of that went to the log */
    struct buffer results;  /* a copy of those being settled */

    struct worker_locks locks;
    struct claim claim;
};

/* Takes over the descriptors of CONTROL_WORKER_STARTED. */
void worker_adopt(struct queue *queue, const struct control *message);

void worker_free(struct worker *worker);

void worker_set_state(struct worker *worker, enum worker_state state);

void worker_open(struct worker *worker, struct route *route);

/* Sends the frames that were written to its channel. */
void worker_flush(struct worker *worker);

/* For one that has no claim. */
void worker_close(struct worker *worker);

/* Ends it and all its processes now. `kill_reason` ends the attempt in hand; 0 means a crash. */
void worker_kill(struct worker *worker, enum ending kill_reason);

static inline bool worker_is_idle(const struct worker *worker)
{
    return worker->state <= WORKER_OPEN && !worker->claim.active;
}

/* Whether its attempt may not be run again unasked, should it be cut short. */
static inline bool worker_runs_once(const struct worker *worker)
{
    return worker->route->program->hold_after_crash || worker->claim.has_effect;
}

/* Its process has ended. */
void worker_note_end(struct worker *worker, int wait_status);
void workers_note_end(struct queue *queue, pid_t pid, int wait_status);

/* Their monitor is gone. */
void workers_orphan(struct queue *queue);

/* Walks the workers of all queues. Start from a zeroed cursor. */
struct workers_cursor {
    guint queue;
    guint worker;
};
struct worker *workers_next(const struct dispatcher *dispatcher, struct workers_cursor *cursor);

/* How many of its transactions the worker has begun. */
uint32_t claim_begun(const struct worker *worker);

/* The id of the transaction that it is running, or 0. */
uint64_t claim_in_hand(const struct worker *worker);

/* Adds `progress`, if the transaction is in hand and its handler has reported any. */
void claim_add_progress(const struct worker *worker, uint64_t id, json_object *object);

/* The worker that has begun this transaction and not settled it, or NULL. */
struct worker *claims_find(const struct dispatcher *dispatcher, uint64_t id);

/* Reads what its handler has printed. The log gets its start, and `error_output` its end. */
void error_output_read(struct worker *worker, uint64_t id);

/* Begins afresh, for the next attempt. */
void error_output_forget(struct worker *worker);
