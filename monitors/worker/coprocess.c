/* A coprocess: an executable that stays running, and takes transactions as lines of JSON. */
#include "monitors/worker/coprocess.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "monitors/worker/answer_line.h"
#include "monitors/worker/child.h"
#include "monitors/worker/hand_over.h"
#include "monitors/worker/leftovers.h"
#include "monitors/worker/message.h"
#include "txnlib/json/render.h"
#include "txnlib/system/clock.h"
#include "txnlib/system/process.h"

enum {
    LINE_LIMIT = LIMIT_RESULT,
    /* Answers that it has asked for and not read. */
    BACKLOG_LIMIT = 2 * LIMIT_RESULT,
};

/* How long one whose channel is broken has to exit by itself, once its input is ended. */
#define GRACE (2 * SECOND)

#define BLANKS " \t\r\n"

struct coprocess {
    const struct program *program;
    char *title;
    struct child *child;     /* NULL after one has ended, until the next transaction */
    bool has_served;         /* this child has given an outcome */
    uint64_t served_id;      /* and this was the last transaction that it had one for */
    bool is_quiet;           /* as that outcome said */
    struct worker *on_offer; /* until the first transaction */
    struct worker *worker;   /* NULL in a check */
    bool has_first_byte;     /* this child has read that of a transaction which was put back */
};

/* The exchange about one transaction. */
struct dialogue {
    const struct coprocess *coprocess;
    struct worker *on_offer; /* or NULL */
    int taker;               /* the link to the process that has taken that over; or -1 */
    struct child *child;
    struct attempt *attempt;
    size_t input_limit;
    size_t searched; /* bytes of the output that are known to hold no newline */
    bool heard;      /* it has made a request */
    bool concluded;  /* with an outcome */
    bool quiet;      /* which said so */
    bool is_put_back;
    char *fault; /* how it broke the protocol */
};

/* `value` is JSON, or empty for null. */
static void answer(struct dialogue *dialogue, const GString *value)
{
    const char *cause = attempt_void_cause(dialogue->attempt);
    GString *input = g_string_append(dialogue->child->input, "{\"value\":");
    g_string_append(input, value->len > 0 && !cause ? value->str : "null");
    if (cause)
        member_append_text(g_string_append(input, ",\"error\":"), cause);
    if (attempt_is_ended(dialogue->attempt))
        g_string_append(input, ",\"ended\":true");
    g_string_append(input, "}\n");
    if (input->len > dialogue->input_limit)
        dialogue->fault = g_strdup("left more than the limit of 128 MiB of answers unread");
}

static void obey(struct dialogue *dialogue, const struct request *request)
{
    struct attempt *attempt = dialogue->attempt;
    if (request->kind == REQUEST_BLANK)
        return;
    bool was_ended = attempt_is_ended(attempt);
    g_autoptr(GString) value = g_string_new(NULL);
    answer_line_obey(attempt, request, value);
    dialogue->concluded = request->kind == REQUEST_OUTCOME;
    dialogue->quiet = request->quiet;
    /* One that does not look for an error would go on, as if the key were absent or written. */
    if (attempt_is_ended(attempt) && !was_ended && !request->confirm)
        child_kill(dialogue->child);
    else if (request_is_answered(request))
        answer(dialogue, value);
    dialogue->heard = true;
}

static void refuse_line(struct dialogue *dialogue, struct bytes line, const char *cause)
{
    g_autofree char *excerpt = message_excerpt(line);
    dialogue->fault =
        g_strdup_printf("wrote a line that is not a request (%s): %s", cause, excerpt);
}

static void log_stray(const struct coprocess *coprocess, struct bytes text, const char *sequel)
{
    g_autofree char *excerpt = message_excerpt(text);
    fprintf(stderr, "%s wrote more after its outcome, %s: %s\n", coprocess->title, sequel, excerpt);
}

static bool is_id(const char *text, uint64_t id)
{
    return g_ascii_string_to_unsigned(text, 10, id, id, NULL, NULL);
}

/* A late outcome of the transaction before can be passed over, unless requests came with it. */
static void take_foreign_outcome(struct dialogue *dialogue, struct bytes line, const char *id)
{
    const struct coprocess *coprocess = dialogue->coprocess;
    if (coprocess->has_served && is_id(id, coprocess->served_id) && !dialogue->heard)
        log_stray(coprocess, line, "which is passed over");
    else
        refuse_line(dialogue, line, "its \"id\" is not this transaction's");
}

/* A last line with no newline counts if it is a request; if not, death cut it short. */
static void take_line(struct dialogue *dialogue, struct bytes line, bool is_whole)
{
    struct request request;
    const char *fault = request_parse(line, &request);
    uint64_t id = attempt_txn(dialogue->attempt)->report.transaction.id;
    if (!fault && request.id && !is_id(request.id, id))
        take_foreign_outcome(dialogue, line, request.id);
    else if (!fault)
        obey(dialogue, &request);
    else if (is_whole)
        refuse_line(dialogue, line, fault);
    request_release(&request);
}

/*
 * Words that it printed after its last outcome, and did not flush, come in one write with its first
 * request for this transaction.
 */
static void pass_over_unflushed(const struct dialogue *dialogue)
{
    GString *output = dialogue->child->output;
    const char *request = memchr(output->str, '{', output->len);
    size_t size = request ? (size_t)(request - output->str) : 0;
    if (size > strspn(output->str, BLANKS) && request[-1] == '\n') {
        log_stray(dialogue->coprocess, (struct bytes){output->str, size}, "which is passed over");
        g_string_erase(output, 0, (gssize)size);
    }
}

static void take_lines(struct dialogue *dialogue)
{
    if (dialogue->coprocess->has_served && !dialogue->heard && dialogue->searched == 0)
        pass_over_unflushed(dialogue);
    GString *output = dialogue->child->output;
    bool is_last = dialogue->child->output_pipe < 0;
    size_t at = 0;
    while (at < output->len && !dialogue->concluded && !dialogue->fault) {
        size_t from = MAX(at, dialogue->searched);
        const char *newline = memchr(output->str + from, '\n', output->len - from);
        size_t end = newline ? (size_t)(newline - output->str) : output->len;
        struct bytes line = {output->str + at, end - at};
        if (line.size > LINE_LIMIT)
            refuse_line(dialogue, line, "it is longer than the limit of 64 MiB");
        else if (newline || is_last)
            take_line(dialogue, line, newline != NULL);
        else
            break;
        at = MIN(end + 1, output->len);
    }
    if (at > 0) /* or each piece of a long line would move all of it onto itself */
        g_string_erase(output, 0, (gssize)at);
    dialogue->searched = output->len;
}

static bool is_blank(const GString *text)
{
    return strspn(text->str, BLANKS) == text->len;
}

static bool mentions(const GString *text, const char *member)
{
    return memmem(text->str, text->len, member, strlen(member)) != NULL;
}

static bool has_question(const GString *text)
{
    static const char *const members[] = {"\"read\"",     "\"next_key\"", "\"get\"",     "\"scan\"",
                                          "\"describe\"", "\"confirm\"",  "\"stopping\""};
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        if (mentions(text, members[i]))
            return true;
    return false;
}

/*
 * The first byte of a transaction's line goes alone, and the rest only once that has been read. So
 * what it wrote before it turned to this transaction is known exactly, however late that came.
 * False if the transaction cannot be given to this process.
 */
static bool begin_line(struct dialogue *dialogue, char first)
{
    const struct coprocess *coprocess = dialogue->coprocess;
    struct child *child = dialogue->child;
    GString *early = child->output;
    if (coprocess->has_served && coprocess->is_quiet) {
        g_string_append_c(child->input, first);
        return true;
    }
    int listener = dialogue->on_offer ? hand_over_listen(child) : -1;
    bool is_reading = child_await_reading(child, first, LINE_LIMIT);
    if (listener >= 0 && is_reading && is_blank(early))
        dialogue->taker = hand_over_give(listener, dialogue->on_offer);
    process_close(&listener);
    if (dialogue->taker >= 0)
        return false;
    if (is_blank(early))
        return is_reading;
    if (!coprocess->has_served) {
        /* With no transaction before it, the lines can only be meant for this one. */
        if (mentions(early, "\"outcome\""))
            dialogue->fault = g_strdup("gave an outcome before it read the transaction");
        return !dialogue->fault && child->output_pipe >= 0;
    }
    /* One that has asked a question would take the transaction for the answer. */
    bool is_sound = is_reading && !has_question(early);
    log_stray(coprocess, (struct bytes){early->str, early->len},
              is_sound ? "which is passed over" : "so it is started again");
    g_string_truncate(early, 0);
    return is_sound;
}

/* Returns whether more than the first byte was offered to it. */
static bool converse(struct dialogue *dialogue)
{
    struct child *child = dialogue->child;
    g_autoptr(json_object) object = render_report(&attempt_txn(dialogue->attempt)->report);
    const char *line = member_line(object);
    const struct coprocess *coprocess = dialogue->coprocess;
    if (!coprocess->has_first_byte && !begin_line(dialogue, line[0]))
        return false;
    dialogue->is_put_back =
        !coprocess->has_served && !coprocess->has_first_byte && !worker_confirm(coprocess->worker);
    if (dialogue->is_put_back)
        return false;
    g_string_append_c(g_string_append(child->input, line + 1), '\n');
    dialogue->input_limit = child->input->len + BACKLOG_LIMIT;
    for (take_lines(dialogue); !dialogue->concluded && !dialogue->fault && child->output_pipe >= 0;
         take_lines(dialogue))
        child_exchange(child, -1);
    return true;
}

/* Ends its input and waits, until `deadline` if that is not 0. Returns whether it has exited. */
static bool dismiss(struct child *child, int64_t deadline)
{
    child_end_input(child);
    while (!child->exited && (!deadline || clock_steady() < deadline)) {
        child_exchange(child,
                       deadline ? (int)(MAX(deadline - clock_steady(), 0) / MILLISECOND) + 1 : -1);
        g_string_truncate(child->output, 0);
    }
    return child->exited;
}

/* Adopting them spares each closing a search, but a worker that stays open is too idle to reap. */
static bool may_have_leftovers(const struct coprocess *coprocess)
{
    return coprocess->program->dedicated || leftovers_reap();
}

static void discard(struct coprocess *coprocess, int64_t deadline)
{
    if (coprocess->has_first_byte) /* the end of its input would make a line of that */
        child_kill(coprocess->child);
    coprocess->has_first_byte = false;
    dismiss(coprocess->child, deadline);
    g_clear_pointer(&coprocess->child, child_free);
    if (may_have_leftovers(coprocess))
        g_free(leftovers_await(NULL, 0));
}

/* What it wrote after its last outcome must not be taken for the next transaction's. */
static bool is_in_step(struct coprocess *coprocess)
{
    struct child *child = coprocess->child;
    child_exchange(child, 0);
    GString *output = child->output;
    if (!is_blank(output)) {
        log_stray(coprocess, (struct bytes){output->str, output->len}, "so it is started again");
        return false;
    }
    return child->output_pipe >= 0 && child->input->len == 0 && child_taken(child) == child->sent;
}

static bool start(struct coprocess *coprocess, GError **error)
{
    /* By this a coprocess can tell itself from its children, which inherit its variables. */
    g_autofree char *worker = g_strdup_printf("%d", getpid());
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "TXNMON_WORKER", worker, TRUE);
    coprocess->child = child_start(coprocess->program->arguments, environment, true, -1, error);
    coprocess->has_served = false;
    if (coprocess->child)
        child_narrow_input(coprocess->child);
    return coprocess->child != NULL;
}

/* Stays as the parent of a coprocess that has taken the worker over, and ends as that does. */
G_GNUC_NORETURN static void stand_by(struct coprocess *coprocess, struct worker *worker, int taker)
{
    struct child *child = coprocess->child;
    channel_free(worker->channel);
    if (hand_over_await_end(taker, child, coprocess->program->dedicated ? -1 : 1000)) {
        discard(coprocess, 0);
    } else if (!result_buffer_has_one_in_hand(worker->result_buffer)) {
        discard(coprocess, clock_steady() + GRACE);
    } else {
        dismiss(child, clock_steady() + GRACE);
        child_kill(child);
        process_end_as(child->status);
    }
    _exit(EXIT_SUCCESS);
}

/*
 * Runs the attempt on the present child. If that ended without touching the transaction, the
 * attempt is left as it was, and the caller gets an account of the end to free.
 */
static char *offer(struct coprocess *coprocess, struct attempt *attempt)
{
    struct child *child = coprocess->child;
    size_t first_byte = child->sent + !coprocess->has_first_byte;
    struct dialogue dialogue = {.coprocess = coprocess,
                                .on_offer = g_steal_pointer(&coprocess->on_offer),
                                .taker = -1,
                                .child = child,
                                .attempt = attempt};
    bool was_offered = converse(&dialogue);
    if (dialogue.taker >= 0)
        stand_by(coprocess, dialogue.on_offer, dialogue.taker);
    coprocess->has_first_byte = dialogue.is_put_back;
    if (dialogue.is_put_back)
        return NULL;
    g_autofree char *fault = dialogue.fault;
    if (dialogue.concluded) {
        coprocess->has_served = true;
        coprocess->is_quiet = dialogue.quiet;
        coprocess->served_id = attempt_txn(attempt)->report.transaction.id;
        return NULL;
    }

    /* The end of its input would make a line of the first byte, on which it might act. */
    if (!was_offered && child_taken(child) == first_byte)
        child_kill(child);
    bool exited = dismiss(child, clock_steady() + GRACE);
    child_kill(child);
    bool untouched = was_offered
                         ? !dialogue.heard && child_taken(child) <= first_byte && (exited || !fault)
                         : !fault;
    int status = child->status;
    g_clear_pointer(&coprocess->child, child_free);
    bool has_leftovers = may_have_leftovers(coprocess);
    if (has_leftovers && untouched)
        g_free(leftovers_await(NULL, 0));
    else if (has_leftovers)
        leftovers_kill();
    g_autofree char *fate = g_strdup(exited ? process_fate(status).text : "closed its output");
    if (untouched)
        return g_steal_pointer(&fate);

    if (fault) {
        attempt_void(attempt, "%s %s", coprocess->title, fault);
        return NULL;
    }
    g_autofree char *message =
        g_strdup_printf("%s %s before it gave an outcome", coprocess->title, fate);
    attempt_set_message(attempt, message_bytes(message));
    attempt_set_ending(attempt, ENDING_CRASHED);
    if (exited)
        attempt_set_status(attempt, status);
    return NULL;
}

static bool coprocess_run(void *handler, struct attempt *attempt, GError **error)
{
    struct coprocess *coprocess = handler;
    if (coprocess->child && coprocess->has_served && !is_in_step(coprocess))
        discard(coprocess, clock_steady() + GRACE);
    for (;;) {
        if (!coprocess->child && !start(coprocess, error))
            return false;
        g_autofree char *fate = offer(coprocess, attempt);
        if (!fate)
            return true;
        if (!coprocess->has_served) {
            g_set_error(error, HANDLER_ERROR, 0,
                        "%s %s without reading a transaction%s; its error output is in the log",
                        coprocess->title, fate,
                        g_str_has_suffix(fate, "status 0")
                            ? " (a Python handler must call txnmon.serve)"
                            : "");
            return false;
        }
    }
}

static void coprocess_close(void *handler)
{
    struct coprocess *coprocess = handler;
    if (coprocess->child)
        discard(coprocess, 0);
    g_free(coprocess->title);
    g_free(coprocess);
}

static void *coprocess_open(const struct program *program, GError **error)
{
    struct coprocess *coprocess = g_new0(struct coprocess, 1);
    g_autofree char *command_line = g_strjoinv(" ", program->arguments);
    coprocess->program = program;
    coprocess->title = message_excerpt(message_bytes(command_line));
    if (!program->dedicated)
        leftovers_adopt();
    if (start(coprocess, error))
        return coprocess;
    coprocess_close(coprocess);
    return NULL;
}

const struct handler_kind COPROCESS_KIND = {coprocess_open, coprocess_run, coprocess_close};

void coprocess_offer(void *handler, struct worker *worker)
{
    struct coprocess *coprocess = handler;
    coprocess->worker = coprocess->on_offer = worker;
    worker->is_opening = true;
}

bool coprocess_check(void *handler, GError **error)
{
    const struct coprocess *coprocess = handler;
    struct child *child = coprocess->child;
    /* The blank starts a line that never ends. */
    if (child_await_reading(child, ' ', LINE_LIMIT)) {
        child_kill(child);
        return true;
    }
    dismiss(child, clock_steady() + GRACE);
    child_kill(child);
    g_set_error(error, HANDLER_ERROR, 0, "%s %s without reading its input", coprocess->title,
                process_fate(child->status).text);
    return false;
}
