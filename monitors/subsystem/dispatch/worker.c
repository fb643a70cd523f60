#include "monitors/subsystem/dispatch/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "monitors/subsystem/dispatch/attempt_file.h"
#include "txnlib/store/tables/overlay.h"
#include "txnlib/system/lease.h"
#include "txnlib/wire/writer.h"

enum {
    PIPE_SIZE = 64 * KIB,
    LOGGED_PER_ATTEMPT = 16 * KIB,
};

void refusal_clear(struct refusal *refusal)
{
    g_free(refusal->message);
    g_free(refusal->message_with_keys);
    json_object_put(refusal->waits);
    *refusal = (struct refusal){0};
}

void worker_set_state(struct worker *worker, enum worker_state state)
{
    worker->state = state;
    worker->since = worker->site->now;
    if (state > WORKER_OPEN)
        lock_table_stop_waiting(worker->queue->dispatcher->locks, &worker->locks.owner);
}

struct worker *workers_next(const struct dispatcher *dispatcher, struct workers_cursor *cursor)
{
    for (; cursor->queue < dispatcher->queues->len; cursor->queue++, cursor->worker = 0) {
        const struct queue *queue = dispatcher->queues->pdata[cursor->queue];
        if (cursor->worker < queue->workers->len)
            return queue->workers->pdata[cursor->worker++];
    }
    return NULL;
}

/* A module can overwrite the result buffer, so its count is kept within what is possible. */
uint32_t claim_begun(const struct worker *worker)
{
    uint32_t begun = result_buffer_begun(worker->result_buffer);
    return CLAMP(begun, worker->claim.settled, worker->claim.count);
}

uint64_t claim_in_hand(const struct worker *worker)
{
    const struct claim *claim = &worker->claim;
    bool has_one = claim->active && claim->settled < claim->count &&
                   (claim->detached || result_buffer_begun(worker->result_buffer) > claim->settled);
    return has_one ? claim->items[claim->settled].id : 0;
}

struct worker *claims_find(const struct dispatcher *dispatcher, uint64_t id)
{
    struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(dispatcher, &at));) {
        const struct claim *claim = &worker->claim;
        uint32_t end = claim->detached ? claim->count : claim_begun(worker);
        for (uint32_t i = claim->settled; claim->active && i < end; i++)
            if (claim->items[i].id == id)
                return worker;
    }
    return NULL;
}

void claim_add_progress(const struct worker *worker, uint64_t id, json_object *object)
{
    struct progress_report report;
    if (!id || id != claim_in_hand(worker) ||
        !result_buffer_report(worker->result_buffer, worker->claim.settled, &report))
        return;
    json_object *progress = member_add_object(object, "progress");
    g_autofree char *text = g_utf8_make_valid(report.text, -1);
    member_add_count(progress, "done", MIN(report.done, INT64_MAX));
    member_add_id(progress, "total", MIN(report.total, INT64_MAX));
    member_add_text(progress, "text", text);
}

static void log_output(struct worker *worker, uint64_t id, char *text, size_t size)
{
    const struct queue *queue = worker->queue;
    const char *name = worker->route ? worker->route->program->name : "worker";
    for (char *line = text, *end; line < text + size && worker->logged <= LOGGED_PER_ATTEMPT;
         line = end + 1) {
        end = memchr(line, '\n', (size_t)(text + size - line));
        end = end ? end : text + size;
        worker->logged += (size_t)(end - line) + 64; /* and about what stands before it */
        log_event(queue->site->log, queue_source(queue), id, "%s: %.*s%s", name,
                  (int)MIN(end - line, KIB), line,
                  worker->logged > LOGGED_PER_ATTEMPT ? " [the rest is not logged]" : "");
    }
}

void error_output_read(struct worker *worker, uint64_t id)
{
    char text[PIPE_SIZE];
    ssize_t size = worker->output < 0 ? -1 : read(worker->output, text, sizeof text);
    if (size == 0)
        loop_close(worker->site->loop, &worker->output);
    if (size <= 0)
        return;
    worker->claim.last_claim.had_output = true;
    log_output(worker, id, text, (size_t)size);
    if (worker->route && worker->route->program->main)
        display_add(&worker->display, (struct bytes){text, (size_t)size});
    GString *kept = g_string_append_len(worker->error_output, text, size);
    if (kept->len > LIMIT_ERROR_OUTPUT)
        g_string_erase(kept, 0, (gssize)(kept->len - LIMIT_ERROR_OUTPUT));
}

void error_output_forget(struct worker *worker)
{
    g_string_truncate(worker->error_output, 0);
    display_clear(&worker->display);
    worker->logged = 0;
}

/* Output is taken for the last that was begun, not for earlier ones that are yet to be settled. */
static void output_ready(void *context, uint32_t events)
{
    (void)events;
    struct worker *worker = context;
    struct claim *claim = &worker->claim;
    uint32_t begun = claim->active ? claim_begun(worker) : 0;
    if (worker->error_output->len == 0)
        claim->output_at = begun;
    error_output_read(worker,
                      begun > claim->settled ? claim->items[begun - 1].id : claim_in_hand(worker));
}

void worker_flush(struct worker *worker)
{
    struct channel *channel = &worker->channel;
    if (channel->socket < 0)
        return;
    bool is_held = store_is_stalled(worker->site->store);
    if (!is_held)
        channel_write(channel);
    loop_set_events(worker->site->loop, channel->socket,
                    EPOLLIN | (channel_unsent(channel) && !is_held ? EPOLLOUT : 0));
}

static void channel_ready(void *context, uint32_t events)
{
    struct worker *worker = context;
    if (events & EPOLLOUT)
        worker_flush(worker);
    bool open = channel_read(&worker->channel);
    if (!open) {
        loop_close(worker->site->loop, &worker->channel.socket);
        /* It is exiting, or its handler has closed the channel. Its own status is worth a wait. */
        if (worker->state < WORKER_CLOSING)
            worker_set_state(worker, WORKER_CLOSING);
    }
}

void worker_adopt(struct queue *queue, const struct control *message)
{
    struct site *site = queue->site;
    const int *passed = message->descriptors;
    struct result_buffer *buffer = message->descriptor_count == PASSED_COUNT
                                       ? result_buffer_map(passed[PASSED_RESULT_BUFFER])
                                       : NULL;
    if (!buffer) {
        for (int i = 0; i < message->descriptor_count; i++)
            close(passed[i]);
        log_event(site->log, queue_source(queue), 0,
                  "cannot take on a worker: the subsystem is out of descriptors or memory");
        queue->monitor.wake_after = site->now + SECOND;
        return;
    }
    close(passed[PASSED_RESULT_BUFFER]);

    struct worker *worker = g_new0(struct worker, 1);
    worker->queue = queue;
    worker->site = queue->site;
    worker->pid = message->pid;
    worker->wait_status = -1;
    worker->channel.socket = passed[PASSED_CHANNEL];
    worker->result_buffer = buffer;
    worker->output = passed[PASSED_OUTPUT];
    worker->lifeline[0] = passed[PASSED_LIFELINE_READ];
    worker->lifeline[1] = passed[PASSED_LIFELINE_WRITE];
    worker->error_output = g_string_new(NULL);
    worker->locks.owner.context = worker;
    worker->locks.new_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    worker->claim.texts = g_string_chunk_new(4 * KIB);
    worker_set_state(worker, WORKER_FRESH);
    g_ptr_array_add(queue->workers, worker);

    fcntl(worker->output, F_SETFL, O_NONBLOCK);
    loop_watch(site->loop, worker->output, output_ready, worker);
    loop_watch(site->loop, worker->channel.socket, channel_ready, worker);
}

void worker_free(struct worker *worker)
{
    struct loop *loop = worker->site->loop;
    site_turn_by(worker->site, 0);
    g_ptr_array_remove(worker->queue->workers, worker);
    loop_close(loop, &worker->channel.socket);
    loop_close(loop, &worker->output);
    loop_close(loop, &worker->lifeline[1]);
    loop_close(loop, &worker->lifeline[0]);
    channel_release(&worker->channel);
    attempt_file_release_slot(worker->queue->dispatcher->attempt_file, worker->slot);
    result_buffer_unmap(worker->result_buffer);
    buffer_release(&worker->results);
    g_string_free(worker->error_output, TRUE);
    display_clear(&worker->display);
    lock_table_release(worker->queue->dispatcher->locks, &worker->locks.owner);
    g_clear_pointer(&worker->locks.spilled, overlay_free);
    g_hash_table_unref(worker->locks.new_files);
    refusal_clear(&worker->claim.refusal);
    g_string_chunk_free(worker->claim.texts);
    g_free(worker);
}

void worker_open(struct worker *worker, struct route *route)
{
    struct buffer *out = &worker->channel.output;
    g_autoptr(json_object) settings = program_to_json(route->program);
    worker->slot = attempt_file_take_slot(worker->queue->dispatcher->attempt_file);
    member_add_count(settings, "slot", worker->slot);
    if (worker->site->lease)
        member_add_count(settings, "lease", (uint64_t)lease_id(worker->site->lease));
    size_t start = frame_begin(out, FRAME_OPEN, 0);
    writer_text(out, member_line(settings));
    frame_end(out, start);
    worker->route = route;
    worker->is_limited = route_is_limited(route);
    worker_set_state(worker, WORKER_OPENING);
    worker_flush(worker);
}

void worker_close(struct worker *worker)
{
    shutdown(worker->channel.socket, SHUT_WR);
    worker_set_state(worker, WORKER_CLOSING);
    site_turn_by(worker->site, 0);
}

void worker_kill(struct worker *worker, enum ending kill_reason)
{
    if (worker->state >= WORKER_KILLED)
        return;
    if (!worker->kill_reason) /* as it has while an interrupted handler has time to stop */
        worker->kill_reason = kill_reason;
    result_buffer_recall(worker->result_buffer);
    loop_close(worker->site->loop, &worker->lifeline[1]);
    worker_set_state(worker, WORKER_KILLED);
    site_turn_by(worker->site, 0);
}

void worker_note_end(struct worker *worker, int wait_status)
{
    if (worker->state >= WORKER_GONE)
        return;
    worker->wait_status = wait_status;
    worker_set_state(worker, WORKER_GONE);
    if (worker->channel.socket >= 0)
        channel_ready(worker, 0);
    error_output_read(worker, claim_in_hand(worker));
}

void workers_note_end(struct queue *queue, pid_t pid, int wait_status)
{
    for (guint i = 0; i < queue->workers->len; i++)
        if (((struct worker *)queue->workers->pdata[i])->pid == pid)
            worker_note_end(queue->workers->pdata[i], wait_status);
}

void workers_orphan(struct queue *queue)
{
    for (guint i = 0; i < queue->workers->len; i++) {
        worker_kill(queue->workers->pdata[i], ENDING_CUT_SHORT);
        worker_note_end(queue->workers->pdata[i], -1);
    }
}
