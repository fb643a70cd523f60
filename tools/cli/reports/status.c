/* txnmon status and metrics: how the site stands, for an operator and for Prometheus. */
#include "tools/cli/common/invocation.h"
#include "tools/display/business_date.h"
#include "tools/display/job_report.h"
#include "tools/display/monitor_report.h"
#include "tools/display/output.h"
#include "tools/display/role_report.h"
#include "tools/display/table.h"
#include "tools/operations/subsystem.h"

static void add_rows(struct table *table, json_object *status, const char *list)
{
    FOR_EACH_ITEM (queue, member_array(status, list)) {
        const char *name = member_text(queue, "name");
        table_add(table, name ? name : "(none)");
        table_add(table, role_report_status(status, queue));
        table_add(table, format_queue_name(queue));
        table_add_members(table, queue, "waiting", "running", "done", "failed", "held", "in_doubt",
                          "description", NULL);
    }
}

static void print_warnings(json_object *queues)
{
    FOR_EACH_ITEM (queue, queues) {
        g_auto(GStrv) warnings = format_queue_warnings(queue);
        for (char **warning = warnings; *warning; warning++)
            output_line("%s", *warning);
    }
}

static void print_workers(json_object *monitors)
{
    static const char *const headings[] = {">WORKER", "MONITOR",   "PROGRAM", "STATE",
                                           ">DONE",   "LAST USED", NULL};
    g_autoptr(Table) table = NULL;
    FOR_EACH_ITEM (monitor, monitors) {
        FOR_EACH_ITEM (worker, member_array(monitor, "workers")) {
            table = table ? table : table_new(stdout, headings);
            table_add_members(table, worker, "pid", NULL);
            table_add(table, member_text(monitor, "name"));
            table_add_members(table, worker, "program", "state", "done", NULL);
            table_take(table, format_time(worker, "last_used_at"));
        }
    }
    if (table) {
        putchar('\n');
        table_print(table);
    }
}

static void print_flows(json_object *flows)
{
    static const char *const headings[] = {"FLOW",  ">WAITING",    ">DONE", ">FAILED",
                                           ">HELD", "DESCRIPTION", NULL};
    if (member_length(flows) == 0)
        return;
    putchar('\n');
    g_autoptr(Table) table = table_new(stdout, headings);
    FOR_EACH_ITEM (flow, flows)
        table_add_members(table, flow, "name", "waiting", "done", "failed", "held", "description",
                          NULL);
    table_print(table);
}

static void print_links(json_object *services)
{
    static const char *const headings[] = {"CONNECTION", "STATE",     ">REQUESTS",  ">OUTSTANDING",
                                           ">QUIET FOR", ">BYTES IN", ">BYTES OUT", NULL};
    g_autoptr(Table) table = NULL;
    FOR_EACH_ITEM (service, services) {
        json_object *link = member_object(service, "link");
        if (!link)
            continue;
        if (!table) {
            putchar('\n');
            table = table_new(stdout, headings);
        }
        g_autofree char *age = format_age(member_time(link, "last_traffic_at"));
        table_add(table, member_text(service, "name"));
        table_add(table, member_text(link, "state"));
        table_add_count(table, member_count(link, "requests"));
        table_add_count(table, member_count(link, "outstanding"));
        table_add(table, age);
        table_add_members(table, link, "bytes_in", "bytes_out", NULL);
    }
    if (table)
        table_print(table);
}

static void print_services(json_object *status)
{
    static const char *const headings[] = {"SERVICE", "STATUS", ">PID", "DESCRIPTION", NULL};
    json_object *services = member_array(status, "services");
    if (member_length(services) == 0)
        return;
    putchar('\n');
    g_autoptr(Table) table = table_new(stdout, headings);
    FOR_EACH_ITEM (service, services) {
        table_add(table, member_text(service, "name"));
        table_add(table, role_report_status(status, service));
        table_add(table, json_object_get_string(json_object_object_get(service, "pid")));
        table_add(table, member_text(service, "description"));
    }
    table_print(table);
    print_links(services);
    print_warnings(services);
}

static void print_role(void *context G_GNUC_UNUSED, enum role_line kind G_GNUC_UNUSED,
                       const char *text)
{
    output_line("%s", text);
}

static void print_text(json_object *status)
{
    static const char *const headings[] = {"MONITOR",   "STATUS",      "QUEUE/FILE", ">WAITING",
                                           ">RUNNING",  ">DONE",       ">FAILED",    ">HELD",
                                           ">IN DOUBT", "DESCRIPTION", NULL};
    g_autofree char *pid = subsystem_says(status, "subsystem", "stopped")
                               ? g_strdup("")
                               : g_strdup_printf(" (pid %" PRIu64 ")", member_count(status, "pid"));
    output_line("The subsystem of %s is %s%s.", member_text(status, "site"),
                member_text(status, "subsystem"), pid);
    role_report(status, print_role, NULL);
    g_autofree char *full_disk = format_full_disk(status);
    if (full_disk)
        output_line("%s", full_disk);
    putchar('\n');
    g_autoptr(Table) table = table_new(stdout, headings);
    add_rows(table, status, "monitors");
    add_rows(table, status, "unattended");
    table_print(table);
    print_warnings(member_array(status, "monitors"));
    print_warnings(member_array(status, "unattended"));
    const char *end_of_day = member_text(member_object(status, "end_of_day"), "message");
    if (end_of_day)
        output_line("%c%s.", g_ascii_toupper(*end_of_day), end_of_day + 1);
    print_workers(member_array(status, "monitors"));
    print_flows(member_array(status, "flows"));
    print_services(status);
    if (member_length(member_array(status, "jobs")) > 0) {
        putchar('\n');
        job_report_print_all(member_array(status, "jobs"));
    }
    g_autofree char *journal = format_journal(status);
    output_line("%s", journal);
    g_autofree char *date = business_date_sentence(status);
    output_line("%s", date);
    g_autofree char *backed_up = format_time(status, "backup_on_another_disk_at");
    if (member_time(status, "backup_on_another_disk_at"))
        output_line("The last backup on another disk was made at %s.", backed_up);
    else
        output_line("No backup is on another disk than the store's.");
    output_warnings(status);
}

static bool status_run(struct invocation *invocation, GError **error)
{
    if (!invocation_parse(invocation, NULL, 0, 0, error) ||
        !invocation_connection(invocation, error))
        return false;
    g_autoptr(json_object) status = connection_ask_for(invocation->connection, "status", error);
    if (!status)
        return false;
    if (invocation->json)
        monitor_report_print_status(status);
    else
        print_text(status);
    return true;
}

const struct command status_command = {
    .name = "status",
    .usage = "",
    .summary = "Show the monitors and their counts",
    .details = "Blocked and delayed transactions count as waiting.",
    .example = "  txnmon status\n"
               "  txnmon status --json | jq '.monitors[] | {name, waiting}'",
    .reports = true,
    .run = status_run,
};

static bool metrics_run(struct invocation *invocation, GError **error)
{
    if (!invocation_parse(invocation, NULL, 0, 0, error) ||
        !invocation_connection(invocation, error))
        return false;
    g_autoptr(json_object) reply = connection_ask_for(invocation->connection, "metrics", error);
    if (!reply)
        return false;
    fputs(member_text(reply, "text"), stdout);
    return true;
}

const struct command metrics_command = {
    .name = "metrics",
    .usage = "",
    .summary = "Print counts and timings in the Prometheus text format",
    .details = "The setting metrics_file keeps the same text in a file, for the node exporter.",
    .example = "  txnmon metrics | grep oldest_waiting",
    .run = metrics_run,
};
