/* The tasks that give a site its store. Each builds it aside, and puts it in place in one step. */
#pragma once

#include "monitors/maintenance/task.h"

task_function rebuild_restore, rebuild_import;

/* Their steps, which a seeding shares. Each ends the task if it fails. */

/* A prepared store in the scratch folder: a copy of the task's backup, or else an empty one. */
struct store *rebuild_open_backup(const struct task *task);

/* The backup's. Reference data that the site already has may be newer, so it stays. */
void rebuild_take_refdata(struct task *task);

/* A store that is there becomes the scratch folder, and is removed as that. */
void rebuild_put_in_place(const struct task *task);
