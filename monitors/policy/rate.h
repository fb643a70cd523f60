/*
 * The spacing of one program's attempts. Times are microseconds of a clock that never steps.
 *
 * Attempts are 2% further apart than the rate needs. That margin pays for two things: an attempt
 * that begins a little late does not put off the next, and above 1,000 a second those of a
 * millisecond begin together. So no second has more than the rate, and idleness earns nothing.
 */
#pragma once

#include <stdint.h>

struct rate {
    double per_second;
    double last; /* the time that the last attempt counts as having begun at; 0 for none */
};

double rate_interval(const struct rate *rate);

/* When the next attempt may begin, behind `pending` others. */
int64_t rate_next(const struct rate *rate, uint32_t pending);

/* How many may begin together at `now`. */
uint32_t rate_allowance(const struct rate *rate, int64_t now);

/* Gives up the time in which the program had nothing to begin. */
void rate_wake(struct rate *rate, int64_t now);

/* `count` attempts begin at `now`, which is not before rate_next(). */
void rate_charge(struct rate *rate, int64_t now, uint32_t count);

/* After a restart. By the time of day, the last attempt began at least `ago` before `now`. */
void rate_resume(struct rate *rate, int64_t now, int64_t ago);
