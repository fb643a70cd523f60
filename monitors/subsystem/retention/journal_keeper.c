#include "monitors/subsystem/retention/journal_keeper.h"

#include "monitors/common/variables.h"
#include "txnlib/store/journal/floor.h"
#include "txnlib/store/journal/journal.h"
#include "txnlib/store/journal/usage.h"
#include "txnlib/store/ledger/recovery.h"

/* Trims by age are a hundredth of journal_days apart, and no more than this. */
#define LONGEST_BETWEEN_TRIMS (3600 * SECOND)
/* Measuring takes at most this share of the time. */
#define MEASURING_SHARE 200
#define LONGEST_UNMEASURED (60 * SECOND)
/* A site whose newest backup is older is taken to have stopped making them. */
#define LONGEST_BETWEEN_BACKUPS (7 * DAY)

enum {
    /* So few are measured afresh for each question. */
    FEW_FILES = 8
};

enum trim_kind {
    TRIM_NONE,
    TRIM_BY_AGE,
    TRIM_BY_TIME,
};

/* While the thread runs, all of it but `is_done` is the thread's. */
struct round {
    const char *folder;
    struct disk *disk;
    struct position end;
    enum trim_kind kind;
    int64_t when; /* the age or the time */
    uint64_t last_block;
    const char *limit; /* what that block comes from */

    struct floor floor;
    GError *error;
    struct usage usage;
    int64_t measuring_took;
    _Atomic bool is_done;
};

struct journal_keeper {
    struct site *site;
    struct journal *journal;
    GSList *holds;
    GThread *thread; /* NULL between rounds */
    struct round round;
    const struct journal_trim *asker; /* whose rounds these are, or NULL */
    struct usage usage;
    int64_t measured_at; /* by the steady clock */
    uint64_t measured_block;
    int64_t trimmed_to; /* the time that the last trim by age aimed for */
};

struct journal_hold {
    struct journal_keeper *keeper;
    uint64_t block;
};

static gpointer run_round(gpointer context)
{
    struct round *round = context;
    if (round->kind == TRIM_BY_AGE)
        floor_find_by_age(round->folder, &round->end, round->last_block, clock_wall(), round->when,
                          &round->floor, &round->error);
    else if (round->kind == TRIM_BY_TIME)
        floor_find_by_time(round->folder, &round->end, round->last_block, round->when,
                           &round->floor, &round->error);
    if (round->floor.position.block > 0)
        timeline_trim(round->folder, round->disk, round->end.timeline, round->floor.position,
                      &round->error);
    int64_t began = clock_steady();
    usage_measure(round->folder, &round->end, &round->usage);
    round->measuring_took = clock_steady() - began;
    round->is_done = true;
    return NULL;
}

static void lower_limit(struct round *round, uint64_t block, const char *limit)
{
    if (block < round->last_block) {
        round->last_block = block;
        round->limit = limit;
    }
}

static void begin_round(struct journal_keeper *keeper, enum trim_kind kind, int64_t when,
                        bool ignores_backup)
{
    struct store *store = keeper->site->store;
    /* A start needs all of the journal that the tables lack. */
    if (kind != TRIM_NONE)
        store_sync_tables(store);
    struct round *round = &keeper->round;
    g_clear_error(&round->error);
    *round = (struct round){journal_folder(keeper->journal), journal_disk(keeper->journal),
                            *journal_end(keeper->journal), kind, .when = when};
    round->last_block = recovery_position(store)->block;
    uint64_t backup = (uint64_t)site_greatest_number(keeper->site, BACKUP_BLOCK_VARIABLE);
    if (backup > 0 && !ignores_backup)
        lower_limit(round, backup, "backup");
    for (const GSList *link = keeper->holds; link; link = link->next)
        lower_limit(round, ((const struct journal_hold *)link->data)->block, "task");
    keeper->measured_block = round->end.block;
    keeper->thread = g_thread_new("journal keeper", run_round, round);
}

/* It waits for the thread. */
static void end_round(struct journal_keeper *keeper)
{
    const struct round *round = &keeper->round;
    g_thread_join(g_steal_pointer(&keeper->thread));
    keeper->usage = round->usage;
    keeper->measured_at = clock_steady();
    if (round->error)
        log_event(keeper->site->log, LOG_SUBSYSTEM, 0, "cannot trim the journal: %s",
                  round->error->message);
}

static bool is_busy(struct journal_keeper *keeper)
{
    if (keeper->thread && keeper->round.is_done)
        end_round(keeper);
    return keeper->thread != NULL;
}

struct journal_keeper *journal_keeper_new(struct site *site)
{
    return g_memdup2(&(struct journal_keeper){site, .journal = store_journal(site->store)},
                     sizeof(struct journal_keeper));
}

void journal_keeper_free(struct journal_keeper *keeper)
{
    if (keeper->thread)
        end_round(keeper);
    g_clear_error(&keeper->round.error);
    g_free(keeper);
}

/* Only the first question may have to wait. */
static const struct usage *usage_of(struct journal_keeper *keeper)
{
    if (is_busy(keeper) && keeper->usage.count == 0)
        end_round(keeper);
    else if (keeper->usage.count <= FEW_FILES)
        usage_measure(journal_folder(keeper->journal), journal_end(keeper->journal),
                      &keeper->usage);
    return &keeper->usage;
}

static bool is_trim_due(const struct journal_keeper *keeper, int64_t before)
{
    int64_t between = MIN(keeper->site->refdata->keep_journal / 100, LONGEST_BETWEEN_TRIMS);
    const struct position *start = &keeper->usage.start;
    bool may_be_old = start->time < before || start->time > clock_wall();
    return keeper->site->mode == MODE_STARTED && keeper->usage.count > 0 && may_be_old &&
           start->block < journal_end(keeper->journal)->block &&
           ABS(before - keeper->trimmed_to) > between;
}

static bool is_measuring_due(const struct journal_keeper *keeper)
{
    int64_t since = keeper->site->now - keeper->measured_at;
    bool has_grown = journal_end(keeper->journal)->block != keeper->measured_block;
    return keeper->usage.count == 0 || since > LONGEST_UNMEASURED ||
           (has_grown && since / MEASURING_SHARE >= keeper->round.measuring_took);
}

void journal_keeper_tick(struct journal_keeper *keeper)
{
    g_autoptr(GError) error = NULL;
    if (!site_lock_is_removed(&keeper->site->lock) &&
        !journal_is_in_place(keeper->journal, &error)) {
        store_sync_tables(keeper->site->store);
        store_panic(disk_panic(journal_disk(keeper->journal)),
                    "%s. The store has all that was acknowledged. Put the journal back and run "
                    "\"txnmon start\", or go on without it: \"txnmon start --new-journal\"",
                    error->message);
    }
    if (is_busy(keeper) || keeper->asker)
        return;
    int64_t keep = keeper->site->refdata->keep_journal;
    if (store_is_current(keeper->site->store) && is_trim_due(keeper, clock_wall() - keep)) {
        keeper->trimmed_to = clock_wall() - keep;
        begin_round(keeper, TRIM_BY_AGE, keep, false);
    } else if (is_measuring_due(keeper)) {
        begin_round(keeper, TRIM_NONE, 0, false);
    }
}

struct journal_hold *journal_keeper_hold(struct journal_keeper *keeper)
{
    struct journal_hold *hold = g_new(struct journal_hold, 1);
    *hold = (struct journal_hold){keeper, journal_end(keeper->journal)->block};
    keeper->holds = g_slist_prepend(keeper->holds, hold);
    return hold;
}

void journal_keeper_release(void *hold)
{
    struct journal_keeper *keeper = ((struct journal_hold *)hold)->keeper;
    keeper->holds = g_slist_remove(keeper->holds, hold);
    g_free(hold);
}

void journal_keeper_note_backup(struct journal_keeper *keeper, uint64_t block)
{
    if (block < (uint64_t)site_greatest_number(keeper->site, BACKUP_BLOCK_VARIABLE))
        return;
    site_set_local_number(keeper->site, BACKUP_BLOCK_VARIABLE, (int64_t)block);
    site_set_local_number(keeper->site, BACKUP_AT_VARIABLE, clock_wall());
    keeper->trimmed_to = 0;
}

struct journal_trim *journal_keeper_ask(struct journal_keeper *keeper, int64_t before,
                                        bool ignores_backup)
{
    return g_memdup2(&(struct journal_trim){keeper, before, .ignores_backup = ignores_backup},
                     sizeof(struct journal_trim));
}

void journal_trim_free(void *context)
{
    struct journal_trim *trim = context;
    if (trim->keeper->asker == trim)
        trim->keeper->asker = NULL;
    g_clear_error(&trim->error);
    g_free(trim);
}

/* The thread has removed the old files. The one that is being written is for this thread to end. */
static void finish_trim(struct journal_keeper *keeper, struct journal_trim *trim)
{
    struct round *round = &keeper->round;
    trim->error = g_steal_pointer(&round->error);
    trim->stopped_by = round->floor.is_at_limit ? round->limit : NULL;
    trim->has_moved = round->floor.position.block > 0;
    /* A backup that has lost its journal needs none of what is left. */
    struct store *store = keeper->site->store;
    uint64_t backup = (uint64_t)store_number(store, BACKUP_BLOCK_VARIABLE);
    trim->has_passed_backup = !trim->error && backup > 0 && backup < round->floor.position.block;
    if (trim->has_passed_backup) {
        store_set_number(store, BACKUP_BLOCK_VARIABLE, 0);
        store_set_number(store, BACKUP_AT_VARIABLE, 0);
    }
    site_commit(keeper->site);
    if (trim->has_moved && !trim->error)
        journal_trim(keeper->journal, &round->floor.position, &trim->error);
}

bool journal_trim_step(struct journal_trim *trim)
{
    struct journal_keeper *keeper = trim->keeper;
    if (!is_busy(keeper) && (!keeper->asker || keeper->asker == trim)) {
        keeper->asker = trim;
        if (trim->rounds == 2)
            return true;
        site_commit(keeper->site);
        if (store_is_stalled(keeper->site->store))
            return false;
        if (trim->rounds++ == 0) {
            begin_round(keeper, TRIM_BY_TIME, trim->before, trim->ignores_backup);
        } else {
            finish_trim(keeper, trim);
            begin_round(keeper, TRIM_NONE, 0, false);
        }
    }
    site_turn_by(keeper->site, keeper->site->now + 2 * MILLISECOND);
    return false;
}

int64_t journal_keeper_full_at(struct journal_keeper *keeper)
{
    const struct site *site = keeper->site;
    uint64_t room = disk_room(journal_disk(keeper->journal), site->refdata->min_free);
    int64_t backup_at = site_greatest_number(site, BACKUP_AT_VARIABLE);
    bool is_last = backup_at && clock_wall() - backup_at > LONGEST_BETWEEN_BACKUPS;
    return usage_forecast(usage_of(keeper), room, site->refdata->keep_journal,
                          is_last ? backup_at : INT64_MAX);
}

int64_t journal_keeper_held_since(struct journal_keeper *keeper)
{
    const struct site *site = keeper->site;
    int64_t backup_at = site_greatest_number(site, BACKUP_AT_VARIABLE);
    return clock_wall() - backup_at > site->refdata->keep_journal + LONGEST_BETWEEN_BACKUPS
               ? backup_at
               : 0;
}

json_object *journal_keeper_describe(struct journal_keeper *keeper)
{
    struct store *store = keeper->site->store;
    int64_t full_at = journal_keeper_full_at(keeper); /* which brings the usage up to date */
    const struct usage *usage = &keeper->usage;
    g_autofree char *folder = g_utf8_make_valid(journal_folder(keeper->journal), -1);
    json_object *journal = json_object_new_object();
    member_add_text(journal, "folder", folder);
    member_add_count(journal, "bytes", usage->bytes);
    member_add_time(journal, "earliest_at", usage->start.time);
    member_add_flag(journal, "another_disk", store_has_journal_apart(store));
    member_add_count(journal, "disk_free_bytes", disk_free_bytes(journal_disk(keeper->journal)));
    member_add_time(journal, "full_at", full_at);
    member_add_time(journal, "backup_at", site_greatest_number(keeper->site, BACKUP_AT_VARIABLE));
    return journal;
}
