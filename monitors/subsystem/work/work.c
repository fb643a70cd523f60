#include "monitors/subsystem/work/work.h"

#include "refdata/settings/admission.h"
#include "txnlib/model/limits.h"

enum {
    LONGEST_CAUSE = 4 * KIB
};

void work_load(struct store *store, uint64_t id, struct entry *entry)
{
    bool found = ledger_load(store, id, entry);
    g_assert(found);
}

void work_move(struct work *work, struct entry *entry, struct move move)
{
    const struct entry before = *entry;
    entry->detailed |= move.to != TXNMON_STATE_DONE;
    entry->due = move.due;
    entry->place = move.place;
    if (move.edit) {
        entry->edited = true;
        entry->transaction.key = move.edit->key;
        entry->transaction.records = move.edit->records;
    }
    if (move.priority)
        ledger_set_priority(work->site->store, entry, move.priority);
    ledger_move(work->site->store, entry, move.to, move.outcome);
    work->on_move(work->context, &before, entry, &move);
}

struct search work_search(struct store *store, uint64_t from, unsigned states,
                          const GPtrArray *backlogs, int64_t budget)
{
    return (struct search){from, store_totals(store)->last_id, states, backlogs, .budget = budget};
}

struct outcome work_own_outcome(const char *message)
{
    return (struct outcome){.finished_at = clock_wall(), .exit_status = -1, .message = message};
}

char *work_quote_cause(const char *message)
{
    return g_utf8_make_valid(message, (gssize)strnlen(message, LONGEST_CAUSE));
}

char *work_accept_own(struct work *work, struct transaction *transaction, uint64_t *id)
{
    transaction->accepted_at = clock_wall();
    char *fault = admission_check(work->admission, transaction);
    if (fault)
        return fault;
    if (!site_has_room(work->site, transaction->records.values.size))
        return g_strdup_printf("%s is nearly full", store_short_disk(work->site->store).name);
    *id = ledger_accept(work->site->store, transaction);
    return NULL;
}

const char *work_source(const struct work *work, const char *type)
{
    const struct refdata *refdata = work->site->refdata;
    const struct program *program = refdata_program_for_type(refdata, type);
    const struct queue_settings *queue = program ? refdata_queue(refdata, program->queue) : NULL;
    if (!queue)
        return FLOWS_QUEUE;
    return queue->monitor ? queue->monitor : queue->name;
}
