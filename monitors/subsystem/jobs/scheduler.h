/* Starts each job's run when it is due. Only a started subsystem does. */
#pragma once

#include "monitors/subsystem/jobs/job.h"

struct scheduler {
    struct site *site;
    struct work *work;
    GPtrArray *jobs; /* in the order of the reference data */
};

struct scheduler *scheduler_open(struct work *work);
void scheduler_close(struct scheduler *scheduler);

/* Why this reference data cannot be put in force now, or NULL. The caller frees it. */
char *scheduler_check_reload(const struct scheduler *scheduler, const struct refdata *refdata);

/* Follows a change of the site's reference data, while the old one still exists. */
void scheduler_apply(struct scheduler *scheduler);

/* The subsystem has been started. */
void scheduler_start(struct scheduler *scheduler);

/* Once in every turn. */
void scheduler_step(struct scheduler *scheduler);

/* By its name in any letter case; or NULL. */
struct job *scheduler_find(const struct scheduler *scheduler, const char *name);

/* Whether one of its runs keeps another from starting. One that has failed does not. */
bool scheduler_is_busy(struct job *job);

/* The job that this is a failed run of, if no key keeps its runs apart; or NULL. */
struct job *scheduler_find_failed(const struct scheduler *scheduler, const struct entry *entry);

/* A failed run of a job that is not busy is being retried. */
void scheduler_note_retry(struct job *job, uint64_t id);

/* Stores a run of a job that is not busy. Returns NULL, or why it cannot; the caller frees that. */
char *scheduler_run(struct job *job, int64_t due);

void scheduler_set_held(struct job *job, bool held);

/* Reads every job anew from a following store. */
void scheduler_reread(struct scheduler *scheduler);
