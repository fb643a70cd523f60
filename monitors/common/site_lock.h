/* One subsystem to a site: taking the site's lock, and ending what the last one left running. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* It lasts until this process exits. */
struct site_lock {
    int file;       /* 0 to begin with, unless the process had the lock before an exec */
    char *identity; /* of the site, unique on this host; the caller's to free */
};

enum site_lock_result {
    SITE_LOCK_TAKEN,
    SITE_LOCK_OCCUPIED, /* `error` names the process that has it */
    SITE_LOCK_FAILED,
};

/* With `replace`, a subsystem that was started on demand is asked to leave, and waited for. */
enum site_lock_result site_lock_take(struct site_lock *lock, const char *path, bool replace,
                                     GError **error);

/* Whether the site has been removed since. */
bool site_lock_is_removed(const struct site_lock *lock);

/* Blocks until no other process of the site runs. */
void site_lock_end_leftovers(const struct site_lock *lock);
