/*
 * What the database keeps under one `name`: who holds it, and its *entries*, each a run of the
 * journal's blocks. All the SQL is here, a statement to a function.
 *
 * Every change by the holder names the epoch that it read. So once that is raised, nothing that an
 * earlier connection sent can still take effect.
 */
#pragma once

#include "monitors/replication/database.h"
#include "txnlib/store/journal/position.h"

enum {
    STREAM_TEXT_SIZE = 320
};

/* A site, as others know it. */
struct participant {
    char id[STREAM_TEXT_SIZE];    /* see role.h */
    char place[STREAM_TEXT_SIZE]; /* its boot and its folder, where only one subsystem runs */
    char name[STREAM_TEXT_SIZE];  /* for people: its host and its path */
};

struct stream {
    const char *name;
    uint64_t id; /* 0 if there is none */
    uint64_t epoch;
    uint64_t beat;    /* how many the holders have made */
    int64_t lease;    /* for how long after a beat handlers may run; 0 once they have stopped */
    bool is_complete; /* it has all that was acknowledged */
    struct participant holder;
    char successor[STREAM_TEXT_SIZE]; /* the name of a standby that asks to take over, or "" */
    char handover[STREAM_TEXT_SIZE];  /* what the holder waits for, to let it; or "" */
    struct position first;            /* before its first entry */
    struct position last;             /* the end of its last whole commit */
};

/* Makes the tables if they are absent. */
bool stream_prepare(struct database *database, GError **error);

/* Fills all but its name. */
bool stream_read(struct database *database, struct stream *stream, GError **error);

/* It does nothing if the name is taken. */
bool stream_create(struct database *database, const char *name, const struct participant *holder,
                   const struct position *first, GError **error);

/* Gives it another name, and so frees its own. */
bool stream_set_aside(struct database *database, const struct stream *stream, const char *name,
                      GError **error);

/*
 * Makes `taker` the holder and raises the epoch, unless the stream has changed hands or beaten. The
 * old holder is listed among the standbys, with "deposed" in its `about`, until it reports as one.
 */
bool stream_take(struct database *database, const struct stream *stream,
                 const struct participant *taker, int64_t lease, GError **error);

/* The next six are the holder's, and fail if the epoch has passed. */

/* Raises the epoch, drops the entries of a commit that has no end, and reads the stream again. */
bool stream_claim(struct database *database, struct stream *stream, GError **error);

/*
 * With a `lease`, this is a beat. With 0 it only looks, and with -1 it ends the last lease. It
 * stores `is_complete`, `handover` and, unless that is NULL, `about`. It reads `successor`.
 */
bool stream_beat(struct database *database, struct stream *stream, int64_t lease, const char *about,
                 GError **error);

/* Sends the frames of the blocks that follow `after`. The second says whether they are stored. */
bool stream_append(struct database *database, const struct stream *stream, uint64_t after,
                   struct bytes frames, const struct position *end, GError **error);
bool stream_await_append(struct database *database, int64_t patience, GError **error);

/* Removes some old entries, or those of a stream set aside long ago. `*goes_on` if more may be. */
bool stream_trim(struct database *database, const struct stream *stream, bool *goes_on,
                 GError **error);

/* A JSON array of {"id", "name", "block", "lag_seconds", "silent_seconds", "about"}. Caller frees.
 */
char *stream_standbys(struct database *database, const struct stream *stream, GError **error);

/*
 * Adds some of the frames that follow `*at` to `out`, checks them, and moves `*at` past them. It
 * refuses a position that the stream does not pass through.
 */
bool stream_pull(struct database *database, const struct stream *stream, struct position *at,
                 struct buffer *out, GError **error);

struct standby_report {
    const struct participant *standby;
    uint64_t block;
    int64_t lag;
    const char *about; /* "" leaves it as it is */
    bool wants_takeover;
};

/* Gives the holder's `about`. The caller frees it. */
char *stream_report(struct database *database, const struct stream *stream,
                    const struct standby_report *report, GError **error);

/* Sets a REPLICATION_REFUSED that begins with the database's name, and returns false. */
bool stream_refuse(const struct database *database, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
