"""Typed files in Python, and in the lines beneath it: types, keys, copies and pages."""

import json
import textwrap

from support.site import PYTHON

FIELDS = [
    {"name": "Code", "width": 6},
    {"name": "Day", "type": "date", "format": "YYYYMMDD"},
    {"type": "filler", "width": 3},
    {"name": "Count", "type": "zoned", "digits": 5},
    {"name": "Money", "type": "packed", "digits": 31, "decimals": 2},
    {"name": "Ratio", "type": "float", "width": 8},
    {"name": "At", "type": "time", "format": "hh.mm.ss"},
    {"name": "Stamp", "type": "timestamp", "format": "YYYY-MM-DD-hh.mm.ss.ffffff"},
    {"name": "Raw", "type": "bytes", "width": 2},
]
COPYBOOK = """\
       01  PART.
           05  PART-NO      PIC 9(3).
           05  FILLER       PIC X(3).
           05  BODY         PIC X(4).
           05  WEIGHT REDEFINES BODY PIC S9(7) COMP-3.
           05  KIND         PIC X.
"""
FILES = """
    master_files = ( { file = "ALL"; layout = "ALL"; key = ["Code", "Day"]; },
                     { file = "PARTS"; layout = "PART"; key = ["PART-NO"]; },
                     { file = "SPARES"; layout = "PART"; key = ["PART-NO"]; },
                     { file = "HISTORY"; layout = "PART"; }, "NOTES" );
    logical_files = ( { file = "BYKIND"; over = "PARTS"; key = ["KIND"]; } );
"""
HANDLER = """
import txnmon
from datetime import *
from decimal import Decimal

def raises(kind, call, *arguments):
    try:
        call(*arguments)
    except kind as fault:
        return str(fault)
    raise AssertionError(f"no {kind}")

txnmon.serve(lambda txn: exec(txn.records[0]["code"], globals() | {"txn": txn}))
"""


def start(site, handler=HANDLER, **settings):
    site.write("handler.py", textwrap.dedent(handler))
    site.write("part.cpy", COPYBOOK)
    program = {"program": "P", "transactions": ["T"], "coprocess": [*PYTHON, "handler.py"]}
    site.configure(
        FILES,
        layouts=[
            {"layout": "ALL", "fields": FIELDS, "floats": "ieee big-endian"},
            {"layout": "PART", "copybook": "part.cpy"},
        ],
        N36=[{"monitor": "M", "queue": "Q", "workers": 2}],
        N37=[program | {"queue": "Q", "dedicated": True, "on_failure": "continue"} | settings],
    )
    site.start()


def run(site, code):
    (id,) = site.stream([{"type": "T", "records": [{"code": textwrap.dedent(code)}]}])
    site.wait_idle()
    assert site.show(id)["state"] == "done", site.text("show", id)


def unloaded(site, file):
    site.run("unload", file, "--format", "fixed", "--to", f"{file}.out")
    return (site.path / f"{file}.out").read_bytes()


def test_values_have_pythons_types_and_a_float_never_becomes_money(site, backend):
    start(site, environment=backend)
    run(
        site,
        r"""
        day = date(2024, 2, 29)
        given = {"Code": "A/\\B", "Day": day, "Count": -7, "Money": Decimal("1" * 29 + ".10"),
                 "Ratio": 0.1, "At": time(23, 59), "Stamp": datetime(2024, 2, 29), "Raw": b"\0\xff"}
        txn.put("ALL", given)
        txn.put("all", {"code": "A", "Day": None})
        got = txn.get("ALL", ("A/\\B", day))
        assert repr(got) == repr(given) and got.key == ("A/\\B", day), got
        assert [each["Day"] for each in txn.scan("ALL", "A")] == [None]
        assert txn.get("ALL", ("A", None))["money"] == 0
        assert len(list(txn.scan("ALL", ("A/\\B",)))) == 1 and len(list(txn.scan("ALL", ()))) == 2

        assert "Money" in raises(TypeError, got.__setitem__, "Money", 0.5)
        assert "Count" in raises(TypeError, txn.put, "ALL", {"Code": "B", "count": 1.0})
        assert "PART-NO" in raises(TypeError, txn.get, "PARTS", 1.0)
        assert "Code" in raises(TypeError, txn.put, "ALL", {"Code": b"B"})
        assert "Count" in raises(TypeError, txn.put, "ALL", {"Count": True})
        assert 'did you mean "Money"' in raises(KeyError, got.__getitem__, "Mony")
        assert "MONEY" in got and "Mony" not in got

        txn.delete("ALL", got.key)
        assert txn.get("ALL", got.key) is None
        txn.write("NOTES", got["Stamp"], "under a text file's key")
        txn.delete("NOTES", got["Stamp"])
        assert not list(txn.keys("NOTES"))
        """,
    )
    assert [row["key"] for row in site.json_lines("dsppfm", "ALL")] == ["A/"]


def test_a_record_that_is_put_back_or_copied_keeps_its_fillers_and_redefined_bytes(site, backend):
    start(site, environment=backend)
    site.write("parts.dat", b"001abc\x00\x12\x34\x5dA002defTEXTB")
    site.run("load", "PARTS", "--file", "parts.dat", "--format", "fixed")
    run(
        site,
        """
        one, two = txn.scan("PARTS")
        assert (one["WEIGHT"], one["BODY"], two["WEIGHT"]) == (-12345, "", None)
        txn.put("SPARES", one)
        assert [txn.insert("HISTORY", each) for each in (one, two)] == [1, 2]
        before = one.copy()
        one["KIND"] = "X"
        txn.put("PARTS", one)
        txn.put("PARTS", before)
        txn.delete("PARTS", two.key)
        two.update({"PART-NO": 3, "KIND": "C"})
        txn.put("PARTS", two)

        logged = txn.get("HISTORY", 2)
        logged["WEIGHT"] = 7
        txn.put("HISTORY", logged)
        txn.put("SPARES", {**txn.get("PARTS", 3), "PART-NO": 4})
        txn.put("SPARES", {**txn.get("SPARES", 4), "BODY": "NEXT"})
        txn.put("SPARES", {**txn.get("SPARES", 1), "PART-NO": 5})
        txn.put("SPARES", {**txn.get("SPARES", 5), "BODY": "WORD"})
        """,
    )
    one = b"001abc\x00\x12\x34\x5dA"
    assert unloaded(site, "PARTS") == one + b"003defTEXTC"
    assert unloaded(site, "SPARES") == one + b"004   NEXTC005   WORDA"
    assert unloaded(site, "HISTORY") == one + b"002def\x00\x00\x00\x7cB"


def test_a_scan_sees_the_attempts_writes_within_and_across_its_pages(site, backend):
    start(site, environment=backend)
    run(site, "for n in range(0, 200, 2): txn.put('PARTS', {'PART-NO': n, 'KIND': 'A'})")
    run(
        site,
        """
        import random
        chance = random.Random(15)
        for file in "PARTS", "BYKIND":
            kinds = {each.key: each["KIND"] for each in txn.scan("PARTS")}
            place = lambda n: (kinds[n] if file == "BYKIND" else "", n)
            last, steps = ("", -1), 0
            for part in txn.scan(file):
                assert place(part.key) == min(p for p in map(place, kinds) if p > last)
                assert part["KIND"] == kinds[part.key]
                last, near, steps = place(part.key), part.key + chance.randrange(4), steps + 1
                match chance.randrange(8):
                    case 0:
                        txn.delete("PARTS", near)
                        kinds.pop(near, None)
                    case 1:
                        kinds[near] = chance.choice("AB")
                        txn.put("parts", {"PART-NO": near, "KIND": kinds[near]})
                    case 2:
                        kinds[part.key] = part["KIND"] = chance.choice("ABC")
                        txn.put("PARTS", part)
                    case 3:
                        kinds[near], part["PART-NO"] = part["KIND"], near
                        txn.put("PARTS", part)
                    case 4:
                        txn.write("NOTES", "at", part.key)
            assert last >= max(map(place, kinds)) and steps > 90
        """,
    )


def test_a_wait_that_is_ended_raises_ended_from_each_call_and_the_process_stays(site, backend):
    start(site, environment=backend, lock_wait=0.02, retries=0)
    run(site, "txn.put('PARTS', {'PART-NO': 1})")
    gate = site.gate()
    hold = f"txn.put('PARTS', {{'PART-NO': 1, 'KIND': 'A'}}); import os; os.system({gate.shell!r})"
    holder = site.submit("T", "holder", code=hold)
    gate.wait()
    calls = ["get('PARTS', 1)", "scan('BYKIND').__next__()", "insert('PARTS', {'PART-NO': 1})"]
    for call in calls:
        note = "print(__import__('os').getpid(), file=open('ended', 'a'), flush=True)"
        id = site.submit("T", "waiter", code=f"raises(txnmon.Ended, lambda: txn.{call}); {note}")
        assert site.wait_for_state(id, "failed")["history"][0]["outcome"] == "timed_out"
    gate.open()
    site.wait_for_state(holder, "done")
    processes = site.read("ended").split()
    assert processes == processes[:1] * len(calls) != []


def test_a_file_that_is_converted_before_the_attempt_has_a_lock_gives_its_new_fields(site, backend):
    start(site, environment=backend)
    run(site, "txn.put('SPARES', {'PART-NO': 1, 'BODY': 'TEXT'})")
    run(site, "txn.put('PARTS', {'PART-NO': 2, 'BODY': 'COPY'})")
    gate = site.gate()
    code = f"""
        raises(TypeError, txn.get, "SPARES", 1.0)
        import os; os.system({gate.shell!r})
        txn.put("SPARES", txn.get("PARTS", 2))
        assert txn.get("SPARES", 1)["EXTRA"] == 0 and txn.get("SPARES", 2)["BODY"] == "COPY"
        """
    id = site.submit("T", code=textwrap.dedent(code))
    gate.wait()
    site.write("wider.cpy", COPYBOOK.replace("05  BODY", "05  EXTRA PIC 9.\n           05  BODY"))
    settings = site.read("refdata.cfg").replace('"SPARES"; layout = "PART"', '"SPARES"; layout = "WIDER"')
    wider = '{ layout = "WIDER"; copybook = "wider.cpy"; },'
    site.configure(settings.replace("layouts = (", f"layouts = ( {wider}"))
    site.run("convert", "SPARES")
    gate.open()
    site.run("wait", id)


def test_a_record_goes_by_its_fields_where_a_layout_of_its_name_reads_the_bytes_otherwise(site, backend):
    start(site, environment=backend)
    settings = site.read("refdata.cfg").replace('"NOTES"', '{ file = "TWIN"; layout = "ALL"; key = ["Code"]; }')
    site.configure(settings)
    site.run("reload")
    run(site, "for file in 'ALL', 'TWIN': txn.put(file, {'Code': file, 'Day': date(1211, 10, 11)})")
    site.configure(settings.replace("YYYYMMDD", "DDMMYYYY"))
    site.run("convert", "TWIN")
    run(
        site,
        """
        txn.put("TWIN", next(txn.scan("ALL")))
        assert txn.get("TWIN", "ALL")["Day"] == date(1211, 10, 11), txn.get("TWIN", "ALL")
        """,
    )


def test_the_lines_take_numbers_digit_for_digit_and_describe_a_file(site):
    start(
        site,
        """
        import json, sys
        for line in sys.stdin:
            answers = []
            for record in json.loads(line)["records"]:
                print(record["line"], flush=True)
                answers.append(json.loads(sys.stdin.readline()))
            open("answers", "w").write(json.dumps(answers))
            print('{"outcome": "done"}', flush=True)
        """,
    )

    def ask(*lines):
        site.stream([{"type": "T", "records": [{"line": line} for line in lines]}])
        site.wait_idle()
        return json.loads(site.read("answers"))

    _, got, number, described, text = ask(
        '{"put": "ALL", "fields": {"Code": 1.50, "Day": null, "Money": 9007199254740993.01}, "confirm": true}',
        '{"get": "ALL", "key": [1.50, null]}',
        '{"insert": "HISTORY", "fields": {}, "confirm": true}',
        '{"describe": "bykind"}',
        '{"describe": "NOTES"}',
    )
    assert got["value"]["fields"]["Money"] == "9007199254740993.01"
    assert (got["value"]["key"], number, text) == ("1.50/", {"value": "1"}, {"value": None})
    assert described["value"].pop("digest")
    assert described["value"] | {"fields": described["value"]["fields"][2:]} == {
        "file": "PARTS",
        "layout": "PART",
        "key": ["KIND"],
        "record_key": ["PART-NO"],
        "fields": [
            {"name": "WEIGHT", "type": "packed", "offset": 6, "width": 4, "decimals": 0},
            {"name": "KIND", "type": "text", "offset": 10, "width": 1},
        ],
    }
    for line, cause in [
        ('{"put": "ALL", "fields": {"Money": 1e2}, "confirm": true}', "1e2"),
        ('{"put": "ALL", "fields": {"Count": 1, "COUNT": 2}, "confirm": true}', "twice"),
        ('{"put": "PARTS", "fields": {"BODY": "A", "WEIGHT": 2}, "confirm": true}', "same bytes"),
        ('{"put": "PARTS", "image": "xyz", "confirm": true}', "PART-NO"),
        ('{"put": "PARTS", "key": 1, "fields": {}, "confirm": true}', "own key"),
        ('{"put": "HISTORY", "key": 9, "fields": {}, "confirm": true}', "no record 9"),
        ('{"get": "PARTS", "key": [1, 2]}', "2 values"),
        ('{"get": "PARTS"}', "key is missing"),
        ('{"delete": "NOTES", "key": ["a"], "confirm": true}', "text file"),
    ]:
        (answer,) = ask(line)
        assert answer["value"] is None and cause in answer["error"], answer
    assert [each["state"] for each in site.list()] == ["done"] + ["failed"] * 9


def test_rewriting_what_a_scan_gave_does_not_ask_the_subsystem_for_each_record(site):
    """The worker makes one read for each of the handler's lines."""
    start(site, environment=["TXNMON_EXTENSION="])
    rows = "".join(f"{number},a,,K\n" for number in range(900))
    site.run("load", "PARTS", "--file=-", input="PART-NO,BODY,WEIGHT,KIND\n" + rows)
    run(
        site,
        """
        import os, re
        def reads(os=os, re=re):
            return int(re.search(r"syscr: (.*)", open(f"/proc/{os.getppid()}/io").read())[1])
        before = reads()
        for part in txn.scan("PARTS"):
            part["BODY"] = "b"
            txn.put("PARTS", part)
        assert 900 <= reads() - before < 1800, reads() - before
        """,
    )
    assert [row["fields"]["BODY"] for row in site.json_lines("dsppfm", "BYKIND")] == ["b"] * 900
