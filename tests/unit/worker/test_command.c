/* Commands: their input, variables, exit statuses and output. */
#include <stdlib.h>

#include "tests/unit/worker/rig.h"
#include "txnlib/model/limits.h"

static struct rig *command(const char *script)
{
    struct rig *rig = rig_new();
    rig_open_script(rig, "command", script);
    return rig;
}

START_TEST(a_command_reads_its_transaction_as_one_line_of_json)
{
    struct rig *rig = command("cat; echo end");
    const char *story = rig_run(rig, "K1 price=19.90;price=2");
    assert_holds(story, "done: {\"id\":1,\"type\":\"TST\",\"key\":\"K1\",\"state\":\"running\"");
    assert_holds(story, "\"records\":[{\"price\":\"19.90\"},{\"price\":\"2\"}]");
    ck_assert(g_str_has_suffix(story, "}\nend"));
    rig_finish(rig);
}
END_TEST

START_TEST(a_command_with_a_layout_reads_a_line_for_each_record)
{
    struct rig *rig = rig_new();
    rig_open(
        rig,
        "'command': ['cat'], 'layout': {'layout': 'L', 'fields': ["
        "{'name': 'a', 'type': 'text', 'width': 3}, {'name': 'b', 'type': 'text', 'width': 2}]}");
    ck_assert_str_eq(rig_run(rig, "k a=1,b=22;b=3"), "done: 1  22\n   3 ");
    assert_holds(rig_run(rig, "k a=1;b=333"), "failed: record 2: layout L: field \"b\"");
    rig_finish(rig);
}
END_TEST

START_TEST(the_variables_describe_this_transaction_and_no_other)
{
    struct rig *rig = rig_new();
    rig_write(rig, "script", "env | grep -E '^TXNMON_(ID|TYPE|KEY|ATTEMPT|FIELD)' | LC_ALL=C sort");
    rig_open(rig,
             "'command': ['sh', 'script'], 'environment': ['TXNMON_FIELD_OLD=1', 'TXNMON_ID=9']");
    ck_assert_str_eq(
        rig_run(rig, "K Unit price=$(id),unit-price=2,Gr\xc3\xb6sse=3;later=4"),
        "done: TXNMON_ATTEMPT=1\nTXNMON_FIELD_GR_SSE=3\nTXNMON_FIELD_UNIT_PRICE=$(id)\n"
        "TXNMON_ID=1\nTXNMON_KEY=K\nTXNMON_TYPE=TST");
    rig_finish(rig);
}
END_TEST

START_TEST(a_field_has_its_variable_or_the_command_is_not_run)
{
    struct rig *rig = command("echo ${#TXNMON_FIELD_LONG} ${#TXNMON_FIELD_F19}");
    g_autoptr(GString) claim = g_string_new("");
    g_string_printf(claim, "k long=%0100000d", 0);
    for (int i = 0; i < 20; i++)
        g_string_append_printf(claim, ",f%d=%05000d", i, 0);
    ck_assert_str_eq(rig_run(rig, claim->str), "done: 100000 5000");

    g_autofree char *value = g_strnfill(7000000, 'x');
    g_string_printf(claim, "k a=1,long=%s", value);
    const char *story = rig_run(rig, claim->str);
    assert_holds(story, "failed: its fields are more than the kernel allows");
    assert_holds(story, "TXNMON_FIELD_LONG, of 7000000 bytes");
    rig_finish(rig);
}
END_TEST

START_TEST(the_exit_status_is_the_outcome)
{
    struct rig *rig = command("eval \"$TXNMON_FIELD_DO\"");
    ck_assert_str_eq(rig_run(rig, "k do=true|k do=echo busy && exit 75"),
                     "done: |retry exit 75: busy");
    ck_assert_str_eq(rig_run(rig, "k do=exit 3"), "failed exit 3: sh exited with status 3");
    assert_holds(rig_run(rig, "k do=kill -PIPE $$"),
                 "crashed signal 13: sh was killed by SIGPIPE (signal 13)");
    rig_finish(rig);
}
END_TEST

START_TEST(a_message_is_made_valid_and_cut_on_a_character)
{
    struct rig *rig =
        command("printf 'a\\377\\000'; yes '\xe2\x82\xac' | tr -d '\\n' | head -c 5000000");
    const char *message = rig_run(rig, "k") + strlen("done: ");
    ck_assert(g_str_has_prefix(message, "a\xef\xbf\xbd\xef\xbf\xbd\xe2\x82\xac"));
    ck_assert(g_str_has_suffix(message, "\xe2\x82\xac"));
    ck_assert_uint_eq(strlen(message), 1 + (LIMIT_MESSAGE - 1) / 3 * 3);
    rig_finish(rig);
}
END_TEST

static const char *const BACKGROUNDS[] = {"", "timeout 100", "setsid env -i"};

START_TEST(a_commands_attempt_lasts_until_its_children_have_ended)
{
    g_autofree char *script = g_strdup_printf(
        "%s sh -c 'while [ -e /proc/$0 ]; do sleep 0.01; done; sleep 0.05; echo late' $$ &\n"
        "echo early",
        BACKGROUNDS[_i]);
    struct rig *rig = command(script);
    ck_assert_str_eq(rig_run(rig, "k"), "done: early\nlate");
    rig_finish(rig);
}
END_TEST

START_TEST(a_daemon_that_a_command_leaves_is_cut_off_and_named)
{
    struct rig *rig = command("setsid sleep 1000 & echo $!");
    const char *story = rig_run(rig, "k");
    assert_holds(story, "\ncut off 3 s after the handler ended: sleep.");
    rig_await_end((int)strtol(story + strlen("done: "), NULL, 10));
    rig_finish(rig);
}
END_TEST

START_TEST(a_command_has_its_socket_and_the_lifeline_and_no_other_descriptor_of_the_worker)
{
    struct rig *rig =
        command("for n in 0 1 2 3 4 5 6 7 8 9; do [ -e /dev/fd/$n ] && printf $n; done; :");
    ck_assert_str_eq(rig_run(rig, "k"), "done: 01235");
    rig_finish(rig);
}
END_TEST

static const char *const UNRUNNABLE[][3] = {
    {"./absent", "", "cannot run ./absent: No such file"},
    {"post-it", "#!/bin/sh\n", "put ./ before the name"},
    {"./post-it", "#!/bin/sh\r\necho\r\n", "Windows line ends"},
    {"./post-it", "echo\n", "such as #!/bin/sh"},
};

START_TEST(a_command_that_cannot_be_executed_is_unavailable)
{
    struct rig *rig = rig_new();
    rig_write(rig, "post-it", UNRUNNABLE[_i][1]);
    g_autofree char *members = g_strdup_printf("'command': ['%s']", UNRUNNABLE[_i][0]);
    rig_open(rig, members);
    const char *story = rig_run(rig, "k");
    ck_assert(g_str_has_prefix(story, "unavailable: "));
    assert_holds(story, UNRUNNABLE[_i][2]);
    rig_free(rig);
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_test(tests, a_command_reads_its_transaction_as_one_line_of_json);
    tcase_add_test(tests, a_command_with_a_layout_reads_a_line_for_each_record);
    tcase_add_test(tests, the_variables_describe_this_transaction_and_no_other);
    tcase_add_test(tests, a_field_has_its_variable_or_the_command_is_not_run);
    tcase_add_test(tests, the_exit_status_is_the_outcome);
    tcase_add_test(tests, a_message_is_made_valid_and_cut_on_a_character);
    tcase_add_loop_test(tests, a_commands_attempt_lasts_until_its_children_have_ended, 0,
                        G_N_ELEMENTS(BACKGROUNDS));
    tcase_add_test(tests, a_daemon_that_a_command_leaves_is_cut_off_and_named);
    tcase_add_test(tests,
                   a_command_has_its_socket_and_the_lifeline_and_no_other_descriptor_of_the_worker);
    tcase_add_loop_test(tests, a_command_that_cannot_be_executed_is_unavailable, 0,
                        G_N_ELEMENTS(UNRUNNABLE));
}
