/* The categories and their settings: values, defaults, mistakes and warnings. */
#include <grp.h>

#include "refdata/syntax/limits.h"
#include "tests/unit/refdata/fixture.h"
#include "txnlib/system/clock.h"

#define FILES(master, logical)                                                                     \
    "layouts = { layout = \"L\"; fields = { name = \"Item\"; width = 2; }; };\n"                   \
    "master_files = (" master ");\nlogical_files = { file = \"BY\"; " logical " };"

START_TEST(an_empty_file_has_the_default_monitor_and_settings)
{
    g_autoptr(Refdata) refdata = fixture_read("");
    ck_assert_uint_eq(refdata->queues->len, 1);
    const struct queue_settings *queue = refdata->queues->pdata[0];
    ck_assert_str_eq(queue->name, "MPASYNCMSGQ");
    ck_assert_str_eq(queue->monitor, "MPASYNCMON");
    ck_assert(queue->autostart && queue->workers == 1 && !queue->single);
    ck_assert(refdata->keep == 7 * DAY && refdata->keep_tokens == 36500 * DAY);
    ck_assert(refdata->stop_grace == 10 * SECOND && refdata->min_free == UINT64_C(64) * MIB);
    ck_assert(refdata->submit_gid == -1 && refdata->operator_gid == -1 && !refdata->master_files);
}
END_TEST

START_TEST(a_bare_program_has_the_documented_defaults)
{
    g_autoptr(Refdata) refdata = fixture_read(PROGRAM_WITH(""));
    g_autoptr(json_object) json = program_to_json(refdata_program_for_type(refdata, "t"));
    ck_assert_str_eq(
        member_line(json),
        "{\"program\":\"P\",\"description\":\"\",\"transactions\":[\"T\"],\"queue\":"
        "\"MPASYNCMSGQ\","
        "\"coprocess\":[\"cat\"],\"environment\":[],\"fields\":[],\"logical_files\":[],"
        "\"reads\":[],\"writes\":[],\"assign\":[],"
        "\"record_encoding\":null,\"dedicated\":false,\"input_only\":false,"
        "\"main\":false,\"max_return_code\":0,\"rejected_status\":null,"
        "\"after_crash\":\"retry\",\"hold_after_effect\":"
        "false,"
        "\"on_failure\":\"block\",\"priority\":5,\"retries\":10,\"timeout\":3600.000000,"
        "\"lock_wait\":3600.000000,\"retry_delay\":1.000000,\"retry_max_delay\":300.000000}");
    ck_assert_ptr_null(refdata_program_for_type(refdata, "P"));
}
END_TEST

START_TEST(every_setting_of_a_program_reaches_its_worker)
{
    g_autoptr(Refdata) refdata = fixture_read(
        "N37 = ({ program = \"P\"; transactions = [\"A\", \"B\"]; queue = \"q\"; module = \"m.so\";"
        "  description = \"Büro\"; dedicated = \"Y\"; layout = \"l\"; fields = (\"x y\");"
        "  environment = [\"a=1\", \"A=\"]; after_crash = \"hold\"; on_failure = \"continue\";"
        "  reads = \"Stock\"; lock_wait = 1.5;"
        "  retries = 0; timeout = 0.29; retry_delay = 2; retry_max_delay = 4; });"
        "N36 = ({ monitor = \"M\"; queue = \"Q\"; }); master_files = \"STOCK\";"
        "layouts = ({ layout = \"L\"; fields = ({ name = \"x y\"; width = 3; }); });");
    g_autoptr(json_object) sent = program_to_json(refdata_program_for_type(refdata, "b"));
    g_autoptr(json_object) received = json_tokener_parse(member_line(sent));
    g_autoptr(Program) program = program_from_json(received);
    g_autoptr(json_object) json = program_to_json(program);
    ck_assert_str_eq(
        member_line(json),
        "{\"program\":\"P\",\"description\":\"Büro\",\"transactions\":[\"A\",\"B\"],\"queue\":"
        "\"Q\","
        "\"module\":[\"m.so\"],\"environment\":[\"a=1\",\"A=\"],\"fields\":[\"x y\"],"
        "\"master_files\":[\"STOCK\"],\"logical_files\":[],\"reads\":[\"STOCK\"],\"writes\":[],"
        "\"assign\":[],"
        "\"layout\":{\"layout\":\"L\","
        "\"fields\":[{\"name\":\"x y\",\"type\":\"text\",\"offset\":0,\"width\":3}]},"
        "\"record_encoding\":null,\"dedicated\":true,\"input_only\":false,"
        "\"main\":false,\"max_return_code\":0,\"rejected_status\":null,"
        "\"after_crash\":\"hold\",\"hold_after_effect\":false,"
        "\"on_failure\":\"continue\",\"priority\":5,\"retries\":0,\"timeout\":0.290000,"
        "\"lock_wait\":1.500000,\"retry_delay\":2.000000,\"retry_max_delay\":4.000000}");
    json_object_object_del(received, "module");
    ck_assert_ptr_null(program_from_json(received));
}
END_TEST

START_TEST(site_settings_are_read_in_their_units)
{
    const struct group *group = getgrgid(0);
    g_autofree char *text =
        g_strdup_printf("keep_days = 0.5; token_days = 0; stop_grace = 1.5; min_free_mb = 5000;"
                        "operator_group = \"%s\";",
                        group->gr_name);
    g_autoptr(Refdata) refdata = fixture_read(text);
    ck_assert(refdata->keep == DAY / 2 && refdata->keep_tokens == 0);
    ck_assert(refdata->stop_grace == 1500 * MILLISECOND);
    ck_assert_uint_eq(refdata->min_free, UINT64_C(5000) * MIB);
    ck_assert(refdata->operator_gid == 0 && refdata->submit_gid == -1);
}
END_TEST

START_TEST(the_default_monitor_stays_first_and_takes_its_entry)
{
    g_autoptr(Refdata) refdata = fixture_read(
        "N36 = ({ monitor = \"M\"; queue = \"Q\"; },"
        "{ monitor = \"MPASYNCMON\"; queue = \"MPASYNCMSGQ\"; workers = 3; autostart = \"N\"; });");
    const struct queue_settings *queue = refdata->queues->pdata[0];
    ck_assert_uint_eq(refdata->queues->len, 2);
    ck_assert_str_eq(queue->name, "MPASYNCMSGQ");
    ck_assert(queue->workers == 3 && !queue->autostart);
}
END_TEST

START_TEST(a_single_monitor_is_a_file_and_a_resident_program)
{
    g_autoptr(Refdata) refdata = fixture_read(
        "single_monitors = ({ monitor = \"S\"; file = \"F\"; transaction = \"A\"; coprocess = "
        "\"cat\"; },"
        "{ monitor = \"C\"; file = \"G\"; transaction = \"B\"; command = \"cat\"; poll = .5;"
        "  wake = false; });");
    const struct program *program = refdata_program_for_type(refdata, "A");
    ck_assert_str_eq(program->name, "S");
    ck_assert_str_eq(program->queue, "F");
    ck_assert(program->dedicated && !refdata_program_for_type(refdata, "B")->dedicated);
    const struct queue_settings *file = refdata_queue(refdata, "f");
    ck_assert(file->single && file->wake && file->poll == 60 * SECOND);
    file = refdata_queue(refdata, "g");
    ck_assert(!file->wake && file->poll == SECOND / 2);
}
END_TEST

START_TEST(a_long_retry_delay_is_not_cut_by_the_default_maximum)
{
    g_autoptr(Refdata) refdata = fixture_read(PROGRAM_WITH("retry_delay = 600;"));
    ck_assert_int_eq(refdata_program_for_type(refdata, "T")->retry_max_delay, 600 * SECOND);
}
END_TEST

START_TEST(all_mistakes_come_in_one_run_in_line_order)
{
    fixture_expect_errors(
        "N37 = ({ program = \"IC130CLP3\"; transactions = \"ISS\"; module = \"m.so\";\n"
        "  dedicate = \"Y\";\n"
        "  layout = \"DOCUMNET\"; });\n"
        "single_monitors = ({ monitor = \"S\"; file = \"F\"; transaction = \"iss\"; command = "
        "\"cat\"; });\n"
        "layouts = ({ layout = \"DOCUMENT\"; fields = ({ name = \"a\"; width = 0; }); });\n"
        "keep_day = 1;\n",
        "refdata.cfg:2: N37 program IC130CLP3: unknown setting \"dedicate\" (did you mean "
        "\"dedicated\"?)\n"
        "refdata.cfg:3: N37 program IC130CLP3: layout \"DOCUMNET\" * (did you mean \"DOCUMENT\"?)\n"
        "refdata.cfg:4: single monitor S: duplicate transaction type *IC130CLP3*refdata.cfg:1\n"
        "refdata.cfg:5: layout DOCUMENT field a: \"width\" must be a whole number from 1 to *\n"
        "refdata.cfg:6: unknown setting \"keep_day\" (did you mean \"keep_days\"?)");
}
END_TEST

#define SINGLE(settings)                                                                           \
    "single_monitors = ({ transaction = \"U\"; command = \"cat\"; " settings " });"

static const struct mistake mistakes[] = {
    {"n37 = ();", "*unknown setting \"n37\" (did you mean \"N37\"?)"},
    {"colour = 1;", "*unknown setting \"colour\" (the settings here are *master_files, *)"},
    {FILES("{ file = \"F\"; layout = \"M\"; }", "over = \"F\"; key = \"a\";"),
     "refdata.cfg:2: master file F: layout \"M\" is not in layouts*"},
    {FILES("{ file = \"F\"; layout = \"L\"; key = \"Itme\"; }", "over = \"F\"; key = \"item\";"),
     "refdata.cfg:2: master file F: its key has \"Itme\", which is not in layout L (*\"Item\"?)"},
    {FILES("\"F\"", "over = \"F\"; key = \"Item\";"),
     "refdata.cfg:3: logical file BY: \"over\" names \"F\", which is not a file with a layout*"},
    {FILES("\"by\", { file = \"F\"; layout = \"L\"; }", "over = \"F\"; key = [];"),
     "refdata.cfg:3: logical file BY: \"key\" must not be empty\nrefdata.cfg:3: *duplicate file*"},
    {"N36 = \"M\";", "*N36 must be a list of groups*"},
    {"N36 = (\"M\");", "*N36 monitor number 1: it must be a group*"},
    {"N36 = ({});", "*\"monitor\" is missing\n*\"queue\" is missing"},
    {"N36 = ({ monitr = \"M\"; queue = \"Q\"; });", "*did you mean \"monitor\"?)"},
    {"N36 = ({ monitor = \"M\\x1b\"; queue = \"Q\"; });", "*must be a name*\"M\\x1b\""},
    {"N36 = ({ monitor = \"M\"; queue = \"Q\"; workers = 257; });",
     "*from 1 to 256, not the number 257"},
    {"N36 = ({ monitor = \"M\"; queue = \"Q\"; workers = 4294967297; });",
     "*not the number 4294967297"},
    {"N36 = ({ monitor = \"M\"; queue = \"Q\"; workers = 0x100000001; });",
     "*not the number 4294967297"},
    {"N36 = ({ monitor = \"M\"; queue = \"Q\"; }, { monitor = \"m\"; queue = \"q\"; });",
     "*duplicate monitor \"m\"*\n*duplicate queue or file \"q\"*"},
    {"N36 = ({ monitor = \"M\"; queue = \"mpasyncmsgq\"; });", "*MPASYNCMON is always*"},
    {"N36 = ({ monitor = \"MPASYNCMON\"; queue = \"Q\"; });", "*MPASYNCMON is always*"},
    {SINGLE("monitor = \"MPASYNCMON\"; file = \"MPASYNCMSGQ\";"), "*MPASYNCMON is always*"},
    {SINGLE("monitor = \"S\"; file = \"Q\";") "N36 = ({ monitor = \"M\"; queue = \"q\"; });",
     "*duplicate queue or file*"},
    {SINGLE("monitor = \"S\"; file = \"F\"; dedicated = \"Y\";"),
     "*unknown setting \"dedicated\"*"},
    {SINGLE("monitor = \"S\"; file = \"F\"; poll = 0;"), "*\"poll\" must be a number of seconds*"},
    {SINGLE("monitor = \"p\"; file = \"F\";") PROGRAM_WITH(""), "*duplicate program \"P\"*"},
    {SINGLE("monitor = \"S\"; file = \"F\";") PROGRAM_WITH("queue = \"F\";"),
     "*a single monitor's file*"},
    {PROGRAM_WITH("timeout = \"5\";"),
     "*\"timeout\" must be a number of seconds*, not the text \"5\""},
    {PROGRAM_WITH("timeout = -1;"), "*not the number -1"},
    {PROGRAM_WITH("timeout = 1e999;"), "*\"timeout\" must be*"},
    {PROGRAM_WITH("lock_wait = 0;"), "*\"lock_wait\" must be a number of seconds from 0.001*"},
    {PROGRAM_WITH("reads = [\"a b\"];"), "*each item of \"reads\" must be a name*"},
    {PROGRAM_WITH("reads = [\"a\", \"A\"];"), "*duplicate \"A\" in \"reads\""},
    {PROGRAM_WITH("reads = [\"stock\", \"price\"];") "master_files = [\"STOCK\", \"PRICES\"];",
     "*\"reads\" names \"price\", which is not in master_files (did you mean \"PRICES\"?)"},
    {SINGLE("monitor = \"S\"; file = \"F\"; reads = \"A\"; lock_wait = 1;"),
     "*cannot use master files, so \"reads\"*\n*cannot use master files, so \"lock_wait\"*"},
    {PROGRAM_WITH("writes = \"b\";") "master_files = \"STOCK\";",
     "*\"writes\" names \"b\", which*"},
    {PROGRAM_WITH("reads = \"a\"; writes = \"A\";"), "*\"A\" is in both \"reads\" and \"writes\"*"},
    {PROGRAM_WITH("retries = 1.5;"), "*must be a whole number*"},
    {PROGRAM_WITH("dedicated = 1;"), "*must be true, false, \"Y\" or \"N\"*"},
    {PROGRAM_WITH("after_crash = \"hodl\";"), "*\"retry\" or \"hold\"*(did you mean \"hold\"?)"},
    {PROGRAM_WITH("environment = [\"A\", 1];"), "*each item*NAME=value*\n*not the number 1"},
    {PROGRAM_WITH("environment = [\"A=1\", \"A=2\"];"), "*duplicate \"A\" in \"environment\""},
    {PROGRAM_WITH("fields = [\"a\", \"A\"];"), "*duplicate \"A\" in \"fields\""},
    {PROGRAM_WITH("description = \"\\xff\";"), "*\"description\" must be*\"\\xff\""},
    {PROGRAM_WITH("module = \"m.so\";"), "*it has both \"module\" and \"coprocess\"; keep one"},
    {"N37 = ({ program = \"P\"; transactions = []; });", "*must not be empty\n*it needs one of*"},
    {"N37 = ({ program = \"P\"; transactions = \"T\"; comand = \"cat\"; });",
     "*mean \"command\"?)"},
    {"N37 = ({ program = \"P\"; transactions = \"T\"; command = []; });",
     "*\"command\" names no file"},
    {"N37 = ({ program = \"P\"; transactions = \"T\"; module = [\"a\", \"b\"]; });",
     "*must be one path*"},
    {"N37 = ({ program = \"P\"; transactions = \"T\"; command = \"cat\"; dedicated = true; });",
     "*a command cannot be dedicated*"},
    {"submit_group = \"no such group\";", "*cannot find the group \"no such group\"*"},
    {"layouts = ({ layout = \"L\"; fields = (); });", "*\"fields\" must not be empty"},
    {"layouts = ({ layout = \"L\"; fields = ({ name = \"a\"; width = 1; type = \"txt\"; }); });",
     "*did you mean \"text\"?)"},
    {"layouts = ({ layout = \"L\"; fields = ({ name = \"a\"; width = 32766; }, { name = \"A\"; "
     "width = 1; }); });",
     "*duplicate field \"A\"*\n*32767 characters wide*"},
};

START_TEST(a_mistake_is_named_once_with_its_cause)
{
    fixture_expect_errors(mistakes[_i].text, mistakes[_i].errors);
}
END_TEST

#define HANDLER(setting) "N37 = ({ program = \"P\"; transactions = \"T\"; " setting " });"

static const struct mistake doubts[] = {
    {PROGRAM_WITH("dedicated = \"Y\";"), ""},
    {PROGRAM_WITH("queue = \"MPASYNCMSQ\";"),
     "refdata.cfg:1: *no monitor in N36*\"MPASYNCMSGQ\"?)"},
    {PROGRAM_WITH("retry_delay = 5; retry_max_delay = 2;"), "*\"retry_delay\" is cut*"},
    {"N37 = ({ program = \"P\"; transactions = \"T\"; coprocess = \"cat\";\n dedicated = \"Y\"; },"
     "{ program = \"R\"; transactions = \"U\"; command = \"cat\"; });",
     "refdata.cfg:2: N37 program P: *shares queue MPASYNCMSGQ with R*"},
    {HANDLER("module = \"plain\";"), ""},
    {HANDLER("module = \"absent.so\";"), "*its work will wait*No such file*"},
    {HANDLER("command = \"./plain\";"), "*not executable*"},
    {HANDLER("command = \"plain\";"), "*put ./ first"},
    {HANDLER("command = \"echo a\";"), "*not on the PATH; write each argument as an item*"},
    {HANDLER("command = [\"echo\", \"a \"\n\"b\"];"), ""},
};

START_TEST(a_doubtful_setting_is_only_a_warning)
{
    fixture_write("plain", "", 0);
    g_autoptr(Refdata) refdata = fixture_read(doubts[_i].text);
    fixture_match(refdata->warnings, doubts[_i].errors);
    ck_assert_ptr_nonnull(refdata_queue(refdata, refdata_program_for_type(refdata, "T")->queue));
}
END_TEST

START_TEST(types_are_accepted_up_to_their_limit)
{
    g_autoptr(GString) text =
        g_string_new("N37 = { program = \"P\"; command = \"cat\"; transactions = [");
    for (int i = 0; i < LIMIT_TYPES; i++)
        g_string_append_printf(text, "\"T%d\",", i);
    g_autofree char *full = g_strconcat(text->str, "]; };", NULL);
    g_autoptr(Refdata) refdata = fixture_read(full);
    ck_assert_ptr_nonnull(refdata_program_for_type(refdata, "t1999"));
    g_string_append(text, "\"X\", \"Y\"]; };");
    fixture_expect_errors(text->str, "*\"X\" is past the limit of 2000 transaction types");
}
END_TEST

void unit_suite(TCase *tests)
{
    fixture_attach(tests);
    tcase_add_test(tests, an_empty_file_has_the_default_monitor_and_settings);
    tcase_add_test(tests, a_bare_program_has_the_documented_defaults);
    tcase_add_test(tests, every_setting_of_a_program_reaches_its_worker);
    tcase_add_test(tests, site_settings_are_read_in_their_units);
    tcase_add_test(tests, the_default_monitor_stays_first_and_takes_its_entry);
    tcase_add_test(tests, a_single_monitor_is_a_file_and_a_resident_program);
    tcase_add_test(tests, a_long_retry_delay_is_not_cut_by_the_default_maximum);
    tcase_add_test(tests, all_mistakes_come_in_one_run_in_line_order);
    tcase_add_test(tests, types_are_accepted_up_to_their_limit);
    tcase_add_loop_test(tests, a_mistake_is_named_once_with_its_cause, 0, G_N_ELEMENTS(mistakes));
    tcase_add_loop_test(tests, a_doubtful_setting_is_only_a_warning, 0, G_N_ELEMENTS(doubts));
}
