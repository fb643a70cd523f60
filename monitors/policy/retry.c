#include "monitors/policy/retry.h"

enum {
    MOST_FREE_STOPS = 100
};

static int64_t doubled(int64_t first, unsigned times, int64_t longest)
{
    int64_t delay = first;
    for (; times > 0 && delay > 0 && delay < longest; times--)
        delay *= 2;
    return MIN(delay, longest);
}

static const struct {
    enum txnmon_state state;
    bool is_charged; /* it uses up a retry */
    bool is_unknown; /* the handler did not say how far its outside effects came */
} rules[] = {
    [ENDING_DONE] = {TXNMON_STATE_DONE},
    [ENDING_FAILED] = {TXNMON_STATE_FAILED},
    [ENDING_REJECTED] = {TXNMON_STATE_REJECTED},
    [ENDING_INTERRUPTED] = {TXNMON_STATE_FAILED, .is_unknown = true},
    [ENDING_RETRY] = {TXNMON_STATE_WAITING, .is_charged = true},
    [ENDING_STOPPED] = {TXNMON_STATE_WAITING},
    [ENDING_CRASHED] = {TXNMON_STATE_WAITING, .is_charged = true, .is_unknown = true},
    [ENDING_TIMED_OUT] = {TXNMON_STATE_WAITING, .is_charged = true, .is_unknown = true},
    [ENDING_CUT_SHORT] = {TXNMON_STATE_WAITING, .is_unknown = true},
    [ENDING_DEADLOCK] = {TXNMON_STATE_WAITING, .is_unknown = true},
};

struct verdict retry_judge(const struct program *program, enum ending ending, uint32_t charged)
{
    struct verdict verdict = {.state = rules[ending].state, .charged = charged};
    if (rules[ending].is_unknown && program->hold_after_crash)
        verdict.state = TXNMON_STATE_IN_DOUBT;
    else if (rules[ending].is_charged && ++verdict.charged > program->retries)
        verdict.state = TXNMON_STATE_FAILED;
    else if (rules[ending].is_charged)
        verdict.delay = doubled(program->retry_delay, charged, program->retry_max_delay);
    verdict.posts = verdict.state == TXNMON_STATE_DONE;
    verdict.completes = verdict.state != TXNMON_STATE_WAITING;
    return verdict;
}

enum ending retry_after_stop(uint32_t earlier_attempts)
{
    return earlier_attempts < MOST_FREE_STOPS ? ENDING_STOPPED : ENDING_RETRY;
}

int64_t retry_time_to_stop(int64_t timeout, int64_t grace)
{
    return MIN(timeout / 5, grace);
}

/* From 0 to 1. Multiples of the golden ratio spread consecutive ids evenly. */
static double scatter(uint64_t id, uint32_t attempt)
{
    uint64_t turn = id * UINT64_C(0x9e3779b97f4a7c15) + attempt * UINT64_C(0x6a09e667f3bcc909);
    return (double)turn / (double)UINT64_MAX;
}

int64_t retry_choose_delay(const struct program *program, struct verdict verdict, uint64_t id,
                           int64_t named)
{
    if (verdict.state != TXNMON_STATE_WAITING)
        return 0;
    if (named > 0)
        return named;
    int64_t room = MIN(verdict.delay / 4, program->retry_max_delay - verdict.delay);
    return verdict.delay + (int64_t)(scatter(id, verdict.charged) * (double)room);
}

int64_t retry_remaining(int64_t due, int64_t now, int64_t longest)
{
    return CLAMP(due - now, 0, longest);
}

int64_t retry_open_delay(unsigned failures)
{
    return doubled(G_TIME_SPAN_SECOND / 2, failures > 0 ? failures - 1 : 0,
                   10 * G_TIME_SPAN_SECOND);
}
