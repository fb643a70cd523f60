"""Who gets into a site, and what each may do there."""

import grp
import os
import stat

import pytest

from support.mqueue import mq_stat
from support.processes import IS_ROOT, ROOT, User
from support.rig import FAIL, Rig
from support.site import PYTHON
from support.terminal import Terminal
from support.waiting import wait_until

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="only root can act as other users")

GROUPS = {"submit_group": "users", "reader_group": "games", "operator_group": "staff"}
STRANGER = User(60001, 60001)
SUBMITTER = User(60002, 60002, (grp.getgrnam("users").gr_gid,))
OTHER_SUBMITTER = User(60003, grp.getgrnam("users").gr_gid)
OPERATOR = User(60004, 60004, (grp.getgrnam("staff").gr_gid,))
READER = User(60005, 60005, (grp.getgrnam("games").gr_gid,))

SEND_SHUTDOWN = """
import ctypes, os, sys
libc = ctypes.CDLL(None, use_errno=True)
queue = libc.mq_open(sys.argv[1].encode(), os.O_WRONLY)
print("sent" if queue >= 0 and libc.mq_send(queue, b"SHUTDOWN", 8, 0) == 0 else "denied")
"""


@pytest.fixture
def shared(make_site):
    """A started site with all three groups, whose owner is a submitter and an operator."""
    rig = Rig(make_site(owner=User(60000, 60000, SUBMITTER.groups + OPERATOR.groups)))
    rig.start(site=GROUPS)
    return rig


def assert_denied(site, user, *command):
    result = site.run(*command, user=user, status=None)
    assert result.returncode in (1, 5), command
    assert result.stdout == "" and result.stderr != ""


def send_shutdown(rig, user):
    command = *PYTHON, "-c", SEND_SHUTDOWN, rig.monitor()["mq_name"]
    return rig.site.execute(*command, user=user).stdout.strip()


def test_by_default_only_the_owner_gets_in(multi):
    multi.start()
    for user in STRANGER, SUBMITTER, OPERATOR:
        for command in ["submit", "JOB", "N=1"], ["status"], ["list"], ["stop"]:
            assert_denied(multi.site, user, *command)
    assert send_shutdown(multi, STRANGER) == "denied"
    assert stat.S_IMODE(mq_stat(multi.monitor()["mq_name"]).st_mode) == 0o600
    assert multi.site.list() == []
    assert multi.monitor()["status"] == "started"


def test_a_stranger_is_kept_out_of_a_site_with_groups(shared):
    for command in ["submit", "JOB", "N=1"], ["status"], ["cancel", "MON"]:
        assert_denied(shared.site, STRANGER, *command)
    assert shared.site.list() == []


def test_others_cannot_read_the_store(shared):
    shared.site.submit("JOB", "a", "--wait", Salary="confidential")
    shared.site.run("stop")
    search = "grep", "-rls", "confidential", "."
    assert shared.site.execute(*search, status=None).stdout != ""
    assert shared.site.execute(*search, user=SUBMITTER, status=None).stdout == ""


def test_a_submitter_follows_only_their_own_transactions(shared):
    site = shared.site
    theirs = site.submit("JOB", "a", "--wait", N=1, user=OTHER_SUBMITTER)
    mine = site.submit("JOB", "a", "--wait", N=2, user=SUBMITTER)

    assert site.json("show", mine, user=SUBMITTER)["state"] == "done"
    for command in "list", "messages":
        assert [each["id"] for each in site.json_lines(command, user=SUBMITTER)] == [mine]
    assert_denied(site, SUBMITTER, "show", theirs)


def test_each_user_has_tokens_of_their_own(shared):
    submit = lambda user: shared.site.submit("JOB", "a", "--token", "T", N=1, user=user)
    assert submit(SUBMITTER) == submit(SUBMITTER) != submit(OTHER_SUBMITTER)


def test_a_submitter_may_not_operate(shared):
    shared.finish(id := shared.submit("a", FAIL, user=SUBMITTER), status=4)
    shared.finish(shared.submit("b"))
    for command in (
        f"retry {id}, skip {id}, edit {id} N=1, hold WORK, dsppfm POSTED, cancel MON, "
        "send WORK SHUTDOWN, reopen PUPPET, reload, stop"
    ).split(", "):
        assert_denied(shared.site, SUBMITTER, *command.split())
    assert send_shutdown(shared, SUBMITTER) == "denied"
    assert (shared.states(id), shared.monitor()["status"]) == (["failed"], "started")


def test_a_reader_sees_what_the_owner_sees(shared):
    id = shared.submit("a", user=SUBMITTER)
    shared.finish(id)
    load = "load NOTES --file - --key-field K --value-field V"
    shared.site.run(*load.split(), input="K,V\na,secret\n")
    for command in (
        f"show {id}, wait {id}, list, messages, batches, dsppfm POSTED, unload NOTES, loads, "
        "loads 1, locks, jobs, log MON, journal, business-date --history"
    ).split(", "):
        words = command.split()
        assert shared.site.text(*words, user=READER) == shared.site.text(*words), command
    query = "sql", "SELECT value FROM NOTES, transactions"
    assert "secret" in shared.site.text(*query, user=READER)
    past = "dsppfm", "NOTES", "--as-of", shared.site.json_lines("journal")[-1]["at"]
    assert "secret" in shared.site.text(*past, user=READER)
    for words in query, past, ["unload", "NOTES"], ["loads", 1], ["locks"], ["journal"]:
        assert_denied(shared.site, SUBMITTER, *words)
    assert_denied(shared.site, READER, "business-date", "--set", "tomorrow", "--reason", "none")


def test_a_reader_changes_nothing(shared):
    site = shared.site
    shared.finish(id := shared.submit("a", FAIL), status=4)
    for command in (
        "submit JOB N=1, submit JOB N=1 --wait, submit JOB --file -, "
        f"load NOTES --file - --key-field K, retry {id}, skip {id}, edit {id} N=1, hold WORK, "
        "cancel MON, initiate MON, send WORK SHUTDOWN, reopen PUPPET, purge, backup backups/b, "
        "verify, delete POSTED 1 --reason r, clear POSTED --reason r, convert POSTED, "
        f"end-of-day, reload, stop, reverse {id} --reason r, reverse {id} --dry-run"
    ).split(", "):
        refusal = site.run(*command.split(), input="K\na\n", user=READER, status=None)
        assert refusal.returncode in (1, 5) and "permission denied" in refusal.stderr, command
    assert send_shutdown(shared, READER) == "denied"
    writable = "find . -writable ! -type s".split()
    assert site.execute(*writable, user=READER, status=None).stdout == ""
    assert [each["state"] for each in site.list()] == ["failed"]
    assert shared.monitor()["status"] == "started"


def test_a_reader_who_is_a_submitter_too_has_the_rights_of_both(shared):
    both = User(60006, 60006, READER.groups + SUBMITTER.groups)
    ids = [shared.submit("a"), shared.submit("b", user=both)]
    assert [each["id"] for each in shared.site.json_lines("list", user=both)] == ids


def test_readers_alone_get_in_until_their_group_is_taken_away(multi):
    multi.start(site={"reader_group": "games"})
    for command in "list", "log":
        multi.site.run(command, user=READER)
        assert_denied(multi.site, OPERATOR, command)
    multi.configure()
    multi.site.run("reload")
    for command in "list", "log":
        assert_denied(multi.site, READER, command)


def test_the_log_of_a_stopped_site_is_for_operators_and_not_submitters(shared):
    shared.site.run("stop")
    assert "initiated" in shared.site.text("log", "MON", user=OPERATOR)
    for user in STRANGER, SUBMITTER:
        assert_denied(shared.site, user, "log")


def test_operators_read_the_log_of_an_owner_outside_their_group_until_it_changes(make_site):
    rig = Rig(make_site(owner=User(60000, 60000, SUBMITTER.groups)))
    rig.start(site=GROUPS)
    assert "initiated" in rig.site.text("log", user=OPERATOR)
    assert_denied(rig.site, SUBMITTER, "log")
    rig.configure(site={"operator_group": "users"})
    rig.site.run("reload")
    assert_denied(rig.site, OPERATOR, "log")


def test_an_operator_may_operate_and_is_named_in_the_history(shared):
    shared.finish(id := shared.submit("a", FAIL, user=SUBMITTER), status=4)
    for command in f"skip {id}", "cancel MON", "initiate MON", "reload", f"show {id}":
        shared.site.run(*command.split(), user=OPERATOR)
    assert shared.history(id, "skip")[0]["user"] == str(OPERATOR.uid)

    assert send_shutdown(shared, OPERATOR) == "sent"
    shared.site.wait_for_status("MON", "stopped")
    shared.site.run("stop", user=OPERATOR)
    assert shared.site.processes() == {}


def test_the_user_comes_from_the_kernel(shared):
    claim = {"USER": "root", "LOGNAME": "root"}
    line = {"type": "JOB", "records": [{"user": "root"}]}
    (id,) = shared.site.stream([line], user=SUBMITTER, env=claim)
    assert shared.site.show(id)["user"] == str(SUBMITTER.uid)


def test_reload_takes_access_away(shared):
    shared.submit(user=SUBMITTER)
    shared.configure()
    shared.site.run("reload")
    assert_denied(shared.site, SUBMITTER, "submit", "JOB", "N=1")
    assert send_shutdown(shared, OPERATOR) == "denied"


def test_only_the_owner_starts_a_subsystem_on_demand(shared):
    shared.site.run("stop")
    for user in SUBMITTER, OPERATOR:
        refusal = shared.site.run("submit", "JOB", "N=1", user=user, status=5)
        assert "start" in refusal.stderr
    assert shared.site.processes() == {}


def test_root_leaves_nothing_in_a_stopped_site_that_locks_its_owner_out(multi):
    multi.site.run("status", user=ROOT, status=None)
    wait_until(lambda: not multi.site.processes(), "any subsystem to leave")
    assert not [path for path in multi.site.path.rglob("*") if path.lstat().st_uid == 0]
    multi.start()


@pytest.mark.parametrize("name, mode", [(".", 0o777), (".", 0o775), ("refdata.cfg", 0o666)])
def test_root_refuses_a_site_that_others_can_write_to(make_site, name, mode):
    rig = Rig(make_site(owner=ROOT))
    path = rig.site.path / name
    safe = path.stat().st_mode
    path.chmod(mode)
    os.chown(path, 0, SUBMITTER.groups[0])
    refusal = rig.site.run("start", status=None)
    assert refusal.returncode in (1, 2) and "writ" in refusal.stderr

    path.chmod(safe)
    rig.site.start()


def test_an_operators_menu_works_and_outlasts_a_subsystem_that_it_cannot_start(shared):
    with Terminal(shared.site, user=OPERATOR) as terminal:
        terminal.menu().press("4", "Enter")
        terminal.wait_for("CONFIRM CANCEL")
        terminal.press("Enter")
        terminal.wait_for("Cancelled MPASYNCMON")
        terminal.press("l")
        terminal.wait_for("DISPLAY LOG", "started as process")
        terminal.press("F12")
        shared.site.run("stop")
        terminal.wait_for("Not up to date", "owner")
        shared.site.start()
        terminal.wait_for_no("Not up to date")


def test_a_strangers_menu_says_why_it_is_empty(shared):
    with Terminal(shared.site, user=STRANGER) as terminal:
        terminal.run("txnmon menu")
        assert "MPASYNCMON" not in terminal.wait_for("permission denied")


def test_a_submitters_menu_shows_the_monitors_but_cannot_cancel_one(shared):
    with Terminal(shared.site, user=SUBMITTER) as terminal:
        terminal.menu().press("4", "Enter")
        terminal.wait_for("CONFIRM CANCEL")
        terminal.press("Enter")
        terminal.wait_for("permission denied")
    assert shared.site.monitor("MPASYNCMON")["status"] == "started"


def test_remote_work_is_for_operators_and_the_claim_group_and_not_for_its_submitter(make_site):
    site = make_site(owner=User(60000, 60000))
    manager = User(60006, 60006, (grp.getgrnam("audio").gr_gid,))
    approve = {"program": "APPROVE", "transactions": ["APPROVE"], "claim_group": "audio"}
    other = {"program": "OTHER", "transactions": ["OTHER"]}
    site.configure(**GROUPS, N37=[{**each, "remote": True} for each in (approve, other)])
    site.start()
    order, hidden = (site.submit(type, user=SUBMITTER) for type in ("APPROVE", "OTHER"))
    for user in SUBMITTER, READER:
        assert_denied(site, user, "claim", "--id", order)
    for command in ["claim", "OTHER"], ["show", hidden], ["submit", "APPROVE"]:
        assert_denied(site, manager, *command)
    assert [each["id"] for each in site.json_lines("list", user=manager)] == [order]
    finish = "finish", site.json("claim", "APPROVE", user=manager)["claim"], "--outcome", "done"
    assert_denied(site, SUBMITTER, *finish)
    site.run(*finish, user=OPERATOR)
    assert [each["user"] for each in site.show(order)["history"]] == ["60006", "60004"]
