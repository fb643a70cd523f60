#include "monitors/worker/worker.h"

#include "txnlib/system/clock.h"

void worker_tell(struct worker *worker, enum frame_kind kind)
{
    channel_begin(worker->channel, kind);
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
    worker_tell(worker, FRAME_SETTLE);
    if (!channel_receive(worker->channel, FRAME_ANSWER, &worker->result))
        channel_abandon("the subsystem has gone");
}

static void check_lease(const struct worker *worker)
{
    if (lease_is_lost(worker->lease))
        channel_abandon("the site's lease has run out");
}

bool worker_run_claim(struct worker *worker, GError **error)
{
    struct claim claim = {TRANSACTION_EMPTY, reader_of(buffer_bytes(&worker->received))};
    cache_begin_claim(view_cache(worker->view));

    int64_t now = clock_steady();
    for (size_t i = 0; claim_next(&claim); i++) {
        if (!worker->is_in_hand && !result_buffer_begin_next(worker->result_buffer, now))
            break;
        int64_t begun = worker->is_in_hand ? result_buffer_begun_at(worker->result_buffer) : now;
        int64_t started_at = clock_wall() - (now - begun);
        worker->is_in_hand = false;
        check_lease(worker);
        attempt_begin(worker->attempt, &claim);
        attempt_slot_set(worker->slot, i, claim.row.id, claim.row.attempts);
        if (!worker->kind->run(worker->handler, worker->attempt, error)) {
            if (*error)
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
        if (result.ending != ENDING_DONE && result.ending != ENDING_REJECTED)
            break;
        if (claim.rest.left > 0 && result_may_be_refused(&result, &claim.row)) {
            await_settlement(worker);
            now = clock_steady();
        }
    }
    if (claim.rest.failed)
        channel_abandon("the subsystem sent a malformed claim");
    worker_tell(worker, FRAME_CLAIM_ENDED);
    return true;
}

const char *worker_open(struct worker *worker, int site)
{
    struct reader in = reader_of(buffer_bytes(&worker->opening));
    g_autoptr(json_object) object = json_tokener_parse(reader_text(&in));
    worker->program = program_from_json(object);
    if (!worker->program)
        return "the subsystem sent a program that cannot be read";
    worker->program->in_place = member_flag(object, "in_place");
    if (json_object_object_get(object, "lease") &&
        !(worker->lease = lease_open((int)member_count(object, "lease"))))
        return "cannot open the site's lease";
    check_lease(worker);
    uint64_t slot = member_count(object, "slot");
    worker->slot = slot ? attempt_slots_map(site, slot, 1) : NULL;
    worker->view = view_new(worker->channel, worker->result_buffer);
    worker->attempt = attempt_new(worker->program, worker->view, worker->result_buffer);
    return NULL;
}

void worker_release(struct worker *worker)
{
    g_clear_pointer(&worker->attempt, attempt_free);
    g_clear_pointer(&worker->view, view_free);
    g_clear_pointer(&worker->program, program_free);
    buffer_release(&worker->opening);
    buffer_release(&worker->received);
    buffer_release(&worker->result);
    attempt_slots_unmap(worker->slot, 1);
    lease_close(worker->lease);
    g_clear_pointer(&worker->channel, channel_free);
    result_buffer_unmap(worker->result_buffer);
    *worker = (struct worker){0};
}
