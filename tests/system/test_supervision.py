"""Monitors that die, programs that cannot open, and message queues that others meddle with."""

import os
import signal
from contextlib import suppress

import pytest

from support.mqueue import mq_exists, mq_send, mq_unlink
from support.processes import children_of, is_alive
from support.rig import HANG, kill, once
from support.waiting import wait_until


def kill_monitor(rig):
    """Returns the monitor's part of `status`, once it has started again or given up."""
    pid = rig.monitor()["pid"]
    kill(pid)
    return wait_until(
        lambda: (now := rig.monitor())["pid"] != pid and now["status"] != "starting" and now,
        "the monitor's death to be dealt with",
    )


def test_a_monitor_is_restarted_twice_and_then_waits_in_error(rig):
    rig.start()
    for _ in range(2):
        assert kill_monitor(rig)["status"] == "started"
        rig.finish(rig.submit())

    monitor = kill_monitor(rig)
    assert (monitor["status"], monitor["pid"]) == ("error", None)
    assert "signal" in monitor["cause"].lower() or "kill" in monitor["cause"].lower()
    assert "error" in rig.site.text("status")
    id = rig.submit()
    rig.site.wait_idle()
    assert rig.states(id) == ["waiting"]

    rig.site.run("initiate", "MON")
    rig.finish(id)
    assert kill_monitor(rig)["status"] == "started"


@pytest.mark.parametrize("victim", ["worker", "monitor", "subsystem"])
def test_an_attempt_never_runs_beside_its_own_retry(any_rig, victim):
    any_rig.start()
    # The first attempt's child keeps the lock for as long as it lives.
    script = f"exec 9>lock; flock -n 9 || exit 3; {once(f': >locked; {HANG}')}"
    id = any_rig.submit("a", script)
    wait_until((any_rig.site.path / "locked").exists, "the first attempt")

    status = any_rig.site.status()
    monitor = any_rig.monitor()
    pids = {"worker": monitor["workers"][0], "monitor": monitor, "subsystem": status}
    kill(pids[victim]["pid"])
    any_rig.site.start()
    any_rig.finish(id)
    assert any_rig.attempts() == [id, id]
    any_rig.assert_posted(id)


def test_a_paused_attempt_from_before_a_crash_overwrites_nothing(rig):
    rig.start()
    gate, id = rig.occupy()
    monitor = rig.monitor()
    paused = monitor["pid"], monitor["workers"][0]["pid"]
    for pid in paused:
        os.kill(pid, signal.SIGSTOP)
    kill(rig.site.status()["pid"])

    gate.open()
    rig.install(version="2")
    rig.site.start()
    rig.finish(id)
    for pid in filter(is_alive, paused):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
    wait_until(lambda: not any(map(is_alive, paused)), "the old processes to end")
    assert rig.site.master("POSTED") == {str(id): "2"}


def test_killing_an_idle_worker_costs_nothing(rig):
    rig.start(retries=0)
    rig.finish(rig.submit())
    (worker,) = children_of(rig.monitor()["pid"])
    kill(worker)
    id = rig.submit()
    rig.finish(id)
    assert rig.site.show(id)["attempts"] == 1
    assert worker not in children_of(rig.monitor()["pid"])


def assert_work_waits_until_mended(rig, cause, mend):
    id = rig.submit("a")
    wait_until(lambda: cause in rig.site.text("status"), "the cause to be shown")
    shown = rig.site.show(id)
    assert shown["state"] in ("waiting", "running") and rig.history(id) == []
    wait_until(lambda: cause in (rig.site.show(id)["waits_for"] or ""), "show to give the cause")

    mend()
    rig.finish(id)
    assert rig.site.show(id)["attempts"] == 1
    assert cause not in rig.site.text("status")


def test_a_missing_program_fails_no_transaction(any_rig):
    any_rig.start(retries=0)
    any_rig.site.run("cancel", "MON")
    program = any_rig.site.path / "puppet"
    aside = program.rename(program.with_name("aside"))
    any_rig.site.run("initiate", "MON")
    assert_work_waits_until_mended(any_rig, "No such file", lambda: aside.rename(program))


def test_a_module_that_does_not_load_fails_no_transaction(rig):
    rig.site.build_module("puppet", "int something_else;")
    rig.start(retries=0)
    assert_work_waits_until_mended(rig, "txnmon_program_process", rig.install)


def test_a_module_that_does_not_open_fails_no_transaction(rig):
    unready = rig.site.write("unready", "")
    rig.start(retries=0)
    assert_work_waits_until_mended(rig, "the printer is offline", unready.unlink)


def test_an_unlinked_queue_is_made_again_and_logged(multi):
    multi.start()
    queue = multi.monitor()["mq_name"]
    logged = len(multi.site.log())
    mq_unlink(queue)
    multi.finish(multi.submit())

    wait_until(lambda: mq_exists(multi.monitor()["mq_name"]), "the queue to be made again")
    wait_until(lambda: "queue" in multi.site.log()[logged:], "a line in the log")
    mq_send(multi.monitor()["mq_name"], "SHUTDOWN")
    multi.site.wait_for_status("MON", "stopped")


def test_rubbish_on_a_queue_is_ignored_and_logged(multi):
    multi.start()
    before = multi.monitor()
    for rubbish in b"", b"\xff\x00\x1b[2J", b"x" * 256, b"SHUTDOWNX", b"SHUT", b"SHUTDOWN NOW":
        mq_send(before["mq_name"], rubbish)
    wait_until(lambda: "ignored" in multi.site.log(), "a line in the log")
    multi.finish(multi.submit())
    assert (multi.monitor()["status"], multi.monitor()["pid"]) == ("started", before["pid"])


@pytest.mark.parametrize("command", [["send", "WORK", "SHUTDOWN"], ["cancel", "MON", "--no-wait"]])
def test_a_full_queue_loses_neither_work_nor_a_stop(multi, command):
    multi.start()
    monitor = multi.monitor()
    os.kill(monitor["pid"], signal.SIGSTOP)
    try:
        with pytest.raises(BlockingIOError):
            for _ in range(1000):
                mq_send(monitor["mq_name"], "rubbish")
        id = multi.submit()
        multi.site.run(*command)
    finally:
        os.kill(monitor["pid"], signal.SIGCONT)
    multi.site.wait_for_status("MON", "stopped")
    assert multi.states(id) == ["done"]


def test_status_says_when_each_worker_was_last_used(site):
    site.script("quiet", "while read line; do echo '{\"outcome\": \"done\"}'; done")
    program = {"program": "P", "transactions": ["T"], "coprocess": ["./quiet"], "dedicated": True}
    site.configure(N37=[program])
    site.start()
    for _ in range(2):
        done = site.show(site.submit("T", None, "--wait"))
        worker = wait_until(
            lambda: [w for w in site.monitor("MPASYNCMON")["workers"] if w["state"] == "idle"]
        )[0]
        assert worker["last_used_at"] == done["finished_at"]
    assert "LAST USED" in site.text("status")
