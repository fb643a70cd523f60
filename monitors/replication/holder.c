#include "monitors/replication/holder.h"

#include <inttypes.h>

#include "txnlib/model/limits.h"
#include "txnlib/store/journal/survey.h"

#define PATIENCE (2 * SECOND)
#define TRIM_INTERVAL (10 * SECOND)
/* A subsystem whose thread has not run for this long, as on a dead disk, is to be replaced. */
#define SHORTEST_HANG (10 * SECOND)

#define GO_ON_ALONE                                                                                \
    "If no standby can take over, \"txnmon takeover --alone\" goes on from this store"

enum {
    ENTRY_SIZE = MIB,
    /* A new stream gets a journal of up to this many files whole, so a standby needs no backup. */
    MOST_FILES_TO_SEND = 8,
};

struct holder {
    struct replicator *replicator;
    char *about; /* as the database has it */
    int64_t next_beat;
    int64_t next_survey;
    int64_t next_trim;
    bool was_leased;         /* at the last beat */
    struct timespec ran_for; /* the subsystem's thread, when that last changed */
    int64_t ran_at;
};

static struct position journal_end_of(struct replicator *replicator)
{
    EXCHANGE_LOCK(replicator);
    return replicator->end;
}

bool holder_create(struct replicator *replicator, GError **error)
{
    struct stream *stream = &replicator->stream;
    if (!exchange_save_role(replicator, error))
        return false;
    if (stream->id) {
        g_autofree char *name =
            g_strdup_printf("%s (set aside, %" PRIu64 ")", stream->name, stream->id);
        if (!stream_set_aside(replicator->database, stream, name, error))
            return false;
        EXCHANGE_LOCK(replicator);
        g_free(replicator->news.remark);
        replicator->news.remark = g_strdup_printf(
            "the database had another history, and keeps it as \"%s\"; seed each standby again",
            name);
    }
    const struct position end = journal_end_of(replicator);
    g_autoptr(Timeline) timeline = timeline_read(replicator->folder, end.timeline, NULL);
    struct position first;
    if (!timeline || timeline->files->len > MOST_FILES_TO_SEND ||
        !scan_find_start(replicator->folder, &end, &first, NULL) || first.site != end.site)
        first = end;
    return stream_create(replicator->database, stream->name, &replicator->self, &first, error);
}

static uint64_t confirmed_block(struct replicator *replicator)
{
    EXCHANGE_LOCK(replicator);
    return replicator->role.is_replicated ? replicator->confirmed : 0;
}

bool holder_finds_loss(struct replicator *replicator)
{
    const struct position *last = &replicator->stream.last;
    return last->block < confirmed_block(replicator) &&
           survey_has(replicator->folder, journal_end_of(replicator).timeline, last);
}

bool holder_refuse_loss(struct replicator *replicator, GError **error)
{
    struct stream *stream = &replicator->stream;
    if (stream->is_complete) {
        stream->is_complete = false;
        stream_beat(replicator->database, stream, 0, NULL, NULL);
    }
    g_autofree char *time = survey_time_text(stream->last.time);
    return stream_refuse(replicator->database, error,
                         "has lost entries of \"%s\": it has none%s%s. Name the database that has "
                         "them. " GO_ON_ALONE,
                         stream->name, stream->id ? " after " : "", stream->id ? time : "");
}

static bool subsystem_hangs(struct holder *holder)
{
    struct timespec ran_for = {0};
    clock_gettime(holder->replicator->subsystem_clock, &ran_for);
    if (ran_for.tv_sec != holder->ran_for.tv_sec || ran_for.tv_nsec != holder->ran_for.tv_nsec) {
        holder->ran_for = ran_for;
        holder->ran_at = clock_steady();
    }
    return clock_steady() - holder->ran_at > MAX(exchange_lease(holder->replicator), SHORTEST_HANG);
}

/* The lease counts from before the beat, and ends a tenth early, for handlers to be ended in. */
static bool beat(struct holder *holder, GError **error)
{
    struct replicator *replicator = holder->replicator;
    const struct replicator_orders *orders = &replicator->copy;
    struct lease *lease =
        replicator->role.is_alone || !orders->is_started ? NULL : replicator->lease;
    if (clock_steady() < holder->next_beat && holder->was_leased == (lease != NULL))
        return true;
    holder->next_beat = clock_steady() + exchange_interval(replicator);
    holder->was_leased = lease;
    int64_t length =
        orders->is_started && !subsystem_hangs(holder) ? exchange_lease(replicator) : 0;
    int64_t end = lease_clock() + length - length / 10;
    if (lease && length && lease_end(lease) > end)
        lease_renew(lease, end); /* the beat may tell of a shorter one, and its answer be lost */

    bool is_new = g_strcmp0(holder->about, orders->about) != 0;
    replicator->stream.is_complete = replicator->role.is_replicated;
    g_strlcpy(replicator->stream.handover, orders->handover, STREAM_TEXT_SIZE);
    if (!stream_beat(replicator->database, &replicator->stream, length,
                     is_new ? orders->about : NULL, error))
        return false;
    g_free(holder->about);
    holder->about = g_strdup(orders->about);
    bool is_first = lease && lease_end(lease) == LEASE_NOT_BEGUN;
    if (lease && length)
        lease_renew(lease, end);
    EXCHANGE_LOCK(replicator);
    if (is_first || !g_str_equal(replicator->stream.successor, replicator->news.successor))
        exchange_announce(replicator);
    g_strlcpy(replicator->news.successor, replicator->stream.successor, STREAM_TEXT_SIZE);
    return true;
}

static void note_stored(struct replicator *replicator, uint64_t block)
{
    EXCHANGE_LOCK(replicator);
    replicator->stored = block;
    replicator->news.advanced_at = clock_steady();
    exchange_announce(replicator);
}

/* Sends what the stream lacks, from the journal's files. */
static bool push(struct holder *holder, GError **error)
{
    struct replicator *replicator = holder->replicator;
    g_mutex_lock(&replicator->mutex);
    const struct position end = replicator->end;
    uint64_t stored =
        replicator->is_direct || replicator->needs_claim ? end.block : replicator->stored;
    g_mutex_unlock(&replicator->mutex);
    if (stored == end.block)
        return true;

    g_autoptr(Scan) scan =
        scan_new(replicator->folder, &end, &(struct block_filter){.after_block = stored}, error);
    struct buffer frames = {0};
    enum scan_step step = scan ? SCAN_PAUSED : SCAN_FAILED;
    for (struct journal_block block; step < SCAN_ENDED;) {
        if ((step = scan_next(scan, &block, error)) != SCAN_FOUND)
            continue;
        size_t frame = journal_frame_begin(&frames);
        buffer_append(&frames, block.whole.data, block.whole.size);
        journal_frame_end(&frames, frame, block.start.chain);
        if (frames.failed)
            g_error("the subsystem is out of memory");
        if (frames.size < ENTRY_SIZE && block.end.block < end.block)
            continue;
        if (!stream_append(replicator->database, &replicator->stream, stored, buffer_bytes(&frames),
                           &block.end, error) ||
            !stream_await_append(replicator->database, PATIENCE, error) || !beat(holder, error))
            step = SCAN_FAILED;
        else
            note_stored(replicator, stored = block.end.block);
        buffer_clear(&frames);
    }
    buffer_release(&frames);
    return step == SCAN_ENDED;
}

static bool pull(struct holder *holder, GError **error)
{
    struct replicator *replicator = holder->replicator;
    exchange_set_link(replicator, LINK_FOLLOWING, NULL);
    for (bool is_all = false; !is_all;)
        if (!beat(holder, error) || !exchange_pull(replicator, &is_all, error) ||
            !exchange_pause(replicator, is_all ? 0 : exchange_interval(replicator)))
            return false;
    return true;
}

/* An idle site would not notice otherwise. The next claim says what is wrong. */
static bool check_entries(struct replicator *replicator, GError **error)
{
    uint64_t confirmed = confirmed_block(replicator);
    struct stream found = {.name = replicator->stream.name};
    if (!stream_read(replicator->database, &found, error))
        return false;
    EXCHANGE_LOCK(replicator);
    replicator->needs_claim |= found.last.block < confirmed;
    return true;
}

static bool keep_house(struct holder *holder, GError **error)
{
    struct replicator *replicator = holder->replicator;
    if (clock_steady() >= holder->next_survey) {
        holder->next_survey = clock_steady() + exchange_interval(replicator);
        if (!check_entries(replicator, error))
            return false;
        char *standbys = stream_standbys(replicator->database, &replicator->stream, error);
        if (!standbys)
            return false;
        EXCHANGE_LOCK(replicator);
        if (g_strcmp0(standbys, replicator->news.standbys) != 0)
            exchange_announce(replicator);
        g_free(replicator->news.standbys);
        replicator->news.standbys = standbys;
    }
    if (clock_steady() < holder->next_trim)
        return true;
    bool goes_on = false;
    bool is_trimmed = stream_trim(replicator->database, &replicator->stream, &goes_on, error);
    holder->next_trim = clock_steady() + (goes_on ? exchange_interval(replicator) : TRIM_INTERVAL);
    return is_trimmed;
}

/* From here on the tables commit only what the database has, and a standby may take over. */
static bool note_replicated(struct holder *holder, GError **error)
{
    struct replicator *replicator = holder->replicator;
    if (replicator->role.is_replicated && replicator->role.role == SITE_PRIMARY)
        return true;
    g_mutex_lock(&replicator->mutex);
    replicator->news.is_alone = false;
    g_mutex_unlock(&replicator->mutex);
    if (!push(holder, error))
        return false;
    struct role_file role = replicator->role;
    role.role = SITE_PRIMARY;
    role.holder = replicator->self;
    role.is_replicated = true;
    role.is_alone = role.has_handed_over = false;
    /* While its file says that it is alone, a restart would work without a lease. */
    if (!role_write(&role, error))
        return false;
    replicator->role = role;
    if (!replicator->copy.is_started && lease_end(replicator->lease) == LEASE_ENDLESS)
        lease_renew(replicator->lease, LEASE_NOT_BEGUN);
    exchange_tell_role(replicator);
    holder->next_beat = 0;
    return beat(holder, error);
}

static bool hold(struct holder *holder, GError **error)
{
    struct replicator *replicator = holder->replicator;
    replicator->may_pull = false; /* the store may lead from now on */
    struct database *spare = database_open_beside(replicator->database, error);
    if (!spare)
        return false;
    g_mutex_lock(&replicator->mutex);
    struct database *unused = replicator->spare;
    replicator->spare = spare;
    replicator->claimed = replicator->stream;
    replicator->stored = replicator->stream.last.block;
    g_mutex_unlock(&replicator->mutex);
    database_close(unused);

    for (bool needs_claim = false; !needs_claim;) {
        if (!beat(holder, error) || !push(holder, error) || !note_replicated(holder, error) ||
            !keep_house(holder, error))
            return false;
        exchange_set_link(replicator, LINK_HOLDING, NULL);
        if (!exchange_pause(replicator, holder->next_beat - clock_steady()))
            return false;
        EXCHANGE_LOCK(replicator);
        needs_claim = replicator->needs_claim;
    }
    return true;
}

static bool catch_up_and_hold(struct holder *holder, GError **error)
{
    struct replicator *replicator = holder->replicator;
    const struct position *last = &replicator->stream.last;
    const struct position end = journal_end_of(replicator);
    if (last->block > end.block && replicator->may_pull)
        return pull(holder, error) && hold(holder, error);
    if (position_equal(last, &end) ||
        (last->block < end.block && survey_has(replicator->folder, end.timeline, last)))
        return hold(holder, error);
    if (!replicator->role.is_replicated)
        return holder_create(replicator, error);
    return stream_refuse(replicator->database, error,
                         "has work of \"%s\" that this store lacks. To get it, run \"txnmon start "
                         "--standby --from BACKUP\", and then \"txnmon takeover\". " GO_ON_ALONE,
                         replicator->stream.name);
}

bool holder_run(struct replicator *replicator, GError **error)
{
    uint64_t confirmed = confirmed_block(replicator);
    g_mutex_lock(&replicator->mutex);
    replicator->is_direct = replicator->needs_claim = false;
    replicator->stored = UINT64_MAX;
    g_mutex_unlock(&replicator->mutex);
    if (!stream_claim(replicator->database, &replicator->stream, error))
        return false;
    replicator->has_held = true;
    if (replicator->stream.last.block < confirmed)
        return holder_refuse_loss(replicator, error);

    struct holder holder = {replicator, .next_trim = clock_steady() + SECOND};
    bool goes_on = catch_up_and_hold(&holder, error);
    g_free(holder.about);
    return goes_on;
}
