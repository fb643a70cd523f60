/* Reads records from a line of JSON, and gives the scanner's faults their line and column. */
#pragma once

#include "tools/batch/source.h"
#include "txnlib/json/scanner.h"
#include "txnlib/model/records.h"

/* A zeroed one is ready for object_begin(). It keeps its memory from line to line. */
struct object {
    struct scanner scanner;
    uint64_t line;
    struct buffer seen;  /* a record's names, with those whose value is null */
    const char *dropped; /* the name of a field that is left out, or NULL */
    bool has_dropped;
};

bool object_begin(struct object *object, const struct line *line, GError **error);
void object_release(struct object *object);

/* Reads a flat object, and adds it as a record. With `trim`, blanks around values are dropped. */
bool object_read_record(struct object *object, struct records_builder *records, bool trim,
                        GError **error);

/* Checks that the scanner met no fault, and that nothing more is on the line. */
bool object_finish(struct object *object, GError **error);
