/* A primary and a standby whose clocks differ, on a database that is slow or away. The loop index
 * is the seed. */
#include "monitors/policy/silence.h"
#include "tests/support/unit.h"
#include "txnlib/system/clock.h"

#define TICK (10 * MILLISECOND)
#define LENGTH (120 * SECOND)
/* That of a try to connect, and the pause after it. */
#define LONGEST_RECONNECTION (2200 * MILLISECOND)

enum {
    SEEDS = 60
};

/* A site's one statement under way, by the true time. */
struct statement {
    int64_t sent_at;
    int64_t runs_at;
    int64_t answered_at;
    uint64_t beat; /* that it read */
};

static struct world {
    GRand *chance;
    int64_t now;
    int64_t lease;
    int64_t longest_delay; /* each way */
    int64_t away_until;    /* the database */
    int64_t dies_at;       /* the primary */
    double rate;           /* of the primary's clock, by the standby's */
    uint64_t beat;
    int64_t leased_until;
    struct statement beating;
    struct statement reading;
    struct silence silence;
} world;

static int64_t up_to(int64_t time)
{
    return TICK * g_rand_int_range(world.chance, 0, (int)(time / TICK) + 1);
}

static struct statement send_after(int64_t pause)
{
    struct statement next = {.sent_at = world.now + pause / TICK * TICK + TICK};
    next.runs_at = next.sent_at + up_to(world.longest_delay);
    next.answered_at = next.runs_at + up_to(world.longest_delay);
    return next;
}

static void step_primary(void)
{
    struct statement *beating = &world.beating;
    if (beating->sent_at >= world.dies_at)
        return;
    if (world.now < world.away_until) {
        *beating = send_after(up_to(LONGEST_RECONNECTION));
        return;
    }
    world.beat += world.now == beating->runs_at;
    if (world.now == beating->answered_at) {
        world.leased_until = beating->sent_at + (int64_t)(0.9 * (double)world.lease / world.rate);
        *beating = send_after(world.lease / 8);
    }
}

/* Whether it takes over. A database that is frozen fails no statement, and answers late. */
static bool step_standby(int64_t takeover_after, bool is_asked, bool freezes)
{
    struct statement *reading = &world.reading;
    if (world.now < world.away_until) {
        if (!freezes)
            silence_break(&world.silence);
        int64_t sent_at = reading->sent_at;
        *reading = send_after(0);
        reading->sent_at = freezes ? sent_at : reading->sent_at;
        return false;
    }
    if (world.now == reading->runs_at)
        reading->beat = world.beat;
    if (world.now < reading->answered_at)
        return false;
    silence_note(&world.silence, reading->beat, world.lease, reading->sent_at, world.now);
    bool is_unchanged = reading->beat == world.beat;
    *reading = send_after(40 * MILLISECOND);
    return is_unchanged &&
           (is_asked ? silence_outlasts(&world.silence, world.lease)
                     : silence_is_too_long(&world.silence, world.lease, takeover_after));
}

static void begin(int seed)
{
    world = (struct world){g_rand_new_with_seed((guint32)seed), SECOND, .dies_at = INT64_MAX};
    world.lease = SECOND + up_to(seed % 2 ? SECOND : 10 * SECOND);
    world.rate = g_rand_double_range(world.chance, 0.92, 1.08);
    world.longest_delay = 30 * MILLISECOND;
    world.beating = send_after(0);
    world.reading = send_after(0);
}

/* Whether the standby took over before the end. */
static bool run(int64_t takeover_after, bool is_asked, bool has_outages)
{
    bool freezes = false;
    bool takes = false;
    for (; !takes && world.now < LENGTH; world.now += takes ? 0 : TICK) {
        if (has_outages && world.now > world.away_until && up_to(10 * SECOND) == 0) {
            freezes = g_rand_boolean(world.chance);
            /* A primary gives up no statement that a shorter freeze delays. */
            world.away_until = world.now + (freezes ? 2 * SECOND : 0) + up_to(2 * world.lease);
        }
        step_primary();
        takes = step_standby(takeover_after, is_asked, freezes);
    }
    g_rand_free(world.chance);
    return takes;
}

START_TEST(a_takeover_comes_only_after_the_lease_however_slow_the_answers)
{
    begin(_i);
    world.longest_delay = up_to(_i % 3 ? world.lease / 4 : world.lease);
    world.dies_at = up_to(LENGTH / 2);
    if (run(up_to(2 * world.lease), _i % 4 == 0, _i % 5 == 0))
        ck_assert_int_ge(world.now, world.leased_until);
}
END_TEST

START_TEST(a_primary_that_beats_whenever_it_can_is_not_replaced)
{
    begin(_i);
    ck_assert(!run(world.lease, false, true));
}
END_TEST

START_TEST(a_dead_primary_is_replaced_in_time_unless_that_is_left_to_an_operator)
{
    begin(_i);
    world.dies_at = 2 * SECOND + up_to(LENGTH / 2);
    int64_t takeover_after = _i % 10 ? world.lease + up_to(5 * SECOND) : 0;
    ck_assert(run(takeover_after, false, false) == (takeover_after > 0));
    ck_assert(!takeover_after || world.now < world.dies_at + takeover_after + SECOND / 2);
}
END_TEST

static void each_seed(TCase *tests, const TTest *test)
{
    tcase_add_loop_test(tests, test, 0, SEEDS);
}

void unit_suite(TCase *tests)
{
    each_seed(tests, a_takeover_comes_only_after_the_lease_however_slow_the_answers);
    each_seed(tests, a_primary_that_beats_whenever_it_can_is_not_replaced);
    each_seed(tests, a_dead_primary_is_replaced_in_time_unless_that_is_left_to_an_operator);
}
