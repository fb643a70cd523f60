"""
Reads what the bank's handlers noted of their own runs.

The file has `ID ATTEMPT RERUN PID TIME;` for each beginning and `cut;` for each power cut, in the
order in which they happened.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

RUNS = "runs"


@dataclass
class Run:
    attempt: int
    rerun: bool
    pid: int
    at: float
    boot: int  # how many power cuts came before it, or losses of a machine


def note_power_cut(site):
    """No process of the site may be running."""
    site.write(RUNS, site.read(RUNS) + "\ncut;\n")


def read_runs(site):
    """Returns the runs of each id, in order."""
    runs, boot = defaultdict(list), 0
    # A kill can tear a note, which then lacks its semicolon.
    for note in re.findall(r"^(.*);$", site.read(RUNS), re.MULTILINE):
        if note == "cut":
            boot += 1
        else:
            *numbers, at = note.split()
            id, attempt, rerun, pid = map(int, numbers)
            runs[id].append(Run(attempt, bool(rerun), pid, float(at), boot))
    return runs
