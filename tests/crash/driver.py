"""Kills and pauses a site's processes. The seed fixes its choices, but not what they interrupt."""

import os
import random
import signal
import time
from collections import Counter, deque
from contextlib import suppress

from support.processes import all_pids, is_alive
from support.waiting import DEADLINE, wait_until

# Each role's process name, and its share of the blows.
ROLES = {
    "worker": ("txnmon-worker", 40),
    "coprocess": ("coprocess", 5),
    "monitor": ("txnmon-monitor", 15),
    "subsystem": ("txnmond", 10),
    "client": ("txnmon", 30),
}
ROLES_IN_LINE = 6
MEAN_GAP = 0.004
PAUSES = [0.002, 0.01, 0.05, 0.3]


class NoVictim(Exception):
    """The site no longer runs the processes that were to be killed."""


class Driver:
    def __init__(self, site, seed):
        self.tally = Counter()
        self.killed = set()
        self._folder = str(site.path)
        self._random = random.Random(seed)
        self._paused = []  # when to resume, and whom
        self._dying = deque(maxlen=20)  # the last few only, because ids come round again
        self._line = [self._draw() for _ in range(ROLES_IN_LINE)]

    def _name_of(self, pid):
        """None unless it is alive and this site's."""
        with suppress(OSError):
            if os.readlink(f"/proc/{pid}/cwd") == self._folder:
                with open(f"/proc/{pid}/comm") as file:
                    return file.read().strip()
        return None

    def _send(self, pid, number):
        """False if it has gone. The descriptor keeps the signal from a process that got its id."""
        with suppress(ProcessLookupError), open(os.pidfd_open(pid), "rb", 0) as process:
            if self._name_of(pid):
                signal.pidfd_send_signal(process.fileno(), number)
                return True
        return False

    def _draw(self):
        return self._random.choices(list(ROLES), [share for _, share in ROLES.values()])[0]

    def _strike(self, number, gives_up=None):
        """Signals a process of the first role in line that has one. The others keep their turn."""
        place = self._random.random()
        deadline = time.monotonic() + DEADLINE
        while True:
            names = {pid: self._name_of(pid) for pid in all_pids() if pid not in self._dying}
            for role in self._line:
                pids = [pid for pid, name in names.items() if name == ROLES[role][0]]
                if pids and self._send(pid := pids[int(place * len(pids))], number):
                    self._line.remove(role)
                    self._line.append(self._draw())
                    return role, pid
            if gives_up and gives_up():
                raise NoVictim
            assert time.monotonic() < deadline, f"none of {self._line} has run for {DEADLINE} s"
            self._rest(0.005)

    def _rest(self, seconds):
        time.sleep(seconds)
        self.resume(time.monotonic())

    def resume(self, due=float("inf")):
        for pause in [pause for pause in self._paused if pause[0] <= due]:
            self._paused.remove(pause)
            self._send(pause[1], signal.SIGCONT)

    def kill_one(self, gives_up=None):
        """Sometimes it first pauses a process, which stays so through the next few kills."""
        self._rest(self._random.expovariate(1 / MEAN_GAP))
        if self._random.random() < 0.2:
            _, pid = self._strike(signal.SIGSTOP, gives_up)
            self._paused.append((time.monotonic() + self._random.choice(PAUSES), pid))
            self.tally["pauses"] += 1
        role, pid = self._strike(signal.SIGKILL, gives_up)
        self.killed.add(pid)
        self._dying.append(pid)
        self.tally.update(["kills", f"kills of a {role}"])

    def pids(self, role=None):
        names = {pid: self._name_of(pid) for pid in all_pids()}
        return [pid for pid, name in names.items() if name and (not role or name == ROLES[role][0])]

    def pause(self, role=None):
        """Every process, or those of one role, until resume()."""
        stopped = set()
        while pids := set(self.pids(role)) - stopped:
            stopped |= pids
            self._paused += [(float("inf"), pid) for pid in pids if self._send(pid, signal.SIGSTOP)]

    def kill(self, role):
        self.killed.update(pid for pid in self.pids(role) if self._send(pid, signal.SIGKILL))

    def kill_all(self):
        """Returns when none is left. The subsystem goes first, so that it tidies nothing up."""
        struck = set()
        while pids := self.pids():
            pids.sort(key=lambda pid: self._name_of(pid) != ROLES["subsystem"][0])
            struck.update(pid for pid in pids if self._send(pid, signal.SIGKILL))
            time.sleep(0.001)
        # A process loses its name while another of its threads may still be writing.
        wait_until(lambda: not any(map(is_alive, struck)), "the last threads to end")
        self.killed |= struck
