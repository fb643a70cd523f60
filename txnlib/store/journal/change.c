#include "txnlib/store/journal/change.h"

#include <glib.h>

#include "txnlib/wire/writer.h"

/* The members that follow, in this order. The values are part of the format. */
enum {
    HAS_ENTRY = 1 << 0,
    HAS_TIME = 1 << 1,
    HAS_ID = 1 << 2,
    HAS_BEFORE = 1 << 3,
    FOLLOWS_ON = 1 << 4, /* nothing follows: it was what the last change left */
    HAS_AFTER = 1 << 5,
    HAS_KEY = 1 << 6, /* and the next three bits: file, user, program */
    HAS_LOAD = 1 << 10,
    HAS_KIND = 1 << 11,
    HAS_ALL = (1 << 12) - 1,

    SHARED_TEXTS = 4,
};

struct change change_origin(uint64_t entry, int64_t at)
{
    return (struct change){entry, at, *AUTHOR_SUBSYSTEM(CHANGE_RECORD), .file = "", .key = ""};
}

static unsigned changed_members(const struct change_writer *writer, const struct change *change,
                                const char *const texts[SHARED_TEXTS])
{
    const struct change *last = &writer->last;
    unsigned members = change->after ? HAS_AFTER : 0;
    for (int i = 0; i < SHARED_TEXTS; i++)
        if (!writer_has_text(writer->out, writer->text_at[i], texts[i]))
            members |= (unsigned)HAS_KEY << i;
    if (change->before) {
        bool follows_on = !(members & HAS_KEY) && writer->after_at &&
                          writer_has_text(writer->out, writer->after_at, change->before);
        members |= follows_on ? FOLLOWS_ON : HAS_BEFORE;
    }
    members |= change->entry != last->entry + 1 ? HAS_ENTRY : 0;
    members |= change->at != last->at ? HAS_TIME : 0;
    members |= change->author.id != last->author.id ? HAS_ID : 0;
    members |= change->author.load != last->author.load ? HAS_LOAD : 0;
    members |= change->author.kind != last->author.kind ? HAS_KIND : 0;
    return members;
}

void change_write(struct change_writer *writer, const struct change *change)
{
    struct buffer *out = writer->out;
    if (out->failed)
        return;
    const struct author *author = &change->author;
    const char *const texts[SHARED_TEXTS] = {change->key, change->file, author->user,
                                             author->program};
    unsigned members = changed_members(writer, change, texts);

    writer_number(out, members);
    if (members & HAS_ENTRY)
        writer_step(out, writer->last.entry, change->entry);
    if (members & HAS_TIME)
        writer_step(out, (uint64_t)writer->last.at, (uint64_t)change->at);
    if (members & HAS_ID)
        writer_step(out, writer->last.author.id, author->id);
    if (members & HAS_BEFORE)
        writer_text(out, change->before);
    writer->after_at = change->after ? out->size : 0;
    if (change->after)
        writer_text(out, change->after);
    for (int i = 0; i < SHARED_TEXTS; i++) {
        if (members & (unsigned)HAS_KEY << i) {
            writer->text_at[i] = out->size;
            writer_text(out, texts[i]);
        }
    }
    if (members & HAS_LOAD)
        writer_number(out, author->load);
    if (members & HAS_KIND)
        writer_number(out, author->kind);
    writer->last = *change;
}

bool change_read(struct reader *in, struct change *change)
{
    if (in->left == 0)
        return false;
    struct author *author = &change->author;
    const char **const texts[SHARED_TEXTS] = {&change->key, &change->file, &author->user,
                                              &author->program};
    unsigned members = reader_bounded(in, HAS_ALL);

    change->entry = members & HAS_ENTRY ? reader_step(in, change->entry) : change->entry + 1;
    if (members & HAS_TIME)
        change->at = (int64_t)reader_step(in, (uint64_t)change->at);
    if (members & HAS_ID)
        author->id = reader_step(in, author->id);
    change->before = members & FOLLOWS_ON ? change->after : NULL;
    if (members & HAS_BEFORE)
        change->before = reader_text(in);
    change->after = members & HAS_AFTER ? reader_text(in) : NULL;
    for (int i = 0; i < SHARED_TEXTS; i++)
        if (members & (unsigned)HAS_KEY << i)
            *texts[i] = reader_text(in);
    if (members & HAS_LOAD)
        author->load = reader_number(in);
    if (members & HAS_KIND)
        author->kind = (enum change_kind)reader_bounded(in, CHANGE_VARIABLE);
    return !in->failed;
}

unsigned change_hash_record(const void *change)
{
    return g_str_hash(((const struct change *)change)->key);
}

int change_same_record(const void *a, const void *b)
{
    return change_compare_records(a, b) == 0;
}

int change_compare_records(const void *a, const void *b)
{
    const struct change *left = a;
    const struct change *right = b;
    int order = left->file == right->file ? 0 : strcmp(left->file, right->file);
    return order != 0 ? order : strcmp(left->key, right->key);
}
