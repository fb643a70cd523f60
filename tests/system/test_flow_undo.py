"""Flows that pass steps over, and that undo what they did."""

import pytest

from support.waiting import wait_until

# A transaction does as the field DO_<step> says, or an undo as UNDO_<step>. Its type's last letter
# chooses its monitor. Each output has the value of the field GIVE.
HANDLER = """
    import json, os, sys, time
    for line in sys.stdin:
        txn = json.loads(line)
        record = txn["records"][0]
        verb = "UNDO" if txn["type"].startswith("UN") else "DO"
        action = record.get(f"{verb}_{txn['step']}", "done")
        if ":" in action:
            gate, action = action.split(":")
            while not os.path.exists(gate):
                time.sleep(0.01)
        if action == "crash" and not txn["rerun"]:
            os._exit(1)
        action = action.replace("crash", "done")
        outputs = dict.fromkeys(["answer", "why"], record.get("GIVE", "given"))
        print(json.dumps({"outcome": action, "message": "no", "outputs": outputs}), flush=True)
"""


def step(name, monitor, after=(), undo=True, **more):
    undoing = {"undo": f"UN{monitor}"} if undo else {}
    return {"step": name, "transaction": f"DO{monitor}", "after": list(after), **undoing, **more}


CHAIN = [
    step("a", "A", outputs=["answer"]),
    step("never", "A", ["a"], when={"wanted": "Y"}),
    step("b", "B", ["never"]),
    step("c", "C", ["b"], outputs=["why"]),
    step("d", "A", ["c"]),
]
SIDE_BY_SIDE = [step("a", "A"), step("b", "B"), step("c", "C"), step("behind", "C")]


def configure(site, flows, **settings):
    site.script("step.py", HANDLER)
    program = {"coprocess": ["./step.py"], "dedicated": True, **settings}
    site.configure(
        N36=[{"monitor": f"M{m}", "queue": f"Q{m}"} for m in "ABC"],
        N37=[
            {"program": m, "transactions": [f"DO{m}", f"UN{m}"], "queue": f"Q{m}", **program}
            for m in "ABC"
        ],
        **({"flows": [{"flow": k, "steps": v} for k, v in flows.items()]} if flows else {}),
    )


@pytest.fixture
def shop(site):
    configure(site, {"CHAIN": CHAIN, "SIDES": SIDE_BY_SIDE}, after_crash="hold")
    site.start()
    return site


def states(site, flow):
    return [each["state"] for each in site.show(flow)["steps"]]


def undos(site, flow):
    found = [e for e in site.list() if e["flow"] == flow and e["type"].startswith("UN")]
    return [(each["step"], each["state"]) for each in found]


def undo_id(site, flow, name):
    return next(e["undo"]["id"] for e in site.show(flow)["steps"] if e["step"] == name)


def ending(site, flow):
    site.run("wait", flow, status=None)
    shown = site.show(flow)
    return shown["state"], shown["message"]


def test_check_refuses_what_could_not_work_and_allows_branches_that_exclude_each_other(site):
    gives = step("gives", "A", outputs=["answer"])
    yes, no = (step(v, "B", ["gives"], when={"answer": v}, outputs=["why"]) for v in "YN")
    flows = {
        "UNKNOWN": [step("a", "A") | {"undo": "UNAA"}],
        "LOOP": [step("a", "A") | {"undo": "LOOP"}],
        "RACE": [gives, step("b", "B", when={"ANSWER": "Y"})],
        "SHAPE": [step("a", "A", when="Y"), step("b", "A", when={"x": ["Y", "N"]})],
        "OVERLAP": [gives, yes, no | {"when": {"other": "N"}}],
    }
    configure(site, flows)
    said = site.run("check", status=2).stderr
    assert 'no program handles type "UNAA" (did you mean "UNA"?)' in said
    assert 'no program handles type "LOOP"' in said
    assert 'step b tests "ANSWER", which step gives may not have given yet' in said
    assert '"when" must be a group' in said and '"x" in "when" must be one value' in said
    assert "steps Y and N both declare" in said
    configure(site, {"BRANCHES": [gives, yes, no]})
    site.run("check")


def test_a_step_runs_only_if_the_data_object_has_its_values(site):
    tests = {
        "text": {"ANSWER": "10.0"},
        "number": {"answer": 10},
        "both": {"answer": 10, "rush": True},
        "absent": {"rush": ""},
    }
    steps = [step("first", "A", outputs=["Answer"])]
    steps += [step(name, "A", ["first"], when=when) for name, when in tests.items()]
    configure(site, {"F": [*steps, step("last", "A", tests)], "NONE": [CHAIN[1] | {"after": []}]})
    site.start()
    for fields, expected in [
        ({"GIVE": "10.0", "answer": "overruled"}, "text number absent"),
        ({"GIVE": "+010", "Rush": "y"}, "number both"),
        ({"GIVE": "100", "Rush": "true"}, ""),
        ({"GIVE": "10x", "Rush": ""}, "absent"),
        ({"GIVE": "-10", "Rush": "N"}, ""),
    ]:
        flow = site.submit("F", "k", "--wait", **fields)
        ran = [each["step"] for each in site.list() if each["flow"] == flow]
        assert ran == ["first", *expected.split(), "last"]
    assert site.show(flow)["message"] == "2 steps done, 4 passed over"
    assert "passed over  after first  when answer = 10, rush = true" in site.text("show", flow)
    assert ending(site, site.submit("NONE", "k")) == ("done", "0 steps done, 1 passed over")


def test_a_rejection_undoes_the_done_steps_last_first_with_the_data_object(shop):
    flow = shop.submit("CHAIN", "k", "--wait", status=4, DO_c="rejected")
    assert ending(shop, flow) == ("rejected", "step c was rejected: no; 2 steps undone")
    assert states(shop, flow) == ["done", "passed_over", "done", "rejected", None]
    assert undos(shop, flow) == [("b", "done"), ("a", "done")]
    data = {"DO_c": "rejected", "answer": "given", "why": "given"}
    last = shop.show(undo_id(shop, flow, "a"))
    assert (last["records"], last["key"], shop.show(flow)["outputs"]) == ([data], "k", data)
    assert shop.text("show", flow).count("(undo)") == 2
    shop.run("health")

    flow = shop.submit("CHAIN", "k", DO_c="rejected", UNDO_b="rejected")
    assert ending(shop, flow)[1].endswith("; the undo of b was rejected; 1 step undone")

    flow = shop.submit("CHAIN", "k", "--wait", status=4, DO_b="failed", DO_c="rejected")
    shop.run("skip", shop.show(flow)["steps"][2]["id"], "--go-on")
    assert (ending(shop, flow)[0], undos(shop, flow)) == ("rejected", [("a", "done")])


def test_a_running_step_finishes_and_is_undone_but_a_waiting_one_never_starts(site):
    configure(site, {"SIDES": SIDE_BY_SIDE}, retry_delay=0.01)
    site.start()
    flow = site.submit("SIDES", "k", DO_b="1:rejected", DO_c="2:done")
    wait_until(lambda: states(site, flow) == ["done", "running", "running", "waiting"])
    site.write("1", "")
    wait_until(lambda: states(site, flow) == ["done", "rejected", "running", "skipped"])
    assert undos(site, flow) == []
    site.write("2", "")
    assert ending(site, flow)[0] == "rejected"
    assert undos(site, flow) == [("c", "done"), ("a", "done")]

    flow = site.submit("SIDES", "k", DO_a="3:crash", DO_b="3:retry", DO_c="4:rejected")
    wait_until(lambda: states(site, flow) == ["running", "running", "running", "waiting"])
    site.write("4", "")
    wait_until(lambda: states(site, flow) == ["running", "running", "rejected", "skipped"])
    site.write("3", "")
    assert ending(site, flow)[0] == "rejected"
    assert (states(site, flow)[:2], undos(site, flow)) == (["done", "skipped"], [("a", "done")])


def test_giving_up_undoes_too_and_leaves_a_step_in_doubt_to_the_operator(shop):
    flow = shop.submit("CHAIN", "k", "--wait", status=4, DO_d="failed")
    shop.run("hold", flow)
    shop.run("skip", shop.show(flow)["steps"][4]["id"], flow)
    state, message = ending(shop, flow)
    assert (state, message.split("; ")[1]) == ("skipped", "3 steps undone")
    assert [name for name, _ in undos(shop, flow)] == ["c", "b", "a"]

    flow = shop.submit("CHAIN", "k", "--wait", status=4, DO_b="crash")
    shop.run("skip", flow)
    assert "which is in_doubt" in shop.run("wait", flow, status=4).stderr
    shop.run("resolve", shop.show(flow)["steps"][2]["id"])
    assert ending(shop, flow)[0] == "skipped"
    assert undos(shop, flow) == [("b", "done"), ("a", "done")]


def test_a_failed_undo_keeps_its_key_through_a_purge_a_reload_and_an_import(shop, make_site):
    flow = shop.submit("CHAIN", "k", "--wait", status=4, DO_c="rejected", UNDO_b="failed")
    undo = undo_id(shop, flow, "b")
    assert shop.show(flow)["waits_for"].startswith(f"the undo of step b (transaction {undo})")
    later = shop.submit("DOA", "k")
    shop.submit("DOC", "k", "--wait")
    assert shop.show(later)["waits_for"].startswith(f"flow {flow}, which has the same key")
    assert f"waits for transaction {undo}" in shop.run("skip", flow, status=1).stderr
    shop.run("skip", "--type", "CHAIN", status=None)
    assert "is not finished" in shop.run("reverse", flow, "--reason", "x", status=1).stderr
    shop.run("purge", "--days", 0)
    configure(shop, {})
    shop.run("reload")
    shop.run("verify")

    copy = make_site()
    configure(copy, {})
    copy.run("import", shop.write("export", shop.text("export")))
    copy.start()
    copy.run("skip", undo)
    assert ending(copy, flow)[1].endswith("; the undo of b was skipped; 1 step undone")

    shop.run("edit", undo, "UNDO_b=done")
    shop.run("retry", flow)
    shop.run("wait", later)
    assert undos(shop, flow) == [("b", "done"), ("a", "done")]
    assert shop.show(undo_id(shop, flow, "a"))["seq"] < shop.show(later)["seq"]


@pytest.fixture
def far(site):
    """Its flow has three remote steps side by side. Two have a remote undo."""
    remote = {"remote": True, "retries": 2, "retry_delay": 0}
    types = ["DOA", "UNA", "DOB", "UNB", "DOC"]
    steps = [step("a", "A"), step("b", "B"), step("c", "C", undo=False)]
    site.configure(
        N37=[{"program": each, "transactions": [each], **remote} for each in types],
        flows=[{"flow": "FAR", "steps": steps}],
    )
    site.start()
    return site


def answer(site, type, outcome):
    claimed = site.json("claim", type, "--timeout", 10)
    if outcome == "lapse":
        site.run("extend", claimed["claim"], "--lease", 0.001)
        wait_until(lambda: site.show(claimed["id"])["state"] != "running")
    else:
        site.run("finish", claimed["claim"], "--outcome", outcome)
    return claimed["id"]


def test_a_step_that_may_have_had_an_effect_is_not_dropped_without_its_undo(far):
    flow = far.submit("FAR")
    for type, outcome in [("DOA", "lapse"), ("DOA", "retry"), *[("DOB", "lapse")] * 3]:
        failed = answer(far, type, outcome)
    answer(far, "DOC", "rejected")
    assert states(far, flow) == ["waiting", "failed", "rejected"]
    answer(far, "DOA", "done")
    far.run("skip", failed)
    answer(far, "UNA", "done")
    assert ending(far, flow) == ("rejected", "step c was rejected; 1 step undone")


def test_a_filter_skips_no_undo(far):
    flow = far.submit("FAR")
    answer(far, "DOA", "done")
    far.run("skip", "--state", "waiting")
    assert "is the undo of step a" in far.run("skip", "--state", "waiting", status=1).stderr
    answer(far, "UNA", "done")
    assert ending(far, flow)[1].endswith("1 step undone")


def test_the_steps_that_a_rejection_skipped_are_purged(far):
    flow = far.submit("FAR")
    answer(far, "DOC", "rejected")
    assert states(far, flow) == ["skipped", "skipped", "rejected"]
    far.run("purge", "--days", 0)
    assert far.list() == []
    far.run("verify")
