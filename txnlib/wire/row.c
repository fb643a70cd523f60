#include "txnlib/wire/row.h"

#include "txnlib/model/limits.h"
#include "txnlib/wire/writer.h"

/* Members that follow the key and the values, in this order. The values are part of the format. */
enum {
    HAS_TOKEN = 1 << 0,
    HAS_NAMES = 1 << 1,
    HAS_ID = 1 << 2,
    HAS_LINE = 1 << 3,
    HAS_TIME = 1 << 4,
    HAS_TYPE = 1 << 5, /* and the next three bits: job, origin, user */
    HAS_UID = 1 << 9,
    HAS_BATCH = 1 << 10,
    HAS_ATTEMPTS = 1 << 11,
    HAS_PARENT = 1 << 12, /* and the generation */
    HAS_STEP = 1 << 13,
    HAS_DUE = 1 << 14,
    IS_SUSPECT = 1 << 15, /* nothing follows */
    IS_RERUN = 1 << 16,   /* likewise */
    HAS_DATE = 1 << 17,
    IS_AFTER_CLOSE = 1 << 18, /* nothing follows */
    HAS_PRIORITY = 1 << 19,
    HAS_EXPIRY = 1 << 20,
    HAS_ALL = (1 << 21) - 1,

    SHARED_TEXTS = 4,
};

static uint64_t next_line(uint64_t line)
{
    return line ? line + 1 : 0;
}

struct row_writer row_writer_begin(struct buffer *out)
{
    return (struct row_writer){.out = out};
}

static unsigned changed_members(const struct row_writer *writer, const struct transaction *row,
                                const char *const texts[SHARED_TEXTS])
{
    const struct transaction *last = &writer->last;
    const char *data = writer->out->data;
    struct bytes names = {writer->names_at ? data + writer->names_at : "",
                          last->records.names.size};
    unsigned members = 0;
    if (row->records.count != last->records.count || !bytes_equal(row->records.names, names))
        members |= HAS_NAMES;
    for (int i = 0; i < SHARED_TEXTS; i++)
        if (!writer_has_text(writer->out, writer->text_at[i], texts[i]))
            members |= (unsigned)HAS_TYPE << i;
    members |= *row->token ? HAS_TOKEN : 0;
    members |= row->id != last->id + 1 ? HAS_ID : 0;
    members |= row->line != next_line(last->line) ? HAS_LINE : 0;
    members |= row->accepted_at != last->accepted_at ? HAS_TIME : 0;
    members |= row->uid != last->uid ? HAS_UID : 0;
    members |= row->batch != last->batch ? HAS_BATCH : 0;
    members |= row->attempts != last->attempts ? HAS_ATTEMPTS : 0;
    members |= row->parent != last->parent || row->generation != last->generation ? HAS_PARENT : 0;
    members |= transaction_flow(row) ? HAS_STEP : 0;
    members |= row->due_at != last->due_at ? HAS_DUE : 0;
    members |= row->suspect ? IS_SUSPECT : 0;
    members |= row->rerun ? IS_RERUN : 0;
    members |= memcmp(row->business_date, last->business_date, DATE_SIZE) != 0 ? HAS_DATE : 0;
    members |= row->after_close ? IS_AFTER_CLOSE : 0;
    members |= row->priority != last->priority ? HAS_PRIORITY : 0;
    members |= row->expires != last->expires ? HAS_EXPIRY : 0;
    return members;
}

void row_write(struct row_writer *writer, const struct transaction *row)
{
    struct buffer *out = writer->out;
    if (out->failed)
        return;
    const char *const texts[SHARED_TEXTS] = {row->type, row->job, row->origin, row->user};
    unsigned members = changed_members(writer, row, texts);

    writer_number(out, members);
    writer_text(out, row->key);
    writer_bytes(out, row->records.values);
    if (members & HAS_TOKEN)
        writer_text(out, row->token);
    if (members & HAS_NAMES) {
        writer_number(out, row->records.count);
        writer_bytes(out, row->records.names);
        writer->names_at = out->size - row->records.names.size;
    }
    if (members & HAS_ID)
        writer_number(out, row->id);
    if (members & HAS_LINE)
        writer_number(out, row->line);
    if (members & HAS_TIME)
        writer_time(out, row->accepted_at);
    for (int i = 0; i < SHARED_TEXTS; i++) {
        if (members & (unsigned)HAS_TYPE << i) {
            writer->text_at[i] = out->size;
            writer_text(out, texts[i]);
        }
    }
    if (members & HAS_UID)
        writer_number(out, row->uid);
    if (members & HAS_BATCH)
        writer_number(out, row->batch);
    if (members & HAS_ATTEMPTS)
        writer_number(out, row->attempts);
    if (members & HAS_PARENT) {
        writer_number(out, row->parent);
        writer_number(out, row->generation);
    }
    if (members & HAS_STEP)
        writer_text(out, row->step);
    if (members & HAS_DUE)
        writer_time(out, row->due_at);
    if (members & HAS_DATE)
        writer_text(out, row->business_date);
    if (members & HAS_PRIORITY)
        writer_number(out, row->priority);
    if (members & HAS_EXPIRY)
        writer_time(out, row->expires);
    writer->last = *row;
}

bool row_read(struct reader *in, struct transaction *row)
{
    const char **const texts[SHARED_TEXTS] = {&row->type, &row->job, &row->origin, &row->user};
    unsigned members = reader_bounded(in, HAS_ALL);

    row->key = reader_text(in);
    row->records.values = reader_bytes(in);
    row->token = members & HAS_TOKEN ? reader_text(in) : "";
    if (members & HAS_NAMES) {
        row->records.count = reader_bounded(in, UINT32_MAX);
        row->records.names = reader_bytes(in);
    }
    row->id = members & HAS_ID ? reader_number(in) : row->id + 1;
    row->line = members & HAS_LINE ? reader_number(in) : next_line(row->line);
    if (members & HAS_TIME)
        row->accepted_at = reader_time(in);
    for (int i = 0; i < SHARED_TEXTS; i++)
        if (members & (unsigned)HAS_TYPE << i)
            *texts[i] = reader_text(in);
    if (members & HAS_UID)
        row->uid = reader_bounded(in, UINT32_MAX);
    if (members & HAS_BATCH)
        row->batch = reader_number(in);
    if (members & HAS_ATTEMPTS)
        row->attempts = reader_bounded(in, UINT32_MAX);
    if (members & HAS_PARENT) {
        row->parent = reader_number(in);
        row->generation = reader_bounded(in, UINT32_MAX);
    }
    row->step = members & HAS_STEP ? reader_text(in) : "";
    if (members & HAS_DUE)
        row->due_at = reader_time(in);
    if (members & HAS_DATE)
        transaction_set_date(row, reader_text(in));
    if (members & HAS_PRIORITY)
        row->priority = (uint8_t)reader_bounded(in, PRIORITY_LAST);
    if (members & HAS_EXPIRY)
        row->expires = reader_time(in);
    if ((uint64_t)row->expires > LIMIT_DELAY)
        reader_fail(in);
    row->after_close = members & IS_AFTER_CLOSE;
    row->suspect = members & IS_SUSPECT;
    row->rerun = members & IS_RERUN;
    return !in->failed;
}

void row_write_records(struct buffer *out, const struct records *records)
{
    writer_number(out, records->count);
    if (records->count > 0) {
        writer_bytes(out, records->names);
        writer_bytes(out, records->values);
    }
}

struct records row_read_records(struct reader *in)
{
    struct records records = {.count = reader_bounded(in, UINT32_MAX)};
    if (records.count > 0) {
        records.names = reader_bytes(in);
        records.values = reader_bytes(in);
    }
    return records;
}
