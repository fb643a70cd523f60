/* What the replicator's thread and the subsystem's tell each other, and the state of the first. */
#pragma once

#include <time.h>

#include "monitors/policy/silence.h"
#include "monitors/replication/role.h"
#include "txnlib/system/clock.h"
#include "txnlib/system/lease.h"

struct replicator_orders {
    const char *address;
    const char *about; /* what the other sites compare with their own: JSON, or "" as yet */
    int64_t takeover_after;
    bool is_started;                   /* only then does it beat, or take over */
    char takes_from[STREAM_TEXT_SIZE]; /* the id of the holder that an operator would replace */
    char handover[STREAM_TEXT_SIZE];   /* see struct stream */
};

enum link_state {
    LINK_JOINING,
    LINK_FOLLOWING,
    LINK_HOLDING, /* it has claimed the stream, and caught up at least once */
    LINK_BROKEN,
};

/* Times are by clock_steady(). */
struct replicator_news {
    enum link_state link;
    GError *fault;    /* why it was last broken, until it follows or holds again */
    bool was_started; /* by the orders under which it came to that */
    struct role_file role;
    bool is_alone;        /* commits do not wait for the database */
    int64_t caught_up_at; /* all that the database had then has been pulled; or 0 */
    bool is_behind;       /* its last look found more than that */
    int64_t advanced_at;  /* when the database last stored an entry that the thread sent */
    struct stream stream; /* as it was last read while following */
    int64_t beat_at;      /* when that last showed a new beat */
    bool is_holder;       /* it names this site */
    char successor[STREAM_TEXT_SIZE]; /* the name of a standby that asks for a handover, or "" */
    char *primary_about;              /* or NULL */
    char *standbys;                   /* see stream_standbys(); or NULL */
    char *remark;                     /* the last thing that was worth a line of the log; or NULL */
};

void replicator_news_clear(struct replicator_news *news);

struct replicator {
    /* These do not change. */
    struct participant self;
    char *folder;              /* the journal's */
    struct lease *lease;       /* which each beat renews */
    clockid_t subsystem_clock; /* of its thread's processor time */
    int news_event;
    int events; /* an epoll of that, and of the appender's end */
    int interruption;
    GThread *thread;

    /* These are under the mutex. */
    GMutex mutex;
    GCond wake;
    bool is_woken;
    bool is_ending;
    struct replicator_orders orders;
    struct replicator_news news;
    struct position end;    /* of the journal, with what has been pulled for it */
    uint64_t confirmed;     /* the last block that the database has been known to have */
    uint64_t stored;        /* the last that it has, while this site holds the stream */
    bool is_direct;         /* the subsystem's thread appends */
    bool needs_claim;       /* an append of its own has failed */
    struct database *spare; /* a connection for those appends, and the stream as it was claimed */
    struct stream claimed;
    GBytes *frames;

    /* These are the subsystem's thread's. */
    struct database *appender;
    struct stream appended;
    bool is_appending;

    /* These are the replicator's thread's. */
    struct database *database;
    struct stream stream;
    struct role_file role;
    struct replicator_orders copy; /* of the orders, as of its last pause */
    struct silence silence;
    bool may_pull;
    bool has_held;
};

/* The rest is for the replicator's thread. */

#define EXCHANGE_LOCK(replicator)                                                                  \
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&(replicator)->mutex)

/* The mutex is held for these two. */
void exchange_copy_orders(struct replicator_orders *to, const struct replicator_orders *from);
void exchange_announce(struct replicator *replicator);

/*
 * Waits that long or until it is woken, and takes the latest orders. False if it is to end, or to
 * give up its connection for one to another address.
 */
bool exchange_pause(struct replicator *replicator, int64_t time);

/* `fault` is taken, and is NULL unless the link is broken. */
void exchange_set_link(struct replicator *replicator, enum link_state link, GError *fault);

void exchange_tell_role(struct replicator *replicator);

/* Writes the role to its file, and tells of it even if that fails. */
bool exchange_save_role(struct replicator *replicator, GError **error);

/* Pulls some of what the journal lacks, and hands it over. `*is_all` says that it was the rest. */
bool exchange_pull(struct replicator *replicator, bool *is_all, GError **error);

/* The length of this site's lease, and the time between two of its beats or reports. */
int64_t exchange_lease(const struct replicator *replicator);
int64_t exchange_interval(const struct replicator *replicator);
