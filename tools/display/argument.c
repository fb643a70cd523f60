#include "tools/display/argument.h"

#include <inttypes.h>

#include "refdata/settings/typed_time.h"
#include "txnlib/model/text.h"
#include "txnlib/model/transaction.h"
#include "txnlib/system/clock.h"

#define MOST_SECONDS 1e9

bool argument_number(const char *what, const char *text, uint64_t least, uint64_t *number,
                     GError **error)
{
    if (!text || g_ascii_string_to_unsigned(text, 10, least, INT64_MAX, number, NULL))
        return true;
    return failure_set(error, FAILURE_INVALID,
                       "%s must be a whole number from %" PRIu64 " to %" PRId64 ", not \"%s\"",
                       what, least, INT64_MAX, text);
}

bool argument_priority(const char *text, uint8_t *priority, GError **error)
{
    *priority = text ? priority_from_text(text) : 0;
    return !text || *priority ||
           failure_set(error, FAILURE_INVALID, "--priority must be " PRIORITY_RULE ", not \"%s\"",
                       text);
}

bool argument_seconds(const char *what, const char *text, int64_t *time, GError **error)
{
    if (!text)
        return true;
    char *end;
    double seconds = g_ascii_strtod(text, &end);
    if (end == text || *end || text[strspn(text, "0123456789.")] || seconds > MOST_SECONDS)
        return failure_set(error, FAILURE_INVALID,
                           "%s must be seconds from 0 to %.0f, such as 30 or 0.5, not \"%s\"", what,
                           MOST_SECONDS, text);
    *time = (int64_t)(seconds * SECOND);
    return true;
}

bool argument_timeout(const char *text, int64_t *timeout, GError **error)
{
    *timeout = INT64_MAX;
    return argument_seconds("--timeout", text, timeout, error);
}

bool argument_check_text(const char *what, const char *text, GError **error)
{
    return text_is_valid(text, strlen(text)) ||
           failure_set(error, FAILURE_INVALID,
                       "%s \"%s\" is not UTF-8: set your terminal to UTF-8, or use iconv", what,
                       text);
}

bool argument_add_text(json_object *request, const char *name, const char *text, GError **error)
{
    if (!text)
        return true;
    member_add_text(request, name, text);
    return argument_check_text(name, text, error);
}

static bool read_local(const char *what, const char *text, enum time_use use, int64_t *instant,
                       GError **error)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    return !text || typed_time_read(what, text, use, zone, clock_wall(), instant, error);
}

bool argument_past_time(const char *what, const char *text, int64_t *instant, GError **error)
{
    return read_local(what, text, TIME_PAST, instant, error);
}

bool argument_period(const char *from_text, const char *to_text, int64_t *from, int64_t *to,
                     GError **error)
{
    if (!read_local("--from", from_text, TIME_FROM, from, error) ||
        !read_local("--to", to_text, TIME_TO, to, error))
        return false;
    if (!from_text || !to_text || *from <= *to)
        return true;
    /* At noon, the period from 9:00 to 17:00 ends today. */
    return (read_local("--to", to_text, TIME_NEXT, to, NULL) && *from <= *to) ||
           failure_set(error, FAILURE_INVALID, "--from \"%s\" is later than --to \"%s\"", from_text,
                       to_text);
}
