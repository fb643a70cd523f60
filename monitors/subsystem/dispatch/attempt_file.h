/*
 * The file from which a start learns what had begun when the last subsystem was killed.
 *
 * Each worker notes its attempts in a slot of the file (txnlib/system/attempt_slot.h). Before a
 * slot is used again, its cells move to the first part of the file, where they stay until a commit
 * has stored those attempts. So every attempt that has begun is in the store or in the file.
 *
 * The file is never synced. The store therefore records the boot and the site's folder that it
 * belongs to, before the first worker has any work. In any other, the file proves nothing.
 */
#pragma once

#include "monitors/subsystem/base/site.h"

struct begun_attempt {
    uint64_t id;
    uint64_t attempt; /* 1 for the first */
};

/* Names this boot and this folder; NULL if the boot is not known. The caller frees it. */
char *attempt_file_place(const struct site *site);

/*
 * What the last subsystem's workers noted, by id and then by attempt; a module may have written
 * anything there. NULL if it left nothing. If it left handlers running and their file is lost, all
 * unfinished work also becomes a rerun. The caller frees it.
 */
GArray *attempt_file_read(struct site *site);

/* For when the store has all that the file could tell. It commits, if there is a file. */
void attempt_file_remove(struct site *site);

/* The file itself is made when the first slot is taken. */
struct attempt_file *attempt_file_new(struct site *site);

/* Removes the file too. No worker may be left. */
void attempt_file_free(struct attempt_file *file);

/* The number of a free slot; or 0 if there is no room for one, or `file` is NULL. It may commit. */
unsigned attempt_file_take_slot(struct attempt_file *file);

/* Empties it for a claim. The attempts in it must have been settled. It may commit. */
void attempt_file_clear_slot(struct attempt_file *file, unsigned slot);

void attempt_file_release_slot(struct attempt_file *file, unsigned slot);
