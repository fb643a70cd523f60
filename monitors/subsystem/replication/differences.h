/*
 * What a standby has that differs from its primary's. Each site tells the database a digest of each
 * thing in its reference data, and of each handler's file, and compares the other's with its own.
 * A standby's are of refdata.cfg as it is on disk, since a takeover reads that.
 */
#pragma once

#include "monitors/subsystem/replication/replication.h"

/* Each of the first five takes NULL, for a site without replication. */
struct differences *differences_open(struct replication *replication);
void differences_close(struct differences *differences);

/* The reference data has changed, or a command wants to know how things stand now. */
void differences_renew(struct differences *differences);

/* Once in every turn. It looks at the files about once a second, and reads those that changed. */
void differences_step(struct differences *differences);

/* Whether it has looked at every file since it was last renewed. */
bool differences_are_fresh(const struct differences *differences);

/* A new array of the names of what differs from `about`, which is another site's or NULL. */
json_object *differences_from(const struct differences *differences, json_object *about);

/* Whether this is a standby whose refdata.cfg would keep it from taking over. */
bool differences_found_mistakes(const struct differences *differences);
