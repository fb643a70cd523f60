#include "monitors/subsystem/dispatch/locks.h"

#include "monitors/subsystem/masterfiles/definitions.h"
#include "monitors/subsystem/masterfiles/logical_build.h"
#include "monitors/subsystem/masterfiles/masterfiles.h"
#include "refdata/files/stamp.h"
#include "txnlib/store/tables/master.h"

enum {
    KEYS_AT_ONCE = 1000,
    WRITES_PER_FEED = 16, /* of the watchdog */
};

bool locks_victim_runs_in_turn(const struct dispatcher *dispatcher, uint64_t id)
{
    const struct victim *victim = g_hash_table_lookup(dispatcher->victims, &id);
    return victim && victim->runs_in_turn;
}

static enum lock_mode use_of(const struct worker *worker, const char *file)
{
    const struct route *route = worker->route;
    return masterfiles_use(route->program, worker->locks.has_new_type ? NULL : route->uses, file);
}

enum lock_mode locks_mode_for(const struct worker *worker, const struct access *access)
{
    bool shares = !access_is_to_write(access) && use_of(worker, access->file) == LOCK_SHARED;
    return shares ? LOCK_SHARED : LOCK_EXCLUSIVE;
}

static const char *later(const char *a, const char *b)
{
    return strcmp(a, b) > 0 ? a : b;
}

struct key_range locks_range_of(const struct access *access, char **storage)
{
    switch (access->kind) {
    case ACCESS_SCAN:
        *storage = g_strconcat(access->value, KEY_END, NULL);
        return (struct key_range){access->key, later(access->key, *storage)};
    case ACCESS_SCAN_BACK:
        *storage = g_strconcat(access->value, KEY_END, NULL);
        return (struct key_range){access->value,
                                  *access->key ? later(access->key, access->value) : *storage};
    case ACCESS_CLEAR:
        return KEY_RANGE_ALL;
    case ACCESS_RANGE:
        return (struct key_range){access->key, later(access->key, access->value)};
    case ACCESS_TAIL:
        return (struct key_range){access->key, KEY_END};
    default:
        return (struct key_range){access->key, access->key};
    }
}

void locks_wake_waiters(const struct dispatcher *dispatcher)
{
    if (lock_table_waiters(dispatcher->locks)->len > 0)
        site_turn_by(dispatcher->site, 0);
}

void locks_release(struct worker *worker)
{
    result_buffer_call_back(worker->result_buffer, ++worker->locks.callbacks);
    g_clear_pointer(&worker->locks.spilled, overlay_free);
    lock_table_release(worker->queue->dispatcher->locks, &worker->locks.owner);
    locks_wake_waiters(worker->queue->dispatcher);
}

static bool has_new_type(const struct claim *claim)
{
    for (uint32_t i = claim->settled; i < claim->count; i++)
        if (!queue_type_of(&claim->entries[i])->is_known)
            return true;
    return false;
}

void locks_begin_claim(struct worker *worker, bool runs_in_turn)
{
    struct worker_locks *locks = &worker->locks;
    locks->has_new_type = has_new_type(&worker->claim);
    /* With a lock in hand, it would not ask for its turn, nor for more than a shared one. */
    if (locks->are_stale || runs_in_turn || locks->has_new_type)
        locks_release(worker);
    locks->are_stale = locks->has_turn = locks->owner.is_exact = false;
    locks->runs_in_turn = runs_in_turn;
    locks->noted = 0;
    result_buffer_set_definitions_version(worker->result_buffer, worker->site->definitions_version);
}

void locks_end_claim(struct worker *worker)
{
    if (worker->locks.runs_in_turn)
        locks_release(worker);
    lock_table_release_keys(worker->queue->dispatcher->locks, &worker->locks.owner);
    worker->locks.owner.is_exact = false;
    locks_wake_waiters(worker->queue->dispatcher);
}

static void learn(const struct worker *worker, const char *file, enum lock_mode mode)
{
    const struct route *route = worker->route;
    enum lock_mode known = (enum lock_mode)GPOINTER_TO_INT(g_hash_table_lookup(route->uses, file));
    if (known >= mode)
        return;
    masterfiles_note_use(worker->site->store, route->program, route->uses, file, mode);
    /* Those that went on sharing what they now write would deadlock. */
    struct worker *other;
    for (struct workers_cursor at = {0}; (other = workers_next(worker->queue->dispatcher, &at));)
        other->locks.are_stale |= other->route == route && known == LOCK_SHARED;
}

void locks_learn_write(const struct worker *worker, const char *file)
{
    learn(worker, file, LOCK_EXCLUSIVE);
}

void locks_learn_dropped_writes(const struct worker *worker, const struct result *result)
{
    /* The count is unchanged, so this only fetches the notes. */
    struct bytes notes = result_buffer_call_back(worker->result_buffer, worker->locks.callbacks);
    /* After a rejection the claim goes on, and the later notes are those of other attempts. */
    if (result->ending == ENDING_REJECTED)
        notes.size = MIN(result->noted, notes.size);
    size_t from = MIN(worker->locks.noted, notes.size);
    g_autofree char *copy = g_memdup2(notes.data + from, notes.size - from);
    struct access note;
    for (struct reader in = reader_of((struct bytes){copy, notes.size - from});
         in.left > 0 && access_read(&in, &note);)
        if (access_is_to_write(&note))
            learn(worker, note.file, LOCK_EXCLUSIVE);
}

void locks_learn_type(const struct worker *worker, struct type *type)
{
    /* A reload may have given the type to another program. */
    if (type->is_known || type->route != worker->route)
        return;
    masterfiles_note_type(worker->site->store, type->route->program, type->name);
    type->is_known = true;
    /* Readers that wait for this first one need not also wait for each other. */
    struct worker *other;
    for (struct workers_cursor at = {0}; (other = workers_next(worker->queue->dispatcher, &at));)
        if (other->route == type->route && other->claim.active && other->locks.has_new_type)
            other->locks.has_new_type = has_new_type(&other->claim);
}

static gboolean learn_read(gpointer file, G_GNUC_UNUSED gpointer value, gpointer worker)
{
    learn(worker, file, LOCK_SHARED);
    return true;
}

struct overlay *locks_spilled(struct worker *worker)
{
    if (!worker->locks.spilled)
        worker->locks.spilled = overlay_new(worker->site->store);
    return worker->locks.spilled;
}

const char *locks_spill(struct worker *worker, struct bytes writes)
{
    if (writes.size == 0) {
        g_clear_pointer(&worker->locks.spilled, overlay_free);
        return NULL;
    }
    struct overlay *spilled = locks_spilled(worker);
    struct access write;
    for (struct reader in = reader_of(writes); access_read_checked(&in, &write);)
        overlay_put(spilled, write.file, write.key, write.value);
    if (overlay_size(spilled) / MIB >= LIMIT_ATTEMPT_MIB)
        return "the attempt has written more than the limit of 4 GiB; split the work among several "
               "transactions";
    if (overlay_has_failed(spilled))
        return "the store's disk has no room for all that the attempt has written";
    if (!site_has_room(worker->site, overlay_size(spilled)))
        return store_short_disk(worker->site->store).is_journals
                   ? "the journal's disk has no room for all that the attempt has written"
                   : "the store's disk has no room for all that the attempt has written";
    return NULL;
}

/* One attempt's writes, as they are made. */
struct posting {
    struct author author;
    char last_file[LIMIT_NAME + 1];
    bool is_in_order;
};

static void post_write(const struct worker *worker, const struct access *write,
                       struct posting *posting)
{
    if (strcmp(write->file, posting->last_file) != 0) {
        g_strlcpy(posting->last_file, write->file, sizeof posting->last_file);
        learn(worker, write->file, LOCK_EXCLUSIVE);
        const struct definition *definition = definitions_find(worker->site, write->file);
        bool is_logical = definition && strcmp(definition->file, write->file) != 0;
        posting->author.kind = is_logical ? CHANGE_ENTRY : CHANGE_RECORD;
    }
    logical_builds_note_write(worker->site, write->file, write->key, write->value);
    struct store *store = worker->site->store;
    g_autoptr(GString) stamped = NULL;
    if (posting->author.kind == CHANGE_ENTRY && stamp_is_pending(write->value))
        stamp_post(write->value, store_totals(store)->last_seq, stamped = g_string_new(NULL));
    (posting->is_in_order ? master_write_through : master_write)(
        store, &posting->author, write->file, write->key, stamped ? stamped->str : write->value);
}

static bool gather_key(void *keys, const char *key, G_GNUC_UNUSED const char *value)
{
    g_ptr_array_add(keys, g_strdup(key));
    return ((GPtrArray *)keys)->len < KEYS_AT_ONCE;
}

/* Deletes the records that the attempt has not written again since it cleared the file. */
static void post_clear(const struct worker *worker, const char *file, struct posting *posting)
{
    g_autoptr(GString) key = g_string_new("");
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    do {
        g_ptr_array_set_size(keys, 0);
        master_scan(worker->site->store, NULL, file, key->str, gather_key, keys);
        for (guint i = 0; i < keys->len; i++) {
            const char *value;
            overlay_get(worker->locks.spilled, file, keys->pdata[i], &value);
            if (!value)
                post_write(worker, &(struct access){ACCESS_WRITE, file, keys->pdata[i], NULL},
                           posting);
            g_string_append(g_string_assign(key, keys->pdata[i]), KEY_NEXT);
        }
        systemd_feed(&worker->site->watchdog, clock_steady());
    } while (keys->len > 0);
}

/* This may take a minute, which is no hang, and no handler's own time. */
static void post_spilled(const struct worker *worker, struct posting posting)
{
    int64_t start = clock_steady();
    posting.is_in_order = true;
    for (const char *const *file = overlay_emptied(worker->locks.spilled); *file; file++)
        post_clear(worker, *file, &posting);
    unsigned count = 0;
    for (struct access write = {0};
         overlay_next(worker->locks.spilled, &write.file, &write.key, &write.value);) {
        post_write(worker, &write, &posting);
        if (++count % WRITES_PER_FEED == 0)
            systemd_feed(&worker->site->watchdog, clock_steady());
    }
    struct worker *other;
    for (struct workers_cursor at = {0}; (other = workers_next(worker->queue->dispatcher, &at));)
        other->locks.waited += other->claim.active ? clock_steady() - start : 0;
}

void locks_post(struct worker *worker, const struct transaction *transaction, struct bytes writes)
{
    struct posting posting = {.author = {transaction->id, 0, transaction->user,
                                         worker->route->program->name, CHANGE_RECORD}};
    if (worker->locks.spilled)
        post_spilled(worker, posting);
    struct access write;
    for (struct reader in = reader_of(writes); access_read_checked(&in, &write);)
        post_write(worker, &write, &posting);
    if (g_hash_table_size(worker->locks.new_files) > 0)
        g_hash_table_foreach_remove(worker->locks.new_files, learn_read, worker);
}

void locks_end_attempt(struct worker *worker, const struct result *result)
{
    struct worker_locks *locks = &worker->locks;
    if (g_hash_table_size(locks->new_files) > 0)
        g_hash_table_remove_all(locks->new_files);
    g_clear_pointer(&locks->spilled, overlay_free);
    locks->noted = result->noted;
    /* Or its timeout, which no longer allows for the wait, would run from that attempt's start. */
    if (locks->waited > 0 && worker->state == WORKER_OPEN)
        worker->since = worker->site->now;
    locks->waited = 0;
    locks->owner.is_exact = false;
    locks_wake_waiters(worker->queue->dispatcher);
}
