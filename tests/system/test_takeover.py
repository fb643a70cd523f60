"""txnmon takeover, the primary's handover, the lease, and going on alone."""

import json
import os
import signal

from support.pair import wait_for_role
from support.processes import is_alive
from support.rig import Rig, kill, once
from support.waiting import DEADLINE, wait_until

SERVICES = [
    {"service": "ON", "command": ["sleep", "600"], "autostart": False},
    {"service": "OFF", "command": ["sleep", "600"]},
]
JOBS = [{"job": "WAIT", "schedule": "0 0 29 2 *", "action": ["wait", "1"]}]


def start_puppets(make_pair, **settings):
    """Returns the pair, and the primary's rig. The service ON is started, and OFF is stopped."""
    rigs = []

    def prepare(site):
        rigs.append(Rig(site, "multi", "command"))
        rigs[-1].configure({"workers": 2}, {"services": SERVICES, "jobs": JOBS}, **settings)

    pair = make_pair(prepare)
    pair.start()
    pair.primary.run("initiate", "ON")
    pair.primary.run("cancel", "OFF")
    return pair, rigs[0]


def services(site):
    return {each["name"]: each for each in site.status()["services"]}


def guards(site):
    return [pid for pid, words in site.processes().items() if "txnmon-guard" in words]


def read_until(process, words):
    for line in process.stderr:
        if words in line:
            return
    raise AssertionError(f"it ended without saying: {words}")


def wait_for_rejoining(site):
    wait_until(lambda: not site.status()["replication"]["alone"], "the site to rejoin")


def go_on_alone(site, **options):
    return site.run("takeover", "--alone", "--reason", "the other is off", **options)


def test_a_handover_finishes_what_is_in_hand_and_reruns_nothing(make_pair):
    pair, rig = start_puppets(make_pair)
    first, second = pair.sites
    gate, busy = rig.occupy()
    service = services(first)["ON"]["pid"]

    asking = second.spawn("takeover")
    read_until(asking, f"waits for transaction {busy} of program PUPPET")
    later = rig.submit_many("abc")
    waiting = first.spawn("wait", *later)
    gate.open()
    assert f"took over from {os.uname().nodename}:{first.path}" in asking.stdout.read()
    assert (asking.wait(), waiting.wait()) == (0, 0), waiting.stderr.read()

    assert rig.attempts() == [busy] and sorted(map(int, second.read("attempts").split())) == later
    shown = [second.show(id) for id in (busy, *later)]
    assert {(each["state"], each["attempts"], each["rerun"]) for each in shown} == {
        ("done", 1, False)
    }
    assert [each["status"] for each in services(second).values()] == ["started", "stopped"]
    assert "after a handover" in second.log() and "crash" not in first.log() + second.log()
    assert list(first.processes()) == [wait_for_role(first, "standby")["pid"]]
    assert not is_alive(service)
    assert str(second.path) in first.run("submit", "JOB", "N=1", status=1).stderr

    # Back again, from a stopped standby, past a handler that needs another transaction to run.
    gate = second.gate()
    caller = second.submit("JOB", "caller", DO=f"{gate.shell}; txnmon submit JOB N=1 --wait")
    gate.wait()
    first.run("stop")
    asking = first.spawn("takeover", "--json")
    wait_until(lambda: "to hand over" in second.log(), "the handover to begin")
    gate.open()
    assert str(second.path) in json.loads(asking.communicate(timeout=DEADLINE)[0])["took_over_from"]
    assert (first.show(caller)["state"], first.show(caller)["attempts"]) == ("done", 1)
    assert "already the primary" in first.text("takeover")


def test_a_primary_goes_on_as_before_when_the_request_is_withdrawn(make_pair):
    pair, rig = start_puppets(make_pair)
    first, second = pair.sites
    gate, _ = rig.occupy()
    first.run("jobs", "WAIT", "--run")
    text = second.read("refdata.cfg")
    second.write("refdata.cfg", "wrong")
    assert "could not restart" in second.run("takeover", status=1).stderr
    second.write("refdata.cfg", text)

    asking = second.spawn("takeover")
    read_until(asking, "waits for the action of job WAIT")
    asking.send_signal(signal.SIGINT)
    read_until(asking, "the request is withdrawn")
    wait_until(lambda: "no longer asks" in first.log(), "the primary to go on")
    gate.open()
    rig.finish(rig.submit())
    assert [site.status()["role"] for site in pair.sites] == ["primary", "standby"]


def test_a_paused_subsystem_loses_its_handlers_with_its_lease(make_pair):
    pair, rig = start_puppets(make_pair, retries=0)
    site = pair.primary
    (guard,) = guards(site)
    kill(guard)
    wait_until(lambda: guards(site), "another guard")
    gate, busy = rig.occupy()
    pid = site.status()["pid"]
    pair.standby.run("stop")
    pair.replicate(site, takeover_after=1)
    site.run("reload")
    leases = "SELECT lease FROM txnmon_replication.streams"
    wait_until(lambda: pair.database.sql(leases) == ["1000000"], "the shorter lease")

    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: list(site.processes()) == [pid], "all else to be killed")
    finally:
        os.kill(pid, signal.SIGCONT)
    gate.open()
    rig.finish(busy)
    assert "because the subsystem died" in rig.history(busy)[0]["message"]
    assert services(site)["ON"]["status"] in ("starting", "started")
    assert "its process was killed" not in site.log()

    # With the guard paused too, the worker sees for itself that its handler outlasted the lease.
    gate = site.gate("second")
    late = rig.submit("late", once(f"{gate.shell}; sleep 1"))
    gate.wait()
    paused = [pid, *guards(site)]
    for each in paused:
        os.kill(each, signal.SIGSTOP)
    try:
        gate.open()
        wait_until(lambda: "txnmon-worker" not in str(site.processes()), "the worker to end")
    finally:
        os.kill(pid, signal.SIGCONT)
    rig.finish(late)


def test_a_primary_goes_on_alone_and_rejoins_under_load(pair):
    first, second = pair.sites
    assert "not needed" in go_on_alone(first, status=1).stderr
    assert "not needed" in go_on_alone(second, status=1).stderr
    assert "needs a --reason" in first.run("takeover", "--alone", status=2).stderr

    pair.proxies[first].cut()
    wait_until(lambda: first.status()["replication"]["fault"], "the database to be missed")
    assert "goes on alone" in go_on_alone(first).stdout
    ids = [first.submit("RCV", "BOLT", "--wait", Quantity=1)]
    (vouching,) = first.status()["replication"]["vouchings"]
    assert vouching["message"].endswith(": the other is off") and vouching["message"] in first.log()

    pair.proxies[first].resume()
    while first.status()["replication"]["alone"] or len(ids) < 200:
        ids += first.stream([{"type": "RCV", "key": "BOLT", "records": [{"Quantity": "1"}]}] * 50)
    wait_until(lambda: second.list("--after", ids[-2]), "the standby to catch up")
    second.run("takeover")
    second.wait_idle()
    assert second.balances() == {"BOLT": str(len(ids))}


def test_no_standby_may_take_over_while_the_primary_would_restart_alone(pair):
    site = pair.primary
    site.run("stop")
    pair.proxies[site].cut()
    go_on_alone(site)
    site.start()
    (site.path / "role.new").mkdir()  # so that it cannot record its rejoining
    epoch = "SELECT epoch FROM txnmon_replication.streams"
    (before,) = map(int, pair.database.sql(epoch))
    pair.proxies[site].resume()
    complete = "txnmon_replication.streams WHERE is_complete"
    pair.database.wait_for(0, complete)
    pair.database.wait_for(
        1, f"txnmon_replication.streams WHERE is_complete OR epoch > {before + 2}"
    )
    assert pair.database.sql(f"SELECT count(*) FROM {complete}") == ["0"]
    (site.path / "role.new").rmdir()
    pair.database.wait_for(1, complete)
    wait_for_rejoining(site)


def test_a_site_that_went_on_alone_is_deposed_if_a_standby_took_over(pair):
    first, second = pair.sites
    first.run("stop")
    pair.proxies[first].cut()
    go_on_alone(first)
    complete = "UPDATE txnmon_replication.streams SET is_complete = "
    pair.database.sql(complete + "false")
    assert "does not have all the work" in second.run("takeover", status=1).stderr
    pair.database.sql(complete + "true")
    second.run("takeover")
    pair.proxies[first].resume()
    wait_for_role(first, "deposed")
    assert "start --standby" in first.run("takeover", status=1).stderr
    assert f"{second.path} is alive" in go_on_alone(first, status=1).stderr
    first.run("submit", "RCV", "--key", "BOLT", "Quantity=1", status=1)
    second.run("stop")
    assert "not needed" in go_on_alone(first, status=1).stderr


def test_a_standby_goes_on_alone_with_later_ids_and_may_give_replication_up(pair):
    first, second = pair.sites
    pair.proxies[second].cut()
    wait_until(lambda: second.status()["replication"]["fault"], "the database to be missed")
    missed = first.submit("RCV", "BOLT", "--wait", Quantity=1)
    first.run("stop")
    assert "takeover --alone" in second.run("takeover", status=1).stderr
    assert "may be missing" in go_on_alone(second).stderr
    assert second.submit("RCV", "NUT", "--wait", Quantity=1) > missed
    pair.proxies[second].resume()
    wait_for_rejoining(second)
    assert second.status()["role"] == "primary"

    second.run("stop")
    second.write("refdata.cfg", second.read("refdata.cfg").partition("\nreplication =")[0])
    assert "takeover --alone" in second.run("start", status=1).stderr
    assert json.loads(second.text("takeover", "--alone", "--reason=moved", "--json"))["role"] is None
    assert second.balances() == {"NUT": "1"} and ": moved" in second.log()
    assert 'no "replication"' in second.run("takeover", status=1).stderr


def test_a_takeover_keeps_the_reference_data_in_force_if_the_file_is_half_edited(pair):
    pair.replicate(pair.standby, takeover_after=0.5)
    pair.standby.run("reload")
    sound = pair.standby.read("refdata.cfg")
    pair.standby.write("refdata.cfg", sound + "N37 = (\n")
    pair.primary.run("stop")
    wait_for_role(pair.standby, "primary")
    pair.standby.submit("RCV", "BOLT", "--wait", Quantity=5)
    pair.standby.write("refdata.cfg", sound)
