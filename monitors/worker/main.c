/* txnmon-worker: opens one program, and runs the transactions of each claim through it. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "monitors/worker/handler.h"
#include "monitors/worker/message.h"
#include "txnlib/system/about.h"
#include "txnlib/system/attempt_slot.h"
#include "txnlib/system/clock.h"
#include "txnlib/system/installation.h"
#include "txnlib/system/lease.h"
#include "txnlib/wire/control.h"
#include "txnlib/wire/result_buffer.h"
#include "txnlib/wire/writer.h"

struct worker {
    struct channel *channel;
    struct result_buffer *result_buffer;
    struct attempt_cell *slot; /* NULL if it has none */
    struct lease *lease;       /* NULL without replication */
    struct view *view;
    struct attempt *attempt;
    const struct handler_kind *kind;
    void *handler;
    struct buffer received;
    struct buffer result;
};

static const struct handler_kind *const KINDS[] = {
    [PROGRAM_MODULE] = &MODULE_KIND,
    [PROGRAM_COPROCESS] = &COPROCESS_KIND,
    [PROGRAM_COMMAND] = &COMMAND_KIND,
};

static void tell(struct worker *worker, enum frame_kind kind)
{
    channel_begin(worker->channel, kind);
    channel_send(worker->channel);
}

static void tell_unavailable(struct worker *worker, const GError *error)
{
    g_autoptr(GString) cause = g_string_new("");
    message_set(cause, message_bytes(error->message));
    writer_text(channel_begin(worker->channel, FRAME_UNAVAILABLE), cause->str);
    channel_send(worker->channel);
}

static void post(struct worker *worker, const struct result *result)
{
    buffer_clear(&worker->result);
    result_write(&worker->result, result);
    if (worker->result.failed)
        channel_abandon("out of memory");
    result_buffer_append(worker->result_buffer, buffer_bytes(&worker->result));
}

static void await_settlement(struct worker *worker)
{
    tell(worker, FRAME_SETTLE);
    if (!channel_receive(worker->channel, FRAME_ANSWER, &worker->result))
        channel_abandon("the subsystem has gone");
}

static void check_lease(const struct worker *worker)
{
    if (lease_is_lost(worker->lease))
        channel_abandon("the site's lease has run out");
}

static bool run_claim(struct worker *worker, GError **error)
{
    struct claim claim = {TRANSACTION_EMPTY, reader_of(buffer_bytes(&worker->received))};
    cache_begin_claim(view_cache(worker->view));

    int64_t now = clock_steady();
    for (size_t i = 0; claim_next(&claim) && result_buffer_begin_next(worker->result_buffer, now);
         i++) {
        int64_t begun = now;
        int64_t started_at = clock_wall();
        check_lease(worker);
        attempt_begin(worker->attempt, &claim);
        attempt_slot_set(worker->slot, i, claim.row.id, claim.row.attempts);
        if (!worker->kind->run(worker->handler, worker->attempt, error)) {
            attempt_slot_set(worker->slot, i, 0, 0); /* it was not begun after all */
            return false;
        }
        check_lease(worker); /* if the guard killed its process, the handler has not failed */
        channel_dismiss_copy(worker->channel);

        now = clock_steady();
        struct result result = attempt_end(worker->attempt);
        result.started_at = started_at;
        result.duration = now - begun;
        post(worker, &result);
        if (result.ending != ENDING_DONE)
            break;
        if (claim.rest.left > 0 && result_may_be_refused(&result, &claim.row)) {
            await_settlement(worker);
            now = clock_steady();
        }
    }
    if (claim.rest.failed)
        channel_abandon("the subsystem sent a malformed claim");
    tell(worker, FRAME_CLAIM_ENDED);
    return true;
}

static void apply_environment(GStrv environment)
{
    for (; *environment; environment++) {
        g_auto(GStrv) parts = g_strsplit(*environment, "=", 2);
        if (parts[0] && parts[1])
            g_setenv(parts[0], parts[1], TRUE);
    }
}

/* Lets a handler import the Python module, whatever the prefix. */
static void offer_python_module(void)
{
    g_autofree char *path = installation_python_path(g_getenv("PYTHONPATH"));
    g_setenv("PYTHONPATH", path, TRUE);
}

/* Serves until the end of the input. False if the program proved unavailable. */
static bool host(struct worker *worker, const struct program *program)
{
    g_autoptr(GError) error = NULL;
    if (program->in_place) {
        dup2(WORKER_TRIAL_OUTPUT, STDOUT_FILENO);
        dup2(WORKER_TRIAL_OUTPUT, STDERR_FILENO);
        close(WORKER_TRIAL_OUTPUT);
    }
    apply_environment(program->environment);
    offer_python_module();
    worker->kind = KINDS[program->kind];
    worker->handler = worker->kind->open(program, &error);
    if (!worker->handler) {
        tell_unavailable(worker, error);
        return false;
    }
    tell(worker, FRAME_OPENED);

    worker->view = view_new(worker->channel, worker->result_buffer);
    worker->attempt = attempt_new(program, worker->view);
    while (channel_receive(worker->channel, FRAME_CLAIM, &worker->received)) {
        if (!run_claim(worker, &error)) {
            tell_unavailable(worker, error);
            break;
        }
    }
    worker->kind->close(worker->handler);
    attempt_free(worker->attempt);
    view_free(worker->view);
    return !error;
}

static struct program *read_program(struct worker *worker)
{
    struct reader in = reader_of(buffer_bytes(&worker->received));
    g_autoptr(json_object) object = json_tokener_parse(reader_text(&in));
    struct program *program = program_from_json(object);
    if (!program)
        channel_abandon("the subsystem sent a program that cannot be read");
    program->in_place = member_flag(object, "in_place");
    uint64_t slot = member_count(object, "slot");
    worker->slot = slot ? attempt_slots_map(slot, 1) : NULL;
    if (json_object_object_get(object, "lease") &&
        !(worker->lease = lease_open((int)member_count(object, "lease"))))
        channel_abandon("cannot open the site's lease");
    check_lease(worker);
    return program;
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
    apply_environment(program->environment);
    offer_python_module();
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
    close(WORKER_RESULT_BUFFER);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = survive_signal, .sa_flags = SA_RESTART},
              NULL);
    worker.channel = channel_open();

    bool available = true;
    if (channel_receive(worker.channel, FRAME_OPEN, &worker.received)) {
        struct program *program = read_program(&worker);
        available = host(&worker, program);
        program_free(program);
    }
    buffer_release(&worker.received);
    buffer_release(&worker.result);
    lease_close(worker.lease);
    channel_free(worker.channel);
    result_buffer_unmap(worker.result_buffer);
    return available ? EXIT_SUCCESS : EXIT_FAILURE;
}
