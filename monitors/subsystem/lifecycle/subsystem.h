/* Starting, reloading and stopping the subsystem as a whole. */
#pragma once

#include "monitors/subsystem/replication/differences.h"
#include "monitors/subsystem/status/status.h"

/* An error's code is an enum txnmon_status. */
#define LIFECYCLE_ERROR g_quark_from_static_string("lifecycle")

enum start_monitors {
    START_AUTOSTART, /* after a crash those that ran before it, and otherwise those with `autostart`
                      */
    START_RESUME,    /* only the first of those */
    START_NONE,
};

/* Its features, lowest first. Each owns its state, and knows only those before it. */
struct subsystem {
    struct site *site;
    struct server *server;
    struct replication *replication; /* NULL for a site without it */
    struct differences *differences; /* likewise */
    struct work *work;
    struct flows *flows;
    struct dispatcher *dispatcher;
    struct file_changes *file_changes;
    struct scheduler *scheduler;
    struct services *services;
    struct end_of_day *end_of_day;
    struct retention *retention;
    struct journal_keeper *journal_keeper;
    struct status_sources *sources;
    struct alerts *alerts;
    struct metrics_file *metrics_file;
    struct notifier *notifier; /* NULL for one that starts on demand */
    int64_t refdata_read_at;   /* by clock_wall(); see lifecycle_refresh() */

    /* See restart.h. */
    enum start_monitors start_monitors;
    bool restarts;
    bool restarts_on_demand;
    char *vouching; /* who has it go on alone, and why; or NULL */

    /* A reload that waits for its files to change. */
    struct refdata *next_refdata; /* or NULL */
    int64_t next_read_at;
    uint64_t reloads;     /* how many have begun */
    char *reload_refusal; /* why the last one was refused after it began; or NULL */
};

/* Reads and checks the reference data of the site, which is the working directory. */
struct refdata *lifecycle_read_refdata(const char *site, GError **error);
struct refdata *lifecycle_read_other(const char *site, const char *file, GError **error);

/*
 * Applies refdata.cfg, or keeps what is in force. Where it changes files, that may take later
 * turns: it is `next_refdata` until then, and may yet be refused. It replaces any that is waiting.
 */
bool lifecycle_reload(struct subsystem *subsystem, GError **error);

/* Applies it at once, as a start does. Files whose records do not allow it keep their definitions.
 */
bool lifecycle_reread(struct subsystem *subsystem, GError **error);

/* Goes on with the changes of files. lifecycle_step() does that too. */
void lifecycle_step_reload(struct subsystem *subsystem);

/*
 * For a subsystem that runs on demand: applies a refdata.cfg that has changed, so that a command
 * meets the same site whether or not the one before it has left a subsystem behind. If that file
 * is wrong it leaves, and the command hears why from the next.
 */
void lifecycle_refresh(struct subsystem *subsystem);

/* Whether the setting `journal` has changed since the store was opened. */
bool lifecycle_journal_is_to_move(const struct subsystem *subsystem);

/* Whether refdata.cfg changed after it was put in force, or up to `margin` before. */
bool lifecycle_refdata_changed(const struct subsystem *subsystem, int64_t margin);

/* Promotes a subsystem that runs on demand. One that has no lease starts nothing yet. */
void lifecycle_start(struct subsystem *subsystem, enum start_monitors which);

/* Cancels every monitor and service, and leaves when they have stopped. `asker` is for the log. */
void lifecycle_stop(struct subsystem *subsystem, enum stop_way way, const char *asker);

/* Once in every turn. */
void lifecycle_step(struct subsystem *subsystem);
