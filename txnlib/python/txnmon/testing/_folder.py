"""A temporary site's folder, the commands that run in it, and its removal."""

import os
import shutil
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path

from .._error import Error

# The settings that reach outside a site's folder, or need the groups of its machine.
OUTSIDE = frozenset(
    "replication bridges lines journal metrics_file end_of_day.backup "
    "submit_group reader_group operator_group".split()
)
# Those that start work that nobody has submitted.
UNPROMPTED = frozenset(["services", "jobs", "alert"])

# It waits for a line or for the end of its input, so it also cleans up after a test that is killed.
REMOVER = 'read -r line; "$1" --site "$2" stop --immediate; chmod -R u+rwX "$2"; rm -rf "$2"'


def find_txnmon() -> str:
    """The command on the PATH, or else the one with which this package was installed."""
    beside = [str(folder / "bin") for folder in Path(__file__).resolve().parents[4:7]]
    if found := shutil.which("txnmon") or shutil.which("txnmon", path=os.pathsep.join(beside)):
        return os.path.abspath(found)
    raise Error('the command "txnmon" is not on the PATH; install txnmon, which pip does not do')


def remove(remover: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:
        remover.communicate(b"\n")


class Folder:
    def __init__(self) -> None:
        self.txnmon = find_txnmon()
        self.path = Path(tempfile.mkdtemp(prefix="txnmon-site-")).resolve()
        remover = subprocess.Popen(
            ["/bin/sh", "-c", REMOVER, "sh", self.txnmon, self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
        self.remove = weakref.finalize(self, remove, remover, os.getpid())

    def launch(self, *arguments: object) -> subprocess.Popen[str]:
        """A handler's python3 is the test's own, and so has its packages."""
        first = [os.path.dirname(sys.executable), os.path.dirname(self.txnmon)]
        path = os.pathsep.join([*first, *os.get_exec_path()])
        return subprocess.Popen(
            [self.txnmon, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
            cwd=self.path,
            env={**os.environ, "PATH": path, "TXNMON_SITE": str(self.path)},
        )

    def run(
        self, *arguments: object, input: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        process = self.launch(*arguments)
        output, errors = process.communicate(input)
        if check and process.returncode:
            words = " ".join(map(str, arguments))
            raise Error(f"txnmon {words} exited {process.returncode}:\n{errors}{output}".strip())
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)
