/* One monitor with its workers, or one line or bridge with its connection and its traffic. */
#include <inttypes.h>

#include "tools/display/format.h"
#include "tools/menu/panels/panels.h"
#include "tools/menu/panels/work.h"
#include "tools/operations/subsystem.h"

static void add_worker(struct sheet *sheet, json_object *worker)
{
    work_row(sheet, worker, "pid");
    sheet_add(sheet, member_text(worker, "state"));
    if (subsystem_says(worker, "state", "running"))
        sheet_tone(sheet, TONE_GOOD);
    sheet_add(sheet, member_text(worker, "program"));
    sheet_add(sheet, member_flag(worker, "dedicated") ? "Y" : "N");
    sheet_add_count(sheet, member_count(worker, "done"));
    sheet_add(sheet, json_object_get_string(json_object_object_get(worker, "id")));
    sheet_take(sheet, format_age(member_time(worker, "last_used_at")));
}

static bool fetch_monitor(const struct inquiry *inquiry, struct sheet *sheet, GError **error)
{
    g_autoptr(json_object) monitor = work_find_queue(inquiry, error);
    if (!monitor)
        return false;
    const char *description = member_text(monitor, "description");
    json_object *workers = member_array(monitor, "workers");
    g_autofree char *left = format_left(monitor);
    if (!member_text(monitor, "name")) {
        sheet_heading(sheet, TONE_WARNING, "%s has no monitor.", format_queue_name(monitor));
    } else {
        sheet_heading(sheet, TONE_STRONG, "%s%s%s", member_text(monitor, "name"),
                      *description ? ": " : "", description);
        sheet_heading(sheet, TONE_PLAIN, "Status: %s   %s: %s   Workers: %zu of at most %" PRIu64,
                      member_text(monitor, "status"),
                      member_text(monitor, "file") ? "File" : "Queue", format_queue_name(monitor),
                      member_length(workers), member_count(monitor, "max_workers"));
    }
    sheet_heading(sheet, TONE_PLAIN, "Done: %" PRIu64 "   Rejected: %" PRIu64 "   Left: %s",
                  member_count(monitor, "done"), member_count(monitor, "rejected"), left);
    work_add_warnings(sheet, monitor);
    FOR_EACH_ITEM (worker, workers) {
        g_autofree char *progress = format_progress(worker);
        if (progress)
            sheet_heading(sheet, TONE_PLAIN, "Transaction %" PRIu64 ": %s",
                          member_count(worker, "id"), progress);
    }
    FOR_EACH_ITEM (worker, workers)
        add_worker(sheet, worker);
    return true;
}

const struct panel monitor_panel = {
    .title = "DISPLAY MONITOR",
    .columns = (const struct column[]){{.heading = ">Process"},
                                       {.heading = "State"},
                                       {.heading = "Program", .least = 10},
                                       {.heading = "Held open"},
                                       {.heading = ">Done"},
                                       {.heading = ">Transaction"},
                                       {.heading = ">Last used"},
                                       {0}},
    .options =
        (const struct panel_option[]){
            {'5', .label = "Display transaction", .opens = &transaction_panel},
            {0},
        },
    .keys =
        (const struct panel_option[]){
            {'f', 6, "Failed", .opens = &failed_panel},
            {'w', 7, "Queue", .opens = &queue_panel},
            {'l', 9, "Log", .opens = &log_panel},
            {0},
        },
    .empty = "No worker is running. A started monitor starts one when there is work.",
    .help = "Each row is a worker: a process that has one program open.\n"
            "Held open is Y for a dedicated program, which stays open between transactions.\n"
            "Done counts the transactions of that worker, and Transaction is the one in hand.\n"
            "Last used is the time since it last had one.",
    .fetch = fetch_monitor,
};

static void add_count(struct sheet *sheet, const char *label, json_object *object, const char *name)
{
    sheet_field(sheet, label, json_object_get_string(json_object_object_get(object, name)));
}

static void add_service(struct sheet *sheet, json_object *service)
{
    json_object *link = member_object(service, "link");
    const char *description = member_text(service, "description");
    g_autofree char *age = format_age(member_time(link, "last_traffic_at"));
    sheet_heading(sheet, TONE_STRONG, "%s%s%s", member_text(service, "name"),
                  *description ? ": " : "", description);
    work_add_warnings(sheet, service);
    sheet_field(sheet, "Status", member_text(service, "status"));
    sheet_field(sheet, "State", member_text(link, "state"));
    add_count(sheet, "Requests", link, "requests");
    add_count(sheet, "Outstanding", link, "outstanding");
    sheet_field(sheet, "Quiet for", age);
    add_count(sheet, "Bytes in", link, "bytes_in");
    add_count(sheet, "Bytes out", link, "bytes_out");
    add_count(sheet, "Cursor", service, "cursor");
    sheet_set_traffic(sheet, "B in", member_count(link, "bytes_in"), "B out",
                      member_count(link, "bytes_out"));
}

static bool fetch_link(const struct inquiry *inquiry, struct sheet *sheet, GError **error)
{
    const char *name = member_text(inquiry->subject, "name");
    g_autoptr(json_object) status = connection_ask_for(inquiry->connection, "status", error);
    if (!status)
        return false;
    json_object *service = subsystem_find(member_array(status, "services"), name);
    if (!service)
        return failure_set(error, FAILURE_REFUSED, "%s is no longer in the reference data", name);
    add_service(sheet, service);
    return true;
}

const struct panel link_panel = {
    .title = "DISPLAY CONNECTION",
    .keys = (const struct panel_option[]){{'l', 9, "Log", .opens = &log_panel}, {0}},
    .help = "The counts are those of its present process, or its last.\n"
            "Outstanding requests are received and not yet answered.\n"
            "Quiet for is the time since its last traffic.\n"
            "Cursor is the last completion that it has dealt with. Later ones are not purged.\n"
            "The graph has the bytes that come in above the line, and those that go out below.",
    .fetch = fetch_link,
};
