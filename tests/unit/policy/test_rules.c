/* The smaller policies, each against a naive account of it. The loop index is the seed. */
#include "monitors/policy/claim_size.h"
#include "monitors/policy/heap.h"
#include "monitors/policy/rate.h"
#include "monitors/policy/retry.h"
#include "monitors/policy/schedule.h"
#include "monitors/policy/supervision.h"
#include "tests/support/unit.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/transaction.h"
#include "txnlib/system/clock.h"

enum {
    SEEDS = 8,
    STEPS = 3000,
};

START_TEST(a_heap_gives_up_its_least)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    struct heap heap = {0};
    uint64_t bag[STEPS];
    uint32_t count = 0;
    for (int step = 0; step < STEPS || count > 0; step++) {
        if (step < STEPS && (count == 0 || g_rand_int_range(random, 0, 100) < 55)) {
            bag[count] = (uint64_t)g_rand_int_range(random, 0, 200) << 8 * _i;
            heap_push(&heap, bag[count++]);
        } else {
            uint32_t least = 0;
            for (uint32_t i = 1; i < count; i++)
                least = bag[i] < bag[least] ? i : least;
            ck_assert_uint_eq(heap.items[0], bag[least]);
            bag[least] = bag[--count];
            heap_pop(&heap);
        }
    }
    ck_assert_uint_eq(heap.count, 0);
    heap_release(&heap);
}
END_TEST

START_TEST(claims_settle_on_four_milliseconds_of_work)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    struct last_claim last_claim = {0};
    ck_assert_uint_eq(claim_size_next(&last_claim), 1);
    for (int spell = 0; spell < 50; spell++) {
        int64_t cost = g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 0, 16));
        uint32_t fits = 1;
        while (fits < LIMIT_CLAIM && (fits + 1) * cost <= 4 * MILLISECOND)
            fits++;
        for (int claim = 0; claim < 7; claim++) {
            uint32_t size = claim_size_next(&last_claim);
            ck_assert_uint_le(size, MAX(last_claim.allowed * 4, 1));
            last_claim = (struct last_claim){.allowed = size, .done = size, .busy = size * cost};
        }
        ck_assert_uint_eq(last_claim.allowed, fits);

        struct last_claim noisy = last_claim;
        noisy.had_output = true;
        ck_assert_uint_eq(claim_size_next(&noisy), 1);
        struct last_claim backward =
            last_claim; /* a result buffer is not trusted, so its times may be anything */
        backward.busy = -last_claim.busy;
        ck_assert(claim_size_next(&backward) >= 1 && claim_size_next(&backward) <= LIMIT_CLAIM);
        last_claim.was_cut_short = true;
        last_claim.done = (uint32_t)g_rand_int_range(random, 0, (gint32)fits);
        ck_assert_uint_eq(claim_size_next(&last_claim), MAX(last_claim.done, 1));
    }
}
END_TEST

START_TEST(delays_double_up_to_their_limit_and_never_overflow)
{
    const struct program program = {
        .retries = UINT32_MAX, .retry_delay = 1, .retry_max_delay = INT32_MAX * SECOND};
    int64_t retry = 1;
    int64_t open = SECOND / 2;
    for (uint32_t failures = 0; failures < 200; failures++) {
        ck_assert_int_eq(retry_judge(&program, ENDING_RETRY, failures).delay, retry);
        ck_assert_int_eq(retry_open_delay(failures + 1), open);
        retry = MIN(retry * 2, program.retry_max_delay);
        open = MIN(open * 2, 10 * SECOND);
    }
}
END_TEST

START_TEST(stopping_when_asked_is_free_until_it_is_plainly_endless)
{
    const struct program program = {.retries = 2, .hold_after_crash = true};
    struct verdict verdict = {.state = TXNMON_STATE_WAITING};
    uint32_t attempts = 0;
    for (; verdict.state == TXNMON_STATE_WAITING; attempts++)
        verdict = retry_judge(&program, retry_after_stop(attempts), verdict.charged);
    ck_assert_int_eq(verdict.state, TXNMON_STATE_FAILED);
    ck_assert_uint_eq(attempts, 100 + 1 + program.retries);
    ck_assert_int_eq(retry_time_to_stop(5 * SECOND, 10 * SECOND), SECOND);
    ck_assert_int_eq(retry_time_to_stop(600 * SECOND, 10 * SECOND), 10 * SECOND);
}
END_TEST

/* What is known of a process from outside, with every death of its run. */
struct account {
    bool alive;
    bool ready;
    bool cancelled;
    bool wanted_again;
    bool gave_up;
    int deaths;
    int64_t died_at[STEPS];
};

static enum status status_of(const struct account *account)
{
    if (!account->alive)
        return account->gave_up ? STATUS_ERROR : STATUS_STOPPED;
    if (account->cancelled)
        return STATUS_STOPPING;
    return account->ready ? STATUS_STARTED : STATUS_STARTING;
}

static enum supervision_action begin_run(struct account *account, bool wanted)
{
    *account = (struct account){.alive = wanted};
    return wanted ? ACTION_BEGIN : ACTION_NONE;
}

static enum supervision_action expect(struct account *account, enum supervision_event event,
                                      int64_t now)
{
    if (!account->alive)
        return event == EVENT_INITIATE || event == EVENT_CANCEL
                   ? begin_run(account, event == EVENT_INITIATE)
                   : ACTION_NONE;
    if (event == EVENT_ENDED)
        return begin_run(account, account->wanted_again);
    if (event == EVENT_GAVE_UP) {
        account->gave_up = !account->cancelled;
        account->alive = account->cancelled;
        return ACTION_NONE;
    }
    if (event == EVENT_DIED) {
        account->gave_up =
            account->deaths >= 2 && account->died_at[account->deaths - 2] > now - 60 * SECOND;
        account->died_at[account->deaths++] = now;
        account->alive = !account->gave_up;
        account->ready = false;
        return account->alive ? ACTION_RESTART : ACTION_NONE;
    }
    account->ready |= event == EVENT_READY;
    account->cancelled |= event == EVENT_CANCEL;
    if (event != EVENT_READY)
        account->wanted_again = account->cancelled && event == EVENT_INITIATE;
    return ACTION_NONE;
}

START_TEST(a_process_is_restarted_until_its_third_death_in_a_minute)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    g_autofree struct account *account = g_new0(struct account, 1);
    struct supervision supervision = {0};
    bool met[STATUS_COUNT][EVENT_COUNT] = {0};
    int64_t now = 0;
    for (int step = 0; step < STEPS; step++) {
        now += g_rand_int_range(random, _i % 2 ? -2 : 0, 5) * (10 * SECOND);
        int dice = g_rand_int_range(random, 0, EVENT_COUNT + 2);
        enum supervision_event event =
            dice < EVENT_COUNT ? (enum supervision_event)dice : EVENT_DIED;
        met[supervision.status][event] = true;
        ck_assert_int_eq(supervision_apply(&supervision, event, now), expect(account, event, now));
        ck_assert_int_eq(supervision.status, status_of(account));
        ck_assert(supervision_is_active(&supervision) == account->alive);
    }
    ck_assert_msg(!memchr(met, false, sizeof met), "some event never came in some status");
}
END_TEST

START_TEST(placements_run_in_their_places_though_claims_are_given_back)
{
    enum {
        COUNT = 200
    };
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    struct schedule *mixed = schedule_new(LIMIT_CLAIM);
    schedule_reach(mixed, UINT64_MAX);
    /* Ids up to COUNT are timed, and come due from the last to the first. */
    uint64_t expected[COUNT];
    const char *key_of[2 * COUNT + 1];
    uint64_t last = COUNT;
    for (unsigned at = 0; at < COUNT; at++) {
        const char *key = (const char *[]){"a", "b", "c"}[g_rand_int_range(random, 0, 3)];
        expected[at] = g_rand_boolean(random) ? ++last : COUNT - at;
        key_of[expected[at]] = key;
        if (expected[at] > COUNT)
            schedule_add(mixed, last, key, 1, PRIORITY_DEFAULT);
        else
            schedule_add_placement(
                mixed, &(struct placement){last, at, expected[at], 1, PRIORITY_DEFAULT}, key);
    }
    struct claimed_item out[8];
    for (size_t count; (count = schedule_claim(mixed, (struct demand){TAKER_WORKERS, last},
                                               G_N_ELEMENTS(out), out));) {
        size_t kept = (size_t)g_rand_int_range(random, 0, (int)count + 1);
        for (size_t i = 0; i < kept; i++) {
            size_t at = 0;
            while (!expected[at] || key_of[expected[at]] != key_of[out[i].id])
                at++;
            ck_assert_uint_eq(out[i].id, expected[at]);
            expected[at] = 0;
            schedule_release(mixed, out[i]);
        }
        while (count > kept)
            schedule_give_back(mixed, out[--count], 1);
    }
    for (size_t at = 0; at < COUNT; at++)
        ck_assert_uint_eq(expected[at], 0);
    schedule_free(mixed);
}
END_TEST

START_TEST(jitter_spreads_retries_and_keeps_to_the_settings)
{
    const struct program program = {
        .retries = 9, .retry_delay = SECOND, .retry_max_delay = 9 * SECOND};
    for (uint32_t charged = 0; charged < 5; charged++) {
        struct verdict verdict = retry_judge(&program, ENDING_RETRY, charged);
        int64_t least = INT64_MAX;
        int64_t most = 0;
        for (uint64_t id = 1; id <= 20; id++) {
            least = MIN(least, retry_choose_delay(&program, verdict, id, 0));
            most = MAX(most, retry_choose_delay(&program, verdict, id, 0));
        }
        int64_t room = MIN(verdict.delay * 5 / 4, program.retry_max_delay) - verdict.delay;
        ck_assert(least >= verdict.delay && most <= verdict.delay + room);
        ck_assert_int_ge(most - least, room * 9 / 10);
        ck_assert_int_eq(retry_choose_delay(&program, verdict, 1, DAY), DAY);
    }
    ck_assert(!retry_choose_delay(&program, retry_judge(&program, ENDING_RETRY, 9), 1, DAY));
}
END_TEST

/* Each turn is late by up to 5 ms, and for a third of the attempts there are idle spells too. */
START_TEST(no_second_has_more_attempts_than_the_rate_and_few_are_lost)
{
    static const double rates[] = {0.1, 1, 2.5, 10, 49, 51, 300, 5000, 40000};
    struct rate rate = {.per_second = rates[_i]};
    size_t in_a_second = (size_t)(rate.per_second + 0.99);
    size_t count = 3 * MAX(in_a_second, 100);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    g_autofree int64_t *times = g_new(int64_t, count);
    int64_t now = DAY;
    for (size_t at = 0; at < count;) {
        now = MAX(now, rate_next(&rate, 0)) + g_rand_int_range(random, 0, 8) / 7 * 5 * MILLISECOND;
        if (at > 2 * count / 3 && g_rand_int_range(random, 0, 20) == 0) {
            now += 60 * SECOND;
            rate_wake(&rate, now);
            ck_assert(rate_allowance(&rate, now) <= 1 + rate.per_second / 1000);
        }
        uint32_t allowed = rate_allowance(&rate, now);
        ck_assert(allowed > 0);
        rate_charge(&rate, now, allowed);
        for (; allowed > 0 && at < count; allowed--)
            times[at++] = now;
    }
    bool is_kept = true;
    for (size_t at = 1; at < count; at++) {
        is_kept &= at < in_a_second || times[at] - times[at - in_a_second] > SECOND;
        is_kept &=
            rate.per_second > 50 || (double)(times[at] - times[at - 1]) * rate.per_second >= SECOND;
    }
    ck_assert(is_kept);
    size_t half = count / 2;
    ck_assert((double)(times[half] - times[0]) * rate.per_second < 1.06 * SECOND * (double)half);
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_loop_test(tests, placements_run_in_their_places_though_claims_are_given_back, 0, 20);
    tcase_add_loop_test(tests, a_heap_gives_up_its_least, 0, SEEDS);
    tcase_add_loop_test(tests, claims_settle_on_four_milliseconds_of_work, 0, SEEDS);
    tcase_add_test(tests, stopping_when_asked_is_free_until_it_is_plainly_endless);
    tcase_add_test(tests, delays_double_up_to_their_limit_and_never_overflow);
    tcase_add_loop_test(tests, a_process_is_restarted_until_its_third_death_in_a_minute, 0, SEEDS);
    tcase_add_test(tests, jitter_spreads_retries_and_keeps_to_the_settings);
    tcase_add_loop_test(tests, no_second_has_more_attempts_than_the_rate_and_few_are_lost, 0, 9);
}
