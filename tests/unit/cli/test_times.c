/* The times that users type, and those that they are shown. */
#include <stdlib.h>
#include <time.h>

#include "tests/support/unit.h"
#include "tools/display/argument.h"
#include "tools/display/format.h"
#include "txnlib/system/clock.h"

#define SUMMER "2027-07-10T11:00:00Z" /* noon in London */
#define AFTER_SETTING_BACK "2027-10-31T09:00:00Z"
#define AFTER_SETTING_FORWARD "2027-03-28T09:00:00Z"

static int64_t instant_of(const char *text)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    return g_date_time_to_unix(time) * SECOND + g_date_time_get_microsecond(time);
}

static const struct {
    enum time_use use;
    const char *now;
    const char *text;
    const char *means; /* an instant, or a part of the refusal */
} cases[] = {
    {TIME_NEXT, SUMMER, "9:00", "2027-07-11T08:00:00Z"},
    {TIME_NEXT, SUMMER, "tomorrow", "must be a time"},
    {TIME_NEXT, SUMMER, "2027-10-31 01:30", "comes twice"},
    {TIME_PAST, SUMMER, "9:00", "2027-07-10T08:00:00Z"},
    {TIME_PAST, SUMMER, "12:00", SUMMER},
    {TIME_PAST, SUMMER, "12:00:00.000001", "2027-07-09T11:00:00.000001Z"},
    {TIME_PAST, SUMMER, "Yesterday 9am", "2027-07-09T08:00:00Z"},
    {TIME_PAST, SUMMER, "today 13:00", "in the future"},
    {TIME_PAST, SUMMER, "2027-07-09", "whole day"},
    {TIME_PAST, SUMMER, "yesterday", "whole day"},
    {TIME_PAST, "2027-10-31T00:45:00Z", "2027-10-31 01:30", "2027-10-31T00:30:00Z"},
    {TIME_PAST, "2027-10-31T01:10:00Z", "01:30", "2027-10-31T00:30:00Z"},
    {TIME_PAST, AFTER_SETTING_BACK, "01:30", "2027-10-31T01:30:00Z"},
    {TIME_PAST, AFTER_SETTING_BACK, "2027-10-31 01:30", "comes twice"},
    {TIME_PAST, AFTER_SETTING_BACK, "22:00", "2027-10-30T21:00:00Z"},
    {TIME_PAST, AFTER_SETTING_FORWARD, "01:30", "is skipped"},
    {TIME_FROM, SUMMER, "2027-10-31", "2027-10-30T23:00:00Z"},
    {TIME_TO, SUMMER, "2027-10-31", "2027-10-31T23:59:59.999999Z"},
    {TIME_FROM, SUMMER, "2027-10-31 01:30", "2027-10-31T00:30:00Z"},
    {TIME_TO, SUMMER, "2027-10-31 01:30", "2027-10-31T01:30:00.999999Z"},
    {TIME_TO, SUMMER, "9:00:00.25", "2027-07-10T08:00:00.25Z"},
    {TIME_PAST, SUMMER, " Now", SUMMER},
    {TIME_FROM, SUMMER, "6 Dec 2010", "2010-12-06T00:00:00Z"},
    {TIME_TO, SUMMER, "December 6th, 2010", "2010-12-06T23:59:59.999999Z"},
    {TIME_PAST, SUMMER, "31 Dec 2026 06:39:29", "2026-12-31T06:39:29Z"},
    {TIME_PAST, SUMMER, "1.7.2027 9am Europe/Paris", "2027-07-01T07:00:00Z"},
    {TIME_NEXT, SUMMER, "20271224T18:00Z", "2027-12-24T18:00:00Z"},
    {TIME_PAST, SUMMER, "6 Dec 2010", "whole day"},
    {TIME_PAST, SUMMER, "1/3/2027 9:00", "could be"},
    {TIME_TO, SUMMER, "yesterday", "2027-07-09T22:59:59.999999Z"},
};

START_TEST(a_time_means_what_its_use_says)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier("Europe/London");
    g_autoptr(GError) error = NULL;
    int64_t instant = 0;
    bool is_read = typed_time_read("T", cases[_i].text, cases[_i].use, zone,
                                   instant_of(cases[_i].now), &instant, &error);
    ck_assert_int_eq(is_read, *cases[_i].means == '2');
    if (is_read)
        ck_assert_int_eq(instant, instant_of(cases[_i].means));
    else
        ck_assert_ptr_nonnull(strstr(error->message, cases[_i].means));
}
END_TEST

START_TEST(a_day_whose_midnight_is_skipped_has_a_start)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier("America/Sao_Paulo");
    int64_t instant = 0;
    ck_assert(
        typed_time_read("T", "2018-11-04", TIME_FROM, zone, instant_of(SUMMER), &instant, NULL));
    ck_assert_int_eq(instant, instant_of("2018-11-04T03:00:00Z"));
}
END_TEST

static const char *const changes[][2] = {
    {"Europe/London", "2027-10-31T01:00:00Z"},
    {"Europe/London", "2027-03-28T01:00:00Z"},
    {"America/St_Johns", "2027-11-07T04:30:00Z"},
    {"Australia/Lord_Howe", "2027-04-03T15:00:00Z"},
};

START_TEST(what_is_printed_as_the_clocks_change_can_be_typed_back)
{
    setenv("TZ", changes[_i][0], 1);
    tzset();
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(changes[_i][0]);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int64_t change = instant_of(changes[_i][1]);
    for (int i = 0; i < 200; i++) {
        int64_t time = change + g_rand_int_range(random, -7200000, 7200000) * MILLISECOND + i;
        g_autoptr(json_object) object = json_object_new_object();
        member_add_time(object, "at", time);
        g_autofree char *shown = format_time(object, "at");
        int64_t read = 0;
        ck_assert(typed_time_read("T", shown, TIME_PAST, zone, change + DAY, &read, NULL));
        ck_assert_int_eq(read, time - time % SECOND);
        ck_assert(typed_time_read("T", member_text(object, "at"), TIME_PAST, zone, change + DAY,
                                  &read, NULL));
        ck_assert_int_eq(read, time);
    }
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_time_means_what_its_use_says, 0, G_N_ELEMENTS(cases));
    tcase_add_test(tests, a_day_whose_midnight_is_skipped_has_a_start);
    tcase_add_loop_test(tests, what_is_printed_as_the_clocks_change_can_be_typed_back, 0,
                        G_N_ELEMENTS(changes));
}
