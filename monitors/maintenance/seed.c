/*
 * Invariant 1: Nothing moves until the new store is whole, and the stream passes through it.
 * Invariant 2: While things move, the file SITE_ROLE says so. No subsystem starts then, and the
 *              next seeding goes on with the same names.
 * Invariant 3: Only a store and a journal that never had work are removed.
 */
#include "monitors/maintenance/seed.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "monitors/common/site_lock.h"
#include "monitors/maintenance/rebuild.h"
#include "monitors/replication/role.h"
#include "refdata/categories/site.h"
#include "refdata/settings/secrets.h"
#include "txnlib/client/internal.h"
#include "txnlib/store/archive/manifest.h"
#include "txnlib/store/engine/copy.h"
#include "txnlib/store/journal/owner.h"
#include "txnlib/store/journal/survey.h"
#include "txnlib/store/journal/transfer.h"
#include "txnlib/store/ledger/recovery.h"
#include "txnlib/system/site.h"

#define FROM_BACKUP "\"txnmon start --standby --from BACKUP\""
#define NEW_BACKUP "Make a backup on the primary now, and name that"

struct seeding {
    struct task *task;
    struct refdata *refdata;
    struct role_file role; /* as it was */
    bool is_member;        /* that role is in this stream */
    bool took_refdata;     /* from the backup, and it is to go again if that is refused */
    struct database *database;
    struct stream stream;
};

/* What the site has, or had before a seeding that was interrupted. */
struct old_store {
    char *folder;             /* NULL if there is none */
    struct position position; /* zeros for one that has none */
    bool is_unstarted;        /* it was restored or seeded, and is yet to have a journal */
    bool has_own_writes;      /* those of a restore, which no stream has */
};

G_GNUC_NORETURN G_GNUC_PRINTF(3, 4) static void refuse(const struct seeding *seeding,
                                                       enum failure failure, const char *format,
                                                       ...)
{
    GString *message = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_vprintf(message, format, arguments);
    va_end(arguments);
    GStrv secrets = NULL;
    secrets_find(&secrets, seeding->refdata->replication.database);
    secrets_hide(secrets, message);
    if (seeding->took_refdata)
        unlink(SITE_REFDATA);
    task_fail(failure, "%s", message->str);
}

static bool is_outage(const GError *error)
{
    return error->domain == REPLICATION_ERROR && error->code != REPLICATION_REFUSED;
}

G_GNUC_NORETURN static void fail_for(const struct seeding *seeding, const GError *error)
{
    bool may_pass = is_outage(error);
    refuse(seeding, may_pass ? FAILURE_UNREACHABLE : FAILURE_REFUSED, "%s%s", error->message,
           may_pass ? ". Nothing has changed. Check \"database\" in " SITE_REFDATA ", and try again"
                    : "");
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static void read_settings(struct seeding *seeding)
{
    struct task *task = seeding->task;
    seeding->took_refdata = task->path && !exists(SITE_REFDATA);
    if (task->path) {
        g_autofree char *manifest = g_build_filename(task->path, MANIFEST_FILE, NULL);
        if (!exists(manifest))
            task_fail(FAILURE_INVALID,
                      "%s is not a backup: it has no " MANIFEST_FILE ". " NEW_BACKUP, task->path);
        rebuild_take_refdata(task);
    }
    g_autoptr(GPtrArray) mistakes = g_ptr_array_new_with_free_func(g_free);
    if (!(seeding->refdata = refdata_read(task->site, mistakes)))
        task_fail(FAILURE_INVALID,
                  "%s. A standby needs its primary's reference data and handlers; \"txnmon check\" "
                  "lists all that is wrong",
                  (char *)mistakes->pdata[0]);
    const char *name = seeding->stream.name = seeding->refdata->replication.name;
    if (!name && seeding->took_refdata) {
        unlink(SITE_REFDATA);
        task_fail(FAILURE_INVALID,
                  "the backup %s was made before its site had \"replication\". " NEW_BACKUP,
                  task->path);
    }
    if (!name)
        task_fail(FAILURE_INVALID, SITE_REFDATA " has no \"replication\", so there is no site to "
                                                "follow. Copy that setting from the primary's");
    g_autoptr(GError) error = NULL;
    if (!role_read(&seeding->role, &error))
        fail_for(seeding, error);
    seeding->is_member = seeding->role.exists && g_str_equal(seeding->role.name, name);
}

static bool read_stream(struct seeding *seeding, GError **error)
{
    struct stream *stream = &seeding->stream;
    database_close(seeding->database);
    seeding->database = database_open(seeding->refdata->replication.database, -1, error);
    return seeding->database && stream_prepare(seeding->database, error) &&
           stream_read(seeding->database, stream, error) &&
           (stream->id || stream_refuse(seeding->database, error,
                                        "has no site named \"%s\". Start the primary first, or "
                                        "copy \"replication\" from its " SITE_REFDATA,
                                        stream->name));
}

static bool is_holder(const struct seeding *seeding)
{
    char id[STREAM_TEXT_SIZE];
    role_identify(&seeding->role, id);
    return seeding->is_member && g_str_equal(id, seeding->stream.holder.id);
}

G_GNUC_NORETURN static void refuse_holder(const struct seeding *seeding)
{
    if (seeding->stream.beat == 0 && seeding->stream.last.last_id == 0)
        refuse(seeding, FAILURE_REFUSED,
               "no site has been started as \"%s\" yet. Start the primary first",
               seeding->stream.name);
    refuse(seeding, FAILURE_REFUSED,
           "this site is the primary of \"%s\", and \"txnmon start\" starts it. To make it a "
           "standby, first run \"txnmon takeover\" on the site that is to be the primary",
           seeding->stream.name);
}

/* Why a store cannot follow the stream from there, as the end of a sentence; or NULL. */
static const char *find_misfit(const struct seeding *seeding, struct position at)
{
    const struct stream *stream = &seeding->stream;
    if (at.site != stream->last.site)
        return "is of another site";
    if (at.block < stream->first.block)
        return "is too old: the database no longer has all the work since";
    if (at.block > stream->last.block)
        return "has work that the database lacks";
    g_autoptr(GError) error = NULL;
    struct buffer frames = {0};
    const uint64_t block = at.block;
    bool fits = stream_pull(seeding->database, stream, &at, &frames, &error);
    buffer_release(&frames);
    if (!fits && (is_outage(error) || block == 0))
        fail_for(seeding, error);
    return fits ? NULL : "has another history than the database, such as one that a restore left";
}

/* A started subsystem is stopped only if it follows, or is about to learn that it must. */
static void occupy(struct seeding *seeding)
{
    const char *site = seeding->task->site;
    g_autoptr(GError) error = NULL;
    struct site_lock lock = {0};
    if (seeding->is_member && !seeding->role.is_alone && !is_holder(seeding)) {
        txnmon_client *client = txnmon_client_new(site);
        if (client)
            client_inquire(client, "{\"op\":\"stop\",\"way\":\"immediate\"}", 5000,
                           &(const char *){NULL});
        txnmon_client_free(client);
    }
    enum site_lock_result result = site_lock_take(&lock, site, true, &error);
    if (result == SITE_LOCK_OCCUPIED && is_holder(seeding))
        refuse_holder(seeding);
    /* Its store may have come further since the stream was read. */
    if (result != SITE_LOCK_TAKEN || !owner_check(seeding->refdata->journal, SITE_STORE, &error) ||
        !read_stream(seeding, &error))
        fail_for(seeding, error);
    site_lock_end_leftovers(&lock);
    g_free(lock.identity);
}

static void panic_for_old(const char *message, void *context)
{
    refuse(context, TASK_DAMAGED, "%s. Or move \"" SITE_STORE "\" aside, and run " FROM_BACKUP,
           message);
}

static struct old_store look_at_old(struct seeding *seeding)
{
    g_autofree char *aside = g_strconcat(SITE_STORE ".", seeding->role.seeding, NULL);
    const char *folder = *seeding->role.seeding && !exists(SITE_STORE) ? aside : SITE_STORE;
    if (!exists(folder))
        return (struct old_store){0};
    g_autoptr(GError) error = NULL;
    struct store *store = store_prepare(folder, false, panic_for_old, seeding, &error);
    if (!store)
        panic_for_old(error->message, seeding);
    struct old_store old = {g_strdup(folder), .has_own_writes = recovery_has_kept_writes(store)};
    old.is_unstarted = recovery_is_restored(store);
    if (recovery_position(store))
        old.position = *recovery_position(store);
    store_discard(store);
    return old;
}

static bool has_work(const struct old_store *old)
{
    const struct position *at = &old->position;
    return old->folder && (!at->site || at->last_id > 0 || at->last_load > 0);
}

static bool has_its_journal(const struct seeding *seeding, const struct old_store *old)
{
    const char *folder = seeding->refdata->journal;
    struct position end;
    return old->folder && !old->has_own_writes && survey_newest(folder) == old->position.timeline &&
           scan_find_end(folder, old->position.timeline, &end, NULL) &&
           survey_has(folder, end.timeline, &old->position);
}

/* The primary is seeded only to get back what it has lost. */
static void check_holder(const struct seeding *seeding, const struct old_store *old)
{
    if (old->position.site == seeding->stream.last.site && has_its_journal(seeding, old))
        refuse_holder(seeding);
}

static struct store *open_scratch(const struct seeding *seeding, const char *original)
{
    g_autoptr(GError) error = NULL;
    const char *scratch = seeding->task->scratch;
    struct store *store = !original || copy_store(original, scratch, task_progress, &error)
                              ? store_prepare(scratch, false, task_panic, NULL, &error)
                              : NULL;
    if (!store)
        fail_for(seeding, error);
    return store;
}

static struct store *store_from_backup(const struct seeding *seeding)
{
    struct store *store = rebuild_open_backup(seeding->task);
    const struct position *at = recovery_position(store);
    const char *misfit = at ? find_misfit(seeding, *at) : "was made before its site had a journal";
    if (misfit)
        refuse(seeding, FAILURE_REFUSED,
               "cannot follow \"%s\" in the database %s from the backup %s, which %s. " NEW_BACKUP,
               seeding->stream.name, database_name(seeding->database), seeding->task->path, misfit);
    return store;
}

/* A store may be the only one with its work, which is then set aside only at a user's word. */
static struct store *store_from_start(const struct seeding *seeding, const struct old_store *old,
                                      const char *misfit)
{
    const struct stream *stream = &seeding->stream;
    bool is_superseded = old->position.site == stream->last.site &&
                         old->position.block <= stream->last.block &&
                         seeding->role.role == SITE_STANDBY;
    if (has_work(old) && ((!old->has_own_writes && !is_superseded) || stream->first.block > 0))
        refuse(seeding, FAILURE_REFUSED,
               "cannot follow \"%s\" in the database %s from this site's store, which %s. To set "
               "that store aside, make a backup on the primary, and run " FROM_BACKUP,
               stream->name, database_name(seeding->database), misfit);
    if (stream->first.block > 0)
        refuse(seeding, FAILURE_REFUSED,
               "the database %s does not have the journal of \"%s\" from its start. Make a backup "
               "on the primary, and run " FROM_BACKUP,
               database_name(seeding->database), stream->name);
    if (has_work(old))
        task_note(seeding->task, "the store that this site had %s", misfit);
    return open_scratch(seeding, NULL);
}

/* History is only for looking back, so a standby goes on without what cannot be copied. */
static void keep_history(const struct seeding *seeding, const char *from, struct position end)
{
    const char *own = seeding->refdata->journal;
    g_autoptr(GError) error = NULL;
    g_autofree char *aside = NULL;
    if (!from || end.block == 0 || survey_newest(own) > 0)
        return;
    if (!survey_has(from, end.timeline, &end))
        end.timeline = survey_newest(from);
    if (!survey_has(from, end.timeline, &end) ||
        transfer_copy(from, own, &end, task_progress, &aside, &error))
        return;
    task_note(seeding->task, "this site's journal begins now, since %s", error->message);
    transfer_set_aside(own, NULL, NULL);
}

static char *name_for_aside(const struct seeding *seeding)
{
    if (*seeding->role.seeding)
        return g_strdup(seeding->role.seeding);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *dated = g_date_time_format(now, "aside-%F-%H%M%S");
    for (unsigned number = 1;; number++) {
        g_autofree char *name =
            number == 1 ? g_strdup(dated) : g_strdup_printf("%s-%u", dated, number);
        g_autofree char *store = g_strconcat(SITE_STORE ".", name, NULL);
        g_autofree char *journal = g_build_filename(seeding->refdata->journal, name, NULL);
        if (!exists(store) && !exists(journal))
            return g_steal_pointer(&name);
    }
}

G_GNUC_NORETURN static void fail_half_way(const char *cause)
{
    task_fail(TASK_DAMAGED,
              "cannot finish making this site a standby: %s. Nothing is lost: put that right, and "
              "run the command again",
              cause);
}

static void tell_of_aside(struct task *task, const char *what, const char *folder)
{
    g_autofree char *path = g_canonicalize_filename(folder, NULL);
    g_autofree char *member = g_strconcat(what, "_aside", NULL);
    if (exists(path))
        member_add_text(task->result, member, path);
}

/* Each is set aside by renaming, on the disk that it is on. */
static void replace(struct seeding *seeding, struct store *store, bool keeps_old)
{
    g_autoptr(GError) error = NULL;
    const char *journal = seeding->refdata->journal;
    const struct position start =
        recovery_position(store) ? *recovery_position(store) : seeding->stream.first;
    g_autofree char *source_journal = recovery_folder(store);
    recovery_set_folder(store, journal);
    if (!recovery_seed(store, &start, &error))
        fail_for(seeding, error);
    store_discard(store);

    g_autofree char *name = name_for_aside(seeding);
    g_autofree char *store_aside = g_strconcat(SITE_STORE ".", name, NULL);
    g_autofree char *journal_aside = g_build_filename(journal, name, NULL);
    struct role_file role = role_new(SITE_STANDBY, seeding->stream.name);
    role.holder = seeding->stream.holder;
    g_strlcpy(role.seeding, name, sizeof role.seeding);
    keeps_old = keeps_old || survey_has_work(journal) || *seeding->role.seeding;
    task_block_signals();
    if (!role_write(&role, &error) ||
        !transfer_set_aside(journal, keeps_old ? journal_aside : NULL, &error))
        fail_half_way(error->message);
    if (keeps_old && exists(SITE_STORE) && !exists(store_aside) &&
        rename(SITE_STORE, store_aside) < 0)
        fail_half_way(g_strerror(errno));
    keep_history(seeding, journal_aside, start);
    keep_history(seeding, source_journal, start);
    rebuild_put_in_place(seeding->task);
    *role.seeding = '\0';
    if (!role_write(&role, &error))
        fail_half_way(error->message);
    if (seeding->role.is_alone)
        task_note(seeding->task, "the work that this site did alone is only in what is set aside");
    tell_of_aside(seeding->task, "store", store_aside);
    tell_of_aside(seeding->task, "journal", journal_aside);
}

static void seed_from_backup(struct seeding *seeding)
{
    struct store *store = store_from_backup(seeding);
    seeding->took_refdata = false;
    occupy(seeding);
    if (is_holder(seeding)) {
        const struct old_store old = look_at_old(seeding);
        check_holder(seeding, &old);
        g_free(old.folder);
    }
    replace(seeding, store, true);
}

/* The tables never have more than the database had. Only the journal may, so that is cut there. */
static void seed_without_backup(struct seeding *seeding, bool is_standby)
{
    occupy(seeding);
    const struct old_store old = look_at_old(seeding);
    g_autofree char *folder = old.folder;
    if (is_holder(seeding))
        check_holder(seeding, &old);
    const char *misfit = old.has_own_writes ? "was restored with a loss of work"
                                            : find_misfit(seeding, old.position);
    if (misfit) {
        bool keeps_old = has_work(&old) || (folder && !copy_is_only_a_store(folder));
        replace(seeding, store_from_start(seeding, &old, misfit), keeps_old);
    } else if (!is_standby || (!old.is_unstarted && !has_its_journal(seeding, &old))) {
        replace(seeding, open_scratch(seeding, folder), true);
    }
}

void seed_standby(struct task *task)
{
    g_autoptr(GError) error = NULL;
    struct seeding seeding = {.task = task};
    read_settings(&seeding);
    bool is_standby = !task->path && seeding.is_member && seeding.role.role == SITE_STANDBY &&
                      !*seeding.role.seeding && exists(SITE_STORE);
    /* One that runs, or cannot ask its database, says for itself what is wrong. */
    bool is_left_alone = is_standby && survey_is_live(seeding.refdata->journal);
    if (!is_left_alone && !read_stream(&seeding, &error) &&
        !(is_left_alone = is_standby && is_outage(error)))
        fail_for(&seeding, error);
    if (task->path)
        seed_from_backup(&seeding);
    else if (!is_left_alone)
        seed_without_backup(&seeding, is_standby);
    database_close(seeding.database);
    refdata_free(seeding.refdata);
}
