/*
 * Runs the site's `alert` command once when a fault begins, and once when it clears. An alert is
 * tried until the command succeeds.
 *
 * The faults that have begun, and the alerts not yet given, are one variable in the store. So a
 * restart repeats nothing but an alert that it cut short, and loses nothing. With replication,
 * those that are not about the store are in the file SITE_ALERTS instead: they are not the next
 * primary's, and must be kept while the store can take no write.
 */
#pragma once

#include "monitors/subsystem/status/status.h"

/* Each needs the store. Closing blocks for a short while if the command is running. */
struct alerts *alerts_open(const struct status_sources *sources);
void alerts_close(struct alerts *alerts);

/* Compares the faults with those of the last look. It asks for no turn of its own. */
void alerts_look(struct alerts *alerts);

/* Gives the alerts that are due, one at a time. Call it in every turn. */
void alerts_step(struct alerts *alerts);
