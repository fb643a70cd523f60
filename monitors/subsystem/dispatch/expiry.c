#include "monitors/subsystem/dispatch/expiry.h"

#include <inttypes.h>

#include "monitors/subsystem/dispatch/ending_flows.h"
#include "monitors/subsystem/dispatch/results.h"
#include "monitors/subsystem/dispatch/worker.h"

/* A span rests between two searches, and the longer the more they have to read. */
#define LEAST_REST (20 * MILLISECOND)
#define REST_FOR_A_ROW INT64_C(2)

enum {
    SEARCH_BUDGET = 20000,
    SKIPS_IN_A_STEP = 250,
};

/* So that no later step runs without this one, which it loads afresh. */
static void give_up_flow(struct dispatcher *dispatcher, struct entry *step)
{
    uint64_t id = step->transaction.id;
    g_autofree char *cause = g_strdup_printf("step %s expired", step->transaction.step);
    struct entry flow;
    if (ledger_load(dispatcher->site->store, step->transaction.parent, &flow) && flow.progress &&
        !state_is_final(flow.state))
        flows_give_up(dispatcher->flows, &flow, cause);
    work_load(dispatcher->site->store, id, step);
}

static void skip(struct dispatcher *dispatcher, struct entry *entry)
{
    const struct transaction *work = &entry->transaction;
    g_autofree char *message = g_strdup_printf(
        EXPIRED_MESSAGE "it had not begun within %.9g s%s", (double)work->expires / SECOND,
        work->rerun ? ", unless that was lost with the machine or in a restore" : "");
    uint64_t flow = transaction_flow(work);
    if (flow)
        give_up_flow(dispatcher, entry);
    const struct outcome outcome = work_own_outcome(message);
    work_move(dispatcher->work, entry, (struct move){TXNMON_STATE_SKIPPED, .outcome = &outcome});
    if (flow)
        ending_flows_skip_steps(dispatcher, flow, 0);
}

static bool has_expired(const struct entry *entry, int64_t now)
{
    return ledger_expires_at(entry) && ledger_expires_at(entry) <= now;
}

bool expiry_take(struct dispatcher *dispatcher, uint64_t id)
{
    struct entry entry;
    if (!backlog_next_expiry(dispatcher->site->store))
        return false;
    work_load(dispatcher->site->store, id, &entry);
    if (!has_expired(&entry, clock_wall()))
        return false;
    log_event(dispatcher->site->log, queue_source(queue_type_of(&entry)->queue), id,
              "it expired, and is skipped");
    skip(dispatcher, &entry);
    site_turn_by(dispatcher->site, 0);
    return true;
}

/* Returns how many of those that have expired it put in `ids`. */
static unsigned search_span(struct dispatcher *dispatcher, int64_t now, uint64_t *ids)
{
    struct expiry_sweep *sweep = &dispatcher->sweep;
    const GPtrArray own = {.pdata = (gpointer[]){sweep->span.backlog}, .len = 1};
    struct search search =
        work_search(dispatcher->site->store, sweep->from,
                    BACKLOG_STATE(TXNMON_STATE_WAITING) | BACKLOG_STATE(TXNMON_STATE_HELD), &own,
                    SEARCH_BUDGET);
    search.last = sweep->span.last_id;
    unsigned count = 0;
    struct entry entry;
    while (count < SKIPS_IN_A_STEP && ledger_search(dispatcher->site->store, &search, &entry)) {
        if (!has_expired(&entry, now)) {
            sweep->next = backlog_earlier(sweep->next, ledger_expires_at(&entry));
            sweep->kept++;
        } else if (claims_find(dispatcher, entry.transaction.id)) {
            /* Its handler has it, or is still opening and will put it back. */
            sweep->next = backlog_earlier(sweep->next, now + SECOND);
        } else {
            ids[count++] = entry.transaction.id;
        }
    }
    sweep->from = search.from;
    return count;
}

static void skip_found(struct dispatcher *dispatcher, int64_t now, const uint64_t *ids,
                       unsigned count)
{
    struct expiry_sweep *sweep = &dispatcher->sweep;
    results_recall_all(dispatcher);
    for (unsigned i = 0; i < count; i++) {
        struct entry entry;
        work_load(dispatcher->site->store, ids[i], &entry);
        if (claims_find(dispatcher, ids[i])) {
            sweep->next = now;
        } else if (has_expired(&entry, now)) {
            sweep->expired++;
            sweep->last_expired = ids[i];
            skip(dispatcher, &entry);
        }
    }
}

static void end_sweep(struct dispatcher *dispatcher, int64_t now)
{
    struct expiry_sweep *sweep = &dispatcher->sweep;
    const struct type *type = sweep->span.backlog->owner;
    if (sweep->expired == 1)
        log_event(dispatcher->site->log, queue_source(type->queue), sweep->last_expired,
                  "it expired, and is skipped");
    else if (sweep->expired > 1)
        log_event(dispatcher->site->log, queue_source(type->queue), 0,
                  "%" PRIu64 " transactions of type %s expired, and are skipped", sweep->expired,
                  type->name);
    int64_t rested = now + LEAST_REST + (int64_t)sweep->kept * REST_FOR_A_ROW;
    backlog_end_sweep(dispatcher->site->store, &sweep->span,
                      sweep->next ? MAX(sweep->next, rested) : 0);
    *sweep = (struct expiry_sweep){0};
}

void expiry_step(struct dispatcher *dispatcher)
{
    struct site *site = dispatcher->site;
    struct expiry_sweep *sweep = &dispatcher->sweep;
    if (!backlog_next_expiry(site->store) || !store_may_work(site->store))
        return;
    int64_t now = clock_wall();
    if (!sweep->span.backlog && (now < backlog_next_expiry(site->store) ||
                                 !backlog_begin_sweep(site->store, now, &sweep->span))) {
        if (backlog_next_expiry(site->store))
            loop_wake_by_wall(site->loop, backlog_next_expiry(site->store));
        return;
    }
    uint64_t ids[SKIPS_IN_A_STEP];
    sweep->from = MAX(sweep->from, sweep->span.first_id);
    unsigned count = search_span(dispatcher, now, ids);
    if (count > 0)
        skip_found(dispatcher, now, ids, count);
    if (sweep->from > sweep->span.last_id)
        end_sweep(dispatcher, now);
    site_turn_by(site, 0);
}
