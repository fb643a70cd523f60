/* Transactions as the subsystem handles them. One function moves them between states. */
#pragma once

#include "monitors/subsystem/base/site.h"
#include "txnlib/store/ledger/ledger.h"

/* What the log calls the queue of flows. No queue of the reference data can have this name. */
#define FLOWS_QUEUE "*FLOWS"

/* What a transaction becomes. */
struct move {
    enum txnmon_state to;
    int64_t due;                    /* see struct entry */
    uint64_t place;                 /* likewise */
    const struct outcome *outcome;  /* makes it a completion too */
    const struct transaction *edit; /* its new key and records, or NULL */
    unsigned priority;              /* its new one, or 0 */
    bool was_claimed;               /* a claim had it, so it is in no queue's window */
};

struct work {
    struct site *site;
    struct admission *admission;
    /* The hook for every move. It may load and move other transactions. */
    void (*on_move)(void *context, const struct entry *before, const struct entry *after,
                    const struct move *move);
    void *context;
};

/* For a transaction that is known to be unfinished, and so cannot have been purged. */
void work_load(struct store *store, uint64_t id, struct entry *entry);

/*
 * Checks the move against the legal ones, stores it for the next commit, and calls the hook. After
 * the move of a flow or of a step, the text of every loaded entry is invalid.
 */
void work_move(struct work *work, struct entry *entry, struct move move);

/* A search from the id `from` to the last that there is. `backlogs` is NULL for all types. */
struct search work_search(struct store *store, uint64_t from, unsigned states,
                          const GPtrArray *backlogs, int64_t budget);

/* A move that changes the state alone. */
static inline struct move work_move_to(const struct entry *entry, enum txnmon_state to)
{
    return (struct move){.to = to, .due = entry->due, .place = entry->place};
}

/* An outcome that the subsystem decides, now. */
struct outcome work_own_outcome(const char *message);

/* As much of a message as such an outcome repeats. The caller frees it. */
char *work_quote_cause(const char *message);

/*
 * Checks and stores work that the subsystem submits itself, for the next commit, and sets `*id`.
 * Returns NULL, or the fault, which the caller frees.
 */
char *work_accept_own(struct work *work, struct transaction *transaction, uint64_t *id);

/* How the log names the monitor or the queue that a type is for. */
const char *work_source(const struct work *work, const char *type);
