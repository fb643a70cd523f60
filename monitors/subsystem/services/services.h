/* The site's services as a whole, whichever category of the reference data gave each. */
#pragma once

#include "monitors/subsystem/services/service.h"

struct services {
    struct site *site;
    GPtrArray *all; /* in the order of the reference data */
};

struct services *services_open(struct site *site);
void services_close(struct services *services);

/* Why `refdata` cannot be put in force now, or NULL. The caller frees it. */
char *services_check_reload(const struct services *services, const struct refdata *refdata);

/* Follows the subsystem's reference data. It starts and stops none of them. */
void services_apply(struct services *services);

/* It matches in any letter case, and gives NULL for none. */
struct service *services_find(const struct services *services, const char *name);

/* Whether none has, or is about to have, a process. */
bool services_are_gone(const struct services *services);

/* The one that keeps the most completions from the purge, or NULL if none keeps any. */
const struct service *services_furthest_behind(const struct services *services);

/* Their reports were held while the site `waited` for its database. */
void services_resume(struct services *services, int64_t waited);

/* Each does the same for every service as its namesake in service.h. */
void services_cancel(struct services *services, const char *asker);
void services_note_exit(struct services *services, pid_t pid, int wait_status);
void services_step(struct services *services);
