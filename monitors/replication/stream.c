#include "monitors/replication/stream.h"

#include <inttypes.h>
#include <zstd.h>

#include "txnlib/model/limits.h"
#include "txnlib/store/journal/block.h"
#include "txnlib/system/clock.h"

#define PATIENCE (2 * SECOND)
/* Last night's backup can seed a standby all day. One that is away keeps its entries for longer. */
#define KEPT (2 * DAY)
#define KEPT_FOR_STANDBY (7 * DAY)

#define SEED_AGAIN "Seed this standby again, with \"txnmon start --standby --from BACKUP\""

enum {
    FORMAT = 2,
    PULL_SIZE = 2 * MIB,
    TRIM_SIZE = 16 * MIB,
    SMALL_ENTRY = 8 * KIB,
    LARGEST_ENTRY = 1024 * MIB,
};

static const char TABLES[] =
    "DO $$ BEGIN"
    " IF to_regnamespace('txnmon_replication') IS NULL THEN"
    "  CREATE SCHEMA txnmon_replication; END IF;"
    " CREATE TABLE IF NOT EXISTS txnmon_replication.streams ("
    "  id int8 GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL UNIQUE,"
    "  format int8 NOT NULL, epoch int8 NOT NULL DEFAULT 0, beat int8 NOT NULL DEFAULT 0,"
    "  lease int8 NOT NULL DEFAULT 0, is_complete bool NOT NULL DEFAULT false,"
    "  holder text NOT NULL, place text NOT NULL, holder_name text NOT NULL,"
    "  successor text, handover text, about text,"
    "  first_block int8 NOT NULL, first bytea NOT NULL,"
    "  set_aside_at int8);"
    " CREATE TABLE IF NOT EXISTS txnmon_replication.entries ("
    "  stream int8, block int8, after int8 NOT NULL, added_at int8 NOT NULL, size int8 NOT NULL,"
    "  is_whole bool NOT NULL, ending bytea NOT NULL, frames bytea NOT NULL,"
    "  PRIMARY KEY (stream, block)) WITH (toast_tuple_target = 8160);"
    " ALTER TABLE txnmon_replication.entries ALTER frames SET STORAGE EXTERNAL;"
    " CREATE TABLE IF NOT EXISTS txnmon_replication.standbys ("
    "  stream int8, id text, name text NOT NULL, block int8 NOT NULL, lag int8 NOT NULL,"
    "  about text NOT NULL, seen_at timestamptz NOT NULL, PRIMARY KEY (stream, id));"
    "END $$";

bool stream_refuse(const struct database *database, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, REPLICATION_ERROR, REPLICATION_REFUSED, "the database %s %s",
                database_name(database), text);
    return false;
}

static int ask(struct database *database, const char *statement, const struct bytes *values,
               GError **error)
{
    return database_send(database, statement, values, error)
               ? database_receive(database, PATIENCE, error)
               : -1;
}

/* The next reading of the stream tells what happened. */
static bool check_held(const struct database *database, int rows, GError **error)
{
    if (rows == 0)
        g_set_error(error, REPLICATION_ERROR, REPLICATION_UNREACHABLE,
                    "the database %s has changed since this site last read it",
                    database_name(database));
    return rows > 0;
}

static uint64_t number_at(const struct database *database, int row, int column)
{
    struct bytes cell = database_cell(database, row, column);
    uint64_t number = 0;
    memcpy(&number, cell.data, MIN(cell.size, sizeof number));
    return GUINT64_FROM_BE(number);
}

static void copy_text(char *text, const struct database *database, int column)
{
    g_strlcpy(text, database_cell(database, 0, column).data, STREAM_TEXT_SIZE);
}

static bool read_position(struct position *position, const struct database *database, int column)
{
    struct reader in = reader_of(database_cell(database, 0, column));
    *position = position_read(&in);
    return reader_finished(&in);
}

static int count_absent_tables(struct database *database, GError **error)
{
    return ask(database,
               "SELECT FROM unnest('{streams, entries, standbys}'::text[]) AS name"
               " WHERE to_regclass('txnmon_replication.' || name) IS NULL",
               NULL, error);
}

/* Only a transaction that begins after the lock is sure to see what another site has just made. */
bool stream_prepare(struct database *database, GError **error)
{
    int absent = count_absent_tables(database, error);
    if (absent <= 0)
        return absent == 0;
    return ask(database, "SELECT pg_advisory_lock(hashtext('txnmon_replication'))", NULL, error) >=
               0 &&
           (absent = count_absent_tables(database, error)) >= 0 &&
           (absent == 0 || ask(database, TABLES, NULL, error) >= 0) &&
           ask(database, "SELECT pg_advisory_unlock_all()", NULL, error) >= 0;
}

bool stream_read(struct database *database, struct stream *stream, GError **error)
{
    int rows = ask(database,
                   "SELECT id, format, epoch, beat, lease, is_complete::int::int8, holder, place,"
                   " holder_name, (SELECT name FROM standbys WHERE stream = streams.id"
                   "  AND id = successor AND seen_at > now() - interval '3 s'),"
                   " first, coalesce((SELECT ending FROM entries"
                   "  WHERE stream = id AND is_whole ORDER BY block DESC LIMIT 1), first), handover"
                   " FROM streams WHERE name = $1",
                   SQL_VALUES(SQL_TEXT(stream->name)), error);
    *stream = (struct stream){.name = stream->name};
    if (rows <= 0)
        return rows == 0;
    stream->id = number_at(database, 0, 0);
    stream->epoch = number_at(database, 0, 2);
    stream->beat = number_at(database, 0, 3);
    stream->lease = (int64_t)number_at(database, 0, 4);
    stream->is_complete = number_at(database, 0, 5);
    copy_text(stream->holder.id, database, 6);
    copy_text(stream->holder.place, database, 7);
    copy_text(stream->holder.name, database, 8);
    copy_text(stream->successor, database, 9);
    copy_text(stream->handover, database, 12);
    if (number_at(database, 0, 1) != FORMAT)
        return stream_refuse(database, error, "has \"%s\" in the format of a later release",
                             stream->name);
    return (read_position(&stream->first, database, 10) &&
            read_position(&stream->last, database, 11)) ||
           stream_refuse(database, error, "has a damaged entry of \"%s\"", stream->name);
}

bool stream_create(struct database *database, const char *name, const struct participant *holder,
                   const struct position *first, GError **error)
{
    struct buffer position = {0};
    position_write(&position, first);
    int rows =
        ask(database,
            "INSERT INTO streams (name, format, holder, place, holder_name, first_block, first)"
            " VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
            SQL_VALUES(SQL_TEXT(name), SQL_NUMBER(FORMAT), SQL_TEXT(holder->id),
                       SQL_TEXT(holder->place), SQL_TEXT(holder->name), SQL_NUMBER(first->block),
                       buffer_bytes(&position)),
            error);
    buffer_release(&position);
    return rows >= 0;
}

bool stream_set_aside(struct database *database, const struct stream *stream, const char *name,
                      GError **error)
{
    int rows = ask(database,
                   "UPDATE streams SET name = $4, epoch = epoch + 1, set_aside_at = $5"
                   " WHERE id = $1 AND epoch = $2 AND beat = $3",
                   SQL_VALUES(SQL_NUMBER(stream->id), SQL_NUMBER(stream->epoch),
                              SQL_NUMBER(stream->beat), SQL_TEXT(name), SQL_NUMBER(clock_wall())),
                   error);
    return check_held(database, rows, error);
}

bool stream_take(struct database *database, const struct stream *stream,
                 const struct participant *taker, int64_t lease, GError **error)
{
    return ask(database,
               "WITH taken AS (UPDATE streams SET epoch = epoch + 1, beat = beat + 1, lease = $4,"
               "  holder = $5, place = $6, holder_name = $7, successor = NULL, handover = NULL"
               "  WHERE id = $1 AND holder = $2 AND beat = $3 RETURNING id, first_block),"
               " deposed AS (INSERT INTO standbys"
               "  SELECT id, $2, $8, first_block, 0, '{\"deposed\": true}', now() FROM taken"
               "  WHERE $8::text <> $7::text"
               "  AND NOT EXISTS (SELECT FROM standbys WHERE stream = $1 AND name = $8)"
               "  ON CONFLICT DO NOTHING)"
               " DELETE FROM standbys WHERE stream IN (SELECT id FROM taken) AND name = $7",
               SQL_VALUES(SQL_NUMBER(stream->id), SQL_TEXT(stream->holder.id),
                          SQL_NUMBER(stream->beat), SQL_NUMBER(lease), SQL_TEXT(taker->id),
                          SQL_TEXT(taker->place), SQL_TEXT(taker->name),
                          SQL_TEXT(stream->holder.name)),
               error) >= 0;
}

bool stream_claim(struct database *database, struct stream *stream, GError **error)
{
    const uint64_t id = stream->id;
    const uint64_t epoch = stream->epoch + 1;
    int rows = ask(database, "UPDATE streams SET epoch = $2 WHERE id = $1 AND epoch + 1 = $2",
                   SQL_VALUES(SQL_NUMBER(id), SQL_NUMBER(epoch)), error);
    if (!check_held(database, rows, error) || !stream_read(database, stream, error) ||
        !check_held(database, stream->id == id && stream->epoch == epoch, error))
        return false;
    return ask(database,
               "DELETE FROM entries WHERE stream = $1 AND block > $3"
               " AND EXISTS (SELECT FROM streams WHERE id = $1 AND epoch = $2 FOR SHARE)",
               SQL_VALUES(SQL_NUMBER(id), SQL_NUMBER(epoch), SQL_NUMBER(stream->last.block)),
               error) >= 0;
}

/* A standby that has stopped asking is no successor. */
bool stream_beat(struct database *database, struct stream *stream, int64_t lease, const char *about,
                 GError **error)
{
    int rows = ask(database,
                   "UPDATE streams SET beat = beat + ($3::int8 > 0)::int,"
                   " lease = CASE $3 WHEN 0 THEN lease ELSE greatest($3, 0) END,"
                   " is_complete = $4::int8 > 0, about = coalesce(nullif($5, ''), about),"
                   " handover = $6"
                   " WHERE id = $1 AND epoch = $2 RETURNING (SELECT name FROM standbys"
                   "  WHERE stream = $1 AND id = successor AND seen_at > now() - interval '3 s')",
                   SQL_VALUES(SQL_NUMBER(stream->id), SQL_NUMBER(stream->epoch), SQL_NUMBER(lease),
                              SQL_NUMBER(stream->is_complete), SQL_TEXT(about ? about : ""),
                              SQL_TEXT(stream->handover)),
                   error);
    if (rows > 0)
        copy_text(stream->successor, database, 0);
    return check_held(database, rows, error);
}

static void free_packer(gpointer packer)
{
    ZSTD_freeCCtx(packer);
}

/* The lock makes a takeover wait for it, or else has it look at the new epoch. */
bool stream_append(struct database *database, const struct stream *stream, uint64_t after,
                   struct bytes frames, const struct position *end, GError **error)
{
    static GPrivate packer = G_PRIVATE_INIT(free_packer);
    if (!g_private_get(&packer))
        g_private_set(&packer, ZSTD_createCCtx());
    /* Entropy coding would cost a small commit more time than its bytes are worth. */
    const int level = frames.size < SMALL_ENTRY ? -1 : 1;
    size_t size = ZSTD_compressBound(frames.size);
    g_autofree char *packed = g_malloc(size);
    size = ZSTD_compressCCtx(g_private_get(&packer), packed, size, frames.data, frames.size, level);
    struct buffer ending = {0};
    position_write(&ending, end);
    if (ZSTD_isError(size) || ending.failed)
        g_error("the subsystem is out of memory");
    bool is_sent = database_send(
        database,
        "INSERT INTO entries SELECT id, $4, $3, $5, $6, $7::int8 = 0, $8, $9 FROM streams"
        " WHERE id = $1 AND epoch = $2 AND (first_block = $3"
        "  OR EXISTS (SELECT FROM entries WHERE stream = $1 AND block = $3)) FOR SHARE OF streams",
        SQL_VALUES(SQL_NUMBER(stream->id), SQL_NUMBER(stream->epoch), SQL_NUMBER(after),
                   SQL_NUMBER(end->block), SQL_NUMBER(clock_wall()), SQL_NUMBER(frames.size),
                   SQL_NUMBER(end->unfinished), buffer_bytes(&ending), {packed, size}),
        error);
    buffer_release(&ending);
    return is_sent;
}

bool stream_await_append(struct database *database, int64_t patience, GError **error)
{
    return check_held(database, database_receive(database, patience, error), error);
}

/* An entry counts as no older than any before it, in case the clock was ever set back. */
static int pass_old_entries(struct database *database, const struct stream *stream, GError **error)
{
    int64_t now = clock_wall();
    return ask(database,
               "UPDATE streams SET first_block = old.block, first = old.ending FROM ("
               " SELECT block, ending FROM (SELECT block, ending, is_whole,"
               "   max(added_at) OVER (ORDER BY block) AS added_at"
               "  FROM (SELECT * FROM entries WHERE stream = $1"
               "   AND block > (SELECT first_block FROM streams WHERE id = $1)"
               "   ORDER BY block LIMIT 20000) AS oldest) AS dated"
               " WHERE is_whole AND added_at < $3 AND (added_at < $4"
               "  OR block <= ALL (SELECT block FROM standbys WHERE stream = $1))"
               " ORDER BY block DESC LIMIT 1) AS old WHERE id = $1 AND epoch = $2"
               " AND (SELECT added_at FROM entries WHERE stream = $1 ORDER BY block LIMIT 1) < $3",
               SQL_VALUES(SQL_NUMBER(stream->id), SQL_NUMBER(stream->epoch), SQL_NUMBER(now - KEPT),
                          SQL_NUMBER(now - KEPT_FOR_STANDBY)),
               error);
}

/* Some of those before the stream's first, or of any if it was set aside. */
static int remove_entries(struct database *database, uint64_t id, GError **error)
{
    return ask(database,
               "WITH gone AS (DELETE FROM standbys"
               "  WHERE stream = $1 AND seen_at < now() - interval '7 days'"
               "  AND seen_at < (SELECT max(seen_at) FROM standbys WHERE stream = $1))"
               " DELETE FROM entries WHERE stream = $1 AND block <= (SELECT max(block) FROM ("
               "  SELECT block, sum(size) OVER (ORDER BY block) - size AS before FROM ("
               "   SELECT block, size FROM entries WHERE stream = $1 AND block <= ("
               "    SELECT CASE WHEN set_aside_at IS NULL THEN first_block ELSE $3 END"
               "    FROM streams WHERE id = $1)"
               "   ORDER BY block LIMIT 10000) AS oldest) AS sized WHERE before < $2::int8)",
               SQL_VALUES(SQL_NUMBER(id), SQL_NUMBER(TRIM_SIZE), SQL_NUMBER(INT64_MAX)), error);
}

static int remove_set_aside(struct database *database, GError **error)
{
    int rows = ask(database, "SELECT id FROM streams WHERE set_aside_at < $1 ORDER BY id LIMIT 1",
                   SQL_VALUES(SQL_NUMBER(clock_wall() - KEPT_FOR_STANDBY)), error);
    if (rows <= 0)
        return rows;
    uint64_t id = number_at(database, 0, 0);
    rows = remove_entries(database, id, error);
    return rows != 0 ? rows
                     : ask(database,
                           "WITH gone AS (DELETE FROM standbys WHERE stream = $1)"
                           " DELETE FROM streams WHERE id = $1",
                           SQL_VALUES(SQL_NUMBER(id)), error);
}

/* Removing is a statement of its own, since appends wait for one that changes the stream's row. */
bool stream_trim(struct database *database, const struct stream *stream, bool *goes_on,
                 GError **error)
{
    int rows = pass_old_entries(database, stream, error);
    if (rows >= 0)
        rows = remove_entries(database, stream->id, error);
    if (rows == 0)
        rows = remove_set_aside(database, error);
    *goes_on = rows > 0;
    return rows >= 0;
}

char *stream_standbys(struct database *database, const struct stream *stream, GError **error)
{
    int rows = ask(database,
                   "SELECT coalesce(json_agg(each ORDER BY name), '[]')::text FROM ("
                   " SELECT id, name, block, lag / 1e6::float8 AS lag_seconds, about,"
                   "  extract(epoch FROM now() - seen_at)::float8 AS silent_seconds"
                   " FROM standbys WHERE stream = $1) AS each",
                   SQL_VALUES(SQL_NUMBER(stream->id)), error);
    return rows < 0 ? NULL : g_strdup(database_cell(database, 0, 0).data);
}

char *stream_report(struct database *database, const struct stream *stream,
                    const struct standby_report *report, GError **error)
{
    int rows = ask(
        database,
        "WITH seen AS (INSERT INTO standbys VALUES ($1, $2, $3, $4, $5, $6, now())"
        "  ON CONFLICT (stream, id) DO UPDATE SET name = $3, block = $4, lag = $5,"
        "  about = coalesce(nullif($6, ''), standbys.about), seen_at = now()),"
        " replaced AS (DELETE FROM standbys WHERE stream = $1 AND name = $3 AND id <> $2),"
        " asked AS (UPDATE streams SET successor = CASE WHEN $7::int8 > 0 THEN $2 END"
        "  WHERE id = $1 AND holder = $8 AND ($7::int8 > 0) <> (successor IS NOT DISTINCT FROM $2))"
        " SELECT about FROM streams WHERE id = $1",
        SQL_VALUES(SQL_NUMBER(stream->id), SQL_TEXT(report->standby->id),
                   SQL_TEXT(report->standby->name), SQL_NUMBER(report->block),
                   SQL_NUMBER(report->lag), SQL_TEXT(report->about),
                   SQL_NUMBER(report->wants_takeover), SQL_TEXT(stream->holder.id)),
        error);
    return check_held(database, rows, error) ? g_strdup(database_cell(database, 0, 0).data) : NULL;
}

/* An entry may begin before the position, when that is a backup's. */
static bool take_entry(const struct database *database, int row, struct position *at,
                       struct buffer *out)
{
    size_t size = number_at(database, row, 1);
    struct bytes packed = database_cell(database, row, 2);
    g_autofree char *frames = size <= LARGEST_ENTRY ? g_malloc(size) : NULL;
    if (!frames || ZSTD_decompress(frames, size, packed.data, packed.size) != size)
        return false;
    struct reader in = reader_of((struct bytes){frames, size});
    for (uint64_t after = number_at(database, row, 0); in.left > 0; after++) {
        const char *frame = in.at;
        uint64_t chain;
        struct bytes whole = journal_frame_take(&in, &chain);
        struct journal_block block;
        if (in.failed ||
            (after == at->block && (!block_read(whole, at, &block) || block.end.chain != chain)))
            return false;
        if (after == at->block) {
            buffer_append(out, frame, FRAME_HEAD_SIZE + whole.size);
            *at = block.end;
        }
    }
    return !out->failed;
}

static bool refuse_history(const struct database *database, const struct stream *stream,
                           const struct position *at, GError **error)
{
    return stream_refuse(database, error,
                         "has another history of \"%s\" than this store, after block %" PRIu64
                         ". " SEED_AGAIN,
                         stream->name, at->block);
}

static bool refuse_gap(const struct database *database, const struct stream *stream, uint64_t after,
                       GError **error)
{
    return stream_refuse(database, error,
                         "has lost entries of \"%s\", after block %" PRIu64
                         ". Put them back, or see what the primary says",
                         stream->name, after);
}

/*
 * An entry shows before the synchronous replica has it, if the wait for that was cancelled or the
 * server restarted. The lock is a write, so the statement ends only when the replica has them all.
 */
bool stream_pull(struct database *database, const struct stream *stream, struct position *at,
                 struct buffer *out, GError **error)
{
    if (at->site != stream->last.site)
        return stream_refuse(database, error, "holds another site's journal as \"%s\", that of %s",
                             stream->name, stream->holder.name);
    if (at->block < stream->first.block)
        return stream_refuse(database, error,
                             "no longer has the entries of \"%s\" that this store lacks, since it "
                             "is too far behind. " SEED_AGAIN ", from a new backup",
                             stream->name);
    if (at->block > stream->last.block)
        return refuse_gap(database, stream, stream->last.block, error);
    if (at->block == stream->last.block)
        return position_equal(at, &stream->last) || refuse_history(database, stream, at, error);
    int rows = ask(database,
                   "SELECT after, size, frames FROM ("
                   " SELECT *, sum(size) OVER (ORDER BY block) - size AS before FROM ("
                   "  SELECT * FROM entries WHERE stream = $1 AND block > $2 AND block <= $3"
                   "  ORDER BY block LIMIT 5000) AS next) AS sized"
                   " WHERE before < $4::int8 AND EXISTS (SELECT FROM entries"
                   "  WHERE stream = $1 AND block = $3 FOR KEY SHARE) ORDER BY block",
                   SQL_VALUES(SQL_NUMBER(stream->id), SQL_NUMBER(at->block),
                              SQL_NUMBER(stream->last.block), SQL_NUMBER(PULL_SIZE)),
                   error);
    struct position reached = *at;
    for (int row = 0; row < rows; row++) {
        if (number_at(database, row, 0) > reached.block)
            return refuse_gap(database, stream, reached.block, error);
        if (!take_entry(database, row, &reached, out))
            return refuse_history(database, stream, &reached, error);
    }
    *at = reached;
    return check_held(database, rows, error);
}
