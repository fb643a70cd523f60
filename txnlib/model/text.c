#include "txnlib/model/text.h"

#include <stdint.h>
#include <stdio.h>

#include "txnlib/model/limits.h"

/* The length of the character at `at`, with its code point; 0 if it is malformed. */
static size_t decode(const unsigned char *at, size_t left, uint32_t *point)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *point = at[0];
    if (at[0] < 0x80)
        return 1;
    size_t length = (size_t)__builtin_clz(~((unsigned)at[0] << 24));
    if (length < 2 || length > 4 || length > left)
        return 0;
    *point = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point < least[length] || *point > 0x10ffff || surrogate ? 0 : length;
}

size_t text_valid_prefix(const char *data, size_t size)
{
    size_t at = 0;
    while (at < size) {
        uint64_t word;
        if (size - at >= sizeof word) {
            memcpy(&word, data + at, sizeof word);
            if (!(word & 0x8080808080808080U)) {
                at += sizeof word;
                continue;
            }
        }
        uint32_t point;
        const unsigned char *bytes = (const unsigned char *)data + at;
        size_t length = *bytes < 0x80 ? 1 : decode(bytes, size - at, &point);
        if (length == 0)
            break;
        at += length;
    }
    return at;
}

bool text_is_valid(const char *text, size_t limit)
{
    if (!*text)
        return true;
    size_t size = strnlen(text, limit + 1);
    return size <= limit && text_valid_prefix(text, size) == size;
}

bool text_is_name(const char *text)
{
    size_t size = 0;
    for (; text[size]; size++) {
        char c = text_upper(text[size]);
        if (!(c >= 'A' && c <= 'Z') && !(c >= '0' && c <= '9') && !strchr("_.-$#@", c))
            return false;
    }
    return size > 0 && size <= LIMIT_NAME;
}

bool text_same_name(const char *a, const char *b)
{
    while (*a && (*a == *b || text_upper(*a) == text_upper(*b)))
        a++, b++;
    return *a == '\0' && *b == '\0';
}

unsigned text_name_hash(const char *name)
{
    unsigned hash = 2166136261U; /* FNV-1a */
    for (; *name; name++)
        hash = (hash ^ (unsigned char)text_upper(*name)) * 16777619U;
    return hash;
}

bool text_is_unsafe(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0) ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

void text_escape(struct buffer *out, struct bytes text)
{
    for (size_t at = 0; at < text.size;) {
        uint32_t point;
        const unsigned char *bytes = (const unsigned char *)text.data + at;
        size_t length = decode(bytes, text.size - at, &point);
        at += length ? length : 1;
        if (length > 0 && !text_is_unsafe(point)) {
            buffer_append(out, bytes, length);
            continue;
        }
        char escape[16];
        if (length > 1)
            snprintf(escape, sizeof escape, "\\u%04x", point);
        else if (bytes[0] == '\t' || bytes[0] == '\n' || bytes[0] == '\r')
            snprintf(escape, sizeof escape, "\\%c", "tn??r"[bytes[0] - '\t']);
        else
            snprintf(escape, sizeof escape, "\\x%02x", bytes[0]);
        buffer_append(out, escape, strlen(escape));
    }
    buffer_append(out, "", 1);
}
