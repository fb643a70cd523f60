/* Opens a replicated site's store as its role and database allow: leading, following or alone. */
#pragma once

#include "monitors/subsystem/replication/replication.h"

/*
 * Before the store is opened: refuses reference data that has lost or renamed the setting, unless
 * an operator has vouched. `vouching` is NULL, or says who does so now and why.
 */
bool opening_check(const struct site *site, const char *vouching, GError **error);

/* Adds the way out to the error of a store or a journal that cannot be opened. */
void opening_advise_seeding(GError *error);

/*
 * Completes the site's store, which store_start_behind() has made. It is for a site that has the
 * setting or the file SITE_ROLE, and gives NULL to one that has given the setting up.
 */
bool opening_complete(struct site *site, bool follows_loss, bool is_started,
                      struct replication **replication, GError **error);
