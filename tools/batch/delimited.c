/* The reader of CSV and its kin. */
#include <inttypes.h>

#include "tools/batch/cells.h"
#include "tools/batch/dialect.h"
#include "tools/batch/encoding.h"
#include "tools/batch/formats.h"
#include "tools/batch/formula.h"
#include "txnlib/model/text.h"

#define RENAME "correct it, or give every column's name with --fields and --header-line"

/* What a cell holds, by its first character. */
enum cell_kind {
    CELL_EMPTY = 1,
    CELL_NUMBER = 2,
    CELL_TEXT = 4,
};

struct row_shape {
    uint64_t line;
    size_t count;
    enum cell_kind last;
};

struct delimited {
    struct input_reader reader;
    struct splitter *splitter;
    struct skipper skipper;
    struct dialect dialect;
    GStrv headings; /* of every column; one that is empty has no field */
    size_t *columns;
    size_t field_count;
    size_t reason_column; /* or 0 */
    GString *unguarded;   /* the cells of a row, where there is such a column */
    size_t least_cells;
    size_t most_cells;
    struct buffer names;
    struct buffer values; /* for a row whose cells are not the fields */
    bool spaced;          /* the header has a blank after each separator, and no option says why */
    bool named_by_layout;
    bool is_listing;        /* it has the header of one that --csv prints */
    bool has_escapes;       /* and its byte-order mark, so it is as that left it */
    struct row_shape above; /* the row before this one */
    struct row_shape first_short;
    uint64_t short_rows;
    uint64_t full_rows;
    unsigned char *kinds; /* that each column has had in the full rows */
    bool shapes_differ;
    uint64_t broken[2]; /* the first two lines that together could be one row, or 0 */
    bool begun;
};

static void delimited_free(struct input_reader *reader)
{
    struct delimited *file = (struct delimited *)reader;
    skipper_release(&file->skipper);
    cells_close(file->splitter);
    g_strfreev(file->headings);
    g_free(file->columns);
    g_free(file->kinds);
    if (file->unguarded)
        g_string_free(file->unguarded, true);
    buffer_release(&file->names);
    buffer_release(&file->values);
    g_free(file);
}

static bool repeats_header(const struct delimited *file, const struct raw_record *cells)
{
    const char *first = cells->text.data;
    if (!strncmp(first, ENCODING_MARK, sizeof ENCODING_MARK - 1))
        return true;
    while (*first == ' ')
        first++;
    if (text_upper(*first) != text_upper(*file->headings[0]) ||
        g_ascii_strncasecmp(first, file->headings[0], strlen(file->headings[0])) != 0)
        return false;
    const char *cell = cells->text.data;
    for (size_t i = 0; i < cells->count && file->headings[i]; i++, cell += strlen(cell) + 1) {
        size_t size = strlen(file->headings[i]);
        cell += strspn(cell, " ");
        if (g_ascii_strncasecmp(cell, file->headings[i], size) != 0 ||
            cell[size + strspn(cell + size, " ")])
            return false;
    }
    return true;
}

/* Whether it was typed like prose: a, b, c. */
static bool is_spaced(const struct raw_record *cells)
{
    const char *cell = cells->text.data;
    for (size_t i = 0; i < cells->count; i++, cell += strlen(cell) + 1)
        if (strspn(cell, " ") != (i > 0))
            return false;
    return cells->count > 1;
}

static bool refuse_width(const struct delimited *file, const struct raw_record *cells,
                         GError **error)
{
    bool is_short = cells->count < file->least_cells;
    size_t expected = is_short ? file->least_cells : file->most_cells;
    g_autofree char *rule =
        file->reader.header_line
            ? g_strdup_printf("the header on line %" PRIu64, file->reader.header_line)
            : g_strdup(file->named_by_layout ? "--layout" : "--fields");
    if (file->named_by_layout && !file->begun && cells->count == 1)
        return fault_at(error, cells->number,
                        "it has one column; give --format fixed if the file is fixed-width, or "
                        "else --separator");
    return fault_at_column(error, cells->number, MIN(cells->count, expected) + 1,
                           "the row has %zu column%s separated by %s, where %s calls for %zu; %s%s",
                           cells->count, cells->count == 1 ? "" : "s",
                           dialect_separator_name(file->dialect.separator), rule, expected,
                           is_short ? "complete the row or remove it"
                                    : "put quotes around a value that holds one",
                           file->begun ? "" : ", or give --header-line or --separator");
}

/* A row may lack its last cells, unless it could as well be a part of a line, or no row at all. */
static bool check_short_row(struct delimited *file, const struct raw_record *cells, GError **error)
{
    const char *first = cells->text.data;
    bool is_word = g_unichar_isalnum(g_utf8_get_char(first)) && !strpbrk(first, " \t,;|");
    bool is_stray = cells->count == 1 && (!is_word || (!file->reader.header_line && !file->begun));
    if (is_stray || file->dialect.ends_rows)
        return refuse_width(file, cells, error);
    if (!cells->closed)
        return fault_at_column(error, cells->number, cells->count + 1,
                               "the row lacks this column and its line end, so the file may be "
                               "cut short; if it is whole, end the line");
    size_t joined = file->above.count + cells->count - 1;
    bool may_go_on = file->above.count < file->least_cells || file->above.last != CELL_EMPTY;
    if (file->begun && may_go_on && joined >= file->least_cells && joined <= file->most_cells &&
        !file->broken[0]) {
        file->broken[0] = file->above.line;
        file->broken[1] = cells->number;
    }
    return true;
}

static bool refuse_broken_line(const struct delimited *file, GError **error)
{
    return fault_at(error, file->broken[1],
                    "it may be the rest of line %" PRIu64 ", since together they have the "
                    "columns of one row; put quotes around a value that holds a line break, "
                    "or give each row all its %s",
                    file->broken[0], dialect_separator_name(file->dialect.separator));
}

static void note_shape(struct delimited *file, const struct raw_record *cells)
{
    struct row_shape shape = {.line = cells->number, .count = cells->count};
    bool is_short = cells->count < file->least_cells;
    const char *cell = cells->text.data;
    for (size_t i = 0; i < cells->count; i++, cell += strlen(cell) + 1) {
        shape.last = !*cell                                ? CELL_EMPTY
                     : g_ascii_isdigit(cell[*cell == '-']) ? CELL_NUMBER
                                                           : CELL_TEXT;
        if (!is_short)
            file->kinds[i] |= (unsigned char)shape.last;
    }
    file->full_rows += !is_short;
    if (is_short && file->short_rows++ == 0)
        file->first_short = shape;
    file->shapes_differ |=
        file->begun && (shape.count != file->above.count || shape.last != file->above.last);
    file->above = shape;
}

/* Whether the only short row of a file may lack a cell before its end, and not those at its end. */
static bool may_be_shifted(const struct delimited *file)
{
    const struct row_shape *row = &file->first_short;
    unsigned own = file->kinds[row->count - 1];
    if (row->last == CELL_EMPTY)
        return !(own & CELL_EMPTY);
    bool fits_last_column = file->kinds[file->least_cells - 1] & row->last;
    bool leaves_gap = !(file->kinds[row->count] & CELL_EMPTY);
    return fits_last_column && (leaves_gap || !(own & (row->last | CELL_EMPTY)));
}

/* Only the whole file tells whether short rows are its habit. */
static void check_at_end(const struct delimited *file, GError **error)
{
    if (file->broken[0] && file->short_rows < 3)
        refuse_broken_line(file, error);
    if (*error || file->short_rows != 1 || file->full_rows < 2 || !may_be_shifted(file))
        return;
    fault_at(error, file->first_short.line,
             "it alone has %zu of the %zu columns, so its values may be in the wrong ones; "
             "give it all its %s",
             file->first_short.count, file->least_cells,
             dialect_separator_name(file->dialect.separator));
    if (file->first_short.line == file->above.line)
        fault_append(*error, "; if it is totals or a trailer, give --skip-last %" PRIu64,
                     file->skipper.last + 1);
}

static bool check_width(struct delimited *file, const struct raw_record *cells, GError **error)
{
    if (cells->loose && (cells->count < file->least_cells || cells->count > file->most_cells))
        return fault_at(
            error, cells->number,
            "its quotes can be read in no single way that gives %zu columns; " CELLS_QUOTE_RULE,
            file->least_cells);
    if (cells->count > file->most_cells)
        return refuse_width(file, cells, error);
    if (cells->count < file->least_cells && !check_short_row(file, cells, error))
        return false;
    note_shape(file, cells);
    return !file->broken[0] || !file->shapes_differ || refuse_broken_line(file, error);
}

/* What --csv changes to be safe in a spreadsheet cannot be told from text that was always so. */
static bool check_unchanged(const struct delimited *file, const struct raw_record *cells,
                            GError **error)
{
    const char *cell = cells->text.data;
    for (size_t column = 1; column <= cells->count; column++, cell += strlen(cell) + 1)
        if (formula_is_guarded(cell) || (file->has_escapes && formula_has_escape(cell)))
            return fault_at_column(error, cells->number, column,
                                   "\"%.64s\" may have been changed by --csv or unload, which "
                                   "put an apostrophe before a formula, and --csv escapes control "
                                   "characters; use what --json or unload --format jsonl prints, "
                                   "which is exact",
                                   cell);
    return true;
}

/*
 * Gives each field its cell, or else no text. Spreadsheets also save columns that were only ever
 * formatted, which have no name and no text.
 */
static bool fit_to_fields(struct delimited *file, const struct raw_record *cells, GError **error)
{
    file->values.size = 0;
    const char *cell = cells->text.data;
    for (size_t column = 1, field = 0; column <= MAX(cells->count, file->least_cells); column++) {
        cell = column <= cells->count ? cell : "";
        size_t size = strlen(cell);
        if (field < file->field_count && file->columns[field] == column) {
            buffer_append(&file->values, cell, size + 1);
            field++;
        } else if (column != file->reason_column && strspn(cell, " \t") < size) {
            return fault_at_column(error, cells->number, column,
                                   "it has a value, but no name in the header; name the column, "
                                   "or give --header-line if the header is not line %" PRIu64,
                                   file->reader.header_line);
        }
        cell += size + 1;
    }
    return !file->values.failed || fault_no_memory(error);
}

/* Rejected rows were written with formula_guard(), which a spreadsheet saves as it found it. */
static void unguard(struct delimited *file, struct raw_record *cells)
{
    GString *out = g_string_truncate(file->unguarded, 0);
    const char *cell = cells->text.data;
    for (size_t i = 0; i < cells->count; i++, cell += strlen(cell) + 1) {
        formula_unguard(out, cell);
        g_string_append_c(out, '\0');
    }
    cells->text = (struct bytes){out->str, out->len};
}

static bool next_cells(void *splitter, struct raw_record *cells, GError **error)
{
    return cells_next(splitter, cells, error);
}

static bool delimited_next(struct input_reader *reader, struct input_row *row, GError **error)
{
    struct delimited *file = (struct delimited *)reader;
    struct raw_record cells;
    if (!skipper_next(&file->skipper, next_cells, file->splitter, &cells, error)) {
        if (!*error)
            check_at_end(file, error);
        return false;
    }
    if (!check_width(file, &cells, error) ||
        (file->is_listing && !file->reason_column && !check_unchanged(file, &cells, error)))
        return false;
    if (file->spaced && !file->begun && is_spaced(&cells))
        return fault_at_column(error, cells.number, 2,
                               "a blank follows each separator; --trim drops such blanks, and "
                               "--no-trim keeps them in the values");
    if (file->field_count > 1 && repeats_header(file, &cells))
        return fault_at(error, cells.number, "%s",
                        file->reader.header_line
                            ? "another file's header starts here; remove it, or submit each file"
                            : "it is a header; give its number with --header-line");
    if (file->reason_column)
        unguard(file, &cells);
    if (cells.count > file->field_count || cells.count < file->least_cells) {
        if (!fit_to_fields(file, &cells, error))
            return false;
        cells.text = buffer_bytes(&file->values);
    }
    row->line = cells.number;
    row->record = (struct records){1, buffer_bytes(&file->names), cells.text};
    row->new_names = !file->begun;
    file->begun = true;
    return true;
}

static bool is_listing(const struct raw_record *header)
{
    static const char MASTER_FILE[] = "key\0value";
    static const char TRANSACTION_FILE[] = "id\0state\0key";
    return bytes_equal(header->text, (struct bytes){MASTER_FILE, sizeof MASTER_FILE}) ||
           (header->text.size >= sizeof TRANSACTION_FILE &&
            !memcmp(header->text.data, TRANSACTION_FILE, sizeof TRANSACTION_FILE));
}

static bool read_header(struct delimited *file, const struct input_options *options, GError **error)
{
    struct raw_record cells;
    for (size_t row = 0; row <= file->dialect.title_rows; row++) {
        if (cells_next(file->splitter, &cells, error))
            continue;
        if (!*error)
            fault_at(error, 0, "it is empty: there is no header, and no row");
        return false;
    }
    file->reader.header_line = cells.number;
    file->spaced = !options->separator && !options->keeps_blanks && is_spaced(&cells);
    file->is_listing = options->may_be_guarded || is_listing(&cells);
    /* A title counts among the records that are left out. */
    file->skipper.first -= MIN(file->skipper.first, file->dialect.title_rows);
    file->reader.title_lines = file->dialect.title_rows ? cells.number - 1 : 0;
    file->headings = cells_trimmed(&cells);
    if (cells.loose)
        return fault_at(error, cells.number, "a quote is out of place; " CELLS_QUOTE_RULE);
    if (options->header_line && cells.number != options->header_line)
        return fault_at(error, options->header_line,
                        "it holds no names; did you mean --header-line %" PRIu64 "?", cells.number);
    for (size_t i = 0; i < cells.count && !options->header_line; i++)
        if (dialect_is_figure(file->headings[i]))
            return fault_at_column(error, cells.number, i + 1,
                                   "\"%.64s\" looks like data, not a name; give --fields for a "
                                   "file with no header, or the header's line with --header-line",
                                   file->headings[i]);
    return true;
}

static bool refuse_name(const struct delimited *file, const struct input_options *options,
                        size_t column, const char *cause, GError **error)
{
    const char *name = file->headings[column - 1];
    if (options->fields)
        return fault_at(error, 0, "--fields: the name \"%.64s\" %s", name, cause);
    return fault_at_column(error, file->reader.header_line, column,
                           "the name \"%.64s\" %s; " RENAME, name, cause);
}

static const char *name_fault(const char *name, GHashTable *seen)
{
    if (!text_is_valid(name, LIMIT_FIELD_NAME))
        return "is not UTF-8 within the limit of 256 bytes";
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at < ' ')
            return "holds a line break or another control character";
    return g_hash_table_add(seen, g_ascii_strup(name, -1)) ? NULL : "is there twice";
}

static void find_reasons(struct delimited *file)
{
    for (size_t i = 0; file->headings[i]; i++)
        if (text_same_name(g_strstrip(file->headings[i]), INPUT_REASON_FIELD))
            file->reason_column = i + 1;
    if (!file->reason_column)
        return;
    file->reader.has_reasons = true;
    file->unguarded = g_string_new(NULL);
    for (char **name = file->headings; *name; name++) {
        formula_unguard(g_string_truncate(file->unguarded, 0), *name);
        g_strlcpy(*name, file->unguarded->str, strlen(*name) + 1);
    }
}

static bool name_fields(struct delimited *file, const struct input_options *options, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t count = g_strv_length(file->headings);
    file->reader.columns = file->columns = g_new(size_t, count);
    for (size_t column = 1; column <= count; column++) {
        const char *name = g_strstrip(file->headings[column - 1]);
        if ((!*name && !options->fields) || column == file->reason_column)
            continue;
        const char *fault = *name ? name_fault(name, seen) : "is empty";
        if (fault)
            return refuse_name(file, options, column, fault, error);
        buffer_append(&file->names, name, strlen(name) + 1);
        file->columns[file->field_count++] = file->least_cells = column;
    }
    if (file->field_count == 0)
        return fault_at(error, file->reader.header_line, "no column has a name");
    buffer_append(&file->names, "", 1);
    file->most_cells = count;
    if (file->dialect.ends_rows && !options->fields)
        file->least_cells = ++file->most_cells;
    file->kinds = g_malloc0(file->most_cells);
    return !file->names.failed || fault_no_memory(error);
}

static bool begin(struct delimited *file, const struct input_options *options, GError **error)
{
    if ((!options->fields || options->header_line) && !read_header(file, options, error))
        return false;
    if (options->fields) {
        g_strfreev(file->headings);
        file->headings = g_strdupv((GStrv)options->fields);
    }
    find_reasons(file);
    if (!name_fields(file, options, error))
        return false;
    const char *separator = dialect_separator_name(file->dialect.separator);
    file->reader.description =
        file->reader.header_line
            ? g_strdup_printf("CSV separated by %s, with the header on line %" PRIu64, separator,
                              file->reader.header_line)
            : g_strdup_printf("CSV separated by %s, with no header", separator);
    return true;
}

struct input_reader *delimited_open(struct source *source, const struct input_options *options,
                                    GError **error)
{
    struct dialect dialect;
    if (!dialect_find(source, options, &dialect, error))
        return NULL;
    struct delimited *file = g_new(struct delimited, 1);
    *file = (struct delimited){
        .reader = {.next = delimited_next, .free = delimited_free, .separator = dialect.separator},
        .splitter = cells_open(source, dialect.separator, options->trim),
        .skipper = {.first = options->skip_first.count, .last = options->skip_last.count},
        .dialect = dialect,
        .named_by_layout = options->layout && options->fields,
    };
    file->reader.skipper = &file->skipper;
    if (!begin(file, options, error)) {
        delimited_free(&file->reader);
        return NULL;
    }
    file->has_escapes = source_has_byte_order_mark(source);
    return &file->reader;
}
