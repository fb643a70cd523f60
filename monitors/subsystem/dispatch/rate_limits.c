#include "monitors/subsystem/dispatch/rate_limits.h"

#include "monitors/common/variables.h"
#include "monitors/subsystem/dispatch/claim.h"

/* One commit covers the attempts of this long. So a start may wait this much more than it need. */
#define RECORDED_AHEAD SECOND

static char *variable_of(const struct route *route)
{
    return site_variable_name(RATE_VARIABLE_PREFIX, route->program->name);
}

/* It is read at its first use, since a standby's store changes until it takes over. */
static struct rate *rate_of(struct route *route)
{
    if (route->recorded_until == 0) {
        g_autofree char *name = variable_of(route);
        int64_t until = store_number(route->queue->site->store, name);
        route->recorded_until = clock_steady();
        if (until)
            rate_resume(&route->rate, route->recorded_until, clock_wall() - until);
    }
    return &route->rate;
}

uint32_t rate_limits_allowance(struct route *route)
{
    uint32_t allowance = rate_allowance(rate_of(route), clock_steady());
    if (allowance == 0)
        site_turn_by(route->queue->site, rate_next(&route->rate, 0));
    return allowance;
}

void rate_limits_charge(struct route *route, uint32_t count)
{
    struct site *site = route->queue->site;
    if (clock_steady() >= route->recorded_until) {
        g_autofree char *name = variable_of(route);
        route->recorded_until = clock_steady() + RECORDED_AHEAD;
        store_set_number(site->store, name, clock_wall() + RECORDED_AHEAD);
        site_commit(site);
    }
    rate_charge(&route->rate, clock_steady(), count);
}

static uint32_t count_pending(const struct route *route)
{
    uint32_t count = 0;
    for (guint i = 0; i < route->queue->workers->len; i++) {
        const struct worker *worker = route->queue->workers->pdata[i];
        count += worker->route == route && worker->claim.is_pending ? worker->claim.count : 0;
    }
    return count;
}

uint32_t rate_limits_claim_size(struct route *route)
{
    struct rate *rate = rate_of(route);
    int64_t now = clock_steady();
    uint32_t pending = count_pending(route);
    /* A program that is opened for each transaction is opened in time for it. */
    int64_t lead = route->dedicated ? 0 : 2 * route->opening_time;
    int64_t due = rate_next(rate, pending) - lead;
    if (now < due) {
        site_turn_by(route->queue->site, due);
        return 0;
    }
    rate_wake(rate, now);
    uint32_t allowance = rate_allowance(rate, now);
    return allowance > pending ? allowance - pending : 1;
}

void rate_limits_note_request(struct worker *worker)
{
    if (worker->claim.is_pending && worker->route->program->kind != PROGRAM_COMMAND)
        worker->route->opening_time = worker->site->now - worker->claim.sent_at;
    worker->awaits_rate = true;
}

unsigned rate_limits_running(const struct queue *queue)
{
    unsigned count = 0;
    for (guint i = 0; i < queue->workers->len; i++) {
        const struct claim *claim = &((const struct worker *)queue->workers->pdata[i])->claim;
        count += claim->active && !claim->is_pending;
    }
    return count;
}

static void answer(struct worker *worker)
{
    struct buffer *out = &worker->channel.output;
    frame_end(out, frame_begin(out, FRAME_ANSWER, 0));
    worker_flush(worker);
    worker->awaits_rate = false;
    site_turn_by(worker->site, 0);
}

/* A reload may have lifted the limit, or taken the program away. */
static bool is_still_limited(const struct route *route)
{
    return route->queue && route_is_limited(route);
}

static void admit(struct worker *worker)
{
    struct claim *claim = &worker->claim;
    if (claim->is_pending && worker->route->program->hold_after_crash)
        claim_commit_doubt(worker);
    if (is_still_limited(worker->route))
        rate_limits_charge(worker->route, claim->is_pending ? claim->count : 1);
    claim->is_pending = false;
    claim->sent_at = worker->since = clock_steady();
    worker->queue->limited_went_last = true;
    answer(worker);
}

/* Of those that may begin, the one that has had its claim for longest; or NULL. */
static struct worker *next_to_admit(struct queue *queue, unsigned most_running)
{
    struct worker *next = NULL;
    for (guint i = 0; i < queue->workers->len; i++) {
        struct worker *worker = queue->workers->pdata[i];
        if (!worker->awaits_rate || worker->state != WORKER_OPEN)
            continue;
        if (worker->claim.count == worker->claim.settled)
            answer(worker); /* it was recalled */
        else if ((!next || worker->claim.sent_at < next->claim.sent_at) &&
                 (!worker->claim.is_pending || rate_limits_running(queue) < most_running) &&
                 (!is_still_limited(worker->route) || rate_limits_allowance(worker->route) > 0))
            next = worker;
    }
    return next;
}

void rate_limits_admit(struct queue *queue, unsigned most_running)
{
    for (struct worker *worker; (worker = next_to_admit(queue, most_running));)
        admit(worker);
}
