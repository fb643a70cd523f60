#include "tools/batch/input.h"

#include "tools/batch/formats.h"
#include "tools/batch/unloaded.h"

struct input {
    struct input_reader *reader;
    GArray *fields; /* of struct input_field */
};

static struct input_reader *open_csv(struct source *source, const struct input_options *options,
                                     GError **error)
{
    bool may_be_exact = options->may_be_unloaded && options->decimal_mark != ',';
    struct input_reader *exact = may_be_exact ? unloaded_open(source, options) : NULL;
    if (exact)
        return exact;
    struct input_options plain = *options;
    plain.may_be_guarded = unloaded_may_be_guarded(source, options);
    return (options->layout ? typed_open : delimited_open)(source, &plain, error);
}

static struct input_reader *open_jsonl(struct source *source, const struct input_options *options,
                                       GError **error)
{
    if (!options->layout || options->may_be_unloaded)
        return jsonl_open(source, options, error);
    fault_at(error, 0, "it is read as JSON Lines, and --layout is for --format fixed or csv");
    return NULL;
}

static const struct {
    const char *name;
    struct input_reader *(*open)(struct source *source, const struct input_options *options,
                                 GError **error);
} FORMATS[] = {
    {"csv", open_csv},
    {"jsonl", open_jsonl},
    {"fixed", fixed_open},
};

/* The next line that has text, from its first such character; "" if there is none nearby. */
static const char *next_text(struct source *source)
{
    g_autoptr(GError) error = NULL; /* the reader meets it again */
    struct line line;
    while (source_next(source, &line, &error) && line.number < KIB)
        if (!line_is_blank(&line))
            return line.text.data + strspn(line.text.data, " \t");
    return "";
}

/* The second line counts too, so that JSON below a comment is refused as JSON and not as CSV. */
static bool starts_like_json(struct source *source)
{
    source_mark(source);
    const char *first = next_text(source);
    bool json = *first == '{' ||
                (*first == '[' && strchr("{]\r\n", first[1 + strspn(first + 1, " \t")])) ||
                !strncmp(next_text(source), "{\"", 2);
    source_rewind(source);
    return json;
}

bool input_is_named_json(const char *path)
{
    g_autofree char *name = g_ascii_strdown(path ? path : "", -1);
    return g_str_has_suffix(name, ".jsonl") || g_str_has_suffix(name, ".ndjson") ||
           g_str_has_suffix(name, ".json");
}

static const char *format_of(struct source *source, const struct input_options *options)
{
    if (options->format)
        return options->format;
    return input_is_named_json(options->file_name) || starts_like_json(source) ? "jsonl" : "csv";
}

struct input *input_open(struct source *source, const struct input_options *options, GError **error)
{
    const char *format = format_of(source, options);
    if (options->decimal_mark && (!options->layout || g_ascii_strcasecmp(format, "csv") != 0)) {
        fault_at(error, 0, "--decimal-mark is only for a delimited file that has a layout");
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        if (g_ascii_strcasecmp(format, FORMATS[i].name) != 0)
            continue;
        struct input_reader *reader = FORMATS[i].open(source, options, error);
        if (!reader)
            return NULL;
        struct input *input = g_new(struct input, 1);
        *input = (struct input){reader, g_array_new(false, false, sizeof(struct input_field))};
        return input;
    }
    fault_at(error, 0, "--format %.64s is not known; give csv, jsonl or fixed", format);
    return NULL;
}

void input_free(struct input *input)
{
    if (!input)
        return;
    g_free(input->reader->description);
    input->reader->free(input->reader);
    g_array_unref(input->fields);
    g_free(input);
}

static bool index_names(struct input *input, const struct input_row *row, GError **error)
{
    size_t count;
    const char *fault = records_check_names(&row->record, &count);
    g_array_set_size(input->fields, fault ? 0 : (guint)count);
    if (fault)
        return fault_at(error, row->line, "%s", fault);
    const size_t *columns = input->reader->columns;
    const char *name = row->record.names.data;
    for (size_t i = 0; i < count; i++, name += strlen(name) + 1)
        g_array_index(input->fields, struct input_field, i) =
            (struct input_field){.name = name, .column = columns ? columns[i] : 0};
    return true;
}

bool input_next(struct input *input, struct input_row *row, GError **error)
{
    if (!input->reader->next(input->reader, row, error) ||
        ((row->new_names || input->fields->len == 0) && !index_names(input, row, error)))
        return false;
    struct input_field *fields = (struct input_field *)input->fields->data;
    row->fields = fields;
    row->count = input->fields->len;
    const char *value = row->record.values.data;
    for (size_t i = 0; i < row->count; i++) {
        size_t size = strlen(value);
        fields[i].value = (struct bytes){value, size};
        if (size > LIMIT_VALUE)
            return input_refuse(row, i, "is longer than the limit of 16 MiB", error);
        value += size + 1;
    }
    return true;
}

const char *input_description(const struct input *input)
{
    return input->reader->description;
}

bool input_has_columns(const struct input *input)
{
    return input->reader->columns != NULL;
}

bool input_counts_records(const struct input *input)
{
    return input->reader->counts_records;
}

const char *input_unit(const struct input *input)
{
    return input->reader->counts_records ? "record" : "line";
}

bool input_is_exact(const struct input *input)
{
    return input->reader->is_exact;
}

bool input_has_reasons(const struct input *input)
{
    return input->reader->has_reasons;
}

uint64_t input_title_lines(const struct input *input)
{
    return input->reader->title_lines;
}

struct skipper *input_skipper(const struct input *input)
{
    return input->reader->skipper;
}

bool input_refuse(const struct input_row *row, size_t field, const char *cause, GError **error)
{
    const struct input_field *bad = &row->fields[field];
    if (bad->column)
        return fault_at_column(error, row->line, bad->column, "\"%s\" %s", bad->name, cause);
    return fault_at(error, row->line, "\"%s\" %s", bad->name, cause);
}
