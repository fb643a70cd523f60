/*
 * The subsystem's part in the tasks of txnmon-maintenance. What these operations begin lasts as
 * long as their connection: each replies, and then stays among the waiting calls to own it.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "monitors/common/unfinished_copies.h"
#include "monitors/common/variables.h"
#include "monitors/subsystem/requests/topics.h"
#include "monitors/subsystem/retention/journal_keeper.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/text.h"
#include "txnlib/store/journal/journal.h"
#include "txnlib/system/installation.h"

enum {
    DAMAGED_STATUS = 5 /* a task's exit status */
};

static bool stay(struct call *call)
{
    (void)call;
    return false;
}

static bool reply_and_stay(struct call *call, void *state, GDestroyNotify free_state)
{
    call_send_reply(call);
    call->state = state;
    call->free_state = free_state;
    call->step = stay;
    return false;
}

bool maintenance_is_under_way(const struct server *server)
{
    for (const GList *link = server->calls.head; link; link = link->next)
        if (((struct call *)link->data)->step == stay)
            return true;
    return false;
}

/* What an earlier call of this connection owns, known by how it is freed. */
static void *find_state(const struct call *call, GDestroyNotify free_state)
{
    for (const GList *link = call->connection->server->calls.head; link; link = link->next) {
        const struct call *other = link->data;
        if (other->connection == call->connection && other->free_state == free_state)
            return other->state;
    }
    return NULL;
}

static void let_logs_go(void *store)
{
    store_keep_logs(store, false);
}

bool maintenance_keep_logs(struct call *call)
{
    bool already = find_state(call, let_logs_go) != NULL;
    member_add_flag(call->reply, "already", already);
    if (already) {
        const struct refdata *refdata = call->site->refdata;
        member_add_text(call->reply, "refdata", refdata->text->str);
        member_add_count(call->reply, "keep_backups", refdata->end_of_day.keep_backups);
        member_add_text(call->reply, "nightly_folder",
                        subsystem_of(call)->end_of_day->runner.folder);
        return true;
    }
    site_commit(call->site);
    store_keep_logs(call->site->store, true);
    return reply_and_stay(call, call->site->store, let_logs_go);
}

bool maintenance_keep_journal(struct call *call)
{
    struct journal *journal = store_journal(call->site->store);
    g_autoptr(GError) error = NULL;
    site_commit(call->site);
    /* A backup can be rolled forward only if the file that has its position can be read. */
    if (member_flag(call->request, "backup") && !journal_has_uncommitted(journal) &&
        !journal_leave_damage(journal, &error))
        log_event(call->site->log, LOG_SUBSYSTEM, 0,
                  "%s. The journal goes on in a new file; see \"txnmon verify\"", error->message);
    member_add_text(call->reply, "folder", journal_folder(journal));
    return reply_and_stay(call, journal_keeper_hold(subsystem_of(call)->journal_keeper),
                          journal_keeper_release);
}

bool maintenance_note_backup(struct call *call)
{
    if (!find_state(call, journal_keeper_release))
        return call_refuse(call, TXNMON_REFUSED, "the subsystem was restarted during the backup");
    journal_keeper_note_backup(subsystem_of(call)->journal_keeper,
                               member_count(call->request, "block"));
    return true;
}

/* A backup is written with the owner's rights, so an operator gets one folder to name it in. */
static bool may_name(const struct call *call, const char *path)
{
    g_autofree char *folder = g_strconcat(call->site->path, "/" SITE_BACKUPS "/", NULL);
    return connection_role(call->connection) == ROLE_OWNER ||
           g_strcmp0(path, subsystem_of(call)->end_of_day->runner.folder) == 0 ||
           (g_str_has_prefix(path, folder) && text_is_name(path + strlen(folder)) &&
            path[strlen(folder)] != '.' && !g_file_test(path, G_FILE_TEST_IS_SYMLINK));
}

struct begun_task {
    const char *name;
    char *folder; /* of a backup, or NULL */
    GPid process;
    int reports;
    bool concluded; /* its ending is in the log */
};

static void close_reports(void *task)
{
    close(((struct begun_task *)task)->reports);
    g_free(((struct begun_task *)task)->folder);
    g_free(task);
}

static bool begin_task(struct call *call, const char *name, const char *path)
{
    g_autofree char *program = installation_path(PKGLIBEXECDIR, "txnmon-maintenance");
    const char *words[] = {program, call->site->path, name, path, NULL};
    g_autoptr(GError) error = NULL;
    struct begun_task task = {.name = name};
    if (find_state(call, close_reports))
        return call_refuse(call, TXNMON_REFUSED, "this connection has had its task");
    if (!g_spawn_async_with_pipes(NULL, (char **)words, NULL,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN |
                                      G_SPAWN_CLOEXEC_PIPES | G_SPAWN_STDOUT_TO_DEV_NULL,
                                  NULL, NULL, &task.process, NULL, NULL, &task.reports, &error))
        return call_refuse(call, TXNMON_REFUSED, "cannot begin the %s: %s", name, error->message);
    task.folder = g_strdup(path);
    fcntl(task.reports, F_SETFL, O_NONBLOCK);
    log_event(call->site->log, LOG_SUBSYSTEM, 0, "%s%s%s, as asked by %s", name, path ? " to " : "",
              path ? path : "", call->connection->user);
    return reply_and_stay(call, g_memdup2(&task, sizeof task), close_reports);
}

bool maintenance_backup(struct call *call)
{
    const char *path = member_text(call->request, "folder");
    if (!path || !g_path_is_absolute(path))
        return call_refuse(call, TXNMON_INVALID, "a backup needs the whole path of its folder");
    if (!may_name(call, path))
        return call_refuse(call, TXNMON_REFUSED,
                           "only the site's owner may choose where a backup goes. Name %s/%s/NAME",
                           call->site->path, SITE_BACKUPS);
    return begin_task(call, "backup", path);
}

bool maintenance_verify(struct call *call)
{
    return begin_task(call, "verify", NULL);
}

static void note_ending(struct subsystem *subsystem, struct begun_task *task, const char *reports,
                        bool ended)
{
    struct log *log = subsystem->site->log;
    g_auto(GStrv) lines = g_strsplit(reports, "\n", -1);
    for (char **line = lines; *line && !task->concluded; line++) {
        g_autoptr(json_object) report = json_tokener_parse(*line);
        const char *cause = member_text(report, "error");
        task->concluded = cause || member_object(report, "result");
        if (task->concluded)
            log_event(log, LOG_SUBSYSTEM, 0, "%s %s%s", task->name, cause ? "failed: " : "done",
                      cause ? cause : "");
        if (task->concluded && g_str_equal(task->name, "verify") &&
            (!cause || member_count(report, "status") == DAMAGED_STATUS))
            site_set_local_variable(subsystem->site, VERIFY_FAULT_VARIABLE, cause);
        if (member_flag(member_object(report, "result"), "another_disk"))
            site_set_local_number(subsystem->site, BACKUPS_ELSEWHERE_VARIABLE, clock_wall());
    }
    if (ended && !task->concluded) {
        log_event(log, LOG_SUBSYSTEM, 0, "%s ended before it was done", task->name);
        unfinished_tidy_scratch();
        if (task->folder)
            unfinished_tidy_backup(task->folder);
    }
    task->concluded |= ended;
}

bool maintenance_read_reports(struct call *call)
{
    struct begun_task *task = find_state(call, close_reports);
    if (!task)
        return call_refuse(call, TXNMON_OUTCOME_UNKNOWN,
                           "the subsystem stopped before the task was done. Try again");
    char text[16 * KIB];
    ssize_t size = read(task->reports, text, sizeof text - 1);
    bool is_silent = size < 0 && errno == EAGAIN;
    /* Its pipe is open, so the process id is still the task's. */
    if (is_silent && member_flag(call->request, "stop"))
        kill(task->process, SIGTERM);
    member_add_flag(call->reply, "ended", size <= 0 && !is_silent);
    text[MAX(size, 0)] = '\0';
    note_ending(subsystem_of(call), task, text, size == 0);
    member_add_text(call->reply, "text", text);
    return true;
}
