"""Holds a site against what its clients were told. It knows the product only by its commands."""

import json
import re
from collections import Counter
from itertools import pairwise, zip_longest

from crash.bank import COPROCESS_TYPE, HELD_TYPE
from crash.runs import read_runs

CAUSES = {"retry", "crashed", "timed_out", "deadlock", "cut_short"}


def none(promise, breaches):
    breaches = list(breaches)
    assert not breaches, f"{promise}: {len(breaches)} breaches, such as {str(breaches[:5])[:1000]}"


def differences(first, second):
    return ((a, b) for a, b in zip_longest(first, second) if a != b)


def check_accepted(testimony, stored):
    stored = [each for each in stored if each["key"] != "ECHO"]
    by_ref = {each["records"][0]["ref"]: each for each in stored}
    refs = Counter(each["records"][0]["ref"] for each in stored)
    none("none is accepted twice", (ref for ref, times in refs.items() if times > 1))
    none(
        "every acknowledged id exists, and is that transaction's",
        ((ref, id) for ref, id in testimony.acknowledged if by_ref.get(ref, {}).get("id") != id),
    )
    none(
        "each is stored as it was sent",
        (
            each["id"]
            for ref, each in by_ref.items()
            if testimony.sent.get(ref) != {name: each[name] for name in ("type", "key", "records")}
        ),
    )
    batches = [[by_ref[ref]["id"] for ref in refs if ref in by_ref] for refs in testimony.batches]
    none(
        "a batch is whole, with consecutive ids, or absent",
        (
            refs[0]
            for refs, ids in zip(testimony.batches, batches)
            if ids and ids != list(range(ids[0], ids[0] + len(refs)))
        ),
    )


def check_completed(testimony, stored):
    none("each is done", ((e["id"], e["state"]) for e in stored if e["state"] != "done"))
    seqs = {each["id"]: each["seq"] for each in stored}
    none(
        "a reported completion stands",
        ((id, seq) for id, seq in testimony.completed if seqs.get(id) != seq),
    )


def check_postings(site, stored):
    postings = {int(id): text.split() for id, text in site.master("POSTINGS").items()}
    none("only what is stored is posted", postings.keys() - {each["id"] for each in stored})
    none("each is posted once", (e["id"] for e in stored if len(postings.get(e["id"], [])) != 1))

    latest, overtaken = {}, []
    for each in stored:
        if postings[each["id"]] != [latest.get(each["key"], "0")]:
            overtaken.append((each["key"], each["id"], "after", *postings[each["id"]]))
        latest[each["key"]] = str(each["id"])
    none("each key keeps its order", overtaken)


def check_follow_ons(site, stored):
    echoes = Counter(each["parent"] for each in stored if each["key"] == "ECHO")
    posted = map(int, site.master("POSTINGS"))
    others = {each["id"] for each in stored if each["key"] != "ECHO"}
    owed = Counter(id for id in posted if id % 7 == 0 and id in others)
    none("each follow-on is submitted once", (echoes - owed) + (owed - echoes))


def check_money(site, stored):
    owed = Counter()
    for record in (record for each in stored for record in each["records"]):
        owed[record["from"]] -= int(record["amount"])
        owed[record["to"]] += int(record["amount"])
    found = {account: int(text) for account, text in site.master("ACCOUNTS").items()}
    none("the money adds up", (a for a in {*owed, *found} if owed[a] != found.get(a)))


def check_receipts(site, stored):
    filed = (each for each in stored if each["id"] % 3 == 0 and each["type"] != COPROCESS_TYPE)
    owed = [(int(each["records"][0]["amount"]), each["id"]) for each in filed]
    for file, expected in ("RECEIPTS", owed), ("BYAMOUNT", sorted(owed)):
        records = (row["fields"] for row in site.json_lines("dsppfm", file))
        found = ((int(each["Amount"]), int(each["Id"])) for each in records)
        none(f"{file} has each receipt", differences(expected, found))


def read_histories(site):
    """By id, for those that were not simply done. One export is far quicker than a `show` of each."""
    lines = (line for line in site.text("export").split("\n") if '"details":' in line)
    return {each["id"]: each["details"]["history"] for each in map(json.loads, lines)}


def check_runs(site, stored, runs):
    """Each run is an attempt of its own, and each further attempt has a cause. Counts the causes."""
    histories = read_histories(site)
    attempts = {each["id"]: each["attempts"] for each in stored}
    none("what is done has run, and nothing else", runs.keys() ^ attempts.keys())

    again = [(id, *pair) for id in runs for pair in pairwise(runs[id])]
    none(
        "only a power cut keeps a run from being counted",
        ((id, a, b) for id, a, b in again if a.boot == b.boot and a.attempt >= b.attempt),
    )
    none(
        "the last run is the last attempt",
        ((id, runs[id], attempts[id]) for id in runs if runs[id][-1].attempt != attempts[id]),
    )
    none("each further run is told that it is one", ((id, b) for id, _, b in again if not b.rerun))
    none(
        "only a power cut makes a first attempt a rerun",
        (id for id in runs for run in runs[id] if run.rerun and (run.attempt, run.boot) == (1, 0)),
    )
    none(
        "`rerun` stays as the last run saw it",
        (each["id"] for each in stored if each["rerun"] != runs[each["id"]][-1].rerun),
    )

    def events(id, kind):
        return [event for event in histories.get(id, []) if event["event"] == kind]

    causes = {id: [event["outcome"] for event in events(id, "attempt")[:-1]] for id in runs}
    none(
        "each further attempt has its cause in the history",
        (
            (id, attempts[id], causes[id])
            for id in runs
            if len(causes[id]) != attempts[id] - 1 or not CAUSES.issuperset(causes[id])
        ),
    )
    held = (each["id"] for each in stored if each["type"] == HELD_TYPE)
    none(
        "a held program is rerun only by an operator",
        (id for id in held if max(len(runs[id]), attempts[id]) > 1 + len(events(id, "retry"))),
    )
    counts = Counter(f"the outcome {cause}" for each in causes.values() for cause in each)
    return counts + Counter("a power cut" for _, a, b in again if a.attempt >= b.attempt)


def check_deaths(log, ended):
    """A process that fell by itself would otherwise pass for one more kill."""
    *earlier, last = map(int, re.findall(r"started as process (\d+)", log))
    none("no subsystem dies unless it is killed", set(earlier) - ended - {last})
    none("nothing crashes", re.findall(r".*(?:SIG(?:ABRT|SEGV|BUS|TRAP)|ending at once).*", log))


def drain(site):
    site.run("initiate", "--all")
    site.wait_idle()
    while site.json("retry", "--state", "in_doubt")["changed"]:
        site.wait_idle()


def check(site, testimony, killed):
    """Lets the site finish its work, checks it, and returns counts for a summary."""
    drain(site)
    check_deaths(site.log(), killed)
    return check_drained(site, testimony, read_runs(site))


def check_drained(site, testimony, runs):
    stored = site.list()
    check_accepted(testimony, stored)
    check_completed(testimony, stored)
    check_postings(site, stored)
    check_money(site, stored)
    check_follow_ons(site, stored)
    check_receipts(site, stored)
    reruns = check_runs(site, stored, runs)
    return {
        "transactions posted": len(stored),
        "of them acknowledged": len(set(testimony.acknowledged)),
        "of them attempted again": sum(each["attempts"] > 1 for each in stored),
        "of them follow-ons": sum(each["key"] == "ECHO" for each in stored),
        "batches": len({each["batch"] for each in stored} - {None}),
        **{f"reruns after {cause}": number for cause, number in sorted(reruns.items())},
    }
