#include "tools/display/business_date.h"

#include "refdata/settings/typed_date.h"
#include "txnlib/system/clock.h"

/* NULL unless it is one of the words. The caller frees it. */
static char *read_word(const char *text)
{
    static const char *const words[] = {"yesterday", "today", "tomorrow"};
    for (int i = 0; i < (int)G_N_ELEMENTS(words); i++) {
        if (g_str_equal(text, words[i])) {
            g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(clock_wall() / SECOND);
            g_autoptr(GDateTime) then = g_date_time_add_days(now, i - 1);
            return g_date_time_format(then, "%F");
        }
    }
    return g_str_equal(text, "last") ? g_strdup(text) : NULL;
}

bool business_date_add(json_object *request, const char *what, const char *typed, GError **error)
{
    if (!typed)
        return true;
    g_autofree char *text = g_strstrip(g_ascii_strdown(typed, -1));
    g_autofree char *date = read_word(text);
    if (!date && !typed_date_read(what, typed, &date, error))
        return false;
    if (!date)
        return failure_set(error, FAILURE_INVALID,
                           "%s must be a date such as 2027-03-01 or \"1 Mar 2027\", or yesterday, "
                           "today or last, not \"%s\"",
                           what, typed);
    member_add_text(request, "business_date", date);
    return true;
}

char *business_date_sentence(json_object *status)
{
    bool is_held = g_strcmp0(member_text(status, "business_date_advances"), "end_of_day") == 0;
    return g_strdup_printf("The business date is %s, until %s.",
                           member_text(status, "business_date"),
                           is_held ? "the end of day" : "midnight");
}
