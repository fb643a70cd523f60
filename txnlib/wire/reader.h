/*
 * Reads what writer.h wrote, from bytes that may be damaged or hostile. A bad read sets `failed`
 * for good and gives 0 or "", so a decoder checks once, at its end. Text points into the input.
 */
#pragma once

#include <stdint.h>

#include "txnlib/model/bytes.h"

struct reader {
    const char *at;
    size_t left;
    bool failed;
};

static inline struct reader reader_of(struct bytes bytes)
{
    return (struct reader){.at = bytes.data, .left = bytes.size};
}

static inline void reader_fail(struct reader *in)
{
    in->failed = true;
    in->left = 0;
}

/* Whether all of the input was read, without a fault. */
static inline bool reader_finished(const struct reader *in)
{
    return !in->failed && in->left == 0;
}

static inline struct bytes reader_take(struct reader *in, uint64_t size)
{
    if (size > in->left)
        reader_fail(in);
    if (in->failed || size == 0)
        return (struct bytes){"", 0};
    struct bytes taken = {in->at, (size_t)size};
    in->at += size;
    in->left -= (size_t)size;
    return taken;
}

static inline uint64_t reader_number(struct reader *in)
{
    uint64_t number = 0;
    const char *at = in->at;
    size_t left = in->left;
    for (unsigned shift = 0; shift < 64 && left > 0; shift += 7) {
        unsigned char byte = (unsigned char)*at++;
        left--;
        if (shift == 63 && byte > 1)
            break;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            in->at = at;
            in->left = left;
            return number;
        }
    }
    reader_fail(in);
    return 0;
}

/* A number that may be at most `most`. */
static inline uint32_t reader_bounded(struct reader *in, uint32_t most)
{
    uint64_t number = reader_number(in);
    if (number <= most)
        return (uint32_t)number;
    reader_fail(in);
    return 0;
}

static inline int64_t reader_time(struct reader *in)
{
    return (int64_t)reader_number(in);
}

static inline uint64_t reader_step(struct reader *in, uint64_t from)
{
    uint64_t number = reader_number(in);
    return from + (number & 1 ? ~(number >> 1) : number >> 1);
}

static inline const char *reader_text(struct reader *in)
{
    return reader_take(in, (in->left && *in->at ? strnlen(in->at, in->left) : 0) + 1).data;
}

static inline const char *reader_optional_text(struct reader *in)
{
    return reader_bounded(in, 1) ? reader_text(in) : NULL;
}

static inline struct bytes reader_bytes(struct reader *in)
{
    return reader_take(in, reader_number(in));
}
