#include "refdata/settings/job.h"

int64_t job_settings_next(const struct job_settings *job, int64_t after)
{
    if (job->at)
        return job->at > after ? job->at : CRON_NEVER;
    return cron_next(&job->cron, job->zone, after);
}

void job_settings_add_record(const struct job_settings *job, int64_t due,
                             struct records_builder *builder)
{
    for (char **field = job->fields; field && *field; field++) {
        g_auto(GStrv) pair = g_strsplit(*field, "=", 2);
        records_add_field(builder, pair[0], pair[1]);
    }
    g_autofree char *time = cron_format(job->zone, due);
    records_add_field(builder, "due", time);
}

void job_settings_free(struct job_settings *job)
{
    g_free(job->name);
    g_free(job->description);
    g_free(job->schedule);
    g_clear_pointer(&job->zone, g_time_zone_unref);
    g_free(job->user);
    g_free(job->type);
    g_free(job->key);
    g_strfreev(job->fields);
    g_strfreev(job->action);
    g_free(job);
}
