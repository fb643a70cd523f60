/*
 * The commit. All that has changed since the last one becomes durable together, with one sync.
 *
 * Invariant 1: No reply leaves the process before all that it reflects is on disk.
 * Invariant 2: A worker is given only ids that are on disk, so no id is ever issued twice.
 * Invariant 3: A handler's writes, its follow-ons and its completion are in one commit.
 * Invariant 4: Work of a program with after_crash = "hold" is on disk as running before a worker
 *              has it, and it reads only what is on disk. So it is with other work, from when
 *              it announces an effect outside the store.
 * Invariant 5: No line of the log is written before the changes that it tells of are on disk.
 *
 * With replication, "on disk" is in the database too. A commit may return before it is, and the
 * site is then stalled: replies, workers' messages, jobs' actions and the log wait for its end.
 */
#pragma once

#include "monitors/subsystem/base/log.h"
#include "txnlib/store/ledger/store.h"

#define COMMIT_INVARIANT(number, condition) g_assert((condition) && "commit invariant " #number)

struct commit {
    struct store *store;
    struct log *log;
    bool is_owed;        /* something waits for it, so this turn commits */
    bool is_posting;     /* a result is half stored: see invariant 3 */
    unsigned waiters;    /* clients' calls that wait, and so may be waiting for any change */
    int64_t changed_at;  /* the last commit of a change, by clock_steady() */
    int64_t dirty_since; /* 0 while the store is clean */
    void (*before)(void *context); /* the hook, for what is stored only at a commit */
    void *context;
};

/* Blocks until every change is on disk. */
void commit_now(struct commit *commit);

/* By when there must be a commit, by clock_steady(); INT64_MAX if nothing has changed. */
int64_t commit_deadline(struct commit *commit, int64_t now);

/* Writes the log's lines, unless they have to wait for a commit. */
void commit_flush_log(const struct commit *commit);
