/*
 * Copies or moves a journal to another folder.
 *
 * Nothing that was in that folder is removed: an earlier journal goes into a new folder within it.
 * While the file `incoming` is there, the files beside it are a copy that no store has taken yet,
 * and the next transfer begins afresh. So a transfer may be killed at any point.
 */
#pragma once

#include <glib.h>

#include "txnlib/store/disk/progress.h"
#include "txnlib/store/journal/position.h"

/*
 * Copies what leads to `end`, and nothing after it. With a NULL `end` it copies all, as the first
 * half of a move. `aside` gets the folder to which an earlier journal went, if there was one.
 */
bool transfer_copy(const char *from, const char *to, const struct position *end,
                   progress_function *progress, char **aside, GError **error);

/*
 * Moves the folder's journal into `aside`, which is within it, or removes it for NULL. A copy that
 * no store has taken is always removed.
 */
bool transfer_set_aside(const char *folder, const char *aside, GError **error);

/* Whether the folder has such a copy, whole or not. */
bool transfer_is_pending(const char *folder);

/* For when a store has taken the folder. It removes what was moved there from its old place. */
bool transfer_finish(const char *folder, GError **error);
