"""A PostgreSQL server in a temporary folder, on a free port of loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from support.nats import free_port
from support.processes import OWNER, children_of, is_alive
from support.proxy import Proxy
from support.stage import UNPACKED
from support.waiting import DEADLINE, wait_until


def find_programs(folder):
    """Debian's, or those that tools/quickstart unpacks, copied to where the server's user may go."""
    root, pattern = Path("/"), "usr/lib/postgresql/*/bin/initdb"
    if not any(root.glob(pattern)):
        unpacked = UNPACKED / "postgresql"
        if not unpacked.exists():
            folder.rmdir()
            pytest.skip("PostgreSQL is absent")
        root = shutil.copytree(unpacked, folder / "programs", symlinks=True)
    return max(root.glob(pattern)).parent


class Postgres:
    def __init__(self, copies=None):
        """Given a running server, it is a replica, which follows that through the proxy `link`."""
        self.folder = Path(tempfile.mkdtemp(prefix="txnmon-postgres-"))
        self.programs = find_programs(self.folder)
        os.chown(self.folder, OWNER.uid, OWNER.gid)
        self._options = {"cwd": self.folder, "env": {"LANG": "C.UTF-8"}}
        self._numbers = count(1)
        self._server = None
        self.port = free_port()
        self.link = copies and Proxy(copies.port)
        if copies:
            source = f"host=127.0.0.1 port={self.link.port} user=admin"
            flags = "--no-sync", "--no-manifest", "--checkpoint=fast", "--write-recovery-conf"
            self.run("pg_basebackup", *flags, "--dbname", source, "--pgdata=data")
        else:
            self.run("initdb", "--no-sync", "--auth=trust", "--username=admin", "data")

    def run(self, program, *arguments, input="", check=True):
        result = subprocess.run(
            OWNER.running(self.programs / program, *arguments),
            input=input,
            capture_output=True,
            text=True,
            timeout=DEADLINE,
            check=False,
            **self._options,
        )
        assert not check or result.returncode == 0, result.stderr[-2000:]
        return result

    def address(self, name, user="admin"):
        return f"host=127.0.0.1 port={self.port} dbname={name} user={user}"

    def start(self):
        """A test kills processes, and not the machine, so the server need not sync."""
        settings = ["listen_addresses=127.0.0.1", f"port={self.port}", "unix_socket_directories="]
        settings += ["fsync=off", "shared_buffers=32MB", "dynamic_shared_memory_type=mmap"]
        settings += ["wal_retrieve_retry_interval=100ms", "wal_keep_size=256MB"]
        flags = [f"--{each}" for each in settings]
        with open(self.folder / "log", "a") as log:
            self._server = subprocess.Popen(
                OWNER.running(self.programs / "postgres", "-D", "data", *flags),
                stdout=log,
                stderr=log,
                **self._options,
            )
        wait_until(self._is_ready, "PostgreSQL to start")

    def _is_ready(self):
        assert self._server.poll() is None, (self.folder / "log").read_text()[-2000:]
        return not self.run("pg_isready", "-d", self.address("postgres"), check=False).returncode

    def kill(self):
        self._server.send_signal(signal.SIGSTOP)
        children = children_of(self._server.pid)
        for pid in *children, self._server.pid:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._server.wait()
        wait_until(lambda: not any(map(is_alive, children)), "PostgreSQL to end")

    def stop(self):
        """In good order, which tells each client."""
        self._server.send_signal(signal.SIGINT)
        self._server.wait(DEADLINE)

    def await_replica(self):
        """From now on each commit waits for the replica."""
        database = Database(self, "postgres")
        database.sql("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()")
        database.wait_for(1, "pg_stat_replication WHERE sync_state = 'sync'")

    def promote(self):
        assert Database(self, "postgres").sql("SELECT pg_promote()") == ["t"]

    def create_database(self, options=""):
        database = Database(self, f"erp{next(self._numbers)}")
        Database(self, "postgres").sql(f"CREATE DATABASE {database.name} {options}")
        return database

    def close(self):
        if self.link:
            self.link.close()
        if self._server:
            self._server.send_signal(signal.SIGQUIT)
            self._server.wait()
        shutil.rmtree(self.folder)


class Database:
    PSQL = ("--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1")

    def __init__(self, server, name):
        self.server = server
        self.name = name

    def address(self, user="admin"):
        return self.server.address(self.name, user)

    def sql(self, text, user="admin"):
        """Runs statements in one session, and returns the lines that they print."""
        result = self.server.run("psql", *self.PSQL, self.address(user), input=text)
        return result.stdout.splitlines()

    def refusal(self, text, user="admin"):
        result = self.server.run("psql", *self.PSQL, self.address(user), input=text, check=False)
        assert result.returncode != 0
        return result.stderr

    def session(self, site, user="admin"):
        """A psql that stays open until the site ends."""
        return site.launch(self.server.programs / "psql", *self.PSQL, self.address(user))

    def count(self, rows):
        return int(self.sql(f"SELECT count(*) FROM {rows}")[0])

    def wait_for(self, number, rows):
        wait_until(lambda: self.count(rows) == number, f"{number} of {rows}")
