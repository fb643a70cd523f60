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
    const struct handler_kind *kind;
    void *handler;

    /* worker_open() sets these. */
    struct program *program;
    struct attempt_cell *slot; /* NULL if it has none */
    struct lease *lease;       /* NULL without replication */
    struct view *view;
    struct attempt *attempt;
    struct buffer result;
};

/* Reads `opening`. `site` is a descriptor of the site's folder. Returns NULL, or the fault. */
const char *worker_open(struct worker *worker, int site);

/* Frees all but the handler. */
void worker_release(struct worker *worker);

void worker_tell(struct worker *worker, enum frame_kind kind);

/* Runs the claim in `received`. False as soon as the kind's `run` is. */
bool worker_run_claim(struct worker *worker, GError **error);
