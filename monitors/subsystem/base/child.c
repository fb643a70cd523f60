#include "monitors/subsystem/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "txnlib/model/limits.h"
#include "txnlib/system/installation.h"
#include "txnlib/system/lease.h"
#include "txnlib/system/mark.h"
#include "txnlib/system/process.h"
#include "txnlib/system/site.h"
#include "txnlib/wire/control.h"

/* A command that writes without end gets a pipeful this often, so it costs next to nothing. */
#define BETWEEN_READS (10 * MILLISECOND)

enum {
    PIPE_SIZE = 64 * KIB,
    LONGEST_TAIL = KIB,
};

struct side_command {
    struct site *site;
    pid_t pid; /* 0 once it has ended */
    uint64_t mark;
    bool timed_out;
    int64_t timeout;
    int64_t deadline;
    int64_t next_read;
    int output;
    int lifeline[2];
    GString *tail;
    char *failure;
};

GStrv child_environment(const struct site *site)
{
    GStrv environment = g_strdupv(site->children.environment);
    /* These are systemd's, for the subsystem alone. */
    environment = g_environ_unsetenv(environment, "NOTIFY_SOCKET");
    environment = g_environ_unsetenv(environment, "WATCHDOG_USEC");
    environment = g_environ_unsetenv(environment, "WATCHDOG_PID");
    environment = g_environ_setenv(environment, CONTROL_MARK_VARIABLE, site->lock.identity, TRUE);
    environment = g_environ_setenv(environment, SITE_VARIABLE, site->path, TRUE);
    return g_environ_setenv(environment, "PWD", site->path, TRUE);
}

void child_prepare(const struct site *site, int lifeline)
{
    if (lease_is_lost(site->lease)) /* the subsystem was paused, and has yet to notice */
        _exit(EXIT_FAILURE);
    setsid();
    process_arm_lifeline(lifeline);
    setrlimit(RLIMIT_NOFILE, &site->children.files);
    process_restore_signals();
}

static void read_output(void *context, uint32_t events)
{
    (void)events;
    struct side_command *command = context;
    struct site *site = command->site;
    if (command->output < 0)
        return;
    char data[PIPE_SIZE];
    ssize_t size = read(command->output, data, sizeof data);
    if (size == 0)
        loop_close(site->loop, &command->output);
    if (size <= 0)
        return;
    for (ssize_t i = MAX(size - LONGEST_TAIL, 0); i < size; i++)
        g_string_append_c(command->tail, data[i] ? data[i] : ' ');
    g_string_erase(command->tail, 0, MAX((gssize)command->tail->len - LONGEST_TAIL, 0));
    command->next_read = site->now + BETWEEN_READS;
    loop_set_events(site->loop, command->output, 0);
}

static void prepare_child(void *context)
{
    const struct side_command *command = context;
    child_prepare(command->site, command->lifeline[0]);
    mark_set(mark_of(command->site->lock.identity, getpid()));
}

/* A file in memory takes input of any size at once, whether or not the command reads it. */
static int open_input(const char *text)
{
    int file = memfd_create("input", MFD_CLOEXEC);
    if (file >= 0 && pwrite(file, text, strlen(text), 0) < 0) {
        close(file);
        return -1;
    }
    return file;
}

static void spawn(struct side_command *command, const struct side_command_request *request,
                  int input, int output)
{
    g_auto(GStrv) environment = child_environment(command->site);
    g_autofree char *python = installation_python_path(g_environ_getenv(environment, "PYTHONPATH"));
    environment = g_environ_setenv(environment, "PYTHONPATH", python, TRUE);
    for (const char *const *pair = request->variables; pair && *pair; pair += 2)
        environment = g_environ_setenv(environment, pair[0], pair[1], TRUE);
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, (const char *const *)request->arguments, (const char *const *)environment,
            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH_FROM_ENVP, prepare_child, command,
            input, output, output, command->lifeline, command->lifeline, 1, &command->pid, NULL,
            NULL, NULL, &error))
        command->failure = g_strconcat("cannot be run: ", error->message, NULL);
    else
        command->mark = mark_of(command->site->lock.identity, command->pid);
}

struct side_command *side_command_start(struct site *site,
                                        const struct side_command_request *request)
{
    struct side_command *command = g_new(struct side_command, 1);
    *command = (struct side_command){
        .site = site,
        .timeout = request->timeout,
        .deadline = site->now + request->timeout,
        .output = -1,
        .lifeline = {-1, -1},
        .tail = g_string_new(NULL),
    };
    g_queue_push_tail(&site->children.side_commands, command);

    int ends[2];
    int input = open_input(request->input);
    if (input < 0 || pipe2(command->lifeline, O_CLOEXEC) < 0 || pipe2(ends, O_CLOEXEC) < 0) {
        command->failure = g_strconcat("cannot be run: ", g_strerror(errno), NULL);
    } else {
        spawn(command, request, input, ends[1]);
        close(ends[1]);
        command->output = ends[0];
        fcntl(command->output, F_SETFL, O_NONBLOCK);
        loop_watch(site->loop, command->output, read_output, command);
    }
    loop_close(site->loop, &input);
    site_turn_by(site, 0);
    return command;
}

bool side_command_step(struct side_command *command)
{
    struct site *site = command->site;
    if (command->timed_out && mark_kill(command->mark)) {
        site_turn_by(site, site->now + BETWEEN_READS);
        return false;
    }
    if (!command->pid)
        return true;
    if (command->output >= 0 && site_reached(site, command->next_read))
        loop_set_events(site->loop, command->output, EPOLLIN);
    if (!command->failure && site_reached(site, command->deadline)) {
        kill(-command->pid, SIGKILL); /* it is not yet reaped, so the id is still its own */
        command->timed_out = true;
        command->failure = g_strdup_printf("was ended at its timeout of %.15g s",
                                           (double)command->timeout / SECOND);
    }
    return false;
}

static void note_exit(struct site *site, pid_t pid, int wait_status)
{
    for (GList *link = site->children.side_commands.head; link; link = link->next) {
        struct side_command *command = link->data;
        if (command->pid != pid)
            continue;
        command->pid = 0;
        fcntl(command->lifeline[0], F_SETFL, 0);
        read_output(command, 0);
        if (!command->failure && wait_status != 0)
            command->failure = g_strdup(process_fate(wait_status).text);
    }
}

void children_reap(struct site *site)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        note_exit(site, pid, status);
        site->children.on_end(site->children.context, pid, status);
    }
}

bool side_command_await(struct side_command *command, int64_t patience)
{
    for (int64_t end = clock_steady() + patience; command->pid && clock_steady() < end;) {
        int status;
        g_usleep(BETWEEN_READS);
        read_output(command, 0);
        if (waitpid(command->pid, &status, WNOHANG) > 0)
            note_exit(command->site, command->pid, status);
    }
    return !command->pid;
}

pid_t side_command_pid(const struct side_command *command)
{
    return command->pid;
}

const char *side_command_failure(const struct side_command *command)
{
    return command->failure;
}

const char *side_command_output(const struct side_command *command)
{
    return command->tail->str;
}

void side_command_free(struct side_command *command)
{
    struct site *site = command->site;
    if (command->pid) {
        kill(-command->pid, SIGKILL);
        mark_kill(command->mark);
    }
    g_queue_remove(&site->children.side_commands, command);
    loop_close(site->loop, &command->output);
    loop_close(site->loop, &command->lifeline[0]);
    loop_close(site->loop, &command->lifeline[1]);
    g_string_free(command->tail, TRUE);
    g_free(command->failure);
    g_free(command);
}
