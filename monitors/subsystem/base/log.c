#include "monitors/subsystem/base/log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "txnlib/model/limits.h"
#include "txnlib/model/text.h"

enum {
    LARGEST_FILE = 8 * MIB,
    LONGEST_TEXT = 2 * KIB,
};

struct log {
    GMutex mutex;
    char *path;
    int file;
    off_t size;
    GString *deferred; /* NULL while lines are written at once */
};

static void open_file(struct log *log)
{
    log->file = open(log->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
    fchmod(log->file, 0644); /* the folder decides who reads it */
    log->size = MAX(lseek(log->file, 0, SEEK_END), 0);
}

struct log *log_open(const char *path)
{
    struct log *log = g_new0(struct log, 1);
    log->path = g_strdup(path);
    g_mutex_init(&log->mutex);
    open_file(log);
    return log;
}

void log_close(struct log *log)
{
    log_flush(log);
    log_drop_deferred(log);
    close(log->file);
    g_mutex_clear(&log->mutex);
    g_free(log->path);
    g_free(log);
}

static void append(struct log *log, const char *lines)
{
    if (log->size >= LARGEST_FILE) {
        g_autofree char *older = g_strconcat(log->path, ".1", NULL);
        rename(log->path, older);
        close(log->file);
        open_file(log);
    }
    ssize_t written = write(log->file, lines, strlen(lines));
    log->size += MAX(written, 0);
}

void log_defer(struct log *log)
{
    log->deferred = g_string_new(NULL);
}

void log_flush(struct log *log)
{
    g_mutex_lock(&log->mutex);
    if (log->deferred && log->deferred->len > 0) {
        append(log, log->deferred->str);
        g_string_truncate(log->deferred, 0);
    }
    g_mutex_unlock(&log->mutex);
}

void log_drop_deferred(struct log *log)
{
    g_mutex_lock(&log->mutex);
    if (log->deferred)
        g_string_free(g_steal_pointer(&log->deferred), TRUE);
    g_mutex_unlock(&log->mutex);
}

char *log_escape(const char *text)
{
    struct buffer escaped = {0};
    text_escape(&escaped, (struct bytes){text, strlen(text)});
    char *line = g_strdup(escaped.failed ? "" : escaped.data);
    buffer_release(&escaped);
    return line;
}

G_GNUC_PRINTF(5, 0)
static void add_line(struct log *log, bool may_defer, const char *source, uint64_t id,
                     const char *format, va_list arguments)
{
    char text[LONGEST_TEXT];
    g_vsnprintf(text, sizeof text, format, arguments);
    g_autofree char *escaped = log_escape(text);

    char number[24] = "-";
    if (id > 0)
        snprintf(number, sizeof number, "%" PRIu64, id);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S.%fZ");
    g_autofree char *line = g_strdup_printf("%s %s %s %s\n", time, source, number, escaped);
    g_mutex_lock(&log->mutex);
    if (log->deferred && may_defer)
        g_string_append(log->deferred, line);
    else
        append(log, line);
    g_mutex_unlock(&log->mutex);
}

void log_event(struct log *log, const char *source, uint64_t id, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_line(log, true, source, id, format, arguments);
    va_end(arguments);
}

void log_at_once(struct log *log, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_line(log, false, LOG_SUBSYSTEM, 0, format, arguments);
    va_end(arguments);
}
