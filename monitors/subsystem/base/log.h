/*
 * The site's log, or a service's: a line for each event, as `TIME SOURCE ID TEXT`, with `-` for no
 * id. The text is escaped, so nothing in it can forge a line. At 8 MiB the file is renamed to end
 * in `.1`.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#define LOG_SUBSYSTEM "txnmond"

struct log;

/* A log that cannot be written loses its lines, and stops nothing. */
struct log *log_open(const char *path);
void log_close(struct log *log);

/* `source` is a monitor's name or LOG_SUBSYSTEM. `id` is a transaction's, or 0. Thread-safe. */
void log_event(struct log *log, const char *source, uint64_t id, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The same, from LOG_SUBSYSTEM, for what is true whatever becomes of the commit. */
void log_at_once(struct log *log, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* From here on lines wait for log_flush(), so that none tells of a change before its sync. */
void log_defer(struct log *log);
void log_flush(struct log *log);

/* What those lines tell of will never be on disk. Later lines are written at once. */
void log_drop_deferred(struct log *log);

/* Text as the log has it: safe on one line. The caller frees it. */
char *log_escape(const char *text);
