/* The reader of a delimited file that has a layout. */
#include <inttypes.h>

#include "refdata/layout/layout_number.h"
#include "tools/batch/first_row.h"
#include "tools/batch/formats.h"
#include "tools/batch/notation.h"
#include "txnlib/model/text.h"

enum {
    HEADER_LINES = 50,  /* in which a header is sought */
    PREVIEW_SIZE = MIB, /* of the rows in which a decimal mark is sought before any is read */
};

#define NO_COLUMN G_MAXUINT

struct typed {
    struct input_reader reader;
    struct input_reader *cells;
    const struct layout *layout;
    GPtrArray *fields;    /* the layout's field for each of the row's, or NULL where it has none */
    gunichar *currencies; /* the sign that each has had, or 0 */
    GString *values;
    bool matched;
    guint *columns; /* for each of the layout's fields, the index of its cell, or NO_COLUMN */
    GPtrArray *row; /* of those cells */
    GString *shape; /* the value of a record's type or counter */
    struct notation *notation;
    bool is_plain;
    bool lacks_header; /* none was found or named, and no row has been read */
    bool may_be_fixed; /* nor was a format given */
};

static void typed_free(struct input_reader *reader)
{
    struct typed *file = (struct typed *)reader;
    g_free(file->cells->description);
    file->cells->free(file->cells);
    g_ptr_array_unref(file->fields);
    g_free(file->currencies);
    g_string_free(file->values, true);
    g_free(file->columns);
    g_ptr_array_unref(file->row);
    g_string_free(file->shape, true);
    notation_free(file->notation);
    g_free(file);
}

/* Whether each of its bytes is in a field that has a column, or in a filler that redefines it. */
static bool has_other_view(const struct typed *file, const struct layout_field *field)
{
    unsigned covered = field->offset;
    for (unsigned before = UINT_MAX; covered != before && covered < field->offset + field->width;) {
        before = covered;
        for (guint i = 0; i < file->layout->fields->len; i++) {
            const struct layout_field *other = layout_field_at(file->layout, i);
            if ((other->name ? file->columns[i] != NO_COLUMN : other->redefines) &&
                !(layout_field_types(field) & ~layout_field_types(other)) &&
                other->offset <= covered)
                covered = MAX(covered, other->offset + other->width);
        }
    }
    return covered >= field->offset + field->width;
}

/* A layout does not keep where it came from, but the names of DDS are short and in capitals. */
static void suggest_names(const struct layout *layout, uint64_t header_line, GError *error)
{
    fault_append(error, "name the columns with --header-line %" PRIu64 " and --fields",
                 header_line);
    for (guint i = 0; i < layout->fields->len; i++) {
        const char *name = layout_field_at(layout, i)->name;
        if (!name || strlen(name) > 10 || strpbrk(name, G_CSET_a_2_z "-("))
            return;
    }
    fault_append(error, "; a layout from DDS has the ALIAS names with aliases = true");
}

static bool check_columns(const struct typed *file, GError **error)
{
    for (guint i = 0; i < file->layout->fields->len; i++) {
        const struct layout_field *field = layout_field_at(file->layout, i);
        if (!field->name || file->columns[i] != NO_COLUMN || has_other_view(file, field))
            continue;
        fault_at(error, 0,
                 "no column is named \"%s\", as a field of layout %s is; correct the header, or ",
                 field->name, file->layout->name);
        suggest_names(file->layout, MAX(file->reader.header_line, 1), *error);
        return false;
    }
    return true;
}

static bool match_fields(struct typed *file, const struct input_row *row, GError **error)
{
    g_ptr_array_set_size(file->fields, 0);
    for (const char *name = row->record.names.data; *name; name += strlen(name) + 1)
        g_ptr_array_add(file->fields, NULL);
    g_free(file->currencies);
    file->currencies = g_new0(gunichar, file->fields->len);
    for (guint i = 0; i < file->layout->fields->len; i++) {
        const struct layout_field *field = layout_field_at(file->layout, i);
        if (!field->name)
            continue;
        const char *name = row->record.names.data;
        size_t at = 0;
        for (; *name && !text_same_name(name, field->name); at++)
            name += strlen(name) + 1;
        file->columns[i] = *name ? (guint)at : NO_COLUMN;
        if (*name)
            file->fields->pdata[at] = (void *)field;
    }
    file->matched = check_columns(file, error);
    return file->matched;
}

/* The sign is dropped, so amounts in two currencies would be added up as if they were in one. */
static bool check_currency(const struct layout_field *field, const char *cell, gunichar *usual,
                           GError **error)
{
    gunichar currency = layout_field_is_number(field) ? layout_number_currency(cell) : 0;
    if (!*usual)
        *usual = currency;
    return !currency || currency == *usual ||
           layout_field_refuse(error, "is in another currency than the rows above it");
}

static const char *value_of(guint index, void *context)
{
    struct typed *file = context;
    if (file->columns[index] == NO_COLUMN)
        return "";
    const char *cell = file->row->pdata[file->columns[index]];
    return layout_field_read_cell(layout_field_at(file->layout, index), cell,
                                  notation_marks(file->notation, cell),
                                  g_string_truncate(file->shape, 0), NULL)
               ? file->shape->str
               : cell;
}

/* The next row that is not of a type to skip. */
static bool next_row(struct typed *file, struct input_row *row, GError **error)
{
    bool new_names = false;
    for (bool is_skipped = true; is_skipped; new_names |= row->new_names) {
        if (!file->cells->next(file->cells, row, error) ||
            (!file->matched && !match_fields(file, row, error)))
            return false;
        const char *cell = row->record.values.data;
        g_ptr_array_set_size(file->row, 0);
        for (guint i = 0; i < file->fields->len; i++, cell += strlen(cell) + 1)
            g_ptr_array_add(file->row, (void *)cell);
        const struct layout_record_type *type = layout_type_of(file->layout, value_of, file);
        is_skipped = type && type->skipped;
    }
    row->new_names = new_names;
    g_autoptr(GError) fault = NULL;
    return file->is_plain || layout_check_shape(file->layout, value_of, file, &fault) ||
           fault_at(error, row->line, "%s (layout %s)", fault->message, file->layout->name);
}

static bool read_cell(struct typed *file, guint column, GError **error)
{
    const struct layout_field *field = file->fields->pdata[column];
    const char *cell = file->row->pdata[column];
    guint index = (guint)(field - layout_field_at(file->layout, 0));
    if (!file->is_plain && !layout_has_field(file->layout, index, value_of, file))
        return !cell[strspn(cell, " ")] ||
               layout_field_refuse(error, "has a value, but the row's type or count leaves it out");
    return layout_field_read_cell(field, cell, notation_marks(file->notation, cell), file->values,
                                  error) &&
           check_currency(field, cell, &file->currencies[column], error);
}

static bool read_row(struct typed *file, struct input_row *row, GError **error)
{
    g_string_truncate(file->values, 0);
    for (guint i = 0; i < file->fields->len; i++) {
        const struct layout_field *field = file->fields->pdata[i];
        const char *cell = file->row->pdata[i];
        size_t column = file->reader.columns[i];
        bool is_number = field && notation_applies(field);
        if (is_number && !notation_take(file->notation, field, cell, row->line, column, error))
            return false;
        g_autoptr(GError) fault = NULL;
        if (!field) {
            g_string_append(file->values, cell);
        } else if (!read_cell(file, i, &fault)) {
            fault_at_column(error, row->line, column, "\"%s\" %s (layout %s)", field->name,
                            fault->message, file->layout->name);
            if (is_number)
                notation_explain(file->notation, cell, *error);
            return false;
        }
        g_string_append_c(file->values, '\0');
    }
    row->record.values = (struct bytes){file->values->str, file->values->len};
    return true;
}

/* Read as a delimited file, a fixed-width one fails at once, in any of several ways. */
static void suggest_format(GError *error)
{
    if (error->code == FAULT_INPUT && !strstr(error->message, "--format fixed"))
        fault_append(error, "; if the file is fixed-width, give --format fixed");
}

/* A first row that fills the columns is delimited, and may be a header with other names. */
static void explain_first_row(const struct typed *file, const struct input_row *row, GError *error)
{
    guint count = file->row->len;
    if (count > 1 && *(const char *)file->row->pdata[count - 1]) {
        fault_append(error, "; if it is a header, ");
        suggest_names(file->layout, row->line, error);
    } else if (file->may_be_fixed) {
        suggest_format(error);
    }
}

static bool typed_next(struct input_reader *reader, struct input_row *row, GError **error)
{
    struct typed *file = (struct typed *)reader;
    bool is_read = next_row(file, row, error) && read_row(file, row, error);
    if (*error && file->lacks_header)
        explain_first_row(file, row, *error);
    else if (!is_read && !*error)
        notation_check(file->notation, error);
    file->lacks_header = false;
    return is_read;
}

/* Whether `name` stands in the line as a cell would, whatever the separator is. */
static bool holds_name(const char *line, const char *name, const char *separator)
{
    g_autofree char *upper = g_ascii_strup(name, -1);
    g_autofree char *edges =
        g_strconcat(",;\t|\"", separator && strlen(separator) == 1 ? separator : "", NULL);
    for (const char *at = line; (at = strstr(at, upper)); at++) {
        const char *before = at;
        while (before > line && before[-1] == ' ')
            before--;
        const char *after = at + strlen(upper);
        if ((before == line || strchr(edges, before[-1])) &&
            strchr(edges, after[strspn(after, " ")]))
            return true;
    }
    return false;
}

/* One name could be chance in a row of data, so below the first line it takes most of them. */
static bool has_header(struct source *source, const GPtrArray *names, const char *separator)
{
    g_autoptr(GError) error = NULL; /* the reader meets it again */
    bool found = false;
    struct line line;
    source_mark(source);
    for (size_t size = 0;
         !found && size < MIB && source_next(source, &line, &error) && line.number <= HEADER_LINES;
         size += line.text.size) {
        g_autofree char *upper = g_ascii_strup(line.text.data, (gssize)MIN(line.text.size, MIB));
        guint count = 0;
        for (guint i = 0; i < names->len; i++)
            count += holds_name(upper, names->pdata[i], separator);
        found = count > (line.number == 1 ? 0 : names->len / 2);
    }
    source_rewind(source);
    return found;
}

/* `how` has the names of the columns. */
static struct typed *typed_new(struct source *source, const struct input_options *options,
                               const struct input_options *how, GError **error)
{
    const struct layout *layout = options->layout;
    struct input_reader *cells = delimited_open(source, how, error);
    if (!cells)
        return NULL;
    struct typed *file = g_new(struct typed, 1);
    *file = (struct typed){*cells, cells, layout, g_ptr_array_new(), .values = g_string_new(NULL)};
    file->columns = g_new0(guint, layout->fields->len);
    file->row = g_ptr_array_new();
    file->shape = g_string_new(NULL);
    /* Rejected rows have numbers as they are stored, unless a spreadsheet has saved them anew. */
    struct input_options marks = *options;
    if (cells->has_reasons && cells->separator == ',')
        marks.decimal_mark = '.';
    file->notation = notation_new(&marks, cells->separator);
    file->is_plain = layout_is_plain(layout);
    file->reader.next = typed_next;
    file->reader.free = typed_free;
    return file;
}

/* Reads on until a number shows its decimal mark. The real reading meets any fault again. */
static void preview_numbers(struct typed *file)
{
    g_autoptr(GError) error = NULL;
    struct input_row row;
    for (size_t size = 0; size < PREVIEW_SIZE && next_row(file, &row, &error);
         size += row.record.values.size) {
        bool has_numbers = false;
        for (guint i = 0; i < file->fields->len; i++) {
            if (!file->fields->pdata[i] || !notation_applies(file->fields->pdata[i]))
                continue;
            has_numbers = true;
            if (notation_preview(file->notation, file->row->pdata[i], row.line))
                return;
        }
        if (!has_numbers)
            return;
    }
}

static struct typed *open_after_preview(struct source *source, const struct input_options *options,
                                        const struct input_options *how, GError **error)
{
    source_mark(source);
    struct typed *preview = typed_new(source, options, how, error);
    if (preview)
        preview_numbers(preview);
    source_rewind(source);
    if (!preview)
        return NULL;
    struct typed *file = typed_new(source, options, how, error);
    if (file) {
        struct notation *unused = file->notation;
        file->notation = preview->notation;
        preview->notation = unused;
    }
    typed_free(&preview->reader);
    return file;
}

/* Where the fields are text, a header with other names would pass for a record. */
static bool check_first_row(struct source *source, const struct input_options *options,
                            const struct input_options *how, GError **error)
{
    g_autoptr(GError) fault = NULL; /* the real reading meets it again */
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    uint64_t line = 0;
    struct input_row row;
    source_mark(source);
    struct typed *file = typed_new(source, options, how, &fault);
    for (size_t size = 0; file && size < PREVIEW_SIZE && rows->len < HEADER_LINES &&
                          next_row(file, &row, &fault) && read_row(file, &row, &fault);
         size += row.record.values.size) {
        line = line ? line : row.line;
        char **cells = g_new0(char *, file->row->len + 1);
        const char *cell = row.record.values.data;
        for (guint i = 0; i < file->row->len; i++, cell += strlen(cell) + 1)
            cells[i] = g_strdup(cell);
        g_ptr_array_add(rows, cells);
    }
    source_rewind(source);
    if (file)
        typed_free(&file->reader);
    if (!first_row_is_in_doubt(rows))
        return true;
    fault_at(error, line,
             "it looks like a header, but has no name of a field of layout %s. If it is a record, "
             "give --skip-first 0; if it is a header, ",
             options->layout->name);
    suggest_names(options->layout, line, *error);
    return false;
}

struct input_reader *typed_open(struct source *source, const struct input_options *options,
                                GError **error)
{
    const struct layout *layout = options->layout;
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);
    for (guint i = 0; i < layout->fields->len; i++)
        if (layout_field_at(layout, i)->name)
            g_ptr_array_add(names, layout_field_at(layout, i)->name);
    struct input_options plain = *options;
    if (options->fields)
        plain.layout = NULL;
    else if (options->header_line || has_header(source, names, options->separator))
        plain.wanted = (const char *const *)names->pdata;
    else
        plain.fields = (const char *const *)names->pdata;
    bool lacks_header = plain.fields && !options->fields;
    if (lacks_header && options->doubts_first_row && !options->skip_first.given &&
        !check_first_row(source, options, &plain, error))
        return NULL;
    bool may_be_fixed = lacks_header && !options->format;
    struct typed *file = open_after_preview(source, options, &plain, error);
    if (!file && may_be_fixed)
        suggest_format(*error);
    if (!file)
        return NULL;
    file->lacks_header = lacks_header;
    file->may_be_fixed = may_be_fixed;
    file->reader.description =
        g_strdup_printf("%s, in layout %s", file->cells->description, layout->name);
    return &file->reader;
}
