#include "refdata/settings/typed_date.h"

#include "refdata/settings/business_calendar.h"

/* Each has the groups y, m and d. The last two are told apart only by which of them is a date. */
static const char *const FORMS[] = {
    "^(?<y>\\d{4})([-/.])(?<m>\\d\\d?)\\2(?<d>\\d\\d?)$",
    "^(?<y>\\d{4})(?<m>\\d\\d)(?<d>\\d\\d)$",
    "^(?<d>\\d\\d?)(st|nd|rd|th)?[- ]*(?<m>[a-z]{3,9})[-, ]*(?<y>\\d{4})$",
    "^(?<m>[a-z]{3,9}) +(?<d>\\d\\d?)(st|nd|rd|th)?[, ]+(?<y>\\d{4})$",
    "^(?<d>\\d\\d?)([-/.])(?<m>\\d\\d?)\\2(?<y>\\d{4})$",
    "^(?<m>\\d\\d?)([-/])(?<d>\\d\\d?)\\2(?<y>\\d{4})$",
};

/* A number, or a month's name. 0 for neither. */
static unsigned number_of(const GMatchInfo *match, const char *group)
{
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    g_autofree char *text = g_match_info_fetch_named(match, group);
    for (unsigned i = 0; i < G_N_ELEMENTS(months); i++)
        if (g_str_has_prefix(months[i], text))
            return i + 1;
    return (unsigned)g_ascii_strtoull(text, NULL, 10);
}

/* NULL unless the text is a date in that form. The caller frees it. */
static char *read_form(const char *form, const char *text)
{
    g_autoptr(GRegex) pattern = g_regex_new(form, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        return NULL;
    g_autofree char *date = g_strdup_printf("%04u-%02u-%02u", number_of(match, "y"),
                                            number_of(match, "m"), number_of(match, "d"));
    GDate day;
    return business_calendar_read(date, &day) ? g_steal_pointer(&date) : NULL;
}

bool typed_date_read(const char *what, const char *typed, char **date, GError **error)
{
    g_autofree char *text = g_strstrip(g_ascii_strdown(typed, -1));
    g_autofree char *found = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(FORMS); i++) {
        g_autofree char *reading = read_form(FORMS[i], text);
        if (reading && found && !g_str_equal(reading, found)) {
            g_set_error(error, TYPED_DATE_ERROR, 0,
                        "%s \"%s\" could be %s or %s; give one of those", what, typed, found,
                        reading);
            return false;
        }
        if (!found)
            found = g_steal_pointer(&reading);
    }
    *date = g_steal_pointer(&found);
    return true;
}
