/*
 * The maintenance of the store: backup, verify, export, restore, import and seeding. Each is a
 * task, which is a process of its own, at work on a store that serves nobody. So it stalls no
 * client, and damage that it meets ends no subsystem.
 *
 * A task reports on its standard error, in the lines of JSON that docs/protocol.md describes.
 * It ends when nobody reads them, and at SIGTERM.
 */
#pragma once

#include "txnlib/json/member.h"
#include "txnlib/model/failure.h"
#include "txnlib/store/disk/progress.h"
#include "txnlib/store/ledger/store.h"

/* The failure of a task that meets a store that it cannot read. */
#define TASK_DAMAGED FAILURE_UNREACHABLE

/* It runs in the site. */
struct task {
    const char *site;
    const char *path;    /* a backup's folder, or the name of an import's input */
    const char *scratch; /* an empty folder, which is removed unless it becomes a backup */
    const char
        *journal;  /* through which a restore rolls forward, or NULL. With it, `path` may be */
    int64_t until; /* how far, or 0 for its end */
    json_object *result;
};

/* Returns only if it succeeded. */
typedef void task_function(struct task *task);

/* Writes one line of its reports. */
void task_report(json_object *line);

/* Adds a sentence to the `notes` of its result. */
void task_note(struct task *task, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* From here on no signal stops the task, so one that was stopped has changed nothing. */
void task_block_signals(void);

progress_function task_progress;
store_panic_function task_panic;

G_GNUC_NORETURN void task_fail(enum failure failure, const char *format, ...) G_GNUC_PRINTF(2, 3);
