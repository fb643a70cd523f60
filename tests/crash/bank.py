"""
The site that is crashed: a bank whose programs all post transfers between the same accounts.

A transaction's records have the fields `from`, `to` and `amount`. Its handler moves the money in
the master file ACCOUNTS, and writes its id under its key in LATEST. Under its id in POSTINGS it
appends the id that LATEST had before, so a second posting and a wrong order both leave a trace.
Now and then it does all that and asks for a retry. Every run is noted in the plain file `runs`, as
runs.py describes. The program that is held after a crash sometimes dies after that note.
Every seventh id also submits an echo: a follow-on transfer with the key ECHO, which has none itself.
For every third id, the module also writes a record of the typed file RECEIPTS.
"""

import signal
import subprocess
import threading
from pathlib import Path

from support.processes import processes_within
from support.site import PYTHON
from support.waiting import DEADLINE

HERE = Path(__file__).parent
HELD_TYPE = "PAY"
COPROCESS_TYPE = "BIL"
# The queue or transaction file of each type. A key's order holds within one of them.
QUEUES = {"TRF": "FAST", "FEE": "MIXED", HELD_TYPE: "MIXED", COPROCESS_TYPE: "BILLS"}
KILLED = -signal.SIGKILL
REFUSED, NOT_ALL_DONE, UNREACHABLE = 1, 4, 5
FILES = """
    layouts = ( { layout = "RECEIPT"; fields = (
      { name = "Id"; type = "zoned"; digits = 9; },
      { name = "Amount"; type = "packed"; digits = 5; } ); } );
    master_files = ( "ACCOUNTS", "LATEST", "POSTINGS",
      { file = "RECEIPTS"; layout = "RECEIPT"; key = ["Id"]; } );
    logical_files = ( { file = "BYAMOUNT"; over = "RECEIPTS"; key = ["Amount"]; } );
"""


class Bank:
    def __init__(self, site):
        self.site = site
        # No command begins while this is held.
        self.launching = threading.Lock()
        site.build_module("transfer.so", (HERE / "transfer.c").read_text())
        script = (HERE / "transfer.py").read_text()
        site.write("coprocess", f"#!{' '.join(PYTHON)}\n{script}", 0o755)

        patient = {"retries": 1000, "retry_delay": 0.001, "retry_max_delay": 0.01}

        def program(type, **settings):
            names = {"program": type, "transactions": [type], "queue": QUEUES[type]}
            return {**names, "module": "transfer.so", **patient, **settings}

        site.configure(
            FILES,
            N36=[
                {"monitor": "FASTMON", "queue": "FAST", "workers": 3},
                {"monitor": "MIXEDMON", "queue": "MIXED", "workers": 2},
            ],
            N37=[
                program("TRF", dedicated=True, timeout=0.2),  # a long pause outlasts it
                program("FEE"),
                program(HELD_TYPE, after_crash="hold", environment=["HELD=1"]),
            ],
            single_monitors=[
                {"monitor": "BILLMON", "file": "BILLS", "transaction": COPROCESS_TYPE}
                | {"coprocess": ["./coprocess"], **patient}
            ],
        )

    def run(self, *arguments, input="", also=()):
        """
        Runs a command that may be killed, or lose its subsystem. Returns whether it came to its
        end, with exit status 0 or one of `also`, and the whole lines that it printed.
        """
        with self.launching:
            process = self.site.spawn(*arguments)
        return self.finish(process, input, also)

    def finish(self, process, input, also, excuses=()):
        """The second half of run(). It may also be refused, in the words of one of `excuses`."""
        arguments = process.args[process.args.index("txnmon") + 1 :]
        try:
            output, errors = process.communicate(input, timeout=2 * DEADLINE)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"txnmon {arguments} hangs\n{self._describe()}") from None
        status, lines = process.returncode, output.split("\n")[:-1]
        if status == REFUSED and any(words in errors for words in excuses):
            return False, lines
        assert status in (0, KILLED, UNREACHABLE, *also) and "damaged" not in errors, (
            f"txnmon {str(arguments)[:200]} exited {status}: {errors}"
        )
        return status in (0, *also), lines

    def _describe(self):
        """What shows the cause of a hang, which its seed may not bring back."""
        pids = ",".join(map(str, processes_within(self.site.home)))
        commands = [
            ["ps", "-o", "pid,ppid,stat,etimes,wchan,cmd", "--width", "120", "-p", pids],
            ["txnmon", "status"],
            ["txnmon", "list", "--state", "running"],
            ["txnmon", "list", "--state", "waiting"],
            ["txnmon", "log", "--last", "60"],
        ]
        where = {"cwd": self.site.path, "env": self.site.environment}
        return "\n".join(
            subprocess.run(["timeout", "10", *each], capture_output=True, text=True, **where).stdout
            for each in commands
        )
