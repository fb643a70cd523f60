/* How the site stands. The cost of a look does not grow with the amount of work. */
#pragma once

#include "monitors/subsystem/end_of_day/end_of_day.h"
#include "monitors/subsystem/file_changes/file_changes.h"
#include "monitors/subsystem/jobs/scheduler.h"
#include "monitors/subsystem/replication/report.h"
#include "monitors/subsystem/retention/journal_keeper.h"
#include "monitors/subsystem/services/services.h"

/* What is looked at. */
struct status_sources {
    struct site *site;
    struct dispatcher *dispatcher;
    const struct scheduler *scheduler;
    const struct services *services;
    const struct end_of_day *end_of_day;
    const struct file_changes *file_changes;
    struct journal_keeper *journal_keeper;
    const struct replication *replication; /* NULL for a site without it, as is the next */
    const struct differences *differences;
    char *metrics_warning; /* why the metrics_file is behind, or NULL */
};

/* Adds the members of `status --json`. Some are not for submitters. */
void status_describe(json_object *reply, const struct status_sources *sources, bool sees_all);
