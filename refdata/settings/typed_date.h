/* The ways of writing a date, which are the same for every option. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The domain of a mistake in a date or a time. */
#define TYPED_DATE_ERROR g_quark_from_static_string("txnmon-typed-date")

/*
 * Sets `*date` to YYYY-MM-DD, which the caller frees, or to NULL if the text is no date. It fails
 * only for one that could be two dates. `what` names the option.
 */
bool typed_date_read(const char *what, const char *typed, char **date, GError **error);
