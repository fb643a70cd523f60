#include "monitors/worker/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "monitors/worker/handler.h"
#include "txnlib/system/process.h"

enum {
    READ_SIZE = 64 * KIB,
    LONGEST_POLL = 1000, /* milliseconds; the end of an orphan does not wake the worker */
};

/* The kernel's word for a script's fault seldom names it. */
static const char *explain(const char *program, int cause)
{
    bool exists = g_file_test(program, G_FILE_TEST_IS_REGULAR);
    if (cause == ENOENT && !strchr(program, '/'))
        return exists ? "it is not on the PATH; put ./ before the name of a file in the site"
                      : "it is not on the PATH";
    if (cause == ENOENT && exists)
        return "the interpreter that its first line names is missing, or the file has Windows "
               "line ends";
    if (cause == ENOEXEC)
        return "it is not a program for this machine, nor a script that starts with a line such "
               "as #!/bin/sh (with no byte-order mark)";
    if (cause == EACCES && exists)
        return "permission denied; make it executable with chmod +x";
    return g_strerror(cause);
}

/* Returns 0 or an errno. */
static int spawn(struct child *child, char **arguments, char **environment, bool by_writes,
                 int third)
{
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    int flags = by_writes ? O_CLOEXEC | O_DIRECT : O_CLOEXEC;
    int cause = pipe2(input, O_CLOEXEC) < 0 || pipe2(output, flags) < 0 ? errno : 0;
    if (cause == 0) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
        if (third >= 0)
            posix_spawn_file_actions_adddup2(&actions, third, STDERR_FILENO + 1);
        cause = posix_spawnp(&child->pid, arguments[0], &actions, NULL, arguments, environment);
        posix_spawn_file_actions_destroy(&actions);
    }
    process_close(&output[1]);
    child->input_gauge = input[0];
    child->input_pipe = input[1];
    child->output_pipe = output[0];
    return cause;
}

struct child *child_start(char **arguments, char **environment, bool by_writes, int third,
                          GError **error)
{
    struct child *child = g_new(struct child, 1);
    *child = (struct child){.input = g_string_new(""),
                            .output = g_string_new(""),
                            .exit_watch = -1,
                            .also_watched = -1};
    int cause = spawn(child, arguments, environment, by_writes, third);
    if (cause != 0) {
        g_set_error(error, HANDLER_ERROR, cause, "cannot run %s: %s", arguments[0],
                    explain(arguments[0], cause));
        child->exited = true;
        child_free(child);
        return NULL;
    }
    /* It may have acted by now, so a fault from here on cannot be reported as "not begun". */
    child->exit_watch = (int)syscall(SYS_pidfd_open, child->pid, 0);
    if (child->exit_watch < 0 || fcntl(child->input_pipe, F_SETFL, O_NONBLOCK) < 0)
        channel_abandon(g_strerror(errno));
    return child;
}

void child_free(struct child *child)
{
    if (!child)
        return;
    child_kill(child);
    process_close(&child->input_pipe);
    process_close(&child->input_gauge);
    process_close(&child->output_pipe);
    process_close(&child->exit_watch);
    g_string_free(child->input, TRUE);
    g_string_free(child->output, TRUE);
    g_free(child);
}

static size_t pipe_content(int descriptor)
{
    int size = 0;
    ioctl(descriptor, FIONREAD, &size);
    return (size_t)size;
}

size_t child_taken(const struct child *child)
{
    return child->sent - pipe_content(child->input_gauge);
}

void child_end_input(struct child *child)
{
    g_string_truncate(child->input, 0);
    child->input_at = 0;
    process_close(&child->input_pipe);
}

static void send_input(struct child *child)
{
    GString *input = child->input;
    if (child->input_at < input->len) {
        ssize_t size =
            write(child->input_pipe, input->str + child->input_at, input->len - child->input_at);
        /* The gauge is a reader, so the only failure is a full pipe. */
        child->input_at += (size_t)MAX(size, 0);
        child->sent += (size_t)MAX(size, 0);
    }
    if (child->input_at == input->len) {
        g_string_truncate(input, 0);
        child->input_at = 0;
        if (child->input_ends)
            process_close(&child->input_pipe);
    }
}

static void receive_output(struct child *child, size_t most)
{
    size_t held = child->output->len;
    g_string_set_size(child->output, held + most);
    ssize_t size = read(child->output_pipe, child->output->str + held, most);
    if (size == 0 || (size < 0 && errno != EINTR))
        process_close(&child->output_pipe);
    g_string_truncate(child->output, held + (size_t)MAX(size, 0));
}

void child_take_output(struct child *child)
{
    size_t left = child->output_pipe >= 0 ? pipe_content(child->output_pipe) : 0;
    for (size_t end = child->output->len + left;
         child->output->len < end && child->output_pipe >= 0;)
        receive_output(child, MIN(end - child->output->len, READ_SIZE));
}

static void reap(struct child *child)
{
    while (waitpid(child->pid, &child->status, 0) < 0 && errno == EINTR)
        continue;
    child->exited = true;
    process_close(&child->exit_watch);
    child_take_output(child);
    if (!child->pipes_outlast)
        process_close(&child->output_pipe);
}

static void reap_orphans(struct child *child)
{
    int64_t now = clock_steady();
    if (now - child->reaped_at < SECOND)
        return;
    child->reaped_at = now;
    for (;;) {
        siginfo_t ended = {0};
        waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
        if (ended.si_pid == 0 || ended.si_pid == child->pid)
            return;
        waitpid(ended.si_pid, NULL, 0);
    }
}

/* Returns whether the input pipe has room, if `wants_room`. */
static bool await_progress(struct child *child, bool wants_room, int timeout)
{
    struct pollfd sources[] = {
        {.fd = child->exit_watch, .events = POLLIN},
        {.fd = child->output_pipe, .events = POLLIN},
        {.fd = wants_room ? child->input_pipe : -1, .events = POLLOUT},
        {.fd = child->also_watched, .events = POLLIN},
    };
    poll(sources, G_N_ELEMENTS(sources), timeout < 0 ? LONGEST_POLL : timeout);
    if (sources[0].revents)
        reap(child);
    else if (sources[1].revents)
        receive_output(child, READ_SIZE);
    reap_orphans(child);
    return sources[2].revents;
}

void child_exchange(struct child *child, int timeout)
{
    if (child->exited && !child->pipes_outlast)
        return;
    send_input(child);
    await_progress(child, child->input->len > 0, timeout);
}

void child_narrow_input(struct child *child)
{
    if (fcntl(child->input_pipe, F_SETPIPE_SZ, 1) < 0)
        channel_abandon(g_strerror(errno));
}

bool child_await_reading(struct child *child, char byte, size_t most)
{
    g_string_append_c(child->input, byte);
    send_input(child);
    bool has_read = false;
    while (!has_read && child->output_pipe >= 0 && child->output->len <= most)
        has_read = await_progress(child, true, -1);
    child_take_output(child);
    return has_read;
}

void child_kill(struct child *child)
{
    if (child->exited)
        return;
    kill(child->pid, SIGKILL);
    reap(child);
}
