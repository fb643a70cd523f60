/* txnmon jobs: lists the scheduled jobs and their coming times; holds, releases and runs one. */
#include "refdata/settings/job.h"
#include "tools/cli/common/invocation.h"
#include "tools/display/argument.h"
#include "tools/display/job_report.h"
#include "tools/display/output.h"
#include "txnlib/system/clock.h"

enum {
    MOST_TIMES = 100000
};

struct choice {
    gboolean hold, release, run;
    char *next, *from;
};

static bool print_times(json_object *job, const struct choice *choice, bool json, GError **error)
{
    uint64_t count = 0;
    if (!argument_number("--next", choice->next, 1, &count, error))
        return false;
    if (count > MOST_TIMES)
        return failure_set(error, FAILURE_INVALID, "--next is past its limit of %d", MOST_TIMES);
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(member_text(job, "timezone"));
    zone = zone ? zone : g_time_zone_new_local();
    struct job_settings settings = {.at = member_time(job, "at"), .zone = zone};
    int64_t time = clock_wall();
    if ((!settings.at && !cron_parse(member_text(job, "schedule"), &settings.cron, error)) ||
        (choice->from &&
         !typed_time_read("--from", choice->from, TIME_NEXT, zone, time, &time, error)))
        return false;
    while (count-- > 0 && (time = job_settings_next(&settings, time)) != CRON_NEVER) {
        g_autofree char *text = cron_format(zone, time);
        g_autoptr(json_object) line = json_object_new_object();
        member_add_text(line, "due_at", text);
        if (json)
            output_json(line);
        else
            output_line("%s", text);
    }
    return true;
}

static void print_details(json_object *job)
{
    json_object *last = member_object(job, "last");
    g_autofree char *from = format_time(job, "first_missed_at");
    g_autofree char *to = format_time(job, "last_missed_at");
    g_autofree char *problem = job_report_problem(job);
    output_heading(*member_text(job, "description") ? member_text(job, "description") : "Details");
    g_autofree char *once = format_time(job, "at");
    if (*once)
        output_line("Schedule  once, at %s", once);
    else
        output_line("Schedule  %s in %s", member_text(job, "schedule"),
                    member_text(job, "timezone"));
    output_line("User      %s", member_text(job, "user"));
    if (*from)
        output_line("Missed    %s%s%s", from, g_str_equal(from, to) ? "" : " to ",
                    g_str_equal(from, to) ? "" : to);
    if (member_text(last, "message") && !problem)
        output_line("Message   %s", member_text(last, "message"));
}

static void print_change(json_object *job, const struct choice *choice)
{
    const char *name = member_text(job, "name");
    uint64_t id = member_count(member_object(job, "last"), "id");
    g_autofree char *next = format_time(job, "next_at");
    if (choice->hold)
        output_line("%s is held.", name);
    else if (choice->release)
        output_line("%s is released, and next due at %s.", name, next);
    else if (id)
        output_line("%s is submitted as transaction %" PRIu64 ".", name, id);
    else
        output_line("%s is starting.", name);
}

static bool carry_out(struct invocation *invocation, const struct choice *choice, GError **error)
{
    const char *name = invocation->arguments[0];
    bool changes = choice->hold || choice->release || choice->run;
    g_autoptr(json_object) request = connection_request(choice->run ? "run_job"
                                                        : changes   ? "hold_job"
                                                                    : "jobs");
    member_add_flag(request, "held", choice->hold);
    if (!argument_add_text(request, "job", name, error) ||
        !invocation_connection(invocation, error))
        return false;
    g_autoptr(json_object) reply =
        (choice->run ? connection_change : connection_ask)(invocation->connection, request, error);
    if (!reply)
        return false;
    json_object *jobs = member_array(reply, "jobs");
    if (choice->next)
        return print_times(json_object_array_get_idx(jobs, 0), choice, invocation->json, error);
    if (invocation->json) {
        FOR_EACH_ITEM (job, jobs)
            output_json(job);
    } else if (changes) {
        print_change(json_object_array_get_idx(jobs, 0), choice);
    } else {
        job_report_print_all(jobs);
        if (name)
            print_details(json_object_array_get_idx(jobs, 0));
        if (member_length(jobs) > 0 && !member_flag(reply, "started"))
            output_line("No job runs until \"txnmon start\".");
    }
    return true;
}

static bool check_choice(struct invocation *invocation, const struct choice *choice, GError **error)
{
    int chosen = choice->hold + choice->release + choice->run + (choice->next != NULL);
    if (chosen > 1)
        return invocation_misuse(invocation, error,
                                 "choose one of --next, --hold, --release and --run");
    if (choice->from && !choice->next)
        return invocation_misuse(invocation, error, "--from needs --next");
    if (chosen > 0 && invocation->count == 0)
        return invocation_misuse(invocation, error, "name the job");
    return true;
}

static bool jobs_run(struct invocation *invocation, GError **error)
{
    struct choice choice = {0};
    const GOptionEntry options[] = {
        OPTION_TEXT("next", &choice.next, "N", "Print its next N due times"),
        OPTION_TEXT("from", &choice.from, "TIME", "Those after TIME, and not after now"),
        OPTION_FLAG("hold", &choice.hold, "Let its due times pass without a run"),
        OPTION_FLAG("release", &choice.release, "End the hold"),
        OPTION_FLAG("run", &choice.run, "Run it now, even if it is held"),
        G_OPTION_ENTRY_NULL,
    };
    bool succeeded = invocation_parse(invocation, options, 0, 1, error) &&
                     check_choice(invocation, &choice, error) &&
                     carry_out(invocation, &choice, error);
    invocation_free_texts(options);
    return succeeded;
}

const struct command jobs_command = {
    .name = "jobs",
    .usage = "[OPTION...] [JOB]",
    .summary = "List, hold, release or run the scheduled jobs",
    .details = "The list is in this machine's time. --next prints in the job's zone, which is\n"
               "also that of a TIME with no offset.",
    .example = "  txnmon jobs\n"
               "  txnmon jobs REPLAN --next 3 --from 2027-03-27T12:00\n"
               "  txnmon jobs REPLAN --run",
    .reports = true,
    .run = jobs_run,
};
