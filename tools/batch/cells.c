#include "tools/batch/cells.h"

#include <csv.h>

enum {
    STRIDE = 16 /* a loop over this many bytes compiles to a few vector instructions */
};

struct splitter {
    struct source *source;
    struct csv_parser parser;
    char separator;
    bool trim;
    struct buffer text;
    struct buffer first_line; /* of a row that goes on below it */
    size_t count;
    bool row_ended;
    bool line_is_empty;
    char usual_end[3]; /* how the file's first line ends */
};

static int is_blank(unsigned char c)
{
    return c == ' ' || c == '\t';
}

static int is_never_blank(G_GNUC_UNUSED unsigned char c)
{
    return false;
}

struct splitter *cells_open(struct source *source, char separator, bool trim)
{
    struct splitter *splitter = g_new(struct splitter, 1);
    *splitter = (struct splitter){.source = source, .separator = separator, .trim = trim};
    csv_init(&splitter->parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&splitter->parser, (unsigned char)separator);
    csv_set_space_func(&splitter->parser, trim ? is_blank : is_never_blank);
    csv_set_blk_size(&splitter->parser, (size_t)256 * KIB);
    return splitter;
}

void cells_close(struct splitter *splitter)
{
    if (!splitter)
        return;
    csv_free(&splitter->parser);
    buffer_release(&splitter->text);
    buffer_release(&splitter->first_line);
    g_free(splitter);
}

static void add_cell(void *data, size_t size, void *context)
{
    struct splitter *splitter = context;
    const unsigned char *cell = data;
    while (splitter->trim && size > 0 && is_blank(cell[size - 1]))
        size--;
    for (; splitter->trim && size > 0 && is_blank(*cell); size--)
        cell++;
    buffer_append(&splitter->text, cell, size);
    buffer_append(&splitter->text, "", 1);
    splitter->count++;
}

static void end_row(G_GNUC_UNUSED int end, void *context)
{
    struct splitter *splitter = context;
    splitter->row_ended = true;
}

static size_t parse(struct splitter *splitter, const char *data, size_t size)
{
    return csv_parse(&splitter->parser, data, size, add_cell, end_row, splitter);
}

/* Most lines have no quotes, and are their own cells once each separator is a NUL. */
static void split_plain(struct splitter *splitter, struct bytes line)
{
    if (!buffer_reserve(&splitter->text, line.size + STRIDE))
        return;
    char *out = splitter->text.data;
    const char separator = splitter->separator;
    size_t count = 1;
    memcpy(out, line.data, line.size);
    memset(out + line.size, 0, STRIDE);
    for (char *part = out; part < out + line.size; part += STRIDE) {
        unsigned char ends = 0;
        for (size_t i = 0; i < STRIDE; i++) {
            bool ends_cell = part[i] == separator;
            part[i] = (char)(ends_cell ? '\0' : part[i]);
            ends += ends_cell;
        }
        count += ends;
    }
    splitter->text.size = line.size + 1;
    splitter->count = count;
    splitter->row_ended = true;
}

static bool cell_is_blank_so_far(const struct csv_parser *parser)
{
    size_t at = parser->entry_pos;
    while (at > 0 && is_blank(parser->entry_buf[at - 1]))
        at--;
    return at == 0;
}

static bool only_blanks_remain(const struct splitter *splitter, const char *at)
{
    at += strspn(at, " ");
    return *at == splitter->separator || *at == '\r' || *at == '\n' || *at == '\0';
}

static bool split_quoted(struct splitter *splitter, const struct line *line, uint64_t first_line,
                         GError **error)
{
    struct csv_parser *parser = &splitter->parser;
    struct bytes text = line->text;
    for (size_t at = 0; (at += parse(splitter, text.data + at, text.size - at)) < text.size; at++) {
        if (csv_error(parser) != CSV_EPARSE)
            return fault_no_memory(error);
        if (parser->quoted ? only_blanks_remain(splitter, text.data + at)
                           : cell_is_blank_so_far(parser))
            return fault_at_column(error, first_line, splitter->count + 1,
                                   "there are blanks outside the quotes; --trim drops them");
        if (parser->quoted)
            return fault_at_column(error, first_line, splitter->count + 1,
                                   "text follows the closing quote; " CELLS_QUOTE_RULE);
        /* In a cell that has no quotes around it, a quote is only text, as in 12" PIPE. */
        csv_set_opts(parser, CSV_REPALL_NL);
        parse(splitter, text.data + at, 1);
        csv_set_opts(parser, CSV_STRICT | CSV_REPALL_NL);
    }
    /* Inside a cell the file's own line end is a line feed, so saving it anew changes no value. */
    char end[3] = "";
    memcpy(end, text.data + text.size, line->end_size);
    const char *meant = !*end || !strcmp(end, splitter->usual_end) ? "\n" : end;
    return parse(splitter, meant, strlen(meant)) == strlen(meant) || fault_no_memory(error);
}

/* Reads the further lines of a row whose quote is still open. */
static bool split_rest(struct splitter *splitter, struct raw_record *cells, GError **error)
{
    while (!splitter->row_ended && !splitter->text.failed) {
        struct line line;
        if (splitter->parser.entry_pos > LIMIT_VALUE || splitter->text.size > LIMIT_TRANSACTION)
            return fault_at_column(error, cells->number, splitter->count + 1,
                                   "the quote is not closed within the limit of 16 MiB for a "
                                   "value and 64 MiB for a row");
        if (!source_next(splitter->source, &line, error))
            return !*error && fault_at_column(error, cells->number, splitter->count + 1,
                                              "the quote is never closed; is the file cut short?");
        if (!split_quoted(splitter, &line, cells->number, error))
            return false;
        cells->closed = line.end_size > 0;
    }
    return true;
}

/* The text between two separators, without the blanks around it if those are dropped. */
static struct bytes piece_at(const struct splitter *splitter, const char *at, const char *end,
                             const char **next)
{
    const char *stop = memchr(at, splitter->separator, (size_t)(end - at));
    stop = stop ? stop : end;
    *next = stop + 1;
    while (splitter->trim && at < stop && is_blank((unsigned char)*at))
        at++;
    while (splitter->trim && at < stop && is_blank((unsigned char)stop[-1]))
        stop--;
    return (struct bytes){at, (size_t)(stop - at)};
}

/*
 * Where the cell that `opening` begins is closed: at the last quote before the next quoted cell, or
 * NULL if that does not end a piece. A piece that begins with a quote opens a cell only after one.
 */
static const char *find_closing(const struct splitter *splitter, const char *opening,
                                const char *end)
{
    const char *closing = NULL;
    for (const char *at = opening + 1; at <= end;) {
        struct bytes piece = piece_at(splitter, at, end, &at);
        if (!memchr(piece.data, '"', piece.size))
            continue;
        if (closing && *piece.data == '"')
            break;
        closing = piece.data[piece.size - 1] == '"' ? piece.data + piece.size - 1 : NULL;
    }
    return closing;
}

/* CPYTOIMPF puts quotes around text, and leaves those inside it as they are: "12" PIPE". */
static bool split_loose(struct splitter *splitter, struct bytes line)
{
    splitter->text.size = 0;
    splitter->count = 0;
    const char *end = line.data + line.size;
    for (const char *at = line.data; at <= end;) {
        struct bytes cell = piece_at(splitter, at, end, &at);
        bool is_quoted = cell.size > 0 && *cell.data == '"';
        if (is_quoted) {
            const char *closing = find_closing(splitter, cell.data, end);
            if (!closing)
                return false;
            cell = (struct bytes){cell.data + 1, (size_t)(closing - cell.data - 1)};
            piece_at(splitter, closing, end, &at);
        }
        /* Two quotes together could be one that was written twice. */
        if (memmem(cell.data, cell.size, "\"\"", is_quoted ? 2 : 1))
            return false;
        add_cell((void *)cell.data, cell.size, splitter);
    }
    return true;
}

/* Only a row that the usual rules cannot read is read loosely, and then it is one line. */
static bool split_with_quotes(struct splitter *splitter, const struct line *line,
                              struct raw_record *cells, GError **error)
{
    g_autoptr(GError) fault = NULL;
    struct bytes text = line->text;
    if (split_quoted(splitter, line, line->number, &fault) && !splitter->row_ended) {
        splitter->first_line.size = 0;
        buffer_append(&splitter->first_line, text.data, text.size);
        text = buffer_bytes(&splitter->first_line);
        source_mark(splitter->source);
        (split_rest(splitter, cells, &fault) ? source_drop_mark : source_rewind)(splitter->source);
    }
    if (!fault)
        return true;
    csv_fini(&splitter->parser, NULL, NULL, NULL);
    cells->closed = line->end_size > 0;
    cells->loose =
        fault->code == FAULT_INPUT && !splitter->first_line.failed && split_loose(splitter, text);
    if (!cells->loose)
        g_propagate_error(error, g_steal_pointer(&fault));
    return cells->loose;
}

static bool split_row(struct splitter *splitter, struct raw_record *cells, GError **error)
{
    struct line line;
    if (!source_next(splitter->source, &line, error))
        return false;
    if (!*splitter->usual_end)
        memcpy(splitter->usual_end, line.text.data + line.text.size, line.end_size);
    *cells = (struct raw_record){line.number, .closed = line.end_size > 0};
    splitter->text.size = 0;
    splitter->count = 0;
    splitter->row_ended = false;
    splitter->line_is_empty = line.text.size == 0;
    cells->quoted = memchr(line.text.data, '"', line.text.size) != NULL;
    if (!splitter->trim && !cells->quoted)
        split_plain(splitter, line.text);
    else if (!split_with_quotes(splitter, &line, cells, error))
        return false;
    cells->count = splitter->count;
    cells->text = buffer_bytes(&splitter->text);
    return !splitter->text.failed || fault_no_memory(error);
}

bool cells_next(struct splitter *splitter, struct raw_record *cells, GError **error)
{
    while (split_row(splitter, cells, error)) {
        if (cells->count > LIMIT_FIELDS)
            return fault_at(error, cells->number, "it has more than the limit of 8,000 columns");
        for (size_t i = 0; i < cells->text.size; i++)
            if (cells->text.data[i] && !is_blank((unsigned char)cells->text.data[i]))
                return true;
    }
    return false;
}

bool cells_next_exactly(struct splitter *splitter, struct raw_record *cells, GError **error)
{
    while (split_row(splitter, cells, error))
        if (!splitter->line_is_empty)
            return true;
    return false;
}

GStrv cells_trimmed(const struct raw_record *cells)
{
    GStrv copy = g_new0(char *, cells->count + 1);
    const char *cell = cells->text.data;
    for (size_t i = 0; i < cells->count; i++, cell += strlen(cell) + 1)
        copy[i] = g_strstrip(g_strdup(cell));
    return copy;
}
