/*
 * One queue on a virtual clock, with workers, an operator, restarts and a time of day that steps.
 * The oracle keeps a plain list of the work, and searches all of it for every answer.
 */
#include "monitors/policy/claim_size.h"
#include "monitors/policy/retry.h"
#include "monitors/policy/schedule.h"
#include "monitors/policy/share.h"
#include "tests/support/unit.h"
#include "txnlib/model/transaction.h"
#include "txnlib/system/clock.h"

enum {
    SEEDS = 48,
    STEPS = 2500,
    MOST_WORK = 150,
    WORKERS = 4,
    PROGRAMS = 3,
};

static const struct program SETTINGS[PROGRAMS] = {
    {.retries = 5, .retry_delay = SECOND, .retry_max_delay = 5 * SECOND},
    {.retries = 1, .retry_delay = 0, .retry_max_delay = SECOND},
    {.retries = 2, .retry_delay = SECOND, .retry_max_delay = 9 * SECOND, .hold_after_crash = true},
};
static const unsigned NUMBERS[PROGRAMS] = {0, 1, SCHEDULE_PROGRAMS - 1};

enum phase {
    QUEUED,
    CLAIMED,
    DELAYED,
    STUCK, /* held, failed or in doubt */
    FINISHED,
};

struct work {
    uint64_t id;
    char key[2];
    unsigned program;
    unsigned priority;
    enum phase phase;
    uint32_t charged;
    int64_t due;  /* by the time of day, as the store has it */
    int64_t ends; /* by the steady clock */
};

struct worker {
    struct claimed_item items[MOST_WORK]; /* one without a key queue occupies its key instead */
    size_t count;
    size_t settled;
    struct last_claim last_claim;
};

static struct {
    GRand *random;
    struct schedule *schedule;
    int keys;
    unsigned priorities; /* how many are in use */
    struct share share;
    uint64_t first_id;
    struct work work[MOST_WORK];
    size_t count;
    struct worker workers[WORKERS];
    bool suspended[PROGRAMS];
    int64_t steady;
    int64_t wall;
} world;

static unsigned below(size_t limit)
{
    return (unsigned)g_rand_int_range(world.random, 0, (gint32)limit);
}

static struct work *work_of(uint64_t id)
{
    return &world.work[id - world.first_id];
}

static bool share_key(const struct work *a, const struct work *b)
{
    return a != b && *a->key && *a->key == *b->key;
}

static bool is_barrier(const struct work *work)
{
    return work->phase == DELAYED || work->phase == STUCK;
}

/* That of its key: the most urgent of what is queued there. */
static unsigned urgency_of(const struct work *work, const bool taken[MOST_WORK])
{
    unsigned priority = work->priority;
    for (size_t i = 0; world.priorities > 1 && i < world.count; i++)
        if (share_key(work, &world.work[i]) && world.work[i].phase == QUEUED && !taken[i])
            priority = MIN(priority, world.work[i].priority);
    return priority;
}

/* The oracle. Work in `taken` belongs to the claim that is being made, so it is in nobody's way. */
static bool may_run_now(size_t i, const bool taken[MOST_WORK])
{
    const struct work *work = &world.work[i];
    bool may_run = work->phase == QUEUED && !taken[i] && !world.suspended[work->program];
    for (size_t j = 0; may_run && j < world.count; j++) {
        const struct work *other = &world.work[j];
        if (share_key(work, other) && !taken[j])
            may_run = other->phase != CLAIMED && (j > i || other->phase == FINISHED);
    }
    return may_run;
}

static struct work *first_to_run(unsigned priority, const bool taken[MOST_WORK])
{
    for (size_t i = 0; i < world.count; i++)
        if (may_run_now(i, taken) && urgency_of(&world.work[i], taken) == priority)
            return &world.work[i];
    return NULL;
}

static unsigned ready_priorities(uint64_t last_id)
{
    static const bool none[MOST_WORK];
    unsigned ready = 0;
    for (size_t i = 0; i < world.count && world.work[i].id <= last_id; i++)
        ready |= may_run_now(i, none) ? 1U << urgency_of(&world.work[i], none) : 0;
    return ready;
}

static size_t count_key_queues(void)
{
    size_t count = 0;
    for (unsigned priority = PRIORITY_FIRST; priority <= PRIORITY_LAST; priority++)
        count += schedule_key_queues(world.schedule, priority);
    return count;
}

static bool has_barrier(const struct work *work)
{
    for (const struct work *other = world.work; other < world.work + world.count; other++)
        if (share_key(work, other) && is_barrier(other))
            return true;
    return false;
}

static void check_against_oracle(void)
{
    unsigned ready = ready_priorities(UINT64_MAX);
    const struct work *next =
        ready ? first_to_run(share_choose(&world.share, ready), (bool[MOST_WORK]){0}) : NULL;
    unsigned number = 0;
    g_assert_cmpuint(
        schedule_peek(world.schedule, (struct demand){TAKER_WORKERS, UINT64_MAX}, &number), ==,
        next ? next->id : 0);
    g_assert_true(!next || number == NUMBERS[next->program]);
    g_assert_true(!next == (schedule_ready(world.schedule) == 0));
    if (world.count == 0)
        return;

    const struct work *asker = &world.work[below(world.count)];
    uint64_t barrier = 0;
    size_t key_queues = 0;
    bool seen[UINT8_MAX + 1] = {0};
    for (const struct work *work = world.work; work < world.work + world.count; work++) {
        if (!barrier && work > asker && share_key(work, asker) && is_barrier(work))
            barrier = work->id;
        if (work->phase == QUEUED && !has_barrier(work)) {
            key_queues += !*work->key || !seen[(unsigned char)*work->key];
            seen[(unsigned char)*work->key] = true;
        }
    }
    g_assert_cmpuint(schedule_next_barrier(world.schedule, asker->key, asker->id), ==, barrier);
    /* What is given back is counted again only when its key queue is free. */
    bool is_idle = true;
    for (size_t i = 0; i < WORKERS; i++)
        is_idle &= world.workers[i].settled == world.workers[i].count;
    g_assert_cmpuint(count_key_queues(), <=, key_queues);
    g_assert_true(!is_idle || count_key_queues() == key_queues);
}

static void enter(struct work *work, enum phase phase)
{
    work->phase = phase;
    if (phase == QUEUED)
        schedule_add(world.schedule, work->id, work->key, NUMBERS[work->program], work->priority);
    if (is_barrier(work))
        schedule_bar(world.schedule, work->id, work->key);
    if (phase == DELAYED) {
        int64_t longest = SETTINGS[work->program].retry_max_delay;
        int64_t left = retry_remaining(work->due, world.wall, longest);
        g_assert_cmpint(left, ==,
                        work->due < world.wall ? 0 : MIN(work->due - world.wall, longest));
        work->ends = world.steady + left;
    }
}

static void leave(const struct work *work)
{
    if (work->phase == QUEUED)
        schedule_withdraw(world.schedule, work->id, work->key, NUMBERS[work->program],
                          work->priority);
    else
        schedule_unbar(world.schedule, work->id, work->key);
}

static void pick_key_and_priority(struct work *work)
{
    work->priority = PRIORITY_LAST - below(world.priorities);
    work->key[0] = (char)(below(6) == 0 ? 0 : 'A' + below((size_t)world.keys));
}

static void submit(void)
{
    for (unsigned more = 1 + below(4); more > 0 && world.count < MOST_WORK; more--) {
        struct work *work = &world.work[world.count];
        *work = (struct work){.id = world.first_id + world.count++};
        work->program = below(3) > 0 ? 0 : below(PROGRAMS);
        pick_key_and_priority(work);
        enter(work, QUEUED);
    }
}

static void claim(struct worker *worker)
{
    uint64_t last_id = world.first_id + (below(4) == 0 ? below(MOST_WORK) : MOST_WORK);
    uint32_t most = claim_size_next(&worker->last_claim);
    worker->settled = 0;
    worker->count = schedule_claim(world.schedule, (struct demand){TAKER_WORKERS, last_id}, most,
                                   worker->items);
    if (worker->count > 0)
        worker->last_claim = (struct last_claim){.allowed = most};

    bool taken[MOST_WORK] = {0};
    unsigned ready = ready_priorities(last_id);
    unsigned priority = ready ? share_choose(&world.share, ready) : 0;
    const struct work *first = first_to_run(priority, taken);
    if (ready)
        share_count(&world.share, ready);
    size_t count = 0;
    for (const struct work *next = first;
         next && count < most && next->id <= last_id && next->program == first->program;
         next = first_to_run(priority, taken)) {
        g_assert_cmpuint(count, <, worker->count);
        g_assert_cmpuint(worker->items[count++].id, ==, next->id);
        taken[next - world.work] = true;
    }
    g_assert_cmpuint(worker->count, ==, count);
    for (size_t i = 0; i < count; i++)
        work_of(worker->items[i].id)->phase = CLAIMED;
}

static void end_item(struct claimed_item claimed)
{
    if (claimed.key_queue)
        schedule_release(world.schedule, claimed);
    else
        schedule_vacate(world.schedule, work_of(claimed.id)->key);
}

static void give_back_the_rest(struct worker *worker)
{
    while (worker->count > worker->settled) {
        struct claimed_item claimed = worker->items[--worker->count];
        struct work *work = work_of(claimed.id);
        if (claimed.key_queue) {
            work->phase = QUEUED;
            schedule_give_back(world.schedule, claimed, NUMBERS[work->program]);
        } else {
            end_item(claimed);
            enter(work, QUEUED);
        }
    }
}

/* The rules of the manual, spelled out case by case. */
static struct verdict expected_verdict(const struct work *work, enum ending ending)
{
    const struct program *program = &SETTINGS[work->program];
    if (ending == ENDING_DONE)
        return (struct verdict){TXNMON_STATE_DONE, .charged = work->charged};
    if (ending == ENDING_REJECTED)
        return (struct verdict){TXNMON_STATE_REJECTED, .charged = work->charged};
    if (ending == ENDING_FAILED || (ending == ENDING_INTERRUPTED && !program->hold_after_crash))
        return (struct verdict){TXNMON_STATE_FAILED, .charged = work->charged};
    if (ending != ENDING_RETRY && ending != ENDING_STOPPED && program->hold_after_crash)
        return (struct verdict){TXNMON_STATE_IN_DOUBT, .charged = work->charged};
    if (ending == ENDING_CUT_SHORT || ending == ENDING_DEADLOCK || ending == ENDING_STOPPED)
        return (struct verdict){TXNMON_STATE_WAITING, .charged = work->charged};
    if (work->charged + 1 > program->retries)
        return (struct verdict){TXNMON_STATE_FAILED, .charged = work->charged + 1};
    return (struct verdict){
        TXNMON_STATE_WAITING, work->charged + 1,
        .delay = MIN(program->retry_delay << work->charged, program->retry_max_delay)};
}

static void settle(struct worker *worker, enum ending ending)
{
    struct claimed_item claimed = worker->items[worker->settled++];
    struct work *work = work_of(claimed.id);
    struct verdict expected = expected_verdict(work, ending);
    struct verdict verdict = retry_judge(&SETTINGS[work->program], ending, work->charged);
    g_assert_cmpint(verdict.state, ==, expected.state);
    g_assert_cmpuint(verdict.charged, ==, expected.charged);
    g_assert_cmpint(verdict.delay, ==, expected.delay);
    g_assert_cmpint(verdict.posts, ==, ending == ENDING_DONE);
    g_assert_cmpint(verdict.completes, ==, expected.state != TXNMON_STATE_WAITING);

    work->charged = verdict.charged;
    work->due = world.wall + verdict.delay;
    if (verdict.state == TXNMON_STATE_WAITING)
        enter(work, verdict.delay > 0 ? DELAYED : QUEUED);
    else
        enter(work, ending == ENDING_DONE || ending == ENDING_REJECTED ? FINISHED : STUCK);
    end_item(claimed);
    if (ending == ENDING_DONE) {
        worker->last_claim.done++;
        worker->last_claim.busy += below(500);
    } else {
        worker->last_claim.was_cut_short = true;
        give_back_the_rest(worker);
    }
}

static void run_worker(void)
{
    struct worker *worker = &world.workers[below(WORKERS)];
    struct claimed_item *in_hand = &worker->items[worker->settled];
    if (worker->settled == worker->count) {
        claim(worker);
    } else if (below(8) == 0 && in_hand->key_queue) {
        schedule_occupy(world.schedule, work_of(in_hand->id)->key);
        schedule_release(world.schedule, *in_hand);
        in_hand->key_queue = NULL;
    } else if (below(12) == 0) {
        give_back_the_rest(worker);
    } else {
        settle(worker, below(2) ? ENDING_DONE : (enum ending)(ENDING_DONE + below(ENDING_LAST)));
    }
}

/* Holds, releases, retries or skips one, and perhaps edits its key and priority. */
static void repair(void)
{
    static const enum phase repairs[] = {QUEUED, QUEUED, QUEUED, QUEUED, STUCK, FINISHED};
    struct work *work = &world.work[below(world.count + 1) % MOST_WORK];
    if (!work->id || work->phase == CLAIMED || work->phase == FINISHED)
        return;
    leave(work);
    if (below(3) == 0)
        pick_key_and_priority(work);
    work->charged = 0;
    enter(work, repairs[below(G_N_ELEMENTS(repairs))]);
}

static void suspend(unsigned program, bool suspended)
{
    world.suspended[program] = suspended;
    schedule_suspend(world.schedule, NUMBERS[program], suspended);
}

static void pass_time(int64_t span)
{
    world.steady += span;
    world.wall += span;
    for (struct work *work = world.work; work < world.work + world.count; work++) {
        if (work->phase == DELAYED && work->ends <= world.steady) {
            leave(work);
            enter(work, QUEUED);
        }
    }
}

/* Only the phases and the times of day last, and the new schedule is given them in any order. */
static void restart(void)
{
    for (struct worker *worker = world.workers; worker < world.workers + WORKERS; worker++)
        if (worker->settled < worker->count)
            settle(worker, ENDING_CUT_SHORT);
    schedule_free(world.schedule);
    world.schedule = schedule_new(MOST_WORK);
    memset(world.suspended, 0, sizeof world.suspended);
    world.steady = 0;
    world.share = (struct share){0};
    for (size_t i = 0, start = below(MOST_WORK); i < world.count; i++) {
        struct work *work = &world.work[(start + i) % world.count];
        enter(work, work->phase);
    }
}

static void take_a_step(void)
{
    unsigned dice = below(100);
    if (dice < 3)
        submit();
    else if (dice < 60)
        run_worker();
    else if (dice < 90)
        repair();
    else if (dice < 93)
        suspend(below(PROGRAMS), below(4) == 0);
    else if (dice < 97)
        pass_time(below(2 * SECOND));
    else if (dice < 99)
        world.wall += below(3) == 0 ? 20 * SECOND : -(int64_t)below(3600) * SECOND;
    else
        restart();
}

/* Once the operator has retried what is stuck, the longest delay is all that any work waits. */
static void drain(void)
{
    restart();
    for (struct work *work = world.work; work < world.work + world.count; work++) {
        if (work->phase == STUCK) {
            leave(work);
            enter(work, QUEUED);
        }
    }
    pass_time(SETTINGS[PROGRAMS - 1].retry_max_delay);
    struct worker *worker = world.workers;
    for (unsigned number;
         schedule_peek(world.schedule, (struct demand){TAKER_WORKERS, UINT64_MAX}, &number);)
        for (claim(worker); worker->settled < worker->count;)
            settle(worker, ENDING_DONE);
}

START_TEST(work_runs_as_the_oracle_says_and_none_is_left_behind)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    memset(&world, 0, sizeof world);
    world.random = random;
    world.schedule = schedule_new(MOST_WORK);
    world.keys = 1 + _i;
    world.priorities = (unsigned[]){1, 2, 2, 3, PRIORITY_LAST}[_i % 5];
    world.first_id = _i % 2 ? 1 : UINT64_C(1) << 52; /* as after a restore */
    world.wall = 1700000000 * SECOND;
    for (int burst = _i % 3 * 20; burst > 0; burst--)
        submit();
    for (int step = 0; step < STEPS; step++) {
        take_a_step();
        check_against_oracle();
    }
    drain();
    ck_assert_uint_gt(world.count, MOST_WORK / 2);
    for (size_t i = 0; i < world.count; i++)
        ck_assert_int_eq(world.work[i].phase, FINISHED);
    ck_assert_uint_eq(count_key_queues() + schedule_ready(world.schedule), 0);
    schedule_free(world.schedule);
}
END_TEST

/* One priority is always ready. The others come and go as they like. */
START_TEST(the_most_urgent_gets_nine_claims_in_ten_and_no_priority_starves)
{
    g_autoptr(GRand) random = world.random = g_rand_new_with_seed((guint32)_i);
    struct share share = {0};
    unsigned patient = PRIORITY_FIRST + 1 + (unsigned)_i;
    unsigned waited = 0;
    unsigned passed_over = 0;
    for (unsigned claims = 1; claims <= 100 * SHARE_ROUND; claims++) {
        unsigned ready = 1U << patient | below(1U << PRIORITY_LAST) << 1 | 1U << PRIORITY_FIRST;
        unsigned chosen = share_choose(&share, ready);
        share_count(&share, ready);
        waited = chosen == patient ? 0 : waited + 1;
        passed_over += chosen != PRIORITY_FIRST;
        g_assert_true(ready & 1U << chosen);
        g_assert_cmpuint(waited, <, PRIORITY_LAST * SHARE_ROUND);
        g_assert_cmpuint(passed_over, <=, claims / 10);
    }
    ck_assert_uint_eq(passed_over, 10 * SHARE_ROUND);
}
END_TEST

static void run_one(struct schedule *schedule, uint64_t id, const char *key)
{
    struct claimed_item items[2];
    schedule_add(schedule, id, key, 0, PRIORITY_DEFAULT);
    size_t count =
        schedule_claim(schedule, (struct demand){TAKER_WORKERS, id}, G_N_ELEMENTS(items), items);
    g_assert_cmpuint(count, ==, 1);
    g_assert_cmpuint(items->id, ==, id);
    schedule_release(schedule, *items);
}

START_TEST(keys_in_use_outlast_very_many_that_come_and_go)
{
    struct schedule *schedule = schedule_new(1000);
    schedule_occupy(schedule, "occupied");
    schedule_bar(schedule, 1, "barred");
    uint64_t id = 2;
    for (char key[24]; id < 30000; id++) {
        g_snprintf(key, sizeof key, "%" G_GUINT64_FORMAT, id);
        run_one(schedule, id, key);
    }
    schedule_add(schedule, id++, "occupied", 0, PRIORITY_DEFAULT);
    schedule_add(schedule, id++, "barred", 0, PRIORITY_DEFAULT);
    run_one(schedule, id, "2");
    schedule_free(schedule);
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_loop_test(tests, the_most_urgent_gets_nine_claims_in_ten_and_no_priority_starves, 0,
                        PRIORITY_LAST - 1);
    tcase_add_test(tests, keys_in_use_outlast_very_many_that_come_and_go);
    tcase_add_loop_test(tests, work_runs_as_the_oracle_says_and_none_is_left_behind, 0, SEEDS);
}
