"""The fixtures of the system tests. tests/support/site.py says what a site can do."""

import os
import resource
import signal
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import pytest

from support.pair import Pair
from support.postgres import Postgres
from support.rig import HANDLER_KINDS, MONITOR_KINDS, Rig
from support.site import Site
from support.stage import BUILD, Stage

STOCK_QUEUE_BYTES = 819200


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Midnight changes a site's business date, which adds to its journal, log and export.
    os.environ["TZ"] = "WEST+6" if time.gmtime().tm_hour == 23 else "UTC"
    time.tzset()
    # Compiling the tests takes seconds, so what comes of it is kept, outside the source tree.
    sys.pycache_prefix = str(BUILD / "pycache")
    sys.dont_write_bytecode = False


@pytest.fixture(scope="session")
def stage():
    """The installed product. Whatever runs it has the stock limit on queues, and dumps no core."""
    resource.setrlimit(resource.RLIMIT_MSGQUEUE, (STOCK_QUEUE_BYTES, STOCK_QUEUE_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryDirectory(prefix="txnmon-stage-") as folder:
        yield Stage(Path(folder))


@pytest.fixture
def make_site(stage):
    """Makes sites. Each is stopped at the end, and fails the test if it leaves anything behind."""
    sites = []

    def make(*arguments, **options):
        sites.append(Site(stage, *arguments, **options))
        return sites[-1]

    yield make
    faults = [fault for site in sites for fault in site.close()]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture(params=["extension", "lines"])
def backend(request, stage):
    """Runs the test for both backends of a Python handler. It gives the program's `environment`."""
    if request.param == "lines":
        return ["TXNMON_EXTENSION="]
    stage.require("_worker.abi3.so")
    return []


@pytest.fixture(scope="session")
def shared_postgres():
    """A test that stops it starts it again."""
    server = Postgres()
    try:
        server.start()
        yield server
    finally:
        server.close()


@pytest.fixture
def make_pair(shared_postgres, make_site):
    """Makes pairs, each with a new database and not yet started. `prepare` sets up each site."""
    pairs = []

    def make(prepare=Site.sample, takeover_after=0):
        sites = make_site("first"), make_site("second")
        pairs.append(Pair(*sites, shared_postgres.create_database(), takeover_after))
        for site in sites:
            prepare(site)
            pairs[-1].replicate(site)
        return pairs[-1]

    yield make
    for pair in pairs:
        pair.close()


@pytest.fixture
def pair(make_pair):
    """The sample as a running primary, and a standby that takes over only when it is told to."""
    pair = make_pair()
    pair.start()
    return pair


@pytest.fixture
def multi(site):
    """A multi-transaction monitor with a dedicated module."""
    return Rig(site, "multi")


@pytest.fixture
def single(site):
    """A single-transaction monitor with a module."""
    return Rig(site, "single")


@pytest.fixture(params=MONITOR_KINDS)
def rig(site, request):
    """Runs the test for both kinds of monitor, with a module."""
    return Rig(site, request.param)


@pytest.fixture(params=list(product(MONITOR_KINDS, HANDLER_KINDS)), ids="-".join)
def any_rig(site, request):
    """Runs the test for both kinds of monitor, with every kind of handler."""
    return Rig(site, *request.param)
