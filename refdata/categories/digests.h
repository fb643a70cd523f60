/* The reference data as a standby and its primary compare it. */
#pragma once

#include <libconfig.h>

#include "refdata/settings/refdata.h"

/* Of the hexadecimal digits of a SHA-256. */
enum {
    DIGEST_LENGTH = 12
};

/*
 * A new object with a digest for each thing that `root` defines, under a name such as "program
 * IC130CLP3". No digest depends on a password, on the site's path, or on a machine's own settings.
 */
json_object *digests_make(const config_setting_t *root, const struct refdata *refdata,
                          const char *site);

/* The name of such a thing. The caller frees it. */
char *digests_name(const char *noun, const char *name);

/* A text without the site's path, a "./" at its start, or passwords. The caller frees it. */
char *digests_portable(const char *text, const char *site);
