#include "txnlib/store/journal/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "txnlib/model/limits.h"
#include "txnlib/store/disk/watermark.h"
#include "txnlib/store/journal/scan.h"
#include "txnlib/store/journal/seal.h"
#include "txnlib/system/clock.h"

#define JOURNAL_INVARIANT(number, condition) g_assert((condition) && "journal invariant " #number)

enum {
    BLOCK_SIZE = 128 * KIB,
    /* A commit's blocks wait in memory up to this, so that they all have the time of its end. */
    MOST_HELD = 4 * MIB,
    /* The rest of a larger one goes to the disk in pieces of this, so its syncs wait for little. */
    STREAMED_SIZE = 512 * KIB,
    /* A search reads all of the last file, and a little of each other one. */
    FILE_SIZE = 8 * MIB,
    SIZE_TO_SEAL_AT_CLOSE = MIB,
    /* Overwriting zeros syncs no metadata, which an append would. A large commit can afford that.
     */
    ZEROS_AHEAD = 512 * KIB,
    LARGE_COMMIT = 64 * KIB,
    MOST_MIRRORED = 8 * MIB,
};

/* A block that is not written yet. */
struct draft {
    GArray *subjects;
    struct buffer writes;
    struct buffer changes;
    uint64_t last_entry;
};

struct journal {
    char *folder;
    int lock;
    struct disk *disk;
    bool owns_disk;
    struct watermark *watermark;
    struct sealer *sealer;
    struct segment_header header; /* of the file that is being written */
    int file;
    uint64_t size; /* of its header and blocks */
    uint64_t zeroed_to;
    bool has_full_file; /* that the sealer has not been asked for */

    struct position committed;
    struct position written;
    struct draft drafts[MOST_HELD / BLOCK_SIZE];
    unsigned held; /* how many drafts are full. The next is being filled */
    size_t held_size;
    struct change_writer changes; /* of that one */
    uint64_t last_entry;
    struct buffer subjects;
    struct buffer out;

    struct journal_mirror mirror;
    struct buffer mirrored; /* the frames of this commit. It is failed if they are too many */
    bool is_unconfirmed;
};

static bool fail(const char *action, const char *path, GError **error)
{
    g_set_error(error, JOURNAL_ERROR, JOURNAL_DAMAGED, "cannot %s %s: %s", action, path,
                g_strerror(errno));
    return false;
}

static bool take_folder(struct journal *journal, struct disk *store_disk, GError **error)
{
    journal->lock = open(journal->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (journal->lock < 0)
        return fail("open the journal's folder", journal->folder, error);
    if (flock(journal->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        g_set_error(error, STORE_ERROR, 0,
                    "another site is writing the journal in %s. Give this one its own folder, "
                    "with the setting \"journal\"",
                    journal->folder);
        return false;
    }
    journal->owns_disk = !disk_has_folder(store_disk, journal->folder);
    journal->disk = journal->owns_disk
                        ? disk_open(journal->folder, "the journal", disk_panic(store_disk))
                        : store_disk;
    return true;
}

static struct journal *new_journal(const char *folder)
{
    struct journal *journal = g_new0(struct journal, 1);
    journal->folder = g_canonicalize_filename(folder, NULL);
    journal->lock = journal->file = -1;
    for (size_t i = 0; i < G_N_ELEMENTS(journal->drafts); i++)
        journal->drafts[i].subjects = g_array_new(FALSE, FALSE, sizeof(struct subject));
    return journal;
}

static struct journal *release(struct journal *journal)
{
    sealer_free(journal->sealer);
    if (journal->file >= 0)
        close(journal->file);
    watermark_close(journal->watermark);
    if (journal->owns_disk)
        disk_close(journal->disk);
    if (journal->lock >= 0)
        close(journal->lock);
    for (size_t i = 0; i < G_N_ELEMENTS(journal->drafts); i++) {
        g_array_unref(journal->drafts[i].subjects);
        buffer_release(&journal->drafts[i].writes);
        buffer_release(&journal->drafts[i].changes);
    }
    buffer_release(&journal->subjects);
    buffer_release(&journal->out);
    buffer_release(&journal->mirrored);
    g_free(journal->folder);
    g_free(journal);
    return NULL;
}

static char *path_of_file(const struct journal *journal)
{
    const struct segment_name name = {journal->written.timeline, journal->header.start.block + 1};
    return segment_path(journal->folder, name, false);
}

/* Whatever follows `size` is cut off: see invariant 1. What stays may never have been synced. */
static bool open_file(struct journal *journal, uint64_t size, GError **error)
{
    g_autofree char *path = path_of_file(journal);
    if (journal->file >= 0)
        close(journal->file);
    journal->file = open(path, O_WRONLY | O_CLOEXEC);
    journal->size = journal->zeroed_to = size;
    if (journal->file < 0 || ftruncate(journal->file, (off_t)size) < 0)
        return fail("write", path, error);
    disk_sync_or_panic(journal->disk, journal->file);
    return true;
}

static bool begin_file(struct journal *journal, const struct position *start, GError **error)
{
    journal->header.start = *start;
    journal->has_full_file = true;
    g_autofree char *path = path_of_file(journal);
    struct buffer header = {0};
    segment_write_header(&header, &journal->header);
    bool begun = disk_write_file(journal->disk, path, buffer_bytes(&header), error) &&
                 open_file(journal, header.size, error);
    buffer_release(&header);
    return begun;
}

static void begin_next_file(struct journal *journal)
{
    g_autoptr(GError) error = NULL;
    if (!begin_file(journal, &journal->written, &error))
        disk_panic_for(journal->disk, "a write to",
                       error->domain == STORE_ERROR ? error->code : errno);
}

static void begin_draft(struct journal *journal, uint64_t last_entry)
{
    journal->changes = (struct change_writer){.out = &journal->drafts[journal->held].changes,
                                              .last.entry = last_entry};
}

static void ask_sealer(struct journal *journal)
{
    JOURNAL_INVARIANT(4, journal->written.unfinished == 0);
    sealer_ask(journal->sealer, journal->header.start.block + 1);
    journal->has_full_file = false;
}

static struct journal *make_ready(struct journal *journal)
{
    journal->committed = journal->written;
    journal->last_entry = journal->written.entry;
    begin_draft(journal, journal->last_entry);
    watermark_raise(journal->watermark, scan_watermark_of(&journal->committed));
    journal->sealer = sealer_new(journal->folder, &journal->written);
    if (journal->header.start.timeline > 0)
        ask_sealer(journal);
    journal->has_full_file = false;
    return journal;
}

static bool check_is_newest(const struct journal *journal, const GArray *names,
                            const struct position *stored, GError **error)
{
    const struct segment_name *newest = &g_array_index(names, struct segment_name, names->len - 1);
    if (newest->timeline <= stored->timeline)
        return true;
    g_autoptr(Segment) segment = segment_open(journal->folder, *newest, error);
    if (segment)
        g_set_error(error, JOURNAL_ERROR, JOURNAL_DAMAGED,
                    "the journal's file %s was written by another store, %s", segment->path,
                    segment->at.site == stored->site ? "which was restored in place of this one"
                                                     : "of another site");
    return false;
}

/* It reads all that the store lacks, so that applying that cannot fail half way. */
static bool check_follows(const struct journal *journal, const struct position *stored,
                          GError **error)
{
    struct position end = journal->written;
    end.site = stored->site;
    struct position found;
    if (!scan_find_block(journal->folder, &end, stored->block, &found, error))
        return false;
    if (!position_equal(&found, stored)) {
        g_set_error(error, JOURNAL_ERROR, JOURNAL_DAMAGED,
                    "the journal in %s has another history than this store, at block %" PRIu64,
                    journal->folder, stored->block);
        return false;
    }
    const struct block_filter filter = {.after_block = stored->block};
    g_autoptr(Scan) scan = scan_new(journal->folder, &end, &filter, error);
    enum scan_step step = scan ? SCAN_PAUSED : SCAN_FAILED;
    for (struct journal_block block; step < SCAN_ENDED;)
        step = scan_next(scan, &block, error);
    return step == SCAN_ENDED;
}

static bool go_to_end(struct journal *journal, const GArray *names, GError **error)
{
    const struct position *end = &journal->written;
    const struct segment_name *name = &g_array_index(names, struct segment_name, names->len - 1);
    for (; name->first_block > end->block + 1; name--) {
        g_autofree char *path = segment_path(journal->folder, *name, false);
        if (unlink(path) < 0)
            return fail("remove", path, error);
        if (!disk_sync_folder(journal->folder, error))
            return false;
    }
    g_autoptr(Segment) last = segment_open(journal->folder, *name, error);
    if (!last)
        return false;
    journal->header = last->header;
    if (last->is_sealed)
        return begin_file(journal, end, error);
    for (struct journal_block block; last->at.block < end->block;)
        if (segment_next(last, &(struct block_filter){0}, &block, NULL) != SCAN_FOUND)
            return segment_fail(last, error);
    return open_file(journal, last->offset, error) && disk_sync_folder(journal->folder, error);
}

struct journal *journal_open(const char *folder, struct disk *store_disk,
                             const struct position *stored, GError **error)
{
    struct journal *journal = new_journal(folder);
    g_autoptr(GArray) names = NULL;
    bool opened = take_folder(journal, store_disk, error) &&
                  (names = timeline_list_all(journal->folder, error)) &&
                  scan_find_end(journal->folder, stored->timeline, &journal->written, error) &&
                  check_is_newest(journal, names, stored, error) &&
                  check_follows(journal, stored, error) &&
                  watermark_open(&journal->watermark, journal->folder, error) &&
                  go_to_end(journal, names, error);
    return opened ? make_ready(journal) : release(journal);
}

/* That of the position's own block; or 0 if the folder lacks it. */
static uint32_t timeline_that_has(const char *folder, const struct position *position)
{
    g_autoptr(Timeline) timeline = timeline_read(folder, position->timeline, NULL);
    struct position found;
    bool has_it = timeline && scan_find_start(folder, position, &found, NULL) &&
                  found.block < position->block &&
                  scan_find_block(folder, position, position->block, &found, NULL) &&
                  position_equal(&found, position);
    return has_it ? timeline_file(timeline, timeline_find(timeline, position->block))->name.timeline
                  : 0;
}

struct journal *journal_begin(const char *folder, struct disk *store_disk,
                              const struct position *start, bool follows_loss, GError **error)
{
    struct journal *journal = new_journal(folder);
    g_autoptr(GArray) names = NULL;
    if (!disk_make_folder(journal->folder, error) || !take_folder(journal, store_disk, error) ||
        !(names = timeline_list_all(journal->folder, error)))
        return release(journal);
    uint64_t watermark = 0;
    watermark_read(journal->folder, &watermark, NULL);
    uint32_t newest = MAX(start->timeline, scan_watermark_timeline(watermark));
    if (names->len > 0)
        newest = MAX(newest, g_array_index(names, struct segment_name, names->len - 1).timeline);

    struct position origin = *start;
    origin.timeline = timeline_that_has(journal->folder, start);
    journal->written = *start;
    journal->written.timeline = newest + 1;
    journal->header =
        (struct segment_header){.begun_at = clock_wall(), .follows_loss = follows_loss};
    bool begun = begin_file(journal, &origin, error) &&
                 watermark_create(&journal->watermark, journal->disk, journal->folder,
                                  scan_watermark_of(&journal->written), error);
    return begun ? make_ready(journal) : release(journal);
}

void journal_close(struct journal *journal)
{
    if (!journal)
        return;
    if (journal->size >= SIZE_TO_SEAL_AT_CLOSE && !journal->written.unfinished &&
        disk_may_work(journal->disk)) {
        begin_next_file(journal);
        ask_sealer(journal);
    }
    release(journal);
}

const char *journal_folder(const struct journal *journal)
{
    return journal->folder;
}

const struct position *journal_end(const struct journal *journal)
{
    return &journal->committed;
}

struct disk *journal_disk(const struct journal *journal)
{
    return journal->disk;
}

/* In pieces, because the kernel caches a large write as one unit, and walks all of that at each
 * sync. */
static void write_zeros(struct journal *journal)
{
    static const char zeros[32 * KIB];
    for (journal->zeroed_to = journal->size; journal->zeroed_to < journal->size + ZEROS_AHEAD;
         journal->zeroed_to += sizeof zeros)
        disk_write_or_panic(journal->disk, journal->file, zeros, sizeof zeros,
                            (off_t)journal->zeroed_to);
}

static void write_out(struct journal *journal, bool may_add_zeros)
{
    struct buffer *out = &journal->out;
    if (out->failed)
        store_panic(disk_panic(journal->disk), "the subsystem is out of memory");
    if (may_add_zeros && journal->size + out->size > journal->zeroed_to && out->size < LARGE_COMMIT)
        write_zeros(journal);
    disk_write_or_panic(journal->disk, journal->file, out->data, out->size, (off_t)journal->size);
    journal->size += out->size;
    journal->mirrored.failed |= journal->mirrored.size > MOST_MIRRORED;
    if (journal->mirror.send && !journal->mirrored.failed)
        buffer_append(&journal->mirrored, out->data, out->size);
    buffer_clear(out);
}

/* `block` has its time, and all of its end but the entry and the chain. */
static void frame_draft(struct journal *journal, struct draft *draft, struct journal_block *block)
{
    subjects_write(&journal->subjects, draft->subjects);
    block->start = journal->written;
    block->end.entry = draft->last_entry;
    block->subjects = buffer_bytes(&journal->subjects);
    block->writes = buffer_bytes(&draft->writes);
    block->changes = buffer_bytes(&draft->changes);
    size_t frame = journal_frame_begin(&journal->out);
    block_write(&journal->out, block);
    block->end.chain = journal_frame_end(&journal->out, frame, block->start.chain);
    journal->written = block->end;

    journal->out.failed |=
        journal->subjects.failed || draft->writes.failed || draft->changes.failed;
    g_array_set_size(draft->subjects, 0);
    buffer_clear(&journal->subjects);
    buffer_clear(&draft->writes);
    buffer_clear(&draft->changes);
}

static void leave_full_file(struct journal *journal)
{
    bool is_old = llabs(clock_wall() - journal->header.start.time) > DAY &&
                  journal->written.block > journal->header.start.block + 1;
    if (journal->size >= FILE_SIZE || is_old) {
        if (journal->written.unfinished > 0)
            disk_sync_or_panic(journal->disk, journal->file);
        begin_next_file(journal);
    }
}

/* `end` has the site's numbers if the last of the drafts ends the commit, and is otherwise NULL. */
static void write_drafts(struct journal *journal, const struct position *end)
{
    leave_full_file(journal);
    struct journal_block block = {.end = journal->written, .at = clock_wall()};
    for (unsigned i = 0; i < journal->held; i++) {
        block.end.block++;
        block.end.unfinished++;
        if (end && i == journal->held - 1) {
            block.end.unfinished = 0;
            block.end.time = block.at;
            block.end.last_id = end->last_id;
            block.end.last_load = end->last_load;
        }
        frame_draft(journal, &journal->drafts[i], &block);
        write_out(journal, journal->held == 1);
    }
    journal->held = 0;
    journal->held_size = 0;
    begin_draft(journal, journal->last_entry);
}

static size_t draft_size(const struct journal *journal)
{
    const struct draft *draft = &journal->drafts[journal->held];
    return draft->writes.size + draft->changes.size;
}

static void end_draft(struct journal *journal)
{
    journal->held_size += draft_size(journal);
    journal->drafts[journal->held++].last_entry = journal->last_entry;
}

static void end_draft_if_full(struct journal *journal)
{
    if (draft_size(journal) < BLOCK_SIZE)
        return;
    end_draft(journal);
    if (journal->held_size < (journal->written.unfinished ? STREAMED_SIZE : MOST_HELD)) {
        begin_draft(journal, journal->last_entry);
        return;
    }
    write_drafts(journal, NULL);
    sync_file_range(journal->file, 0, 0, SYNC_FILE_RANGE_WRITE);
}

void journal_add_subject(struct journal *journal, struct subject subject)
{
    subjects_add(journal->drafts[journal->held].subjects, subject);
}

void journal_add_write(struct journal *journal, const struct table_write *write)
{
    table_write_write(&journal->drafts[journal->held].writes, write);
    end_draft_if_full(journal);
}

void journal_add_change(struct journal *journal, const struct author *author, const char *file,
                        const char *key, const char *before, const char *after)
{
    if (author->id)
        journal_add_subject(journal, (struct subject){SUBJECT_ID, author->id, author->id});
    if (author->load)
        journal_add_subject(journal, (struct subject){SUBJECT_LOAD, author->load, author->load});
    change_write(&journal->changes,
                 &(struct change){++journal->last_entry, 0, *author, file, key, before, after});
    end_draft_if_full(journal);
}

uint64_t journal_last_entry(const struct journal *journal)
{
    return journal->last_entry;
}

void journal_skip_entries(struct journal *journal, uint64_t count)
{
    journal->last_entry += count;
}

bool journal_has_uncommitted(const struct journal *journal)
{
    return draft_size(journal) > 0 || journal->held > 0 || journal->written.unfinished > 0;
}

static void sync_to(struct journal *journal, const struct position *end)
{
    disk_sync_or_panic(journal->disk, journal->file);
    journal->committed = *end;
    watermark_raise(journal->watermark, scan_watermark_of(end));
    if (journal->has_full_file && !journal->written.unfinished)
        ask_sealer(journal);
}

bool journal_commit(struct journal *journal, uint64_t last_id, uint64_t last_load)
{
    if (!journal_has_uncommitted(journal))
        return false;
    end_draft(journal);
    write_drafts(journal, &(struct position){.last_id = last_id, .last_load = last_load});
    const struct journal_mirror *mirror = &journal->mirror;
    if (mirror->send) {
        struct buffer *frames = &journal->mirrored;
        mirror->send(mirror->context, frames->failed ? (struct bytes){0} : buffer_bytes(frames),
                     &journal->written);
        buffer_clear(frames);
    }
    sync_to(journal, &journal->written);
    if (mirror->send && !mirror->await(mirror->context))
        journal->is_unconfirmed = true;
    return true;
}

void journal_set_mirror(struct journal *journal, const struct journal_mirror *mirror)
{
    journal->mirror = *mirror;
    journal->mirrored.failed = journal->written.unfinished > 0;
}

bool journal_is_confirmed(const struct journal *journal)
{
    return !journal->is_unconfirmed;
}

void journal_confirm(struct journal *journal)
{
    journal->is_unconfirmed = false;
}

void journal_append(struct journal *journal, struct bytes frames)
{
    JOURNAL_INVARIANT(1, draft_size(journal) == 0 && journal->held == 0);
    leave_full_file(journal);
    struct position end = journal->committed;
    for (struct reader in = reader_of(frames); in.left > 0;) {
        uint64_t chain;
        struct journal_block block;
        bool is_read = block_read(journal_frame_take(&in, &chain), &journal->written, &block);
        JOURNAL_INVARIANT(1, is_read && block.end.chain == chain);
        journal->written = block.end;
        end = block.end.unfinished ? end : block.end;
    }
    buffer_append(&journal->out, frames.data, frames.size);
    write_out(journal, true);
    journal->last_entry = end.entry;
    begin_draft(journal, end.entry);
    if (end.block > journal->committed.block)
        sync_to(journal, &end);
}

bool journal_trim(struct journal *journal, const struct position *floor, GError **error)
{
    JOURNAL_INVARIANT(1, journal->written.unfinished == 0);
    if (floor->block > journal->header.start.block)
        begin_next_file(journal);
    if (!timeline_trim(journal->folder, journal->disk, journal->written.timeline, *floor, error))
        return false;
    disk_refill_reserve(journal->disk);
    ask_sealer(journal);
    return true;
}

static bool is_at(int descriptor, const char *path, uint64_t least_size)
{
    struct stat own;
    struct stat named;
    /* A failure of any other kind is for the next write to report. */
    if (stat(path, &named) < 0)
        return errno != ENOENT && errno != ENOTDIR;
    return fstat(descriptor, &own) < 0 ||
           (own.st_dev == named.st_dev && own.st_ino == named.st_ino &&
            (uint64_t)own.st_size >= least_size);
}

bool journal_is_in_place(const struct journal *journal, GError **error)
{
    g_autofree char *path = path_of_file(journal);
    if (!is_at(journal->lock, journal->folder, 0))
        g_set_error(error, JOURNAL_ERROR, JOURNAL_DAMAGED,
                    "the journal's folder %s was removed or replaced", journal->folder);
    else if (!is_at(journal->file, path, journal->size))
        g_set_error(error, JOURNAL_ERROR, JOURNAL_DAMAGED,
                    "the journal's file %s was removed, replaced or cut", path);
    else
        return true;
    return false;
}

bool journal_leave_damage(struct journal *journal, GError **error)
{
    JOURNAL_INVARIANT(1, journal->written.unfinished == 0);
    struct position found;
    if (scan_find_block(journal->folder, &journal->written, journal->written.block, &found, error))
        return true;
    begin_next_file(journal);
    return false;
}
