#include "tools/display/progress.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tools/display/terminal.h"
#include "tools/operations/subsystem.h"
#include "txnlib/system/clock.h"

#define QUIET_START (500 * MILLISECOND)
#define BETWEEN_DRAWINGS (100 * MILLISECOND)

struct reading {
    uint64_t done;
    uint64_t total;
    double share;
    bool in_bytes;
    int64_t at;
};

/* There is one, as there is one standard error. */
static struct {
    char step[64];
    struct reading first; /* of this step */
    int64_t next_drawing;
    bool visible;
} meter;

static void append_amount(GString *line, const char *before, uint64_t amount, bool in_bytes)
{
    g_autofree char *text = in_bytes ? g_format_size(amount) : g_strdup_printf("%" PRIu64, amount);
    g_string_append_printf(line, "%s%s", before, text);
    g_string_replace(line, "\u00a0", " ", 0);
}

static void append_pace(GString *line, const struct reading *now)
{
    const struct reading *first = &meter.first;
    double seconds = (double)(now->at - first->at) / SECOND;
    if (now->done <= first->done || now->at - first->at < BETWEEN_DRAWINGS)
        return;
    double rate = (double)(now->done - first->done) / seconds;
    if (rate < 10)
        g_string_append_printf(line, ", %.2f", rate);
    else
        append_amount(line, ", ", (uint64_t)rate, now->in_bytes);
    g_string_append(line, "/s");

    double gained = now->share - MAX(first->share, 0);
    if (gained <= 0 || now->share >= 1)
        return;
    double left = MAX(seconds * (1 - now->share) / gained, 1);
    if (left < 100)
        g_string_append_printf(line, ", %.0f s left", left);
    else if (left < 100 * 60)
        g_string_append_printf(line, ", %.0f min left", left / 60);
    else
        g_string_append_printf(line, ", %.1f h left", left / 3600);
}

static void draw(const struct reading *now)
{
    g_autoptr(GString) line = g_string_new(meter.step);
    if (now->done > 0 || now->total > 0)
        append_amount(line, ": ", now->done, now->in_bytes);
    if (now->total > 0)
        append_amount(line, " of ", now->total, now->in_bytes);
    if (now->share >= 0)
        g_string_append_printf(line, " (%d%%)", (int)(100 * MIN(now->share, 1)));
    append_pace(line, now);

    /* A line that wrapped could not be erased. */
    struct winsize window = {0};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
        g_string_truncate(line, window.ws_col - 1U);
    fflush(stdout);
    fprintf(stderr, TERMINAL_ERASE_LINE "%s", line->str);
    meter.visible = true;
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void take(const char *step, struct reading now)
{
    now.at = clock_steady();
    if (meter.next_drawing == 0)
        meter.next_drawing = terminal_takes_controls(stderr) ? now.at + QUIET_START : INT64_MAX;
    bool is_new = strcmp(step, meter.step) != 0;
    if (is_new) {
        g_strlcpy(meter.step, step, sizeof meter.step);
        meter.first = now;
    }
    if (now.at < meter.next_drawing && !(is_new && meter.visible))
        return;
    meter.next_drawing = now.at + BETWEEN_DRAWINGS;
    if (is_in_background())
        meter.visible = false;
    else
        draw(&now);
}

static double share_of(uint64_t done, uint64_t total)
{
    return total > 0 ? (double)done / (double)total : PROGRESS_UNKNOWN;
}

void progress_count(const char *step, uint64_t done, uint64_t total)
{
    take(step, (struct reading){done, total, .share = share_of(done, total)});
}

void progress_bytes(const char *step, uint64_t done, uint64_t total)
{
    take(step, (struct reading){done, total, share_of(done, total), .in_bytes = true});
}

void progress_share(const char *step, uint64_t done, double share)
{
    take(step, (struct reading){done, .share = share});
}

void progress_backlog(struct progress_backlog *backlog, json_object *monitors)
{
    uint64_t finished = 0;
    uint64_t left = 0;
    FOR_EACH_ITEM (monitor, monitors) {
        finished += member_count(monitor, "done") + member_count(monitor, "rejected") +
                    member_count(monitor, "failed");
        if (!subsystem_says(monitor, "status", "stopped") &&
            !subsystem_says(monitor, "status", "error"))
            left += member_count(monitor, "waiting") + member_count(monitor, "running");
    }
    /* A purge or a retry can lower the counts. */
    if (!backlog->begun || finished < backlog->finished_before) {
        backlog->begun = true;
        backlog->finished_before = finished;
        backlog->total = left;
    }
    uint64_t done = finished - backlog->finished_before;
    progress_count(backlog->step, done,
                   backlog->growing ? done + left : CLAMP(backlog->total, done, done + left));
}

void progress_erase(void)
{
    if (meter.visible && !is_in_background())
        fputs(TERMINAL_ERASE_LINE, stderr);
    meter.visible = false;
}
