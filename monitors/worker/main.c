/* txnmon-worker: opens one program, and runs the transactions of each claim through it. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "monitors/worker/coprocess.h"
#include "monitors/worker/message.h"
#include "monitors/worker/worker.h"
#include "txnlib/system/about.h"
#include "txnlib/system/installation.h"
#include "txnlib/wire/control.h"
#include "txnlib/wire/writer.h"

static const struct handler_kind *const KINDS[] = {
    [PROGRAM_MODULE] = &MODULE_KIND,
    [PROGRAM_COPROCESS] = &COPROCESS_KIND,
    [PROGRAM_COMMAND] = &COMMAND_KIND,
};

static void tell_unavailable(struct worker *worker, const GError *error)
{
    g_autoptr(GString) cause = g_string_new("");
    message_set(cause, message_bytes(error->message));
    writer_text(channel_begin(worker->channel, FRAME_UNAVAILABLE), cause->str);
    channel_send(worker->channel);
}

static void apply_environment(const struct program *program)
{
    g_autofree char *extension = installation_path(PKGLIBDIR, "extension");
    if (program->kind == PROGRAM_COPROCESS)
        g_setenv("TXNMON_EXTENSION", extension, TRUE);
    for (GStrv each = program->environment; *each; each++) {
        g_auto(GStrv) parts = g_strsplit(*each, "=", 2);
        if (parts[0] && parts[1])
            g_setenv(parts[0], parts[1], TRUE);
    }
    /* This lets a handler import the Python module, whatever the prefix. */
    g_autofree char *path = installation_python_path(g_getenv("PYTHONPATH"));
    g_setenv("PYTHONPATH", path, TRUE);
}

/* Serves until the end of the input. False if the program proved unavailable. */
static bool host(struct worker *worker)
{
    const char *fault = worker_open(worker, AT_FDCWD);
    if (fault)
        channel_abandon(fault);
    const struct program *program = worker->program;
    if (program->in_place) {
        dup2(WORKER_TRIAL_OUTPUT, STDOUT_FILENO);
        dup2(WORKER_TRIAL_OUTPUT, STDERR_FILENO);
        close(WORKER_TRIAL_OUTPUT);
    }
    if (program->kind != PROGRAM_COPROCESS)
        close(WORKER_RESULT_BUFFER);
    apply_environment(program);
    g_autoptr(GError) error = NULL;
    worker->kind = KINDS[program->kind];
    worker->handler = worker->kind->open(program, &error);
    if (!worker->handler) {
        tell_unavailable(worker, error);
        return false;
    }
    if (program->kind == PROGRAM_COPROCESS)
        coprocess_offer(worker->handler, worker);
    worker_tell(worker, FRAME_OPENED);

    while (channel_receive(worker->channel, FRAME_CLAIM, &worker->received)) {
        if (!worker_run_claim(worker, &error)) {
            tell_unavailable(worker, error);
            break;
        }
    }
    worker->kind->close(worker->handler);
    return !error;
}

static bool open_and_close(const struct program *program, GError **error)
{
    const struct handler_kind *kind = KINDS[program->kind];
    if (program->kind == PROGRAM_COMMAND) {
        g_autofree char *path = g_find_program_in_path(program->arguments[0]);
        if (!path)
            g_set_error(error, HANDLER_ERROR, 0, "%s is not an executable file",
                        program->arguments[0]);
        return path != NULL;
    }
    void *handler = kind->open(program, error);
    if (!handler)
        return false;
    bool opened = program->kind != PROGRAM_COPROCESS || coprocess_check(handler, error);
    kind->close(handler);
    return opened;
}

/* For `txnmon reopen`: finds out whether the program on the standard input can be opened. */
static int check_program(void)
{
    g_autoptr(json_object) object = json_object_from_fd(STDIN_FILENO);
    g_autoptr(Program) program = program_from_json(object);
    if (!program)
        channel_abandon("the subsystem sent a program that cannot be read");
    apply_environment(program);
    g_autoptr(GError) error = NULL;
    if (open_and_close(program, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", error->message);
    return EXIT_FAILURE;
}

/* Unlike SIG_IGN, a handler is not passed on to the programs that a module or the worker runs. */
static void survive_signal(G_GNUC_UNUSED int number)
{
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--check") == 0)
        return check_program();
    struct worker worker = {.result_buffer =
                                argc == 2 ? result_buffer_map(WORKER_RESULT_BUFFER) : NULL};
    if (!worker.result_buffer) {
        if (about_answer(argc, argv, "txnmon-worker", "Runs the handler of one program."))
            return EXIT_SUCCESS;
        fputs("txnmon-worker: only a monitor runs this program; use txnmon initiate\n", stderr);
        return 2;
    }
    fcntl(WORKER_RESULT_BUFFER, F_SETFD, FD_CLOEXEC);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = survive_signal, .sa_flags = SA_RESTART},
              NULL);
    worker.channel = channel_open(WORKER_CHANNEL, NULL);

    bool available = !channel_receive(worker.channel, FRAME_OPEN, &worker.opening) || host(&worker);
    worker_release(&worker);
    return available ? EXIT_SUCCESS : EXIT_FAILURE;
}
