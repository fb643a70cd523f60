/* Who may get in, and what the site's folders allow them. */
#pragma once

#include <sys/types.h>

#include "refdata/settings/refdata.h"

/* Each may do all that the one before it may, but for submitting: see access_may_submit(). */
enum role {
    ROLE_NONE,
    ROLE_SUBMITTER, /* follows their own transactions */
    ROLE_READER,    /* sees all transactions and master files */
    ROLE_OPERATOR,
    ROLE_OWNER, /* the user that the subsystem runs as, and root */
};

/* The process at the other end of a socket, as the kernel gives it. */
struct peer {
    pid_t pid;
    uid_t uid;
    bool is_owner;  /* see ROLE_OWNER */
    GArray *groups; /* of gid_t */
};

bool access_identify(int socket, struct peer *peer);
enum role access_role(const struct peer *peer, const struct refdata *refdata);

/* A reader may only as a member of the submit_group too. */
bool access_may_submit(const struct peer *peer, const struct refdata *refdata);

/* Operators, and the claim_group of the type's program. That group has at least ROLE_SUBMITTER. */
bool access_may_claim(const struct peer *peer, const struct refdata *refdata, const char *type);

/* Makes the site's working folders, and opens them to its groups. It is in the site. */
bool access_prepare_folders(const struct refdata *refdata, GError **error);

/* As root, refuses a site whose files another user could change. */
bool access_check_site(const struct refdata *refdata, GError **error);
