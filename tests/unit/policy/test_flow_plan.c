/* Random graphs, whose steps end in any order and in any way. The loop index is the seed. */
#include "monitors/policy/flow_plan.h"
#include "tests/support/unit.h"

enum {
    SEEDS = 20,
    FLOWS_FOR_A_SEED = 50,
};

static struct world {
    GRand *chance;
    struct flow_plan plan;
    struct planned_step steps[LIMIT_STEPS];
    bool follows[LIMIT_STEPS][LIMIT_STEPS];
    unsigned owed[LIMIT_STEPS]; /* a stack of the done steps that have an undo */
    unsigned owed_count;
    unsigned open;
    unsigned done;
} world;

static unsigned below(unsigned limit)
{
    return (unsigned)g_rand_int_range(world.chance, 0, (int)limit);
}

static void make_flow(GRand *chance)
{
    world = (struct world){chance, .plan.steps = world.steps};
    world.plan.count = 1 + below(below(10) ? 8 : LIMIT_STEPS);
    for (unsigned i = 0; i < world.plan.count; i++) {
        world.steps[i] = (struct planned_step){.is_wanted = below(4), .has_undo = below(3)};
        for (unsigned links = i ? below(4) : 0; links > 0; links--) {
            unsigned earlier = below(i);
            flow_plan_link(&world.steps[i], earlier);
            world.follows[i][earlier] = true;
        }
    }
}

static bool is_free(unsigned index)
{
    for (unsigned i = 0; i < index; i++)
        if (world.follows[index][i] && world.steps[i].stage < FLOW_DONE)
            return false;
    return true;
}

/* Returns FLOW_WAIT or FLOW_END. */
static enum flow_action follow_plan(void)
{
    for (;;) {
        unsigned index = 0;
        enum flow_action action = flow_plan_next(&world.plan, &index);
        if (action == FLOW_WAIT || action == FLOW_END)
            return action;
        ck_assert((action == FLOW_UNDO) == world.plan.is_ending);
        if (action == FLOW_UNDO)
            ck_assert(!world.open && world.owed_count && index == world.owed[--world.owed_count]);
        else
            ck_assert(is_free(index) && world.steps[index].is_wanted == (action == FLOW_START));
        world.open += action != FLOW_PASS_OVER;
    }
}

static void finish_one(void)
{
    unsigned index = below(world.plan.count);
    while (world.steps[index].stage != FLOW_OPEN && world.steps[index].undo != FLOW_OPEN)
        index = below(world.plan.count);
    struct planned_step *step = &world.steps[index];
    enum flow_stage stage = below(5) ? FLOW_DONE : FLOW_NOT_DONE;
    world.open--;
    if (step->undo == FLOW_OPEN) {
        step->undo = stage;
        return;
    }
    step->stage = stage;
    step->order = ++world.done;
    if (stage == FLOW_DONE && step->has_undo)
        world.owed[world.owed_count++] = index;
}

static void run_flow(void)
{
    while (follow_plan() == FLOW_WAIT) {
        ck_assert(world.open > 0);
        unsigned forgotten = 0;
        for (unsigned i = 0; !world.plan.is_ending && i < world.plan.count; i++)
            forgotten += world.steps[i].stage == FLOW_NOT_STARTED && is_free(i);
        ck_assert(forgotten == 0);
        finish_one();
        world.plan.is_ending |= below(world.plan.count) == 0;
    }
    unsigned finished = 0;
    for (unsigned i = 0; i < world.plan.count; i++)
        finished += world.steps[i].stage >= FLOW_DONE;
    ck_assert(world.open == 0);
    ck_assert(world.plan.is_ending ? world.owed_count == 0 : finished == world.plan.count);
}

START_TEST(a_flow_finishes_every_step_or_undoes_each_done_one_once_and_last_first)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed((guint32)_i);
    for (int i = 0; i < FLOWS_FOR_A_SEED; i++) {
        make_flow(chance);
        run_flow();
    }
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_loop_test(
        tests, a_flow_finishes_every_step_or_undoes_each_done_one_once_and_last_first, 0, SEEDS);
}
