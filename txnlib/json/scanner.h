/*
 * Reads one line of users' JSON from left to right, and gives each plain value as text.
 *
 * json-c cannot serve. It hides duplicate members, by keeping only the last of two with one name;
 * it rewrites numbers, turning -0 into 0 and clamping long integers; and it cuts a name at \u0000.
 *
 * Any bytes are safe, and nothing recurses, so the caller's own steps limit the depth. The first
 * fault stands, and every later call then finds nothing. UTF-8 is not checked.
 */
#pragma once

#include <glib.h>

#include "txnlib/model/bytes.h"

/* A zeroed scanner is ready for scanner_begin(). It keeps its memory from line to line. */
struct scanner {
    bool passes_half_pairs; /* half a surrogate pair is no fault, but bytes that are not UTF-8 */
    char *fault;            /* NULL, or the cause; it may quote the line as it is */
    struct bytes before_fault;

    const char *start;
    const char *at;
    const char *end;
    bool at_first;      /* no member or element has followed the last bracket */
    const char *name;   /* of the last member */
    struct buffer text; /* all that is returned, which lasts until the next line */
};

/* False if there is no memory for the line's text, which is also a fault. */
bool scanner_begin(struct scanner *scanner, struct bytes line);
void scanner_release(struct scanner *scanner);

/* Sets a fault at the present place. */
void scanner_refuse(struct scanner *scanner, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Passes `word` if it comes next. */
bool scanner_take(struct scanner *scanner, const char *word);

/* Passes the "{" or "[" that must come next, as the start of `what`. */
void scanner_enter(struct scanner *scanner, const char *bracket, const char *what);

/* Each moves to the next value, or past the closing bracket. A member gives its name, or NULL. */
const char *scanner_next_member(struct scanner *scanner);
bool scanner_next_element(struct scanner *scanner);

/* A member's string, or its number or flag as it is spelled. NULL for null. */
char *scanner_value(struct scanner *scanner);

/* Whether only white space is left. */
bool scanner_at_end(struct scanner *scanner);

/* Refuses a line that has more on it. */
void scanner_finish(struct scanner *scanner);

/* A value as a number of seconds from 0 to LIMIT_DELAY, rounded up to microseconds; or else -1. */
int64_t scanner_seconds(const char *value);
