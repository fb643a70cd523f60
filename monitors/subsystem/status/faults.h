/*
 * What is wrong with the site: the one list that `health` and the alerts are made from.
 *
 * A new kind of fault is a row in the table of faults.c, a call of add() there, and a row in
 * docs/monitoring.md.
 */
#pragma once

#include "monitors/subsystem/status/status.h"

/*
 * A new array, worst first, of objects with `fault`, `severity`, `subject`, `count` and `message`.
 * `fault` and `subject` together tell one from another. Work is overdue after `max_wait`, unless
 * that is 0, and so is a wait for a record. Its
 * cost does not grow with the amount of work.
 */
json_object *faults_find(const struct status_sources *sources, int64_t max_wait);

/* What a fault is about. */
enum fault_scope {
    SCOPE_STORE, /* the work and what runs it, of which a store that follows has no faults */
    SCOPE_MACHINE,
    SCOPE_OTHER_SITES, /* as the database tells of them */
};

enum fault_scope faults_scope(json_object *fault);

/* Whether the site can tell for sure, just now, which of those it has. */
bool faults_are_known(const struct status_sources *sources, enum fault_scope scope);
