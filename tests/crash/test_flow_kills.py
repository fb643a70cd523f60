"""No step or undo of a flow runs twice or is lost, while every kind of process is killed and paused."""

import json
import threading
from collections import defaultdict

from crash.driver import Driver

KILLS_FOR_EACH = 3  # this run is a share of the main one
FLOWS_IN_A_STREAM = 5
GRAPH = {"a": [], "b": ["a"], "c": ["a"], "d": ["b", "c"]}

# It counts its postings, and its output says which outputs it was given. Of every three flows, one
# is rejected at c, which runs beside b, and one at d.
HANDLER = """
    import json, sys
    def send(**line):
        print(json.dumps(line), flush=True)
    for line in sys.stdin:
        txn = json.loads(line)
        key = f"{txn['flow']}/{txn['step']}/{txn['type'][0]}"
        is_rejected = txn["type"][0] == "T" and txn["step"] == "-cd"[int(txn["key"]) % 3]
        send(read="POSTED", key=key)
        send(write="POSTED", key=key, value=int(json.loads(input())["value"] or 0) + 1)
        outputs = {txn["step"]: "".join(sorted(txn["records"][0]))}
        send(outcome="rejected" if is_rejected else "done", outputs=outputs)
"""


def configure(site):
    site.script("step.py", HANDLER).rename(site.path / "coprocess")  # the name of its role
    program = {"coprocess": ["./coprocess"], "dedicated": True, "retries": 10000, "retry_delay": 0}
    steps = [
        {"step": name, "transaction": f"T{n % 2}", "after": after, "outputs": [name]}
        | {"undo": f"U{n // 2}"}
        for n, (name, after) in enumerate(GRAPH.items())
    ]
    site.configure(
        N36=[{"monitor": f"M{n}", "queue": f"Q{n}", "workers": 2} for n in range(2)],
        N37=[
            {"program": f"P{n}", "transactions": [f"T{n}", f"U{n}"], "queue": f"Q{n}", **program}
            for n in range(2)
        ],
        flows=[{"flow": "DIAMOND", "steps": steps}],
    )


def feed(site, acknowledged, over):
    """Keeps the site up and busy. A stream that was cut short is sent again, with its tokens."""
    while not over.is_set():
        tokens = [str(len(acknowledged) + n) for n in range(FLOWS_IN_A_STREAM)]
        lines = "".join(json.dumps({"type": "DIAMOND", "key": t, "token": t}) + "\n" for t in tokens)
        site.execute("txnmon", "initiate", "--all", status=None)
        answer = site.execute("txnmon", "submit", "--stream", input=lines, status=None)
        acknowledged += map(int, answer.stdout.split())


def check_flow(flow, parts):
    """Returns the keys that its steps and undos must have posted."""
    steps = {each["step"]: each for each in parts if each["type"][0] == "T"}
    undos = [each for each in parts if each["type"][0] == "U"]
    assert len(steps) + len(undos) == len(parts)
    done = [name for name in steps if steps[name]["state"] == "done"]
    rejected_at = "-cd"[int(flow["key"]) % 3]
    if rejected_at == "-":
        assert (flow["state"], done, undos) == ("done", list(GRAPH), [])
        assert flow["outputs"]["d"] == "abc"
    else:
        assert flow["state"] == steps[rejected_at]["state"] == "rejected"
        assert max(steps) == rejected_at
        assert [e["step"] for e in undos] == sorted(done, key=lambda name: -steps[name]["seq"])
    return [f"{flow['id']}/{e['step']}/{e['type'][0]}" for e in [*map(steps.get, done), *undos]]


def test_each_step_and_undo_is_posted_once_through_kills(site, seed, kills, request):
    configure(site)
    site.start()
    driver, acknowledged, over = Driver(site, seed), [], threading.Event()
    feeder = threading.Thread(target=feed, args=(site, acknowledged, over))
    feeder.start()
    try:
        while driver.tally["kills"] < kills // KILLS_FOR_EACH or not (
            acknowledged and driver.tally["kills of a subsystem"]
        ):
            driver.kill_one()
    finally:
        over.set()
        driver.resume()
        feeder.join()
    driver.kill_all()
    site.run("initiate", "--all")
    site.wait_idle()

    work = site.list()
    flows = {each["id"]: each for each in work if not each["flow"]}
    assert set(acknowledged) <= set(flows)
    parts = defaultdict(list)
    for each in work:
        parts[each["flow"]].append(each)
    expected = [key for id, flow in flows.items() for key in check_flow(flow, parts[id])]
    assert site.master("POSTED") == dict.fromkeys(expected, "1")
    site.run("verify")
    request.node.user_properties += [("steps of flows", len(expected))]
