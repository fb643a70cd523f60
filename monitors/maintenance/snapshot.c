#include "monitors/maintenance/snapshot.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "monitors/common/variables.h"
#include "monitors/maintenance/backups.h"
#include "monitors/maintenance/typed_files.h"
#include "txnlib/client/internal.h"
#include "txnlib/store/archive/export.h"
#include "txnlib/store/archive/manifest.h"
#include "txnlib/store/archive/verify.h"
#include "txnlib/store/archive/verify_journal.h"
#include "txnlib/store/engine/copy.h"
#include "txnlib/store/engine/pages.h"
#include "txnlib/store/ledger/recovery.h"
#include "txnlib/store/ledger/reruns.h"
#include "txnlib/system/site.h"

#define KEEP_LOGS "{\"op\":\"keep_logs\"}"

static txnmon_client *new_client(const struct task *task)
{
    txnmon_client *client = txnmon_client_new(task->site);
    if (!client)
        task_fail(FAILURE_REFUSED, "out of memory");
    return client;
}

/* The reply is the caller's. */
static json_object *ask(txnmon_client *client, const char *request)
{
    const char *text;
    enum txnmon_status status = client_operate(client, request, &text);
    if (status != TXNMON_OK)
        task_fail(status == TXNMON_REFUSED || status == TXNMON_UNAVAILABLE ? FAILURE_REFUSED
                                                                           : TASK_DAMAGED,
                  "%s", txnmon_client_message(client));
    return json_tokener_parse(text);
}

/* `told` gets what the subsystem says of itself as the copy ends. */
static struct store *open_snapshot(const struct task *task, json_object **told)
{
    g_autoptr(GError) error = NULL;
    txnmon_client *client = new_client(task);
    json_object_put(ask(client, KEEP_LOGS));
    if (!copy_store(SITE_STORE, task->scratch, task_progress, &error))
        task_fail(FAILURE_REFUSED, "%s", error->message);
    *told = ask(client, KEEP_LOGS);
    if (!member_flag(*told, "already"))
        task_fail(TASK_DAMAGED,
                  "the subsystem was restarted while its store was copied. Try again");
    txnmon_client_free(client);

    struct store *store = store_open_copy(task->scratch, task_panic, NULL, &error);
    if (!store)
        task_fail(TASK_DAMAGED, "%s", error->message);
    member_add_count(task->result, "last_id", store_totals(store)->last_id);
    return store;
}

static void finish_loads(struct store *store)
{
    g_autoptr(GError) error = NULL;
    if (!store_finish_loads(store, &error))
        task_fail(TASK_DAMAGED, "%s", error->message);
}

static void verify_and_close(struct task *task, struct store *store)
{
    g_autoptr(GError) error = NULL;
    uint64_t transactions;
    g_autofree char *fault = verify_tables(store, task_progress, &transactions);
    fault = fault ? fault : typed_files_verify(store);
    if (fault)
        task_fail(TASK_DAMAGED, "the store is damaged: %s. " STORE_RESTORE_ADVICE, fault);
    store_close(store);
    if (!pages_verify(task->scratch, task_progress, &error))
        task_fail(TASK_DAMAGED, "%s", error->message);
    member_add_count(task->result, "transactions", transactions);
}

void snapshot_verify(struct task *task)
{
    g_autoptr(json_object) told = NULL;
    txnmon_client *holder = new_client(task);
    g_autoptr(json_object) journal = ask(holder, "{\"op\":\"keep_journal\"}");
    struct store *store = open_snapshot(task, &told);
    uint64_t changes = 0;
    g_autofree char *fault =
        verify_journal(store, member_text(journal, "folder"), task_progress, &changes);
    txnmon_client_free(holder);
    /* Damage to the store comes first, since the advice for the journal relies on the store. */
    finish_loads(store);
    verify_and_close(task, store);
    if (fault)
        task_fail(TASK_DAMAGED, "%s", fault);
    member_add_count(task->result, "changes", changes);
}

static bool is_on_another_disk(const char *folder)
{
    struct stat backup;
    struct stat store;
    return stat(folder, &backup) == 0 && stat(SITE_STORE, &store) == 0 &&
           backup.st_dev != store.st_dev;
}

void snapshot_backup(struct task *task)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) told = NULL;
    txnmon_client *holder = new_client(task);
    json_object_put(ask(holder, "{\"op\":\"keep_journal\",\"backup\":true}"));
    struct store *store = open_snapshot(task, &told);
    g_autofree char *note = g_strdup_printf("{\"op\":\"note_backup\",\"block\":%" PRIu64 "}",
                                            recovery_position(store)->block);
    const char *refdata = member_text(told, "refdata");
    bool is_nightly = g_strcmp0(member_text(told, "nightly_folder"), task->path) == 0;
    /* Neither a trial restore elsewhere nor a new store here may remove this one's backups. */
    g_autofree char *id = store_id(store);
    g_autofree char *owner = g_strconcat(id, " ", task->site, NULL);
    if (is_nightly && !backups_mark_night(task->path, owner, &error))
        task_fail(FAILURE_REFUSED, "%s", error->message);
    verify_and_close(task, store);
    task_block_signals();
    if (!manifest_write(task->path, (struct bytes){refdata, strlen(refdata)}, task_progress,
                        &error))
        task_fail(FAILURE_REFUSED, "%s", error->message);
    /* If the subsystem has gone, the backup is whole all the same, and the one before counts. */
    client_operate(holder, note, &(const char *){NULL});
    txnmon_client_free(holder);
    if (is_nightly)
        backups_prune_nights(task->path, owner, (unsigned)member_count(told, "keep_backups"));
    member_add_text(task->result, "folder", task->path);
    member_add_flag(task->result, "another_disk", is_on_another_disk(task->path));
}

void snapshot_export(struct task *task)
{
    /* The processes and the disks here are no part of the site elsewhere. */
    static const char *const omit[] = {RUNNING_VARIABLE,
                                       RERUNS_HANDLERS_VARIABLE,
                                       ALERTS_VARIABLE,
                                       END_OF_DAY_VARIABLE,
                                       MONITOR_VARIABLE_PREFIX,
                                       SERVICE_VARIABLE_PREFIX,
                                       VERSION_VARIABLE_PREFIX,
                                       BACKUPS_ELSEWHERE_VARIABLE,
                                       VERIFY_FAULT_VARIABLE,
                                       PROMISED_FILES_VARIABLE,
                                       BACKUP_BLOCK_VARIABLE,
                                       BACKUP_AT_VARIABLE,
                                       NULL};
    g_autoptr(json_object) told = NULL;
    struct store *store = open_snapshot(task, &told);
    finish_loads(store);
    uint64_t transactions;
    struct stat file;
    export_store(store, stdout, omit, task_progress, &transactions);
    if (fflush(stdout) != 0 || ferror(stdout) ||
        (fstat(STDOUT_FILENO, &file) == 0 && S_ISREG(file.st_mode) && fsync(STDOUT_FILENO) < 0))
        task_fail(TASK_DAMAGED, "cannot write the export: %s", g_strerror(errno));
    store_close(store);
    member_add_count(task->result, "transactions", transactions);
}
