#include "monitors/subsystem/jobs/action.h"

#include <stdlib.h>
#include <unistd.h>

#include "monitors/common/variables.h"
#include "monitors/subsystem/base/child.h"
#include "monitors/subsystem/work/restored.h"
#include "refdata/settings/job_user.h"
#include "txnlib/system/installation.h"

#define CLOSING_PATIENCE (200 * MILLISECOND)

static bool is_a_stop(const struct job *job)
{
    return job->settings->action && g_str_equal(job->settings->action[0], "stop");
}

static bool has_token(char **words)
{
    for (; *words; words++)
        if (g_str_equal(*words, "--token") || g_str_has_prefix(*words, "--token="))
            return true;
    return false;
}

/* Whether a second run does no harm, even if the first had done all its work. */
static bool is_repeatable(const struct job *job)
{
    static const char *const harmless[] = {
        "backup",  "cancel", "check",  "health", "hold",   "initiate", "purge",
        "release", "reload", "reopen", "status", "verify", "wait",     NULL,
    };
    char **words = job->settings->action;
    if (!words)
        return false;
    if (g_str_equal(*words, "end-of-day")) {
        /* It would continue an unfinished one, but repeat one that is over. */
        g_autofree char *unfinished = store_variable(job->site->store, END_OF_DAY_VARIABLE);
        return unfinished != NULL;
    }
    return g_str_equal(*words, "submit") ? has_token(words) : g_strv_contains(harmless, *words);
}

/* A restore has lost the tokens that would stop a second submit, and the work that was released. */
static bool could_repeat_lost_run(const struct job *job)
{
    const char *command = *job->settings->action;
    return restored_covers(job->work, job->run.due) &&
           (!is_repeatable(job) || g_str_equal(command, "submit") ||
            g_str_equal(command, "release"));
}

static void cut_short(struct job *job)
{
    bool again = !job->settings->skips_missed && is_repeatable(job);
    job_log(job, 0, "was cut short%s", again ? ", and runs again" : "");
    job_move_run(job, again ? TXNMON_STATE_WAITING : TXNMON_STATE_FAILED, again ? 0 : clock_wall(),
                 "it was cut short, because the subsystem stopped or died");
}

void action_recover(struct job *job)
{
    if (job->run.id || job->run.state != TXNMON_STATE_RUNNING)
        return;
    g_autofree char *crashed = store_variable(job->site->store, RUNNING_VARIABLE);
    if (crashed)
        cut_short(job);
    else
        job_move_run(job, TXNMON_STATE_SKIPPED, 0, "it was running when this store was copied");
}

static GStrv arguments_of(const struct job *job)
{
    /* Without colons, it can name a file on any file system. */
    g_autofree char *time = cron_format(job->settings->zone, job->run.due);
    g_autoptr(GString) due = g_string_new(time);
    g_string_replace(due, ":", "", 0);

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    char *program = installation_path(BINDIR, "txnmon");
    g_strv_builder_add(words, program);
    free(program);
    for (char **given = job->settings->action; *given; given++) {
        g_autoptr(GString) word = g_string_new(*given);
        g_string_replace(word, JOB_DUE_MARK, due->str, 0);
        g_strv_builder_add(words, word->str);
    }
    return g_strv_builder_end(words);
}

static void start(struct job *job)
{
    const struct job_settings *settings = job->settings;
    g_auto(GStrv) arguments = arguments_of(job);
    g_auto(GStrv) as_user =
        settings->uid == geteuid() ? NULL : job_user_command(settings->uid, arguments, NULL);
    if (settings->uid != geteuid() && !as_user) {
        job_fail_to_start(job, "its user no longer exists");
        return;
    }
    job_move_run(job, TXNMON_STATE_RUNNING, 0, NULL);
    site_commit(job->site); /* nothing runs for a due time that a crash could undo */
    if (store_is_stalled(job->site->store)) {
        job_move_run(job, TXNMON_STATE_WAITING, 0, NULL);
        return;
    }
    const struct side_command_request request = {
        .arguments = as_user ? as_user : arguments,
        .input = "",
        .timeout = settings->timeout,
    };
    job->command = side_command_start(job->site, &request);
    if (side_command_pid(job->command)) {
        job_clear_fault(job);
        return;
    }
    g_autofree char *cause = g_strconcat("txnmon ", side_command_failure(job->command), NULL);
    job_fail_to_start(job, cause);
    job_move_run(job, TXNMON_STATE_WAITING, 0, NULL);
    g_clear_pointer(&job->command, side_command_free);
}

static void end(struct job *job)
{
    const char *failure = side_command_failure(job->command);
    g_autofree char *output = g_strstrip(g_strdup(side_command_output(job->command)));
    g_autofree char *message =
        failure ? g_strconcat("it ", failure, *output ? ": " : "", output, NULL) : g_strdup(output);
    job_log(job, 0, "%s%s%s", failure ? "failed" : "is done", *message ? ": " : "", message);
    job_move_run(job, failure ? TXNMON_STATE_FAILED : TXNMON_STATE_DONE, clock_wall(), message);
    g_clear_pointer(&job->command, side_command_free);
    job->site->commit.is_owed = true; /* so that it is committed now, and cannot run again */
}

void action_step(struct job *job)
{
    if (job->command) {
        if (side_command_step(job->command))
            end(job);
    } else if (!job->settings->action) {
        job_clear_fault(job);
        job_move_run(job, TXNMON_STATE_SKIPPED, clock_wall(), "the job has no action any more");
    } else if (could_repeat_lost_run(job)) {
        const char *cause = "the site was restored or imported, and the one before it may have "
                            "made this run. If it did not, use \"txnmon jobs JOB --run\"";
        job_log(job, 0, "failed: %s", cause);
        job_move_run(job, TXNMON_STATE_FAILED, clock_wall(), cause);
    } else if (job->site->mode == MODE_STARTED && !job->site->handover &&
               site_reached(job->site, job->not_before)) {
        start(job);
    }
}

void action_close(struct job *job)
{
    if (!job->command)
        return;
    if (is_a_stop(job))
        job_move_run(job, TXNMON_STATE_DONE, clock_wall(), "The subsystem is stopped.");
    else if (side_command_await(job->command, CLOSING_PATIENCE) &&
             !side_command_failure(job->command))
        end(job);
    else
        cut_short(job);
    g_clear_pointer(&job->command, side_command_free);
}
