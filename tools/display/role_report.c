#include "tools/display/role_report.h"

#include "tools/display/format.h"
#include "tools/operations/subsystem.h"
#include "txnlib/system/clock.h"

struct listener {
    void (*say)(void *context, enum role_line kind, const char *text);
    void *context;
};

G_GNUC_PRINTF(3, 4)
static void tell(const struct listener *listener, enum role_line kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    *text = g_ascii_toupper(*text);
    listener->say(listener->context, kind, text);
}

static double lag_of(json_object *object)
{
    return (double)member_seconds(object, "lag_seconds") / SECOND;
}

static void tell_standby(const struct listener *listener, json_object *standby)
{
    const char *name = member_text(standby, "name");
    bool differs = member_length(member_array(standby, "differences")) > 0;
    g_autofree char *age = format_age(clock_wall() - member_seconds(standby, "silent_seconds"));
    if (subsystem_says(standby, "state", "following"))
        tell(listener, differs ? ROLE_LINE_WARNING : ROLE_LINE_PLAIN,
             "The standby %s has a lag of %.1f s%s.", name, lag_of(standby),
             differs ? ", and differs from this site" : "");
    else
        tell(listener, ROLE_LINE_WARNING, "The standby %s is %s, and was last heard %s ago.", name,
             member_text(standby, "state"), age);
}

static void tell_role(const struct listener *listener, json_object *status, json_object *report)
{
    const char *name = member_text(report, "name");
    const char *primary = member_text(report, "primary");
    if (subsystem_says(status, "role", "deposed"))
        tell(listener, ROLE_LINE_CRITICAL,
             "It is deposed: %s has taken over \"%s\". Run \"txnmon start --standby\".", primary,
             name);
    else if (subsystem_says(status, "role", "standby"))
        tell(listener, ROLE_LINE_PLAIN,
             "It is a standby of \"%s\", with a lag of %.1f s. The primary is %s.", name,
             lag_of(status), primary ? primary : "not known yet");
    else
        tell(listener, ROLE_LINE_PLAIN, "It is the primary of \"%s\", with a lag of %.1f s.", name,
             lag_of(status));
}

void role_report(json_object *status,
                 void (*say)(void *context, enum role_line kind, const char *text), void *context)
{
    const struct listener listener = {say, context};
    json_object *report = member_object(status, "replication");
    if (!report)
        return;
    tell_role(&listener, status, report);
    bool is_alone = member_flag(report, "alone");
    if (is_alone)
        tell(&listener, ROLE_LINE_WARNING, "It goes on alone, so no standby has its new work.");
    if (member_text(report, "fault"))
        tell(&listener, is_alone ? ROLE_LINE_WARNING : ROLE_LINE_CRITICAL, "%s.",
             member_text(report, "fault"));
    if (member_flag(report, "refdata_mistakes"))
        tell(&listener, ROLE_LINE_WARNING, "It cannot take over with its reference data.");
    if (member_length(member_array(report, "differences")) > 0)
        tell(&listener, ROLE_LINE_WARNING, "Its reference data or handlers are not the primary's.");
    FOR_EACH_ITEM (standby, member_array(report, "standbys"))
        tell_standby(&listener, standby);
}

const char *role_report_status(json_object *status, json_object *monitor)
{
    bool stands_by = subsystem_says(status, "role", "standby") &&
                     subsystem_says(status, "subsystem", "started") &&
                     member_text(monitor, "status");
    return stands_by ? "standby" : member_text(monitor, "status");
}
