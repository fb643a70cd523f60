"""The bank at two sites, with its database and that database's synchronous replica."""

import random
import time
from dataclasses import dataclass

from crash.bank import Bank
from crash.checker import check_deaths
from crash.disk import Disk
from crash.driver import Driver
from crash.runs import RUNS
from support.pair import Pair
from support.postgres import Database
from support.proxy import Proxy
from support.waiting import wait_until

# What a site says when it is not the primary, is out of step, or is a standby that lags.
EXCUSES = ("is a standby", "is deposed", "the database", "its database", "is no transaction")


class Machine:
    """One site, and what can happen to the whole of it."""

    def __init__(self, site, seed):
        self.site = site
        self.bank = Bank(site)
        self.driver = Driver(site, seed)
        self.disk = Disk(site, seed)
        self.is_reachable = True  # by clients
        self.is_attended = True  # by the operator, who would start it again
        self.stopped = set()  # the subsystems that were replaced in good order
        site.environment["ASAN_OPTIONS"] += ":detect_leaks=0"
        # The handlers' notes outlast the folder.
        (site.path / RUNS).symlink_to(site.write(f"../{RUNS}", ""))

    def __repr__(self):
        return self.site.path.name

    def disconnect(self):
        with self.bank.launching:
            self.is_reachable = False

    def kill(self):
        self.disconnect()
        self.driver.kill_all()

    def check_deaths(self):
        check_deaths(self.site.log(), self.driver.killed | self.stopped)

    def replace(self):
        """Deletes its whole folder, and installs the programs and reference data in a new one."""
        site = self.site
        self.check_deaths()
        names = "refdata.cfg", "transfer.so", "coprocess", "shim.so"
        files = {name: (site.path / name).read_bytes() for name in names}
        site.wipe()
        self.disk.erase()
        for name, content in files.items():
            site.write(name, content, 0o755)
        (site.path / RUNS).symlink_to(site.home / RUNS)


@dataclass
class Answer:
    """A `submit` that printed ids."""

    machine: Machine
    ids: list
    has_token: bool
    ended_at: float


class TwoSites:
    """To the workload it is one Bank. Its clients look for the primary, as real ones would."""

    def __init__(self, sites, server, replica, takeover_after, seed):
        self.machines = [Machine(site, seed) for site in sites]
        self.replica = replica  # None once it is promoted
        self.takeover_after = takeover_after
        self.answers = []
        self._random = random.Random(seed)
        self._favourite = self.machines[0]
        self._pair = Pair(*sites, Database(server, "postgres"), takeover_after)
        self._spare_proxies = {site: Proxy(replica.port) for site in sites}
        self._addresses = {}
        self._is_abandoned = False
        for site in sites:
            ports = f"{self._pair.proxies[site].port},{self._spare_proxies[site].port}"
            address = f"host=127.0.0.1,127.0.0.1 port={ports} dbname=postgres user=admin"
            self._addresses[site] = f"{address} application_name={site.path.name}"
            self._pair.replicate(site, database=self._addresses[site])

    @property
    def database(self):
        return self._pair.database

    def proxy(self, machine):
        return self._pair.proxies[machine.site]

    def other(self, machine):
        return self.machines[machine is self.machines[0]]

    def named(self, holder_name):
        (found,) = (each for each in self.machines if holder_name.endswith(str(each.site.path)))
        return found

    def _spawn(self, arguments):
        assert not self._is_abandoned, "the test has failed already"
        machine = self._favourite
        if not machine.is_reachable or self._random.random() < 0.1:
            machine = self.other(machine)
        with machine.bank.launching:
            if machine.is_reachable and (machine.is_attended or arguments[0] != "initiate"):
                return machine, machine.site.spawn(*arguments)
        return None

    def run(self, *arguments, input="", also=()):
        machine, process = wait_until(lambda: self._spawn(arguments), "a site to be reachable")
        ended, lines = machine.bank.finish(process, input, also, EXCUSES)
        if arguments[0] == "submit" and lines:
            ids = [int(word) for line in lines for word in line.split()]
            has_token = "--token" in arguments or '"token"' in input
            self.answers.append(Answer(machine, ids, has_token, time.time()))
        if not ended:
            self._favourite = self.other(machine)
            time.sleep(0.1)
        elif arguments[0] == "submit":
            self._favourite = machine
        return ended, lines

    def lengthen_lease(self):
        for site, address in self._addresses.items():
            self._pair.replicate(site, database=address, takeover_after=0)
            site.run("reload")

    def abandon(self):
        """After a failure, no client is to wait for a site."""
        self._is_abandoned = True
        for machine in self.machines:
            machine.kill()
            print(f"The log of {machine}:\n{machine.site.log()[-10000:]}")

    def promote_replica(self):
        """The database's first server is dead."""
        for proxy in self._pair.proxies.values():
            proxy.close()
        self.replica.link.cut()
        self.replica.promote()
        self._pair.proxies = self._spare_proxies
        self._pair.database, self.replica = Database(self.replica, "postgres"), None

    def close(self):
        for machine in self.machines:
            machine.driver.resume()
        self._pair.close()
        for proxy in self._spare_proxies.values():
            proxy.close()
