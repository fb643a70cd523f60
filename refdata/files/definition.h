/* What a typed master file is: its layout, its key, and the logical files over it. */
#pragma once

#include "refdata/layout/layout.h"

/* For a message about one that the reference data has, and that is not in force. */
#define DEFINITION_UNBUILT                                                                         \
    "a logical file that is not built; wait for its build, or see \"txnmon health\" if that has "  \
    "failed"

/*
 * A second key. It is stored as a master file of its own name, in which each record has an *entry*:
 * see key_of_entry(). An entry's value has the record's own stored key: see stamp.h.
 */
struct logical_file {
    char *name;  /* in upper case */
    GArray *key; /* of guint: the indexes of its fields in the layout */
    bool unique;
};

struct definition {
    char *file;               /* in upper case */
    struct layout *layout;    /* its own copy */
    GArray *key;              /* of guint; empty for a file in arrival order */
    GPtrArray *logical_files; /* of struct logical_file */
};

/* Each copies what it is given. A new definition has no logical files yet. */
struct logical_file *logical_file_new(const char *name, const GArray *key, bool unique);
struct definition *definition_new(const char *file, const struct layout *layout, const GArray *key);
struct definition *definition_copy(const struct definition *definition);
void definition_free(struct definition *definition);

typedef struct definition Definition;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Definition, definition_free)

json_object *definition_to_json(const struct definition *definition);

/* Appends the JSON that programs get of the file, or of its logical file of that name. */
void definition_describe(const struct definition *definition, const char *name, GString *out);

/* NULL if it is not what definition_to_json() makes. */
struct definition *definition_from_json(json_object *object);

/*
 * A new key of the fields with those names, in any letter case. A group stands for its fields. NULL
 * if one is not in the layout, and `*unknown` is then that name.
 */
GArray *definition_find_fields(const struct layout *layout, const char *const *names,
                               const char **unknown);

bool definition_same_key(const GArray *a, const GArray *b);

/* The one of that name, in any letter case; or NULL. */
const struct logical_file *definition_logical_file(const struct definition *definition,
                                                   const char *name);

/* The fields by which the file or one of its logical files is keyed. */
const GArray *definition_key(const struct definition *definition, const char *name);

/*
 * How stored records or keys would be read differently under `after`, as a phrase that the caller
 * frees; or NULL if they would not. Either may be NULL, for a text file. Logical files do not
 * count.
 */
char *definition_difference(const struct definition *before, const struct definition *after);
