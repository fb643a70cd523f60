/* The queues, each the work of one message queue or transaction file, and their programs. */
#pragma once

#include "monitors/policy/lock_table.h"
#include "monitors/policy/rate.h"
#include "monitors/policy/schedule.h"
#include "monitors/policy/supervision.h"
#include "monitors/subsystem/base/histogram.h"
#include "monitors/subsystem/flows/flows.h"
#include "txnlib/wire/control.h"
#include "txnlib/wire/result.h"

/* A program, as the subsystem runs it. It keeps its number across reloads. */
struct route {
    unsigned number;
    struct program *program; /* the last settings that it had */
    char *signature;         /* of those that a worker is opened with */
    struct queue *queue;     /* NULL once the reference data no longer has it */
    bool dedicated;          /* as it was when the monitor was initiated */
    char *cause;             /* why it last failed to open, or NULL */
    GHashTable *uses;        /* see masterfiles_uses() */
    unsigned failures;
    int64_t suspended_until; /* 0 if it may be tried */

    /* See rate_limits.h. */
    struct rate rate;
    int64_t recorded_until; /* the store knows that attempts may begin before then */
    int64_t opening_time;   /* that its last worker took */
};

static inline bool route_is_remote(const struct route *route)
{
    return route && route->program->kind == PROGRAM_REMOTE;
}

/* The number under which work waits that no program handles. */
enum {
    ROUTE_NONE = 0
};

/* The owner of a backlog. */
struct type {
    char *name;          /* as the reference data spells it */
    struct route *route; /* NULL if no program handles it now */
    struct queue *queue;
    uint64_t not_due; /* of its waiting work */
    bool is_known;    /* see masterfiles_knows_type() */
    unsigned number;  /* in the schedule: its route's, but each remote type has its own */
};

/* See monitor.h. */
struct monitor {
    struct supervision supervision;
    enum status on_primary; /* see monitor_status() */
    uint64_t run;           /* counts initiations */
    char *cause;            /* of the error */

    pid_t pid;
    int control;
    bool ready;
    char *queue_name; /* of its POSIX message queue */
    int message_queue;
    int64_t woken_at; /* 0 unless a worker has been asked for */
    int64_t wake_after;

    enum stop_way stop;
    uint64_t stop_after; /* the last id that a SHUTDOWN finishes */
    int64_t grace_ends;
    bool drained;
    int64_t dismissed_at; /* when it was told to exit, or 0 */

    uint64_t polled_to; /* a single monitor that does not wake sees no further */
    int64_t next_poll;  /* 0 while it has work from the last one */
};

/* Keeps a queue for one job's work, from one id on. The rest waits, and holds none of that back. */
struct reservation {
    const char *job;
    uint64_t from;
};

static inline bool reservation_covers(const struct reservation *reservation,
                                      const struct transaction *transaction)
{
    return transaction->id >= reservation->from && strcmp(transaction->job, reservation->job) == 0;
}

/* The search of one span for work that has expired. */
struct expiry_sweep {
    struct expiring_span span; /* its backlog is NULL between searches */
    uint64_t from;
    int64_t next;  /* the earliest expiry that it has found to be still to come, or 0 */
    uint64_t kept; /* how many it has read and left */
    uint64_t expired;
    uint64_t last_expired;
};

struct dispatcher {
    struct site *site;
    struct work *work;
    struct flows *flows;
    GPtrArray *queues;        /* in the order of the reference data */
    GPtrArray *routes;        /* by number */
    struct queue *flow_queue; /* for the holds and delays of flows; it is not among `queues` */

    struct attempt_file *attempt_file; /* NULL unless the subsystem is started */

    int64_t paused_until; /* no claim is sent before then */

    /* See window.h. */
    size_t window;  /* how much ready work of each priority it takes */
    GTree *delays;  /* of struct delay */
    GTree *not_due; /* of struct placement */

    struct expiry_sweep sweep; /* see expiry.h */

    /* See places.h. */
    uint64_t placed;   /* the flows below this id hold their places */
    bool has_places;   /* any was taken since places_follow() */
    GQueue outranked;  /* of struct hold: flows that are yet to be given these priorities */
    GHashTable *moved; /* the positions of timed flows, by id */
    const struct reservation *night; /* the work that passes the day's places, or NULL */

    GHashTable *flow_waits; /* what each flow waits for, while one wait is being explained */

    struct leases *leases;

    /* See locks.h. */
    struct lock_table *locks;
    GHashTable *victims; /* of struct victim, by id */
};

struct counters {
    uint64_t done;
    uint64_t rejected;
    int64_t last_finished_at;
    bool dirty; /* those three are stored; the rest count from the subsystem's start */
    uint64_t attempts[ENDING_LAST + 1];
    struct histogram waiting_times;
    struct histogram running_times;
};

struct queue {
    struct dispatcher *dispatcher;
    struct site *site;
    struct queue_settings settings; /* its own copy */
    struct monitor monitor;
    GPtrArray *workers;
    GPtrArray *routes;
    GPtrArray *backlogs; /* of its types */
    bool held;
    bool paused; /* until a repair by filter has reached all of its work here */
    const struct reservation *reservation; /* NULL if it takes any work */

    /* See window.h. */
    struct schedule *schedule;
    uint64_t cursor;          /* waiting work below this id is in the schedule or in a claim */
    unsigned cursor_priority; /* of the key queue that was last given work from there */
    uint64_t unread;          /* the waiting work at which the cursor last had to stop */
    GPtrArray *takers;        /* see lookahead.h; NULL until there is one */
    int64_t urgent_since;     /* when the search began for more urgent work than is ready, or 0 */
    bool searching;           /* the last look for work ran out of its share of the turn */
    uint64_t delayed;         /* how many wait for a retry */
    int64_t claimed_at;

    /* See rate_limits.h. */
    bool limited_went_last;
    bool keeps_room; /* for one claim of the other programs */

    struct counters counters;
};

struct queue *queue_new(struct dispatcher *dispatcher, const char *name);
void queue_reread(struct queue *queue); /* what the store keeps of it */
void queue_free(struct queue *queue);

/* By its own name or its monitor's, in any letter case. */
struct queue *queue_find(const struct dispatcher *dispatcher, const char *name);

/* By its monitor's name alone. */
struct queue *queue_find_monitor(const struct dispatcher *dispatcher, const char *name);

/* For the log. */
const char *queue_source(const struct queue *queue);

static inline struct type *queue_type_of(const struct entry *entry)
{
    return entry->backlog->owner;
}

/* One that has begun stays a flow, whatever the reference data makes of its type. */
static inline bool queue_is_flow(const struct entry *entry)
{
    const struct queue *queue = queue_type_of(entry)->queue;
    return entry->progress || queue == queue->dispatcher->flow_queue;
}

static inline bool queue_takes(const struct queue *queue, const struct transaction *transaction)
{
    return !queue->reservation || reservation_covers(queue->reservation, transaction);
}

/* For waiting work that a search has found: whether it is the window's to take, and not in it. */
static inline bool queue_has_yet_to_read(const struct queue *queue, const struct entry *entry)
{
    const struct transaction *work = &entry->transaction;
    return entry->due == 0 && !entry->place && !entry->progress && queue_takes(queue, work) &&
           !schedule_has_reached(queue->schedule, work->id, work->key);
}

/* Whether workers run it, at a `max_rate`. */
static inline bool route_is_limited(const struct route *route)
{
    return route && route->program->max_rate > 0 && !route_is_remote(route);
}

static inline bool route_is_apart(const struct route *route)
{
    return route_is_remote(route) || route_is_limited(route);
}

/* Who takes a type's work from the schedule: see struct demand. */
static inline unsigned queue_taker(const struct type *type)
{
    return route_is_apart(type->route) ? type->number : TAKER_WORKERS;
}

/* A type's waiting work, less what is not yet due. */
static inline uint64_t queue_count_due(const struct backlog *backlog)
{
    return backlog->counts[TXNMON_STATE_WAITING] - ((const struct type *)backlog->owner)->not_due;
}

uint64_t queue_count(const struct queue *queue, enum txnmon_state state);
void queue_count_completion(struct queue *queue, const struct entry *entry);
void queue_save_counters(struct queue *queue);

/* Takes `event`, which says who, when and why, into the queue's history. */
void queue_set_held(struct queue *queue, bool held, json_object *event);

/* A new array of its latest holds and releases, oldest first. */
json_object *queue_history(const struct queue *queue);

/* The program could not be opened: its work waits, and it is tried again later. */
void route_suspend(struct route *route, const char *cause);

/* It may be tried now. */
void route_resume(struct route *route);

/* It has opened and done a transaction, or has been put right. */
void route_clear_fault(struct route *route);
