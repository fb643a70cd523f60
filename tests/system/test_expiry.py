"""Work that has not begun by its expiry."""

import json

import pytest
from support.rig import FAIL, Rig, once
from support.site import PYTHON
from support.waiting import wait_until

HANDLE = """
def handle(txn):
    open("attempts", "a").write(f"{txn.id}\\n")
    if txn.records[0].get("THEN"):
        txn.submit("JOB", {"N": "1"}, expires=float(txn.records[0]["THEN"]))
txnmon.serve(handle)
"""


def submit(site, key, expires, *flags, **fields):
    return site.submit("JOB", key, "--expires", expires, *flags, N="1", **fields)


def await_skipped(rig, *ids):
    wait_until(lambda: set(rig.states(*ids)) == {"skipped"}, "the work to expire")


def test_work_expires_wherever_it_waits_unless_it_has_begun(site):
    rig = Rig(site)
    rig.start(expires=5000)
    failed = submit(site, "a", 1, DO=once(FAIL))
    rig.finish(failed, status=4)
    gate, busy = rig.occupy()
    blocked, queued = submit(site, "a", 1), submit(site, "b", 0.001)
    held = submit(site, "c", 1)
    site.run("hold", held)
    timed, later = submit(site, "d", 0.001, "--after", 5000), rig.submit("b")
    await_skipped(rig, blocked, queued, held)
    assert site.show(queued)["message"] == "it expired: it had not begun within 0.001 s"
    assert site.show(later)["expires_at"] > site.show(later)["accepted_at"]

    gate.open()
    site.run("retry", failed)
    rig.finish(failed, busy, later)
    assert rig.states(timed) == ["waiting"]
    assert sorted(rig.attempts()) == [failed, failed, busy, later]
    assert "--expires must be" in site.run("submit", "JOB", "--expires", "0", status=2).stderr


def test_a_file_expires_on_a_stopped_site(site):
    rig = Rig(site)
    site.write("rows.csv", "N\n" + "1\n" * 3000)
    site.run("submit", "JOB", "--file", site.path / "rows.csv", "--expires", 0.001)
    kept = site.stream([{"type": "JOB", "expires": 5000, "records": [{"N": "1"}]}])[0]
    await_skipped(rig, 1, 3000)
    assert rig.states(kept) == ["waiting"]
    site.run("verify")
    exported = site.run("export").stdout
    assert json.dumps(site.show(kept)["expires_at"]) in exported
    site.run("purge", "--days", 0)
    assert [each["id"] for each in site.list()] == [kept]


@pytest.mark.parametrize("backend", ["extension", "lines"])
def test_work_that_expires_while_its_handler_opens_never_begins(site, backend):
    rig = Rig(site, handler_kind="coprocess")
    gate = site.gate("opening")
    site.write("handler.py", f"import os, txnmon\nos.system({gate.shell!r})\n{HANDLE}")
    environment = ["TXNMON_EXTENSION="] if backend == "lines" else []
    rig.start(coprocess=[*PYTHON, "handler.py"], environment=environment, after_crash="hold")
    first = submit(site, "a", 0.5)
    gate.wait()
    await_skipped(rig, submit(site, "b", 0.5))
    gate.open()
    parent = site.submit("JOB", "a", THEN="5000")
    rig.finish(parent)
    rig.finish(parent + 1)
    assert rig.states(first) == ["skipped"] and rig.attempts() == [parent, parent + 1]
    assert "expires_at" in site.show(parent + 1)


def test_a_flow_whose_step_expires_is_given_up(site):
    rig = Rig(site)
    steps = [
        {"step": "reserve", "transaction": "JOB", "undo": "UNDO"},
        {"step": "approve", "transaction": "ASK", "after": ["reserve"]},
        {"step": "ship", "transaction": "JOB", "after": ["approve"]},
    ]
    ask = {"program": "ASK", "transactions": ["ASK"], "queue": "WORK", "remote": True, "expires": 0.001}
    others = [ask, rig.program("UNDO", "UNDO", expires=0.001)]
    rig.configure(others=others, site={"flows": [{"flow": "ORDER", "steps": steps}]})
    unbegun = site.submit("ORDER", "a", "--expires", 0.05, N="1")
    await_skipped(rig, unbegun)
    site.start()
    begun = site.submit("ORDER", "a", N="1")
    await_skipped(rig, begun)
    assert site.show(begun)["message"] == "step approve expired; 1 step undone"
    assert len(rig.attempts()) == 2
