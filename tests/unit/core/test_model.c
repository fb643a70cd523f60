/* The pure rules: text, records, states and buffers. */
#include "tests/unit/core/made_up.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/state.h"
#include "txnlib/model/text.h"

static void assert_agrees_with_glib(const char *data, size_t size)
{
    const char *end;
    g_utf8_validate_len(data, size, &end);
    g_assert_cmpuint(text_valid_prefix(data, size), ==, (size_t)(end - data));
}

START_TEST(utf8_is_judged_as_glib_judges_it)
{
    const char tails[] = {'a', (char)0x80, (char)0xbf, (char)0xc0};
    for (int first = 1; first < 256; first++)
        for (int second = 1; second < 256; second++)
            for (size_t tail = 0; tail < sizeof tails * sizeof tails; tail++) {
                char text[] = "1234567....89";
                memcpy(text + 7,
                       (char[]){(char)first, (char)second, tails[tail / 4], tails[tail % 4]}, 4);
                assert_agrees_with_glib(text, sizeof text - 1);
                assert_agrees_with_glib(text + 7, 1 + tail % 4);
            }
    ck_assert_uint_eq(text_valid_prefix("a\0b", 3), 3);
}
END_TEST

START_TEST(escaped_text_is_one_printable_line)
{
    struct buffer out = {0};
    const char hostile[] = "é\t\r\n\x1b[2J\x7f\xc2\x9b\xe2\x80\xa8\xff\0z";
    text_escape(&out, (struct bytes){hostile, sizeof hostile - 1});
    ck_assert_str_eq(out.data, "é\\t\\r\\n\\x1b[2J\\x7f\\u009b\\u2028\\xff\\x00z");

    g_autoptr(MadeUp) maker = made_up_new(_i);
    for (int round = 0; round < ROUNDS; round++) {
        buffer_clear(&out);
        text_escape(&out, made_up_damage(maker, made_up_records(maker, 3, NULL).values));
        g_assert_true(g_utf8_validate_len(out.data, out.size - 1, NULL));
        for (const char *at = out.data; *at; at = g_utf8_next_char(at))
            g_assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
    }
    buffer_release(&out);
}
END_TEST

START_TEST(names_follow_their_rule_and_match_in_any_case)
{
    g_autofree char *name = g_strnfill(LIMIT_NAME + 1, 'n');
    ck_assert(!text_is_name(name) && text_is_name(name + 1));
    ck_assert(text_is_name("Op120_.-$#@"));
    ck_assert(!text_is_name("") && !text_is_name("a b") && !text_is_name("a/b"));
    ck_assert(text_same_name("Stock", "sTOCK"));
    ck_assert(!text_same_name("Stock", "Stocks") && !text_same_name("@", "`"));
    ck_assert_uint_eq(text_name_hash("Stock"), text_name_hash("sTOCK"));
}
END_TEST

START_TEST(records_read_back_as_they_were_built)
{
    g_autoptr(MadeUp) maker = made_up_new(_i);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) expected = g_string_new(NULL);
        struct records records = made_up_records(maker, made_up_below(maker, 12), expected);
        g_assert_cmpstr(records_check(&records), ==, NULL);
        g_assert_cmpstr(made_up_spell(maker, &records), ==, expected->str);

        /* A record whose fields are passed over leaves the next one where it was. */
        struct records_cursor skipping = records_begin(&records);
        struct records_cursor reading = skipping;
        while (records_next_record(&skipping) && records_next_record(&reading)) {
            const char *name;
            const char *value;
            while (records_next_field(&reading, &name, &value))
                g_assert_true(records_find(&skipping, name) == value);
        }
    }
}
END_TEST

START_TEST(damaged_records_are_refused_or_safe_to_walk)
{
    g_autoptr(MadeUp) maker = made_up_new(_i);
    int refused = 0;
    for (int round = 0; round < 10 * ROUNDS; round++) {
        struct records records = made_up_records(maker, made_up_below(maker, 4), NULL);
        struct bytes *part = round % 2 ? &records.names : &records.values;
        *part = made_up_damage(maker, *part);
        records.count += made_up_below(maker, 8) == 0;
        if (records_check(&records))
            refused++;
        else
            g_assert_true(g_utf8_validate(made_up_spell(maker, &records), -1, NULL));
    }
    ck_assert_int_gt(refused, ROUNDS);
}
END_TEST

static const char *fault_of(const struct records_builder *builder)
{
    struct records records;
    records_view(builder, &records);
    const char *fault = records_check(&records);
    return fault ? fault : "";
}

START_TEST(a_bad_field_is_refused_with_its_cause)
{
    g_autofree char *name = g_strnfill(LIMIT_FIELD_NAME + 1, 'n');
    g_autofree char *value = g_strnfill(LIMIT_VALUE + 1, 'v');
    const char *const cases[][3] = {
        {name, "", "a field's name is longer than the limit of 256 bytes"},
        {"a", value, "a field's value is longer than the limit of 16 MiB"},
        {name + 1, value + 1, ""},
        {"FIRST", "", "a record has two fields with the same name"},
        {"", "", "a field's name is empty"},
        {"a\tb", "", "a field's name holds a control character"},
        {"\xe9", "", "a field's name is not UTF-8"},
        {"a", "\xe9", "a field's value is not UTF-8"},
    };
    struct records_builder builder = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        records_clear(&builder);
        records_add_field(&builder, "first", "1");
        records_add_field(&builder, cases[i][0], cases[i][1]);
        ck_assert_str_eq(fault_of(&builder), cases[i][2]);
    }
    records_release(&builder);
}
END_TEST

START_TEST(a_record_may_have_exactly_the_most_fields)
{
    struct records_builder builder = {0};
    for (int i = 0; i < LIMIT_FIELDS; i++) {
        g_autofree char *name = g_strdup_printf("f%d", i);
        records_add_field(&builder, name, "");
    }
    ck_assert_str_eq(fault_of(&builder), "");
    records_add_field(&builder, "more", "");
    ck_assert_str_eq(fault_of(&builder), "a record has more than the limit of 8,000 fields");
    records_release(&builder);
}
END_TEST

START_TEST(states_parse_from_their_names_and_only_three_are_final)
{
    enum txnmon_state parsed;
    for (enum txnmon_state state = 0; state < (int)STATE_COUNT; state++) {
        g_autofree char *name = g_ascii_strup(state_name(state), -1);
        ck_assert(state_parse(name, &parsed) && parsed == state);
        ck_assert(state_is_final(state) ==
                  (state == TXNMON_STATE_DONE || state == TXNMON_STATE_SKIPPED ||
                   state == TXNMON_STATE_REJECTED));
        ck_assert(!state_needs_operator(state) || state_may_become(state, TXNMON_STATE_WAITING));
    }
    ck_assert(!state_parse("finished", &parsed));
}
END_TEST

START_TEST(a_buffer_that_cannot_grow_keeps_its_bytes_and_says_so)
{
    struct buffer buffer = {0};
    buffer_append(&buffer, "abcdef", 7);
    buffer_consume(&buffer, 2);
    ck_assert(!buffer_reserve(&buffer, SIZE_MAX) && buffer.failed);
    ck_assert_str_eq(buffer.data, "cdef");
    buffer_clear(&buffer);
    ck_assert(!buffer.failed && buffer.size == 0);
    buffer_release(&buffer);
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_test(tests, utf8_is_judged_as_glib_judges_it);
    tcase_add_loop_test(tests, escaped_text_is_one_printable_line, 0, SEEDS);
    tcase_add_test(tests, names_follow_their_rule_and_match_in_any_case);
    tcase_add_loop_test(tests, records_read_back_as_they_were_built, 0, SEEDS);
    tcase_add_loop_test(tests, damaged_records_are_refused_or_safe_to_walk, 0, SEEDS);
    tcase_add_test(tests, a_bad_field_is_refused_with_its_cause);
    tcase_add_test(tests, a_record_may_have_exactly_the_most_fields);
    tcase_add_test(tests, states_parse_from_their_names_and_only_three_are_final);
    tcase_add_test(tests, a_buffer_that_cannot_grow_keeps_its_bytes_and_says_so);
}
