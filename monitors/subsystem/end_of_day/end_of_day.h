/*
 * The end of day that has begun and is not over: see docs/end-of-day.md.
 *
 * Its progress is one variable, which changes in the same commit as what it tells of. It moves only
 * while a command runs it, so an interruption is simply the loss of that connection.
 */
#pragma once

#include "monitors/subsystem/end_of_day/business_date.h"
#include "monitors/subsystem/server/call.h"

enum {
    END_OF_DAY_MOST_OBSTACLES = 100
};

/* One look through the day's unfinished work, in the order of ids. A zeroed one begins. */
struct day_search {
    uint64_t after;
    uint64_t failed; /* failed or in doubt, anywhere on the site */
    uint64_t others; /* the rest of what keeps the night from running */
    uint64_t timed;  /* not yet due, and so passed over */
    uint64_t remote; /* the same, since it is remote work or waits for some */
    bool can_move;   /* some of the others would run, were the monitors initiated again */
    unsigned named;
    uint64_t ids[END_OF_DAY_MOST_OBSTACLES]; /* the first of `failed` and `others` */
};

/* What is known only while one command runs. */
struct runner {
    const struct connection *connection; /* NULL for none */
    bool acted;           /* on the monitor that is being drained, or on those to initiate again */
    char *folder;         /* that it may back up into */
    uint64_t searched_to; /* the night's work below this id has been found */
    GArray *unfinished;   /* its ids */
    GHashTable *woken;    /* the names of the queues that it has had work for */
    struct day_search day;
    int64_t patient_until; /* for retries; 0 until the monitors run again to finish the day */
    bool finishing;        /* they are doing so */
};

struct end_of_day {
    struct site *site;
    struct dispatcher *dispatcher;
    json_object *progress; /* NULL while there is no end of day */
    struct reservation reservation;
    struct runner runner;
    struct business_date date;
};

/* Call it once the queues exist, and before any monitor starts. */
struct end_of_day *end_of_day_open(struct dispatcher *dispatcher);
void end_of_day_reread(struct end_of_day *routine); /* from a following store */
void end_of_day_close(struct end_of_day *routine);

/* Stores the progress as it now is, and reserves or frees the queues to match. */
void end_of_day_save(struct end_of_day *routine);

/* Ends the connection's part, if it is the runner. */
void end_of_day_leave(struct end_of_day *routine, const struct connection *connection);

/* A new object for `status`, or NULL if there is no end of day. */
json_object *end_of_day_status(const struct end_of_day *routine);

/* Whether one of the progress's lists of names has the queue's monitor; and adds it to one. */
bool end_of_day_lists(const struct end_of_day *routine, const struct queue *queue,
                      const char *list);
void end_of_day_add_to_list(struct end_of_day *routine, const struct queue *queue,
                            const char *list);

/* Whether a running end of day is to initiate the queue's monitor again. */
bool end_of_day_will_initiate(const struct end_of_day *routine, const struct queue *queue);

#define END_OF_DAY_ASKER "the end of day"

/* Returns true when it is over. One that needs an operator sets the progress's `cause`. */
typedef bool end_of_day_step(struct end_of_day *routine, struct call *call, json_object *progress);

void end_of_day_drain_again(json_object *progress);

/* Whether work cannot finish without an operator. */
bool end_of_day_is_stuck(struct end_of_day *routine, struct entry *entry);

/* Stops for an operator, unless the call says `force`. Returns whether to go on. */
bool end_of_day_stop(struct end_of_day *routine, struct call *call, json_object *progress,
                     const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Adds a transaction to the reply's `obstacles`. Returns whether there is room for another. */
bool end_of_day_list_obstacle(struct end_of_day *routine, struct call *call, struct entry *entry);
