/* Transactions as they now stand. One function accepts them, and one moves them. */
#pragma once

#include "txnlib/model/transaction.h"
#include "txnlib/store/tables/backlog.h"
#include "txnlib/store/tables/outcomes.h"

/* The `place` of timed work whose time has not come. */
#define PLACE_NOT_DUE UINT64_MAX

/* A loaded transaction. Its text lasts until another is loaded or searched for. */
struct entry {
    struct transaction transaction; /* with its edits, and the `rerun` of a next attempt */
    struct backlog *backlog;
    enum txnmon_state state;
    uint64_t seq;

    /* The details. They are stored only for work that was not simply done at its first attempt. */
    bool detailed;
    bool edited;
    bool has_new_priority;
    bool doubtful;    /* while it is running: a crash leaves it in doubt */
    bool suspect;     /* the site that a restore replaced may have run its like */
    bool kept;        /* the purge took only its completion, and left `outputs` here */
    uint32_t charged; /* attempts that count against its retries */
    uint32_t events;
    int64_t due;    /* it waits until then; 0 if it does not */
    uint64_t place; /* timed work that is yet to be tried goes behind this id; otherwise 0 */
    int64_t finished_at;
    const char *message;
    struct records outputs;
    const char *progress; /* of a flow that has begun, or NULL: see txnlib/json/flow_progress.h */
    const char *lease; /* see dispatch/leases.h; "" once that has ended, and NULL if it had none */

    bool was_blocker; /* as it is stored */
};

/* Its own, or else its program's. */
static inline unsigned ledger_priority(const struct entry *entry)
{
    return backlog_priority(entry->backlog, entry->transaction.priority);
}

/* When it is to be skipped, as it now stands; or 0. What has begun once does not expire. */
static inline int64_t ledger_expires_at(const struct entry *entry)
{
    bool waits = entry->state == TXNMON_STATE_WAITING || entry->state == TXNMON_STATE_HELD;
    bool has_begun = entry->transaction.attempts > 0 || entry->progress;
    return waits && !has_begun ? transaction_expires_at(&entry->transaction) : 0;
}

/* Stores a new transaction, with its token if it has one, and returns its id. */
uint64_t ledger_accept(struct store *store, const struct transaction *transaction);

/* False if there is no such transaction, or it was purged. */
bool ledger_load(struct store *store, uint64_t id, struct entry *entry);

/* The state alone, which is far cheaper. An id that does not exist reads as waiting. */
enum txnmon_state ledger_state(struct store *store, uint64_t id);

/*
 * Stores the entry as the caller has changed it, in the state `to`. With an `outcome`, that is
 * also a completion. To store changed details, set `detailed` or add an event first.
 */
void ledger_move(struct store *store, struct entry *entry, enum txnmon_state to,
                 const struct outcome *outcome);

/* For unfinished work, which must be moved afterwards. */
void ledger_set_priority(struct store *store, struct entry *entry, unsigned priority);

/* Stores how it stands, and touches neither the backlog nor the completions. */
void ledger_save(struct store *store, struct entry *entry);

/* Removes its state, details and history, for the purge. Its row is left. */
void ledger_forget(struct store *store, const struct entry *entry);

/* Appends to its history. The entry must be moved afterwards, if only to the state it has. */
void ledger_add_event(struct store *store, struct entry *entry, const char *text);

/* The event with this ordinal, from 0. It lasts until the next is read. */
const char *ledger_event(struct store *store, const struct entry *entry, uint32_t ordinal);

/* Its completion message, or NULL. It lasts as outcomes_from() says. */
const struct outcome *ledger_outcome(struct store *store, const struct entry *entry);

/* The `rerun` of what is finished or failed is that of its last attempt. */
void ledger_report(struct store *store, const struct entry *entry, struct report *report);

/*
 * The same for finished work whose parts come from the journal. `details` may be empty. The entry
 * has no backlog. False if the details are malformed.
 */
bool ledger_report_parts(struct store *store, const struct transaction *row, struct bytes details,
                         const struct outcome *outcome, struct entry *entry, struct report *report);

/* What is left of a purged transaction that had a token: all but its records. */
bool ledger_purged_report(struct store *store, uint64_t id, struct report *report);

/* A search in the order of ids that can stop and go on. */
struct search {
    uint64_t from; /* the next id to look at */
    uint64_t last;
    unsigned states;               /* of BACKLOG_STATE() */
    const GPtrArray *backlogs;     /* NULL for all types */
    int64_t budget;                /* each id that is looked at spends some, as do the bytes read */
    unsigned priority;             /* 0 for any */
    const struct key_filter *keys; /* NULL for all; a few with other keys are found too */
    uint64_t stretch_end;          /* private; 0 at first */
};

/* The set of those for which state_needs_operator(). A search for them alone is quick. */
unsigned ledger_operator_states(void);

/* False when the budget is spent, or when `from` has passed `last`. */
bool ledger_search(struct store *store, struct search *search, struct entry *entry);

/*
 * Unfinished work that is not simply waiting its turn, and so may block the later work of its key.
 * A start reads these, and no other work.
 */
struct blocker {
    uint64_t id;
    enum txnmon_state state;
    int64_t due;
    struct backlog *backlog;
    const char *key; /* lasts until the next call on the store */
    uint64_t place;
    int64_t due_at;    /* with a place */
    unsigned priority; /* likewise; as in its row */
};

/* The first one after `blocker->id`. */
bool ledger_next_blocker(struct store *store, struct blocker *blocker);

/*
 * For a following store: gives each blocker that has changed since the last call, as it was and as
 * it is. Neither function may use the store.
 */
typedef void blocker_function(const struct blocker *blocker);
void ledger_follow_blockers(struct store *store, blocker_function *leave, blocker_function *enter);

void ledger_open(struct store *store);
void ledger_close(struct store *store);
