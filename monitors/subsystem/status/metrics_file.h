/* Keeps the site's `metrics_file` written, for the node exporter. */
#pragma once

#include "monitors/subsystem/status/status.h"

struct metrics_file *metrics_file_open(struct status_sources *sources);

/* Writes the final state, and gives up on that after two seconds. The queues must still exist. */
void metrics_file_close(struct metrics_file *file);

/* Whether the next step may read the store. */
bool metrics_file_is_due(const struct metrics_file *file);

/* Once in every turn. */
void metrics_file_step(struct metrics_file *file);

/* Now and then: learns how the last write went. */
void metrics_file_check(struct metrics_file *file);

/* The reference data has changed, so the file is due at once. */
void metrics_file_renew(struct metrics_file *file);
