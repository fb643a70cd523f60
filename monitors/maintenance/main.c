/* txnmon-maintenance: runs one task on a site's store. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "monitors/common/unfinished_copies.h"
#include "monitors/maintenance/backups.h"
#include "monitors/maintenance/rebuild.h"
#include "monitors/maintenance/seed.h"
#include "monitors/maintenance/snapshot.h"
#include "txnlib/store/engine/copy.h"
#include "txnlib/system/about.h"
#include "txnlib/system/mark.h"
#include "txnlib/system/process.h"

enum {
    NICENESS = 10
};

static const struct kind {
    const char *name;
    task_function *run;
    bool needs_path;
} kinds[] = {
    {"backup", snapshot_backup, true}, {"export", snapshot_export, false},
    {"import", rebuild_import, true},  {"restore", rebuild_restore, true},
    {"seeding", seed_standby, false},  {"verify", snapshot_verify, false},
};

/* Tasks take turns in one scratch folder, so each can clear what a power cut left of the last. */
static char *make_site_scratch(const char *site)
{
    mkdir(SITE_RUN, 0700);
    int run = open(SITE_RUN, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (run >= 0 && flock(run, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        task_progress("waiting for another task", 0, 0);
        g_usleep(10 * MILLISECOND);
    }
    task_block_signals();
    if (run >= 0)
        copy_remove(SITE_SCRATCH);
    if (run < 0 || mkdir(SITE_SCRATCH, 0700) < 0)
        task_fail(FAILURE_REFUSED, "cannot work in %s/" SITE_RUN ": %s. Run it as the site's owner",
                  site, g_strerror(errno));
    return g_strdup(SITE_SCRATCH);
}

static void work(const struct kind *kind, struct task *task)
{
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpriority(PRIO_PROCESS, 0, NICENESS);

    g_autoptr(json_object) line = json_object_new_object();
    task->result = member_add_object(line, "result");
    kind->run(task);
    task_report(line);
}

/* Passes on SIGTERM meanwhile. Both signals are blocked. */
static bool await_child(pid_t child, int *status)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    pid_t ended;
    while ((ended = waitpid(child, status, WNOHANG)) == 0)
        if (sigwaitinfo(&awaited, NULL) == SIGTERM)
            kill(child, SIGTERM);
    return ended == child;
}

/* Returns an exit status as a shell would. */
static int run(const char *name, struct task task)
{
    const char *path = task.path;
    const struct kind *kind = kinds;
    while (kind < kinds + G_N_ELEMENTS(kinds) - 1 && strcmp(kind->name, name) != 0)
        kind++;
    if (strcmp(kind->name, name) != 0 || (kind->needs_path && !path && !task.journal))
        task_fail(FAILURE_INVALID, "the task \"%s\" is unknown, or lacks its path", name);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    /* A backup is built where it is to stay, which may be another disk. */
    bool is_backup = kind->run == snapshot_backup && path;
    bool makes_folder = is_backup && access(path, F_OK) < 0;
    if (is_backup)
        task_block_signals();
    g_autofree char *scratch = is_backup ? backups_claim(path) : make_site_scratch(task.site);

    /*
     * A child does the work, and may end at any point. This process stays to tidy up:
     * only SIGKILL stops it since it made the scratch folder, and that ends the child too.
     */
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        task.scratch = scratch;
        work(kind, &task);
        return EXIT_SUCCESS;
    }
    int status = 0;
    bool exited = child > 0 && await_child(child, &status) && WIFEXITED(status);
    if (is_backup)
        unfinished_conclude_backup(path);
    else
        copy_remove(scratch);
    if (makes_folder)
        rmdir(path);
    if (WIFSIGNALED(status))
        return 128 + WTERMSIG(status);
    return exited ? WEXITSTATUS(status) : TASK_DAMAGED;
}

int main(int argc, char **argv)
{
    if (about_answer(argc, argv, "txnmon-maintenance", "Copies, checks or rebuilds a store."))
        return EXIT_SUCCESS;
    mark_set(0);
    closefrom(STDERR_FILENO + 1);
    if (!process_reserve_standard_descriptors())
        return FAILURE_UNREACHABLE;
    if (argc != 3 && argc != 4 && (argc != 6 || strcmp(argv[2], "restore") != 0))
        task_fail(FAILURE_INVALID,
                  "only txnmon runs this program, as SITE TASK [PATH [JOURNAL UNTIL]]");
    g_autofree char *site = realpath(argv[1], NULL);
    if (!site || chdir(site) < 0)
        task_fail(FAILURE_INVALID, "cannot enter the site %s: %s", argv[1], g_strerror(errno));
    setenv("PWD", site, 1); /* GLib resolves paths from it, and it may name a link */
    struct task task = {.site = site, .path = argv[3]};
    if (argc == 6) {
        task.path = *argv[3] ? argv[3] : NULL;
        task.journal = argv[4];
        task.until = g_ascii_strtoll(argv[5], NULL, 10);
    }
    return run(argv[2], task);
}
