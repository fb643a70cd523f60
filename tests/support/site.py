"""A temporary site, and the product's commands run on it as its owner."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest

from support.mqueue import mq_exists, mq_unlink
from support.processes import OWNER, processes_within
from support.stage import SOURCE
from support.waiting import DEADLINE, Gate, wait_until

DATA = SOURCE.parent / "shared" / "data"
# The command that runs a Python handler. It starts faster without the site's packages.
PYTHON = [os.path.realpath(sys.executable), "-S"]


def refdata_text(value):
    """A Python value in libconfig's syntax."""
    if isinstance(value, dict):
        return "{ " + "".join(f"{k} = {refdata_text(v)}; " for k, v in value.items()) + "}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "(\n  " + ",\n  ".join(map(refdata_text, value)) + "\n)"
    return json.dumps(value, ensure_ascii=False)


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


class Site:
    """`path` is an empty folder at first. It is also every command's working directory."""

    def __init__(self, stage, name="site", owner=OWNER):
        self.stage = stage
        self.owner = owner
        self.home = Path(tempfile.mkdtemp(prefix="txnmon-test-")).resolve()
        self.path = self.home / name
        self._temporary = self.home / "tmp"
        self._reports = self.home / "reports"
        for folder in self.path, self._temporary, self._reports:
            folder.mkdir(parents=True)
        for folder in self.home, *self.home.rglob("*"):
            self._own(folder, 0o1777 if folder in (self._temporary, self._reports) else 0o755)
        self.environment = {
            "PATH": f"{stage.bin}:/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(self._temporary),
            "LANG": "C.UTF-8",
            "TZ": os.environ.get("TZ", "UTC"),
            "ASAN_OPTIONS": f"log_path={self._reports}/address",
            # Beside ASan, GCC's UBSan sends only its summary to the file, and the rest to stderr.
            "UBSAN_OPTIONS": f"log_path={self._reports}/undefined:print_summary=1",
            # GLib's own allocator hides leaks from the sanitizer.
            **({"G_SLICE": "always-malloc"} if stage.sanitizer_flags else {}),
        }
        self._gates = []
        self._spawned = []
        self._queues = set()

    # Files

    def _own(self, path, mode):
        os.chown(path, self.owner.uid, self.owner.gid)
        path.chmod(mode)
        return path

    def write(self, name, content, mode=0o644):
        """Writes text or bytes exactly as given, and returns the path."""
        path = self.path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self._own(path, mode)

    def read(self, name):
        """A file's text, which is empty if there is no such file."""
        try:
            return (self.path / name).read_text(errors="replace")
        except FileNotFoundError:
            return ""

    def log(self):
        return self.read("logs/txnmon.log")

    def configure(self, text="", **categories):
        """Writes refdata.cfg from text, or from values: configure(N37=[{"program": "P"}])."""
        settings = "".join(f"{k} = {refdata_text(v)};\n" for k, v in categories.items())
        self.write("refdata.cfg", textwrap.dedent(text) + "\n" + settings)

    def script(self, name, text):
        """Writes an executable: Python if the name ends in .py, else shell."""
        interpreter = " ".join(PYTHON) if name.endswith(".py") else "/bin/sh"
        return self.write(name, f"#!{interpreter}\n{textwrap.dedent(text)}\n", 0o755)

    def build_module(self, name, source, *flags):
        return self.build_client(name, source, "-shared", "-fPIC", *flags)

    def build_client(self, name, source, *flags):
        """Builds C text into the site's file `name`, and returns the path."""
        return self.write(name, self.stage.compile(source, *flags).read_bytes(), 0o755)

    def data(self, name):
        """Copies in a file of ../shared/data and returns its path, or skips the test."""
        if not (DATA / name).exists():
            pytest.skip(f"../shared/data/{name} is absent")
        return self.write(Path(name).name, (DATA / name).read_bytes())

    def gate(self, name="gate"):
        self._gates.append(Gate(self.path, name))
        return self._gates[-1]

    # Programs

    def _options(self, env, options):
        return {
            "cwd": self.path,
            "env": {**self.environment, **(env or {})},
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            **options,
        }

    def execute(self, *command, status=0, input="", user=None, env=None, **options):
        """
        Runs any program to its end, and checks its exit status unless `status` is None. `input` is
        text or bytes. Returns the CompletedProcess, with text in `stdout` and `stderr`.
        """
        if "stdin" not in options:
            options["input"] = input.encode() if isinstance(input, str) else input
        options = self._options(env, {"timeout": 2 * DEADLINE, **options})
        words = [word if isinstance(word, bytes) else str(word) for word in command]
        result = subprocess.run((user or self.owner).running(*words), check=False, **options)
        result.stdout = (result.stdout or b"").decode(errors="replace")
        result.stderr = (result.stderr or b"").decode(errors="replace")
        assert status in (None, result.returncode), (
            f"{str(words)[:300]} exited {result.returncode}, not {status}\n"
            f"{result.stdout[-2000:]}{result.stderr[-2000:]}"
        )
        return result

    def launch(self, *command, user=None, env=None, **options):
        """Starts any program with text pipes, and returns the Popen. It ends with the site."""
        options = self._options(env, {"stdin": subprocess.PIPE, "text": True, **options})
        words = (user or self.owner).running(*map(str, command))
        self._spawned.append(subprocess.Popen(words, **options))
        return self._spawned[-1]

    def run(self, *arguments, **options):
        """execute() for txnmon."""
        result = self.execute("txnmon", *arguments, **options)
        if result.returncode == 0 and arguments[:1] in [("start",), ("initiate",), ("reload",)]:
            self.status()  # to learn the names of the message queues
        return result

    def spawn(self, *arguments, **options):
        """launch() for txnmon."""
        return self.launch("txnmon", *arguments, **options)

    def text(self, *arguments, **options):
        return self.run(*arguments, **options).stdout

    def json(self, *arguments, **options):
        """The one object that a command prints with --json."""
        return json.loads(self.text(*arguments, "--json", **options))

    def json_lines(self, *arguments, **options):
        """The objects that a command prints with --json."""
        return json_lines(self.text(*arguments, "--json", **options))

    # The commands that most tests need

    def sample(self):
        self.run("init", "--sample")

    def start(self, *flags):
        self.run("start", *flags)

    def submit(self, type, key=None, *flags, status=0, user=None, **fields):
        """Submits one transaction, and returns its id."""
        words = [*(["--key", key] if key else []), *flags]
        words += [f"{name}={value}" for name, value in fields.items()]
        return int(self.text("submit", type, *words, status=status, user=user).split()[0])

    def stream(self, transactions, **options):
        """Submits many objects of `submit --stream`, and returns their ids."""
        lines = "".join(json.dumps(transaction) + "\n" for transaction in transactions)
        return list(map(int, self.text("submit", "--stream", input=lines, **options).split()))

    def show(self, id):
        return self.json("show", id)

    def list(self, *filters):
        return self.json_lines("list", *filters)

    def master(self, file):
        return {row["key"]: row["value"] for row in self.json_lines("dsppfm", file)}

    def balances(self):
        """Each item's balance in the sample's STOCK, with no zeros at the end of a fraction."""
        records = (row["fields"] for row in self.json_lines("dsppfm", "STOCK"))
        return {each["Item"]: f"{Decimal(each['Balance']).normalize():f}" for each in records}

    def status(self):
        status = self.json("status")
        self._queues.update(filter(None, (each.get("mq_name") for each in status["monitors"])))
        return status

    def monitor(self, name):
        (found,) = (each for each in self.status()["monitors"] if each["name"] == name)
        return found

    def wait_idle(self):
        self.run("wait", "--idle", "--timeout", DEADLINE)

    def wait_for_state(self, id, state):
        """Returns what `show` gives, once the transaction is in that state."""
        return wait_until(
            lambda: (shown := self.show(id))["state"] == state and shown, f"{id} to be {state}"
        )

    def wait_for_status(self, name, status):
        """Returns the monitor's part of `status`, once it has that status."""
        return wait_until(
            lambda: (found := self.monitor(name))["status"] == status and found,
            f"{name} to be {status}",
        )

    # The end

    def processes(self):
        """The command line, by id, of every process that came from this site."""
        return processes_within(self.home)

    def wipe(self):
        """Leaves what a new machine would have: an empty folder, and no message queue."""
        shutil.rmtree(self.path)
        self.path.mkdir()
        self._own(self.path, 0o755)
        for name in filter(mq_exists, self._queues):
            mq_unlink(name)

    def take_sanitizer_reports(self):
        """Returns and forgets them, for a test whose handler crashes on purpose."""
        reports = [path.read_text(errors="replace") for path in self._reports.iterdir()]
        for path in self._reports.iterdir():
            path.unlink()
        return reports

    def _stop(self):
        for gate in self._gates:
            gate.open()
        # A process that is only on its way out must not bring a `stop` to a folder that is no site.
        if (self.path / "store").exists() and self.processes():
            self.run("stop", "--immediate")

    def _end_spawned(self):
        for process in self._spawned:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                with suppress(BrokenPipeError):
                    pipe.close()

    def close(self):
        """Stops and removes the site. Returns a text for each thing that was left behind."""
        faults = []
        try:
            self._stop()
        except (AssertionError, OSError, subprocess.TimeoutExpired) as error:
            faults.append(f"the site did not stop: {error}")
        self._end_spawned()
        try:
            wait_until(lambda: not self.processes())
        except AssertionError:
            for pid, command in self.processes().items():
                faults.append(f"process {pid} was left: {command}")
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        for name in filter(mq_exists, self._queues):
            faults.append(f"message queue {name} was left")
            mq_unlink(name)
        faults += [f"{path} was left" for path in self._temporary.iterdir()]
        faults += self.take_sanitizer_reports()
        print(f"The end of the log of {self.path}:\n{self.log()[-3000:]}")
        shutil.rmtree(self.home, ignore_errors=True)
        return faults
