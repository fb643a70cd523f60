#include "monitors/subsystem/end_of_day/business_date.h"

#include "monitors/subsystem/dispatch/claim.h"
#include "refdata/settings/business_calendar.h"
#include "refdata/settings/job.h"
#include "txnlib/store/ledger/business_days.h"
#include "txnlib/store/tables/loads.h"

#define HELD_VARIABLE BUSINESS_VARIABLE_PREFIX "date_held"

/* A site that has had no end of day for so long has given them up. */
#define LONGEST_HOLD (10 * DAY)

/* Nobody asked for a change at midnight, so it may not keep callers waiting. */
#define MIDNIGHT_PATIENCE SECOND

#define SMALL_HOURS (DAY / 4)

enum {
    /* An end of day that begins at this hour or later ends today, and an earlier one yesterday. */
    EVENING = 17,
};

static GDate local_day(int64_t time)
{
    g_autoptr(GDateTime) local = g_date_time_new_from_unix_local(time / SECOND);
    GDate day = {0};
    g_date_set_dmy(&day, (GDateDay)g_date_time_get_day_of_month(local),
                   (GDateMonth)g_date_time_get_month(local),
                   (GDateYear)g_date_time_get_year(local));
    return day;
}

static GDate day_ended_at(int64_t began)
{
    g_autoptr(GDateTime) local = g_date_time_new_from_unix_local(began / SECOND);
    GDate day = local_day(began);
    g_date_subtract_days(&day, g_date_time_get_hour(local) < EVENING);
    return day;
}

/* Where an import has brought a date that is none, today. */
static GDate open_day(const struct business_date *date)
{
    GDate day;
    return business_calendar_read(business_days_date(date->site->store), &day)
               ? day
               : local_day(clock_wall());
}

static void raise_to(GDate *day, GDate least)
{
    g_date_clamp(day, &least, NULL);
}

/* From now, or from the start of that day if it is yet to come. */
static void hold(struct business_date *date, const GDate *day)
{
    const GDate today = local_day(clock_wall());
    date->held_since = clock_wall() + MAX(g_date_days_between(&today, day) - 1, 0) * DAY;
    store_set_number(date->site->store, HELD_VARIABLE, date->held_since);
}

bool business_date_is_held(const struct business_date *date)
{
    return date->held_since && clock_wall() - date->held_since < LONGEST_HOLD;
}

static uint64_t claims_out(struct dispatcher *dispatcher)
{
    uint64_t count = 0;
    struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(dispatcher, &at));) {
        claim_recall(worker);
        count += worker->claim.active && worker->claim.settled < worker->claim.count;
    }
    return count;
}

/* The pause ends by itself, should the caller go away. */
static bool may_change(struct business_date *date, int64_t patience)
{
    struct site *site = date->site;
    if (loads_are_applying(site->store)) /* a load belongs wholly to one day */
        return false;
    if (site->now >= date->dispatcher->paused_until) {
        date->patient_until = site->now + patience;
        date->dispatcher->paused_until = date->patient_until + SECOND;
    }
    site_turn_by(site, site->now + MILLISECOND);
    return claims_out(date->dispatcher) == 0 || site->now >= date->patient_until;
}

static json_object *change(struct business_date *date, const GDate *to, const char *cause,
                           const char *user, const char *reason)
{
    struct site *site = date->site;
    g_autofree char *text = business_calendar_write(to);
    g_autofree char *before = g_strdup(business_days_date(site->store));
    json_object *day = json_object_new_object();
    member_add_text(day, "business_date", text);
    member_add_text(day, "previous", *before ? before : NULL);
    member_add_text(day, "opened_by", cause);
    member_add_text(day, "user", user);
    member_add_text(day, "reason", reason);
    member_add_count(day, "still_running", claims_out(date->dispatcher));
    business_days_turn(site->store, day);
    if (reason)
        log_event(site->log, LOG_SUBSYSTEM, 0, "business date set from %s to %s by %s: %s", before,
                  text, user, reason);
    else if (*before)
        log_event(site->log, LOG_SUBSYSTEM, 0, "business day %s is closed, and %s is open", before,
                  text);
    date->has_changed = true;
    site_turn_by(site, 0);
    return day;
}

static bool plans_an_end_of_day(const struct refdata *refdata)
{
    for (guint i = 0; i < refdata->jobs->len; i++) {
        const struct job_settings *job = refdata->jobs->pdata[i];
        if (job->action && g_str_equal(job->action[0], "end-of-day"))
            return true;
    }
    return refdata->end_of_day.is_given;
}

/* Returns whether the date is as it should be. */
static bool follow_calendar(struct business_date *date)
{
    const GDate open = open_day(date);
    const GDate today = local_day(clock_wall());
    /* Its first night may come after midnight. */
    if (!date->held_since && plans_an_end_of_day(date->site->refdata))
        hold(date, &today);
    if (business_date_is_held(date) || g_date_compare(&today, &open) <= 0)
        return true;
    if (!may_change(date, MIDNIGHT_PATIENCE))
        return false;
    json_object_put(change(date, &today, "calendar", NULL, NULL));
    return true;
}

void business_date_step(struct business_date *date, bool is_night)
{
    int64_t second = clock_wall() / SECOND;
    if (second != date->checked_second &&
        (is_night || !store_may_work(date->site->store) || follow_calendar(date)))
        date->checked_second = second;
    if (date->has_changed) {
        site_commit(date->site);
        date->dispatcher->paused_until = 0;
        date->has_changed = false;
    }
}

void business_date_open(struct business_date *date, struct dispatcher *dispatcher,
                        int64_t night_began)
{
    struct store *store = dispatcher->site->store;
    *date = (struct business_date){dispatcher->site, dispatcher,
                                   .held_since = store_number(store, HELD_VARIABLE)};
    if (store_is_following(store))
        return;
    const GDate first = night_began ? day_ended_at(night_began) : local_day(clock_wall());
    if (!*business_days_date(store))
        json_object_put(change(date, &first, "start", NULL, NULL));
    business_date_step(date, night_began != 0);
}

static bool was_opened_by_calendar(struct store *store)
{
    g_autoptr(json_object) day = business_days_record(store, business_days_count(store) - 1);
    return g_strcmp0(member_text(day, "opened_by"), "calendar") == 0;
}

bool business_date_keep_open(struct business_date *date, int64_t began)
{
    const GDate night = local_day(began - SMALL_HOURS);
    const GDate open = open_day(date);
    bool is_kept =
        g_date_compare(&open, &night) > 0 &&
        (business_calendar_is_closed(date->site->refdata->end_of_day.closed_on, &night) ||
         was_opened_by_calendar(date->site->store));
    if (is_kept)
        hold(date, &open);
    return is_kept;
}

json_object *business_date_advance(struct business_date *date, int64_t began, bool another_is_due,
                                   const char *user)
{
    const struct refdata *refdata = date->site->refdata;
    if (!may_change(date, refdata->stop_grace))
        return NULL;
    GDate next = open_day(date);
    raise_to(&next, day_ended_at(began));
    g_date_add_days(&next, 1);
    if (!another_is_due)
        raise_to(&next, local_day(clock_wall()));
    business_calendar_skip_closed(refdata->end_of_day.closed_on, &next);
    hold(date, &next);
    return change(date, &next, "end_of_day", user, NULL);
}

json_object *business_date_set(struct business_date *date, const char *to, const char *user,
                               const char *reason)
{
    if (!may_change(date, date->site->refdata->stop_grace))
        return NULL;
    GDate day;
    business_calendar_read(to, &day);
    const GDate today = local_day(clock_wall());
    if (business_date_is_held(date) || g_date_compare(&day, &today) < 0)
        hold(date, &day);
    return change(date, &day, "operator", user, reason);
}

void business_date_describe(const struct business_date *date, bool is_night, json_object *reply)
{
    /* A following store has none before its first commit. */
    const GDate open = open_day(date);
    g_autofree char *text = business_calendar_write(&open);
    member_add_text(reply, "business_date", text);
    member_add_text(reply, "business_date_advances",
                    is_night || business_date_is_held(date) ? "end_of_day" : "midnight");
}
