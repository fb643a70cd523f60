/*
 * The time until which a replicated site is sure to be the primary, in a file that its processes
 * map. A lease that anybody has seen run out stays out, so none of them can disagree.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct lease;

/* Like clock_steady(), but it also counts the time for which the machine is suspended. */
int64_t lease_clock(void);

/* Both work on SITE_LEASE in the working directory, and give NULL and errno on failure. */
struct lease *lease_create(void);
struct lease *lease_open(void);
void lease_close(struct lease *lease);

enum {
    LEASE_NOT_BEGUN = 0,
    LEASE_LOST = -1,
};
#define LEASE_ENDLESS INT64_MAX

/* When it runs out, by lease_clock(); or one of those three. */
int64_t lease_end(struct lease *lease);

/* False if it is lost. */
bool lease_renew(struct lease *lease, int64_t end);
