/*
 * When each open claim of remote work lapses. The store has that as a time of day. Here it is by
 * the steady clock, so a step of the other changes no open lease.
 */
#pragma once

#include <stdint.h>

struct leases;

struct leases *leases_new(void);
void leases_free(struct leases *leases);

/* Times are by clock_steady(). */
void leases_set(struct leases *leases, uint64_t id, int64_t ends);
void leases_remove(struct leases *leases, uint64_t id);

/* 0 if it has none. */
int64_t leases_end(const struct leases *leases, uint64_t id);

/* The id of the one that ends first, or 0. */
uint64_t leases_first(const struct leases *leases);

unsigned leases_count(const struct leases *leases);
