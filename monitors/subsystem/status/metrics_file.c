#include "monitors/subsystem/status/metrics_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "monitors/subsystem/status/metrics.h"

#define LONGEST_WRITE (10 * SECOND)
#define TOO_SLOW "its disk does not answer"

/*
 * Keeps the file replaced with the latest text, in a thread, so that no disk holds up a turn. The
 * thread holds a reference of its own, because it may be left behind in a write.
 */
struct file_writer {
    GThread *thread;
    GMutex lock;
    GCond changed;
    bool given; /* `path` and `text` wait for the thread */
    char *path;
    char *text;
    int64_t busy_since; /* 0 between writes */
    int fault;          /* the errno of the last write */
    bool closing;
};

static void clear(void *data)
{
    struct file_writer *writer = data;
    g_mutex_clear(&writer->lock);
    g_cond_clear(&writer->changed);
    g_free(writer->path);
    g_free(writer->text);
}

/* Returns an errno. g_file_set_contents() would sync, and let the umask keep readers out. */
static int replace(const char *path, const char *text)
{
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    unlink(draft); /* a crash may have left one */
    FILE *file = fopen(draft, "wxe");
    if (!file)
        return errno;
    int fault = fchmod(fileno(file), 0644) < 0 || fputs(text, file) < 0 ? errno : 0;
    if (fclose(file) != 0 && !fault)
        fault = errno;
    if (!fault && rename(draft, path) < 0)
        fault = errno;
    if (fault)
        unlink(draft);
    return fault;
}

static void *run(void *data)
{
    struct file_writer *writer = data;
    g_autofree char *written = NULL;
    g_mutex_lock(&writer->lock);
    while (writer->given || !writer->closing) {
        if (!writer->given) {
            g_cond_wait(&writer->changed, &writer->lock);
            continue;
        }
        g_autofree char *path = g_steal_pointer(&writer->path);
        g_autofree char *text = g_steal_pointer(&writer->text);
        writer->given = false;
        writer->busy_since = clock_steady();
        g_mutex_unlock(&writer->lock);

        if (written && g_strcmp0(written, path) != 0) {
            unlink(written);
            g_clear_pointer(&written, g_free);
        }
        int fault = path ? replace(path, text) : 0;
        if (!fault && !written)
            written = g_steal_pointer(&path);

        g_mutex_lock(&writer->lock);
        writer->fault = fault;
        writer->busy_since = 0;
        g_cond_broadcast(&writer->changed);
    }
    g_mutex_unlock(&writer->lock);
    g_atomic_rc_box_release_full(writer, clear);
    return NULL;
}

static struct file_writer *file_writer_new(void)
{
    struct file_writer *writer = g_atomic_rc_box_new0(struct file_writer);
    g_mutex_init(&writer->lock);
    g_cond_init(&writer->changed);
    writer->thread = g_thread_new("file writer", run, g_atomic_rc_box_acquire(writer));
    return writer;
}

/*
 * Takes `text`, in place of any that is not written yet, and never blocks. Everyone may read the
 * file. The file of an earlier path is removed; NULL for both does only that.
 */
static void file_writer_give(struct file_writer *writer, const char *path, char *text)
{
    g_mutex_lock(&writer->lock);
    g_free(writer->path);
    g_free(writer->text);
    writer->path = g_strdup(path);
    writer->text = text;
    writer->given = true;
    g_cond_broadcast(&writer->changed);
    g_mutex_unlock(&writer->lock);
}

/* Why the file is behind, or NULL. The text is never freed. */
static const char *file_writer_fault(struct file_writer *writer)
{
    g_mutex_lock(&writer->lock);
    bool is_stuck = writer->busy_since && clock_steady() - writer->busy_since > LONGEST_WRITE;
    int fault = writer->fault;
    g_mutex_unlock(&writer->lock);
    if (is_stuck)
        return TOO_SLOW;
    return fault ? g_strerror(fault) : NULL;
}

#define LONGEST_LAST_WRITE (2 * SECOND)

/* Waits at most `patience` microseconds for the last text. Returns as file_writer_fault(). */
static const char *file_writer_close(struct file_writer *writer, int64_t patience)
{
    int64_t deadline = g_get_monotonic_time() + patience;
    g_mutex_lock(&writer->lock);
    writer->closing = true;
    g_cond_broadcast(&writer->changed);
    bool in_time = true;
    while (in_time && (writer->given || writer->busy_since))
        in_time = g_cond_wait_until(&writer->changed, &writer->lock, deadline);
    g_mutex_unlock(&writer->lock);

    const char *fault = in_time ? file_writer_fault(writer) : TOO_SLOW;
    if (in_time)
        g_thread_join(writer->thread);
    else
        g_thread_unref(writer->thread);
    g_atomic_rc_box_release_full(writer, clear);
    return fault;
}

struct metrics_file {
    struct site *site;
    struct status_sources *sources;
    struct file_writer *writer; /* NULL until there is something to write */
    int64_t due;
    bool has_news;
    uint64_t found_id; /* the store's last, when it was opened */
    uint64_t found_seq;
};

struct metrics_file *metrics_file_open(struct status_sources *sources)
{
    const struct store_totals *totals = store_totals(sources->site->store);
    struct metrics_file *file = g_new(struct metrics_file, 1);
    *file = (struct metrics_file){sources->site, sources, .found_id = totals->last_id,
                                  .found_seq = totals->last_seq};
    return file;
}

/* A command that only looks at a stopped site leaves the final state of the last run in place. */
static bool has_news(struct metrics_file *file)
{
    const struct store_totals *totals = store_totals(file->site->store);
    file->has_news = file->has_news || file->site->mode == MODE_STARTED ||
                     totals->last_id != file->found_id || totals->last_seq != file->found_seq;
    return file->has_news;
}

static void write_now(struct metrics_file *file)
{
    const char *path = file->site->refdata->metrics_file;
    if (path && !file->writer)
        file->writer = file_writer_new();
    if (path)
        site_commit(file->site); /* it counts only what is on disk */
    if (file->writer)
        file_writer_give(file->writer, path, path ? metrics_text(file->sources) : NULL);
    file->due = path ? file->site->now + file->site->refdata->metrics_interval : LOOP_NEVER;
}

/* Logs each change, so that a lasting fault takes one line. */
static void note_fault(struct metrics_file *file, const char *fault)
{
    const char *path = file->site->refdata->metrics_file;
    char *warning =
        fault && path ? g_strdup_printf("cannot write the metrics_file %s: %s", path, fault) : NULL;
    if (path && g_strcmp0(warning, file->sources->metrics_warning) != 0)
        log_event(file->site->log, LOG_SUBSYSTEM, 0, "%s",
                  warning ? warning : "the metrics_file is written again");
    g_free(file->sources->metrics_warning);
    file->sources->metrics_warning = warning;
}

void metrics_file_close(struct metrics_file *file)
{
    if (has_news(file))
        write_now(file);
    if (file->writer)
        note_fault(file, file_writer_close(file->writer, LONGEST_LAST_WRITE));
    g_free(file->sources->metrics_warning);
    g_free(file);
}

bool metrics_file_is_due(const struct metrics_file *file)
{
    return file->site->now >= file->due;
}

void metrics_file_step(struct metrics_file *file)
{
    if (!has_news(file))
        return;
    if (metrics_file_is_due(file))
        write_now(file);
    site_turn_by(file->site, file->due);
}

void metrics_file_check(struct metrics_file *file)
{
    if (file->writer)
        note_fault(file, file_writer_fault(file->writer));
}

void metrics_file_renew(struct metrics_file *file)
{
    file->due = 0;
}
