/*
 * The three things that every stored or sent byte belongs to. reader.h reads them back.
 *
 *   number   unsigned LEB128: seven bits a byte, the lowest first
 *   text     its bytes and a NUL
 *   bytes    a number, and that many bytes
 */
#pragma once

#include <stdint.h>

#include "txnlib/model/bytes.h"

static inline void writer_number(struct buffer *out, uint64_t number)
{
    if (!buffer_reserve(out, 10))
        return;
    char *start = out->data + out->size;
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        start[size++] = (char)(number | 0x80);
    start[size++] = (char)number;
    out->size += size;
}

static inline void writer_time(struct buffer *out, int64_t time)
{
    writer_number(out, (uint64_t)time);
}

/* A number as its distance from another, so that it is short if the two are close. */
static inline void writer_step(struct buffer *out, uint64_t from, uint64_t to)
{
    uint64_t step = to - from;
    writer_number(out, step >> 63 ? ~(step << 1) : step << 1);
}

static inline void writer_text(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text) + 1);
}

/* Whether this is the text that was written at the offset. The offset 0 stands for "". */
static inline bool writer_has_text(const struct buffer *out, size_t offset, const char *text)
{
    if (offset == 0)
        return !*text;
    return *text == out->data[offset] && strcmp(text, out->data + offset) == 0;
}

/* The number 0 for NULL, or 1 and the text. */
static inline void writer_optional_text(struct buffer *out, const char *text)
{
    writer_number(out, text != NULL);
    if (text)
        writer_text(out, text);
}

static inline void writer_bytes(struct buffer *out, struct bytes bytes)
{
    writer_number(out, bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}
