#include "monitors/subsystem/dispatch/pool.h"

#include <signal.h>

#include "monitors/subsystem/dispatch/claim.h"
#include "monitors/subsystem/dispatch/lock_requests.h"
#include "monitors/subsystem/dispatch/locks.h"
#include "monitors/subsystem/dispatch/processes.h"
#include "monitors/subsystem/dispatch/rate_limits.h"
#include "monitors/subsystem/dispatch/results.h"
#include "monitors/subsystem/masterfiles/definitions.h"
#include "txnlib/system/process.h"
#include "txnlib/wire/writer.h"

/* A monitor reports a killed worker at once, unless it is itself paused. */
#define REPORT_PATIENCE (2 * SECOND)

/* With the last line that it wrote, which is usually the reason. */
static void suspend_program(struct worker *worker, const char *cause)
{
    error_output_read(worker, claim_in_hand(worker));
    g_autofree char *output = g_strchomp(g_strdup(worker->error_output->str));
    const char *last = strrchr(output, '\n');
    g_autofree char *text =
        *output ? g_strdup_printf("%s: %.300s", cause, last ? last + 1 : output) : g_strdup(cause);
    worker->unavailable = true;
    route_suspend(worker->route, text);
}

static void write_definition(struct worker *worker, struct reader in)
{
    const struct definition *definition = definitions_find(worker->site, reader_text(&in));
    g_autoptr(json_object) object = definition ? definition_to_json(definition) : NULL;
    writer_optional_text(&worker->channel.output, object ? member_line(object) : NULL);
}

/* False if it has to wait. A result that is refused recalls the claim. */
static bool answer(struct worker *worker, const struct frame *frame)
{
    results_collect(worker);
    if (frame->kind == FRAME_SPILL && !access_are_writes(frame->body))
        results_distrust(worker);
    if (frame->kind == FRAME_EFFECT && !claim_in_hand(worker))
        worker_kill(worker, 0);
    if (worker->state > WORKER_OPEN)
        return true;
    if (frame->kind == FRAME_ACCESS)
        return lock_requests_answer(worker, frame);
    if (frame->kind == FRAME_EFFECT)
        claim_note_effect(worker);
    struct buffer *out = &worker->channel.output;
    size_t start = frame_begin(out, FRAME_ANSWER, 0);
    if (frame->kind == FRAME_DEFINE)
        write_definition(worker, reader_of(frame->body));
    else if (frame->kind == FRAME_SPILL)
        writer_optional_text(out, locks_spill(worker, frame->body));
    frame_end(out, start);
    worker_flush(worker);
    return true;
}

static bool needs_answer(enum frame_kind kind)
{
    return kind == FRAME_ACCESS || kind == FRAME_DEFINE || kind == FRAME_SETTLE ||
           kind == FRAME_SPILL || kind == FRAME_EFFECT;
}

/* False if it cannot be answered yet. */
static bool take_frame(struct worker *worker, const struct frame *frame)
{
    struct reader in = reader_of(frame->body);
    if (frame->kind == FRAME_OPENED && worker->route && !worker->opened) {
        worker->opened = true;
        if (worker->state == WORKER_OPENING)
            worker_set_state(worker, WORKER_OPEN);
        /* The other kinds can still turn out not to start. */
        if (worker->route->program->kind == PROGRAM_MODULE)
            route_clear_fault(worker->route);
    } else if (frame->kind == FRAME_UNAVAILABLE && worker->route) {
        suspend_program(worker, reader_text(&in));
        worker_kill(worker, 0);
    } else if (frame->kind == FRAME_CLAIM_ENDED && worker->claim.active) {
        worker->claim.ended = true;
    } else if (frame->kind == FRAME_BEGIN && worker->claim.active) {
        rate_limits_note_request(worker);
    } else if (needs_answer(frame->kind) && worker->claim.active) {
        return answer(worker, frame);
    } else {
        worker_kill(worker, 0);
    }
    return true;
}

/* One that cannot be answered yet stays for the next turn. */
static void serve_frames(struct worker *worker)
{
    struct frame frame;
    enum frame_parse found;
    while ((found = channel_peek(&worker->channel, &frame)) == FRAME_WHOLE &&
           take_frame(worker, &frame))
        channel_take(&worker->channel, &frame);
    if (found != FRAME_WHOLE &&
        (found != FRAME_PARTIAL || frame.size > LIMIT_VALUE + 2 * (size_t)MIB))
        worker_kill(worker, 0);
}

/* Its transaction is settled only when nothing of the attempt can run beside a retry. */
static bool clean_up(struct worker *worker)
{
    struct site *site = worker->site;
    if (worker->state == WORKER_GONE) {
        bool is_clean = worker->wait_status == 0 && !worker->claim.active;
        if (!is_clean && processes_end_leftovers(worker->site, worker->pid)) {
            site_turn_by(site, site->now + 2 * MILLISECOND);
            return false;
        }
        worker_set_state(worker, WORKER_CLEARED);
        /* A coprocess that has taken its worker over may exit between transactions. */
        bool may_exit = worker->used && worker->route->program->kind == PROGRAM_COPROCESS;
        if (!is_clean && !may_exit && !worker->kill_reason && !worker->unavailable &&
            !result_buffer_begun(worker->result_buffer)) {
            g_autofree char *cause =
                g_strconcat("its worker ", process_fate(worker->wait_status).text, NULL);
            if (worker->route)
                suspend_program(worker, cause);
            else
                worker->queue->monitor.wake_after = site->now + SECOND / 10;
        }
    }
    results_step(worker);
    return !worker->claim.active;
}

static void enforce_deadline(struct worker *worker)
{
    struct site *site = worker->site;
    if (worker->state == WORKER_OPENING) {
        int64_t timeout = MAX(worker->route->program->timeout, SHORTEST_OPEN_TIMEOUT);
        if (site_reached(site, worker->since + timeout)) {
            suspend_program(worker, "it did not open within its timeout");
            worker_kill(worker, 0);
        }
    } else if (worker->state == WORKER_CLOSING) {
        int64_t grace = MAX(site->refdata->stop_grace, SECOND);
        if (site_reached(site, worker->since + grace))
            worker_kill(worker, 0);
    } else if (worker->state == WORKER_KILLED) {
        if (site_reached(site, worker->since + REPORT_PATIENCE))
            worker_note_end(worker, SIGKILL);
    }
}

void pool_step(struct queue *queue)
{
    for (guint i = 0; i < queue->workers->len;) {
        struct worker *worker = queue->workers->pdata[i];
        serve_frames(worker);
        enforce_deadline(worker);
        if (worker->state < WORKER_GONE)
            results_step(worker);
        if (worker->state >= WORKER_GONE && clean_up(worker))
            worker_free(worker);
        else
            i++;
    }
}
