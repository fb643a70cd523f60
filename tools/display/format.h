/* Turns what the subsystem reports into text for people. The caller frees each result. */
#pragma once

#include "txnlib/json/member.h"

/* As text_escape() gives it. NULL is empty. */
char *format_escaped(const char *text);

/* One line of JSON, in which all that text_escape() would change is a \u escape. */
char *format_json(json_object *object);

/* Appends UTF-8 text as a JSON string, as that would give it. */
void format_add_json_text(GString *out, const char *text);

/* How many of its first bytes are printable ASCII, which needs no escape and is a column each. */
static inline size_t format_plain_span(const char *text)
{
    size_t size = 0;
    while ((unsigned char)(text[size] - ' ') < 0x7f - ' ')
        size++;
    return size;
}

/* The columns that escaped text takes on a terminal, in any locale. */
size_t format_width(const char *text);

/* The first `characters` of UTF-8 text, with "..." if there were more. NULL is empty. */
char *format_clipped(const char *text, size_t characters);

/* Appends it in decimal, much more quickly than printf would. */
void format_add_count(GString *out, uint64_t count);

/* Appends it, in quotes if it holds a blank or a quote. */
void format_add_word(GString *out, const char *word);

/* A time or such a member, local and to the second, with its offset if it comes twice; or empty. */
char *format_instant(int64_t time);
char *format_time(json_object *object, const char *name);

/* The time since then, as "4m"; NULL for 0. */
char *format_age(int64_t time);

/* A record as NAME=VALUE pairs. A value that holds a blank or a quote is in quotes. */
char *format_record(json_object *record);

/* Its handler's `progress`, as "40 of 200 (20%): Pricing"; or NULL. Not yet escaped. */
char *format_progress(json_object *object);

/* The members of `names` that are not 0, as "3 waiting, 1 in doubt"; else `none`. */
char *format_counts(json_object *object, const char *const *names, const char *none);

/* What a monitor or a queue of `status` has not finished, or "nothing". */
char *format_left(json_object *queue);

/* An entry of its `queue_history`, as "TIME  hold by USER: REASON". */
char *format_queue_event(json_object *event);

/* From `status`, each as a sentence: why no new work is accepted, or NULL; and the journal. */
char *format_full_disk(json_object *status);
char *format_journal(json_object *status);

/* Some work's `reversed`, as "by USER at TIME, as load N: REASON"; or NULL. */
char *format_reversal(json_object *work);

/* Lends the name of such a one's message queue or transaction file. */
const char *format_queue_name(json_object *queue);

/* The ending of a regular noun that follows this number. */
static inline const char *format_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#define FORMAT_SKIP_WARNING "A skipped transaction is never run, and cannot be retried."

/* What is said of a repair or a queue. Its text is not escaped yet. */

/* Such as "Retried 2 transactions.", for an action of the `repair` operation. */
char *format_repair_totals(const char *action, uint64_t changed, uint64_t unchanged);

/* Such as "MPASY2MSGQ is already held.", from the reply to `hold_queue`. */
char *format_hold(json_object *reply, bool held);

/* A line for each thing about a monitor or a queue of `status` that needs an operator's eye. */
GStrv format_queue_warnings(json_object *queue);
