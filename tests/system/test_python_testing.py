"""txnmon.testing, as a user's tests use it."""

import signal
import sys
from pathlib import Path

from support.site import PYTHON
from support.waiting import wait_until

USER_TESTS = Path(__file__).parent.parent / "support/user_tests.py"


def environment(site):
    return {"PYTHONPATH": str(next(site.stage.prefix.rglob("py.typed")).parents[1])}


def test_a_users_tests_pass_and_a_failure_shows_the_log(site):
    site.write("test_user.py", USER_TESTS.read_text())
    command = sys.executable, "-m", "pytest", "-p", "txnmon.pytest_plugin", "--capture=sys", "-q"
    command += (f"--basetemp={site.path}/pytest",)
    output = site.execute(*command, env=environment(site), status=1).stdout
    failures = [line.split()[1] for line in output.splitlines() if line.startswith(("FAILED", "ERROR"))]
    assert failures == ["test_user.py::test_that_fails"], output
    assert "The log of" in output and "PRINTED BY THE HANDLER" in output


def test_a_site_is_removed_when_its_test_is_killed(site):
    script = "import txnmon.testing as t; site = t.Site(); print(site.path, flush=True); input()"
    test = site.launch(*PYTHON, "-c", script, env=environment(site))
    folder = Path(test.stdout.readline().strip())
    assert (folder / "run/socket").exists()
    test.send_signal(signal.SIGKILL)
    wait_until(lambda: not folder.exists() and not site.processes())
