/*
 * One connection to a NATS server. It is never mended: when it breaks, the line stops its parts,
 * frees it and opens another. Any thread may use it.
 */
#pragma once

#include <nats/nats.h>

#include "tools/connectors/line/settings.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(natsInbox, natsInbox_Destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(natsMsg, natsMsg_Destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(natsSubscription, natsSubscription_Destroy)

#define LINK_ERROR link_quark()
GQuark link_quark(void);

enum link_code {
    LINK_FAILED,
    LINK_TIMED_OUT,
    LINK_HELD,  /* another site has a partition */
    LINK_TAKEN, /* another site has the subject */
    LINK_FULL,  /* JetStream has no room */
};

/* A subject that the server denies is a fault, but for those that only the subject lock uses. */
#define LINK_CLAIM_INBOX "_INBOX.txnmon-claim-"

typedef struct link Link;

/* Blocks until it is connected, or for a few seconds for each server. It borrows `settings`. */
struct link *link_open(const struct settings *settings, GError **error);

/* Sends what is buffered, if it can. Destroy the subscriptions first. */
void link_free(struct link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_free)

natsConnection *link_connection(const struct link *link);

/* Why this thread's last call gave that status. */
const char *link_cause(natsStatus status);

/* True for NATS_OK. Else it sets `error` to "cannot WHAT: CAUSE". */
bool link_check(natsStatus status, const char *what, GError **error);

/* The same for a subscription, which a server refuses after the fact. It makes a round trip. */
bool link_confirm_subscription(struct link *link, const char *subject, natsStatus status,
                               GError **error);

/* Gives the connection up, and takes `error` as the cause unless there is one already. */
void link_break(struct link *link, GError *error);

/* For poll(): it is readable once the link is broken. */
int link_descriptor(const struct link *link);

/* False, with the cause, once the link is broken. */
bool link_holds(struct link *link, GError **error);
