#include "monitors/maintenance/rebuild.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "monitors/common/site_lock.h"
#include "monitors/common/variables.h"
#include "monitors/maintenance/roll_forward.h"
#include "monitors/maintenance/typed_files.h"
#include "monitors/replication/role.h"
#include "refdata/categories/site.h"
#include "refdata/settings/refdata.h"
#include "txnlib/client/internal.h"
#include "txnlib/store/archive/import.h"
#include "txnlib/store/archive/manifest.h"
#include "txnlib/store/archive/verify.h"
#include "txnlib/store/engine/copy.h"
#include "txnlib/store/journal/owner.h"
#include "txnlib/store/journal/survey.h"
#include "txnlib/store/journal/transfer.h"
#include "txnlib/store/ledger/business_days.h"
#include "txnlib/store/ledger/recovery.h"
#include "txnlib/store/tables/backlog.h"
#include "txnlib/store/tables/loads.h"
#include "txnlib/system/site.h"

static struct store *open_store(const char *folder)
{
    g_autoptr(GError) error = NULL;
    struct store *store = store_open(folder, task_panic, NULL, &error);
    if (!store)
        task_fail(FAILURE_REFUSED, "%s", error->message);
    return store;
}

/* Asked first, so that a subsystem with work is not made to leave for nothing. */
static bool subsystem_has_accepted_work(const char *site)
{
    txnmon_client *client = txnmon_client_new(site);
    const char *reply;
    g_autoptr(json_object) status = NULL;
    if (client && client_inquire(client, "{\"op\":\"status\"}", 1000, &reply) == TXNMON_OK)
        status = json_tokener_parse(reply);
    txnmon_client_free(client);
    return member_count(status, "accepted") > 0;
}

/* Such as the one that a mere `txnmon status` makes. */
static bool site_store_is_unused(void)
{
    struct store *store =
        copy_is_only_a_store(SITE_STORE) ? store_open(SITE_STORE, task_panic, NULL, NULL) : NULL;
    static const char *const NO_WORK[] = {PROMISED_FILES_VARIABLE,
                                          ROUTING_VARIABLE_PREFIX,
                                          DEFINITION_VARIABLE_PREFIX,
                                          BUSINESS_VARIABLE_PREFIX,
                                          BACKUP_BLOCK_VARIABLE,
                                          BACKUP_AT_VARIABLE,
                                          NULL};
    bool unused = store && store_is_unused(store, NO_WORK);
    store_close(store);
    return unused;
}

/* Its start refuses to leave the database's work behind, and this says so sooner. */
static void tell_of_database(struct task *task)
{
    g_autoptr(GPtrArray) mistakes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Refdata) refdata = refdata_read(task->site, mistakes);
    if (refdata && refdata->replication.name)
        task_note(task,
                  "the database may have later work of \"%s\". To get it, run \"txnmon start "
                  "--standby --from BACKUP\", and then \"txnmon takeover\". %s",
                  refdata->replication.name,
                  access(SITE_ROLE, F_OK) == 0
                      ? "To give it up, stop each standby, and run \"txnmon takeover --alone\""
                      : "For a trial, remove \"replication\" from " SITE_REFDATA);
}

/* No subsystem can start, and make or use a store, until this process ends. */
static void occupy_empty_site(const struct task *task)
{
    g_autoptr(GError) error = NULL;
    struct role_file role;
    if (access(SITE_STORE, F_OK) == 0 && role_read(&role, NULL) && role.exists &&
        role.role == SITE_STANDBY)
        task_fail(
            FAILURE_REFUSED,
            "%s is a standby, and only looks. The primary of \"%s\" is %s. Name a new site "
            "with --site, or seed this one anew with \"txnmon start --standby --from BACKUP\"",
            task->site, role.name, role.holder.name);
    struct site_lock lock = {0};
    /* A subsystem that was started on demand may still hold a store that was moved aside. */
    bool used = access(SITE_STORE, F_OK) == 0 && subsystem_has_accepted_work(task->site);
    if (!used && site_lock_take(&lock, task->site, true, &error) != SITE_LOCK_TAKEN)
        task_fail(FAILURE_REFUSED, "%s", error->message);
    g_free(lock.identity);
    if (used || (access(SITE_STORE, F_OK) == 0 && !site_store_is_unused()))
        task_fail(FAILURE_REFUSED,
                  "%s has a store, which is never overwritten. Name a new site with --site, or run "
                  "\"txnmon stop\" and move its folder \"" SITE_STORE "\" aside",
                  task->site);
}

static void check(struct task *task, struct store *store)
{
    uint64_t transactions;
    g_autofree char *fault = verify_tables(store, task_progress, &transactions);
    fault = fault ? fault : typed_files_verify(store);
    if (fault)
        task_fail(FAILURE_INVALID, "%s: %s", task->path ? task->path : task->journal, fault);
    member_add_count(task->result, "transactions", transactions);
    member_add_count(task->result, "last_id", store_totals(store)->last_id);
}

/* A store with no position would be taken for one of format 1. */
static void close_restored(struct store *store)
{
    store_commit(store);
    recovery_give_position(store, store_totals(store)->last_id, loads_last(store), true);
    store_close(store);
}

void rebuild_put_in_place(const struct task *task)
{
    int site = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    unsigned way = access(SITE_STORE, F_OK) == 0 ? RENAME_EXCHANGE : 0;
    if (site < 0 || renameat2(site, task->scratch, site, SITE_STORE, way) < 0 || fsync(site) < 0)
        task_fail(TASK_DAMAGED, "cannot put the store in %s: %s", task->site, g_strerror(errno));
    close(site);
}

void rebuild_take_refdata(struct task *task)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_build_filename(task->path, SITE_REFDATA, NULL);
    g_autofree char *saved = NULL;
    g_autofree char *present = NULL;
    bool absent = access(SITE_REFDATA, F_OK) < 0;
    size_t size;
    if (!g_file_get_contents(path, &saved, &size, &error) ||
        !(absent ? g_file_set_contents_full(
                       SITE_REFDATA, saved, (gssize)size,
                       G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, &error)
                 : g_file_get_contents(SITE_REFDATA, &present, NULL, &error)))
        task_fail(FAILURE_REFUSED, "%s", error->message);
    g_autoptr(GPtrArray) mistakes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Refdata) refdata = refdata_read(task->site, mistakes);
    member_add_flag(task->result, "refdata_differs",
                    present && strcmp(present, saved) != 0 &&
                        (!refdata || strcmp(refdata->text->str, saved) != 0));
}

/* A new site lacks its handlers, so its reference data may not be readable yet. */
static char *own_journal(const struct task *task, struct store *store)
{
    g_autoptr(GPtrArray) mistakes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Refdata) refdata = refdata_read(task->site, mistakes);
    char *folder = refdata ? g_strdup(refdata->journal) : recovery_folder(store);
    return folder ? folder : g_strdup(SITE_JOURNAL);
}

static bool was_passed(const struct task *task, const char *own, const struct position *end)
{
    struct segment_header header = {0};
    survey_header(task->journal, end->timeline, &header);
    return survey_has_later(own, end) || survey_has_later(task->journal, end) ||
           owner_last_timeline(task->journal, end->site) > MAX(end->time, header.begun_at);
}

/* If both name one journal, this site may yet replace the other, and its first start decides. */
static bool is_trial(const struct task *task, const char *own)
{
    return !owner_check(task->journal, SITE_STORE, NULL) && owner_check(own, SITE_STORE, NULL);
}

/* Why the lost site may have worked on after `end`; or NULL if it cannot have. */
static const char *cause_of_loss(const struct task *task, const char *own, bool was_live,
                                 const struct position *end)
{
    if (task->until)
        return "until";
    if (was_live || survey_is_live(task->journal))
        return "live";
    if (!owner_wrote_here(task->journal))
        return "copy";
    if (was_passed(task, own, end))
        return "passed";
    return is_trial(task, own) ? "trial" : NULL;
}

static bool is_readable_to(const char *folder, const struct position *end)
{
    struct position start;
    return !transfer_is_pending(folder) && scan_find_start(folder, end, &start, NULL) &&
           start.block < end->block && survey_has(folder, end->timeline, end) &&
           survey_read_on(folder, end->timeline, &start, NULL).block >= end->block;
}

/* What cannot be copied now is left to the first start, which looks where the store tells it. */
static void keep_history(struct task *task, struct store *store, const char *own,
                         const struct position *end)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *aside = NULL;
    g_autofree char *real = realpath(own, NULL);
    bool is_kept = owner_check(own, SITE_STORE, &error) &&
                   (g_strcmp0(real, task->journal) == 0 || is_readable_to(own, end) ||
                    (transfer_copy(task->journal, own, end, task_progress, &aside, &error) &&
                     transfer_finish(own, &error)));
    recovery_set_folder(store, is_kept ? own : task->journal);
    if (aside)
        task_note(task, "the journal that this site had is now in %s", aside);
    if (!is_kept)
        task_note(task, "before the site can start: %s. Its first start copies its history from %s",
                  error->message, task->journal);
}

static void tell_of_waiting_work(struct task *task, struct store *store)
{
    uint64_t count = backlog_total(store);
    member_add_count(task->result, "unfinished", count);
    if (task->until && count > 0)
        task_note(
            task,
            "%" PRIu64 " %s unfinished at that time, and may run at the next start. If the "
            "mistake may be there, first use \"txnmon list --state waiting\" and \"txnmon skip\"",
            count, count == 1 ? "transaction was" : "transactions were");
}

/* A stop alone is a commit, but no work. */
static void tell_of_later_work(struct task *task, struct store *store, const char *own)
{
    const struct position *backup = recovery_position(store);
    uint32_t newest = survey_newest(own);
    struct position end;
    if (!backup || !survey_has_later(own, backup) ||
        (scan_find_end(own, newest, &end, NULL) && end.last_id == backup->last_id &&
         end.entry == backup->entry && backlog_total(store) == 0))
        return;
    g_autofree char *folder = g_canonicalize_filename(own, NULL);
    task_note(task,
              "the site's journal has later work, which is not in this store. To get it, move "
              "\"" SITE_STORE
              "\" aside before any other command, and restore again with --journal %s",
              folder);
}

struct store *rebuild_open_backup(const struct task *task)
{
    g_autoptr(GError) error = NULL;
    if (task->path) {
        g_autofree char *data = g_build_filename(task->path, MANIFEST_DATA, NULL);
        if (!manifest_check(task->path, task_progress, &error))
            task_fail(FAILURE_INVALID, "%s", error->message);
        if (!copy_store(data, task->scratch, task_progress, &error))
            task_fail(FAILURE_REFUSED, "%s", error->message);
    }
    struct store *store = store_prepare(task->scratch, false, task_panic, NULL, &error);
    if (!store)
        task_fail(FAILURE_REFUSED, "%s", error->message);
    return store;
}

void rebuild_restore(struct task *task)
{
    g_autoptr(GError) error = NULL;
    occupy_empty_site(task);
    struct store *store = rebuild_open_backup(task);
    g_autofree char *own = own_journal(task, store);
    struct position end = {0};
    const struct position backup = recovery_position(store) ? *recovery_position(store) : end;
    const char *loss = "backup";
    if (task->journal) {
        bool was_live = survey_is_live(task->journal);
        end = roll_forward(task, store);
        loss = cause_of_loss(task, own, was_live, &end);
        member_add_time(task->result, "rolled_forward_to", end.time);
        member_add_count(task->result, "last_kept_id", end.last_id);
        member_add_count(task->result, "last_kept_load", end.last_load);
    }
    member_add_text(task->result, "loss", loss);
    if (g_strcmp0(loss, "trial") == 0)
        task_note(task, "if this site is to replace that one, move the folder \"" SITE_STORE
                        "\" of each aside and restore again. Then nothing is lost");
    recovery_keep_writes(store);
    if (!(store = store_complete(store, loss != NULL, &error)))
        task_fail(FAILURE_REFUSED, "%s", error->message);
    if (loss) {
        store_set_variable(store, RUNNING_VARIABLE, NULL); /* its first start follows no crash */
        store_set_variable(store, ALERTS_VARIABLE, NULL);
        store_set_variable(store, END_OF_DAY_VARIABLE, NULL); /* each night's own backup has one */
    }
    /* No backup holds the note of its own success. */
    if (loss && backup.block > (uint64_t)store_number(store, BACKUP_BLOCK_VARIABLE)) {
        store_set_number(store, BACKUP_BLOCK_VARIABLE, (int64_t)backup.block);
        store_set_number(store, BACKUP_AT_VARIABLE, backup.time);
    }
    tell_of_waiting_work(task, store);
    if (!task->journal)
        tell_of_later_work(task, store, own);
    check(task, store);
    store_commit(store);
    if (task->journal)
        keep_history(task, store, own, &end);
    close_restored(store);
    task_block_signals();
    if (task->path)
        rebuild_take_refdata(task);
    else if (access(SITE_REFDATA, F_OK) < 0)
        task_note(task, "the journal has no " SITE_REFDATA ": put the site's in %s", task->site);
    if (loss)
        tell_of_database(task);
    rebuild_put_in_place(task);
}

void rebuild_import(struct task *task)
{
    g_autoptr(GError) error = NULL;
    occupy_empty_site(task);
    struct store *store = open_store(task->scratch);
    if (!import_store(store, stdin, task->path, task_progress, &error))
        task_fail(FAILURE_INVALID, "%s", error->message);
    check(task, store);
    close_restored(store);
    tell_of_database(task);
    task_block_signals();
    rebuild_put_in_place(task);
}
