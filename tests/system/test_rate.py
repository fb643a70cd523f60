"""`max_rate`, and the delays before retries. Only lower bounds on time are asserted."""

import json
from datetime import datetime

import pytest
from support.rig import HANDLER_KINDS, RETRY, Rig, once
from support.site import PYTHON
from support.waiting import wait_until

SLOW_TO_OPEN = """
import time, txnmon
time.sleep(0.3)
def handle(txn):
    if txn.records[0].get("AFTER") and txn.attempts == 1:
        raise txnmon.Retry("busy", after=txn.records[0]["AFTER"])
txnmon.serve(handle)
"""


def beginnings(rig, ids):
    events = [rig.history(id) for id in ids]
    return sorted(datetime.fromisoformat(each["started_at"]).timestamp() for own in events for each in own)


def python_rig(site, **settings):
    rig = Rig(site, handler_kind="coprocess")
    site.write("slow.py", SLOW_TO_OPEN)
    rig.start(coprocess=[*PYTHON, "slow.py"], **settings)
    return rig


@pytest.mark.parametrize("kind", HANDLER_KINDS)
def test_attempts_and_their_retries_are_spaced_over_all_workers(site, kind):
    rig = Rig(site, handler_kind=kind)
    rig.start(monitor={"workers": 3}, max_rate=20, retry_delay=0)
    work = [{"type": "JOB", "key": key, "records": [{"DO": once(RETRY, f"once{key}")}]} for key in "abc"]
    ids = site.stream(work)
    site.run("wait", "--idle")
    assert rig.states(*ids) == ["done"] * 3
    times = beginnings(rig, ids)
    # A busy machine can hold one beginning back, which shortens the gap after it.
    assert len(times) == 6 and times[-1] - times[0] > 4 / 20


def test_a_limited_program_waits_beside_the_others_and_through_a_kill(site):
    rig = Rig(site)
    rig.start(max_rate=0.001, others=[rig.program("OTHER", "FREE")])
    first, *rest = rig.submit_many(map(str, range(3000)))
    rig.finish(first, *rig.submit_many("xyz", "FREE"))
    behind = rig.submit_many(["1"], "FREE")[0]
    assert sorted(rig.opens()) == ["OTHER", "PUPPET"]
    assert "whose max_rate is 0.001 a second" in site.show(rest[0])["waits_for"]
    site.run("wait", "--idle", "--timeout", 0.05, status=3)

    rig.kill_subsystem()
    site.start()
    rig.finish(*rig.submit_many("x", "FREE"))
    assert rig.states(rest[0], behind) == ["waiting", "waiting"]

    rig.configure(max_rate=20000, others=[rig.program("OTHER", "FREE")])
    site.run("reload")
    site.run("stop")
    assert rig.states(rest[-1], behind) == ["done", "done"]
    assert rig.attempts().index(rest[0]) < rig.attempts().index(behind)


def test_a_handler_names_its_own_delay_which_outlasts_a_restart(site):
    rig = python_rig(site, retry_max_delay=0.01)
    short, long, bad = (site.submit("JOB", None, AFTER=after) for after in ("0.2", "5000", "soon"))
    rig.finish(short)
    first, second = beginnings(rig, [short])
    assert second - first >= 0.2
    rig.finish(bad, status=4)
    assert 'retry_after "soon": give a number of seconds' in site.show(bad)["message"]

    rig.kill_subsystem()
    site.start()
    rig.finish(site.submit("JOB", None, N="1"))
    assert site.show(long)["waits_for"].startswith("a retry, in 49")
    assert [each["retry_after"] for each in rig.history(long)] == [5000]


def test_every_kind_of_handler_can_name_its_delay(site):
    site.build_module(
        "later",
        "#include <txnmon.h>\n"
        "enum txnmon_outcome txnmon_program_process(void *state, txnmon_txn *txn)\n"
        "{ txnmon_txn_set_retry_after(txn, 4000500); return TXNMON_RETRY; }\n",
    )
    outcome = json.dumps({"outcome": "retry", "retry_after": 4000.5})
    handlers = {
        "C": {"module": "later"},
        "LINES": {"coprocess": ["sh", "-c", f"while read -r line; do echo '{outcome}'; done"]},
        "COMMAND": {"command": ["sh", "-c", "echo retry_after 4000.5 >&3; exit 75"]},
    }
    programs = [{"program": name, "transactions": [name], "queue": "Q", **how} for name, how in handlers.items()]
    site.configure(N36=[{"monitor": "MON", "queue": "Q"}], N37=programs)
    site.start()
    for id in [site.submit(name, None, N="1") for name in handlers]:
        wait_until(lambda id=id: site.show(id)["history"], "its first attempt")
        assert site.show(id)["history"][0]["retry_after"] == 4000.5
        assert site.show(id)["waits_for"].startswith("a retry, in ")
