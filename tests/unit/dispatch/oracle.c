#include "tests/unit/dispatch/oracle.h"

#include <inttypes.h>

#include "tests/unit/dispatch/serial.h"
#include "txnlib/model/state.h"
#include "txnlib/store/tables/master.h"

static struct known {
    uint64_t id;
    uint64_t position; /* a step has its flow's */
    uint64_t parent;
    char key;
    const char *queue; /* NULL for a flow */
    bool is_step;
    bool is_remote;
    bool has_follow_on;
    bool runs_once; /* its program has after_crash = "hold" */
    enum txnmon_state state;

    bool has_run;
    uint32_t attempts; /* as its last attempt was told */
    bool is_running;
    unsigned claim; /* that of its last attempt, if that is to post */
} known[MOST_WORK];

static uint64_t last_id;
static struct store_totals committed; /* as they were when nothing was uncommitted */

#define FOR_EACH(each) for (struct known * (each) = &known[1]; (each) <= &known[last_id]; (each)++)

void oracle_reset(void)
{
    last_id = 0;
    committed = (struct store_totals){0};
}

static void learn(uint64_t id)
{
    struct entry entry;
    EXPECT(id < MOST_WORK, "there are %" PRIu64 " transactions", id);
    work_load(simulation.site.store, id, &entry);
    const struct transaction *row = &entry.transaction;
    const struct program *program = refdata_program_for_type(simulation.site.refdata, row->type);
    known[id] = (struct known){
        .id = id,
        .position = transaction_flow(row) ? row->parent : id,
        .parent = row->parent,
        .key = *row->key,
        .queue = program ? program->queue : NULL,
        .is_step = transaction_flow(row) != 0,
        .is_remote = program && program->kind == PROGRAM_REMOTE,
        .has_follow_on = program && program->kind != PROGRAM_REMOTE && has_follow_on(row),
        .runs_once = program && program->hold_after_crash,
    };
}

/* A sample flow has one step on each queue, and then perhaps its undo. Returns how many it has. */
static unsigned count_parts(const struct known *flow, const char *queue, enum txnmon_state *step)
{
    unsigned count = 0;
    *step = TXNMON_STATE_WAITING;
    FOR_EACH (part)
        if (part->parent == flow->id && g_strcmp0(part->queue, queue) == 0 && count++ == 0)
            *step = part->state;
    return count;
}

static bool has_passed(const struct known *flow, const char *queue)
{
    enum txnmon_state step;
    return count_parts(flow, queue, &step) == 2 ||
           (state_is_final(step) && step != TXNMON_STATE_DONE);
}

static void check_undo(const struct known *flow, const char *queue)
{
    enum txnmon_state step;
    unsigned count = count_parts(flow, queue, &step);
    bool is_owed = flow->state != TXNMON_STATE_DONE && step == TXNMON_STATE_DONE;
    EXPECT(is_owed ? count == 2 : count < 2, "flow %" PRIu64 " is %s, with %u parts on %s",
           flow->id, state_name(flow->state), count, queue);
}

static bool goes_before(const struct known *earlier, const struct known *later)
{
    if (!later->key || !later->queue || earlier->key != later->key ||
        earlier->position >= later->position || state_is_final(earlier->state))
        return false;
    return earlier->queue ? g_str_equal(earlier->queue, later->queue)
                          : !has_passed(earlier, later->queue);
}

/* An operator's skip has another message. */
static void check_expiry(uint64_t id)
{
    struct entry entry;
    work_load(simulation.site.store, id, &entry);
    EXPECT(!g_str_has_prefix(entry.message, "it expired") ||
               (entry.transaction.expires && entry.transaction.attempts == 0 &&
                !known[id].is_running &&
                transaction_expires_at(&entry.transaction) <= clock_wall()),
           "%" PRIu64 " expired without cause", id);
}

static void check_posting(const struct known *posting)
{
    char key[24];
    g_snprintf(key, sizeof key, "%" PRIu64, posting->id);
    bool is_done = posting->state == TXNMON_STATE_DONE;
    if (posting->state == TXNMON_STATE_SKIPPED)
        check_expiry(posting->id);
    EXPECT((is_done && !posting->is_remote) ==
               (master_read(simulation.site.store, "POSTED", key) != NULL),
           "%s is %s, and its write says otherwise", key, state_name(posting->state));
    unsigned follow_ons = 0;
    FOR_EACH (other) {
        follow_ons += other->parent == posting->id;
        EXPECT(!is_done || !goes_before(other, posting), "%s is done before %" PRIu64, key,
               other->id);
    }
    EXPECT(follow_ons == (is_done && posting->has_follow_on), "%s is %s with %u follow-ons", key,
           state_name(posting->state), follow_ons);
}

void oracle_check_store(void)
{
    const struct store_totals *totals = store_totals(simulation.site.store);
    EXPECT(totals->last_id >= committed.last_id && totals->last_seq >= committed.last_seq,
           "id %" PRIu64 " and seq %" PRIu64 " were committed, and one is lost", committed.last_id,
           committed.last_seq);
    if (!store_is_dirty(simulation.site.store))
        committed = *totals;
    for (uint64_t id = last_id + 1; id <= totals->last_id; id++)
        learn(id);
    last_id = totals->last_id;
    bool has_changed[MOST_WORK] = {0};
    bool has_posted = false;
    FOR_EACH (each) {
        enum txnmon_state state = ledger_state(simulation.site.store, each->id);
        has_changed[each->id] = state != each->state;
        has_posted |= has_changed[each->id] && state == TXNMON_STATE_DONE;
        each->state = state;
    }
    FOR_EACH (each)
        if (each->queue && has_changed[each->id])
            check_posting(each);
    if (has_posted)
        serial_check_store();
}

void oracle_note_crash(void)
{
    FOR_EACH (each)
        each->attempts = 0;
}

void oracle_begin_attempt(const struct transaction *row, unsigned claim)
{
    uint64_t id = row->id;
    struct known *begun = &known[id];
    EXPECT(begun->state == TXNMON_STATE_WAITING || begun->state == TXNMON_STATE_RUNNING,
           "%" PRIu64 " began while it was %s", id, state_name(begun->state));
    EXPECT(!begun->is_running, "%" PRIu64 " runs in two workers", id);
    EXPECT(!begun->runs_once || !begun->has_run, "%" PRIu64 " ran again unasked", id);
    FOR_EACH (earlier)
        EXPECT(!goes_before(earlier, begun) || earlier->claim == claim,
               "%" PRIu64 " began behind %" PRIu64 ", which is not to be posted before it", id,
               earlier->id);
    EXPECT(row->attempts > begun->attempts, "%" PRIu64 " began again with no recorded cause", id);
    begun->attempts = row->attempts;
    begun->is_running = begun->has_run = true;
    begun->claim = claim;
}

void oracle_end_attempt(uint64_t id, bool will_post)
{
    known[id].is_running = false;
    if (!will_post)
        known[id].claim = 0;
}

void oracle_forget_attempt(uint64_t id)
{
    known[id].attempts = 0;
    known[id].has_run = false;
}

bool oracle_is_running(uint64_t id)
{
    return known[id].is_running;
}

void oracle_allow_rerun(uint64_t id)
{
    known[id].has_run = false;
}

static bool has_cause_to_wait(const struct known *waiting)
{
    FOR_EACH (other)
        if (goes_before(other, waiting) ||
            (other->is_step && other->parent == waiting->id && !state_is_final(other->state)))
            return true;
    return waiting->queue &&
           !supervision_is_active(
               &queue_find(simulation.dispatcher, waiting->queue)->monitor.supervision);
}

void oracle_check_rest(void)
{
    serial_check_store();
    FOR_EACH (each) {
        if (each->queue) {
            check_posting(each);
        } else if (state_is_final(each->state)) {
            check_undo(each, "WIDEQ");
            check_undo(each, "LONEQ");
        }
        EXPECT(state_is_final(each->state) || state_needs_operator(each->state) ||
                   has_cause_to_wait(each),
               "%" PRIu64 " is %s, and nothing will run it", each->id, state_name(each->state));
    }
}
