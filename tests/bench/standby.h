/* The load `standby`: sites with `replication`, which all use one PostgreSQL server. */
#pragma once

/* Prints the table of a standby's lag behind a batch of `count`, and of its takeovers. */
void standby_measure(const char *parent, unsigned count, unsigned runs);

/* Stops that server, if a run has started it. */
void standby_finish(void);
