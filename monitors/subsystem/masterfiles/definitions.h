/* The definitions in force. They are the store's, whatever refdata.cfg says now. */
#pragma once

#include "monitors/subsystem/base/site.h"
#include "refdata/files/definition.h"

/* Reads them from the store. Close them whether or not that works. */
bool definitions_open(struct site *site, GError **error);
void definitions_reread(struct site *site); /* from a following store. Damage panics */
void definitions_close(struct site *site);

/* A new array that borrows them, in the order of their names. */
GPtrArray *definitions_all(const struct site *site);

/*
 * That of a typed file, or of the file under a logical file; NULL for a text file. The name is in
 * upper case. It lasts until the next definitions_put().
 */
const struct definition *definitions_find(const struct site *site, const char *name);

/*
 * Stores a copy, or for NULL makes it a text file, and raises `site->definitions_version`. Unless
 * the site is starting, the caller has locked the whole file.
 */
void definitions_put(struct site *site, const char *file, const struct definition *definition);
