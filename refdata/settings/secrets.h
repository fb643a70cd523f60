/* The passwords in a connector's settings, and keeping them out of what people read. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Adds to `*secrets`, which may be NULL, those in a URL, a connection string or a NAME=value.
 * A library that misreads one may quote a part, so the parts count too.
 */
void secrets_find(GStrv *secrets, const char *text);

/*
 * A copy of any text of the reference data, without those, and without the value of a variable or
 * an option whose name suggests one. It errs towards removing. The caller frees it.
 */
char *secrets_remove(const char *text);

/* Whether a command's argument is such an option, with its value in the next. */
bool secrets_follow(const char *argument);

/* Replaces each with "***". */
void secrets_hide(GStrv secrets, GString *text);

/* Whether `text` ends with the beginning of one, so that to cut it there would show that. */
bool secrets_straddle(GStrv secrets, const GString *text);
