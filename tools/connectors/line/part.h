/*
 * A kind of work that a line does over its link. The table in main.c starts each part on every new
 * link, and stops it before that link is freed.
 *
 * A part works in threads of its own, each with its own txnmon_client_new(NULL). It counts its work
 * with traffic.h, and calls link_break() when it cannot go on. What it prints goes to the line's
 * log.
 */
#pragma once

#include "tools/connectors/line/link.h"

struct part {
    /* Returns its state, or NULL: with `error` the link fails, and without it the part is unused.
     */
    void *(*start)(const struct settings *settings, struct link *link, GError **error);

    /* Joins its threads within a second or two, and frees the state. The link may be broken. */
    void (*stop)(void *state);
};

/* Requests and replies on SUBJECT.call. */
extern const struct part calls_part;

/* Remote workers' requests, on SUBJECT.claim and its kin. */
extern const struct part claims_part;

/* The site's partitions of a stream, and their results. */
extern const struct part intake_part;
extern const struct part results_part;
