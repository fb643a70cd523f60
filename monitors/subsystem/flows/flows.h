/*
 * Flows. A flow is a transaction that no monitor takes: it waits while its steps run, and is done
 * with the last of them. Its progress (txnlib/json/flow_progress.h) is stored with its details.
 *
 * A function that takes a `struct flows` that is not const may load other transactions.
 */
#pragma once

#include "monitors/subsystem/work/work.h"

struct flows {
    struct work *work;
    struct site *site;
    GPtrArray *backlogs; /* of the types that are flows; whoever routes types fills it */
    /* The waiting flows of each priority up to its id have begun, or are among the woken. */
    uint64_t cursors[PRIORITY_LAST + 1];
    GQueue woken;                /* of ids that have come to wait since */
    bool behind;                 /* some may have yet to begin */
    struct records_builder data; /* the data object that was built last */
};

struct flows *flows_new(struct work *work);
void flows_free(struct flows *flows);

/* A new object: a flow's progress, or what it would begin with. NULL if it has neither. */
json_object *flows_progress(const struct flows *flows, const struct entry *entry);

/* Begins a turn's share of the flows that are waiting to begin. */
void flows_step(struct flows *flows);

/* Follows the move of a flow or of a step: it starts the steps that can, or finishes the flow. */
void flows_note_move(struct flows *flows, const struct entry *before, const struct entry *after,
                     const struct move *move);

/* Why a step cannot be done with these outputs, or NULL. The caller frees it. */
char *flows_check_outputs(struct flows *flows, const struct entry *step,
                          const struct records *outputs);

/* The steps that wait for this one, as "a, b"; or NULL for none. The caller frees it. */
char *flows_followers(struct flows *flows, const struct entry *step);

/* It loads the flow. */
bool flows_is_undo(struct flows *flows, const struct entry *part);

/* Whether a step of it was rejected, or it was given up and had something to undo. */
bool flows_is_ending(const struct entry *flow);

/* Whether a step with an undo is done and not undone, or is unfinished. */
bool flows_may_owe_undo(const struct entry *flow);

/* A flow that has begun starts no more steps, and is skipped after its undos. It is released. */
void flows_give_up(struct flows *flows, struct entry *flow, const char *cause);

/* The ids of a flow's unfinished steps and undos, in a new array. */
GArray *flows_open_steps(const struct entry *flow);

/* Its data object so far. It lasts until the next is built. */
struct records flows_data(struct flows *flows, const struct entry *flow);

/* How many of a type have been done, ever. */
uint64_t flows_done(struct store *store, const char *type);
