#include "monitors/subsystem/base/commit.h"

#include "txnlib/store/tables/master.h"
#include "txnlib/system/clock.h"

/* A change that nobody waits for shares the sync of the next that somebody does, within this. */
#define LONGEST_UNSYNCED (10 * MILLISECOND)

/*
 * A backlog that is posted quickly stores the same master-file keys again and again, which is
 * most of its cost. So its commits are further apart, as long as each stays short.
 */
#define LONGEST_UNSYNCED_RUSH (100 * MILLISECOND)
enum {
    RUSH_COMPLETIONS = 500,
    RUSH_MOST_KEYS = 8192,
};

void commit_now(struct commit *commit)
{
    COMMIT_INVARIANT(3, !commit->is_posting);
    commit->before(commit->context);
    if (store_is_dirty(commit->store))
        commit->changed_at = clock_steady();
    store_commit(commit->store);
    commit->dirty_since = 0;
    COMMIT_INVARIANT(5, !store_is_dirty(commit->store));
    commit_flush_log(commit);
}

int64_t commit_deadline(struct commit *commit, int64_t now)
{
    if (!store_is_dirty(commit->store))
        return INT64_MAX;
    if (commit->is_owed)
        return now;
    if (commit->dirty_since == 0)
        commit->dirty_since = now;
    const struct store_totals *totals = store_totals(commit->store);
    bool is_rush = totals->last_seq - totals->durable_seq >= RUSH_COMPLETIONS &&
                   master_unsaved_count(commit->store) < RUSH_MOST_KEYS;
    return commit->dirty_since + (is_rush ? LONGEST_UNSYNCED_RUSH : LONGEST_UNSYNCED);
}

void commit_flush_log(const struct commit *commit)
{
    if (!store_is_dirty(commit->store) && !store_is_stalled(commit->store))
        log_flush(commit->log);
}
