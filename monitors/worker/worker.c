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

static void ask(struct worker *worker, enum frame_kind kind)
{
    worker_tell(worker, kind);
    if (!channel_receive(worker->channel, FRAME_ANSWER, &worker->result))
        channel_abandon("the subsystem has gone");
}

static void check_lease(const struct worker *worker)
{
    if (lease_is_lost(worker->lease))
        channel_abandon("the site's lease has run out");
}

static bool has_rate(const struct worker *worker)
{
    return worker->program->max_rate > 0 && !worker->is_trial;
}

static bool take_in_hand(struct worker *worker, const struct transaction *row, bool awaits_rate)
{
    if (awaits_rate) {
        ask(worker, FRAME_BEGIN);
        worker->begun_at = clock_steady();
    }
    if (row->expires && row->attempts == 1 && !worker->is_trial &&
        transaction_expires_at(row) <= clock_wall())
        return false;
    if (!result_buffer_begin_next(worker->result_buffer, worker->begun_at))
        return false;
    attempt_slot_set(worker->slot, worker->index, row->id, row->attempts);
    return true;
}

static bool confirm(struct worker *worker, const struct transaction *row)
{
    worker->is_opening = false;
    if (!has_rate(worker) && !row->expires)
        return true;
    attempt_slot_set(worker->slot, worker->index, 0, 0);
    result_buffer_put_back(worker->result_buffer);
    return take_in_hand(worker, row, has_rate(worker));
}

bool worker_confirm(struct worker *worker)
{
    worker->is_put_back = !confirm(worker, &attempt_txn(worker->attempt)->report.transaction);
    return !worker->is_put_back;
}

static bool begin_next(struct worker *worker, const struct transaction *row)
{
    if (!worker->is_in_hand)
        return take_in_hand(worker, row,
                            worker->index == 0 && has_rate(worker) && !worker->is_opening);
    worker->is_in_hand = false;
    worker->begun_at = result_buffer_begun_at(worker->result_buffer);
    attempt_slot_set(worker->slot, 0, row->id, row->attempts);
    return confirm(worker, row);
}

bool worker_run_claim(struct worker *worker, GError **error)
{
    struct claim claim = {TRANSACTION_EMPTY, reader_of(buffer_bytes(&worker->received))};
    cache_begin_claim(view_cache(worker->view));

    worker->begun_at = clock_steady();
    worker->is_put_back = false;
    for (worker->index = 0; claim_next(&claim) && begin_next(worker, &claim.row); worker->index++) {
        check_lease(worker);
        attempt_begin(worker->attempt, &claim);
        if (!worker->kind->run(worker->handler, worker->attempt, error)) {
            if (*error)
                attempt_slot_set(worker->slot, worker->index, 0,
                                 0); /* it was not begun after all */
            return false;
        }
        check_lease(worker); /* if the guard killed its process, the handler has not failed */
        channel_dismiss_copy(worker->channel);

        int64_t duration = clock_steady() - worker->begun_at;
        int64_t started_at = clock_wall() - duration;
        struct result result = attempt_end(worker->attempt);
        if (worker->is_put_back)
            break;
        result.started_at = started_at;
        result.duration = duration;
        worker->begun_at += duration;
        post(worker, &result);
        if (result.ending != ENDING_DONE && result.ending != ENDING_REJECTED)
            break;
        if (claim.rest.left > 0 && result_may_be_refused(&result, &claim.row)) {
            ask(worker, FRAME_SETTLE);
            worker->begun_at = clock_steady();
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
    worker->is_trial = !json_object_object_get(object, "slot");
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
