#include "monitors/subsystem/dispatch/claim.h"

#include "monitors/policy/retry.h"
#include "monitors/subsystem/dispatch/attempt_file.h"
#include "monitors/subsystem/dispatch/locks.h"
#include "monitors/subsystem/work/restored.h"
#include "txnlib/store/ledger/business_days.h"
#include "txnlib/wire/row.h"

/* A claim should take a few milliseconds. One that takes this long gives up what it has left. */
#define LONGEST_CLAIM (20 * MILLISECOND)

/* The results of a large claim are settled while the worker runs the rest, and not all after it. */
#define COLLECTION_INTERVAL INT64_C(100)
#define LEAST_TO_COLLECT 100

enum {
    LARGEST_CLAIM = MIB
};

struct entry *claim_entry(struct worker *worker, uint32_t index)
{
    struct entry *entry = &worker->claim.entries[index];
    if (entry->detailed)
        work_load(worker->site->store, worker->claim.items[index].id, entry);
    return entry;
}

static void detach(struct worker *worker, uint32_t index, bool doubtful)
{
    struct entry *entry = claim_entry(worker, index);
    struct claimed_item *claimed = &worker->claim.items[index];
    entry->doubtful = doubtful;
    work_move(worker->queue->dispatcher->work, entry,
              (struct move){TXNMON_STATE_RUNNING, .was_claimed = true});
    schedule_release(worker->queue->schedule, *claimed);
    claimed->key_queue = NULL;
    worker->claim.detached = true;
}

static void give_back(struct worker *worker, struct claimed_item claimed)
{
    if (claimed.key_queue) {
        schedule_give_back(worker->queue->schedule, claimed, worker->route->number);
        return;
    }
    struct entry entry;
    work_load(worker->site->store, claimed.id, &entry);
    work_move(worker->queue->dispatcher->work, &entry, (struct move){TXNMON_STATE_WAITING});
}

static void keep_only(struct worker *worker, uint32_t count)
{
    for (struct claim *claim = &worker->claim; claim->count > count;)
        give_back(worker, claim->items[--claim->count]);
}

static const char *keep_text(struct claim *claim, const char *text, const char *last)
{
    if (!*text)
        return "";
    return strcmp(text, last) == 0 ? last : g_string_chunk_insert(claim->texts, text);
}

/* Gives an entry text of its own, but for its records. Neighbours mostly share theirs. */
static void keep_entry(struct claim *claim, struct transaction *own, const struct transaction *last)
{
    own->type = keep_text(claim, own->type, last->type);
    own->key = keep_text(claim, own->key, last->key);
    own->job = keep_text(claim, own->job, last->job);
    own->origin = keep_text(claim, own->origin, last->origin);
    own->step = keep_text(claim, own->step, last->step);
    own->user = keep_text(claim, own->user, last->user);
    own->token = "";
    own->records = (struct records){0};
}

static void write_frame(struct worker *worker)
{
    struct claim *claim = &worker->claim;
    struct buffer *out = &worker->channel.output;
    size_t start = frame_begin(out, FRAME_CLAIM, 0);
    struct row_writer rows = row_writer_begin(out);
    claim->has_steps = false;
    memcpy(claim->business_date, business_days_date(worker->site->store), DATE_SIZE);
    g_string_chunk_clear(claim->texts);
    const struct transaction *last = &TRANSACTION_EMPTY;
    uint32_t count = 0;
    for (; count < claim->count && out->size - start < LARGEST_CLAIM; count++) {
        struct transaction *row = &claim->entries[count].transaction;
        work_load(worker->site->store, claim->items[count].id, &claim->entries[count]);
        COMMIT_INVARIANT(2, row->id <= store_totals(worker->site->store)->durable_id);
        claim->has_steps |= transaction_flow(row) != 0;
        row->attempts++;
        row_write(&rows, row);
        row->attempts--;
        keep_entry(claim, row, last);
        last = row;
    }
    frame_end(out, start);
    keep_only(worker, count);
}

void claim_commit_doubt(struct worker *worker)
{
    struct claim *claim = &worker->claim;
    if (claim->items[claim->settled].key_queue) {
        detach(worker, claim->settled, true);
    } else {
        struct entry entry;
        work_load(worker->site->store, claim->items[claim->settled].id, &entry);
        entry.doubtful = true;
        ledger_save(worker->site->store, &entry);
    }
    site_commit(worker->site);
    COMMIT_INVARIANT(4, !store_is_dirty(worker->site->store));
}

void claim_send(struct worker *worker, uint64_t last_id, uint32_t allowed)
{
    struct queue *queue = worker->queue;
    struct claim *claim = &worker->claim;
    const struct program *program = worker->route->program;
    unsigned number;
    const struct demand demand = {route_is_apart(worker->route) ? worker->route->number
                                                                : TAKER_WORKERS,
                                  MIN(last_id, queue->dispatcher->placed - 1)};
    uint64_t first = schedule_peek(queue->schedule, demand, &number);

    /* After an attempt with an effect outside, the next is likely to have one too. */
    bool runs_in_turn =
        worker_runs_once(worker) || locks_victim_runs_in_turn(queue->dispatcher, first);
    /* A program that is opened for each transaction gains nothing by more than one. */
    bool takes_many = worker->route->dedicated && program->kind != PROGRAM_COMMAND;
    uint32_t most = takes_many && !runs_in_turn ? claim_size_next(&claim->last_claim) : 1;
    claim->count =
        (uint32_t)schedule_claim(queue->schedule, demand, MIN(most, allowed), claim->items);
    for (uint32_t i = 1; i < claim->count && g_hash_table_size(queue->dispatcher->victims) > 0; i++)
        if (locks_victim_runs_in_turn(queue->dispatcher, claim->items[i].id))
            keep_only(worker, i);

    claim->active = true;
    claim->is_pending = worker->is_limited;
    claim->ended = claim->detached = claim->has_effect = false;
    claim->settled = 0;
    claim->read = 0;
    claim->last_claim = (struct last_claim){.allowed = most};
    write_frame(worker);
    locks_begin_claim(worker, runs_in_turn);
    if (program->hold_after_crash && !claim->is_pending)
        claim_commit_doubt(worker);
    attempt_file_clear_slot(queue->dispatcher->attempt_file, worker->slot);
    result_buffer_reset(worker->result_buffer, claim->count);
    worker_flush(worker);
    claim->sent_at = queue->claimed_at = queue->site->now;
    site_turn_by(queue->site, claim->sent_at + LONGEST_CLAIM);
}

void claim_recall(struct worker *worker)
{
    if (!worker->claim.active)
        return;
    uint32_t begun = result_buffer_recall(worker->result_buffer);
    keep_only(worker, CLAMP(begun, worker->claim.settled, worker->claim.count));
}

void claim_note_effect(struct worker *worker)
{
    claim_recall_for_lock(worker);
    worker->claim.has_effect = true;
    restored_learn_effect(worker->queue->dispatcher->work, worker->route->program);
    claim_commit_doubt(worker);
}

void claim_recall_for_lock(struct worker *worker)
{
    uint32_t count = worker->claim.count;
    claim_recall(worker);
    worker->claim.last_claim.was_cut_short |= worker->claim.count < count;
}

void claim_ask_stop(struct worker *worker)
{
    claim_recall(worker);
    result_buffer_ask_stop(worker->result_buffer);
}

void claim_interrupt(struct worker *worker, uint64_t id)
{
    struct claim *claim = &worker->claim;
    for (uint32_t i = claim->settled; i < claim->count; i++)
        if (claim->items[i].id == id)
            claim->entries[i].detailed = true;
    claim->interrupted = id;
    /* A second interrupt does not wait. */
    if (worker->kill_reason || worker->state != WORKER_OPEN || id != claim_in_hand(worker) ||
        !result_buffer_heeds_stop(worker->result_buffer, claim->settled)) {
        worker_kill(worker, ENDING_INTERRUPTED);
        return;
    }
    worker->kill_reason = ENDING_INTERRUPTED;
    claim->killed_at = worker->site->now + worker->site->refdata->stop_grace;
    claim_ask_stop(worker);
    site_turn_by(worker->site, 0);
}

void claim_end(struct worker *worker)
{
    keep_only(worker, worker->claim.settled);
    worker->claim.active = worker->claim.is_pending = worker->awaits_rate = false;
    worker->claim.output_at = 0;
    locks_end_claim(worker);
    if (worker->state == WORKER_OPEN)
        worker->since = worker->site->now;
}

void claim_watch_time(struct worker *worker)
{
    struct site *site = worker->site;
    struct claim *claim = &worker->claim;
    uint32_t begun = claim_begun(worker);
    if (begun > 0 && begun < claim->count && site_reached(site, claim->sent_at + LONGEST_CLAIM))
        claim_recall(worker);
    if (claim->interrupted && (worker->locks.owner.awaited || site_reached(site, claim->killed_at)))
        worker_kill(worker, ENDING_INTERRUPTED);
    if (worker->state != WORKER_OPEN || worker->locks.owner.awaited || worker->awaits_rate)
        return;

    /* A worker that stops between two transactions has the same time to go on. */
    int64_t since =
        MAX(MIN(result_buffer_begun_at(worker->result_buffer), site->now), claim->sent_at);
    int64_t timeout = worker->route->program->timeout + worker->locks.waited;
    if (begun == 0)
        site_turn_by(site, site->now + LONGEST_CLAIM);
    if (claim->count - claim->settled >= LEAST_TO_COLLECT &&
        site->now < claim->sent_at + LONGEST_CLAIM)
        site_turn_by(site, site->now + COLLECTION_INTERVAL);
    int64_t deadline = MAX(since, worker->since) + timeout;
    int64_t notice = retry_time_to_stop(worker->route->program->timeout, site->refdata->stop_grace);
    if (worker->route->program->timeout == 0 || !site_reached(site, deadline - notice))
        return;
    claim_ask_stop(worker);
    if (site_reached(site, deadline))
        worker_kill(worker, ENDING_TIMED_OUT);
}

void claims_detach(struct dispatcher *dispatcher)
{
    struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(dispatcher, &at));) {
        struct claim *claim = &worker->claim;
        for (uint32_t i = claim->settled; claim->active && i < claim->count; i++)
            if (claim->items[i].key_queue)
                detach(worker, i, false);
    }
}

void claims_outdate(struct dispatcher *dispatcher, const struct route *route)
{
    struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(dispatcher, &at));) {
        if (worker->route == route) {
            worker->outdated = true;
            claim_recall(worker);
        }
    }
}
