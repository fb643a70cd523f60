/*
 * The store of one site. docs/store.md describes its files and tables.
 *
 * There is one thread of changes, and no call begins or aborts anything: every change since the
 * last store_commit() becomes durable with the next one, all together or not at all. Reads see
 * those changes at once, so nothing that was read may leave the process before that commit.
 */
#pragma once

#include "txnlib/store/disk/error.h"
#include "txnlib/store/ledger/journal_start.h"
#include "txnlib/store/tables/variables.h"

/*
 * Creates or recovers a site's store in `folder`, with its journal in the other. A process opens
 * one store at a time.
 */
struct store *store_open_site(const char *folder, const char *journal, store_panic_function *panic,
                              void *context, GError **error);

/* The same, with all that a start may ask and be told. */
struct store *store_start(struct journal_start *start, store_panic_function *panic, void *context,
                          GError **error);

/* The same with no journal, for a store that is being made, or is only looked at. */
struct store *store_open(const char *folder, store_panic_function *panic, void *context,
                         GError **error);

/* The same for what copy_store() made of a store that was in use. */
struct store *store_open_copy(const char *folder, store_panic_function *panic, void *context,
                              GError **error);

/*
 * Those are each these two steps, between which only recovery.h may be used. The second frees
 * the store if it fails. `replaces_lost` is as store_replace_lost(), since its last commit.
 */
struct store *store_prepare(const char *folder, bool is_copy, store_panic_function *panic,
                            void *context, GError **error);
struct store *store_complete(struct store *store, bool replaces_lost, GError **error);

/* As store_prepare(), and it has its journal. recovery_follow() brings it up to that. */
struct store *store_start_behind(struct journal_start *start, store_panic_function *panic,
                                 void *context, GError **error);

/* Completes one that only follows its journal. Whatever is written to it is dropped. */
struct store *store_complete_following(struct store *store);
bool store_is_following(const struct store *store);

enum store_refresh {
    STORE_UNCHANGED,
    STORE_CHANGED,
    STORE_REDEFINED, /* a variable of store_change_variable() has changed too */
};

/*
 * After recovery_follow(), and before anything is read: has the tables' modules read them again.
 * Snapshots, backlogs and the totals stay where they are. It reads no transaction.
 */
enum store_refresh store_refresh(struct store *store);

/* Whether the journal's mirror may lack a commit. Nothing may leave the process until it has it. */
bool store_is_stalled(const struct store *store);

/* Whether the tables have all of the journal, and may commit it. */
bool store_is_current(const struct store *store);

/* Frees one that is only prepared. */
void store_discard(struct store *store);

/* Applies the rest of a published load. Opening does that, unless the store is apart from its
 * journal. */
bool store_finish_loads(struct store *store, GError **error);

/* NULL unless it is a site's. To read it, see txnlib/store/journal/changes.h. */
struct journal *store_journal(const struct store *store);

/* Commits, and leaves nothing for the next start to recover. */
void store_close(struct store *store);

/* Whether there is anything for store_commit() to do. */
bool store_is_dirty(const struct store *store);

/* Blocks until every change is on disk. */
void store_commit(struct store *store);

/* Does a few microseconds of the work that writes have put off. False if there was none. */
bool store_use_pause(struct store *store);

/* Puts the last commit in the store's own files, which otherwise lag the journal. */
void store_sync_tables(struct store *store);

/*
 * While any caller keeps them, no log is removed, so that another process can copy the store. The
 * copy has every commit that came before the call.
 */
void store_keep_logs(struct store *store, bool keep);

#define STORE_ID_VARIABLE "store_id"

/* A random UUID, which its backups and exports keep. The caller frees it. */
char *store_id(struct store *store);

/* Whether it has never issued an id, and holds nothing but variables whose names begin so. */
bool store_is_unused(struct store *store, const char *const *prefixes);

/*
 * Names a variable for each type that had unfinished work when the store was restored or imported.
 * Whoever has looked at that work removes it.
 */
#define STORE_RESTORED_PREFIX "restored/"

/* For a store that takes the place of one that has gone on working since that time. */
void store_replace_lost(struct store *store, int64_t since);

/* The first of these ids that a restore skipped, so that nothing is known of it; or 0. */
uint64_t store_first_lost(struct store *store, uint64_t first, uint64_t last);

/* The first and the last id that each restore skipped, in decimal. The caller frees it. */
GStrv store_lost_ids(struct store *store);

/*
 * Whether `incoming` bytes of new work would leave `min_free` on the disk, and room to finish all
 * that was accepted. It is cheap enough to ask for every submission.
 */
bool store_has_room(struct store *store, uint64_t min_free, size_t incoming);

/* Whether work that accepted work brings about still leaves room to finish it all. It is dearer. */
bool store_has_last_room(struct store *store, size_t incoming);

/* False once a quarter of the reserve is used. The rest is for a start and a purge. */
bool store_may_work(struct store *store);

/* The disk that was short when one of those three last said no, for a message. */
struct short_disk {
    const char *name;   /* "the store's disk" */
    const char *remedy; /* what to do after "Free some space or" */
    uint64_t free_bytes;
    bool is_journals;
};

struct short_disk store_short_disk(struct store *store);

/* Whether the journal is on another disk. */
bool store_has_journal_apart(struct store *store);

/* A purge makes no room on such a disk, and takes some. It may use half of the reserve there. */
bool store_may_purge(struct store *store);

/* What is free on its disk. */
uint64_t store_free_bytes(struct store *store);
