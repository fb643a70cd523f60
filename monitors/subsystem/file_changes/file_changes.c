#include "monitors/subsystem/file_changes/file_changes.h"

#include "monitors/subsystem/dispatch/lock_requests.h"
#include "monitors/subsystem/dispatch/locks.h"
#include "monitors/subsystem/masterfiles/definitions.h"
#include "monitors/subsystem/masterfiles/logical_build.h"
#include "monitors/subsystem/masterfiles/masterfiles.h"
#include "txnlib/model/text.h"
#include "txnlib/store/tables/loads.h"
#include "txnlib/store/tables/master.h"

#define STEP_TIME (2 * MILLISECOND)

enum {
    REMOVALS_IN_A_STEP = 250
};

enum phase {
    PHASE_IDLE,
    PHASE_PLAN,
    PHASE_AWAIT_LOAD,
    PHASE_FIRST_LOCKS,
    PHASE_WORK,
    PHASE_LAST_LOCKS,
};

struct file_change {
    char *file;
    struct definition *after; /* NULL for none */
};

struct file_changes {
    struct site *site;
    struct dispatcher *dispatcher;
    const struct refdata *proposed; /* or NULL */
    enum phase phase;
    bool has_stepped;
    uint64_t seen_load; /* the last, when it planned */
    GPtrArray *faults;
    GHashTable *failed;    /* from a logical file's name to why it is not tried again */
    GHashTable *converted; /* the files that are ahead of the reference data in force */

    /* The change in hand. */
    GPtrArray *changes; /* of struct file_change */
    GPtrArray *names;   /* to lock */
    GPtrArray *builds;  /* of struct logical_build */
    GStrv unwanted;     /* files whose entries are to be removed */
    guint emptied;      /* how many of those */
    char *removed_to;   /* the last key that was removed from the next; or NULL */
    struct lock_owner locks;
    guint locked; /* how many names, after one for the turn */
};

static void free_fault(void *data)
{
    struct file_fault *fault = data;
    g_free(fault->file);
    g_free(fault->message);
    g_free(fault);
}

static void free_change(void *data)
{
    struct file_change *change = data;
    g_free(change->file);
    definition_free(change->after);
    g_free(change);
}

/* Questions about one file. */

static const struct definition *in_force(const struct site *site, const char *file)
{
    const struct definition *definition = definitions_find(site, file);
    return definition && strcmp(definition->file, file) == 0 ? definition : NULL;
}

static const struct definition *wanted(const struct refdata *refdata, const char *file)
{
    const struct definition *definition = refdata_file(refdata, file);
    return definition && strcmp(definition->file, file) == 0 ? definition : NULL;
}

/* Entries are no records. */
static bool has_records(const struct site *site, const char *file)
{
    return in_force(site, file) == definitions_find(site, file) &&
           !masterfiles_is_unwanted(site->store, file) && master_next_key(site->store, file, NULL);
}

static bool is_listed(const struct refdata *refdata, const char *file)
{
    for (char **name = refdata->master_files; name && *name; name++)
        if (text_same_name(*name, file))
            return true;
    return false;
}

static const struct logical_file *logical_at(const struct definition *definition, guint index)
{
    return definition && index < definition->logical_files->len
               ? definition->logical_files->pdata[index]
               : NULL;
}

/* Whether `to` has the same logical file. */
static bool keeps_entries(const struct logical_file *logical, const struct definition *to)
{
    const struct logical_file *other = to ? definition_logical_file(to, logical->name) : NULL;
    return other && other->unique == logical->unique &&
           definition_same_key(other->key, logical->key);
}

static char *file_obstacle(const struct site *site, const char *file,
                           const struct definition *after)
{
    g_autofree char *difference = definition_difference(in_force(site, file), after);
    if (!difference || !has_records(site, file))
        return NULL;
    if (after)
        return g_strdup_printf("master file %s has records, and %s; run \"txnmon convert %s\" to "
                               "rewrite them, or put its definition back",
                               file, difference, file);
    return g_strdup_printf(
        "master file %s has typed records, and master_files no longer gives it a "
        "layout; put its definition back, clear it, or run \"txnmon convert %s\"",
        file, file);
}

static char *logical_obstacle(const struct site *site, const struct logical_file *logical)
{
    return has_records(site, logical->name)
               ? g_strdup_printf("logical file %s has the name of a master file that has records; "
                                 "give it another name",
                                 logical->name)
               : NULL;
}

/* Those that are typed in either. The array borrows them. */
static GPtrArray *typed_files(const struct site *site, const struct refdata *refdata)
{
    GPtrArray *files = g_ptr_array_new();
    g_autoptr(GPtrArray) all = definitions_all(site);
    for (guint i = 0; i < all->len; i++)
        if (!wanted(refdata, ((struct definition *)all->pdata[i])->file))
            g_ptr_array_add(files, ((struct definition *)all->pdata[i])->file);
    for (guint i = 0; i < refdata->files->len; i++)
        g_ptr_array_add(files, ((struct definition *)refdata->files->pdata[i])->file);
    return files;
}

static void add_sentence(GString *text, char *sentence)
{
    if (sentence)
        g_string_append_printf(text, "%s%s", text->len ? ". Also, " : "", sentence);
    g_free(sentence);
}

static void add_obstacles(const struct site *site, const char *file, const struct definition *after,
                          GString *text)
{
    add_sentence(text, file_obstacle(site, file, after));
    for (guint i = 0; logical_at(after, i); i++)
        add_sentence(text, logical_obstacle(site, logical_at(after, i)));
}

char *file_changes_check(const struct site *site, const struct refdata *refdata)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) files = typed_files(site, refdata);
    for (guint i = 0; i < files->len; i++)
        add_obstacles(site, files->pdata[i], wanted(refdata, files->pdata[i]), text);
    return g_string_free(text, text->len == 0);
}

/* Planning. */

static const struct refdata *target(const struct file_changes *changes)
{
    return changes->proposed ? changes->proposed : changes->site->refdata;
}

/* It takes the message, and returns whether there is one. */
static bool add_fault(struct file_changes *changes, const char *file, char *message)
{
    if (message)
        g_ptr_array_add(changes->faults, g_memdup2(&(struct file_fault){g_strdup(file), message},
                                                   sizeof(struct file_fault)));
    return message;
}

/* A logical file that stays in force under a file that cannot change keeps its name. */
static char *name_obstacle(const struct file_changes *changes, const char *file, const char *name)
{
    const struct definition *owner = definitions_find(changes->site, name);
    if (!owner || strcmp(owner->file, file) == 0)
        return NULL;
    g_autofree char *obstacle =
        file_obstacle(changes->site, owner->file, wanted(target(changes), owner->file));
    return obstacle ? g_strdup_printf("%s is not in force until %s is converted", name, owner->file)
                    : NULL;
}

/* Leaves out of `after` what the records do not allow. False if they allow none of it. */
static bool trim_to_records(struct file_changes *changes, const char *file,
                            struct definition *after)
{
    if (add_fault(changes, file, file_obstacle(changes->site, file, after)) ||
        add_fault(changes, file, name_obstacle(changes, file, file)))
        return false;
    const struct definition *before = in_force(changes->site, file);
    for (guint i = after ? after->logical_files->len : 0; i-- > 0;) {
        const struct logical_file *logical = logical_at(after, i);
        const char *name = logical->name;
        if (!keeps_entries(logical, before) &&
            (add_fault(changes, name, g_strdup(g_hash_table_lookup(changes->failed, name))) ||
             add_fault(changes, name, logical_obstacle(changes->site, logical)) ||
             add_fault(changes, name, name_obstacle(changes, file, name))))
            g_ptr_array_remove_index(after->logical_files, i);
    }
    return true;
}

static void add_name(struct file_changes *changes, const char *name)
{
    if (!g_ptr_array_find_with_equal_func(changes->names, name, g_str_equal, NULL))
        g_ptr_array_add(changes->names, g_strdup(name));
}

static void plan_file(struct file_changes *changes, const char *file)
{
    const struct definition *before = in_force(changes->site, file);
    const struct definition *given = wanted(target(changes), file);
    g_autoptr(Definition) after = given ? definition_copy(given) : NULL;
    if (!changes->proposed &&
        (g_hash_table_contains(changes->converted, file) || !trim_to_records(changes, file, after)))
        return;
    g_autoptr(json_object) was = before ? definition_to_json(before) : NULL;
    g_autoptr(json_object) is = after ? definition_to_json(after) : NULL;
    if (json_object_equal(was, is))
        return;
    add_name(changes, file);
    for (guint i = 0; logical_at(before, i); i++)
        add_name(changes, logical_at(before, i)->name);
    for (guint i = 0; logical_at(after, i); i++)
        add_name(changes, logical_at(after, i)->name);
    const struct file_change change = {g_strdup(file), g_steal_pointer(&after)};
    g_ptr_array_add(changes->changes, g_memdup2(&change, sizeof change));
}

static void plan(struct file_changes *changes)
{
    if (!changes->proposed) {
        g_ptr_array_set_size(changes->faults, 0);
        masterfiles_note_promised(changes->site);
    }
    changes->seen_load = loads_last(changes->site->store);
    g_autoptr(GPtrArray) files = typed_files(changes->site, target(changes));
    for (guint i = 0; i < files->len; i++)
        plan_file(changes, files->pdata[i]);
    g_auto(GStrv) unwanted = masterfiles_unwanted(changes->site->store);
    for (char **name = unwanted; *name; name++)
        add_name(changes, *name);
}

/* Locks. */

/* It waits while it holds keys, so it first keeps out those that may not give way: see locks.h. */
static bool take_locks(struct file_changes *changes)
{
    for (; changes->locked <= changes->names->len; changes->locked++) {
        struct lock_set keys = {0};
        const char *file =
            changes->locked ? changes->names->pdata[changes->locked - 1] : TURNS_FILE;
        if (changes->locked)
            lock_set_add(&keys, KEY_RANGE_ALL, LOCK_EXCLUSIVE);
        for (guint i = 0; !changes->locked && i < changes->names->len; i++)
            lock_set_add(&keys,
                         (struct key_range){changes->names->pdata[i], changes->names->pdata[i]},
                         LOCK_EXCLUSIVE);
        if (!lock_requests_lock_for_load(changes->dispatcher, &changes->locks, file, &keys))
            return false;
    }
    return true;
}

static void free_set(void *set)
{
    lock_set_clear(set);
    g_free(set);
}

static void keep_range(GHashTable *kept, const char *file, struct key_range range)
{
    if (!g_hash_table_contains(kept, file))
        g_hash_table_insert(kept, (char *)file, g_new0(struct lock_set, 1));
    lock_set_add(g_hash_table_lookup(kept, file), range, LOCK_EXCLUSIVE);
}

/*
 * A handler that may use one of them must wait until it is in force again. If that one may not give
 * way, it has to wait for its turn, with no lock that the end of the change needs.
 */
static void keep_only_unwanted_locked(struct file_changes *changes)
{
    struct lock_table *table = changes->dispatcher->locks;
    g_autoptr(GHashTable) kept = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_set);
    g_auto(GStrv) unwanted = masterfiles_unwanted(changes->site->store);
    for (char **name = unwanted; *name; name++) {
        const struct key_range turn = {*name, *name};
        if (lock_set_mode(lock_table_held(table, &changes->locks, *name), KEY_RANGE_ALL))
            keep_range(kept, *name, KEY_RANGE_ALL);
        if (is_listed(changes->site->refdata, *name) &&
            lock_set_mode(lock_table_held(table, &changes->locks, TURNS_FILE), turn))
            keep_range(kept, TURNS_FILE, turn);
    }
    lock_table_stop_waiting(table, &changes->locks);
    lock_table_make_exact(table, &changes->locks, kept);
    locks_wake_waiters(changes->dispatcher);
    changes->locked = 0;
}

static void drop_plan(struct file_changes *changes, enum phase next)
{
    if (next == PHASE_PLAN)
        keep_only_unwanted_locked(changes);
    else
        lock_requests_end_load(changes->dispatcher, &changes->locks);
    g_ptr_array_set_size(changes->builds, 0);
    g_ptr_array_set_size(changes->changes, 0);
    g_ptr_array_set_size(changes->names, 0);
    g_clear_pointer(&changes->unwanted, g_strfreev);
    g_clear_pointer(&changes->removed_to, g_free);
    changes->emptied = changes->locked = 0;
    changes->phase = next;
    if (next == PHASE_PLAN)
        site_turn_by(changes->site, 0);
}

/* The work. */

/* A file that was empty may have been written before it was locked. */
static char *find_obstacles(const struct file_changes *changes)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < changes->changes->len; i++) {
        const struct file_change *change = changes->changes->pdata[i];
        add_obstacles(changes->site, change->file, change->after, text);
    }
    return g_string_free(text, text->len == 0);
}

/* One that is simply dropped serves until the end, since the change may yet be refused. */
static void free_logical_names(struct file_changes *changes, const struct file_change *change)
{
    struct site *site = changes->site;
    const struct definition *before = in_force(site, change->file);
    if (!before)
        return;
    g_autoptr(Definition) rest = definition_copy(before);
    for (guint i = rest->logical_files->len; i-- > 0;) {
        const struct logical_file *logical = logical_at(rest, i);
        if (keeps_entries(logical, change->after) || !is_listed(target(changes), logical->name))
            continue;
        masterfiles_set_unwanted(site->store, logical->name, true);
        g_ptr_array_remove_index(rest->logical_files, i);
    }
    if (rest->logical_files->len < before->logical_files->len)
        definitions_put(site, change->file, rest);
}

static void begin_builds(struct file_changes *changes, const struct file_change *change)
{
    struct site *site = changes->site;
    const struct definition *before = in_force(site, change->file);
    /* A file that is to be read otherwise has no records, or the change is refused at its end. */
    g_autofree char *difference = definition_difference(before, change->after);
    for (guint i = 0; !difference && logical_at(change->after, i); i++) {
        const struct logical_file *logical = logical_at(change->after, i);
        if (keeps_entries(logical, before))
            continue;
        masterfiles_set_unwanted(site->store, logical->name, true);
        g_ptr_array_add(changes->builds, logical_build_new(site, change->after, logical));
        log_event(site->log, LOG_SUBSYSTEM, 0, "building logical file %s over %s", logical->name,
                  change->file);
    }
}

/* Returns whether there is any. */
static bool begin_work(struct file_changes *changes)
{
    for (guint i = 0; i < changes->changes->len; i++)
        free_logical_names(changes, changes->changes->pdata[i]);
    for (guint i = 0; i < changes->changes->len; i++)
        begin_builds(changes, changes->changes->pdata[i]);
    changes->unwanted = masterfiles_unwanted(changes->site->store);
    return *changes->unwanted;
}

static bool collect_key(void *keys, const char *key, const char *value G_GNUC_UNUSED)
{
    g_ptr_array_add(keys, g_strdup(key));
    return ((GPtrArray *)keys)->len < REMOVALS_IN_A_STEP;
}

static void remove_some(struct file_changes *changes)
{
    struct store *store = changes->site->store;
    const char *file = changes->unwanted[changes->emptied];
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    master_scan(store, NULL, file, changes->removed_to ? changes->removed_to : "", collect_key,
                keys);
    for (guint i = 0; i < keys->len; i++)
        master_write(store, AUTHOR_SUBSYSTEM(CHANGE_ENTRY), file, keys->pdata[i], NULL);
    g_free(changes->removed_to);
    changes->removed_to = keys->len ? g_strdup(keys->pdata[keys->len - 1]) : NULL;
    if (keys->len == 0) {
        master_forget_file(store, file);
        changes->emptied++;
    }
}

/* False when none is left. */
static bool work_a_little(struct file_changes *changes)
{
    if (changes->unwanted[changes->emptied]) {
        remove_some(changes);
        return true;
    }
    for (guint i = 0; i < changes->builds->len; i++)
        if (logical_build_step(changes->builds->pdata[i]))
            return true;
    return false;
}

static char *find_build_fault(struct file_changes *changes)
{
    for (guint i = 0; i < changes->builds->len; i++) {
        const char *name = logical_build_name(changes->builds->pdata[i]);
        char *fault = logical_build_fault(changes->builds->pdata[i]);
        if (!fault && changes->phase == PHASE_WORK && !changes->unwanted[changes->emptied] &&
            !site_has_room(changes->site, 0))
            fault = g_strdup_printf("logical file %s cannot be built: %s is too full. "
                                    "Make room, and reload",
                                    name, store_short_disk(changes->site->store).name);
        if (fault && !changes->proposed)
            g_hash_table_replace(changes->failed, g_strdup(name), g_strdup(fault));
        if (fault)
            return fault;
    }
    return NULL;
}

static char *work(struct file_changes *changes)
{
    int64_t end = clock_steady() + STEP_TIME;
    char *fault = find_build_fault(changes);
    while (!fault && changes->phase == PHASE_WORK && store_may_work(changes->site->store)) {
        if (clock_steady() >= end) {
            site_turn_by(changes->site, 0);
            break;
        }
        if (!work_a_little(changes))
            changes->phase = PHASE_LAST_LOCKS;
        fault = find_build_fault(changes);
    }
    return fault;
}

/* A load may have converted or emptied a file that could not be changed. */
static bool is_stale(const struct file_changes *changes)
{
    struct store *store = changes->site->store;
    return changes->faults->len > 0 && changes->seen_load != loads_last(store) &&
           loads_are_idle(store);
}

/* Goes as far as it can. It is ready if it sets `*is_ready` and returns no fault. */
static char *advance(struct file_changes *changes, bool *is_ready)
{
    /* At a start, a load that is not idle is only being reclaimed. */
    bool may_lock = !changes->has_stepped || loads_are_idle(changes->site->store);
    changes->has_stepped = true;
    if (changes->phase == PHASE_PLAN || (changes->phase == PHASE_AWAIT_LOAD && may_lock) ||
        (changes->phase == PHASE_IDLE && is_stale(changes))) {
        plan(changes);
        changes->phase = PHASE_FIRST_LOCKS;
        if (changes->names->len == 0) {
            drop_plan(changes, PHASE_IDLE);
            *is_ready = changes->proposed;
        } else if (!may_lock) {
            drop_plan(changes, PHASE_AWAIT_LOAD);
        }
    }
    char *fault = NULL;
    if (changes->phase == PHASE_FIRST_LOCKS && take_locks(changes) &&
        !(fault = find_obstacles(changes))) {
        changes->phase = begin_work(changes) ? PHASE_WORK : PHASE_LAST_LOCKS;
        if (changes->phase == PHASE_WORK)
            keep_only_unwanted_locked(changes);
    }
    if (changes->phase == PHASE_WORK)
        fault = work(changes);
    if (fault || changes->phase != PHASE_LAST_LOCKS || !take_locks(changes))
        return fault;
    *is_ready = true;
    fault = find_build_fault(changes);
    return fault ? fault : find_obstacles(changes);
}

enum file_changes_state file_changes_step(struct file_changes *changes, char **refusal)
{
    /* The primary puts its own in force, and they come with its journal. */
    if (store_is_following(changes->site->store)) {
        changes->phase = PHASE_IDLE;
        return changes->proposed ? FILE_CHANGES_READY : FILE_CHANGES_IDLE;
    }
    bool is_ready = false;
    g_autofree char *fault = advance(changes, &is_ready);
    if (fault && changes->proposed) {
        *refusal = g_steal_pointer(&fault);
        return FILE_CHANGES_REFUSED;
    }
    if (fault) {
        log_event(changes->site->log, LOG_SUBSYSTEM, 0, "%s", fault);
        drop_plan(changes, PHASE_PLAN);
    } else if (is_ready) {
        return FILE_CHANGES_READY;
    }
    return changes->phase == PHASE_IDLE ? FILE_CHANGES_IDLE : FILE_CHANGES_WORKING;
}

static void put_in_force(struct site *site, const struct file_change *change)
{
    const struct definition *before = in_force(site, change->file);
    for (guint i = 0; logical_at(before, i); i++)
        if (!keeps_entries(logical_at(before, i), change->after))
            masterfiles_set_unwanted(site->store, logical_at(before, i)->name, true);
    definitions_put(site, change->file, change->after);
}

void file_changes_finish(struct file_changes *changes)
{
    struct site *site = changes->site;
    for (char **name = changes->unwanted; name && *name; name++)
        masterfiles_set_unwanted(site->store, *name, false);
    for (guint i = 0; i < changes->changes->len; i++)
        put_in_force(site, changes->changes->pdata[i]);
    for (guint i = 0; i < changes->builds->len; i++)
        log_event(site->log, LOG_SUBSYSTEM, 0, "logical file %s is in force",
                  logical_build_name(changes->builds->pdata[i]));
    (changes->proposed ? file_changes_follow : file_changes_abandon)(changes);
}

void file_changes_abandon(struct file_changes *changes)
{
    changes->proposed = NULL;
    drop_plan(changes, PHASE_PLAN);
}

void file_changes_follow(struct file_changes *changes)
{
    g_hash_table_remove_all(changes->failed);
    g_hash_table_remove_all(changes->converted);
    file_changes_abandon(changes);
}

void file_changes_propose(struct file_changes *changes, const struct refdata *refdata)
{
    file_changes_abandon(changes);
    changes->proposed = refdata;
}

void file_changes_note_conversion(struct file_changes *changes, const char *file)
{
    g_hash_table_add(changes->converted, g_strdup(file));
}

bool file_changes_are_busy(const struct file_changes *changes)
{
    return changes->phase != PHASE_IDLE;
}

const GPtrArray *file_changes_faults(const struct file_changes *changes)
{
    return changes->faults;
}

struct file_changes *file_changes_open(struct dispatcher *dispatcher)
{
    const struct file_changes changes = {
        dispatcher->site,
        dispatcher,
        .phase = PHASE_PLAN,
        .faults = g_ptr_array_new_with_free_func(free_fault),
        .failed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .converted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .changes = g_ptr_array_new_with_free_func(free_change),
        .names = g_ptr_array_new_with_free_func(g_free),
        .builds = g_ptr_array_new_with_free_func((GDestroyNotify)logical_build_free),
    };
    return g_memdup2(&changes, sizeof changes);
}

void file_changes_close(struct file_changes *changes)
{
    drop_plan(changes, PHASE_IDLE);
    g_ptr_array_unref(changes->faults);
    g_hash_table_unref(changes->failed);
    g_hash_table_unref(changes->converted);
    g_ptr_array_unref(changes->changes);
    g_ptr_array_unref(changes->names);
    g_ptr_array_unref(changes->builds);
    g_free(changes);
}
