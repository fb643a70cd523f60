#include "monitors/policy/rate.h"

#include <glib.h>

#define MARGIN 0.02
#define MOST_MARGIN (20.0 * G_TIME_SPAN_MILLISECOND)

/* Above 50 a second, a sync can cost several attempts. This much lost time is then made up. */
#define MOST_MADE_UP (10.0 * G_TIME_SPAN_MILLISECOND)
#define GROUP (1.0 * G_TIME_SPAN_MILLISECOND)

/* A program that is this much later than it could be has been idle. */
#define IDLENESS (50.0 * G_TIME_SPAN_MILLISECOND)

static double least_gap(const struct rate *rate)
{
    return G_TIME_SPAN_SECOND / rate->per_second;
}

double rate_interval(const struct rate *rate)
{
    return least_gap(rate) + MIN(least_gap(rate) * MARGIN, MOST_MARGIN);
}

int64_t rate_next(const struct rate *rate, uint32_t pending)
{
    return rate->last == 0 ? 0 : (int64_t)(rate->last + (pending + 1.0) * rate_interval(rate)) + 1;
}

/* The time that an attempt counts as beginning at. */
static double counted_time(const struct rate *rate, int64_t now)
{
    double due = rate->last + rate_interval(rate);
    double late = (double)now - due;
    if (rate->last == 0 || late > IDLENESS)
        return (double)now;
    double made_up = least_gap(rate) < 2 * MOST_MADE_UP
                         ? MOST_MADE_UP
                         : MIN(rate_interval(rate) - least_gap(rate), MOST_MADE_UP);
    return MAX(due, (double)now - made_up);
}

uint32_t rate_allowance(const struct rate *rate, int64_t now)
{
    if (now < rate_next(rate, 0))
        return 0;
    return 1 + (uint32_t)(((double)now - counted_time(rate, now) + GROUP) / rate_interval(rate));
}

void rate_wake(struct rate *rate, int64_t now)
{
    if (counted_time(rate, now) == (double)now)
        rate->last = (double)now - rate_interval(rate) - 1;
}

void rate_charge(struct rate *rate, int64_t now, uint32_t count)
{
    rate->last = counted_time(rate, now) + (count - 1) * rate_interval(rate);
}

/* The time of day may have stepped, or be another machine's. A short wait need not rely on it. */
void rate_resume(struct rate *rate, int64_t now, int64_t ago)
{
    rate->last = (double)(rate->per_second >= 1 ? now : now - MAX(ago, 0));
}
