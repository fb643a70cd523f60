/*
 * The time until which a replicated site is sure to be the primary, in memory that its processes
 * share. It is no file, since a write to one can wait for the disk. A lease that anybody has seen
 * run out stays out, so none of them can disagree.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct lease;

/* Like clock_steady(), but it also counts the time for which the machine is suspended. */
int64_t lease_clock(void);

/* Both give NULL and errno on failure. */
struct lease *lease_create(void);
struct lease *lease_open(int id);
int lease_id(const struct lease *lease);
void lease_close(struct lease *lease);

enum {
    LEASE_NOT_BEGUN = 0,
    LEASE_LOST = -1,
};
#define LEASE_ENDLESS INT64_MAX

/* When it runs out, by lease_clock(); or one of those three. */
int64_t lease_end(struct lease *lease);

/* NULL, for a site without replication, never is. */
bool lease_is_lost(struct lease *lease);

/* False if it is lost. */
bool lease_renew(struct lease *lease, int64_t end);
