/* The lines that a coprocess writes. */
#include "monitors/worker/request.h"
#include "tests/support/unit.h"
#include "txnlib/json/member.h"

/* In `line`, ' stands for ". */
static const char *parse(const char *line, struct request *request)
{
    g_autofree char *text = g_strdelimit(g_strdup(line), "'", '"');
    return request_parse((struct bytes){text, strlen(text)}, request);
}

static const char *const VALUES[][2] = {
    {"19.90", "19.90"},
    {"-0", "-0"},
    {"1E+03", "1E+03"},
    {"123456789012345678901234567890", "123456789012345678901234567890"},
    {"false", "false"},
    {"null", NULL},
    {"''", ""},
    {"'\\'\\\\\\/\\n\\u00e9\\uD83D\\ude00'", "\"\\/\n\xc3\xa9\xf0\x9f\x98\x80"},
    {"'\\\\u0000'", "\\u0000"},
    {"'\\ud83d\\u0041'", "\xed\xa0\xbd\x41"},
};

START_TEST(a_value_is_kept_as_it_was_spelled)
{
    g_autofree char *line =
        g_strdup_printf("\xef\xbb\xbf { 'value' : %s , 'key':7,'write':'F'}\r", VALUES[_i][0]);
    struct request request;
    ck_assert_pstr_eq(parse(line, &request), NULL);
    ck_assert_int_eq(request.kind, REQUEST_WRITE);
    ck_assert_str_eq(request.file, "F");
    ck_assert_str_eq(request.key.text, "7");
    ck_assert_pstr_eq(request.value, VALUES[_i][1]);
    request_release(&request);
}
END_TEST

START_TEST(a_null_output_is_absent)
{
    struct request request;
    ck_assert_pstr_eq(parse("{'outcome':'retry','outputs':{'a':null,'b':true}}", &request), NULL);
    ck_assert_int_eq(request.ending, ENDING_RETRY);
    ck_assert_uint_eq(request.outputs->len, 2);
    ck_assert_str_eq(request.outputs->pdata[0], "b");
    request_release(&request);
}
END_TEST

START_TEST(the_numbers_of_a_record_and_of_its_key_keep_every_digit)
{
    struct request request;
    ck_assert_pstr_eq(parse("{'put':'F','fields':{'a':12345678901234567890.10,'b':null},"
                            "'key':['x/y',9007199254740993]}",
                            &request),
                      NULL);
    ck_assert_str_eq(request.fields->pdata[1], "12345678901234567890.10");
    ck_assert_str_eq(request.fields->pdata[3], "");
    ck_assert_uint_eq(request.key.values->len, 2);
    ck_assert_str_eq(request.key.values->pdata[1], "9007199254740993");
    request_release(&request);
}
END_TEST

static const char *const FAULTS[][2] = {
    {"done", "must start with"},
    {"{'outcome':'done',}", "needs a name"},
    {"{'outcome':'done'", "the line ends"},
    {"{'read':'F','key':01}", "needs a string"},
    {"{'read':'F','key':NaN}", "needs a string"},
    {"{'read':'F','key':'\\u12'}", "no JSON escape"},
    {"{'outcome':'done'}{'outcome':'done'}", "more follows"},
    {"{}", "a line has one of"},
    {"{'progress':-1}", "whole numbers"},
    {"{'progress':1,'total':2.5}", "whole numbers"},
    {"{'stopping':true,'key':'a'}", "goes with"},
    {"{'outcome':'ok'}", "an outcome is"},
    {"{'outcome':'crashed'}", "an outcome is"},
    {"{'outcome':'done','mesage':''}", "\"outcome\" goes with"},
    {"{'next_key':'F','key':'a'}", "\"next_key\" goes with \"after\""},
    {"{'read':'F','delete':'F','key':'a'}", "goes with"},
    {"{'read':'F','key':'a','key':'b'}", "twice"},
    {"{'read':'F','key':'a\\u0000b'}", "\\u0000"},
    {"{'write':'F','key':'a','value':[1]}", "\"value\" has a nested value"},
    {"{'read':'F','key':['a']}", "not an array"},
    {"{'get':'F','key':[['a']]}", "\"key\" has a nested value"},
    {"{'put':'F'}", "need \"fields\""},
    {"{'insert':'F','key':1,'fields':{}}", "\"insert\" goes with"},
    {"{'scan':'F','limit':0}", "from 1 to 10000"},
    {"{'outcome':'done','outputs':{'a':{}}}", "\"a\" has a nested value"},
};

START_TEST(a_line_that_is_not_a_request_is_refused_with_the_cause)
{
    struct request request;
    const char *fault = parse(FAULTS[_i][0], &request);
    ck_assert_msg(fault && strstr(fault, FAULTS[_i][1]), "%s gave %s", FAULTS[_i][0], fault);
    request_release(&request);
}
END_TEST

START_TEST(a_damaged_line_is_refused_or_read_as_json_c_reads_it)
{
    static const char sound[] =
        "{\"message\":\"a\\n\\u00e9\\\"\",\"outcome\":\"done\",\"outputs\":{\"n\":-1.5e3}}";
    static const char damage[] = "{}[]\":,\\u0dn-e. \xff";
    g_autoptr(GRand) random = g_rand_new_with_seed(130);
    int accepted = 0;
    for (int round = 0; round < 50000; round++) {
        g_autoptr(GString) line = g_string_new(sound);
        for (int edits = g_rand_int_range(random, 1, 4); edits > 0; edits--) {
            gssize at = g_rand_int_range(random, 0, (gint32)line->len);
            if (g_rand_boolean(random))
                g_string_erase(line, at, 1);
            else
                g_string_insert_c(line, at, damage[g_rand_int_range(random, 0, sizeof damage)]);
        }
        g_autofree char *exact = g_memdup2(line->str, line->len);
        struct request request;
        if (!request_parse((struct bytes){exact, line->len}, &request)) {
            g_autoptr(json_object) object = json_tokener_parse(line->str);
            ck_assert_pstr_eq(request.message,
                              json_object_get_string(json_object_object_get(object, "message")));
            accepted++;
        }
        request_release(&request);
    }
    ck_assert_int_gt(accepted, 1000);
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_value_is_kept_as_it_was_spelled, 0, G_N_ELEMENTS(VALUES));
    tcase_add_test(tests, a_null_output_is_absent);
    tcase_add_test(tests, the_numbers_of_a_record_and_of_its_key_keep_every_digit);
    tcase_add_loop_test(tests, a_line_that_is_not_a_request_is_refused_with_the_cause, 0,
                        G_N_ELEMENTS(FAULTS));
    tcase_add_test(tests, a_damaged_line_is_refused_or_read_as_json_c_reads_it);
}
