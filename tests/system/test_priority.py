"""Which work goes first: priorities of programs, of submissions, and those that an operator gives."""

import json

import pytest

from support.stage import SOURCE

HANDLER = """
#include <stdio.h>
#include <stdlib.h>
#include <txnmon.h>

enum txnmon_outcome txnmon_program_process(void *state, txnmon_txn *txn)
{
    const char *next = txnmon_txn_field(txn, 0, "next");
    if (next) {
        txnmon_request *request = txnmon_request_new("ISS");
        txnmon_request_set_priority(request, atoi(next));
        txnmon_txn_submit(txn, request);
        txnmon_request_free(request);
    }
    return TXNMON_DONE;
}
"""


def configure(site, late=9):
    def program(name, **more):
        module = {"module": "./quick.so", "dedicated": True}
        return {"program": name, "transactions": [name], **module, **more}

    steps = [
        {"step": "issue", "transaction": "ISS"},
        {"step": "report", "transaction": "LATE", "after": ["issue"]},
    ]
    site.configure(
        N37=[program("ISS"), program("LATE", priority=late)],
        flows=[{"flow": "ORDER", "steps": steps}],
    )


@pytest.fixture
def site(site):
    site.build_module("quick.so", HANDLER)
    configure(site)
    return site


def load(site, count, keys, *flags, type="ISS"):
    site.write("rows.csv", "Key\n" + "".join(f"K{row % keys}\n" for row in range(count)))
    site.run("submit", type, "--file", "rows.csv", "--key-field", "Key", "--again", *flags)


def run_all(site):
    """The ids, in the order in which they finished."""
    site.start()
    site.wait_idle()
    return [each["id"] for each in site.json_lines("messages")]


def test_a_key_goes_with_its_most_urgent_work_and_keeps_its_order(site):
    site.submit("LATE", "A")
    site.submit("ISS", "B")
    site.submit("ISS", "C", "--priority", "8")
    site.submit("LATE", "D")
    site.submit("ISS", "D", "--priority", "1")
    site.submit("ISS", "D")
    site.submit("ISS", None, "--priority", "2")
    assert [each["priority"] for each in site.list()] == [9, 5, 8, 9, 1, 5, 2]
    assert run_all(site) == [4, 5, 7, 2, 6, 3, 1]


@pytest.mark.parametrize("arrival", ["batch", "singly", "import"])
def test_urgent_work_and_its_key_pass_a_backlog_that_is_beyond_the_window(site, arrival):
    count, keys = 6000, 1500
    if arrival == "singly":
        site.stream([{"type": "ISS", "key": f"K{row % keys}"} for row in range(count)])
    else:
        load(site, count, keys)
    site.run("edit", "5000", "--key", "K1400")
    site.run("edit", "4321", "--priority", "3")
    site.submit("ISS", "K1400", "--priority", "1")
    site.submit("ISS", "NEW", "--priority", "2", "--after", "0.001")
    if arrival == "import":
        export = site.text("export")
        site.wipe()
        site.build_module("quick.so", HANDLER)
        configure(site)
        site.run("import", input=export)
    site.run("verify")
    order = run_all(site)
    assert order[:10] == [1401, 2901, 4401, 5000, 5901, 6001, 6002, 1321, 2821, 4321]
    assert order[10:] == sorted(set(range(1, count + 1)) - set(order[:10]))


def test_low_priority_gets_its_share(site):
    site.submit("LATE", "LOW")
    load(site, 40000, 40000, "--priority", "1")
    site.start()
    site.wait_idle()
    assert site.show(1)["seq"] < site.show(40001)["seq"]


def test_a_reload_and_an_operator_change_the_priority_of_waiting_work(site):
    site.start()
    queue = site.show(site.submit("ISS", None, "--wait"))["queue"]
    site.run("hold", queue)
    load(site, 2, 2)
    late = site.submit("LATE", "L")
    mine = site.submit("ISS", "M")
    assert site.json("edit", "--batch", "1", "--priority", "7", "--reason", "it can wait") == {
        "changed": 2,
        "unchanged": 0,
    }
    assert site.json("edit", "2", str(mine), "--priority", "7") == {"changed": 1, "unchanged": 1}
    site.run("edit", "--key", "M", "--priority", "6")
    (event,) = site.show(2)["history"]
    assert (event["reason"], event["before"]["priority"]) == ("it can wait", 5)
    configure(site, late=1)
    site.run("reload")
    site.run("release", queue)
    site.wait_idle()
    assert [each["id"] for each in site.json_lines("messages")] == [1, late, mine, 2, 3]
    assert "is done" in site.run("edit", "2", "--priority", "1", status=1).stderr
    site.run("verify")


def test_steps_and_follow_ons_have_the_priority_that_their_parent_was_given(site):
    site.start()
    site.submit("ORDER", "A", "--priority", "2", "--wait")
    site.submit("ORDER", "A", "--wait")
    site.submit("ISS", "A", "--priority", "3", next="0")
    site.wait_idle()
    site.stream([{"type": "ISS", "priority": 3, "records": [{"next": "8"}]}])
    site.wait_idle()
    assert [each["priority"] for each in site.list()] == [2, 2, 2, 5, 5, 9, 3, 3, 3, 8]
    assert site.text("sql", "select sum(priority) from transactions").split()[-1] == "42"


def test_an_earlier_flow_of_an_urgent_key_goes_first_with_it(site):
    load(site, 20000, 20000)
    flow = site.submit("ORDER", "A")
    urgent = site.submit("LATE", "A", "--priority", "2")
    site.start()
    site.wait_idle()
    shown = site.show(flow)
    assert (shown["priority"], shown["history"][0]["before"]["priority"]) == (2, 5)
    assert shown["seq"] < site.show(urgent)["seq"] < site.show(20000)["seq"]


def test_python_gives_priorities_as_a_client_and_in_a_handler(site):
    site.write("go.py", "import txnmon\ntxnmon.serve(lambda txn: txn.submit('ISS', priority=4))")
    site.configure(
        N36=[{"monitor": "M", "queue": "Q"}],
        N37=[
            {"program": "GO", "transactions": ["GO"], "coprocess": ["python3", "go.py"]},
            {"program": "ISS", "transactions": ["ISS"], "command": ["true"]},
        ]
    )
    client = """if True:
        import txnmon
        with txnmon.Client() as client:
            client.hold("Q")
            client.submit("GO", priority=2)
            client.submit_many([{"type": "ISS", "priority": 1}, {"type": "ISS"}], priority=8)
            client.submit_many([{"type": "ISS", "priority": 1}, {"type": "ISS"}, {"type": "ISS"}])
            assert client.set_priority(6, priority=7).changed == 1
            client.release("Q")
    """
    site.start()
    site.execute("python3", "-Bc", client, env={"PYTHONPATH": str(SOURCE / "txnlib/python")})
    site.wait_idle()
    assert [each["priority"] for each in site.list()] == [2, 1, 8, 1, 5, 7, 4]


def test_a_priority_outside_1_to_9_is_refused(site):
    for wrong in "0", "10", "high":
        for command in ["submit", "ISS"], ["edit", "1"]:
            assert "from 1" in site.run(*command, "--priority", wrong, status=2).stderr
        line = json.dumps({"type": "ISS", "priority": wrong})
        assert "from 1" in site.run("submit", "--stream", input=line, status=2).stderr
    assert site.list() == []
