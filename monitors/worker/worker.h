/*
 * The worker's side of its protocol with the subsystem: the claims, and a result for each of their
 * transactions. It runs in txnmon-worker, or in the process that hand_over.h gives it to.
 */
#pragma once

#include "monitors/worker/handler.h"
#include "txnlib/system/attempt_slot.h"
#include "txnlib/system/lease.h"

struct worker {
    struct channel *channel;
    struct result_buffer *result_buffer;
    struct buffer opening;  /* the body of FRAME_OPEN */
    struct buffer received; /* and of the last FRAME_CLAIM */
    bool is_in_hand;        /* that claim's first transaction was begun before a hand-over */
    bool is_opening;        /* its coprocess has yet to read anything */
    const struct handler_kind *kind;
    void *handler;

    /* worker_open() sets these. */
    struct program *program;
    struct attempt_cell *slot; /* NULL if it has none */
    struct lease *lease;       /* NULL without replication */
    struct view *view;
    struct attempt *attempt;
    struct buffer result;
    bool is_trial; /* no rate or expiry applies */

    /* The transaction in hand. */
    size_t index; /* in its claim */
    int64_t begun_at;
    bool is_put_back;
};

/* Reads `opening`. `site` is a descriptor of the site's folder. Returns NULL, or the fault. */
const char *worker_open(struct worker *worker, int site);

/* Frees all but the handler. */
void worker_release(struct worker *worker);

void worker_tell(struct worker *worker, enum frame_kind kind);

/* Runs the claim in `received`. False as soon as the kind's `run` is. */
bool worker_run_claim(struct worker *worker, GError **error);

/*
 * For a handler that has opened only after its transaction was taken in hand, and is now reading.
 * It waits for the rate. False if the transaction is not to begin after all, and was put back.
 */
bool worker_confirm(struct worker *worker);
