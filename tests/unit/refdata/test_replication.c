#include "tests/unit/refdata/fixture.h"

#define REPLICATION_WITH(settings) "replication = { " settings " };"
#define GOOD REPLICATION_WITH("database = \"dbname=a\"; name = \"n\";")
#define SERVICE(words) "services = { service = \"S\"; command = [" words "]; };"
#define BRIDGE(database)                                                                           \
    PROGRAM_WITH("")                                                                               \
    "bridges = { bridge = \"B\"; publish = \"T\"; database = \"" database "\"; "                   \
    "};"

static const struct mistake MISTAKES[] = {
    {"replication = \"password=x\";", "*: replication must be a group, as in { database = "
                                      "\"service=journal\"; name = \"plant1\"; }"},
    {REPLICATION_WITH(""), "*\"database\" is missing\n*\"name\" is missing"},
    {REPLICATION_WITH("database = [\"password=x\"]; name = \"n\";"),
     "*: \"database\" must be one UTF-8 text in quotes, of 1 to * bytes"},
    {REPLICATION_WITH("database = \"a\"; name = \"n\"; takeover_after = 0.4;"),
     "*at least 0.5 seconds, or 0 to *"},
    {REPLICATION_WITH("database = \"a\"; name = \"n\"; takeover_after = \"1\";"),
     "*number of seconds*"},
};

START_TEST(a_mistake_is_named)
{
    fixture_expect_errors(MISTAKES[_i].text, MISTAKES[_i].errors);
}
END_TEST

START_TEST(a_takeover_comes_after_ten_seconds)
{
    g_autoptr(Refdata) refdata = fixture_read(GOOD);
    ck_assert_int_eq(refdata->replication.takeover_after, 10 * G_TIME_SPAN_SECOND);
}
END_TEST

static const struct {
    const char *one;
    const char *other;
    const char *differs; /* or NULL for nothing */
} PAIRS[] = {
    {PROGRAM_WITH("retries = 1; fields = \"A\";"), PROGRAM_WITH("fields = [\"A\"]; retries = 1.0;"),
     NULL},
    {"journal = \"j\"; end_of_day = { backup = \"b\"; };", "", NULL},
    {"jobs = { job = \"J\"; schedule = \"0 3 * * 0\"; action = [\"backup\", \"/a\"]; };",
     "jobs = { job = \"J\"; schedule = \"0 3 * * 0\"; action = [\"backup\", \"/b\"]; };", NULL},
    {BRIDGE("host=h password=one user=u"), BRIDGE("host=h password=two user=u"), NULL},
    {BRIDGE("postgres://u:one@h/d"), BRIDGE("postgres://u:two@h/d"), NULL},
    {PROGRAM_WITH("environment = [\"API_TOKEN=1\", \"MYSQL_PWD=1\"];"),
     PROGRAM_WITH("environment = [\"API_TOKEN=2\", \"MYSQL_PWD=2\"];"), NULL},
    {SERVICE("\"x\", \"--password\", \"one\", \"-pone\""),
     SERVICE("\"x\", \"--password\", \"two\", \"-ptwo\""), NULL},
    {SERVICE("\"sh\", \"-c\", \"curl -u me:one\""), SERVICE("\"sh\", \"-c\", \"curl -u me:two\""),
     NULL},
    {SERVICE("\"x\", \"ab\""), SERVICE("\"x\", \"a\", \"b\""), "service S"},
    {BRIDGE("password=one user=u"), BRIDGE("password=one user=v"), "bridge B"},
    {PROGRAM_WITH("environment = \"RATE=1\";"), PROGRAM_WITH("environment = \"RATE=2\";"),
     "program P"},
    {PROGRAM_WITH("input_only = false; dedicated = true;"),
     PROGRAM_WITH("input_only = false; dedicated = false;"), "program P"},
    {"keep_days = 1;", "keep_days = 2;", "the setting keep_days"},
    {"master_files = [\"A\", \"B\"];", "master_files = \"A\";", "file B"},
    {"layouts = { layout = \"L\"; fields = ({ name = \"A\"; width = 1; }); };",
     "layouts = { layout = \"L\"; fields = ({ name = \"A\"; width = 2; }); };", "layout L"},
};

static json_object *digests_of(const char *text)
{
    g_autofree char *whole = g_strconcat(GOOD, text, NULL);
    g_autoptr(Refdata) refdata = fixture_read(whole);
    return json_object_get(refdata->digests);
}

START_TEST(a_digest_changes_with_its_thing_but_not_with_a_password_or_the_machine)
{
    g_autoptr(json_object) one = digests_of(PAIRS[_i].one);
    g_autoptr(json_object) other = digests_of(PAIRS[_i].other);
    if (PAIRS[_i].differs) {
        ck_assert(!json_object_equal(one, other));
        json_object_object_del(one, PAIRS[_i].differs);
        json_object_object_del(other, PAIRS[_i].differs);
    }
    ck_assert(json_object_equal(one, other));
}
END_TEST

void unit_suite(TCase *tests)
{
    fixture_attach(tests);
    tcase_add_loop_test(tests, a_mistake_is_named, 0, G_N_ELEMENTS(MISTAKES));
    tcase_add_test(tests, a_takeover_comes_after_ten_seconds);
    tcase_add_loop_test(tests,
                        a_digest_changes_with_its_thing_but_not_with_a_password_or_the_machine, 0,
                        G_N_ELEMENTS(PAIRS));
}
