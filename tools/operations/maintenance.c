#include "tools/operations/maintenance.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/operations/pages.h"
#include "txnlib/system/clock.h"
#include "txnlib/system/installation.h"
#include "txnlib/system/site.h"

enum {
    LOOK_MILLISECONDS = 100 /* between two calls of is_unwanted */
};

/* What a task has reported so far. */
struct reports {
    const struct maintenance_progress *progress;
    GString *unread;
    json_object *last;
    bool writes_file;
};

static void take_reports(struct reports *reports, const char *text)
{
    GString *unread = g_string_append(reports->unread, text);
    for (char *end; (end = strchr(unread->str, '\n'));
         g_string_erase(unread, 0, end + 1 - unread->str)) {
        *end = '\0';
        g_autoptr(json_object) line = json_tokener_parse(unread->str);
        const char *step = member_text(line, "step");
        if (step && reports->progress && reports->progress->tell)
            reports->progress->tell(step, member_count(line, "done"), member_count(line, "total"));
        if (!reports->last && (member_text(line, "error") || member_object(line, "result")))
            reports->last = g_steal_pointer(&line);
    }
}

static bool is_unwanted(const struct maintenance_progress *progress)
{
    return progress && progress->is_unwanted && progress->is_unwanted();
}

static const char *left_by(const char *task, bool writes_file)
{
    if (g_str_equal(task, "backup"))
        return "no backup was made, and its unfinished copy is removed";
    if (g_str_equal(task, "export"))
        return writes_file ? "the unfinished export is removed"
                           : "what was written is not a whole export, and cannot be imported";
    return g_str_equal(task, "verify") ? "the store was not checked to its end"
                                       : "nothing was put in the site's store";
}

/* Frees the reports. With an error already set, it adds none. */
static json_object *conclude(struct reports *reports, const char *task, GError **error)
{
    g_autoptr(json_object) last = reports->last;
    g_string_free(reports->unread, TRUE);
    if (error && *error)
        return NULL;
    if (member_text(last, "error"))
        failure_set(error, (enum failure)member_count(last, "status"), "%s",
                    member_text(last, "error"));
    else if (!last && is_unwanted(reports->progress))
        failure_set(error, FAILURE_REFUSED, "interrupted: %s", left_by(task, reports->writes_file));
    else if (!last)
        failure_set(error, FAILURE_UNREACHABLE, "the %s was ended before it was done", task);
    return json_object_get(member_object(last, "result"));
}

/* The subsystem runs it, with the owner's rights, for as long as the connection lasts. */
static json_object *run_there(const char *site, json_object *request,
                              const struct maintenance_progress *progress, GError **error)
{
    g_autoptr(Connection) connection = connection_new(site, error);
    g_autoptr(json_object) begun = connection ? connection_ask(connection, request, error) : NULL;
    if (!begun)
        return NULL;
    struct reports reports = {progress, .unread = g_string_new(NULL)};
    g_autoptr(json_object) inquiry = connection_request("reports");
    for (int64_t pause = 0;; connection_pause(&pause)) {
        member_add_flag(inquiry, "stop", is_unwanted(progress));
        g_autoptr(json_object) reply = connection_ask(connection, inquiry, error);
        if (!reply || member_flag(reply, "ended"))
            return conclude(&reports, member_text(request, "op"), error);
        take_reports(&reports, member_text(reply, "text"));
        /* The stop takes effect when no report is left to read. */
        if (is_unwanted(progress) && *member_text(reply, "text"))
            pause = 0;
    }
}

static void read_reports(struct reports *reports, GPid child, int pipe)
{
    for (;;) {
        if (is_unwanted(reports->progress))
            kill(child, SIGTERM);
        if (poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1, LOOK_MILLISECONDS) <= 0)
            continue;
        char text[4096];
        ssize_t size = read(pipe, text, sizeof text - 1);
        if (size <= 0)
            return;
        text[size] = '\0';
        take_reports(reports, text);
    }
}

/* This process runs it, with its own rights. An `in` or `out` of -1 is its own. */
static json_object *run_here(const char *site, const char *task, const char *const arguments[3],
                             int in, int out, const struct maintenance_progress *progress,
                             GError **error)
{
    g_autofree char *program = installation_path(PKGLIBEXECDIR, "txnmon-maintenance");
    const char *words[] = {program, site, task, arguments[0], arguments[1], arguments[2], NULL};
    g_autoptr(GError) cause = NULL;
    GSpawnFlags input = in < 0 ? G_SPAWN_CHILD_INHERITS_STDIN : G_SPAWN_DEFAULT;
    GPid child;
    int pipe;
    if (!g_spawn_async_with_pipes_and_fds(NULL, words, NULL, G_SPAWN_DO_NOT_REAP_CHILD | input,
                                          NULL, NULL, in, out, -1, NULL, NULL, 0, &child, NULL,
                                          NULL, &pipe, &cause)) {
        failure_set(error, FAILURE_UNREACHABLE, "cannot begin the %s: %s", task, cause->message);
        return NULL;
    }
    struct reports reports = {progress, g_string_new(NULL), .writes_file = out >= 0};
    read_reports(&reports, child, pipe);
    close(pipe);
    int status = 0;
    waitpid(child, &status, 0);
    /* It wrote in our place, and whoever read our output has gone. */
    if (WIFEXITED(status) && WEXITSTATUS(status) == 128 + SIGPIPE && !is_unwanted(progress))
        raise(SIGPIPE);
    return conclude(&reports, task, error);
}

/* As the kernel would resolve it, as far as it exists. */
static char *whole_path(const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        return real;
    g_autofree char *trimmed = g_strdup(path);
    for (size_t size = strlen(trimmed); size > 1 && trimmed[size - 1] == '/'; size--)
        trimmed[size - 1] = '\0';
    g_autofree char *parent = g_path_get_dirname(trimmed);
    g_autofree char *name = g_path_get_basename(trimmed);
    g_autofree char *start = strcmp(parent, trimmed) == 0 ? g_strdup("") : whole_path(parent);
    return g_build_filename(start, name, NULL);
}

json_object *maintenance_backup(const struct connection *connection, const char *folder,
                                const struct maintenance_progress *progress, GError **error)
{
    g_autofree char *path = whole_path(folder);
    g_autoptr(json_object) request = connection_request("backup");
    member_add_text(request, "folder", path);
    return run_there(connection->site, request, progress, error);
}

json_object *maintenance_verify(const struct connection *connection,
                                const struct maintenance_progress *progress, GError **error)
{
    g_autoptr(json_object) request = connection_request("verify");
    return run_there(connection->site, request, progress, error);
}

json_object *maintenance_export(struct connection *connection, const char *file,
                                const struct maintenance_progress *progress, GError **error)
{
    if (!connection_establish(connection, error))
        return NULL;
    int out = file ? open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (file && out < 0) {
        failure_set(error, FAILURE_REFUSED, "cannot make %s: %s. Name a new file", file,
                    g_strerror(errno));
        return NULL;
    }
    /* A file that the shell has just made for it is as private as one that it makes. */
    struct stat given;
    if (!file && fstat(STDOUT_FILENO, &given) == 0 && S_ISREG(given.st_mode) && given.st_size == 0)
        fchmod(STDOUT_FILENO, given.st_mode & S_IRWXU);
    json_object *result =
        run_here(connection->site, "export", (const char *[3]){"-"}, -1, out, progress, error);
    if (file)
        close(out);
    if (file && !result)
        unlink(file);
    return result;
}

/* Whoever owns the store owns the site, so root must not make one in another's folder. */
static bool check_owner(const char *site, GError **error)
{
    struct stat folder;
    return (stat(site, &folder) == 0 && folder.st_uid == geteuid()) ||
           failure_set(error, FAILURE_REFUSED, "only the owner of %s can give it a store", site);
}

json_object *maintenance_import(const struct connection *connection, const char *file,
                                const struct maintenance_progress *progress, GError **error)
{
    if (!check_owner(connection->site, error))
        return NULL;
    int in = file ? open(file, O_RDONLY | O_CLOEXEC) : -1;
    if (file && in < 0) {
        failure_set(error, FAILURE_INVALID, "cannot read %s: %s", file, g_strerror(errno));
        return NULL;
    }
    json_object *result =
        run_here(connection->site, "import", (const char *[3]){file ? file : "standard input"}, in,
                 -1, progress, error);
    if (file)
        close(in);
    return result;
}

/* "" for NULL. It gives NULL if that is not a folder. */
static char *whole_folder(const char *folder, const char *what, GError **error)
{
    g_autofree char *path = folder ? whole_path(folder) : g_strdup("");
    if (!folder || g_file_test(path, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&path);
    failure_set(error, FAILURE_INVALID, "%s is not %s: there is no such folder", path, what);
    return NULL;
}

static json_object *run_in_new_site(const char *site, const char *task,
                                    const char *const arguments[3],
                                    const struct maintenance_progress *progress, GError **error)
{
    site = site_choose(site);
    if (g_mkdir_with_parents(site, 0755) < 0) {
        failure_set(error, FAILURE_REFUSED, "cannot make %s: %s", site, g_strerror(errno));
        return NULL;
    }
    return check_owner(site, error) ? run_here(site, task, arguments, -1, -1, progress, error)
                                    : NULL;
}

json_object *maintenance_restore(const char *site, const struct restore_source *source,
                                 const struct maintenance_progress *progress, GError **error)
{
    g_autofree char *backup = whole_folder(source->backup, "a backup", error);
    g_autofree char *journal = backup ? whole_folder(source->journal, "a journal", error) : NULL;
    if (!journal)
        return NULL;
    g_autofree char *until = g_strdup_printf("%" G_GINT64_FORMAT, source->until);
    const char *const arguments[] = {backup, source->journal ? journal : NULL, until};
    return run_in_new_site(site, "restore", arguments, progress, error);
}

json_object *maintenance_seed(const char *site, const char *backup,
                              const struct maintenance_progress *progress, GError **error)
{
    g_autofree char *path = whole_folder(backup, "a backup", error);
    const char *const arguments[3] = {backup ? path : NULL};
    return path ? run_in_new_site(site, "seeding", arguments, progress, error) : NULL;
}

bool maintenance_purge(struct connection *connection, int64_t keep, bool compact,
                       struct purge_result *result, GError **error)
{
    *result = (struct purge_result){0};
    g_autoptr(json_object) request = connection_request("purge");
    if (keep != PURGE_BY_SETTING)
        member_add_seconds(request, "keep", keep);
    for (bool has_more = true; has_more;) {
        g_autoptr(json_object) reply = connection_ask(connection, request, error);
        if (!reply)
            return false;
        result->transactions += member_count(reply, "transactions");
        result->tokens += member_count(reply, "tokens");
        result->compacted = compact || member_flag(reply, "needs_room");
        const char *service = member_text(reply, "waits_for");
        g_strlcpy(result->waits_for, service ? service : "", sizeof result->waits_for);
        has_more = pages_advance(request, reply);
    }
    if (!result->compacted)
        return true;
    g_autoptr(json_object) reply = connection_ask_for(connection, "compact", error);
    return reply != NULL;
}
