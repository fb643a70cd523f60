/* A file of any format as rows: one record each, with the line that it came from. */
#pragma once

#include "tools/batch/reader.h"

typedef struct input Input;

/* Whether a file's name, which may be NULL, says that it is JSON Lines. */
bool input_is_named_json(const char *path);

/* Reads as far as the first row. It borrows `source`. */
struct input *input_open(struct source *source, const struct input_options *options,
                         GError **error);
void input_free(struct input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* The row lasts until the next call. After a fault, another call tells only whether more follows.
 */
bool input_next(struct input *input, struct input_row *row, GError **error);

/* How the file is being read, as a phrase: "CSV separated by commas, with the header on line 1". */
const char *input_description(const struct input *input);

/* Whether it has columns, which a header or the options name. */
bool input_has_columns(const struct input *input);

/* What a row's `line` counts: "line" or "record". */
const char *input_unit(const struct input *input);
bool input_counts_records(const struct input *input);

/* Whether `unload` wrote it: each row is a record, each value is meant as it is, and 0 rows will
 * do. */
bool input_is_exact(const struct input *input);

/* Whether it has INPUT_REASON_FIELD, and so is rejected rows. Known once a row has been read. */
bool input_has_reasons(const struct input *input);

/* How many lines above the header were taken for a title. */
uint64_t input_title_lines(const struct input *input);

struct skipper *input_skipper(const struct input *input);

/* Sets `error` to a fault in one field of a row, and returns false. */
bool input_refuse(const struct input_row *row, size_t field, const char *cause, GError **error);
