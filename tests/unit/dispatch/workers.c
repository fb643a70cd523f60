#include "tests/unit/dispatch/workers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "monitors/subsystem/base/channel.h"
#include "monitors/worker/view.h"
#include "tests/unit/dispatch/oracle.h"
#include "tests/unit/dispatch/serial.h"

enum {
    STACK_SIZE = 128 * KIB
};

/* It has the real view and cache, which block. So it runs on a stack of its own, a step at a time.
 */
struct simulated_worker {
    enum {
        RUNS,
        AWAITS_FRAME,
        HANGS,
    } phase;
    int status;
    struct channel channel;
    struct result_buffer *results;
    int lifeline;
    ucontext_t context;

    struct view *view;
    struct buffer received;
    struct claim claim;
    bool has_one_in_hand;
    bool has_rate;
};

static ucontext_t scheduler;
static struct simulated_worker *current;

static void end_step(void)
{
    swapcontext(&current->context, &scheduler);
}

/* These stand in for monitors/worker/channel.c. */

struct buffer *channel_begin(struct channel *channel, enum frame_kind kind)
{
    frame_begin(&channel->output, kind, 0);
    return &channel->output;
}

void channel_send(struct channel *channel)
{
    frame_end(&channel->output, 0);
    channel_write(channel);
    simulation.has_events = true;
}

bool channel_await(G_GNUC_UNUSED struct channel *channel)
{
    return true;
}

bool channel_receive(struct channel *channel, enum frame_kind kind, struct buffer *body)
{
    current->phase = AWAITS_FRAME;
    end_step();
    struct frame frame;
    channel_peek(channel, &frame);
    EXPECT(frame.kind == kind, "frame %d is out of turn", frame.kind);
    buffer_clear(body);
    buffer_append(body, frame.body.data, frame.body.size);
    channel_take(channel, &frame);
    return true;
}

void channel_dismiss_copy(G_GNUC_UNUSED const struct channel *channel)
{
}

void channel_abandon(const char *cause)
{
    EXPECT(false, "%s", cause);
    abort();
}

static void tell(enum frame_kind kind)
{
    channel_begin(&current->channel, kind);
    channel_send(&current->channel);
}

static struct cache_file *open_file(const char *name)
{
    struct cache *cache = view_cache(current->view);
    struct cache_file *file = cache_find_file(cache, name);
    return file ? file : cache_add_file(cache, name);
}

static void make_call(struct handler_call *call)
{
    struct cache_file *file = open_file(FILES[call->file]);
    const char key[] = {(char)('a' + call->key), '\0'};
    char text[24];
    g_snprintf(text, sizeof text, "%d", call->value);
    if (call->kind == ACCESS_WRITE) {
        view_write(current->view, file, key, call->value ? text : NULL);
    } else if (call->kind == ACCESS_TAIL) {
        call->number = (int)strtol(view_last_key(current->view, file), NULL, 10) + 1;
        g_autofree char *number = g_strdup_printf("%06d", call->number);
        if (!view_is_stopped(current->view))
            view_append(current->view, file, number, text);
    } else if (call->kind == ACCESS_READ && random_below(4) == 0) {
        const char *value; /* a scan with the key as its prefix can find no other */
        bool is_found = view_seek(current->view, file, key, key, &value);
        call->value = is_found ? (int)strtol(value, NULL, 10) : 0;
    } else if (call->kind == ACCESS_READ) {
        const char *value = view_read(current->view, file, key);
        call->value = value ? (int)strtol(value, NULL, 10) : 0;
    } else if (call->kind == ACCESS_CLEAR) {
        view_clear(current->view, file);
    } else if (call->kind == ACCESS_SCAN_BACK) {
        const char *value;
        const char *previous =
            view_seek_before(current->view, file, call->key < KEY_COUNT ? key : NULL, "", &value);
        call->value = previous ? *previous - 'a' : -1;
    } else {
        const char after[] = {*key, *KEY_NEXT, '\0'};
        const char *value;
        const char *next = view_seek(current->view, file, call->key < 0 ? "" : after, "", &value);
        call->value = next ? *next - 'a' : KEY_COUNT;
    }
}

/* PAY always writes ACCOUNTS, so that its turns cover all it does. Prices change seldom. */
static struct handler_call choose_call(const struct transaction *row, bool is_first)
{
    bool pays = g_str_equal(row->type, "PAY");
    struct handler_call call = {
        .kind = pays && is_first ? ACCESS_WRITE : (enum access_kind)random_below(3),
        .file = !pays && random_below(3) == 0,
        .key = *row->key && random_below(2) ? *row->key - 'a' : (int)random_below(KEY_COUNT),
        .value = random_below(4) ? 1 + (int)random_below(1000000) : 0,
    };
    if (call.file == 1 && call.kind == ACCESS_WRITE && random_below(6) > 0)
        call.kind = ACCESS_READ;
    if (call.kind == ACCESS_WRITE && random_below(20) == 0)
        call.kind = ACCESS_CLEAR;
    if (call.kind == ACCESS_SCAN && random_below(2))
        return (struct handler_call){ACCESS_SCAN_BACK, call.file, call.key + 1, .value = -1};
    if (call.kind == ACCESS_SCAN)
        return (struct handler_call){ACCESS_SCAN, call.file, call.key - 1, .value = KEY_COUNT};
    if (!pays && random_below(5) == 0)
        return (struct handler_call){ACCESS_TAIL, LOG_FILE, .value = call.value};
    return call;
}

/* A module's worker exits when it is refused a lock, and a Python handler gives an outcome. */
static void give_way(const struct transaction *row, const char *refusal)
{
    bool is_deadlock = strstr(refusal, "deadlock");
    simulation.deadlocks += is_deadlock;
    EXPECT(!(is_deadlock && g_str_equal(row->type, "PAY")) && !strstr(refusal, "3600"),
           "%" PRIu64 " was ended: %s", row->id, refusal);
    if (random_below(2)) {
        current->status = W_EXITCODE(EXIT_FAILURE, 0);
        end_step();
    }
}

static enum ending run_handler(const struct transaction *row)
{
    char id[24];
    g_snprintf(id, sizeof id, "%" PRIu64, row->id);
    view_write(current->view, open_file("POSTED"), id, "yes");
    unsigned count = 1 + random_below(MOST_CALLS);
    for (unsigned i = 0, savepoint = 0; i < count && !view_refusal(current->view); i++) {
        if (random_below(4) == 0) {
            view_savepoint(current->view);
            savepoint = i + 1;
        }
        struct handler_call *call = serial_add_call(row->id, choose_call(row, i == 0));
        make_call(call);
        if (savepoint && random_below(3) == 0) {
            view_roll_back(current->view);
            call->rolls_back_to = savepoint;
        }
        if (random_below(8) == 0)
            view_spill(current->view, 0);
        current->phase = is_fault(300) ? HANGS : RUNS;
        simulation.hanging += current->phase == HANGS;
        end_step();
    }
    if (view_refusal(current->view)) {
        give_way(row, view_refusal(current->view));
        return ENDING_FAILED;
    }
    if (is_fault(transaction_flow(row) ? 3 : 25))
        return ENDING_REJECTED;
    return is_fault(25) ? ENDING_RETRY : is_fault(25) ? ENDING_FAILED : ENDING_DONE;
}

static void write_follow_on(const struct transaction *row, const char *type, struct buffer *out)
{
    struct transaction follow_on = TRANSACTION_EMPTY;
    follow_on.type = type;
    follow_on.key = row->key;
    struct row_writer rows = row_writer_begin(out);
    row_write(&rows, &follow_on);
}

/* Only the size of the result's follow-ons is left. */
static struct result post_result(const struct transaction *row, enum ending ending)
{
    struct buffer follow_ons = {0};
    struct buffer encoded = {0};
    struct result result = {ending, clock_wall(), 1 + random_below(200), -1, .message = ""};
    bool is_refused = ending == ENDING_DONE && is_fault(25);
    if (is_refused || (ending == ENDING_DONE && has_follow_on(row)))
        write_follow_on(row, is_refused ? "UNKNOWN" : "BILL", &follow_ons);
    result.follow_ons = buffer_bytes(&follow_ons);
    view_end(current->view, &result);
    result_write(&encoded, &result);
    result_buffer_append(current->results, buffer_bytes(&encoded));
    buffer_release(&follow_ons);
    buffer_release(&encoded);

    oracle_end_attempt(row->id,
                       (ending == ENDING_DONE && !is_refused) || ending == ENDING_REJECTED);
    if (ending == ENDING_RETRY)
        oracle_allow_rerun(row->id);
    return result;
}

static bool has_expired(const struct transaction *row)
{
    return row->expires && row->attempts == 1 && transaction_expires_at(row) <= clock_wall();
}

/* As monitors/worker/main.c runs it. */
static void run_claim(struct simulated_worker *worker)
{
    static unsigned claims;
    unsigned number = ++claims;
    struct claim *claim = &worker->claim;
    *claim = (struct claim){TRANSACTION_EMPTY, reader_of(buffer_bytes(&worker->received))};
    cache_begin_claim(view_cache(worker->view));
    if (worker->has_rate) {
        tell(FRAME_BEGIN);
        channel_receive(&worker->channel, FRAME_ANSWER, &(struct buffer){0});
    }
    while (claim_next(claim) && !has_expired(&claim->row) &&
           result_buffer_begin_next(worker->results, simulation.now)) {
        oracle_begin_attempt(&claim->row, number);
        serial_begin_attempt(claim->row.id);
        view_begin(worker->view, claim);
        worker->has_one_in_hand = true;
        struct result result = post_result(&claim->row, run_handler(&claim->row));
        worker->has_one_in_hand = false;
        end_step();
        if (result.ending != ENDING_DONE && result.ending != ENDING_REJECTED)
            break;
        if (claim->rest.left > 0 && result_may_be_refused(&result, &claim->row)) {
            tell(FRAME_SETTLE);
            channel_receive(&worker->channel, FRAME_ANSWER, &(struct buffer){0});
        }
    }
    tell(FRAME_CLAIM_ENDED);
}

static void run_worker(void)
{
    struct simulated_worker *worker = current;
    channel_receive(&worker->channel, FRAME_OPEN, &worker->received);
    worker->has_rate = memmem(worker->received.data, worker->received.size, "max_rate", 8);
    tell(FRAME_OPENED);
    while (channel_receive(&worker->channel, FRAME_CLAIM, &worker->received))
        run_claim(worker);
}

struct simulated_worker *simulated_worker_start(struct control *started)
{
    int ends[2];
    int lifeline[2];
    int *passed = started->descriptors;
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && pipe2(lifeline, O_NONBLOCK) == 0, "%s",
           "no descriptors");
    passed[PASSED_CHANNEL] = ends[0];
    passed[PASSED_RESULT_BUFFER] = result_buffer_create();
    passed[PASSED_LIFELINE_READ] = dup(lifeline[0]);
    passed[PASSED_LIFELINE_WRITE] = lifeline[1];
    passed[PASSED_OUTPUT] = dup(lifeline[0]); /* on which nothing ever comes */
    started->descriptor_count = PASSED_COUNT;

    struct simulated_worker *worker = g_new0(struct simulated_worker, 1);
    worker->status = -1;
    worker->channel.socket = ends[1];
    worker->results = result_buffer_map(passed[PASSED_RESULT_BUFFER]);
    worker->lifeline = lifeline[0];
    worker->view = view_new(&worker->channel, worker->results);
    getcontext(&worker->context);
    worker->context.uc_stack = (stack_t){.ss_sp = g_malloc(STACK_SIZE), .ss_size = STACK_SIZE};
    makecontext(&worker->context, run_worker, 0);
    return worker;
}

int simulated_worker_status(const struct simulated_worker *worker)
{
    return worker->status;
}

void simulated_worker_free(struct simulated_worker *worker)
{
    if (worker->has_one_in_hand)
        oracle_end_attempt(worker->claim.row.id, false);
    simulation.hanging -= worker->phase == HANGS;
    view_end(worker->view, &(struct result){0});
    view_free(worker->view);
    close(worker->channel.socket);
    close(worker->lifeline);
    channel_release(&worker->channel);
    result_buffer_unmap(worker->results);
    buffer_release(&worker->received);
    g_free(worker->context.uc_stack.ss_sp);
    g_free(worker);
    simulation.has_events = true;
}

/* At the end of its input, it exits. */
static bool has_frame(struct simulated_worker *worker)
{
    struct frame frame;
    if (channel_peek(&worker->channel, &frame) != FRAME_WHOLE && !channel_read(&worker->channel))
        worker->status = 0;
    return channel_peek(&worker->channel, &frame) == FRAME_WHOLE;
}

bool simulated_worker_step(struct simulated_worker *worker)
{
    char nothing;
    if (read(worker->lifeline, &nothing, 1) == 0) {
        worker->status = SIGKILL;
    } else if (worker->phase == RUNS && is_fault(200)) {
        worker->status = SIGSEGV;
    } else if (worker->phase == RUNS || (worker->phase == AWAITS_FRAME && has_frame(worker))) {
        worker->phase = RUNS;
        current = worker;
        swapcontext(&scheduler, &worker->context);
    } else {
        return worker->status == 0;
    }
    return true;
}
