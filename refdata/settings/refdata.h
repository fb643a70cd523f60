/* A site's reference data, read from refdata.cfg and checked. Once read, it never changes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "refdata/files/definition.h"
#include "refdata/settings/flow.h"
#include "refdata/settings/program.h"
#include "refdata/settings/service.h"

#define REFDATA_DEFAULT_MONITOR "MPASYNCMON"
#define REFDATA_DEFAULT_QUEUE "MPASYNCMSGQ"

/* A message queue of N36 or N37, or a single-transaction monitor's file, with its monitor. */
struct queue_settings {
    char *name;
    char *monitor;     /* NULL where N37 names a queue that N36 does not */
    char *description; /* never NULL */
    bool single;
    bool autostart;
    bool wake;
    unsigned workers;
    int64_t poll; /* microseconds, as are all times here */
};

/* Names are spelled as their own entries have them. None of these is NULL. */
struct end_of_day_settings {
    GStrv drain;
    char *backup;
    unsigned keep_backups; /* 0 for all */
    GStrv run;
    GStrv closed_on; /* see business_calendar.h; this one may be NULL */
    bool is_given;
};

struct replication_settings {
    char *name; /* NULL for a site without replication */
    char *database;
    int64_t takeover_after; /* 0 leaves it to an operator */
};

struct refdata {
    GString *text;        /* all of it as one file, passwords included */
    GPtrArray *sources;   /* of text: the paths of the copybooks and DDS members that it uses */
    GPtrArray *queues;    /* of struct queue_settings, with MPASYNCMSGQ first */
    GPtrArray *programs;  /* of struct program; a single monitor's has the monitor's name */
    GPtrArray *layouts;   /* of struct layout */
    GPtrArray *files;     /* of struct definition: the typed ones */
    GPtrArray *flows;     /* of struct flow */
    GPtrArray *services;  /* of struct service_settings */
    GPtrArray *jobs;      /* of struct job_settings */
    GPtrArray *warnings;  /* of text, in the form of the errors */
    GHashTable *by_type;  /* for refdata_program_for_type() */
    GStrv master_files;   /* with the logical files; NULL for any */
    int64_t keep;         /* keep_days */
    int64_t keep_tokens;  /* token_days; LIMIT_DAYS is for good */
    char *journal;        /* its folder, from the site's */
    int64_t keep_journal; /* journal_days */
    int64_t stop_grace;   /* how long an immediate stop waits for the transaction in hand */
    uint64_t min_free;    /* bytes: with less free on the store's disk, new work is refused */
    int64_t submit_gid;   /* -1 for none */
    int64_t reader_gid;
    int64_t operator_gid;
    GArray *claim_gids;    /* of int64_t: each program's claim_group */
    int64_t max_wait;      /* work that has waited longer is a fault; 0 for no limit */
    int64_t max_lock_wait; /* the same for a wait for a record */
    uint64_t warn_free;    /* bytes: less free on the store's disk is a fault */
    GStrv alert;           /* NULL for none */
    int64_t alert_timeout;
    char *metrics_file; /* NULL for none */
    int64_t metrics_interval;
    struct end_of_day_settings end_of_day;
    struct replication_settings replication;
    json_object *digests; /* see categories/digests.h; NULL for a site without replication */
};

/* An empty one, for categories/site.c to fill. */
struct refdata *refdata_new(void);
void refdata_free_queue(void *queue);
void refdata_free(struct refdata *refdata);

typedef struct refdata Refdata;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Refdata, refdata_free)

/* Each matches in any letter case, and gives NULL for none. */
const struct program *refdata_program_for_type(const struct refdata *refdata, const char *type);
const struct queue_settings *refdata_queue(const struct refdata *refdata, const char *name);
const struct flow *refdata_flow(const struct refdata *refdata, const char *type);
const struct service_settings *refdata_service(const struct refdata *refdata, const char *name);
const struct job_settings *refdata_job(const struct refdata *refdata, const char *name);
const struct layout *refdata_layout(const struct refdata *refdata, const char *name);

/* That of a typed file, or of the file under a logical file. */
const struct definition *refdata_file(const struct refdata *refdata, const char *name);

/* Their names. The caller frees them. */
GStrv refdata_logical_files(const struct refdata *refdata);

/* The layout that `name` may have meant, as from suggest_phrase(). */
char *refdata_suggest_layout(const struct refdata *refdata, const char *name);
