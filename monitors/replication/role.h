/* The site's file SITE_ROLE: what it is to its stream. It is outside the store, and in no backup.
 */
#pragma once

#include "monitors/replication/stream.h"

enum site_role {
    SITE_PRIMARY,
    SITE_STANDBY,
    SITE_DEPOSED,
};

struct role_file {
    bool exists;
    enum site_role role;
    char name[STREAM_TEXT_SIZE];  /* of the stream */
    char token[STREAM_TEXT_SIZE]; /* random; with the folder's inode, the site's id in the stream */
    struct participant holder;    /* as it was last seen; its place is not kept */
    bool is_replicated;           /* the database has had all that the tables have */
    char seeding[STREAM_TEXT_SIZE]; /* while its store is replaced: the name for the old one */
    bool has_handed_over;           /* and has yet to see its successor take the stream */

    /* An operator has vouched that no standby can take over. */
    bool is_alone;
    bool follows_loss;               /* it was a standby, and the store has yet to allow for that */
    char vouching[STREAM_TEXT_SIZE]; /* who and why, until the store has recorded it */
};

/* That of a site that is new to a stream, or begins afresh there. */
struct role_file role_new(enum site_role role, const char *name);

/* The id in the stream of the site in the working directory. A copy of that has another. */
void role_identify(const struct role_file *file, char id[STREAM_TEXT_SIZE]);

/* Both work in the working directory. One that is absent is no failure. */
bool role_read(struct role_file *file, GError **error);
bool role_write(struct role_file *file, GError **error);

/* Makes it a primary that goes on without its database. */
void role_vouch(struct role_file *file, const char *vouching);

const char *role_name(enum site_role role);
