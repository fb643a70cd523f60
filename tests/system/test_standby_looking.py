"""A standby serves the commands that only look, as its primary does, and refuses the others."""

import json
import os

from support.faulty_disk import MIB, FaultyDisk
from support.pair import wait_for_role
from support.waiting import DEADLINE, wait_until

BY_BALANCE = 'logical_files = ( { file = "BYBALANCE"; over = "STOCK"; key = ["Balance"]; } );\n'

SUBMIT_HERE_AND_ASK_THERE = r"""
#include <txnmon.h>

int main(int argc, char **argv)
{
    txnmon_client *primary = txnmon_client_new(argv[1]);
    txnmon_client *standby = txnmon_client_new(argv[argc - 1]);
    txnmon_request *request = txnmon_request_new("RCV");
    txnmon_request_set_key(request, "PIN");
    txnmon_request_add_field(request, "Quantity", "1");
    int left = 30;
    for (uint64_t id; left > 0 && txnmon_client_submit(primary, request, &id) == TXNMON_OK; left--) {
        txnmon_txn *txn;
        if (txnmon_client_wait(standby, id, 60000, &txn) != TXNMON_OK)
            break;
        txnmon_txn_free(txn);
    }
    txnmon_request_free(request);
    txnmon_client_free(standby);
    txnmon_client_free(primary);
    return left;
}
"""


def answer(site, command):
    result = site.run(*command.split(), status=None)
    return result.returncode, result.stdout, result.stderr


def assert_same(pair, *commands):
    """The first is asked until the standby has come as far as the primary."""
    first, *rest = commands
    wait_until(lambda: answer(pair.standby, first) == answer(pair.primary, first), first)
    for command in rest:
        assert answer(pair.standby, command) == answer(pair.primary, command), command


def counts(site):
    """What `status` has from the store, and not from the processes."""
    status = site.status()
    names = "name", "waiting", "done", "failed", "held", "queue_held", "last_finished_at"
    monitors = [[monitor[name] for name in names] for monitor in status["monitors"]]
    return monitors, [status[name] for name in ("accepted", "finished", "business_date", "flows")]


def edit(site, old, new):
    text = site.read("refdata.cfg")
    assert old in text
    site.write("refdata.cfg", text.replace(old, new))


def load_items(site, count, balance, *flags):
    rows = "".join(f"ITEM{number:05},{balance}\n" for number in range(count))
    site.write("items.csv", "Item,Balance\n" + rows)
    site.run("load", "STOCK", "--file", "items.csv", *flags)


def test_a_standby_answers_as_its_primary_does_through_a_day_and_a_night(pair):
    primary = pair.primary
    follower = pair.standby.spawn("messages", "--follow", "--json")
    changes = pair.standby.spawn("journal", "--follow", "--file", "STOCK", "--json")
    load_items(primary, 3, 1)
    primary.run("submit", "SHP", "--file=day.csv", "--key-field=InvoiceNo", "--group", "--wait")
    received = primary.submit("RCV", "BOLT", "--wait", Quantity=5)
    failed = primary.submit("RCV", "NUT", "--wait", Quantity="many", status=4)
    behind = primary.submit("ORDER", "NUT", Quantity=1, UnitPrice=2)
    behind_flow = primary.submit("PRC", "NUT", Quantity=1, UnitPrice=2)
    timed = primary.submit("RCV", "PIN", "--after", 9999, Quantity=1)
    primary.run("cancel", "JTASYNCMON")
    unattended = primary.submit("JIT", "PIN", Quantity=1)
    primary.run("jobs", "VERIFY", "--hold")
    primary.wait_idle()
    shown = received, failed, behind, behind_flow, unattended
    assert_same(pair, "export", *(f"show {id}" for id in shown), f"wait {failed}-{behind_flow}")
    assert_same(pair, "wait --idle --json", "jobs", "list --state failed", "batches", "locks")
    assert counts(pair.standby) == counts(primary)
    moment = primary.show(failed)["finished_at"]

    # The standby's own reference data stays as it was.
    primary.run("edit", failed, "Quantity=2")
    primary.run("retry", failed)
    primary.run("skip", timed, unattended, "--reason=test")
    primary.run("wait", behind, behind_flow)
    primary.run("reverse", received, "--reason=test")
    edit(primary, "master_files =", BY_BALANCE + "master_files =")
    primary.run("reload")
    edit(primary, '"Item"; width = 32', '"Item"; width = 40')
    primary.run("convert", "STOCK")
    primary.run("end-of-day")
    primary.run("purge", "--days", 0)
    primary.run("hold", "JTASYNCMSGQ")
    held = primary.submit("JIT", "PIN", Quantity=1)
    assert_same(
        pair,
        *("export", "list", "messages", "loads", "journal", "business-date --history"),
        *(f"show {failed}", f"show {held}", "dsppfm BYBALANCE", "unload STOCK"),
        *(f"dsppfm STOCK --as-of {moment}", "sql SELECT(SUM(Balance))FROM(STOCK)"),
    )
    assert counts(pair.standby) == counts(primary)
    assert "NUT" in pair.standby.text("dsppfm", "BYBALANCE")
    for process in follower, changes:
        assert any(json.loads(line)["key"] == "NUT" for line in process.stdout)
    events = [line.split(" - ")[1] for line in pair.standby.log().splitlines()]
    assert not [event for event in events if "business" in event or "logical file" in event]


def test_a_reading_stays_as_it_began_while_the_standby_follows(pair):
    count = 12000
    load_items(pair.primary, count, 1)
    assert_same(pair, "loads")
    before = pair.standby.text("unload", "STOCK")
    reader = pair.standby.spawn("unload", "STOCK")
    first = reader.stdout.readline()  # the rest is more than a pipe takes

    load_items(pair.primary, count - 1, 2, "--replace")
    pair.primary.submit("RCV", "ZINC", "--wait", Quantity=1)
    assert_same(pair, "dsppfm STOCK --key ZINC")
    edit(pair.primary, '"Item"; width = 32', '"Item"; width = 40')
    pair.primary.run("convert", "STOCK")
    pair.primary.run("clear", "STOCK", "--reason=test")
    assert_same(pair, "loads", "unload STOCK")
    assert first + reader.stdout.read() == before and reader.wait(DEADLINE) == 0


def test_waits_on_a_standby_go_by_the_work_of_the_primary(pair):
    primary, standby = pair.sites
    gate = primary.gate()
    primary.script("design-change.sh", gate.shell)
    running, id = primary.submit("ASQ", "PART"), primary.submit("ASQ", "PART")
    gate.wait()
    assert_same(pair, "list", "list --state running")
    assert standby.show(running)["state"] == "running"
    standby.run("wait", "--idle", "--timeout", 0, status=3)
    assert standby.show(id)["waits_for"] == "its turn on monitor MPASYNCMON"
    waits = standby.spawn("wait", id), standby.spawn("wait", "--idle")
    gate.open()
    assert [wait.wait(DEADLINE) for wait in waits] == [0, 0]

    # A standby waits only a moment to catch up, so on a busy machine it may take another try.
    client = primary.build_client("client", SUBMIT_HERE_AND_ASK_THERE)
    ask = client, primary.path, standby.path
    wait_until(lambda: primary.execute(*ask, status=None).returncode == 0, "fresh answers")


def test_changes_are_refused_at_once_with_the_name_of_the_primary(pair):
    primary, standby = pair.sites
    primary.submit("RCV", "BOLT", "--wait", Quantity=1)
    os.mkfifo(standby.path / "endless")  # whoever opens it waits for good
    for command in (
        *("submit RCV Quantity=1", "submit RCV --file endless", "submit RCV --line L N=1"),
        *("load STOCK --file endless", "convert STOCK", "clear STOCK --reason x", "reverse 1 --dry-run"),
        *("initiate --all", "cancel SHIPBILL", "hold MPASY2MSGQ", "retry 1", "jobs VERIFY --run"),
        *("purge", "end-of-day", "business-date --set 2030-01-01 --reason x", "import day.csv"),
        *("replay L 00:00", "set-aside L --skip 1"),
    ):
        status, output, message = answer(standby, command)
        assert (status, output, message.count("\n")) == (1, "", 1), command
        assert "a standby" in message and f":{primary.path}" in message, command
    assert "dry runs" in answer(standby, "reverse 1 --dry-run")[2]
    assert_same(pair, "export")


def test_a_site_that_is_stalled_or_deposed_shows_nothing_that_may_be_wrong(make_pair):
    pair = make_pair()
    primary, standby = pair.sites
    pair.replicate(primary, takeover_after=1)
    pair.start()
    pair.proxies[primary].freeze()
    primary.run("submit", "RCV", "--key=LOST", "Quantity=1", status=None)
    assert "LOST" not in answer(primary, "list")[1]
    standby.run("takeover")
    pair.proxies[primary].resume()
    wait_for_role(primary, "deposed")
    for command in "list", "dsppfm STOCK", "export", "purge":
        status, output, message = answer(primary, command)
        assert (status, output) == (1, "") and f":{standby.path} has taken over" in message


def test_a_backup_of_a_standby_rolls_forward_and_seeds(pair, make_site):
    primary, standby = pair.sites
    primary.submit("RCV", "BOLT", "--wait", Quantity=5)
    assert_same(pair, "export")
    backup = standby.home / "backup"
    standby.run("backup", backup)
    assert standby.status()["journal"]["backup_at"] and not primary.status()["journal"]["backup_at"]
    primary.submit("RCV", "BOLT", "--wait", Quantity=7)
    assert_same(pair, "export")
    standby.run("verify")
    standby.write("store/local-verify_fault", "as if it had found damage")
    assert "the last verify failed" in standby.text("health", status=2)
    standby.run("verify")
    assert "verify" not in standby.text("health", status=None)
    standby.run("stop")

    restored = make_site("restored")
    restored.sample()
    restored.run("restore", backup, "--journal", standby.path / "journal")
    assert restored.balances() == {"BOLT": "12"}
    standby.start("--standby", "--from", backup)
    primary.submit("RCV", "BOLT", "--wait", Quantity=1)
    assert_same(pair, "export")


def test_a_standby_trims_its_journal_and_waits_for_room_on_a_full_disk(make_pair):
    pair = make_pair()
    primary, standby = pair.sites
    edit(standby, "master_files =", "journal_days = 0;\nmaster_files =")
    disk = FaultyDisk(standby)
    disk.resize(400 * MIB)
    pair.start()
    id = primary.submit("RCV", "BOLT", "--wait", Quantity=5)
    accepted_at = primary.show(id)["accepted_at"]
    wait_until(lambda: standby.status()["journal"]["earliest_at"] >= accepted_at, "a trim")

    disk.resize(400 * MIB, others=500 * MIB)
    (standby.path / "store/reserve").write_bytes(b"")
    wait_until(lambda: "disk is full; following no further" in standby.log())
    primary.submit("RCV", "BOLT", "--wait", Quantity=7)
    assert standby.balances() == {"BOLT": "5"}
    disk.resize(400 * MIB)
    assert_same(pair, "export")
    assert "has room again" in standby.log()


def test_a_new_site_that_has_not_reached_its_database_looks_empty(make_pair):
    pair = make_pair()
    site = pair.primary
    pair.proxies[site].cut()
    site.run("start", status=4)
    assert site.list() == [] and site.status()["business_date"]
    assert "unreachable" in site.run("backup", "backup", status=1).stderr
    pair.proxies[site].resume()
    wait_until(lambda: site.monitor("MPASY2MON")["status"] == "started")
    site.submit("RCV", "BOLT", "--wait", Quantity=5)
