#include "txnlib/store/journal/seal.h"

#include <sys/resource.h>
#include <unistd.h>

#include "txnlib/model/limits.h"
#include "txnlib/store/journal/packing.h"
#include "txnlib/store/journal/record_index.h"
#include "txnlib/store/journal/timeline.h"

enum {
    CHUNK_SIZE = 128 * KIB,
    NICENESS = 10,
};

/* A span as it is gathered. */
struct gathering {
    struct journal_span span;
    GArray *subjects;
};

struct sealing {
    struct buffer body;
    struct buffer list; /* of the chunks, and later of the pages */
    struct buffer chunk;
    struct gathering of_chunk;
    struct gathering of_file;
    GArray *changes;
    GPtrArray *texts; /* that the changes point into */
};

static struct place pack(void *context, struct bytes bytes)
{
    struct sealing *sealing = context;
    struct buffer *body = &sealing->body;
    size_t frame = journal_frame_begin(body);
    packing_pack(body, bytes);
    journal_frame_end(body, frame, 0);
    return (struct place){frame, body->size - frame};
}

static void begin_span(struct gathering *gathering, const struct position *start)
{
    gathering->span = (struct journal_span){*start, *start, start->time, .latest = start->time};
    g_array_set_size(gathering->subjects, 0);
}

static void add_to_span(struct gathering *gathering, const struct journal_block *block)
{
    gathering->span.end = block->end;
    gathering->span.earliest = MIN(gathering->span.earliest, block->at);
    gathering->span.latest = MAX(gathering->span.latest, block->at);
    subjects_add_written(gathering->subjects, block->subjects);
}

static void write_span(struct buffer *out, struct gathering *gathering)
{
    struct buffer subjects = {0};
    subjects_write(&subjects, gathering->subjects);
    gathering->span.subjects = buffer_bytes(&subjects);
    span_write(out, &gathering->span);
    out->failed |= subjects.failed;
    buffer_release(&subjects);
}

static void end_chunk(struct sealing *sealing)
{
    if (sealing->chunk.size == 0)
        return;
    write_span(&sealing->list, &sealing->of_chunk);
    place_write(&sealing->list, pack(sealing, buffer_bytes(&sealing->chunk)));
    sealing->body.failed |= sealing->chunk.failed;
    buffer_clear(&sealing->chunk);
    const struct position end = sealing->of_chunk.span.end;
    begin_span(&sealing->of_chunk, &end);
}

static void add_block(struct sealing *sealing, const struct journal_block *block)
{
    writer_bytes(&sealing->chunk, block->whole);
    add_to_span(&sealing->of_chunk, block);
    add_to_span(&sealing->of_file, block);
    if (sealing->chunk.size >= CHUNK_SIZE)
        end_chunk(sealing);

    char *text = g_memdup2(block->changes.data, block->changes.size);
    g_ptr_array_add(sealing->texts, text);
    struct reader in = reader_of((struct bytes){text, block->changes.size});
    for (struct change change = block_origin(block); change_read(&in, &change);)
        g_array_append_val(sealing->changes, change);
}

static struct place end_list(struct sealing *sealing)
{
    size_t frame = journal_frame_begin(&sealing->body);
    buffer_append(&sealing->body, sealing->list.data, sealing->list.size);
    journal_frame_end(&sealing->body, frame, 0);
    sealing->body.failed |= sealing->list.failed;
    buffer_clear(&sealing->list);
    return (struct place){frame, sealing->body.size - frame};
}

static void write_file(struct sealing *sealing, const struct segment *open, struct buffer *out)
{
    end_chunk(sealing);
    struct place chunks = end_list(sealing);
    record_index_write(sealing->changes, pack, sealing, &sealing->list);
    struct place pages = end_list(sealing);

    segment_write_header(out, &open->header);
    size_t frame = journal_frame_begin(out);
    write_span(out, &sealing->of_file);
    place_write(out, chunks);
    place_write(out, pages);
    journal_frame_end(out, frame, 0);
    buffer_append(out, sealing->body.data, sealing->body.size);
    out->failed |= sealing->body.failed;
}

bool seal_make(struct segment *open, struct buffer *out, GError **error)
{
    g_autoptr(GArray) chunk_subjects = g_array_new(FALSE, FALSE, sizeof(struct subject));
    g_autoptr(GArray) file_subjects = g_array_new(FALSE, FALSE, sizeof(struct subject));
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(struct change));
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    struct sealing sealing = {.of_chunk.subjects = chunk_subjects,
                              .of_file.subjects = file_subjects,
                              .changes = changes,
                              .texts = texts};
    begin_span(&sealing.of_chunk, &open->at);
    begin_span(&sealing.of_file, &open->at);
    enum scan_step step = SCAN_PAUSED;
    for (struct journal_block block; step < SCAN_ENDED;)
        if ((step = segment_next(open, &(struct block_filter){0}, &block, error)) == SCAN_FOUND)
            add_block(&sealing, &block);
    if (step == SCAN_ENDED)
        write_file(&sealing, open, out);
    buffer_release(&sealing.body);
    buffer_release(&sealing.list);
    buffer_release(&sealing.chunk);
    return step == SCAN_ENDED && !out->failed;
}

struct sealer {
    char *folder;
    struct position start; /* for its site and its timeline */
    GThreadPool *thread;   /* NULL until it is first asked */
};

/* A file that stops short of the next, or of its own end, stays open, since more of it may yet be
 * salvaged. */
static void seal_file(const struct sealer *sealer, struct segment_name name, uint64_t last_block)
{
    g_autofree char *open_path = segment_path(sealer->folder, name, false);
    g_autofree char *sealed_path = segment_path(sealer->folder, name, true);
    g_autoptr(Segment) open =
        access(open_path, F_OK) == 0 ? segment_open(sealer->folder, name, NULL) : NULL;
    struct buffer sealed = {0};
    if (open && !open->is_sealed && open->at.site == sealer->start.site &&
        seal_make(open, &sealed, NULL) && open->at.block >= last_block && !segment_has_rest(open) &&
        disk_write_file(NULL, sealed_path, buffer_bytes(&sealed), NULL))
        unlink(open_path);
    buffer_release(&sealed);
}

static void seal_files(gpointer before_block, gpointer context)
{
    const struct sealer *sealer = context;
    setpriority(PRIO_PROCESS, (id_t)gettid(), NICENESS);
    g_autoptr(Timeline) timeline = timeline_read(sealer->folder, sealer->start.timeline, NULL);
    for (guint i = 1; timeline && i < timeline->files->len; i++) {
        uint64_t next = timeline_file(timeline, i)->name.first_block;
        if (next <= *(uint64_t *)before_block)
            seal_file(sealer, timeline_file(timeline, i - 1)->name, next - 1);
    }
    g_free(before_block);
}

struct sealer *sealer_new(const char *folder, const struct position *start)
{
    return g_memdup2(&(struct sealer){g_strdup(folder), *start, NULL}, sizeof(struct sealer));
}

void sealer_ask(struct sealer *sealer, uint64_t before_block)
{
    if (!sealer->thread)
        sealer->thread = g_thread_pool_new(seal_files, sealer, 1, TRUE, NULL);
    g_thread_pool_push(sealer->thread, g_memdup2(&before_block, sizeof before_block), NULL);
}

void sealer_free(struct sealer *sealer)
{
    if (!sealer)
        return;
    if (sealer->thread)
        g_thread_pool_free(sealer->thread, FALSE, TRUE);
    g_free(sealer->folder);
    g_free(sealer);
}
