/*
 * The subsystem's side of replication. Its store either *leads* or *follows* for as long as the
 * process lasts, and every change of that is a restart in place.
 *
 * Invariant 1: The tables commit nothing that the database lacks. Only the journal may have more.
 * Invariant 2: While it has, the site is *stalled*: the commit's invariants hold all that would
 *              leave the process.
 * Invariant 3: Handlers, jobs and services run only under a lease.
 *
 * An operator's vouching sets all three aside. Every function takes NULL, for a site without it.
 */
#pragma once

#include "monitors/replication/replicator.h"
#include "monitors/subsystem/replication/guard.h"

/* Of the variables that record who went on alone, and why. The time follows it. */
#define VOUCHING_PREFIX "alone/"

struct replication {
    struct site *site;
    struct replicator *replicator;
    int news_event;                  /* a copy of its descriptor, for the loop */
    struct replicator_orders orders; /* it borrows their texts, but for `about` */
    struct replicator_news news;
    struct guard guard;
    int64_t opened_at;    /* by clock_steady(), as are the next three */
    int64_t linked_at;    /* since when the database has answered; or 0 */
    int64_t applied_at;   /* the following store has all that the database had then; or 0 */
    int64_t lost_step_at; /* 0 while it may commit */
    int64_t behind_at;    /* when replication_catch_up() last failed; 0 after a success */
    bool lacks_room;      /* to follow */
    char *cause;          /* the last fault, with its passwords hidden; or NULL */
    GStrv secrets;        /* of each `database` that it has had */
};

/* Starts the thread. The site has its lease, and its store's journal. See opening.h. */
struct replication *replication_new(struct site *site, const struct role_file *role,
                                    bool is_started, bool may_pull);

/* Blocks until it is known whether the store may lead, which it begins to do only as it is opened.
 */
bool replication_await_lead(struct replication *replication);

/* For when the store is closed, and no handler is left. */
void replication_close(struct replication *replication);

/* Tells the thread of changed reference data or `orders`. */
void replication_order(struct replication *replication);

/* For a start of one that runs on demand, and for giving that up. */
void replication_want_start(struct replication *replication, bool wants);

/* Whether it is known how that start stands. */
bool replication_has_verdict(const struct replication *replication);

/* Why a start is refused, or NULL. The caller frees it. */
char *replication_refuse_start(const struct replication *replication);

/* Whether it leads, and has its lease. */
bool replication_may_run(const struct replication *replication);

enum replication_step {
    REPLICATION_WORKS,
    REPLICATION_RESUMES, /* it works again, so what was held is to be sent */
    REPLICATION_RESTS,   /* it follows, or is out of step: its features are to change nothing */
    REPLICATION_RESTARTS,
    REPLICATION_ABORTS, /* the same at once, as if it were killed */
};

/* Once in every turn. */
enum replication_step replication_step(struct replication *replication);

/* Blocks for a moment, so that a standby has what the primary has acknowledged by now. */
void replication_catch_up(struct replication *replication);

/* The same, unless that has lately been in vain. */
void replication_keep_up(struct replication *replication);

/* Blocks while it is stalled. False if that lasts too long. */
bool replication_settle(struct replication *replication);

/* For how long it has been out of step; or 0. */
int64_t replication_waited(const struct replication *replication);

/* Whether it has been out of step for so long that nobody is to wait any more. */
bool replication_is_overdue(const struct replication *replication);

/* Why it cannot change anything now, as a sentence for a user; or NULL. The caller frees it. */
char *replication_obstacle(const struct replication *replication);

/* Whether the database has answered for long enough for the other sites to have reported there. */
bool replication_knows_others(const struct replication *replication);

/* Whether it is a standby, or its store shows all that was acknowledged and nothing else. */
bool replication_may_look(const struct replication *replication);
