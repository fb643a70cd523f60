#include "txnlib/store/journal/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "txnlib/model/limits.h"
#include "txnlib/store/journal/packing.h"

#define FIRST_LINE "txnmon journal 2\n"
#define OPEN_SUFFIX ".open"
#define SEALED_SUFFIX ".sealed"

enum {
    HEAD_READ_SIZE = 512,
    READ_SIZE = 128 * KIB,
    /* A block has at most one large write, or one change with its two images. */
    LARGEST_UNPACKED = 2 * LIMIT_FRAME,
};

char *segment_path(const char *folder, struct segment_name name, bool is_sealed)
{
    return g_strdup_printf("%s/%04" PRIu32 "-%014" PRIu64 "%s", folder, name.timeline,
                           name.first_block, is_sealed ? SEALED_SUFFIX : OPEN_SUFFIX);
}

bool segment_parse_name(const char *text, struct segment_name *name)
{
    char *rest;
    name->timeline = (uint32_t)g_ascii_strtoull(text, &rest, 10);
    if (*rest != '-')
        return false;
    name->first_block = g_ascii_strtoull(rest + 1, &rest, 10);
    g_autofree char *path = segment_path("", *name, strcmp(rest, SEALED_SUFFIX) == 0);
    return name->timeline > 0 && name->first_block > 0 && strcmp(path + 1, text) == 0;
}

void segment_write_header(struct buffer *out, const struct segment_header *header)
{
    buffer_append(out, FIRST_LINE, strlen(FIRST_LINE));
    size_t frame = journal_frame_begin(out);
    position_write(out, &header->start);
    writer_time(out, header->begun_at);
    writer_number(out, header->follows_loss);
    journal_frame_end(out, frame, 0);
}

void span_write(struct buffer *out, const struct journal_span *span)
{
    position_write(out, &span->end);
    writer_time(out, span->earliest);
    writer_time(out, span->latest);
    writer_bytes(out, span->subjects);
}

static struct journal_span read_span(struct reader *in, const struct position *start)
{
    struct journal_span span = {*start, .end = position_read(in)};
    span.earliest = reader_time(in);
    span.latest = reader_time(in);
    span.subjects = reader_bytes(in);
    if (span.end.block < start->block)
        reader_fail(in);
    return span;
}

bool block_filter_meets(const struct block_filter *filter, const struct journal_span *span)
{
    return span->end.block > filter->after_block &&
           (!filter->after_entry ||
            span->end.entry > MAX(filter->after_entry, span->start.entry)) &&
           (!filter->after_time || span->latest > filter->after_time) &&
           (!filter->until_time || span->earliest <= filter->until_time) &&
           (!filter->subject.kind || subjects_meet(span->subjects, filter->subject));
}

void place_write(struct buffer *out, struct place place)
{
    writer_number(out, place.offset);
    writer_number(out, place.size);
}

struct place place_read(struct reader *in)
{
    struct place place = {.offset = reader_number(in)};
    place.size = reader_number(in);
    return place;
}

bool segment_fail(const struct segment *segment, GError **error)
{
    g_set_error(error, JOURNAL_ERROR, JOURNAL_DAMAGED, "the journal's file %s is cut or altered",
                segment->path);
    return false;
}

static bool fail_to_read(const struct segment *segment, int cause, GError **error)
{
    g_set_error(error, JOURNAL_ERROR, JOURNAL_DAMAGED, "cannot read the journal's file %s: %s",
                segment->path, g_strerror(cause));
    return false;
}

/* It reads less where the file ends. */
static bool read_at(struct segment *segment, uint64_t offset, uint64_t size, struct buffer *out,
                    GError **error)
{
    if (!segment->is_sealed)
        segment->size = (uint64_t)MAX(lseek(segment->file, 0, SEEK_END), 0);
    buffer_clear(out);
    size = MIN(size, segment->size - MIN(offset, segment->size));
    if (!buffer_reserve(out, size))
        return fail_to_read(segment, ENOMEM, error);
    ssize_t got = size > 0 ? pread(segment->file, out->data, size, (off_t)offset) : 0;
    out->size = (size_t)MAX(got, 0);
    return got >= 0 || fail_to_read(segment, errno, error);
}

static bool read_summary(struct segment *segment, struct reader in, GError **error)
{
    size_t size = journal_frame_size((struct bytes){in.at, in.left});
    if (size > in.left) {
        if (!read_at(segment, segment->offset, size, &segment->head, error))
            return false;
        in = reader_of(buffer_bytes(&segment->head));
    }
    segment->offset += size;
    struct reader summary = reader_of(journal_frame_read(&in));
    segment->span = read_span(&summary, &segment->at);
    segment->chunks_place = place_read(&summary);
    segment->pages = place_read(&summary);
    return (reader_finished(&summary) &&
            segment->offset + segment->pages.offset + segment->pages.size == segment->size) ||
           segment_fail(segment, error);
}

static bool read_head(struct segment *segment, struct segment_name name, GError **error)
{
    segment->size = (uint64_t)MAX(lseek(segment->file, 0, SEEK_END), 0);
    if (!read_at(segment, 0, HEAD_READ_SIZE, &segment->head, error))
        return false;
    struct reader in = reader_of(buffer_bytes(&segment->head));
    const struct bytes first_line = {FIRST_LINE, strlen(FIRST_LINE)};
    if (!bytes_equal(reader_take(&in, first_line.size), first_line))
        reader_fail(&in);
    struct reader header = reader_of(journal_frame_read(&in));
    segment->header.start = segment->at = position_read(&header);
    segment->header.begun_at = reader_time(&header);
    segment->header.follows_loss = reader_bounded(&header, 1);
    if (!reader_finished(&header) || segment->at.block + 1 != name.first_block)
        return segment_fail(segment, error);
    segment->at.timeline = name.timeline;
    segment->offset = segment->head.size - in.left;
    return !segment->is_sealed || read_summary(segment, in, error);
}

struct segment *segment_open(const char *folder, struct segment_name name, GError **error)
{
    g_autoptr(Segment) segment = g_new0(struct segment, 1);
    for (int try = 0; try == 0 || (try == 1 && segment->file < 0 && errno == ENOENT); try++) {
        segment->is_sealed = try == 1;
        g_free(segment->path);
        segment->path = segment_path(folder, name, segment->is_sealed);
        segment->file = open(segment->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    if (segment->file < 0 ? !fail_to_read(segment, errno, error) : !read_head(segment, name, error))
        return NULL;
    return g_steal_pointer(&segment);
}

void segment_close(struct segment *segment)
{
    if (!segment)
        return;
    if (segment->file >= 0)
        close(segment->file);
    buffer_release(&segment->head);
    buffer_release(&segment->chunks);
    buffer_release(&segment->packed);
    buffer_release(&segment->data);
    g_free(segment->path);
    g_free(segment);
}

bool segment_read_frame(struct segment *segment, struct place place, struct buffer *out,
                        struct reader *bytes, GError **error)
{
    if (!read_at(segment, segment->offset + place.offset, place.size, out, error))
        return false;
    struct reader in = reader_of(buffer_bytes(out));
    *bytes = reader_of(journal_frame_read(&in));
    return reader_finished(&in) || segment_fail(segment, error);
}

bool segment_unpack(struct segment *segment, struct place place, struct buffer *out, GError **error)
{
    struct reader packed;
    if (!segment_read_frame(segment, place, &segment->packed, &packed, error))
        return false;
    return packing_unpack((struct bytes){packed.at, packed.left}, LARGEST_UNPACKED, out) ||
           (out->failed ? fail_to_read(segment, ENOMEM, error) : segment_fail(segment, error));
}

static bool take_frame(struct segment *segment, struct journal_block *block)
{
    struct reader in = segment->data_left;
    uint64_t chain;
    struct bytes whole = journal_frame_take(&in, &chain);
    if (in.failed || !block_read(whole, &segment->at, block) || block->end.chain != chain)
        return false;
    segment->offset += segment->data_left.left - in.left;
    segment->data_left = in;
    segment->at = block->end;
    return true;
}

/* What was read ahead may have been written since, so it ends only on what it has just read. */
static enum scan_step next_in_open(struct segment *segment, struct journal_block *block,
                                   GError **error)
{
    if (take_frame(segment, block))
        return SCAN_FOUND;
    for (size_t size = 0, wanted = READ_SIZE; wanted > size && wanted <= LARGEST_UNPACKED;) {
        size = wanted;
        if (!read_at(segment, segment->offset, size, &segment->data, error))
            return SCAN_FAILED;
        segment->data_left = reader_of(buffer_bytes(&segment->data));
        wanted = journal_frame_size(buffer_bytes(&segment->data));
    }
    return take_frame(segment, block) ? SCAN_FOUND : SCAN_ENDED;
}

bool segment_has_rest(struct segment *segment)
{
    struct buffer rest = {0};
    bool has_rest = !read_at(segment, segment->offset, UINT64_MAX, &rest, NULL);
    for (size_t i = 0; !has_rest && i < rest.size; i++)
        has_rest = rest.data[i] != 0;
    buffer_release(&rest);
    return has_rest;
}

static enum scan_step next_chunk(struct segment *segment, const struct block_filter *filter,
                                 GError **error)
{
    struct reader *list = &segment->chunks_left;
    if (segment->chunks.size == 0 &&
        !segment_read_frame(segment, segment->chunks_place, &segment->chunks, list, error))
        return SCAN_FAILED;
    while (list->left > 0) {
        struct journal_span span = read_span(list, &segment->at);
        struct place place = place_read(list);
        if (list->failed)
            break;
        if (block_filter_meets(filter, &span)) {
            if (!segment_unpack(segment, place, &segment->data, error))
                return SCAN_FAILED;
            segment->data_left = reader_of(buffer_bytes(&segment->data));
            segment->chunk = span;
            return SCAN_PAUSED;
        }
        segment->at = span.end;
    }
    if (!list->failed && position_equal(&segment->at, &segment->span.end))
        return SCAN_ENDED;
    segment_fail(segment, error);
    return SCAN_FAILED;
}

enum scan_step segment_next(struct segment *segment, const struct block_filter *filter,
                            struct journal_block *block, GError **error)
{
    if (!segment->is_sealed)
        return next_in_open(segment, block, error);
    struct reader *in = &segment->data_left;
    if (in->left == 0)
        return next_chunk(segment, filter, error);
    if (!block_read(reader_bytes(in), &segment->at, block) ||
        (in->left == 0 && !position_equal(&block->end, &segment->chunk.end))) {
        segment_fail(segment, error);
        return SCAN_FAILED;
    }
    segment->at = block->end;
    return SCAN_FOUND;
}
