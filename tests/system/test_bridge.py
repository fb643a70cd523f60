"""The database bridge, with a real PostgreSQL."""

import os
import re
import signal
from hashlib import md5

import pytest
from test_day_of_sales import balances_after, rows_of

from support.postgres import Database, Postgres
from support.rig import kill
from support.site import PYTHON, refdata_text
from support.stage import SOURCE
from support.waiting import wait_until

GRANTS, FIRST_LOAD, RELEASE = re.findall(
    r"(?s)```sql\n(.*?)```", (SOURCE / "docs/bridge.md").read_text()
)
ECHO = """
    import json, sys
    for line in sys.stdin:
        fields = json.loads(line)["records"][0]
        print(json.dumps({"outcome": "done", "message": "seen", "outputs": fields}), flush=True)
"""


@pytest.fixture(scope="module")
def server(stage):
    stage.require("txnmon-bridge")
    server = Postgres()
    try:
        server.start()
        Database(server, "postgres").sql("CREATE USER clerk; CREATE USER courier; CREATE USER guest")
        yield server
    finally:
        server.close()


@pytest.fixture
def database(server, site):
    database = server.create_database()
    database.sql(site.text("bridge-sql") + GRANTS)
    return database


def start(site, database, /, text="", name="ERP", types=("ISS",), **settings):
    """The sample site with a bridge. Only a NOTIFY wakes it, unless `rescan` is given."""
    site.sample()
    site.script("echo.py", ECHO)
    echo = {"program": "ECHO", "transactions": ["ECH"], "coprocess": [*PYTHON, "echo.py"]}
    bridge = {"bridge": name, "database": database.address("courier"), "rescan": 3600}
    bridge |= {"keepalive": 3600, "reconnect_delay": 0.05, "reconnect_max_delay": 0.2}
    bridge |= {"transactions": list(types), **settings}
    sample = site.read("refdata.cfg").replace("N37 = (", f"N37 = ({refdata_text(echo)},")
    site.configure(sample + text, bridges=[bridge])
    site.start()


def bridge_of(site):
    (found,) = (each for each in site.status()["services"] if each["kind"] == "bridge")
    return found


def fault_of(site):
    return bridge_of(site).get("link", {}).get("fault") or ""


def wait_for_fault(site, text):
    wait_until(lambda: text in fault_of(site), f"the fault {text}")


def issue(key, quantity=1, type="ISS"):
    return f"""SELECT txnmon.submit('{type}', '{key}', '[{{"Quantity": "{quantity}"}}]');\n"""


def reconfigure(site, old, new):
    site.write("refdata.cfg", site.read("refdata.cfg").replace(old, new))
    site.run("reload")


def dump_of(database):
    return database.server.run("pg_dump", "--schema=txnmon", database.address()).stdout


def restore(database, script):
    database.sql(f"BEGIN; DROP SCHEMA txnmon CASCADE;\n{script}\nCOMMIT; NOTIFY txnmon_outbox;")


def restored_copy(make_site, backup, how="restore"):
    """A started site, with the bridge that the backup has."""
    twin = make_site()
    twin.sample()
    twin.script("echo.py", ECHO)
    twin.write("refdata.cfg", (backup / "refdata.cfg").read_text())
    twin.run(how, backup if how == "restore" else backup / "export")
    twin.run("start", status=None)
    return twin


def back_up(site, name):
    site.run("backup", name)
    return site.path / name


def hand_over(site, database):
    """Does as the site's fault says."""
    wait_for_fault(site, "hand_over")
    return database.sql(re.search("SELECT .*", fault_of(site))[0])


def say(session, text):
    session.stdin.write(text + "\n")
    session.stdin.flush()
    return session.stdout.readline().strip()


def test_work_is_posted_if_and_only_if_it_commits_however_late(site, database):
    start(site, database)
    late = database.session(site, "clerk")
    backend = say(late, "BEGIN; SELECT pg_backend_pid();")
    token = say(late, issue("LATE"))
    database.sql(f"BEGIN; {issue('UNDONE')} ROLLBACK; {issue('EARLY', type='iss')}", "clerk")
    database.wait_for(1, "txnmon.results")
    assert site.balances() == {"EARLY": "-1"}

    say(late, "LISTEN txnmon_results; COMMIT; SELECT 1;")
    database.wait_for(1, f"txnmon.results WHERE token = '{token}' AND state = 'done'")
    assert f'"txnmon_results" with payload "{token}"' in late.communicate("SELECT;\n")[0]
    assert site.balances() == {"EARLY": "-1", "LATE": "-1"}
    assert site.list("--key", "LATE")[0]["origin"] == f"ERP user=clerk session={backend}"
    assert database.count("txnmon.outbox") == 0


def test_three_days_are_exact_although_every_part_is_killed(site, server, database):
    days = [site.data(f"online-retail/2010-12-{day}.csv") for day in ("01", "06", "20")]
    rows = [row for day in days for row in rows_of(day)]
    parts = [rows[len(rows) * i // 4 : len(rows) * (i + 1) // 4] for i in range(4)]

    def sell(part):
        lines = "".join(f"{row['StockCode']}\t{row['Quantity']}\n" for row in part)
        database.sql(f"COPY sales (stock_code, quantity) FROM STDIN;\n{lines}\\.\n")

    def kill_server():
        server.kill()
        server.start()

    def kill_subsystem():
        kill(site.status()["pid"])
        wait_until(lambda: not any("txnmon" in each for each in site.processes().values()))
        site.start()

    # While this lock is held the bridge cannot delete, so each kill falls on rows that both have.
    database.sql("""
        CREATE TABLE sales (line serial, stock_code text, quantity integer);
        CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
        CREATE TRIGGER pause BEFORE DELETE ON txnmon.outbox EXECUTE FUNCTION pause();
    """)
    sell(parts[0])
    start(site, database)
    database.sql(FIRST_LOAD)
    kills = kill_server, lambda: os.kill(bridge_of(site)["pid"], signal.SIGKILL), kill_subsystem
    for part, blow in zip(parts[1:], kills):
        database.wait_for(0, "txnmon.outbox")
        holder = database.session(site)
        say(holder, "SELECT pg_advisory_lock(1);")
        sell(part)
        database.wait_for(1, "pg_locks WHERE locktype = 'advisory' AND NOT granted")
        blow()
        holder.kill()

    database.wait_for(0, "txnmon.outbox")
    database.wait_for(len(rows), "txnmon.results WHERE state = 'done'")
    assert site.balances() == balances_after(rows)
    posted = [(each["key"], each["records"][0]["Quantity"]) for each in site.list()]
    assert posted == [(row["StockCode"], row["Quantity"]) for row in rows]


def test_rows_that_cannot_be_accepted_wait_with_their_reasons(site, database):
    database.sql(f"""
        {issue("OLD")} UPDATE txnmon.outbox SET sent_at = now() - interval '31 days';
        {issue("FIRST")} SELECT txnmon.submit('ISS', 'LACKING', '{{"Amount": 1}}');
        {issue("SECOND")} SELECT txnmon.submit('ISS', 'NESTED', '[{{"Quantity": [1]}}]');
        {issue("UNLISTED", type="RCV")} {issue("FAILING", "many")}
    """)
    start(site, database, "token_days = 30;", rescan=0.2)
    wait_for_fault(site, "row 1 waits in txnmon.set_aside: it is older than token_days")
    aside = database.sql("SELECT key, reason FROM txnmon.set_aside ORDER BY place")
    reasons = "OLD.*token_days", "LACKING.*Quantity", "NESTED.*nested", "UNLISTED.*no bridge lists"
    assert len(aside) == 4 and all(map(re.match, reasons, aside)), aside
    assert [each["key"] for each in site.list()] == ["FIRST", "SECOND", "FAILING"]

    database.wait_for(1, "txnmon.results WHERE state = 'failed' AND message LIKE '%many%'")
    site.run("skip", 3)
    database.wait_for(1, "txnmon.results WHERE id = 3 AND state = 'skipped'")
    database.sql(RELEASE)
    database.wait_for(1, "txnmon.results WHERE key = 'OLD'")
    database.sql("DELETE FROM txnmon.outbox")
    wait_until(lambda: "set_aside" not in fault_of(site), "the rescan")


def test_no_row_overtakes_one_with_its_key_that_waits_for_an_operator(site, database):
    def refused(key, records="[[]]"):
        return f"SELECT txnmon.submit('ISS', '{key}', '{records}');"

    def quantities():
        return [int(each["records"][0]["Quantity"]) for each in site.list()]

    database.sql(refused("NUT") + issue("NUT", 2) + issue("PIN", 3, "RCV") + issue("PIN", 4))
    database.sql(refused("BOLT", "{}") + issue("BOLT", 6) + refused("") + issue("", 8))
    start(site, database)
    database.wait_for(1, "txnmon.results")
    database.sql(issue("NUT", 9) + issue("FREE", 10))
    database.wait_for(1, "txnmon.results WHERE key = 'FREE'")
    assert quantities() == [8, 10]

    database.sql("""UPDATE txnmon.outbox SET records = '{"Quantity": 1}' WHERE place = 1;""" + RELEASE)
    database.wait_for(5, "txnmon.results")
    database.sql("DELETE FROM txnmon.outbox WHERE place = 5")
    database.wait_for(6, "txnmon.results")
    site.run("cancel", "ERP")
    reconfigure(site, refdata_text(["ISS"]), '["ISS", "RCV"]')
    site.run("initiate", "ERP")
    database.wait_for(8, "txnmon.results")
    assert quantities() == [8, 10, 1, 2, 9, 6, 3, 4]


def test_rows_wait_in_order_while_the_sites_disk_is_full(site, database):
    database.sql(issue("FIRST") + issue("SECOND"))
    start(site, database, "min_free_mb = 1000000;")
    wait_for_fault(site, "nearly full")
    assert database.count("txnmon.outbox WHERE refusal IS NULL") == 2

    reconfigure(site, "min_free_mb = 1000000;", "")
    database.wait_for(2, "txnmon.results")
    assert [each["key"] for each in site.list()] == ["FIRST", "SECOND"]


def test_a_restored_or_new_database_posts_nothing_twice(site, database):
    def replace_schema(script):
        site.run("cancel", "ERP")
        restore(database, script)
        site.run("initiate", "ERP")

    database.sql(issue("BOLT", 5))
    dump = dump_of(database)
    start(site, database, "keep_days = 0;")
    database.wait_for(1, "txnmon.results")
    wait_until(lambda: site.run("purge") and not site.list(), "the purge")

    replace_schema(dump)
    database.wait_for(0, "txnmon.outbox")
    assert database.sql("SELECT id, state FROM txnmon.results") == ["1|done"]
    assert site.balances() == {"BOLT": "-5"}

    replace_schema("")
    wait_for_fault(site, "txnmon bridge-sql")
    database.sql(site.text("bridge-sql") + GRANTS + issue("BOLT", 5))
    database.wait_for(1, "txnmon.results")
    assert site.balances() == {"BOLT": "-10"}


def test_a_restored_row_waits_if_a_lower_token_days_once_dropped_its_token(site, database):
    database.sql(issue("BOLT"))
    dump = dump_of(database)
    start(site, database, "keep_days = 0; token_days = 30;")
    database.wait_for(0, "txnmon.outbox")
    reconfigure(site, "token_days = 30;", "token_days = 0.000001;")
    wait_until(lambda: site.run("purge") and "tokens_since" in site.text("export"), "the purge")
    reconfigure(site, "token_days = 0.000001;", "token_days = 30;")

    restore(database, dump)
    database.sql(issue("NUT"))
    database.wait_for(1, "txnmon.results WHERE key = 'NUT'")
    assert site.balances() == {"BOLT": "-1", "NUT": "-1"}
    assert database.count("txnmon.set_aside WHERE reason LIKE '%token_days%'") == 1


def test_a_restored_row_waits_if_its_type_has_moved_to_another_site(site, make_site, database):
    start(site, database)
    database.wait_for(1, "txnmon.routes")
    site.run("cancel", "ERP")
    database.sql(issue("BOLT"))
    dump = dump_of(database)
    site.run("initiate", "ERP")
    database.wait_for(0, "txnmon.outbox")
    site.run("cancel", "ERP")
    reconfigure(site, refdata_text(["ISS"]), '["RCV"]')
    site.run("initiate", "ERP")
    heir = make_site()
    start(heir, database, name="HEIR")
    database.wait_for(2, "txnmon.routes")

    restore(database, dump)
    wait_for_fault(heir, "has left the bridge ERP")
    database.sql(issue("NUT"))
    database.wait_for(1, "txnmon.results WHERE key = 'NUT'")
    assert heir.balances() == {"NUT": "-1"}


def test_a_schema_that_is_made_anew_under_the_bridge_loses_no_row(site, database):
    # The bridge gets as far as the deletion, which then finds another row in the same place.
    holder = database.session(site)
    database.sql(issue("OLD"))
    say(holder, "BEGIN; SELECT place FROM txnmon.outbox FOR UPDATE;")
    start(site, database)
    database.wait_for(1, "pg_locks WHERE NOT granted")
    say(holder, "UPDATE txnmon.outbox SET token = DEFAULT, key = 'OTHER'; COMMIT; SELECT 1;")
    database.wait_for(2, "txnmon.results")

    database.sql("DROP SCHEMA txnmon CASCADE;\n" + site.text("bridge-sql") + GRANTS + issue("NEW"))
    database.wait_for(3, "txnmon.results")
    assert site.balances() == {"OLD": "-1", "OTHER": "-1", "NEW": "-1"}


def test_results_follow_a_site_that_is_restored(site, make_site, database):
    database.sql(issue("KEPT") + issue("REPAIRED", "many"))
    start(site, database)
    database.wait_for(2, "txnmon.results")
    backup = back_up(site, "safe")
    site.run("skip", 2)
    database.sql(issue("LOST") + issue("AGAIN"))
    database.wait_for(4, "txnmon.results WHERE state <> 'failed'")
    site.run("stop")
    database.sql("DELETE FROM txnmon.sent WHERE key = 'LOST'")

    twin = restored_copy(make_site, backup)
    database.sql(issue("NEW"))
    database.wait_for(1, "txnmon.results WHERE key = 'NEW'")
    results = database.sql("SELECT key, state FROM txnmon.results ORDER BY id")
    assert results == ["KEPT|done", "REPAIRED|failed", "LOST|lost", "AGAIN|done", "NEW|done"]
    assert twin.balances() == {"KEPT": "-1", "AGAIN": "-1", "NEW": "-1"}
    twin.run("verify")


def test_a_site_that_is_rolled_forward_goes_on_where_it_was(site, database):
    start(site, database)
    backup = back_up(site, "safe")
    database.sql(issue("BOLT", 1))
    database.wait_for(1, "txnmon.results")
    site.run("stop")
    site.execute("rm", "-r", "store")
    site.run("restore", backup, "--journal", "journal")
    site.start()
    database.sql(issue("BOLT", 10))
    database.wait_for(2, "txnmon.results")
    assert database.sql("SELECT id, state FROM txnmon.results ORDER BY id") == ["1|done", "2|done"]
    assert site.balances() == {"BOLT": "-11"}


@pytest.mark.parametrize("how", ["restore", "import"])
def test_each_copy_of_a_store_gets_the_rows_that_it_lacks_and_only_one_is_served(
    site, make_site, database, how
):
    def post(served, quantity, stock):
        database.sql(issue("BOLT", quantity))
        wait_until(lambda: served.balances() == {"BOLT": stock}, stock)
        database.wait_for(len(stock) - 1, "txnmon.results WHERE state = 'done'")
        database.wait_for(len(stock) - 1, "txnmon.sent")
        assert database.count("txnmon.results") == len(stock) - 1

    database.sql(issue("BOLT", 1))
    start(site, database)
    database.wait_for(1, "txnmon.results")
    backup = back_up(site, "safe")
    site.run("export", backup / "export")
    post(site, 10, "-11")
    site.run("stop")

    twin = restored_copy(make_site, backup, how)
    post(twin, 100, "-111")
    assert [each["records"][0]["Quantity"] for each in twin.list()] == ["1", "10", "100"]
    twin.run("stop")
    site.run("start", status=None)
    wait_for_fault(site, "another copy of this store")
    assert "does not agree" in site.run("verify", status=5).stderr

    assert hand_over(site, database) == ["0"]
    post(site, 1000, "-1111")
    site.run("verify")


def test_a_copy_that_is_started_beside_its_working_site_never_takes_over(site, make_site, database):
    start(site, database)
    database.wait_for(1, "txnmon.routes")
    drill = restored_copy(make_site, back_up(site, "safe"))
    wait_for_fault(drill, "another copy of this store")
    site.run("cancel", "ERP")
    database.sql(issue("BOLT"))
    site.run("initiate", "ERP")
    database.wait_for(1, "txnmon.results")
    assert (site.balances(), drill.list()) == ({"BOLT": "-1"}, [])


def test_site_and_database_may_both_be_restored(site, make_site, database):
    database.sql(issue("BOLT", 1))
    start(site, database)
    database.wait_for(1, "txnmon.results")
    backup = back_up(site, "safe")
    database.sql(issue("BOLT", 10))
    database.wait_for(2, "txnmon.sent")
    site.run("cancel", "ERP")
    database.sql(issue("BOLT", 100))
    dump = dump_of(database)
    site.run("initiate", "ERP")
    database.wait_for(3, "txnmon.results")
    site.run("stop")

    restore(database, dump)
    twin = restored_copy(make_site, backup)
    database.wait_for(3, "txnmon.results WHERE state = 'done'")
    assert twin.balances() == {"BOLT": "-111"}


def test_a_new_store_is_served_only_on_an_operators_word(site, make_site, database):
    database.sql(issue("FIRST"))
    start(site, database)
    database.wait_for(1, "txnmon.results")
    site.run("cancel", "ERP")
    database.sql(issue("POSTED"))
    dump = dump_of(database)
    site.run("initiate", "ERP")
    database.wait_for(2, "txnmon.results")
    site.run("stop")
    restore(database, dump)

    heir = make_site()
    start(heir, database, autostart=False)
    heir.submit("ISS", "LOCAL", "--after", 3600, Quantity=1)
    heir.run("initiate", "ERP", status=None)
    assert "no store's name" in database.refusal("SELECT txnmon.hand_over('ERP', 'heir')")
    assert hand_over(heir, database) == ["1"]
    database.sql(issue("NEW"))
    database.wait_for(2, "txnmon.results WHERE state = 'done'")
    assert heir.balances() == {"NEW": "-1"}
    assert database.sql("SELECT key FROM txnmon.set_aside") == ["POSTED"]
    heir.run("verify")


def test_the_first_schema_goes_on_with_its_rows_and_grants(site, make_site, database):
    database.sql(issue("DONE") + issue("FAILED", "many") + "SELECT txnmon.submit('ISS', 'HELD');")
    start(site, database)
    database.wait_for(2, "txnmon.results")
    site.run("cancel", "ERP")
    database.sql(f"""
        DROP TABLE txnmon.sent; DROP FUNCTION txnmon.hand_over, txnmon.commit_durably CASCADE;
        ALTER TABLE txnmon.bridges DROP store, DROP since, DROP is_revised, DROP rival, DROP refused;
        {issue("HELD")} {issue("WAITING")}
    """)
    stranger = make_site()
    start(stranger, database)
    wait_for_fault(stranger, "txnmon bridge-sql")
    database.sql(site.text("bridge-sql"))
    wait_for_fault(stranger, "another store")

    site.run("initiate", "ERP", status=None)
    database.wait_for(3, "txnmon.results")
    assert site.balances() == {"DONE": "-1", "WAITING": "-1"}
    assert database.sql("SELECT key FROM txnmon.outbox") == ["HELD", "HELD"]
    site.run("verify")


def test_verify_names_each_difference_between_the_tables_and_the_site(site, database):
    database.sql("".join(issue(key, type="ECH") for key in "ABCDEF") + issue("G", "many"))
    address = database.address().replace(" user=admin", "")
    start(site, database, types=["ECH", "ISS"], database=address, environment=["PGUSER=courier"])
    database.wait_for(7, "txnmon.results")
    site.run("skip", 7)
    database.wait_for(1, "txnmon.results WHERE state = 'skipped'")
    database.sql("DELETE FROM txnmon.results WHERE id = 1")
    assert site.json("verify")["bridges"] == ["ERP"]

    database.sql("""
        UPDATE txnmon.results SET state = 'failed' WHERE id = 3;
        UPDATE txnmon.results SET outputs = '{"Quantity": "2"}' WHERE id = 4;
        DELETE FROM txnmon.results WHERE id = 5;
        UPDATE txnmon.results SET id = 60, token = gen_random_uuid() WHERE id = 6;
        UPDATE txnmon.sent SET id = 61, token = gen_random_uuid() WHERE id = 6;
    """)
    said = site.run("verify", status=5).stderr
    assert sorted(map(int, re.findall(r"transaction (\d+)", said))) == [3, 4, 5, 60, 61]
    database.sql("DROP SCHEMA txnmon CASCADE")
    assert "could not be compared" in site.run("verify", status=5).stderr


def test_verify_names_a_result_that_is_ahead_of_the_site(site, database):
    database.sql(issue("A"))
    start(site, database)
    database.wait_for(1, "txnmon.results")
    id = site.submit("ISS", "B", "--after", 3600, Quantity=1)
    database.sql(f"UPDATE txnmon.results SET id = {id}, accepted_at = '{site.show(id)['accepted_at']}'")
    for state in "done", "rejected":
        database.sql(f"UPDATE txnmon.results SET state = '{state}'")
        assert f"transaction {id} is {state} in txnmon.results, but" in site.run("verify", status=5).stderr


def test_the_bridge_commits_no_less_durably_than_the_server_is_set_to(site, server, database):
    database.sql("""
        CREATE TABLE seen (setting text);
        CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS
            $$BEGIN INSERT INTO public.seen SELECT current_setting('synchronous_commit'); RETURN NULL; END$$;
        CREATE TRIGGER see AFTER DELETE ON txnmon.outbox FOR EACH ROW EXECUTE FUNCTION see();
        CREATE TRIGGER see AFTER INSERT ON txnmon.results FOR EACH ROW EXECUTE FUNCTION see();
    """)
    start(site, database)
    try:
        for setting, wanted in [("off", "on"), ("remote_apply", "remote_apply")]:
            database.sql(f"ALTER SYSTEM SET synchronous_commit = {setting}; SELECT pg_reload_conf();")
            wait_until(lambda: database.sql("SHOW synchronous_commit") == [setting], "the reload")
            database.sql("DELETE FROM seen;" + issue("BOLT"))
            database.wait_for(2, "seen")
            assert database.sql("SELECT DISTINCT setting FROM seen") == [wanted]
    finally:
        database.sql("ALTER SYSTEM RESET synchronous_commit; SELECT pg_reload_conf();")


def test_check_refuses_a_bridge_that_could_post_nothing(site):
    site.sample()
    bridge = {"bridge": "ERP", "database": "erp", "transactions": ["ISS"]}
    site.configure(site.read("refdata.cfg"), token_days=0, bridges=[bridge])
    assert "raise token_days" in site.run("check", status=2).stderr


def test_published_types_are_reported_and_the_purge_waits_for_them(site, database):
    start(site, database, "keep_days = 0;", publish=["rcv"])
    site.submit("RCV", "NUT", "--wait", Quantity=1)
    database.wait_for(1, "txnmon.results")
    site.run("cancel", "ERP")
    site.submit("ISS", "BOLT", "--wait", Quantity=2)
    site.submit("RCV", "BOLT", "--wait", Quantity=3)
    site.run("purge")
    assert "ERP is stopped, and the purge waits" in site.run("health", status=1).stdout
    assert "the purge waits for it" in site.text("status")
    site.run("initiate", "ERP")
    assert "purge" not in site.run("health", status=None).stdout
    database.wait_for(2, "txnmon.results")
    query = "SELECT key, token, records -> 0 ->> 'Quantity' FROM txnmon.results ORDER BY id"
    assert database.sql(query) == ["NUT||1", "BOLT||3"]

    site.submit("ISS", "BOLT", "--wait", Quantity=4)
    wait_until(lambda: site.run("purge") and not site.list(), "the purge")


def test_megabytes_and_awkward_text_pass_whole_both_ways(site, database):
    text = "'); DROP TABLE txnmon.outbox; -- \\ \" $1 %s\n\té€😀"
    start(site, database, types=["ECH"])
    database.sql(f"""
        SELECT txnmon.submit('ECH', $x${text}$x$,
            jsonb_build_object('Text', repeat($x${text}$x$, 200000), 'Price', 19.90), 'JOB');
    """)
    database.wait_for(1, f"txnmon.results WHERE key = $x${text}$x$")
    query = "SELECT md5(outputs ->> 'Text'), outputs ->> 'Price', job, message FROM txnmon.results"
    assert database.sql(query) == [f"{md5(text.encode() * 200000).hexdigest()}|19.90|JOB|seen"]
    wait_until(lambda: min(map(bridge_of(site)["link"].get, ["bytes_in", "bytes_out"])) > 10_000_000)


def test_two_bridges_never_share_a_type_or_a_name(site, make_site, database):
    start(site, database)
    database.wait_for(1, "txnmon.routes")
    namesake, rival, partner = make_site(), make_site(), make_site()
    start(namesake, database, name="erp")
    start(rival, database, name="RIVAL", types=["RCV", "ISS"])
    wait_for_fault(namesake, "another bridge named ERP")
    wait_for_fault(rival, "the bridge ERP takes the type ISS")
    start(partner, database, name="PARTNER", types=["RCV"])

    database.sql(issue("BOLT", 2) + issue("BOLT", 3, "RCV"))
    database.wait_for(2, "txnmon.results")
    assert (site.balances(), partner.balances()) == ({"BOLT": "-2"}, {"BOLT": "3"})
    assert namesake.list() == rival.list() == []


def test_the_function_lends_no_rights_and_refuses_bad_calls(site, database):
    database.sql("GRANT USAGE ON SCHEMA txnmon TO guest; CREATE SCHEMA own AUTHORIZATION clerk")
    assert "permission denied for function" in database.refusal(issue("BOLT"), "guest")
    assert "permission denied" in database.refusal("DELETE FROM txnmon.outbox", "clerk")
    for arguments, cause in [
        ("'ISS', 'K', '[{'", "invalid input syntax for type json"),
        ("'ISS', 'K', '6'", "an array of objects"),
        ("'ISS', repeat('K', 1025)", "key_is_at_most_1024_bytes"),
        ("''", "type_is_1_to_64_bytes"),
    ]:
        assert cause in database.refusal(f"SELECT txnmon.submit({arguments})", "clerk")

    script = f"""
        CREATE FUNCTION own.upper(text) RETURNS text LANGUAGE sql AS 'SELECT ''OWN''';
        SET search_path = own, pg_catalog; SET synchronous_commit = off;
        BEGIN; {issue("BOLT")} SHOW synchronous_commit; COMMIT; SHOW synchronous_commit;
    """
    assert database.sql(script, "clerk")[1:] == ["on", "off"]
    database.sql(site.text("bridge-sql"))
    assert database.sql("SELECT type, sent_by FROM txnmon.outbox") == ["ISS|clerk"]


def test_a_silent_server_is_noticed(site, database):
    start(site, database, keepalive=0.25, reconnect_delay=1, reconnect_max_delay=1)
    database.wait_for(1, "txnmon.routes")
    query = f"SELECT pid FROM pg_stat_activity WHERE datname = '{database.name}'"
    backend = int(wait_until(lambda: database.sql(query + " AND usename = 'courier'"))[0])
    os.kill(backend, signal.SIGSTOP)
    try:
        wait_until(lambda: "has not answered for 0.5 seconds" in site.log(), "the time-out")
    finally:
        os.kill(backend, signal.SIGCONT)
    database.sql(issue("BOLT"))
    database.wait_for(1, "txnmon.results")


def test_a_mistyped_address_does_not_show_its_password(site, database):
    database.name += " password=open sesame"
    start(site, database)
    wait_for_fault(site, "is not a libpq connection string")
    assert "sesame" not in site.text("status", "--json") + site.text("log", "ERP") + site.log()
