/* The ways of writing a time, in an option or a setting. `what` names that in an error. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* What a time is for. A time of day alone is the latest past one, unless it is TIME_NEXT. */
enum time_use {
    TIME_NEXT, /* a time of day alone is the next such, and a date alone is its midnight */
    TIME_PAST, /* a future time and a date alone are refused */
    TIME_FROM, /* the first instant that it can mean */
    TIME_TO,   /* the last: the end of its second or, for a date alone, of that day */
};

/*
 * "now"; or a date, a time or both, and perhaps an offset or a zone's name; otherwise it is in
 * `zone`. One that the zone's clocks skip is refused, and so is one that they repeat, unless its
 * use tells which is meant. Instants are microseconds since 1970.
 */
bool typed_time_read(const char *what, const char *text, enum time_use use, GTimeZone *zone,
                     int64_t now, int64_t *instant, GError **error);
