"""The systemd unit, and what the subsystem tells a notification socket."""

import re
import shlex
import shutil
import signal
import socket
import subprocess
from contextlib import suppress

import pytest

from support.stage import make_variable
from support.waiting import DEADLINE, wait_until

UNIT = "txnmon@.service"


class Manager:
    """Stands where systemd does: it runs the installed unit's commands, and hears the subsystem."""

    def __init__(self, site, unit, listener):
        self.site = site
        self.unit = unit
        self.listener = listener
        self.heard = []
        path = site.home / "notify"
        listener.bind(str(path))
        path.chmod(0o666)
        self.variables = {"NOTIFY_SOCKET": str(path), "WATCHDOG_USEC": "200000"}

    def command(self, setting):
        return shlex.split(re.search(rf"(?m)^{setting}=(.*)$", self.unit)[1])

    def start(self):
        script = 'WATCHDOG_PID=$$ exec "$@"'
        words = ["sh", "-c", script, "sh", *self.command("ExecStart")]
        self.process = self.site.launch(*words, env=self.variables)

    def _hear(self, timeout):
        self.listener.settimeout(timeout)
        self.heard += self.listener.recv(4096).decode().splitlines()

    def drain(self):
        """Returns all that it has been told so far."""
        with suppress(BlockingIOError):
            while True:
                self._hear(0)
        return self.heard

    def expect(self, state):
        wait_until(lambda: state in self.drain(), state)

    def expect_feeds(self, count):
        goal = self.drain().count("WATCHDOG=1") + count
        while self.heard.count("WATCHDOG=1") < goal:
            self._hear(DEADLINE)

    def ended(self):
        """The exit status. An unread socket would fill, and hold the subsystem up."""
        wait_until(lambda: (self.drain(), self.process.poll())[1] is not None, "its end")
        self.drain()
        return self.process.returncode


@pytest.fixture
def unit(stage):
    """The unit's text, with the paths of the staged programs."""
    stage.require(UNIT)
    (path,) = stage.prefix.rglob(UNIT)
    return path.read_text().replace(f"={make_variable('prefix')}/bin/", f"={stage.bin}/")


@pytest.fixture
def manager(site, unit):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        yield Manager(site, unit, listener)


@pytest.fixture
def quiet_manager(manager):
    """One without a watchdog, whose socket cannot fill while the test does something else."""
    del manager.variables["WATCHDOG_USEC"]
    return manager


def test_the_unit_passes_systemd_analyze_verify(unit, tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is absent")
    (tmp_path / UNIT).write_text(unit)
    instance = tmp_path / "txnmon@plant-1.service"
    command = ["systemd-analyze", "verify", "--man=no", "--recursive-errors=no", instance]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    # A misspelt setting is only a warning.
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_it_is_ready_once_and_only_when_its_monitors_are_started(multi, quiet_manager):
    # A second installation, whose monitors wait at a gate before they run.
    site, gate = multi.site, multi.site.gate()
    prefix = site.home / "second" / make_variable("prefix").lstrip("/")
    shutil.copytree(site.stage.bin, prefix / "bin")
    (monitor,) = site.stage.prefix.rglob("txnmon-monitor")
    slow_monitor = prefix / monitor.relative_to(site.stage.prefix)
    slow_monitor.parent.mkdir(parents=True)
    site.script(str(slow_monitor), f'{gate.shell}; exec {monitor} "$@"')
    subprocess.run(["chmod", "-R", "a+rX", site.home], check=True)
    quiet_manager.unit = quiet_manager.unit.replace(str(site.stage.bin), str(prefix / "bin"))

    quiet_manager.start()
    gate.wait()
    id = multi.submit()
    assert multi.monitor()["status"] == "starting"
    assert not quiet_manager.drain()
    gate.open()
    quiet_manager.expect("READY=1")
    multi.finish(id)
    assert site.status()["pid"] == quiet_manager.process.pid
    assert quiet_manager.drain() == ["READY=1"]


@pytest.mark.parametrize("fault", ["mistake", "occupied"])
def test_a_start_that_fails_is_never_ready_and_is_not_tried_again(multi, manager, fault):
    if fault == "mistake":
        multi.site.configure("N37 = (")
    else:
        multi.start()
    manager.start()
    assert str(manager.ended()) in manager.command("RestartPreventExitStatus")
    assert not manager.heard


def test_the_watchdog_is_fed_while_idle_and_while_a_handler_hangs(multi, manager):
    manager.start()
    manager.expect("READY=1")
    manager.expect_feeds(3)
    gate = multi.site.gate()
    multi.site.spawn("submit", "JOB", f"DO={gate.shell}")
    wait_until(lambda: manager.drain() and gate.reached(), "the handler")
    manager.expect_feeds(3)


def test_sigterm_says_stopping_and_finishes_only_the_transaction_in_hand(multi, quiet_manager):
    multi.configure(site={"stop_grace": 1000})
    quiet_manager.start()
    quiet_manager.expect("READY=1")
    gate, in_hand = multi.occupy()
    later = multi.submit()
    quiet_manager.process.send_signal(signal.SIGTERM)
    quiet_manager.expect("STOPPING=1")
    gate.open()
    assert quiet_manager.ended() == 0
    assert quiet_manager.heard == ["READY=1", "STOPPING=1", "EXTEND_TIMEOUT_USEC=1060000000"]
    assert multi.states(in_hand, later) == ["done", "waiting"]


def test_a_stop_that_drains_gives_systemd_no_deadline_until_it_is_over(multi, quiet_manager):
    quiet_manager.start()
    quiet_manager.expect("READY=1")
    gate, _ = multi.occupy()
    stop = multi.site.spawn("stop")
    multi.site.wait_for_status("MON", "stopping")
    assert quiet_manager.drain() == ["READY=1"]
    gate.open()
    assert quiet_manager.ended() == 0
    assert "STOPPING=1" in quiet_manager.heard
    assert stop.wait(DEADLINE) == 0


def test_a_reload_applies_a_change_and_fails_on_a_mistake(multi, quiet_manager):
    site = multi.site
    quiet_manager.start()
    quiet_manager.expect("READY=1")
    multi.configure(others=[multi.program("OTHER", "NEW")])
    site.execute(*quiet_manager.command("ExecReload"))
    site.submit("NEW", None, "--wait", N="1")

    site.configure("N37 = (")
    assert "refdata.cfg:" in site.execute(*quiet_manager.command("ExecReload"), status=2).stderr
    site.submit("NEW", None, "--wait", N="2")
    assert site.status()["pid"] == quiet_manager.process.pid
    assert quiet_manager.drain() == ["READY=1"]


def test_handlers_and_services_get_none_of_systemds_variables(multi, manager):
    def record(name):
        return f"env >{name}.new; mv {name}.new {name}.env"

    service = {"service": "S", "command": ["sh", "-c", record("service")]}
    multi.configure(site={"services": [service]})
    manager.variables["WATCHDOG_USEC"] = str(10 * DEADLINE * 10**6)
    manager.start()
    manager.expect("READY=1")
    multi.submit(do=record("handler"))
    for name in "handler.env", "service.env":
        text = wait_until(lambda name=name: multi.site.read(name), name)
        assert "TXNMON_SITE=" in text
        assert not re.findall(r"(?m)^(?:NOTIFY|WATCHDOG)_.*", text)


def test_a_subsystem_that_another_service_starts_on_demand_tells_it_nothing(multi, manager):
    multi.site.run("start", env=manager.variables)
    multi.finish(multi.submit(do='test -z "$NOTIFY_SOCKET"'))
    multi.site.run("stop")
    assert not manager.drain()


def test_a_standby_is_ready_and_stays_the_same_service_through_a_takeover(make_pair, unit):
    pair = make_pair()
    pair.start()
    pair.standby.run("stop")
    pair.primary.run("stop")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        manager = Manager(pair.standby, unit, listener)
        manager.start()
        manager.expect("READY=1")
        takeover = pair.standby.spawn("takeover")
        wait_until(lambda: manager.drain().count("READY=1") > 1, "the restart")
        wait_until(lambda: (manager.drain(), takeover.poll())[1] == 0, "the takeover")
        manager.expect_feeds(2)
        assert manager.process.poll() is None and "STOPPING=1" not in manager.heard
        manager.process.terminate()
        assert manager.ended() == 0
