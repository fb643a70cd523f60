"""Scheduled jobs, on a clock that each test sets."""

import os
import signal

import pytest

from support.moved_clock import MovedClock, instant
from support.processes import IS_ROOT, ROOT, is_alive
from support.terminal import Terminal
from support.waiting import wait_until

REPEATABLE = {"after_crash": "retry"}


def at(time):
    return f"2027-06-01T{time}:00+00:00"


@pytest.fixture
def clock(site):
    return MovedClock(site, at("09:30"))


def configure(site, script="echo planned", program=None, **settings):
    """The job J is due every hour."""
    site.script("plan", script)
    work = {} if "action" in settings else {"transaction": "MRP"}
    site.configure(
        N36=[{"monitor": "MPASYNCMON", "queue": "MPASYNCMSGQ", "workers": 2}],
        N37=[{"program": "P", "transactions": ["MRP"], "command": ["./plan"], **(program or {})}],
        jobs=[{"job": "J", "schedule": "0 * * * *", "timezone": "UTC", **work, **settings}],
    )


def job(site):
    """The first request brings a turn, in which the subsystem sees a step of the clock."""
    site.status()
    return site.json("jobs", "j")


def await_run(site, time, state="done"):
    def look():
        found = site.json("jobs", "J")
        last = found["last"]
        return last and (instant(last["due_at"]), last["state"]) == (instant(time), state) and found

    return wait_until(look, f"the run of {time} to be {state}")


def dues(site):
    site.status()
    return [each["records"][0]["due"] for each in site.list()]


def missed(site):
    found = job(site)
    return instant(found["first_missed_at"]), instant(found["last_missed_at"])


def faults(site):
    return [each["fault"] for each in site.json("health", status=None)["faults"]]


def crash(site):
    pid = site.status()["pid"]
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(pid))


def test_a_due_job_submits_its_fields_and_due_time_unprompted(site, clock):
    gate = site.gate()
    configure(site, gate.shell + "; echo planned", fields=["Plant=a=1"], timezone="Europe/London")
    site.start()
    site.run("stop")  # a timer that is already set does not follow the moved clock
    clock.set(at("10:00"), -0.4)
    site.start()
    gate.wait()
    running = job(site)
    assert running["status"] == "running" and is_alive(running["pid"])
    gate.open()
    done = await_run(site, at("10:00"))
    assert (done["status"], done["pid"], done["last"]["message"]) == ("waiting", None, "planned")
    assert instant(done["next_at"]) == instant(at("11:00"))
    (run,) = site.list("--type", "MRP")
    assert run["records"] == [{"Plant": "a=1", "due": "2027-06-01T11:00:00+01:00"}]
    assert run["job"] == "J" and instant(run["accepted_at"]) >= instant(at("10:00"))
    assert site.status()["jobs"] == [done]
    assert "done (id 1)" in site.text("status")


def test_no_step_of_the_clock_or_crash_fires_a_due_time_again(site, clock):
    configure(site)
    site.start()
    clock.set(at("10:00"))
    await_run(site, at("10:00"))
    clock.set(at("08:59"))
    crash(site)
    site.start()
    clock.set(at("10:00"))
    assert dues(site) == [at("10:00")]
    clock.set(at("14:10"))
    await_run(site, at("14:00"))
    assert dues(site) == [at("10:00"), at("14:00")]
    assert missed(site) == (instant(at("11:00")), instant(at("13:00")))


def test_a_job_that_a_wrong_clock_left_far_ahead_is_a_fault_until_it_is_released(site, clock):
    configure(site)
    site.start()
    clock.set("2037-01-01T00:30:00+00:00")
    await_run(site, "2037-01-01T00:00:00+00:00")
    clock.set(at("09:40"))
    assert faults(site) == ["job_ahead"]
    site.run("jobs", "J", "--hold")
    assert instant(site.json("jobs", "J", "--release")["next_at"]) == instant(at("10:00"))
    assert faults(site) == []


@pytest.mark.parametrize(
    ["rule", "runs", "last_missed"], [("once", ["12:00"], "11:00"), ("skip", [], "12:00")]
)
def test_downtime_gives_one_run_or_none(site, clock, rule, runs, last_missed):
    configure(site, missed=rule)
    site.start()
    site.run("stop")
    clock.set(at("12:00"), 5)
    assert dues(site) == []
    site.start()
    assert dues(site) == [at(time) for time in runs]
    assert missed(site) == (instant(at("10:00")), instant(at(last_missed)))


def test_a_run_waits_for_the_one_before_it_but_not_for_its_repair(site, clock):
    gate = site.gate()
    configure(site, gate.shell + "; [ $TXNMON_ID != 1 ]")
    site.start()
    clock.set(at("10:00"))
    await_run(site, at("10:00"), "running")
    clock.set(at("11:00"))
    assert dues(site) == [at("10:00")]
    assert "has not finished" in site.run("jobs", "J", "--run", status=1).stderr
    gate.open()
    await_run(site, at("11:00"))
    assert [each["state"] for each in site.list()] == ["failed", "done"]


def test_a_retried_run_and_a_later_one_never_overlap(site, clock):
    gate = site.gate()
    configure(site, "[ -e mended ] || exit 1; " + gate.shell, REPEATABLE)
    site.start()
    for time in "10:00", "11:00":
        clock.set(at(time))
        await_run(site, at(time), "failed")
    site.write("mended", "")
    assert site.json("retry", "--state", "failed") == {"changed": 1, "unchanged": 1}
    gate.wait()
    assert "another under way" in site.run("retry", 2, status=1).stderr
    crash(site)
    site.start()
    clock.set(at("12:00"))
    site.run("jobs", "J", "--run", status=1)
    assert dues(site) == [at("10:00"), at("11:00")]
    gate.open()
    await_run(site, at("12:00"))
    site.run("retry", 2)
    site.run("wait", 1, 2, 3)


def test_a_job_submits_a_flow_whose_failed_step_holds_up_the_next_run(site, clock):
    configure(site, "[ -e mended ]", transaction="NIGHT")
    flow = 'flows = ({ flow = "NIGHT"; steps = ({ step = "plan"; transaction = "MRP"; }); });'
    site.write("refdata.cfg", site.read("refdata.cfg") + flow)
    site.start()
    clock.set(at("10:00"))
    await_run(site, at("10:00"), "waiting")
    site.run("wait", 1, status=4)
    clock.set(at("11:00"))
    assert dues(site) == [at("10:00")] * 2
    site.write("mended", "")
    site.run("retry", 1)
    await_run(site, at("11:00"))
    assert dues(site) == [at("10:00")] * 2 + [at("11:00")] * 2


def test_a_held_job_runs_only_when_asked_and_keeps_its_result_after_a_purge(site, clock):
    configure(site)
    site.run("jobs", "J", "--hold")
    site.start()
    clock.set(at("10:10"))
    assert (job(site)["status"], dues(site)) == ("held", [])
    site.run("wait", site.json("jobs", "J", "--run")["last"]["id"])
    site.run("jobs", "J", "--release")
    assert len(dues(site)) == 1 and missed(site) == (instant(at("10:00")),) * 2
    site.run("jobs", "J", "--hold")
    clock.set("2027-07-01T00:00:00+00:00")
    site.run("purge")
    assert (dues(site), job(site)["last"]["message"]) == ([], "planned")


def test_a_changed_schedule_applies_on_reload_and_owes_nothing(site, clock):
    configure(site)
    site.start()
    clock.set(at("09:50"))
    configure(site, schedule="40 * * * *")
    assert instant(job(site)["next_at"]) == instant(at("10:00"))
    site.run("reload")
    assert (instant(job(site)["next_at"]), dues(site)) == (instant(at("10:40")), [])


def test_a_job_that_fails_to_start_is_tried_again(site, clock):
    configure(site)
    (site.path / "plan").chmod(0o644)
    site.start()
    clock.set(at("10:00"))
    wait_until(lambda: job(site)["status"] == "failed_to_start")
    assert "chmod +x" in site.text("jobs")
    (site.path / "plan").chmod(0o755)
    await_run(site, at("10:00"))


def test_a_due_time_that_the_disk_has_no_room_for_is_kept(site, clock):
    configure(site, missed="skip")
    text = site.read("refdata.cfg")
    site.write("refdata.cfg", text + "min_free_mb = 1000000000;")
    site.start()
    clock.set(at("10:00"))
    assert job(site)["status"] == "failed_to_start" and "job_not_started" in faults(site)
    clock.set(at("10:30"))
    site.write("refdata.cfg", text)
    site.run("reload")
    await_run(site, at("10:00"))


@pytest.mark.parametrize("action", [["cancel", "--all"], ["end-of-day"], ["wait", "--idle"]])
def test_an_action_never_waits_for_itself(site, clock, action):
    configure(site, action=action)
    site.start()
    clock.set(at("10:00"))
    await_run(site, at("10:00"))
    assert site.monitor("MPASYNCMON")["status"] == ("stopped" if "cancel" in action else "started")


def test_a_scheduled_backup_is_named_by_its_time_and_does_not_run_again_where_restored(site, clock):
    configure(site, action=["backup", "at-{due}"])
    site.start()
    clock.set(at("10:00"))
    await_run(site, at("10:00"))
    site.run("stop")
    (site.path / "store").rename(site.path / "old")
    site.run("restore", "at-2027-06-01T100000+0000")
    site.start()
    assert job(site)["last"]["state"] == "skipped"


def test_a_scheduled_stop_does_not_undo_the_next_start(site, clock):
    configure(site, action=["stop"])
    site.start()
    pid = site.status()["pid"]
    clock.set(at("10:00"))
    site.run("jobs", status=None)
    wait_until(lambda: not is_alive(pid))
    site.start()
    assert (job(site)["last"]["state"], site.status()["subsystem"]) == ("done", "started")


def test_an_action_that_a_crash_cut_short_runs_again_and_its_failure_is_a_fault(site, clock):
    gate = site.gate()
    action = ["submit", "MRP", "--wait", "--token={due}"]
    configure(site, gate.shell + "; exit 1", REPEATABLE, action=action)
    site.start()
    clock.set(at("10:00"))
    first = await_run(site, at("10:00"), "running")["pid"]
    gate.wait()
    crash(site)
    site.start()
    assert await_run(site, at("10:00"), "running")["pid"] != first
    gate.open()
    assert "status 4" in await_run(site, at("10:00"), "failed")["last"]["message"]
    assert len(site.list()) == 1 and "job_failed" in faults(site)


def test_an_action_that_could_do_its_work_twice_does_not_run_again(site, clock):
    gate = site.gate()
    configure(site, gate.shell, action=["submit", "MRP", "--wait"])
    site.start()
    clock.set(at("10:00"))
    job(site)
    gate.wait()
    crash(site)
    site.start()
    assert job(site)["last"]["state"] == "failed"
    assert len(site.list()) == 1 and "job_failed" in faults(site)


def test_an_end_of_day_that_a_crash_cut_short_is_continued(site, clock):
    gate = site.gate()
    configure(site, gate.shell, REPEATABLE, action=["end-of-day"])
    site.write("refdata.cfg", site.read("refdata.cfg") + 'end_of_day = { run = ["MRP"]; };')
    site.start()
    clock.set(at("10:00"))
    job(site)
    gate.wait()
    crash(site)
    site.start()
    gate.open()
    await_run(site, at("10:00"))
    assert [each["state"] for each in site.list()] == ["done"]


def test_the_coming_times_follow_the_zone(site):
    configure(site, schedule="30 1 * * *", timezone="Europe/London")
    assert site.text("jobs", "J", "--next", 3, "--from", "2027-03-27T00:00:00Z").split() == [
        "2027-03-27T01:30:00+00:00",
        "2027-03-28T02:00:00+01:00",
        "2027-03-29T01:30:00+01:00",
    ]
    site.run("jobs", "--next", 1, status=2)
    assert "J" in site.run("jobs", "K", status=None).stderr


def test_check_names_each_mistake_in_a_job(site):
    mistakes = [
        ({"schedule": "0 0 30 2 *"}, "never"),
        ({"timezone": "Europe/Lundon"}, "Europe/Lundon"),
        ({"transaction": "MPR"}, 'did you mean "MRP"'),
        ({"program": {"fields": ["Plant"]}}, "needs the field Plant"),
        ({"fields": ["Plant"]}, "NAME=value"),
        ({"fields": ["Due=1"]}, 'adds "due"'),
        ({"action": ["bakcup"]}, 'did you mean "backup"'),
        ({"action": ["purge"], "transaction": "MRP"}, 'cannot have "action"'),
        ({"user": "root"}, "only a subsystem that root runs"),
    ]
    for settings, words in mistakes:
        configure(site, **settings)
        assert words in site.run("check", status=2).stderr


@pytest.mark.skipif(not IS_ROOT, reason="only root can run a job as another user")
def test_root_runs_a_job_as_its_user_and_other_work_as_itself(make_site):
    site = make_site(owner=ROOT)
    configure(site, "echo $(id -un) $(id -G)", user="nobody")
    site.start()
    site.run("wait", site.json("jobs", "J", "--run")["last"]["id"])
    assert (site.show(1)["user"], site.show(1)["message"]) == ("nobody", "nobody 65534")
    assert site.show(site.submit("MRP", None, "--wait"))["message"].startswith("root")


@pytest.mark.skipif(not IS_ROOT, reason="only root can run a job as another user")
def test_root_runs_an_action_with_the_rights_of_its_user(make_site):
    site = make_site(owner=ROOT)
    configure(site, action=["submit", "MRP"], user="nobody", schedule="0 0 29 2 *")
    for text, state in ("", "failed"), ('submit_group = "nogroup";', "done"):
        site.write("refdata.cfg", site.read("refdata.cfg") + text)
        site.start()
        site.run("jobs", "J", "--run")
        wait_until(lambda state=state: job(site)["last"]["state"] == state)
        site.run("stop")
    assert [each["user"] for each in site.list()] == ["nobody"]


def test_the_menu_holds_and_runs_a_job(site):
    configure(site, schedule="0 0 29 2 *")
    site.start()
    with Terminal(site) as terminal:
        terminal.menu().press("j")
        terminal.wait_for("SCHEDULED JOBS", "waiting", "MRP")
        terminal.press("3", "Enter")
        terminal.wait_for("Held J.", "held")
        terminal.press("1", "Enter")
        terminal.wait_for("CONFIRM RUN")
        terminal.press("Enter")
        terminal.wait_for("done (id 1)")
    assert job(site)["held"]


def test_a_job_with_at_runs_once_whatever_follows_and_even_if_its_time_is_past(site, clock):
    def once(time, **more):
        site.script("plan", "true")
        site.configure(
            N37=[{"program": "P", "transactions": ["MRP"], "command": ["./plan"]}],
            jobs=[{"job": "J", "at": time, "timezone": "UTC", "transaction": "MRP", **more}],
        )

    for time, more, fault in [
        ("22:00", {}, "must give a date"),
        ("2027-02-30 22:00", {}, "is no date"),
        ("2027-06-01 10:00", {"schedule": "0 * * * *"}, 'cannot have "at"'),
    ]:
        once(time, **more)
        assert fault in site.run("check", status=2).stderr
    once("2027-06-01 10:00")
    site.start()
    assert site.text("jobs", "J", "--next", 3).split() == [at("10:00")]
    assert (instant(job(site)["next_at"]), dues(site)) == (instant(at("10:00")), [])
    clock.set(at("10:01"))
    assert await_run(site, at("10:00"))["next_at"] is None
    site.run("stop")
    once("1 June 2027 10am")
    site.start()
    once("1 June 2027 10am", timezone="America/New_York")
    site.run("reload")
    clock.set(at("23:00"))
    assert dues(site) == [at("10:00")]

    once("2027-06-01 08:00")
    site.run("reload")
    await_run(site, at("08:00"))
    once("2027-06-01 09:00", missed="skip")
    site.run("reload")
    assert missed(site) == (instant(at("09:00")),) * 2
    assert dues(site) == [at("10:00"), at("08:00")]
