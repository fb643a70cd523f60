#include "refdata/settings/typed_time.h"

#include <string.h>

#include "refdata/settings/cron.h"
#include "refdata/settings/typed_date.h"
#include "txnlib/model/text.h"
#include "txnlib/system/clock.h"

#define LONGEST_DATE 40

static const char PATTERN[] =
    "^\\s*(?=\\S)(?:(?<year>[0-9]{4})-(?<month>[0-9]{1,2})-(?<day>[0-9]{1,2})(?:T(?=[0-9])|\\s+|$)"
    "|(?<word>yesterday|today|tomorrow)(?:\\s+|$))?"
    "(?:(?<hour>[0-9]{1,2})(?=:|\\s*[ap]m)"
    "(?::(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]{1,9}))?)?)?"
    "\\s*(?<half>[ap]m\\b)?"
    "\\s*(?:(?<offset>Z|[-+][0-9]{2}(?::?[0-5][0-9])?)|(?<=\\s)(?<zone>[A-Z][-+/\\w]*))?)?\\s*$";

G_GNUC_PRINTF(2, 3) static bool refuse(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(TYPED_DATE_ERROR, 0, format, arguments));
    va_end(arguments);
    return false;
}

/* Empty if it is absent. The caller frees it. */
static char *part(const GMatchInfo *match, const char *name)
{
    char *text = g_match_info_fetch_named(match, name);
    return text ? text : g_strdup("");
}

/* -1 if it is absent. */
static int number(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = part(match, name);
    return *text ? (int)g_ascii_strtoll(text, NULL, 10) : -1;
}

/* Microseconds since midnight; or -1 if no clock shows it. */
static int64_t time_of_day(const GMatchInfo *match)
{
    g_autofree char *half = part(match, "half");
    g_autofree char *digits = part(match, "fraction");
    g_autofree char *fraction = g_strconcat(digits, "000000", NULL);
    fraction[6] = '\0';
    int64_t hour = MAX(number(match, "hour"), 0);
    int64_t minute = MAX(number(match, "minute"), 0);
    int64_t second = MAX(number(match, "second"), 0);
    if (hour > 23 || minute > 59 || second > 59 || (*half && (hour < 1 || hour > 12)))
        return -1;
    if (*half)
        hour = hour % 12 + (g_ascii_tolower(*half) == 'p' ? 12 : 0);
    return ((hour * 60 + minute) * 60 + second) * SECOND + g_ascii_strtoll(fraction, NULL, 10);
}

static int64_t offset_at(GTimeZone *zone, int64_t instant)
{
    int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, instant / SECOND);
    return g_time_zone_get_offset(zone, interval) * SECOND;
}

/* When a zone's clocks show a time. The two differ only if a change repeats it, or skips it. */
struct showing {
    int64_t first;
    int64_t last;
    bool is_skipped;
};

/* `local` is what the clocks show, read as if it were UTC. */
static struct showing showing_of(GTimeZone *zone, int64_t local)
{
    /* It is in the offset from before a change of the clocks, the one after, both or neither. */
    int64_t early = local - offset_at(zone, local - DAY);
    int64_t late = local - offset_at(zone, local + DAY);
    bool is_early = early + offset_at(zone, early) == local;
    bool is_late = late + offset_at(zone, late) == local;
    if (is_early != is_late)
        early = late = is_early ? early : late;
    return (struct showing){MIN(early, late), MAX(early, late), !is_early && !is_late};
}

static int64_t start_of_day(GTimeZone *zone, int64_t midnight)
{
    struct showing showing = showing_of(zone, midnight);
    return showing.is_skipped ? showing.last : showing.first;
}

/* What the zone's clocks are to show, read as if it were UTC; or -1. */
static int64_t local_time(const GMatchInfo *match, enum time_use use, GTimeZone *zone, int64_t now)
{
    int64_t time = time_of_day(match);
    if (time < 0)
        return -1;
    if (number(match, "year") >= 0) {
        g_autoptr(GDateTime) date = g_date_time_new_utc(
            number(match, "year"), number(match, "month"), number(match, "day"), 0, 0, 0);
        bool is_known = date && number(match, "year") > 1970 && number(match, "year") < 2999;
        return is_known ? g_date_time_to_unix(date) * SECOND + time : -1;
    }
    g_autofree char *word = part(match, "word");
    int64_t shown = now + offset_at(zone, now);
    int64_t today = shown / DAY * DAY + time;
    if (*word)
        return today + DAY * (text_same_name(word, "tomorrow") - text_same_name(word, "yesterday"));
    if (use == TIME_NEXT)
        return today <= shown ? today + DAY : today;
    return showing_of(zone, today).first > now ? today - DAY : today;
}

static GTimeZone *zone_of(const GMatchInfo *match, GTimeZone *usual)
{
    g_autofree char *offset = part(match, "offset");
    g_autofree char *name = part(match, "zone");
    if (g_ascii_toupper(*offset) == 'Z' || g_ascii_strcasecmp(name, "UTC") == 0)
        return g_time_zone_new_utc();
    if (*offset)
        return g_time_zone_new_identifier(offset);
    return *name ? cron_zone(name, NULL) : g_time_zone_ref(usual);
}

static bool has(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = part(match, name);
    return *text;
}

/* The instant that is meant; or -1 if that cannot be told. */
static int64_t choose(const GMatchInfo *match, enum time_use use, struct showing showing,
                      int64_t now)
{
    if (showing.is_skipped)
        return -1;
    if (use == TIME_TO)
        return showing.last + (has(match, "fraction") ? 0 : SECOND - 1);
    if (use == TIME_FROM || showing.first == showing.last ||
        (use == TIME_PAST && showing.last > now))
        return showing.first;
    return use == TIME_PAST && !has(match, "year") && !has(match, "word") ? showing.last : -1;
}

/* The text, with any date that begins it spelled as PATTERN wants. The caller frees it. */
static char *respell_date(const char *what, const char *text, GError **error)
{
    for (size_t end = 1; end <= LONGEST_DATE && text[end - 1]; end++) {
        if (!g_ascii_isdigit(text[end - 1]) || !strchr(" \tTt", text[end]))
            continue;
        g_autofree char *start = g_strndup(text, end);
        g_autofree char *date = NULL;
        if (!typed_date_read(what, start, &date, error))
            return NULL;
        if (date)
            return g_strconcat(date, text + end, NULL);
    }
    return g_strdup(text);
}

bool typed_time_read(const char *what, const char *text, enum time_use use, GTimeZone *zone,
                     int64_t now, int64_t *instant, GError **error)
{
    g_autofree char *spelled = respell_date(what, text, error);
    if (!spelled)
        return false;
    if (g_ascii_strcasecmp(g_strstrip(spelled), "now") == 0) {
        *instant = now;
        return true;
    }
    g_autoptr(GRegex) pattern = g_regex_new(PATTERN, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, spelled, 0, &match) ||
        (use == TIME_NEXT && has(match, "word") && !has(match, "hour")))
        return refuse(error,
                      "%s must be a time such as 22:00, \"2027-03-28 06:30\" or "
                      "2027-03-28T06:30:00Z, not \"%s\"",
                      what, text);
    g_autoptr(GTimeZone) meant = zone_of(match, zone);
    if (!meant)
        return refuse(error,
                      "%s \"%s\" has an unknown time zone; give one such as Europe/London or "
                      "+01:00",
                      what, text);
    int64_t local = local_time(match, use, meant, now);
    if (local < 0)
        return refuse(error, "%s \"%s\" is no date or time from 1971 to 2998", what, text);
    if (!has(match, "hour") && use == TIME_PAST)
        return refuse(error, "%s \"%s\" is a whole day; add the time of day, as in \"%s 18:00\"",
                      what, text, text);
    if (!has(match, "hour") && use != TIME_NEXT) {
        *instant =
            use == TIME_TO ? start_of_day(meant, local + DAY) - 1 : start_of_day(meant, local);
        return true;
    }
    struct showing showing = showing_of(meant, local);
    if (use == TIME_PAST && showing.first > now) {
        g_autofree char *present = cron_format(meant, now);
        return refuse(error, "%s \"%s\" is in the future; it is now %s", what, text, present);
    }
    *instant = choose(match, use, showing, now);
    if (*instant >= 0)
        return true;
    g_autofree char *first = cron_format(meant, showing.first);
    g_autofree char *second = cron_format(meant, showing.last);
    return refuse(error, "%s \"%s\" %s when the clocks change; give %s or %s", what, text,
                  showing.is_skipped ? "is skipped" : "comes twice", first, second);
}
