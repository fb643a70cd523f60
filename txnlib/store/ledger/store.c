#include "txnlib/store/ledger/store.h"

#include <inttypes.h>

#include "txnlib/store/ledger/business_days.h"
#include "txnlib/store/ledger/ledger.h"
#include "txnlib/store/ledger/recovery.h"
#include "txnlib/store/ledger/reruns.h"
#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/key_hashes.h"
#include "txnlib/store/tables/loads.h"
#include "txnlib/store/tables/master.h"
#include "txnlib/store/tables/purged.h"
#include "txnlib/store/tables/rows.h"
#include "txnlib/store/tables/states.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/tokens.h"
#include "txnlib/system/clock.h"

/* The first and the last id that each restore skipped, in rising order. */
#define LOST_VARIABLE "lost"
#define RESTORED_ID_VARIABLE "restored_id"
#define RESTORED_AT_VARIABLE "restored_at"

enum {
    /* What finishing a transaction adds: its state, its completion and a short message. */
    ROOM_TO_FINISH = 96,
    /* Of the ids that a store can issue, for each batch that it can. */
    IDS_PER_BATCH = 1000,
};

/* The store that this one replaces went on issuing numbers after the totals were saved. */
static void skip_lost_numbers(struct store *store, int64_t saved_at)
{
    uint64_t lost = store_numbers_since(saved_at);
    uint64_t first_id = totals_of(store)->last_id + 1;
    totals_of(store)->last_id += lost;
    totals_of(store)->last_seq += lost;
    totals_of(store)->last_batch += lost / IDS_PER_BATCH;
    totals_of(store)->unsaved = true;

    g_autofree char *earlier = store_variable(store, LOST_VARIABLE);
    g_autofree char *ranges = g_strdup_printf("%s %" PRIu64 " %" PRIu64, earlier ? earlier : "",
                                              first_id, totals_of(store)->last_id);
    store_set_variable(store, LOST_VARIABLE, g_strchug(ranges));
}

void store_replace_lost(struct store *store, int64_t since)
{
    store_set_number(store, RESTORED_ID_VARIABLE, (int64_t)totals_of(store)->last_id);
    store_set_number(store, RESTORED_AT_VARIABLE, clock_wall());
    const GPtrArray *backlogs = backlog_all(store);
    for (guint i = 0; i < backlogs->len; i++) {
        const struct backlog *backlog = backlogs->pdata[i];
        g_autofree char *name = g_strconcat(STORE_RESTORED_PREFIX, backlog->type, NULL);
        if (backlog_count(backlog, BACKLOG_UNFINISHED) > 0)
            store_set_variable(store, name, "");
    }
    reruns_add_loss(store);
    skip_lost_numbers(store, since);
}

uint64_t store_first_lost(struct store *store, uint64_t first, uint64_t last)
{
    g_autofree char *ranges = store_variable(store, LOST_VARIABLE);
    uint64_t from;
    for (char *rest = ranges; rest && (from = g_ascii_strtoull(rest, &rest, 10)) > 0;)
        if (g_ascii_strtoull(rest, &rest, 10) >= first && from <= last)
            return MAX(from, first);
    return 0;
}

GStrv store_lost_ids(struct store *store)
{
    g_autofree char *ranges = store_variable(store, LOST_VARIABLE);
    return g_strsplit(ranges ? ranges : "", " ", -1);
}

char *store_id(struct store *store)
{
    return store_variable(store, STORE_ID_VARIABLE);
}

/* A store has none when it is new, or was last opened in format 1. */
static void give_id(struct store *store)
{
    g_autofree char *id = store_id(store);
    if (!id) {
        id = g_uuid_string_random();
        store_set_variable(store, STORE_ID_VARIABLE, id);
    }
}

/* The modules into whose memory nobody else points, so that they can be opened anew. */
static void open_private_tables(struct store *store)
{
    states_open(store);
    purged_open(store);
    outcomes_open(store);
    loads_open(store);
    batches_open(store);
    tokens_open(store);
    rows_open(store);
    key_hashes_open(store);
    ledger_open(store);
    reruns_open(store);
    business_days_open(store);
}

static void close_private_tables(struct store *store)
{
    business_days_close(store);
    reruns_close(store);
    ledger_close(store);
    key_hashes_close(store);
    rows_close(store);
    tokens_close(store);
    batches_close(store);
    loads_close(store);
    outcomes_close(store);
    purged_close(store);
    states_close(store);
}

static void release(struct store *store)
{
    close_private_tables(store);
    backlog_close(store);
    master_close(store);
    variables_close(store);
    store_discard(store);
}

bool store_finish_loads(struct store *store, GError **error)
{
    while (loads_are_unfinished(store)) {
        if (!store_may_work(store)) {
            g_set_error(error, STORE_ERROR, 0,
                        "%s is full, and a load has to be finished first. "
                        "Nothing is lost: free some space, and try again",
                        store_short_disk(store).name);
            return false;
        }
        loads_recover(store);
        store_commit(store);
    }
    return true;
}

struct store *store_prepare(const char *folder, bool is_copy, store_panic_function *panic,
                            void *context, GError **error)
{
    struct store *store = g_new(struct store, 1);
    *store = (struct store){.panic = {panic, context}};
    store->engine = engine_open(folder, is_copy, &store->panic, error);
    if (!store->engine) {
        g_free(store);
        return NULL;
    }
    recovery_open(store);
    return store;
}

void store_discard(struct store *store)
{
    recovery_close(store);
    engine_close(store->engine);
    deferred_release(&store->deferred);
    buffer_release(&store->key);
    buffer_release(&store->value);
    g_free(store);
}

static void commit(struct store *store)
{
    if (store->is_following) {
        store->news.is_any = true; /* so that the modules forget what was dropped */
        store->dirty = totals_of(store)->unsaved = false;
        return;
    }
    rows_flush(store);
    backlog_flush(store);
    states_flush(store);
    outcomes_flush(store);
    master_flush(store);
    loads_flush(store);
    variables_flush(store);
    store->dirty = false;
    recovery_commit(store, totals_of(store)->last_id, loads_last(store));
    totals_of(store)->durable_id = totals_of(store)->last_id;
    totals_of(store)->durable_seq = totals_of(store)->last_seq;
}

static void complete_totals(struct store *store)
{
    /* A commit of submissions alone saves no totals: the backlog shows how far the ids came. */
    struct store_totals *totals = totals_of(store);
    uint64_t last_id = MAX(backlog_last_id(store), totals->last_id);
    totals->accepted += last_id - totals->last_id;
    totals->last_id = last_id;
    totals->durable_id = last_id;
    totals->durable_seq = totals->last_seq;
}

/* Returns when the totals were saved. */
static int64_t open_tables(struct store *store)
{
    int64_t saved_at = variables_open(store);
    master_open(store);
    backlog_open(store);
    open_private_tables(store);
    complete_totals(store);
    return saved_at;
}

static void read_restore(struct store *store)
{
    struct store_totals *totals = totals_of(store);
    totals->restored_id = (uint64_t)store_number(store, RESTORED_ID_VARIABLE);
    totals->restored_at = store_number(store, RESTORED_AT_VARIABLE);
}

struct store *store_complete_following(struct store *store)
{
    recovery_begin_following(store);
    open_tables(store);
    read_restore(store);
    return store;
}

enum store_refresh store_refresh(struct store *store)
{
    struct store_news *news = &store->news;
    if (!news->is_any)
        return STORE_UNCHANGED;
    close_private_tables(store);
    variables_open(store);
    master_reread(store);
    backlog_reread(store);
    open_private_tables(store);
    complete_totals(store);
    read_restore(store);
    bool has_changed_variable = news->has_changed_variable;
    news->is_any = news->has_changed_variable = false;
    return has_changed_variable ? STORE_REDEFINED : STORE_CHANGED;
}

bool store_is_following(const struct store *store)
{
    return store->is_following;
}

bool store_is_stalled(const struct store *store)
{
    return store->journal && !journal_is_confirmed(store->journal);
}

bool store_is_current(const struct store *store)
{
    return !store_is_stalled(store) &&
           recovery_position(store)->block == journal_end(store->journal)->block;
}

struct store *store_complete(struct store *store, bool replaces_lost, GError **error)
{
    int64_t saved_at = open_tables(store);
    if (replaces_lost)
        store_replace_lost(store, saved_at);
    read_restore(store);
    give_id(store);
    commit(store);
    recovery_sync(store, false);

    /* A copy or a backup must stay as the journal has it. */
    bool may_finish_loads = store->journal || !recovery_position(store);
    if (!engine_end_restore(store->engine, error) ||
        (may_finish_loads && !store_finish_loads(store, error))) {
        release(store);
        return NULL;
    }
    return store;
}

struct store *store_open_site(const char *folder, const char *journal, store_panic_function *panic,
                              void *context, GError **error)
{
    return store_start(&(struct journal_start){.store = folder, .journal = journal}, panic, context,
                       error);
}

struct store *store_start_behind(struct journal_start *start, store_panic_function *panic,
                                 void *context, GError **error)
{
    struct store *store = store_prepare(start->store, false, panic, context, error);
    if (store && !journal_start_take(start, store, error))
        g_clear_pointer(&store, store_discard);
    return store;
}

struct store *store_start(struct journal_start *start, store_panic_function *panic, void *context,
                          GError **error)
{
    struct store *store = store_start_behind(start, panic, context, error);
    if (store)
        recovery_follow(store);
    return store ? store_complete(store, start->follows_loss, error) : NULL;
}

struct store *store_open(const char *folder, store_panic_function *panic, void *context,
                         GError **error)
{
    struct store *store = store_prepare(folder, false, panic, context, error);
    if (store && engine_is_restored(store->engine))
        recovery_keep_writes(store);
    return store ? store_complete(store, engine_is_restored(store->engine), error) : NULL;
}

struct store *store_open_copy(const char *folder, store_panic_function *panic, void *context,
                              GError **error)
{
    struct store *store = store_prepare(folder, true, panic, context, error);
    return store ? store_complete(store, false, error) : NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    store_commit(store);
    recovery_sync(store, true);
    release(store);
}

struct journal *store_journal(const struct store *store)
{
    return store->journal;
}

bool store_is_dirty(const struct store *store)
{
    return store->dirty || totals_of(store)->unsaved;
}

void store_commit(struct store *store)
{
    if (store_is_dirty(store))
        commit(store);
}

bool store_use_pause(struct store *store)
{
    return deferred_step(&store->deferred, store->engine);
}

void store_sync_tables(struct store *store)
{
    recovery_sync(store, false);
}

void store_keep_logs(struct store *store, bool keep)
{
    engine_keep_logs(store->engine, keep);
    store_sync_tables(store);
}

bool store_is_unused(struct store *store, const char *const *prefixes)
{
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        table_key_clear(store);
        while (table_seek_after(store, table, 0, NULL)) {
            const char *name = store->key.data;
            if (table != TABLE_VARIABLES || (*name && strcmp(name, STORE_ID_VARIABLE) != 0 &&
                                             !store_name_begins_with(name, prefixes)))
                return false;
        }
    }
    return totals_of(store)->last_id == 0 && recovery_was_closed(store);
}

/* NULL unless the journal has a disk to itself. */
static struct disk *other_disk(struct store *store)
{
    struct disk *disk = store->journal ? journal_disk(store->journal) : NULL;
    return disk == engine_disk(store->engine) ? NULL : disk;
}

static bool note_room(struct store *store, bool on_own_disk, bool on_other_disk)
{
    if (!on_own_disk || !on_other_disk)
        store->journal_was_short = on_own_disk;
    return on_own_disk && on_other_disk;
}

bool store_has_room(struct store *store, uint64_t min_free, size_t incoming)
{
    uint64_t owed = backlog_total(store) * ROOM_TO_FINISH;
    return note_room(store, disk_has_room(engine_disk(store->engine), min_free, owed, incoming),
                     disk_has_room(other_disk(store), min_free, owed, incoming));
}

bool store_has_last_room(struct store *store, size_t incoming)
{
    uint64_t owed = backlog_total(store) * ROOM_TO_FINISH;
    return note_room(store, disk_has_last_room(engine_disk(store->engine), owed, incoming),
                     disk_has_last_room(other_disk(store), owed, incoming));
}

bool store_may_work(struct store *store)
{
    return note_room(store, disk_may_work(engine_disk(store->engine)),
                     disk_may_work(other_disk(store)));
}

struct short_disk store_short_disk(struct store *store)
{
    if (store->journal_was_short)
        return (struct short_disk){"the journal's disk",
                                   "run \"txnmon purge --journal-before TIME\"",
                                   disk_free_bytes(other_disk(store)), true};
    return (struct short_disk){"the store's disk",
                               other_disk(store)
                                   ? "run \"txnmon purge\""
                                   : "run \"txnmon purge\", with --journal-before for the journal",
                               store_free_bytes(store), false};
}

bool store_has_journal_apart(struct store *store)
{
    return other_disk(store) != NULL;
}

bool store_may_purge(struct store *store)
{
    return note_room(store, true, disk_has_last_room(other_disk(store), 0, 0));
}

uint64_t store_free_bytes(struct store *store)
{
    return disk_free_bytes(engine_disk(store->engine));
}
