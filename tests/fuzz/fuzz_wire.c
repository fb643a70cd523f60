/*
 * The input is a stream of frames, and each body is read as rows, as reports and as results.
 * Whatever is accepted must be safe to use, and must come back the same when it is written again.
 */
#include "tests/fuzz/fuzz.h"
#include "txnlib/model/limits.h"
#include "txnlib/wire/frame.h"
#include "txnlib/wire/report.h"
#include "txnlib/wire/result.h"
#include "txnlib/wire/row.h"

static bool same_records(const struct records *a, const struct records *b)
{
    return a->count == b->count && bytes_equal(a->names, b->names) &&
           bytes_equal(a->values, b->values);
}

static bool same_row(const struct transaction *a, const struct transaction *b)
{
    return !strcmp(a->type, b->type) && !strcmp(a->key, b->key) && !strcmp(a->job, b->job) &&
           !strcmp(a->token, b->token) && !strcmp(a->origin, b->origin) &&
           !strcmp(a->user, b->user) && a->line == b->line && a->id == b->id &&
           a->batch == b->batch && a->uid == b->uid && a->attempts == b->attempts &&
           a->parent == b->parent && a->generation == b->generation &&
           a->accepted_at == b->accepted_at && same_records(&a->records, &b->records);
}

static void read_rows(struct bytes body, struct buffer *out)
{
    struct row_writer writer = row_writer_begin(out);
    struct transaction row = TRANSACTION_EMPTY;
    for (struct reader in = reader_of(body); row_read(&in, &row);) {
        if (!transaction_check_heading(&row) && !records_check(&row.records))
            fuzz_use_transaction(&row);
        row_write(&writer, &row);
    }

    struct reader written = reader_of(buffer_bytes(out));
    struct transaction again = row = TRANSACTION_EMPTY;
    for (struct reader in = reader_of(body); row_read(&in, &row);)
        g_assert_true(row_read(&written, &again) && same_row(&row, &again));
    g_assert_true(reader_finished(&written));
}

static void read_reports(struct bytes body, struct buffer *out)
{
    struct report report;
    struct report again;
    for (struct reader in = reader_of(body); report_read(&in, &report); buffer_clear(out)) {
        fuzz_use_report(&report);
        report_write(out, &report);
        struct reader written = reader_of(buffer_bytes(out));
        g_assert_true(report_read(&written, &again) && reader_finished(&written));
        g_assert_true(same_row(&report.transaction, &again.transaction) &&
                      report.state == again.state && report.seq == again.seq &&
                      report.finished_at == again.finished_at &&
                      !strcmp(report.message, again.message) &&
                      same_records(&report.outputs, &again.outputs));
    }
}

static void read_accesses(struct bytes accesses)
{
    struct access access;
    for (struct reader in = reader_of(accesses); access_read(&in, &access);) {
        g_assert_true(*access.file && g_str_is_ascii(access.file));
        g_assert_true(strlen(access.key) <= LIMIT_KEY + !access_is_to_write(&access));
        g_assert_true(!access.value || g_utf8_validate(access.value, -1, NULL));
    }
}

static void read_results(struct bytes body, struct buffer *out)
{
    struct result result;
    struct result again;
    for (struct reader in = reader_of(body); result_read(&in, &result); buffer_clear(out)) {
        fuzz_use_text(result_ending_name(result.ending));
        fuzz_use_records(&result.outputs);
        read_accesses(result.writes);
        result_write(out, &result);
        struct reader written = reader_of(buffer_bytes(out));
        g_assert_true(result_read(&written, &again) && reader_finished(&written));
        g_assert_true(result.ending == again.ending && result.started_at == again.started_at &&
                      result.duration == again.duration && result.signal == again.signal &&
                      result.exit_status == again.exit_status &&
                      !strcmp(result.message, again.message) &&
                      same_records(&result.outputs, &again.outputs) &&
                      bytes_equal(result.writes, again.writes) &&
                      bytes_equal(result.follow_ons, again.follow_ons));
    }
}

static void read_body(struct bytes body)
{
    struct buffer out = {0};
    read_reports(body, &out);
    read_results(body, &out);
    read_rows(body, &out);
    buffer_release(&out);
}

void fuzz_one(struct bytes input)
{
    struct frame frame;
    enum frame_parse found;
    while ((found = frame_parse(input, &frame)) == FRAME_WHOLE) {
        g_assert_cmpuint(frame.size, ==, FRAME_HEADER_SIZE + frame.body.size);
        read_body(frame.body);
        input = (struct bytes){input.data + frame.size, input.size - frame.size};
    }
    if (found == FRAME_PARTIAL)
        g_assert_true(input.size < frame.size && frame.size <= FRAME_HEADER_SIZE + LIMIT_FRAME);
    /* Most changes of length spoil the header, so what is left counts as a body too. */
    read_body(input);
}

/* Gives the body both bare and in a frame, and empties it. */
static void seed(struct buffer *body)
{
    struct buffer framed = {0};
    size_t start = frame_begin(&framed, FRAME_REPLY, 1);
    buffer_append(&framed, body->data, body->size);
    frame_end(&framed, start);
    fuzz_seed(buffer_bytes(&framed));
    fuzz_seed(buffer_bytes(body));
    buffer_release(&framed);
    buffer_release(body);
}

void fuzz_prepare(void)
{
    struct buffer body = {0};
    struct transaction row = fuzz_sample();
    struct row_writer writer = row_writer_begin(&body);
    row_write(&writer, &row);
    row.token = "T1";
    row_write(&writer, &row);
    seed(&body);

    const struct records outputs = {1, {"Left\0", sizeof "Left\0"}, {"7", sizeof "7"}};
    report_write(&body, &(struct report){row, TXNMON_STATE_DONE, 1, 2, "posted", outputs});
    seed(&body);

    struct buffer accesses = {0};
    access_write(&accesses, &(struct access){ACCESS_RANGE, "STOCK", "", "BOLT"});
    access_write(&accesses, &(struct access){ACCESS_WRITE, "STOCK", "BOLT", "7"});
    result_write(&body, &(struct result){ENDING_DONE,
                                         1,
                                         2,
                                         -1,
                                         0,
                                         3,
                                         "posted",
                                         outputs,
                                         9,
                                         buffer_bytes(&accesses),
                                         {"rows", 4}});
    seed(&body);
    buffer_release(&accesses);
}
