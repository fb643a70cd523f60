/* A scheduled job's settings. */
#pragma once

#include "refdata/settings/cron.h"
#include "txnlib/model/records.h"

/* In an action's words, it stands for the due time. */
#define JOB_DUE_MARK "{due}"

struct job_settings {
    char *name;
    char *description; /* never NULL */
    char *schedule;    /* as it was written; likewise the time of one that runs once */
    struct cron cron;
    int64_t at; /* that time, or 0 */
    GTimeZone *zone;
    bool skips_missed;
    char *user; /* the subsystem's own, unless one is named */
    uint32_t uid;

    char *type;   /* NULL for an action */
    char *key;    /* never NULL */
    GStrv fields; /* of NAME=value, or NULL */

    GStrv action; /* NULL for a transaction */
    int64_t timeout;
};

/* The first due time that is later than `after`, or CRON_NEVER. */
int64_t job_settings_next(const struct job_settings *job, int64_t after);

/* Adds the record of the run that was due then: the job's fields, and `due`. */
void job_settings_add_record(const struct job_settings *job, int64_t due,
                             struct records_builder *builder);

void job_settings_free(struct job_settings *job);
