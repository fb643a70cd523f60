"""What befalls two sites and their database. The seed fixes the choices, but not the timing."""

import json
import math
import random
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from crash.bank import NOT_ALL_DONE, REFUSED, UNREACHABLE
from crash.driver import NoVictim
from support.waiting import wait_until

# The clients are busy as a fault begins, and otherwise leave the processors to other tests.
SLOWNESS = 15
BACKUP = "../seed"
LARGE = "txnmon_replication.entries WHERE size > 1e6 AND arrived_at > seconds() - 1"


def _status(machine):
    return json.loads(machine.site.run("status", "--json", status=None).stdout or "{}")


class Faults:
    """Each method in the two lists below is a fault. It may leave its damage to mend()."""

    def __init__(self, sites, witness, workload, seed):
        self.tally = Counter()
        self._sites = sites
        self._witness = witness
        self._workload = workload
        self._random = random.Random(seed)
        self._primary, self._standby = sites.machines

    def strike(self, fault):
        print(time.strftime("%T"), fault.__name__, "with the primary at", self._primary)
        self._workload.slowness = 1
        time.sleep(self._random.uniform(0.05, 0.25))
        fault(self)
        self.mend()
        self.tally[f"faults: {fault.__name__.replace('_', ' ')}"] += 1

    def _wait(self, condition, what):
        return wait_until(lambda: self._workload.raise_failure() or condition(), what)

    def _linger(self, least=0, most=1):
        """For a time between those multiples of `takeover_after`."""
        self._workload.slowness = SLOWNESS
        time.sleep(self._sites.takeover_after * self._random.uniform(least, most))

    def _chance(self, share=0.5):
        return self._random.random() < share

    # An operator's part

    def _seed(self, machine):
        machine.disconnect()
        flags, holder = [], self._sites.other(machine).site
        if self._chance(0.3) and holder.run("backup", BACKUP, status=None).returncode == 0:
            flags = ["--from", holder.path / BACKUP]
        started = machine.site.run("start", "--standby", *flags, status=None)
        shutil.rmtree(holder.path / BACKUP, ignore_errors=True)
        # On a busy machine the database may be too slow to answer. The operator then tries again.
        assert started.returncode in (0, NOT_ALL_DONE, UNREACHABLE), started.stderr
        self.tally[f"seedings from {'a backup' if flags else 'the database'}"] += not started.returncode

    def _look_after(self, machine):
        """Returns its role, if it is running and in touch with the database."""
        if not (machine.site.path / "store").exists():
            return self._seed(machine)
        machine.is_reachable = machine.is_attended = True
        status = _status(machine)
        if status.get("role") == "deposed":
            machine.stopped.add(status["pid"])
            return self._seed(machine)
        if status.get("subsystem") == "stopped":
            started = machine.site.run("start", status=None)
            assert started.returncode in (0, REFUSED, NOT_ALL_DONE, UNREACHABLE), started.stderr
            return None
        return status and not status["replication"]["fault"] and status["role"]

    def _is_whole(self):
        roles = {self._look_after(machine): machine for machine in self._sites.machines}
        if roles.keys() != {"primary", "standby"}:
            return False
        self._primary, self._standby = roles["primary"], roles["standby"]
        return True

    def mend(self):
        """Ends with a primary and a standby, whichever they are, and every client answered."""
        self._workload.slowness = SLOWNESS
        for machine in self._sites.machines:
            self._sites.proxy(machine).resume()
            machine.driver.resume()
        self._wait(self._is_whole, "a primary and a standby")
        self._workload.slowness = math.inf  # or a busy machine might never work off the backlog
        self._workload.await_progress()
        self._wait(self._is_whole, "a primary and a standby")

    def end_takeovers(self):
        """A busy machine could let a lease run out during the checks. Returns the primary."""
        self._sites.lengthen_lease()
        wait_until(self._is_whole, "a primary and a standby")
        return self._primary

    # Those that lead to a takeover

    def _is_taken(self):
        return json.loads(self._standby.site.read("role"))["role"] == "primary"

    def _await_takeover(self):
        """The old primary keeps what clients had sent it by then. The new one takes more."""
        self._workload.slowness = SLOWNESS
        self._wait(self._is_taken, "a takeover")
        was_reachable = self._primary.is_reachable
        self._primary.disconnect()
        self._workload.bystander.submit_one(insists=True)
        self._primary.is_reachable = was_reachable

    def _cut_power(self, machine):
        machine.kill()
        machine.disk.cut()
        self._witness.note_power_cut(machine)

    def _crash(self, machine):
        if self._chance():
            self._cut_power(machine)
        else:
            machine.kill()

    def kill_primary(self):
        """Clients may go on using it, each by way of a subsystem on demand."""
        self._primary.is_attended = False
        self._primary.kill()
        self._primary.is_reachable = self._chance()
        self._await_takeover()

    def kill_subsystem(self):
        self._primary.disconnect()
        self._wait(lambda: self._primary.driver.kill("subsystem") or self._is_taken(), "a takeover")
        self._await_takeover()

    def delete_primary(self):
        self._primary.kill()
        self._primary.replace()
        self._await_takeover()

    def cut_power_of_primary(self):
        self._cut_power(self._primary)
        self._await_takeover()

    def pause_subsystem(self):
        self._primary.driver.pause("subsystem")
        self._await_takeover()
        self._wait(lambda: not self._primary.driver.pids("worker"), "its workers to be ended")

    def pause_primary(self):
        self._primary.driver.pause()
        self._await_takeover()

    def cut_off_primary(self):
        self._sites.proxy(self._primary).cut()
        self._await_takeover()

    def freeze_connections_of_primary(self):
        """What it sent before the takeover arrives after it."""
        self._sites.proxy(self._primary).freeze()
        self._await_takeover()

    def lose_answers_to_primary(self):
        self._lose_answers(self._primary)
        self._await_takeover()

    def _lose_answers(self, machine):
        self._sites.proxy(machine).hold_answers()
        time.sleep(self._random.uniform(0.02, 0.2))
        self._sites.proxy(machine).cut()

    def kill_primary_in_a_large_commit(self):
        with ThreadPoolExecutor(1) as thread:
            flood = thread.submit(self._workload.flood)
            self._wait(lambda: flood.done() or self._sites.database.count(LARGE), "a large entry")
            self._crash(self._primary)
            flood.result()
        self._await_takeover()

    def kill_standby_as_it_takes_over(self):
        self._primary.kill()
        self._linger(0.7, 1.3)
        self._crash(self._standby)
        self._standby.is_reachable = True
        with self._witness.request():
            self._take_over()
        self._await_takeover()

    def _take_over(self):
        """False if a busy machine kept it silent for so long that the other site took over again."""
        result = self._standby.site.run("takeover", status=None)
        if result.returncode == REFUSED and "is deposed" in result.stderr:
            return False
        assert result.returncode in (0, NOT_ALL_DONE), result.stderr
        return True

    def hand_over(self):
        with self._witness.handover():
            if self._take_over():
                self._await_takeover()
            self.mend()

    def kill_primary_as_it_hands_over(self):
        with self._witness.request():
            asking = self._standby.site.spawn("takeover")
            self._linger(0, 0.4)
            self._primary.kill()
            self._await_takeover()
            self._standby.bank.finish(asking, "", [NOT_ALL_DONE])

    # Those that need not

    def restart_primary(self):
        self._crash(self._primary)

    def kill_processes_of_primary(self):
        """A restart that is slow lets the standby take over, and then none is left to kill."""
        with suppress(NoVictim):
            for _ in range(10):
                self._primary.driver.kill_one(gives_up=self._is_taken)

    def interrupt_primary(self):
        """For so short a time that it may keep its lease."""
        self._lose_answers(self._primary)
        self._linger(0, 0.6)

    def kill_standby(self):
        self._standby.kill()
        self._linger()

    def cut_power_of_standby(self):
        self._cut_power(self._standby)

    def pause_standby(self):
        self._standby.driver.pause()
        self._linger(1, 2)

    def cut_off_standby(self):
        proxy = self._sites.proxy(self._standby)
        self._random.choice([proxy.cut, proxy.freeze, proxy.hold_answers])()
        self._linger(1, 2)

    def kill_database(self):
        server = self._sites.database.server
        server.kill()
        with self._witness.outage():
            self._linger(1.2, 2)
        server.start()

    def restart_database(self):
        server = self._sites.database.server
        server.stop()
        with self._witness.outage():
            self._linger(0, 1)
        server.start()

    def _cancel_waits(self):
        """Each such commit then reports success, though the replica lacks it."""
        waiting = "pg_stat_activity WHERE wait_event = 'SyncRep'"
        cancel = f"SELECT pg_cancel_backend(pid) FROM {waiting}; SELECT pg_sleep(0.02);"
        cancelled = self._sites.database.sql(cancel * 10).count("t")
        self.tally["cancelled waits for the replica"] += cancelled

    def promote_replica(self):
        """The last commits never reach it. The primary may be lost too, with its copy of them."""
        self._sites.replica.link.freeze()
        self._cancel_waits()
        self._sites.database.server.kill()
        with self._witness.outage():
            if self._chance():
                self._primary.kill()
                self._primary.replace()
            self._linger(0.5, 1.5)
        self._sites.promote_replica()
        if not self._primary.is_reachable:
            self._await_takeover()

    def stall_replica(self):
        if self._sites.replica:
            self._sites.replica.link.freeze()
            self._cancel_waits()
            self._linger(1, 2)
            self._sites.replica.link.resume()


# A short run has the first few of each list.
TAKEOVERS = [
    Faults.delete_primary,
    Faults.pause_subsystem,
    Faults.hand_over,
    Faults.freeze_connections_of_primary,
    Faults.cut_power_of_primary,
    Faults.pause_primary,
    Faults.kill_primary,
    Faults.kill_subsystem,
    Faults.cut_off_primary,
    Faults.lose_answers_to_primary,
    Faults.kill_standby_as_it_takes_over,
    Faults.kill_primary_as_it_hands_over,
    Faults.kill_primary_in_a_large_commit,
]
OTHERS = [
    Faults.promote_replica,
    Faults.kill_database,
    Faults.interrupt_primary,
    Faults.restart_primary,
    Faults.stall_replica,
    Faults.restart_database,
    Faults.kill_processes_of_primary,
    Faults.kill_standby,
    Faults.cut_power_of_standby,
    Faults.pause_standby,
    Faults.cut_off_standby,
]
