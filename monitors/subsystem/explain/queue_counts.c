#include "monitors/subsystem/explain/queue_counts.h"

#include "monitors/subsystem/dispatch/worker.h"
#include "monitors/subsystem/explain/wait_reason.h"
#include "txnlib/store/tables/rows.h"

/* Enough to search a span of single submissions. In a batch, any row has the time. */
enum {
    OLDEST_BUDGET = 40000,
    COST_OF_A_REASON = 40,
};

/* Most running work is stored as waiting. */
static uint64_t count_in_hand(const struct queue *queue)
{
    uint64_t in_hand = 0;
    for (guint i = 0; i < queue->workers->len; i++) {
        const struct worker *worker = queue->workers->pdata[i];
        in_hand += claim_in_hand(worker) && !worker->claim.detached;
    }
    return in_hand;
}

uint64_t queue_counts_waiting(const struct queue *queue)
{
    return queue_count(queue, TXNMON_STATE_WAITING) - count_in_hand(queue);
}

uint64_t queue_counts_due(const struct queue *queue)
{
    uint64_t count = 0;
    for (guint i = 0; i < queue->backlogs->len; i++)
        count += queue_count_due(queue->backlogs->pdata[i]);
    return count - count_in_hand(queue);
}

uint64_t queue_counts_running(const struct queue *queue)
{
    return queue_count(queue, TXNMON_STATE_RUNNING) + count_in_hand(queue);
}

/* Those of its types whose work is due: the remote program's, or for NULL all that are local. */
static GPtrArray *backlogs_of(const struct queue *queue, const struct route *remote)
{
    GPtrArray *backlogs = g_ptr_array_new();
    for (guint i = 0; i < queue->backlogs->len; i++) {
        struct backlog *backlog = queue->backlogs->pdata[i];
        const struct route *route = ((const struct type *)backlog->owner)->route;
        if (queue_count_due(backlog) > 0 && (remote ? route == remote : !route_is_remote(route)))
            g_ptr_array_add(backlogs, backlog);
    }
    return backlogs;
}

uint64_t queue_counts_due_here(const struct queue *queue)
{
    g_autoptr(GPtrArray) backlogs = backlogs_of(queue, NULL);
    uint64_t count = 0;
    for (guint i = 0; i < backlogs->len; i++)
        count += queue_count_due(backlogs->pdata[i]);
    return count - count_in_hand(queue);
}

/* If `is_here`, it leaves out what waits behind remote work. */
static int64_t find_oldest(const struct queue *queue, const GPtrArray *backlogs, bool is_here)
{
    bool is_near_enough = true;
    struct store *store = queue->site->store;
    struct search search =
        work_search(store, 1, BACKLOG_STATE(TXNMON_STATE_WAITING), backlogs, OLDEST_BUDGET);
    struct entry entry;
    int64_t oldest = INT64_MAX;
    while (ledger_search(store, &search, &entry)) {
        if (entry.place == PLACE_NOT_DUE || claims_find(queue->dispatcher, entry.transaction.id))
            continue;
        if (is_here && wait_reason_is_remote(queue->dispatcher, &entry)) {
            is_near_enough = false;
            search.budget -= COST_OF_A_REASON;
            continue;
        }
        oldest = MIN(oldest, transaction_ready_at(&entry.transaction));
        if (!entry.transaction.due_at)
            return oldest;
    }
    const struct transaction *near =
        is_near_enough && search.from <= search.last ? rows_from(store, search.from) : NULL;
    if (near && transaction_ready_at(near) <= clock_wall())
        oldest = MIN(oldest, transaction_ready_at(near));
    return oldest == INT64_MAX ? 0 : oldest;
}

int64_t queue_counts_oldest_waiting_at(const struct queue *queue)
{
    return queue_counts_due(queue) > 0 ? find_oldest(queue, queue->backlogs, false) : 0;
}

int64_t queue_counts_oldest_for(const struct queue *queue, const struct route *remote)
{
    g_autoptr(GPtrArray) backlogs = backlogs_of(queue, remote);
    return remote || queue_counts_due_here(queue) > 0 ? find_oldest(queue, backlogs, !remote) : 0;
}
