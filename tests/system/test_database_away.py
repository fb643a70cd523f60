"""A replicated site while its database does not answer, and when it answers again."""

import json

import pytest
from test_bridge import issue
from test_lines import CALL, await_line, line_entry

from support.moved_clock import SteadyClock
from support.nats import Server
from support.rig import Rig, kill
from support.waiting import wait_until

LONG_LEASE = 3600
UNKNOWN, REFUSED = 5, 1


def health(site):
    return site.run("health", status=None)


def wait_for_outage(site):
    wait_until(lambda: "is unreachable" in health(site).stdout, "health to give the cause")
    assert health(site).returncode == 2


def wait_for_health(site):
    wait_until(lambda: "database" not in health(site).stdout, "the site to recover")


def give_up_on(site, clock, *commands):
    """Lets so much time pass that the commands end. Returns each one's status and complaint."""

    def have_ended():
        clock.advance(4)
        site.status()
        return all(command.poll() is not None for command in commands)

    wait_until(have_ended, "the commands to give up")
    return [(command.returncode, command.stderr.read()) for command in commands]


def test_nothing_is_acknowledged_or_seen_until_the_database_has_it(make_pair):
    pair = make_pair(lambda site: None, LONG_LEASE)
    site, proxy = pair.primary, pair.proxies[pair.primary]
    rig, clock = Rig(site), SteadyClock(site)
    rig.configure({"workers": 2}, timeout=500)
    pair.replicate(site)
    site.start()
    gate = site.gate()
    running = rig.submit("a", f"{gate.shell}; txnmon submit JOB --key c N=own")
    gate.wait()
    pid = site.status()["pid"]
    stream = site.spawn("submit", "--stream")
    print(json.dumps({"type": "JOB", "records": [{"N": "1"}]}), file=stream.stdin, flush=True)
    before = int(stream.stdout.readline())
    rig.finish(before)

    proxy.freeze()
    line = json.dumps({"type": "JOB", "key": "b", "token": "t", "records": [{"N": "2"}]})
    print(line, file=stream.stdin, flush=True)
    wait_until(lambda: health(site).returncode == 2, "health to be critical")
    gate.open()
    proxy.cut()
    wait_for_outage(site)
    wait_until(lambda: any(each.startswith("txnmon submit J") for each in site.processes().values()))
    later = site.spawn("submit", "JOB", "N=3")
    in_doubt, refused = give_up_on(site, clock, stream, later)
    assert in_doubt[0] in (UNKNOWN, REFUSED) and "the database" in in_doubt[1]
    assert refused[0] == REFUSED and f"database {pair.database.name} on" in refused[1]
    assert (stream.stdout.read(), rig.attempts()) == ("", [running, before])

    clock.advance(1000)  # past the handler's timeout
    proxy.resume()
    wait_for_health(site)
    site.run("submit", "--stream", input=line)
    rig.finish(running)
    site.wait_idle()
    assert sorted(each["key"] for each in site.list("--state", "done")) == ["", "a", "b", "c"]
    assert sorted(rig.attempts()) == [1, 2, 3, 4]
    assert site.status()["pid"] == pid and "at once" not in site.log()


def test_a_closed_connection_or_a_new_address_is_noticed_before_the_next_commit(make_pair):
    pair = make_pair(takeover_after=LONG_LEASE)
    site, proxy = pair.primary, pair.proxies[pair.primary]
    clock = SteadyClock(site)
    site.start()
    site.submit("RCV", "BOLT", "--wait", Quantity=1)
    appender = "datname = current_database() AND query LIKE '%INSERT INTO entries%'"
    appender = f"pg_stat_activity WHERE {appender} AND pid <> pg_backend_pid()"
    epoch = "SELECT epoch FROM txnmon_replication.streams"
    before = pair.database.sql(epoch)
    assert "t" in pair.database.sql(f"SELECT pg_terminate_backend(pid) FROM {appender}")
    wait_until(lambda: pair.database.sql(epoch) != before, "a new claim")
    site.submit("RCV", "BOLT", "--wait", Quantity=2)

    pair.replicate(site, database=pair.database.address())
    before = pair.database.sql(epoch)
    site.run("reload")
    wait_until(lambda: pair.database.sql(epoch) != before, "a claim at the new address")
    proxy.cut()
    site.submit("RCV", "BOLT", "--wait", Quantity=4)
    assert "unreachable" not in site.log()

    pair.replicate(site)
    site.run("reload")
    wait_for_outage(site)
    ((status, cause),) = give_up_on(site, clock, site.spawn("submit", "RCV", "Quantity=8"))
    assert status == REFUSED and "is unreachable" in cause
    assert site.balances() == {"BOLT": "7"}


def test_a_commit_that_the_database_rejects_is_hidden_until_it_takes_it(make_pair):
    pair = make_pair(takeover_after=LONG_LEASE)
    site, entries = pair.primary, "txnmon_replication.entries"
    clock = SteadyClock(site)
    site.start()
    site.submit("RCV", "BOLT", "--wait", Quantity=1)
    pair.database.sql(f"ALTER TABLE {entries} ADD CONSTRAINT no_room CHECK (size < 0) NOT VALID")
    submission = site.spawn("submit", "RCV", "--key", "BOLT", "Quantity=2")
    wait_for_outage(site)
    for status, cause in give_up_on(site, clock, submission, site.spawn("list")):
        assert status == UNKNOWN and "no_room" in cause
    assert submission.stdout.read() == ""
    pair.database.sql(f"ALTER TABLE {entries} DROP CONSTRAINT no_room")
    wait_for_health(site)
    site.wait_idle()
    assert site.balances() == {"BOLT": "3"}


@pytest.fixture
def connect(stage):
    """Gives each site of a pair a bridge and a NATS line, and returns the NATS server."""
    stage.require("txnmon-line")
    with Server() as server:

        def connect(pair):
            pair.database.sql(pair.primary.text("bridge-sql"))
            bridge = {"bridge": "ERP", "database": pair.database.address(), "transactions": ["ISS"]}
            line = line_entry(server.url, transactions=["ISS"])
            for site in pair.sites:
                site.configure(site.read("refdata.cfg"), bridges=[bridge], lines=[line])
            return server

        yield connect


def call(token):
    return {"type": "ISS", "key": "CALLED", "token": token, "records": [{"Quantity": "1"}]}


def test_connectors_files_loads_and_the_night_lose_nothing(make_pair, connect):
    pair = make_pair(takeover_after=LONG_LEASE)
    site, proxy = pair.primary, pair.proxies[pair.primary]
    nats, clock = connect(pair), SteadyClock(site)
    site.write("sales.csv", "Item,Quantity\n" + "FILED,1\n" * 3000)
    site.write("count.csv", "Item,Balance\nLOADED,9\n")
    site.start()
    await_line(site, state="waiting for requests")
    services = [each["pid"] for each in site.status()["services"]]
    client = nats.connect()
    client.subscribe("answers")
    commands = [
        ("submit", "ISS", "--file", "sales.csv", "--key-field", "Item"),
        ("load", "STOCK", "--file", "count.csv", "--over-waiting"),
        ("end-of-day",),
    ]

    entries = pair.database.count("txnmon_replication.entries")
    running = [site.spawn(*command) for command in commands]
    wait_until(lambda: pair.database.count("txnmon_replication.entries") > entries)
    proxy.hold_answers()
    pair.database.sql(issue("BRIDGED") * 20)
    client.publish(CALL, json.dumps(call("t")), reply="answers")
    proxy.cut()
    wait_for_outage(site)
    give_up_on(site, clock, site.spawn("submit", "RCV", "--key", "LOST", "Quantity=1"))
    proxy.resume()
    wait_for_health(site)

    for command, process in zip(commands, running):
        cause = process.communicate()[1]
        if process.returncode != 0:
            assert "the database" in cause
            again = site.run(*command, status=None)
            assert again.returncode == 0 or "already loaded" in again.stderr
    pair.database.wait_for(20, "txnmon.results WHERE state = 'done'")
    assert json.loads(client.receive().data)["token"] == "t"
    site.wait_idle()
    assert site.balances() == {"BRIDGED": "-20", "CALLED": "-1", "FILED": "-3000", "LOADED": "9"}
    assert pair.database.count("txnmon.outbox") == 0
    assert [each["pid"] for each in site.status()["services"]] == services


def test_no_standby_takes_over_because_the_database_was_away(make_pair):
    pair = make_pair(takeover_after=1)
    primary, standby = pair.sites
    pair.start()
    primary.submit("RCV", "BOLT", "--wait", Quantity=1)
    for proxy in pair.proxies.values():
        proxy.freeze()
    wait_until(lambda: "ending all its work" in primary.log(), "the lease to run out")
    pair.database.server.kill()
    try:
        for proxy in pair.proxies.values():
            proxy.resume()
        wait_for_outage(primary)
        assert "is unreachable" in primary.run("submit", "RCV", "Quantity=4", status=REFUSED).stderr
    finally:
        pair.database.server.start()
    wait_for_health(primary)
    primary.submit("RCV", "BOLT", "--wait", Quantity=2)
    wait_until(lambda: standby.balances() == {"BOLT": "3"}, "the standby to follow")
    assert [site.status()["role"] for site in pair.sites] == ["primary", "standby"]


def test_one_of_two_standbys_takes_over_with_the_connectors(make_pair, make_site, connect):
    pair = make_pair(takeover_after=1)
    nats, third = connect(pair), make_site("third")
    standbys = [pair.standby, third]
    third.sample()
    third.write("refdata.cfg", pair.standby.read("refdata.cfg"))
    pair.primary.start()
    await_line(pair.primary, state="waiting for requests")
    client = nats.connect()
    first = client.request(CALL, call("first"))
    for site in standbys:
        pair.seed(site)

    pair.database.sql(issue("BRIDGED") * 200)
    kill(pair.primary.status()["pid"])
    pair.database.sql(issue("BRIDGED") * 20)
    pair.database.wait_for(220, "txnmon.results WHERE state = 'done'")
    follower, leader = sorted(standbys, key=lambda site: site.status()["role"] == "primary")
    await_line(leader, state="waiting for requests")
    assert client.request(CALL, call("first"))["id"] == first["id"]
    assert client.request(CALL, call("second"))["state"] == "done"
    wait_until(lambda: follower.balances() == {"BRIDGED": "-220", "CALLED": "-2"})
    assert str(leader.path) in follower.run("submit", "RCV", "Quantity=1", status=REFUSED).stderr
    assert "took over" not in follower.log()
    follower.run("stop")
    pair.seed(pair.primary)  # which also removes the queues that the kill left
