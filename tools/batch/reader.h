/* What the reader of each format is given, and the rows that it gives. */
#pragma once

#include "refdata/layout/layout.h"
#include "tools/batch/skipper.h"
#include "tools/batch/source.h"

/* The field that `batches --rejected` adds to each row. A reader leaves it out. */
#define INPUT_REASON_FIELD "txnmon_reason"

/* How to read a file. NULL, 0 and false leave each choice to the file itself. */
struct input_options {
    const char *format;
    const char *file_name; /* its ending tells the format */
    const char *separator;
    uint64_t header_line;
    const char *const *fields; /* the columns' names, in place of a header's */
    const char *const *wanted; /* names that the header is known to hold */
    const struct layout *layout;
    char decimal_mark; /* '.' or ',' */
    bool trim;
    bool keeps_blanks;     /* the user vouches for blanks that look like padding */
    bool may_be_unloaded;  /* see unloaded.h */
    bool may_be_guarded;   /* for input.c to set: see unloaded_may_be_guarded() */
    bool whole_records;    /* a fixed-width file without line ends keeps its blank records */
    bool doubts_first_row; /* with a layout and no header, one that is like a header is refused */
    struct input_skip {
        uint64_t count;
        bool given; /* even as 0 */
    } skip_first, skip_last;
};

struct input_row {
    uint64_t line;
    struct records record; /* it passes records_check() */
    bool new_names;        /* its names may differ from those of the row before it */
    size_t count;
    const struct input_field *fields; /* the record again, by index */
    /*
     * Of a fixed-width file: the record without its length word or line end, with each field at
     * its offset and blanks up to the layout's width. In other formats `bytes.data` is NULL.
     */
    struct bytes bytes;
    const struct layout_charset *charset; /* of those bytes; NULL for UTF-8 */
    gssize length; /* that a word gave it, if its type and count call for another; or -1 */
};

struct input_field {
    const char *name;
    struct bytes value; /* a NUL follows it */
    size_t column;      /* where users find it, from 1; 0 in a format without columns */
};

/* What a reader gives input.c. Its own state follows this, in the same allocation. */
struct input_reader {
    /* Sets the row's `line`, `record` and `new_names`. Its values are UTF-8. */
    bool (*next)(struct input_reader *reader, struct input_row *row, GError **error);
    void (*free)(struct input_reader *reader);
    char *description;     /* input.c frees it */
    const size_t *columns; /* of each field, or NULL */
    char separator;        /* of a delimited file */
    bool counts_records;   /* a row's `line` is the number of a record */
    bool is_exact;         /* see input_is_exact() */
    bool has_reasons;      /* see input_has_reasons() */
    uint64_t header_line;  /* of a delimited file, or 0 */
    uint64_t title_lines;  /* passed over without being told to */
    struct skipper *skipper;
};
