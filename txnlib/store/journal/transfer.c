#include "txnlib/store/journal/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "txnlib/store/disk/watermark.h"
#include "txnlib/store/journal/owner.h"
#include "txnlib/store/journal/scan.h"

/* It has the folder that a move is to empty, and nothing for a copy. */
#define INCOMING_FILE "incoming"

static bool fail(const char *action, const char *path, GError **error)
{
    g_set_error(error, STORE_ERROR, errno, "cannot %s %s: %s", action, path, g_strerror(errno));
    return false;
}

static bool is_of_journal(const char *name)
{
    static const char *const others[] = {WATERMARK_FILE, TIMELINE_FLOOR_FILE, OWNER_FILE, NULL};
    return segment_parse_name(name, &(struct segment_name){0}) || g_strv_contains(others, name);
}

/* Moves a journal's files into `aside`, or removes them for NULL. */
static bool clear(const char *folder, const char *aside, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *kept = aside ? g_build_filename(aside, name, NULL) : NULL;
        if (is_of_journal(name) && (aside ? rename(path, kept) : unlink(path)) < 0)
            return fail(aside ? "move" : "remove", path, error);
    }
    return entries && (!aside || disk_sync_folder(aside, error)) && disk_sync_folder(folder, error);
}

bool transfer_set_aside(const char *folder, const char *aside, GError **error)
{
    g_autoptr(GArray) names =
        disk_make_folder(folder, error) ? timeline_list_all(folder, error) : NULL;
    if (!names)
        return false;
    /* A move that was interrupted may have left only the files that are no segments. */
    if (aside && !transfer_is_pending(folder) && (names->len > 0 || access(aside, F_OK) == 0))
        return disk_make_folder(aside, error) && clear(folder, aside, error);
    g_autofree char *incoming = g_build_filename(folder, INCOMING_FILE, NULL);
    return clear(folder, NULL, error) &&
           (unlink(incoming) == 0 || errno == ENOENT || fail("remove", incoming, error));
}

static bool make_way(const char *folder, char **aside, GError **error)
{
    g_autofree char *name = NULL;
    for (unsigned number = 1; !name || access(name, F_OK) == 0; number++) {
        g_free(name);
        name = g_strdup_printf("%s/earlier-%u", folder, number);
    }
    bool is_clear = transfer_set_aside(folder, name, error);
    if (access(name, F_OK) == 0)
        *aside = g_steal_pointer(&name);
    return is_clear;
}

/* It does not look into the file, since what is damaged may yet be salvaged. None is no fault. */
static bool copy_file(const char *path, const char *to, GError **error)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *target = g_build_filename(to, name, NULL);
    g_autofree char *content = NULL;
    size_t size;
    g_autoptr(GError) cause = NULL;
    if (g_file_get_contents(path, &content, &size, &cause))
        return disk_write_file(NULL, target, (struct bytes){content, size}, error);
    if (cause->code == G_FILE_ERROR_NOENT)
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool copy_named(const char *from, const char *name, const char *to, GError **error)
{
    g_autofree char *path = g_build_filename(from, name, NULL);
    return copy_file(path, to, error);
}

/* In this order, a file that is sealed meanwhile is found under one of its names. */
static bool copy_segment(const char *from, struct segment_name name, const char *to, GError **error)
{
    g_autofree char *open_path = segment_path(from, name, false);
    g_autofree char *sealed_path = segment_path(from, name, true);
    return copy_file(open_path, to, error) && copy_file(sealed_path, to, error);
}

/* Makes an open file of its blocks up to that one. */
static bool copy_blocks(const char *from, struct segment_name name, uint64_t last_block,
                        const char *to, GError **error)
{
    g_autoptr(Segment) segment = segment_open(from, name, error);
    if (!segment)
        return false;
    struct buffer out = {0};
    segment_write_header(&out, &segment->header);
    enum scan_step step = SCAN_PAUSED;
    for (struct journal_block block; step < SCAN_ENDED && segment->at.block < last_block;) {
        if ((step = segment_next(segment, &(struct block_filter){0}, &block, NULL)) != SCAN_FOUND)
            continue;
        size_t frame = journal_frame_begin(&out);
        buffer_append(&out, block.whole.data, block.whole.size);
        journal_frame_end(&out, frame, block.start.chain);
    }
    g_autofree char *path = segment_path(to, name, false);
    errno = ENOMEM;
    bool copied = (step < SCAN_ENDED || segment_fail(segment, error)) &&
                  (!out.failed || fail("write", path, error)) &&
                  disk_write_file(NULL, path, buffer_bytes(&out), error);
    buffer_release(&out);
    return copied;
}

static bool copy_history(const char *from, const char *to, const struct position *end,
                         progress_function *progress, GError **error)
{
    g_autoptr(Timeline) timeline = timeline_read(from, end->timeline, error);
    if (!timeline)
        return false;
    guint last = timeline_find(timeline, end->block);
    for (guint i = 0; i < last; i++) {
        if (!copy_segment(from, timeline_file(timeline, i)->name, to, error))
            return false;
        if (progress)
            progress("keeping history", i + 1, last);
    }
    const struct segment_name name = timeline_file(timeline, last)->name;
    const struct position copied = {.timeline = name.timeline, .block = end->block};
    struct watermark *watermark = NULL;
    bool done = copy_blocks(from, name, end->block, to, error) &&
                (timeline->floor.block == 0 || copy_named(from, TIMELINE_FLOOR_FILE, to, error)) &&
                watermark_create(&watermark, NULL, to, scan_watermark_of(&copied), error);
    watermark_close(watermark);
    return done;
}

static bool copy_all(const char *from, const char *to, GError **error)
{
    g_autoptr(GArray) names = timeline_list_all(from, error);
    for (guint i = 0; names && i < names->len; i++)
        if (!copy_segment(from, g_array_index(names, struct segment_name, i), to, error))
            return false;
    return names && copy_named(from, TIMELINE_FLOOR_FILE, to, error) &&
           copy_named(from, WATERMARK_FILE, to, error);
}

bool transfer_copy(const char *from, const char *to, const struct position *end,
                   progress_function *progress, char **aside, GError **error)
{
    if (!disk_make_folder(to, error))
        return false;
    g_autofree char *incoming = g_build_filename(to, INCOMING_FILE, NULL);
    g_autofree char *to_empty = end ? g_strdup("") : g_canonicalize_filename(from, NULL);
    int lock = open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool copied =
        ((lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0) || fail("lock", to, error)) &&
        make_way(to, aside, error) &&
        disk_write_file(NULL, incoming, (struct bytes){to_empty, strlen(to_empty)}, error) &&
        (end ? copy_history(from, to, end, progress, error) : copy_all(from, to, error));
    if (lock >= 0)
        close(lock);
    return copied;
}

bool transfer_is_pending(const char *folder)
{
    g_autofree char *incoming = g_build_filename(folder, INCOMING_FILE, NULL);
    return access(incoming, F_OK) == 0;
}

/* The watermark is copied last. One that has been passed shows a move that was given up. */
static bool has_all_of(const char *folder, const char *old)
{
    uint64_t copied;
    uint64_t original = 0;
    watermark_read(old, &original, NULL);
    return watermark_read(folder, &copied, NULL) && (original == 0 || original == copied);
}

bool transfer_finish(const char *folder, GError **error)
{
    g_autofree char *incoming = g_build_filename(folder, INCOMING_FILE, NULL);
    g_autofree char *old = NULL;
    if (!g_file_get_contents(incoming, &old, NULL, NULL))
        return true;
    /* What cannot be removed there, as on a disk that has failed, does no harm. */
    if (*old && has_all_of(folder, old) && clear(old, NULL, NULL)) {
        g_autofree char *reserve = g_build_filename(old, DISK_RESERVE_FILE, NULL);
        unlink(reserve);
        rmdir(old);
    }
    return (unlink(incoming) == 0 || fail("remove", incoming, error)) &&
           disk_sync_folder(folder, error);
}
