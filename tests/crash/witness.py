"""
Holds two sites against what their database saw, and when.

The test adds to the database's tables, so that it notes the time of each entry and each change of
primary. Handlers and clients note their times by the same clock. A *term* is the time for which one
site is the primary.
"""

import time
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

from crash.checker import none, read_histories
from crash.runs import read_runs

NOTES = """
    SET search_path = txnmon_replication;
    CREATE FUNCTION public.seconds() RETURNS float8
        RETURN extract(epoch FROM clock_timestamp());
    ALTER TABLE entries ADD arrived_at float8 DEFAULT public.seconds();
    ALTER TABLE streams ADD beaten_at float8 DEFAULT 0;
    CREATE TABLE public.terms AS
        SELECT 0::float8 AS began_at, 0::float8 AS silent_since, holder_name FROM streams;
    CREATE FUNCTION public.note_beat() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        NEW.beaten_at = public.seconds();
        IF NEW.holder <> OLD.holder THEN
            INSERT INTO public.terms VALUES (NEW.beaten_at, OLD.beaten_at, NEW.holder_name);
        END IF;
        RETURN NEW;
    END $$;
    CREATE TRIGGER note_beat BEFORE UPDATE ON streams FOR EACH ROW
        WHEN (NEW.beat <> OLD.beat OR NEW.holder <> OLD.holder) EXECUTE FUNCTION public.note_beat();

    -- A sequence also counts a write that fails later, on the new primary's entry.
    CREATE SEQUENCE public.stale_writes;
    CREATE FUNCTION public.note_writer() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        PERFORM nextval('public.stale_writes') FROM txnmon_replication.streams
            WHERE holder_name NOT LIKE '%/' || current_setting('application_name');
        RETURN NEW;
    END $$;
    CREATE TRIGGER note_writer BEFORE INSERT ON entries FOR EACH ROW
        EXECUTE FUNCTION public.note_writer();
    CREATE TRIGGER note_writer BEFORE UPDATE ON streams FOR EACH ROW
        WHEN (NEW.beat <> OLD.beat AND NEW.holder = OLD.holder)
        EXECUTE FUNCTION public.note_writer();
"""
ARRIVALS = """
    SELECT arrived_at, encode(ending, 'hex') FROM txnmon_replication.entries
    WHERE is_whole ORDER BY block
"""
# Its place among the numbers of txnlib/store/journal/position.h.
LAST_ID = 7
LEASE_LOST = "ending all its work at once"


@dataclass
class Term:
    began_at: float
    silent_since: float  # the last beat before it
    machine: object


def _numbers(data):
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield number
            number = shift = 0


def _is_within(spans, *times):
    return any(all(start <= each <= end for each in times) for start, end in spans)


class Witness:
    """The database must have its stream by now."""

    def __init__(self, sites):
        self._sites = sites
        self._power_cuts = []  # the time and the machine
        self._outages = []  # these three have starts and ends
        self._requests = []
        self._handovers = []
        sites.database.sql(NOTES)

    def note_power_cut(self, machine):
        self._power_cuts.append((time.time(), machine))

    @contextmanager
    def outage(self):
        """The database is away all through the block, and has yet to come back at its end."""
        start = time.time()
        yield
        self._outages.append((start, time.time()))

    @contextmanager
    def request(self):
        """The operator asks for a takeover within the block."""
        start = time.time()
        yield
        self._requests.append((start, time.time()))

    def _count_lost_leases(self):
        return sum(machine.site.log().count(LEASE_LOST) for machine in self._sites.machines)

    @contextmanager
    def handover(self):
        """Nothing else happens within the block, unless a busy machine lets a lease run out."""
        start, lost = time.time(), self._count_lost_leases()
        with self.request():
            yield
        if self._count_lost_leases() == lost:
            self._handovers.append((start, time.time()))

    def read(self):
        """For when the work is finished. The methods below need it."""
        rows = self._sites.database.sql("SELECT * FROM public.terms ORDER BY began_at")
        self._terms = [
            Term(float(began_at), float(silent_since), self._sites.named(name))
            for began_at, silent_since, name in (row.split("|") for row in rows)
        ]
        rows = [row.split("|") for row in self._sites.database.sql(ARRIVALS)]
        self._arrivals = [float(at) for at, _ in rows]
        self._last_ids = [list(_numbers(bytes.fromhex(ending)))[LAST_ID] for _, ending in rows]

    def _arrival(self, id):
        place = bisect_left(self._last_ids, id)
        return self._arrivals[place] if place < len(self._arrivals) else float("inf")

    def _term_at(self, at):
        return bisect_right(self._terms, at, key=lambda term: term.began_at) - 1

    def _primary_at(self, at):
        return self._terms[self._term_at(at)].machine

    def check_answers(self):
        ids = [(answer, id) for answer in self._sites.answers for id in answer.ids]
        none(
            "nothing is acknowledged before the database has it",
            (id for answer, id in ids if self._arrival(id) > answer.ended_at),
        )
        none(
            "only the primary acknowledges new work",
            (
                (id, answer.machine)
                for answer, id in ids
                if not answer.has_token and self._primary_at(self._arrival(id)) != answer.machine
            ),
        )

    def check_takeovers(self):
        """Returns counts for a summary."""
        stale = self._sites.database.count("public.stale_writes WHERE is_called")
        assert not stale, "the database let a site append or beat after its term"
        patience = self._sites.takeover_after
        terms = [new for old, new in pairwise(self._terms) if new.machine != old.machine]
        unasked = [term for term in terms if not _is_within(self._requests, term.began_at)]
        none(
            "no standby takes over before `takeover_after`",
            (term for term in unasked if term.began_at - term.silent_since < patience),
        )
        none(
            "the time for which the database is away does not count",
            (
                term
                for term in unasked
                for start, end in self._outages
                if start < term.began_at < end + patience and term.silent_since > start - patience
            ),
        )
        return {"takeovers": len(terms), "of them handovers": len(self._handovers)}

    def _losses(self):
        """The times from which the primary cannot know what had begun."""
        losses = [at for at, machine in self._power_cuts if machine == self._primary_at(at)]
        began = (term.began_at for term in self._terms[1:])
        return sorted(losses + [at for at in began if not _is_within(self._handovers, at)])

    def merge_runs(self):
        """
        The runs of each id at both sites. A worker can be paused between its look at the lease and
        its handler, so it may begin one run after its site's term. That run counts as within it.
        """
        merged, late, losses = defaultdict(list), Counter(), self._losses()
        for machine in self._sites.machines:
            for id, runs in read_runs(machine.site).items():
                for run in runs:
                    assert self._arrival(id) <= run.at, f"a handler saw {id} before the database"
                    late[machine, run.pid] += self._primary_at(run.at) != machine
                    while self._primary_at(run.at) != machine:
                        assert self._term_at(run.at) > 0, f"the standby ran {id}"
                        run.at = self._terms[self._term_at(run.at)].began_at - 1e-6
                    run.boot = bisect_right(losses, run.at)
                    merged[id].append(run)
        none("only the primary runs handlers", (each for each in late.items() if each[1] > 1))
        return {id: sorted(runs, key=lambda run: run.at) for id, runs in merged.items()}

    def check_handovers(self, site, runs):
        histories = read_histories(site)

        def was_cut_short(id, run):
            attempts = [each for each in histories.get(id, []) if each["event"] == "attempt"]
            return "cut_short" in (each["outcome"] for each in attempts[run.attempt - 1 :][:1])

        none(
            "a handover cuts nothing short",
            (
                (id, a, b)
                for id in runs
                for a, b in pairwise(runs[id])
                if _is_within(self._handovers, a.at, b.at) and was_cut_short(id, a)
            ),
        )
        none(
            "a handover makes nothing a rerun",
            (
                id
                for id, (first, *_) in runs.items()
                if _is_within(self._handovers, self._arrival(id), first.at)
                and (first.attempt, first.rerun) == (1, True)
            ),
        )
