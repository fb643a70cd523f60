#include "monitors/subsystem/work/restored.h"

#include <inttypes.h>

#define CAUSE "the site was restored or imported, and the one before it may have run this"

enum {
    DOUBTS_IN_A_COMMIT = 4096
};

bool restored_covers(const struct work *work, int64_t time)
{
    int64_t restored_at = store_totals(work->site->store)->restored_at;
    return restored_at > 0 && time <= restored_at;
}

static char *effect_variable(const struct program *program)
{
    g_autofree char *name = g_ascii_strup(program->name, -1);
    return g_strconcat("effect/", name, NULL);
}

static bool has_had_effect(const struct work *work, const struct program *program)
{
    g_autofree char *name = effect_variable(program);
    g_autofree char *stored = store_variable(work->site->store, name);
    return stored != NULL;
}

void restored_learn_effect(struct work *work, const struct program *program)
{
    g_autofree char *name = effect_variable(program);
    if (!has_had_effect(work, program))
        store_set_variable(work->site->store, name, "1");
}

static bool has_outside_effects(const struct work *work, const char *type)
{
    const struct program *program = refdata_program_for_type(work->site->refdata, type);
    return program && (program->hold_after_crash || program->writes_outside ||
                       (program->hold_after_effect && has_had_effect(work, program)));
}

bool restored_may_have_run(const struct work *work, const struct entry *entry)
{
    return entry->suspect ||
           (entry->transaction.id <= store_totals(work->site->store)->restored_id &&
            restored_covers(work, entry->transaction.due_at));
}

static void put_in_doubt(struct work *work, struct entry *entry)
{
    const struct outcome outcome = work_own_outcome(CAUSE);
    struct move move = work_move_to(entry, TXNMON_STATE_IN_DOUBT);
    move.outcome = &outcome;
    work_move(work, entry, move);
}

static void review_type(struct work *work, struct backlog *backlog)
{
    const GPtrArray own = {.pdata = (gpointer[]){backlog}, .len = 1};
    struct search search = {
        .from = 1,
        .last = store_totals(work->site->store)->restored_id,
        .states = BACKLOG_STATE(TXNMON_STATE_WAITING),
        .backlogs = &own,
        .budget = INT64_MAX,
    };
    uint64_t count = 0;
    for (struct entry entry; ledger_search(work->site->store, &search, &entry);) {
        if (!restored_may_have_run(work, &entry))
            continue;
        put_in_doubt(work, &entry);
        if (++count % DOUBTS_IN_A_COMMIT == 0)
            site_commit(work->site);
    }
    if (count > 0)
        log_event(work->site->log, LOG_SUBSYSTEM, 0, "%" PRIu64 " of type %s in doubt: " CAUSE,
                  count, backlog->type);
}

void restored_review(struct work *work)
{
    if (store_is_following(work->site->store))
        return;
    const GPtrArray *backlogs = backlog_all(work->site->store);
    for (guint i = 0; i < backlogs->len; i++) {
        struct backlog *backlog = backlogs->pdata[i];
        g_autofree char *name = g_strconcat(STORE_RESTORED_PREFIX, backlog->type, NULL);
        g_autofree char *stored = store_variable(work->site->store, name);
        if (!stored || (!refdata_program_for_type(work->site->refdata, backlog->type) &&
                        !refdata_flow(work->site->refdata, backlog->type)))
            continue;
        if (has_outside_effects(work, backlog->type))
            review_type(work, backlog);
        store_set_variable(work->site->store, name, NULL);
    }
}

void restored_suspect(struct work *work, uint64_t id)
{
    struct entry entry;
    work_load(work->site->store, id, &entry);
    entry.detailed = entry.suspect = true;
    if (!has_outside_effects(work, entry.transaction.type)) {
        ledger_save(work->site->store, &entry);
        return;
    }
    log_event(work->site->log, work_source(work, entry.transaction.type), id,
              "it is in doubt: " CAUSE);
    put_in_doubt(work, &entry);
}
