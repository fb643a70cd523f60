#include "txnlib/store/ledger/recovery.h"

#include "txnlib/model/limits.h"
#include "txnlib/store/journal/scan.h"
#include "txnlib/store/tables/master.h"
#include "txnlib/store/tables/variables.h"
#include "txnlib/system/clock.h"

/* The only writes outside the journal. They are among the variables, under keys that no name has.
 */
#define FOLDER_KEY ((struct bytes){"\0folder", 7})
#define POSITION_KEY ((struct bytes){"\0journal", 8})

enum {
    /* Of a roll forward. A busy record is stored once in each. */
    SIZE_OF_STEP = 4 * MIB
};

/* The journal's commits within this time share one of the tables, which saves each client a little.
 */
#define LONGEST_LAG (50 * MILLISECOND)

enum condition {
    CONDITION_OPEN,
    CONDITION_CLOSED,
    CONDITION_RESTORED, /* its kept writes follow */
};

struct recovery {
    bool has_position;
    struct position position;
    enum condition condition;
    struct buffer kept;
    bool is_lagging;      /* the tables have whole commits in their open transaction */
    int64_t caught_up_at; /* the time of the last that they committed */
    bool is_unsynced;
    struct scan *following; /* see recovery_follow(); or NULL */
};

void recovery_open(struct store *store)
{
    struct recovery *recovery = store->recovery = g_new0(struct recovery, 1);
    recovery->has_position =
        engine_get(store->engine, TABLE_VARIABLES, POSITION_KEY, &store->value);
    if (!recovery->has_position)
        return;
    struct reader in = reader_of(buffer_bytes(&store->value));
    recovery->position = position_read(&in);
    recovery->condition = (enum condition)reader_bounded(&in, CONDITION_RESTORED);
    if (in.failed)
        table_panic_damaged(store, TABLE_VARIABLES);
    buffer_append(&recovery->kept, in.at, in.left);
}

void recovery_close(struct store *store)
{
    scan_free(store->recovery->following);
    g_clear_pointer(&store->news.blockers, g_hash_table_unref);
    journal_close(store->journal);
    buffer_release(&store->recovery->kept);
    g_free(store->recovery);
}

const struct position *recovery_position(const struct store *store)
{
    return store->recovery->has_position ? &store->recovery->position : NULL;
}

bool recovery_was_closed(const struct store *store)
{
    return !store->recovery->has_position || store->recovery->condition != CONDITION_OPEN;
}

static void commit_engine(struct store *store)
{
    deferred_flush(&store->deferred, store->engine);
    engine_commit(store->engine);
}

static void commit_tables(struct store *store, enum condition condition)
{
    struct recovery *recovery = store->recovery;
    struct buffer *out = table_new_value(store);
    position_write(out, &recovery->position);
    writer_number(out, recovery->condition = condition);
    buffer_append(out, recovery->kept.data, recovery->kept.size);
    if (out->failed || recovery->kept.failed)
        table_panic_no_memory(store);
    engine_put(store->engine, TABLE_VARIABLES, POSITION_KEY, buffer_bytes(out));
    commit_engine(store);
    recovery->has_position = recovery->is_unsynced = true;
    recovery->is_lagging = false;
    recovery->caught_up_at = recovery->position.time;
}

static void note_blocker(struct store *store, struct bytes key)
{
    g_autoptr(GBytes) changed = g_bytes_new(key.data, key.size);
    if (g_hash_table_contains(store->news.blockers, changed))
        return;
    bool had = engine_get(table_engine(store, TABLE_BLOCKERS), TABLE_BLOCKERS, key, &store->value);
    g_hash_table_insert(store->news.blockers, g_steal_pointer(&changed),
                        had ? g_bytes_new(store->value.data, store->value.size) : NULL);
}

static void make_write(struct store *store, const struct table_write *write)
{
    if (store->is_following && write->table == TABLE_BLOCKERS)
        note_blocker(store, write->key);
    deferred_add(&store->deferred, store->engine, write);
}

/* `is_new` is for writes that no journal has yet. */
static bool write_again(struct store *store, struct bytes writes, bool is_new)
{
    struct reader in = reader_of(writes);
    for (struct table_write write; table_write_read(&in, &write);) {
        if (write.table >= TABLE_COUNT)
            return false;
        make_write(store, &write);
        if (is_new)
            journal_add_write(store->journal, &write);
    }
    store->dirty |= is_new && writes.size > 0;
    return !in.failed;
}

/* The last change of each record since the tables got them. */
struct merge {
    GHashTable *changes;
    GPtrArray *texts; /* that those point into */
    size_t size;
    bool has_variable;
};

static bool merge_changes(struct merge *merge, const struct journal_block *block)
{
    char *text = g_memdup2(block->changes.data, block->changes.size);
    g_ptr_array_add(merge->texts, text);
    struct reader in = reader_of((struct bytes){text, block->changes.size});
    for (struct change change = block_origin(block); change_read(&in, &change);) {
        struct change *earlier = g_hash_table_lookup(merge->changes, &change);
        if (earlier)
            earlier->after = change.after;
        else if (change.author.kind != CHANGE_VARIABLE)
            g_hash_table_add(merge->changes, g_memdup2(&change, sizeof change));
        else
            merge->has_variable = true;
    }
    merge->size += block->whole.size;
    return !in.failed;
}

static void store_changes(struct store *store, struct merge *merge)
{
    g_autoptr(GList) changes =
        g_list_sort(g_hash_table_get_keys(merge->changes), change_compare_records);
    for (const GList *link = changes; link; link = link->next) {
        const struct change *change = link->data;
        if (store->is_following)
            master_keep_for_snapshots(store, change->file, change->key, change->before);
        table_key_of_texts(store, change->file, change->key);
        if (store->key.failed)
            table_panic_no_memory(store);
        const struct bytes value = {change->after, change->after ? strlen(change->after) : 0};
        make_write(store, &(struct table_write){TABLE_MASTER, buffer_bytes(&store->key),
                                                .deletes = !change->after, .value = value});
    }
    store->news.is_any |= store->is_following;
    store->news.has_changed_variable |= store->is_following && merge->has_variable;
    g_hash_table_remove_all(merge->changes);
    g_ptr_array_set_size(merge->texts, 0);
    merge->size = 0;
}

static struct scan *scan_from_position(struct store *store, const char *folder,
                                       const struct position *end, GError **error)
{
    const struct block_filter filter = {.after_block = store->recovery->position.block};
    return scan_new(folder, end, &filter, error);
}

static bool roll(struct store *store, struct scan *scan, const char *folder,
                 const struct position *end, progress_function *progress, GError **error)
{
    struct position *position = &store->recovery->position;
    const uint64_t first = position->block;
    g_autoptr(GHashTable) changes =
        g_hash_table_new_full(change_hash_record, change_same_record, g_free, NULL);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    struct merge merge = {changes, texts, .size = 0};
    enum scan_step step = scan ? SCAN_PAUSED : SCAN_FAILED;
    for (struct journal_block block; step < SCAN_ENDED;) {
        if ((step = scan_next(scan, &block, error)) != SCAN_FOUND)
            continue;
        if ((position->block > 0 && !position_equal(&block.start, position)) ||
            !write_again(store, block.writes, false) || !merge_changes(&merge, &block)) {
            g_set_error(error, JOURNAL_ERROR, JOURNAL_DAMAGED,
                        "block %" G_GUINT64_FORMAT
                        " of the journal in %s does not go on from this store",
                        block.end.block, folder);
            return false;
        }
        *position = block.end;
        if (merge.size < SIZE_OF_STEP && position->block < end->block)
            continue;
        store_changes(store, &merge);
        if (!position->unfinished)
            commit_tables(store, CONDITION_OPEN);
        if (progress)
            progress("rolling forward", position->block - first, end->block - first);
    }
    return step == SCAN_ENDED;
}

bool recovery_roll_forward(struct store *store, const char *folder, const struct position *end,
                           progress_function *progress, GError **error)
{
    g_autoptr(Scan) scan = scan_from_position(store, folder, end, error);
    return roll(store, scan, folder, end, progress, error);
}

void recovery_follow(struct store *store)
{
    struct recovery *recovery = store->recovery;
    const char *folder = journal_folder(store->journal);
    const struct position *end = journal_end(store->journal);
    if (end->block == recovery->position.block)
        return;
    g_autoptr(GError) error = NULL;
    if (recovery->following)
        scan_extend(recovery->following, end);
    else
        recovery->following = scan_from_position(store, folder, end, &error);
    if (!roll(store, recovery->following, folder, end, NULL, &error))
        store_panic(&store->panic, "%s", error->message);
    if (!store->is_following)
        g_clear_pointer(&recovery->following, scan_free);
}

void recovery_begin_following(struct store *store)
{
    store->is_following = true;
    store->news.blockers = g_hash_table_new_full(
        g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, (GDestroyNotify)g_bytes_unref);
    if (recovery_is_restored(store) &&
        position_equal(&store->recovery->position, journal_end(store->journal))) {
        store->recovery->position = *journal_end(store->journal);
        commit_tables(store, CONDITION_OPEN);
    }
}

void recovery_give_position(struct store *store, uint64_t last_id, uint64_t last_load, bool saves)
{
    if (store->recovery->has_position)
        return;
    /* At block 0 it is empty, so that the journal alone can make it again. */
    table_key_clear(store);
    store->recovery->position = (struct position){
        .site = (uint64_t)g_random_int() << 32 | g_random_int() | 1,
        .block = table_seek_after(store, TABLE_VARIABLES, 0, NULL),
        .time = clock_wall(),
        .last_id = last_id,
        .last_load = last_load,
    };
    store->recovery->has_position = true;
    if (saves)
        commit_tables(store, CONDITION_RESTORED);
    recovery_sync(store, false);
}

bool recovery_seed(struct store *store, const struct position *position, GError **error)
{
    store->recovery->position = *position;
    commit_tables(store, CONDITION_RESTORED);
    recovery_sync(store, false);
    return engine_end_restore(store->engine, error);
}

bool recovery_is_restored(const struct store *store)
{
    return store->recovery->condition == CONDITION_RESTORED;
}

bool recovery_has_kept_writes(const struct store *store)
{
    return store->recovery->kept.size > 0;
}

char *recovery_folder(struct store *store)
{
    if (!engine_get(store->engine, TABLE_VARIABLES, FOLDER_KEY, &store->value))
        return NULL;
    return g_strndup(store->value.data, store->value.size);
}

void recovery_set_folder(struct store *store, const char *folder)
{
    g_autofree char *stored = recovery_folder(store);
    if (g_strcmp0(stored, folder) == 0)
        return;
    engine_put(store->engine, TABLE_VARIABLES, FOLDER_KEY, (struct bytes){folder, strlen(folder)});
    commit_engine(store);
    engine_sync(store->engine);
}

bool recovery_begin_timeline(struct store *store, const char *folder, bool follows_loss,
                             GError **error)
{
    struct recovery *recovery = store->recovery;
    const struct position *start = &recovery->position;
    store->journal = journal_begin(folder, engine_disk(store->engine), start, follows_loss, error);
    if (!store->journal)
        return false;
    if (follows_loss)
        journal_skip_entries(store->journal, store_numbers_since(start->time));
    if (!write_again(store, buffer_bytes(&recovery->kept), true))
        table_panic_damaged(store, TABLE_VARIABLES);
    buffer_release(&recovery->kept);
    return true;
}

bool recovery_open_journal(struct store *store, const char *folder, GError **error)
{
    store->journal =
        journal_open(folder, engine_disk(store->engine), &store->recovery->position, error);
    return store->journal != NULL;
}

void recovery_keep_writes(struct store *store)
{
    if (store->recovery->has_position)
        store->unjournaled = &store->recovery->kept;
}

void recovery_commit(struct store *store, uint64_t last_id, uint64_t last_load)
{
    if (store->journal) {
        journal_commit(store->journal, last_id, last_load);
        struct recovery *recovery = store->recovery;
        recovery->position = *journal_end(store->journal);
        recovery->is_lagging = true;
        if (ABS(recovery->position.time - recovery->caught_up_at) >= LONGEST_LAG &&
            journal_is_confirmed(store->journal))
            commit_tables(store, CONDITION_OPEN);
        return;
    }
    if (store->unjournaled)
        commit_tables(store, CONDITION_RESTORED);
    commit_engine(store);
    engine_sync(store->engine);
}

void recovery_sync(struct store *store, bool closes)
{
    bool may_commit = store->journal && !store->dirty && journal_is_confirmed(store->journal) &&
                      store->recovery->position.block == journal_end(store->journal)->block;
    if (may_commit && (closes || store->recovery->is_lagging))
        commit_tables(store, closes ? CONDITION_CLOSED : CONDITION_OPEN);
    if (store->recovery->is_unsynced)
        engine_sync(store->engine);
    store->recovery->is_unsynced = false;
}
