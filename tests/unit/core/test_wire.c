/* The codecs: what is written reads back, and what is damaged is never read out of bounds. */
#include "tests/unit/core/made_up.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/state.h"
#include "txnlib/wire/frame.h"
#include "txnlib/wire/report.h"
#include "txnlib/wire/result.h"
#include "txnlib/wire/row.h"
#include "txnlib/wire/writer.h"

static void assert_same_records(const struct records *a, const struct records *b)
{
    g_assert_true(a->count == b->count && bytes_equal(a->names, b->names) &&
                  bytes_equal(a->values, b->values));
}

static void assert_same_row(const struct transaction *a, const struct transaction *b)
{
    g_assert_true(g_str_equal(a->type, b->type) && g_str_equal(a->key, b->key) &&
                  g_str_equal(a->job, b->job) && g_str_equal(a->token, b->token) &&
                  g_str_equal(a->origin, b->origin) && g_str_equal(a->user, b->user) &&
                  g_str_equal(a->step, b->step));
    g_assert_true(a->id == b->id && a->line == b->line && a->batch == b->batch &&
                  a->uid == b->uid && a->attempts == b->attempts && a->parent == b->parent &&
                  a->generation == b->generation && a->accepted_at == b->accepted_at &&
                  a->rerun == b->rerun && a->after_close == b->after_close &&
                  a->priority == b->priority && a->expires == b->expires &&
                  g_str_equal(a->business_date, b->business_date));
    assert_same_records(&a->records, &b->records);
}

START_TEST(numbers_have_their_fixed_spelling_and_none_overflows)
{
    struct buffer out = {0};
    writer_number(&out, 300);
    writer_number(&out, UINT64_MAX);
    ck_assert_uint_eq(out.size, 12);
    ck_assert_mem_eq(out.data, "\xac\x02\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", 12);
    struct reader in = reader_of(buffer_bytes(&out));
    ck_assert(reader_number(&in) == 300);
    ck_assert(reader_number(&in) == UINT64_MAX && reader_finished(&in));

    out.data[11] = 2;
    in = reader_of(buffer_bytes(&out));
    reader_number(&in);
    ck_assert(reader_number(&in) == 0 && in.failed);
    buffer_release(&out);
}
END_TEST

START_TEST(a_run_of_rows_reads_back_and_survives_damage)
{
    g_autoptr(MadeUp) maker = made_up_new(_i);
    for (int round = 0; round < ROUNDS; round++) {
        struct transaction rows[6];
        struct buffer out = {0};
        struct row_writer writer = row_writer_begin(&out);
        for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
            rows[i] = made_up_transaction(maker);
            rows[i].rerun = made_up_below(maker, 2);
            rows[i].after_close = made_up_below(maker, 2);
            rows[i].priority = (uint8_t)made_up_below(maker, PRIORITY_LAST + 1);
            rows[i].expires = made_up_below(maker, 3);
            const char *const dates[] = {"", "2027-03-01", "2027-03-02"};
            transaction_set_date(&rows[i], dates[made_up_below(maker, G_N_ELEMENTS(dates))]);
            if (i > 0 && made_up_below(maker, 2)) {
                rows[i] = rows[i - 1];
                rows[i].id += made_up_below(maker, 2);
                rows[i].line += made_up_below(maker, 2);
            }
            row_write(&writer, &rows[i]);
        }

        struct reader in = reader_of(made_up_copy(maker, buffer_bytes(&out)));
        struct transaction row = TRANSACTION_EMPTY;
        for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
            g_assert_true(row_read(&in, &row));
            assert_same_row(&row, &rows[i]);
        }
        g_assert_true(reader_finished(&in));

        in = reader_of(made_up_damage(maker, buffer_bytes(&out)));
        for (row = TRANSACTION_EMPTY; row_read(&in, &row);)
            if (!transaction_check_heading(&row) && !records_check(&row.records))
                g_assert_true(g_utf8_validate(made_up_spell(maker, &row.records), -1, NULL));
        buffer_release(&out);
    }
}
END_TEST

START_TEST(a_row_like_the_one_before_costs_little_more_than_its_key_and_values)
{
    struct transaction row = TRANSACTION_EMPTY;
    row.type = "ISS";
    row.key = "K";
    row.records = (struct records){1, {"Quantity\0", 10}, {"6", 2}};
    struct buffer out = {0};
    struct row_writer writer = row_writer_begin(&out);
    for (row.id = row.line = 1; row.id <= 2; row.line = ++row.id)
        row_write(&writer, &row);
    const char expected[] = "\52K\0\0026\0\1\12Quantity\0\0\1ISS\0"
                            "\0K\0\0026";
    ck_assert(bytes_equal(buffer_bytes(&out), (struct bytes){expected, sizeof expected}));
    buffer_release(&out);
}
END_TEST

START_TEST(a_report_reads_back_and_no_part_of_one_does)
{
    g_autoptr(MadeUp) maker = made_up_new(_i);
    for (int round = 0; round < ROUNDS; round++) {
        struct report given = {.transaction = made_up_transaction(maker)};
        given.state = made_up_below(maker, STATE_COUNT);
        given.seq = made_up_number(maker);
        given.finished_at = (int64_t)made_up_number(maker);
        given.message = made_up_text(maker);
        given.outputs = made_up_records(maker, made_up_below(maker, 2), NULL);
        struct buffer out = {0};
        report_write(&out, &given);

        struct report read;
        struct reader in = reader_of(buffer_bytes(&out));
        g_assert_true(report_read(&in, &read) && reader_finished(&in));
        assert_same_row(&read.transaction, &given.transaction);
        assert_same_records(&read.outputs, &given.outputs);
        g_assert_true(read.state == given.state && read.seq == given.seq &&
                      read.finished_at == given.finished_at);
        g_assert_cmpstr(read.message, ==, given.message);

        for (size_t size = 0; size < out.size; size++) {
            in = reader_of(made_up_copy(maker, (struct bytes){out.data, size}));
            g_assert_false(report_read(&in, &read));
        }
        in = reader_of(made_up_damage(maker, buffer_bytes(&out)));
        if (report_read(&in, &read))
            g_assert_true(state_name(read.state) && made_up_spell(maker, &read.outputs));
        buffer_release(&out);
    }
}
END_TEST

START_TEST(a_result_and_its_accesses_read_back_and_survive_damage)
{
    g_autoptr(MadeUp) maker = made_up_new(_i);
    for (int round = 0; round < ROUNDS; round++) {
        struct access access = {made_up_below(maker, ACCESS_TAIL + 1), "STOCK", made_up_text(maker),
                                NULL};
        bool is_range = access_is_scan(&access) || access.kind == ACCESS_RANGE;
        access.value = is_range || made_up_below(maker, 2) ? made_up_text(maker) : NULL;
        struct buffer accesses = {0};
        access_write(&accesses, &access);
        struct result given = {.writes = buffer_bytes(&accesses), .started_at = 5, .duration = 6};
        given.ending = 1 + made_up_below(maker, ENDING_LAST);
        given.exit_status = (int)made_up_below(maker, 257) - 1;
        given.signal = (int)made_up_below(maker, 65);
        given.message = made_up_text(maker);
        given.outputs = made_up_records(maker, made_up_below(maker, 2), NULL);
        struct buffer out = {0};
        result_write(&out, &given);

        struct result read;
        struct reader in = reader_of(buffer_bytes(&out));
        g_assert_true(result_read(&in, &read) && reader_finished(&in));
        g_assert_true(read.ending == given.ending && read.exit_status == given.exit_status &&
                      read.signal == given.signal && read.started_at == 5 && read.duration == 6);
        g_assert_cmpstr(read.message, ==, given.message);
        assert_same_records(&read.outputs, &given.outputs);
        struct access used;
        in = reader_of(read.writes);
        g_assert_true(access_read(&in, &used) && used.kind == access.kind);
        g_assert_cmpstr(used.key, ==, access.key);
        g_assert_cmpstr(used.value, ==, access.value);

        in = reader_of(made_up_damage(maker, buffer_bytes(&out)));
        if (result_read(&in, &read)) {
            g_assert_nonnull(result_ending_name(read.ending));
            for (in = reader_of(read.writes); access_read(&in, &used);)
                g_assert_true(used.key && (used.value || used.kind != ACCESS_SCAN));
        }
        buffer_release(&accesses);
        buffer_release(&out);
    }
}
END_TEST

START_TEST(a_frame_is_whole_only_with_its_last_byte)
{
    struct buffer out = {0};
    size_t start = frame_begin(&out, FRAME_WAIT, 0x04030201);
    writer_text(&out, "ab");
    frame_end(&out, start);
    ck_assert(bytes_equal(buffer_bytes(&out), (struct bytes){"\3\0\0\0\1\2\3\4\2\14ab", 13}));

    struct frame frame;
    for (size_t size = 0; size < out.size; size++) {
        ck_assert_int_eq(frame_parse((struct bytes){out.data, size}, &frame), FRAME_PARTIAL);
        ck_assert_uint_eq(frame.size, size < FRAME_HEADER_SIZE ? FRAME_HEADER_SIZE : out.size);
    }
    ck_assert_int_eq(frame_parse(buffer_bytes(&out), &frame), FRAME_WHOLE);
    ck_assert(frame.kind == FRAME_WAIT && frame.tag == 0x04030201 && frame.body.size == 3);

    memcpy(out.data, &(uint32_t){GUINT32_TO_LE(LIMIT_FRAME + 1)}, sizeof(uint32_t));
    ck_assert_int_eq(frame_parse(buffer_bytes(&out), &frame), FRAME_TOO_LARGE);
    ck_assert_int_eq(frame_parse((struct bytes){"GET / HTTP/1.1", 14}, &frame),
                     FRAME_OTHER_VERSION);
    buffer_release(&out);
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_test(tests, numbers_have_their_fixed_spelling_and_none_overflows);
    tcase_add_loop_test(tests, a_run_of_rows_reads_back_and_survives_damage, 0, SEEDS);
    tcase_add_test(tests, a_row_like_the_one_before_costs_little_more_than_its_key_and_values);
    tcase_add_loop_test(tests, a_report_reads_back_and_no_part_of_one_does, 0, SEEDS);
    tcase_add_loop_test(tests, a_result_and_its_accesses_read_back_and_survive_damage, 0, SEEDS);
    tcase_add_test(tests, a_frame_is_whole_only_with_its_last_byte);
}
