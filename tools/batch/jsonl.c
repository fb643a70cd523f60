/* The reader of JSON Lines. */
#include "tools/batch/formats.h"
#include "tools/batch/object.h"

struct jsonl {
    struct input_reader reader;
    struct source *source;
    struct skipper skipper;
    struct object object;
    struct records_builder record;
    struct buffer names; /* the last row's, which stay in place while the rows repeat them */
    bool trim;
};

static void jsonl_free(struct input_reader *reader)
{
    struct jsonl *file = (struct jsonl *)reader;
    skipper_release(&file->skipper);
    object_release(&file->object);
    records_release(&file->record);
    buffer_release(&file->names);
    g_free(file);
}

static bool next_line(void *source, struct raw_record *record, GError **error)
{
    struct line line;
    do
        if (!source_next(source, &line, error))
            return false;
    while (line_is_blank(&line));
    *record = (struct raw_record){line.number, line.text, .closed = line.end_size > 0};
    return true;
}

static bool jsonl_next(struct input_reader *reader, struct input_row *row, GError **error)
{
    struct jsonl *file = (struct jsonl *)reader;
    struct raw_record record;
    if (!skipper_next(&file->skipper, next_line, file->source, &record, error))
        return false;
    const struct line line = {.number = record.number, .text = record.text};
    if (!object_begin(&file->object, &line, error))
        return false;
    if (scanner_take(&file->object.scanner, "["))
        return fault_at(error, line.number,
                        "it is a JSON array, but JSON Lines has one object on each line; "
                        "jq -c '.[]' converts it");
    records_clear(&file->record);
    if (!object_read_record(&file->object, &file->record, file->trim, error) ||
        !object_finish(&file->object, error))
        return false;
    if (!records_view(&file->record, &row->record))
        return fault_no_memory(error);
    reader->has_reasons = file->object.has_dropped;
    row->line = line.number;
    row->new_names = !bytes_equal(row->record.names, buffer_bytes(&file->names));
    if (row->new_names) {
        file->names.size = 0;
        buffer_append(&file->names, row->record.names.data, row->record.names.size);
    }
    row->record.names = buffer_bytes(&file->names);
    return !file->names.failed || fault_no_memory(error);
}

struct input_reader *jsonl_open(struct source *source, const struct input_options *options,
                                GError **error)
{
    if (options->separator || options->header_line || options->fields) {
        fault_at(error, 0,
                 "it is read as JSON Lines, which takes no --separator, --header-line or --fields; "
                 "leave them out, or give --format csv");
        return NULL;
    }
    struct jsonl *file = g_new(struct jsonl, 1);
    *file = (struct jsonl){
        .reader = {.next = jsonl_next, .free = jsonl_free, .description = g_strdup("JSON Lines")},
        .source = source,
        .skipper = {.first = options->skip_first.count, .last = options->skip_last.count},
        .trim = options->trim,
        .object.dropped = INPUT_REASON_FIELD,
    };
    file->reader.skipper = &file->skipper;
    file->reader.is_exact = options->may_be_unloaded;
    return &file->reader;
}
