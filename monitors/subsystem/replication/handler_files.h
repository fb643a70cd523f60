/* Digests of the modules, executables and scripts that the reference data names. */
#pragma once

#include "refdata/settings/refdata.h"

struct handler_files *handler_files_new(void);
void handler_files_free(struct handler_files *files);

/* Begins a pass over those of `refdata`, in place of any under way. It keeps no pointer to that. */
void handler_files_begin(struct handler_files *files, const struct refdata *refdata,
                         const char *site);

/*
 * Adds to `digests` until `deadline`, by clock_steady(). True once the pass is over. A file is read
 * only if its size, times or inode are not those of the last pass.
 */
bool handler_files_step(struct handler_files *files, json_object *digests, int64_t deadline);
