/*
 * Keeps the tables in step with the journal. Each of their commits stores the journal's position,
 * and opening them makes the later commits again. A restore rolls forward in the same way.
 */
#pragma once

#include "txnlib/store/disk/progress.h"
#include "txnlib/store/tables/table.h"

/* Reads the stored position. It comes before any table's module is opened. */
void recovery_open(struct store *store);
void recovery_close(struct store *store);

/* Where the tables stand. NULL for those that never had a journal: new, imported or of format 1. */
const struct position *recovery_position(const struct store *store);

/* Whether the journal can have nothing that the tables lack. */
bool recovery_was_closed(const struct store *store);

/*
 * Makes the journal's commits again, from the stored position to `end`. No table's module may be
 * open. After a failure the tables may have half a commit, and must not be committed.
 */
bool recovery_roll_forward(struct store *store, const char *folder, const struct position *end,
                           progress_function *progress, GError **error);

/*
 * Gives tables that have no position their first, after their last id and load. Unless it `saves`
 * that, only a commit does.
 */
void recovery_give_position(struct store *store, uint64_t last_id, uint64_t last_load, bool saves);

/*
 * Makes prepared tables those of a standby, at a position that they agree with. No loss is allowed
 * for, and their first start begins a timeline there. It is on disk on return.
 */
bool recovery_seed(struct store *store, const struct position *position, GError **error);

/* Whether a timeline is yet to begin at that position, and whether writes were kept for it. */
bool recovery_is_restored(const struct store *store);
bool recovery_has_kept_writes(const struct store *store);

/* Each gives the store its journal. After the first, the store may be behind it. */
bool recovery_open_journal(struct store *store, const char *folder, GError **error);
bool recovery_begin_timeline(struct store *store, const char *folder, bool follows_loss,
                             GError **error);

/* Rolls the tables forward to the end of the store's own journal. A failure panics. */
void recovery_follow(struct store *store);

/* From now on that is all that changes the tables, and it keeps the store's `news`. */
void recovery_begin_following(struct store *store);

/* The folder that has the store's history, as the setting spelled it; or NULL. The caller frees it.
 */
char *recovery_folder(struct store *store);

/* It is on disk on return. */
void recovery_set_folder(struct store *store, const char *folder);

/*
 * For a store that is being restored, and so has no journal yet. What it writes from now on is kept
 * with its position, and becomes the first commit of its timeline.
 */
void recovery_keep_writes(struct store *store);

/* Commits to the journal, which is durable, and then to the tables. With no journal, it syncs them.
 */
void recovery_commit(struct store *store, uint64_t last_id, uint64_t last_load);

/* Puts the last commit on disk in the tables too; or a slightly earlier one while another is under
 * way. `closes` says that it is the last for now. */
void recovery_sync(struct store *store, bool closes);
