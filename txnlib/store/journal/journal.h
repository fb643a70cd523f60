/*
 * Writes the journal. It is the commit point: the store's tables follow it, and a start brings them
 * up to it.
 *
 * Invariant 1: A commit counts once its last block is on disk. Blocks after the last such one are
 *              removed before any is added.
 * Invariant 2: The tables commit only after the journal, so they never have what it lacks.
 * Invariant 3: The watermark never leads the disk, so an end before it is damage, and no torn
 * write. Invariant 4: A file is sealed only when a later file has begun, and its own commits have
 * ended.
 */
#pragma once

#include "txnlib/store/disk/disk.h"
#include "txnlib/store/journal/segment.h"

struct journal;

/*
 * Each of these two makes the folder's writer, which borrows `store_disk` if it is on that one.
 *
 * The first goes on where the timeline of `stored` ends. It fails unless the journal has that
 * position and all that follows it, and has no later timeline.
 */
struct journal *journal_open(const char *folder, struct disk *store_disk,
                             const struct position *stored, GError **error);

/* The second begins a timeline at `start`. If the folder lacks that position, history starts there.
 */
struct journal *journal_begin(const char *folder, struct disk *store_disk,
                              const struct position *start, bool follows_loss, GError **error);

/* Nothing may be uncommitted. It waits for the sealing of full files. */
void journal_close(struct journal *journal);

/* An absolute path. */
const char *journal_folder(const struct journal *journal);

/* The end of the last commit, up to which others may read. */
const struct position *journal_end(const struct journal *journal);

/* The store's, or its own. */
struct disk *journal_disk(const struct journal *journal);

/* Each of the next three adds to the commit that is under way. A call that fails panics. */

/* Says what the next write is about. */
void journal_add_subject(struct journal *journal, struct subject subject);
void journal_add_write(struct journal *journal, const struct table_write *write);

/* It gives the change its entry and its time. */
void journal_add_change(struct journal *journal, const struct author *author, const char *file,
                        const char *key, const char *before, const char *after);

/* That of the last change that was added, committed or not. */
uint64_t journal_last_entry(const struct journal *journal);

/* Leaves out that many entries, which another timeline may have. */
void journal_skip_entries(struct journal *journal, uint64_t count);

/* Blocks until all that was added is on disk, with one sync. False if there was nothing. */
bool journal_commit(struct journal *journal, uint64_t last_id, uint64_t last_load);

bool journal_has_uncommitted(const struct journal *journal);

/* Another place that must have each commit too. It is given the commit while the sync runs. */
struct journal_mirror {
    /* `frames` are the commit's blocks; or nothing for a large one, which it must read itself. */
    void (*send)(void *context, struct bytes frames, const struct position *end);
    bool (*await)(void *context); /* whether it has this commit and all before it */
    void *context;
};

void journal_set_mirror(struct journal *journal, const struct journal_mirror *mirror);

/* False from a commit that the mirror did not confirm, until journal_confirm() says that it has. */
bool journal_is_confirmed(const struct journal *journal);
void journal_confirm(struct journal *journal);

/* Adds the checked blocks of another's journal, and blocks until their whole commits are on disk.
 */
void journal_append(struct journal *journal, struct bytes frames);

/*
 * Makes `floor`, the end of a commit, the start of the journal, and removes each file that lies
 * wholly before it. It works on a full disk. Nothing may be uncommitted.
 */
bool journal_trim(struct journal *journal, const struct position *floor, GError **error);

/* False if its folder, or the file that is being written, has been removed, replaced or cut. */
bool journal_is_in_place(const struct journal *journal, GError **error);

/*
 * Reads the file that is being written. If that is damaged it begins another, so that all from here
 * on can be read, and fails. Nothing may be uncommitted.
 */
bool journal_leave_damage(struct journal *journal, GError **error);
