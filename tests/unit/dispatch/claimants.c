#include "tests/unit/dispatch/claimants.h"

#include <inttypes.h>

#include "monitors/subsystem/dispatch/remote.h"
#include "tests/unit/dispatch/oracle.h"
#include "tests/unit/dispatch/serial.h"

#define LEASE (20 * MILLISECOND)

/* Each transaction's last claim. */
static struct held {
    char claim[REMOTE_CLAIM_SIZE];
    int64_t ends;
    bool is_held; /* its claimant has yet to answer */
    bool is_interrupted;
} held[MOST_WORK];

void claimants_reset(void)
{
    memset(held, 0, sizeof held);
}

void claimants_note_interrupt(uint64_t id)
{
    held[id].is_interrupted = true;
}

static enum claim_standing check(uint64_t id, const struct result *result, struct entry *entry)
{
    work_load(simulation.site.store, id, entry);
    return remote_check(entry, held[id].claim, result);
}

/* Nothing but its lease's end and an interrupt takes a claim away, and those always do. */
static bool check_open(uint64_t id, const struct result *result, struct entry *entry)
{
    enum claim_standing expected = simulation.now < held[id].ends ? CLAIM_OPEN : CLAIM_LAPSED;
    expected = held[id].is_interrupted ? CLAIM_INTERRUPTED : expected;
    enum claim_standing standing = check(id, result, entry);
    EXPECT(standing == expected, "the claim on %" PRIu64 " stands as %d, not %d", id, standing,
           expected);
    return standing == CLAIM_OPEN;
}

static void use_claim(uint64_t id, void (*answer)(void))
{
    struct result result = {.ending = ENDING_DONE, .message = ""};
    if (is_fault(4))
        result.ending = random_below(3) ? ENDING_RETRY : ENDING_FAILED;
    const struct result *given = is_fault(8) ? NULL : &result;
    struct entry entry;
    bool is_open = check_open(id, given, &entry);
    if (is_open && is_fault(4)) {
        remote_extend(&entry, 0);
        held[id].ends = simulation.now + LEASE;
        answer();
        return;
    }
    held[id].is_held = false;
    if (is_open && given)
        remote_finish(&entry, "worker", given);
    else if (is_open)
        remote_give_back(&entry, "worker");
    if (is_open && !given)
        oracle_forget_attempt(id);
    else if (is_open && result.ending == ENDING_RETRY)
        oracle_allow_rerun(id);
    answer();
    EXPECT(!is_open || check(id, given, &entry) == CLAIM_ANSWERED,
           "the answer to %" PRIu64 " is not taken twice", id);
}

static void take(uint64_t id, void (*answer)(void))
{
    static unsigned claims = UINT_MAX;
    struct entry entry;
    if (held[id].is_held)
        EXPECT(!check_open(id, NULL, &entry), "%" PRIu64 " is offered twice", id);
    work_load(simulation.site.store, id, &entry);
    held[id] = (struct held){.ends = simulation.now + LEASE, .is_held = !is_fault(8)};
    remote_claim(&entry, &(struct claimant){"worker", "", LEASE}, held[id].claim);
    entry.transaction.attempts++;
    oracle_begin_attempt(&entry.transaction, claims--);
    oracle_end_attempt(id, false);
    serial_begin_attempt(id);
    answer();
}

static bool ask(const struct wanted *wanted, void (*answer)(void))
{
    bool is_searching;
    uint64_t id;
    while (!(id = remote_next(wanted, &is_searching)) && is_searching)
        answer();
    if (id)
        take(id, answer);
    return id != 0;
}

static bool ask_for_one(void (*answer)(void))
{
    uint64_t id = 1 + random_below((unsigned)store_totals(simulation.site.store)->last_id + 1);
    struct entry entry;
    if (!ledger_load(simulation.site.store, id, &entry) || !queue_type_of(&entry) ||
        !route_is_remote(queue_type_of(&entry)->route))
        return false;
    const char key[] = {*entry.transaction.key, '\0'};
    return ask(&(struct wanted){queue_type_of(&entry), *key && random_below(2) ? 0 : id, key},
               answer);
}

static bool ask_for_next(void (*answer)(void))
{
    const GPtrArray *backlogs = backlog_all(simulation.site.store);
    for (guint i = 0; i < backlogs->len; i++) {
        const struct type *type = ((const struct backlog *)backlogs->pdata[i])->owner;
        if (type && route_is_remote(type->route) && ask(&(struct wanted){type, 0, ""}, answer))
            return true;
    }
    return false;
}

bool claimants_step(void (*answer)(void))
{
    if ((random_below(4) == 0 && ask_for_one(answer)) || ask_for_next(answer))
        return true;
    /* While the subsystem has a timer, a claimant may take its time. */
    if (simulation.site.next_turn != LOOP_NEVER && is_fault(2))
        return false;
    for (uint64_t id = 1; id <= store_totals(simulation.site.store)->last_id; id++) {
        if (held[id].is_held) {
            use_claim(id, answer);
            return true;
        }
    }
    return false;
}
