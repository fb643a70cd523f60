/*
 * What travels on a stream socket between the subsystem and a client or a worker.
 *
 * A frame is a header (body size: 4 bytes, tag: 4, version: 1, kind: 1; little-endian) and a body
 * made of the things in writer.h. A client picks a tag for each request, and the one reply
 * carries it back. Replies come in the order of the requests, but for those that wait.
 *
 * The header never changes, so each end can refuse another version. A new request takes a new kind,
 * and a change to a body raises FRAME_VERSION. Rows and reports are also stored: see docs/store.md.
 */
#pragma once

#include <stdint.h>

#include "txnlib/model/bytes.h"

enum {
    FRAME_VERSION = 2,
    FRAME_HEADER_SIZE = 10,
    FRAME_SERVICE_COUNTERS = 4 /* of enum txnmon_counter */
};

/* The numbers are fixed. A timeout is in milliseconds plus one, and 0 is none. */
enum frame_kind {
    /* The subsystem's answers. A refusal with tag 0 is about the connection, which then ends. */
    FRAME_REPLY = 1,   /* as given below for each request */
    FRAME_REFUSAL = 2, /* number enum txnmon_status, text message */

    /* A client's requests. */
    FRAME_SUBMIT = 10, /* a run of one row -> number id, number 1 if its token was known */
    /*
     * timeout, a run of one row -> two replies: that of SUBMIT, then that of WAIT. A refusal
     * stands for both.
     */
    FRAME_CALL = 11,
    /*
     * number id, timeout -> number 1 if it is settled (finished, held, in doubt or blocked behind
     * such a one) or 0 if the time ran out, report. A timeout of 1 reads the state at once.
     */
    FRAME_WAIT = 12,
    /* number seq, timeout -> number seq to go on after, reports of completions after seq */
    FRAME_FOLLOW = 13,
    FRAME_FIND_TOKEN = 14, /* text token -> number id */
    /*
     * number enum batch_flag, text source, text token -> nothing. One batch to a connection, whose
     * end abandons it.
     */
    FRAME_BATCH_BEGIN = 15,
    FRAME_BATCH_ROWS = 16, /* a run of rows -> nothing. A refusal abandons the batch. */
    /*
     * bytes fingerprint of the content, or none -> numbers: batch, first id, count, rows left out
     * for their tokens, 1 if the batch's token was known. A dry run has batch and first id 0.
     */
    FRAME_BATCH_PUBLISH = 17,
    FRAME_LOAD_PAGE =
        18,             /* number part, a page of load_row.h -> nothing. A refusal ends the load */
    FRAME_OPERATE = 19, /* text JSON -> text JSON: see docs/protocol.md */

    /* A service's requests. Each begins with a text, its name. */
    FRAME_SERVICE_OPEN = 20,   /* -> number cursor, two texts for each item: setting, value */
    FRAME_SERVICE_REPORT = 21, /* number enum txnmon_link, text fault, the counters -> nothing */
    FRAME_SERVICE_CURSOR = 22, /* number seq -> nothing */

    /*
     * After the operation "snapshot": text file, optional text the file under a logical file, text
     * first key, optional text last key, number most records -> for each record an optional text
     * key and a text value, then no key, then optional text the key to go on from.
     */
    FRAME_SNAPSHOT_PAGE = 23,

    /*
     * Remote work: see docs/protocol.md. Text type, number id, text key, text origin, number lease,
     * number most, timeout -> text why there is none, then for each a text claim and a report.
     */
    FRAME_CLAIM_WORK = 24,
    FRAME_EXTEND = 25, /* text claim, number lease -> nothing */
    /* text claim, number outcome, timeout retry_after, text message, outputs -> number state */
    FRAME_FINISH = 26,
    FRAME_GIVE_BACK = 27, /* text claim -> nothing */

    /* To a worker. The end of its input closes the program, and the worker exits. */
    FRAME_OPEN = 40,   /* text JSON of program_to_json(); once, before anything else */
    FRAME_CLAIM = 41,  /* a run of rows */
    FRAME_ANSWER = 42, /* as given below for each request */

    /* From a worker. Its results go in its result buffer. */
    FRAME_OPENED = 50,      /* nothing */
    FRAME_UNAVAILABLE = 51, /* text cause. The transaction in hand, if any, was not begun. */
    FRAME_ACCESS = 52,      /* an access and more -> a grant and more: see access.h */
    FRAME_DEFINE = 53,      /* text file -> optional text JSON of definition_to_json() */
    FRAME_CLAIM_ENDED = 54, /* nothing */
    FRAME_SETTLE = 55,      /* nothing -> nothing, once its results so far are settled */
    FRAME_SPILL = 56,  /* writes to keep for the result, or none to drop all -> optional refusal */
    FRAME_EFFECT = 57, /* nothing -> nothing, once a crash would leave its attempt in doubt */
    FRAME_BEGIN = 59,  /* nothing -> nothing, once its program's rate lets its claim begin */
};

enum batch_flag {
    BATCH_AGAIN = 1,          /* accept it although the same content was loaded before */
    BATCH_DRY_RUN = 2,        /* check everything, and publish nothing */
    BATCH_ROW_TOKENS = 4,     /* rows may have tokens; those that are known are left out */
    BATCH_COUNTS_RECORDS = 8, /* a row's `line` is the number of a fixed-width record */
    BATCH_OF_REJECTED = 16,   /* rows that were rejected before are no repeats */
};

struct frame {
    enum frame_kind kind;
    uint32_t tag;
    struct bytes body;
    size_t size; /* with the header */
};

/* Starts a frame. Write its body to `out`, then pass the returned offset to frame_end(). */
size_t frame_begin(struct buffer *out, enum frame_kind kind, uint32_t tag);
void frame_end(struct buffer *out, size_t start);

enum frame_parse {
    FRAME_WHOLE,
    FRAME_PARTIAL, /* `size` says how many bytes are needed in all, as far as is known */
    FRAME_TOO_LARGE,
    FRAME_OTHER_VERSION,
};

/* Finds the frame at the start of `input`. Its kind is not checked. */
enum frame_parse frame_parse(struct bytes input, struct frame *frame);
