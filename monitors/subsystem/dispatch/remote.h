/*
 * Work that is done elsewhere. A claim moves it to running, and stores a lease with it.
 *
 * The claim's text is the id and a random secret. The store has only a digest of that, into which
 * the time of the last restore goes too, so neither a copy of the store nor a restored site knows
 * the claim. The event that ends a claim keeps a receipt: that digest, and one of the answer.
 */
#pragma once

#include "monitors/subsystem/dispatch/window.h"

enum {
    REMOTE_CLAIM_SIZE = sizeof "18446744073709551615-" + 32
};

struct claimant {
    const char *user;
    const char *origin; /* for whom that user claims, or "" */
    int64_t lease;      /* microseconds */
};

/* Whether the queue offers its remote work, as far as the site and its monitor go. */
bool remote_is_offered(const struct queue *queue);

bool remote_waits_for_rate(struct route *route);

/* The id that may be claimed now, or 0. If it `is_searching`, ask again in the next turn. */
uint64_t remote_next(const struct wanted *wanted, bool *is_searching);

/* For what remote_next() gave. */
void remote_claim(struct entry *entry, const struct claimant *claimant,
                  char claim[REMOTE_CLAIM_SIZE]);

/* The id in a claim's text, or 0 if it is none. */
uint64_t remote_claimed_id(const char *claim);

enum claim_standing {
    CLAIM_OPEN,
    CLAIM_ANSWERED, /* it has ended with this same answer */
    CLAIM_ANSWERED_OTHERWISE,
    CLAIM_LAPSED,
    CLAIM_INTERRUPTED,
    CLAIM_UNKNOWN,
};

/* A NULL `answer` is giving it back. A lease that has run out lapses now. It loads `entry` again.
 */
enum claim_standing remote_check(struct entry *entry, const char *claim,
                                 const struct result *answer);

/* The rest need an open claim. A `lease` of 0 is as long as the last. */
void remote_extend(struct entry *entry, int64_t lease);
void remote_finish(struct entry *entry, const char *user, const struct result *answer);
void remote_give_back(struct entry *entry, const char *user);
void remote_interrupt(struct entry *entry);

/* The `lease` of `show`: a new object, or NULL. */
json_object *remote_describe(const struct entry *entry);

/* Takes up the stored leases at a start. */
void remote_recover(struct dispatcher *dispatcher);

/* Lets a turn's share of the leases lapse that have run out. */
void remote_step(struct dispatcher *dispatcher);
