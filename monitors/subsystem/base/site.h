/* What every feature works with: the site's paths, reference data, store, loop and log. */
#pragma once

#include <sys/resource.h>

#include "monitors/common/site_lock.h"
#include "monitors/subsystem/base/commit.h"
#include "monitors/subsystem/base/loop.h"
#include "monitors/subsystem/base/systemd.h"
#include "refdata/settings/refdata.h"
#include "txnlib/system/clock.h"

enum mode {
    MODE_ON_DEMAND, /* it serves commands, runs no monitor, and leaves when idle */
    MODE_STARTED,
    MODE_STOPPING,
    MODE_LEAVING, /* this turn is its last */
};

/* How far a primary has come in handing over: see lifecycle/handover.h. Each includes the last. */
enum handover_stage {
    HANDOVER_NONE,
    HANDOVER_NO_ACTIONS,  /* no job's action begins */
    HANDOVER_NO_ATTEMPTS, /* no claim is sent */
    HANDOVER_IDLE,        /* none is out */
    HANDOVER_CLOSING,     /* programs are closed, and services are ended */
    HANDOVER_DONE,
};

/* What the subsystem gives the processes that it starts, and who hears of their ends: see child.h.
 */
struct children {
    GStrv environment;
    struct rlimit files; /* the limit that the subsystem was started with */
    GQueue side_commands;
    void (*on_end)(void *context, pid_t pid, int wait_status); /* the hook */
    void *context;
};

struct site {
    char *path; /* absolute; also the working directory */
    struct site_lock lock;
    enum mode mode;
    enum handover_stage handover;
    struct refdata *refdata;
    struct store *store;
    GHashTable *definitions;      /* see masterfiles/definitions.h */
    uint64_t definitions_version; /* raised by each change of them */
    GSList *logical_builds;       /* see masterfiles/logical_build.h */
    struct commit commit;
    struct loop *loop;
    struct log *log;
    struct children children;
    struct lease *lease; /* NULL without replication */
    struct watchdog watchdog;
    int64_t now;       /* by clock_steady(), as of the last wait or commit */
    int64_t next_turn; /* at the latest */
};

/* Asks for another turn by `time`. Each turn starts afresh, so ask in every turn until it comes. */
static inline void site_turn_by(struct site *site, int64_t time)
{
    site->next_turn = MIN(site->next_turn, time);
}

/* Whether `time` has come. If not, it asks for a turn then. */
static inline bool site_reached(struct site *site, int64_t time)
{
    if (site->now < time)
        site_turn_by(site, time);
    return site->now >= time;
}

/* Whether the disk can take `size` more bytes of new work, and still keep min_free_mb. */
static inline bool site_has_room(const struct site *site, size_t size)
{
    return store_has_room(site->store, site->refdata->min_free, size);
}

/* Blocks until every change is on disk. */
static inline void site_commit(struct site *site)
{
    commit_now(&site->commit);
    site->now = clock_steady();
}

/* The name of a variable about a queue, job, flow or service, in any letter case. Caller frees. */
char *site_variable_name(const char *prefix, const char *name);

/*
 * A variable about this machine's own files. A following store takes no writes, so there it is a
 * file beside the tables. The caller frees the text.
 */
char *site_local_variable(const struct site *site, const char *name);
void site_set_local_variable(const struct site *site, const char *name, const char *text);
void site_set_local_number(const struct site *site, const char *name, int64_t number);

/* The greater of the primary's number and, if this store follows, its local one. */
int64_t site_greatest_number(const struct site *site, const char *name);

/* A variable as a new object. NULL if there is none, or it is not JSON. */
json_object *site_json_variable(struct store *store, const char *name);
