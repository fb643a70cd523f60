"""The menu's frame and its opening panel, driven in a real terminal."""

import os
import re
import signal
import unicodedata
from contextlib import ExitStack

import pytest

from support.terminal import PROMPT, Terminal
from support.waiting import wait_until

TITLE = "INITIATE/CANCEL MONITORS"
COLOUR = re.compile(r"\x1b\[(\d+;)*3[0-8][;m]")


def configure(site, *extra, command="true", description="Stock movements"):
    stock = {"monitor": "STOCKMON", "queue": "STOCKQ", "description": description}
    site.script("post.sh", command)
    site.configure(
        N36=[*extra, stock],
        N37=[{"program": "P", "transactions": ["ISS"], "queue": "STOCKQ", "command": ["./post.sh"]}],
        single_monitors=[
            {"monitor": "SHIPBILL", "file": "OP120BP", "transaction": "SHP", "command": ["true"]}
        ],
    )


def row(name, status, *counts):
    """A monitor's row. The counts are those from Workers on, and None is any."""
    cells = "".join(rf" +{'[0-9]+' if count is None else count}" for count in counts)
    return re.compile(rf"(?m)^ .*{name} .* {status}{cells}\b")


def menu_pid(site):
    (pid,) = (pid for pid, command in site.processes().items() if command.strip() == "txnmon menu")
    return pid


@pytest.fixture
def terminal(site):
    """Opens terminals, which are closed before the site is."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Terminal(site, **options))


def test_two_monitors_are_initiated_and_a_batch_drains_while_one_is_cancelled(site, terminal):
    gate = site.gate()
    configure(site, command=gate.shell)
    screen = terminal().menu()
    screen.wait_for("The subsystem is stopped", row("STOCKMON", "stopped"))
    site.stream({"type": "ISS", "records": [{"n": n}]} for n in range(20))
    screen.press("Down", "1", "1", "Enter")
    screen.wait_for("Initiated STOCKMON, SHIPBILL.", row("STOCKMON", "started", 1, 19, 1))
    assert [each["status"] for each in site.status()["monitors"]] == ["stopped", *["started"] * 2]

    screen.press("Up", "4", "Enter")
    screen.wait_for("STOCKMON is started, with 19 waiting, 1 running left.", "(*) 1. Shutdown")
    screen.press("Enter")
    screen.wait_for(row("STOCKMON", "stopping", 1, 19, 1))
    assert site.monitor("STOCKMON")["stop"] == "shutdown"
    screen.press("F1")
    screen.wait_for("HELP", "Each row is a monitor.")
    screen.press("F12")
    gate.open()
    drained = screen.wait_for(row("STOCKMON", "stopped", 0, 0, 0), row("SHIPBILL", "started"))
    above, below = re.split("─+", drained)
    assert re.search("[█▄]", above) and re.search("[█▀]", below)
    assert site.monitor("STOCKMON")["done"] == 20


@pytest.mark.parametrize(("key", "way"), [("2", "night"), ("3", "immediate")])
def test_a_cancel_waits_for_its_confirmation_and_stops_in_the_chosen_way(site, terminal, key, way):
    gate = site.gate()
    configure(site, command=gate.shell)
    site.start()
    site.submit("ISS")
    gate.wait()
    screen = terminal().menu()
    screen.press("4", "Enter")
    screen.wait_for("CONFIRM CANCEL", "MPASYNCMON is started")
    screen.press("Escape")
    screen.wait_for(TITLE)
    screen.press("4", "Enter", key, "Enter")
    screen.wait_for(f"Cancelled STOCKMON ({way}).")
    assert site.monitor("STOCKMON")["stop"] == way
    assert site.monitor("MPASYNCMON")["status"] == "started"


def test_the_subsystem_is_started_and_stopped(site, terminal):
    configure(site)
    screen = terminal().menu()
    screen.wait_for("Press s to start it.")
    screen.press("s")
    screen.wait_for("The subsystem is started (pid", row("STOCKMON", "started"))
    screen.press("t")
    screen.wait_for("CONFIRM STOP OF THE SUBSYSTEM")
    screen.press("Enter")
    screen.wait_for("Stopped the subsystem (shutdown).", "The subsystem is stopped")
    assert site.status()["subsystem"] == "stopped"


def test_a_typed_option_stays_with_its_row_through_a_restart_and_a_resize(site, terminal):
    configure(site)
    site.start()
    screen = terminal().menu()
    screen.press("Down", "1")
    site.run("stop")
    configure(site, {"monitor": "NEWMON", "queue": "NEWQ"})
    site.start("--no-autostart")
    screen.press("F5")
    screen.wait_for("_  NEWMON", "1  STOCKMON", "The subsystem is started")
    screen.resize(40, 8)
    screen.wait_for("The menu needs 60 x 16.")
    screen.resize(132, 40)
    lines = screen.wait_for("1  STOCKMON", "Workers  Waiting  Running").split("\n")
    assert len(lines[0]) == 131 and "F12/Esc=Back" in lines[38]
    screen.press("Enter")
    screen.wait_for("Initiated STOCKMON.")


def test_a_resize_whose_signal_never_comes_is_noticed(site, terminal):
    configure(site)
    screen = terminal()
    screen.run("env --block-signal=WINCH txnmon menu")
    screen.wait_for(TITLE)
    screen.resize(40, 8)
    screen.wait_for("The menu needs 60 x 16.")


def test_a_stalled_subsystem_does_not_freeze_the_screen(site, terminal):
    configure(site)
    site.start()
    screen = terminal().menu()
    pid = site.status()["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        screen.press("r", "?")
        screen.wait_for("Each row is a monitor.")
        screen.press("F12", "4")
        screen.wait_for("4  MPASYNCMON")
        screen.press("x")
        screen.wait_for("That key does nothing here.  Not up to date: no answer from the subsystem")
        screen.press("q")
        screen.wait_for(PROMPT)
    finally:
        os.kill(pid, signal.SIGCONT)


def test_a_long_list_is_paged(site, terminal):
    configure(site, *({"monitor": f"MON{n:02}", "queue": f"Q{n}"} for n in range(30)))
    screen = terminal().menu()
    assert "MON29" not in screen.wait_for("More...")
    screen.press("NPage")
    screen.wait_for_no("MPASYNCMON")
    screen.press("End", "1")
    screen.wait_for("1  SHIPBILL", "MON29", "Bottom")


@pytest.mark.parametrize(
    ("env", "shown", "coloured"),
    [
        ({}, "在庫é", True),
        ({"LC_ALL": "C", "NO_COLOR": "1"}, r"\u5728\u5eab\u00e9", False),
    ],
)
def test_users_text_stays_text_and_lines_up(make_site, env, shown, coloured):
    site = make_site("a\x1b[2J\tb")
    configure(site, description="在庫é")
    with Terminal(site, columns=110, env=env) as screen:
        text = screen.menu().wait_for(shown, r"a\x1b[2J\tb")
        assert bool(COLOUR.search(screen.screen("-e"))) == coloured
    starts = [line[: line.index("stopped")] for line in text.split("\n") if "stopped  " in line]
    widths = [sum(1 + (unicodedata.east_asian_width(c) == "W") for c in each) for each in starts]
    assert widths == [widths[0]] * 3
    assert text.isascii() != coloured


def test_every_way_out_restores_the_terminal(site, terminal):
    configure(site)
    # An interactive shell would mend the modes itself, so a script looks at them.
    site.script(
        "look.sh",
        """
        trap : INT
        modes=$(stty -g)
        txnmon menu
        status=$?
        [ "$(stty -g)" = "$modes" ] && echo "restored after $status"
        """,
    )
    screen = terminal()
    for way, status in [("F3", 0), ("C-c", 130), (signal.SIGTERM, 143), (signal.SIGABRT, 134)]:
        screen.run("./look.sh")
        screen.wait_for(TITLE, "STOCKMON")
        if isinstance(way, str):
            screen.press(way)
        else:
            os.kill(menu_pid(site), way)
        screen.wait_for(f"restored after {status}")
        assert screen.variable("alternate_on") == "0"


def test_it_is_suspended_and_resumed_and_ends_with_its_terminal(site):
    configure(site)
    with Terminal(site) as screen:
        screen.menu().press("1")
        screen.wait_for("1  MPASYNCMON")
        screen.press("C-z")
        screen.wait_for("Stopped")
        assert screen.variable("alternate_on") == "0"
        screen.run("fg")
        screen.wait_for("1  MPASYNCMON")
        screen.press("4")
        screen.wait_for("4  STOCKMON")
        pid = menu_pid(site)
    wait_until(lambda: pid not in site.processes(), "the menu to end")


def test_without_a_terminal_it_names_the_commands_to_use(site, terminal):
    configure(site)
    result = site.run("menu", status=2)
    assert "needs a terminal" in result.stderr and "status, initiate, cancel" in result.stderr
    assert result.stdout == ""
    screen = terminal(env={"TERM": "dumb"})
    screen.run("txnmon menu")
    screen.wait_for("cannot draw on a terminal with TERM=dumb")


@pytest.mark.parametrize("command", ["restore", "import"])
def test_a_store_is_moved_aside_and_replaced_while_a_menu_is_open(site, terminal, command):
    configure(site)
    site.run("submit", "ISS", "N=1")
    site.run("backup", "restore")
    site.write("import", site.run("export").stdout)
    site.run("submit", "ISS", "N=2")
    site.run("stop")
    screen = terminal().menu()
    screen.wait_for(row("STOCKMON", "stopped", 0, 2))
    (site.path / "store").rename(site.path / "aside")
    site.run(command, command)
    site.run("retry", "--state", "in_doubt")
    screen.wait_for(row("STOCKMON", "stopped", 0, 1))
