/* A program: the handler of one or more types, with its settings. */
#pragma once

#include "refdata/layout/layout.h"
#include "txnlib/json/member.h"

enum program_kind {
    PROGRAM_MODULE,
    PROGRAM_COPROCESS,
    PROGRAM_COMMAND,
    PROGRAM_REMOTE, /* it has no handler, and no arguments: others claim its work */
};

/* The setting that gives each kind in refdata.cfg, and then NULL. */
extern const char *const program_kind_names[];

/* txnmon-cobc gives each module this library, and this symbol, which a program with `main` needs.
 */
#define PROGRAM_COBOL_LIBRARY "libtxnmon-cobol.so"
#define PROGRAM_MAIN_SYMBOL "txnmon_main_entry"
#define PROGRAM_LACKS_MAIN                                                                         \
    "main = true needs a COBOL program; build it from its source with this txnmon-cobc"

/* Each byte is a character in it, and it has those of the usual EBCDIC code pages. */
#define PROGRAM_FILE_ENCODING "ISO-8859-1"

struct program {
    char *name;
    char *description; /* never NULL */
    GStrv types;
    char *queue; /* the name of a struct queue_settings, in its spelling */
    enum program_kind kind;
    GStrv arguments;       /* for a module, its path alone */
    GStrv environment;     /* of NAME=value; never NULL */
    GStrv fields;          /* never NULL */
    GStrv master_files;    /* the site's; NULL for any */
    GStrv logical_files;   /* those of them that are, or NULL */
    GStrv reads;           /* the master files that it only reads, in upper case; never NULL */
    GStrv writes;          /* the same for those that it may write */
    GStrv assigned_names;  /* in a COBOL program's ASSIGN clauses; never NULL */
    GStrv assigned_files;  /* the master file for each, in upper case */
    struct layout *layout; /* its own copy, or NULL */
    char *record_encoding; /* of the text in a COBOL program's typed records; or NULL */
    bool dedicated;        /* true for a single monitor's, unless it is a command */
    bool input_only;       /* a command gets no variable for a field */
    bool main;             /* a COBOL module whose one run is a transaction; never dedicated */
    unsigned max_return_code;
    unsigned rejected_status; /* of a command or a main program, or 0 */
    bool hold_after_crash;
    bool hold_after_effect; /* the same, once it has announced an effect outside the store */
    bool writes_outside;    /* no setting, nor for a worker: its module writes an unassigned file */
    bool continue_on_failure;
    bool in_place;     /* no setting: `try` has a module loaded from its own file, for a tool */
    unsigned priority; /* of work that is given none */
    unsigned retries;
    int64_t timeout; /* microseconds, as are the wait and the delays; 0 for none */
    int64_t lock_wait;
    int64_t retry_delay;
    int64_t retry_max_delay;
    int64_t expires;   /* for work that is given no expiry; 0 for none */
    double max_rate;   /* attempts a second; 0 for no limit */
    int64_t max_wait;  /* of a remote program's unclaimed work, before that is a fault; or 0 */
    int64_t claim_gid; /* the group that may claim it, beside the operators; or -1 */
};

/* Every setting, under its name in refdata.cfg. This is how a worker learns its program. */
json_object *program_to_json(const struct program *program);

/* NULL if it is not what program_to_json() makes. */
struct program *program_from_json(json_object *object);

/* False unless iconv knows that encoding, and it extends ASCII with a byte for each character. */
bool program_charset(const char *encoding, struct layout_charset *charset);

/* Whether a module's file has that name of a library or a symbol in it. */
bool program_file_holds(const char *path, const char *name);

void program_free(struct program *program);

typedef struct program Program;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)
