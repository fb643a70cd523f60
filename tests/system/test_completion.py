"""Completion, by typing at an interactive bash that has loaded the installed script."""

import os
import pty
import re
import select

import pytest

from support.waiting import DEADLINE

# Ctrl-T prints the line as it stands, and clears it.
STARTUP = r"""
PS1= HISTFILE=
source "$SCRIPT"
bind -x '"\C-t": printf "<<%s>>\n" "$READLINE_LINE"; READLINE_LINE='
echo '<<ready>>'
"""
INSERT_ALL = "\x1b*"
LEFT = "\x02"


class Bash:
    def __init__(self, site, **env):
        script = site.stage.prefix / "share/bash-completion/completions/txnmon"
        self._terminal, theirs = pty.openpty()
        self._process = site.launch(
            *("bash", "--noprofile", "--rcfile", site.write("bashrc", STARTUP), "-i"),
            env={"SCRIPT": str(script), "TERM": "dumb", "INPUTRC": "/dev/null", **env},
            start_new_session=True,
            **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
        )
        os.close(theirs)
        self._read()

    def _read(self):
        seen = b""
        while not (found := re.search(rb"<<(.*)>>", seen)):
            assert select.select([self._terminal], [], [], DEADLINE)[0], seen
            seen += os.read(self._terminal, 65536)
        return found[1].decode()

    def type(self, keys):
        """The line after these keys."""
        os.write(self._terminal, keys.encode() + b"\x14")
        return self._read()

    def offers(self, line):
        return set(self.type(line + INSERT_ALL)[line.rindex(" ") :].split())

    def close(self):
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)


@pytest.fixture
def bash(site):
    site.configure(
        master_files=["STOCK"],
        N36=[{"monitor": "PAY$HOME#1", "queue": "Q@HOME"}],
        N37=[{"program": "POST", "transactions": ["ISS", "RCV"], "command": ["true"]}],
        single_monitors=[
            {"monitor": "SHIPBILL", "file": "OP120BP", "transaction": "SHP", "command": ["true"]}
        ],
    )
    shell = Bash(site)
    yield shell
    shell.close()
    assert not (site.path / "store").exists(), "a subsystem was started"


def test_every_command_and_option_that_help_lists_is_offered(site, bash):
    listed = site.text("help").split("\nExample")[0]
    commands = set(re.findall(r"^  ([a-z][\w-]+) ", listed, re.M))
    assert {"submit", "metrics"} < commands == bash.offers("txnmon ") == bash.offers("txnmon help ")
    assert bash.offers("txnmon -") == {"--site", "--json", "--version", "--help"}
    for command in commands:
        described = site.text("help", command).split("\nOptions")[1]
        options = set(re.findall(r"^  (--[\w-]+)", described, re.M))
        assert bash.offers(f"txnmon {command} --") == options


def test_each_place_offers_its_own_values(bash):
    queues = {"MPASYNCMSGQ", "Q@HOME", "OP120BP"}
    monitors = {"MPASYNCMON", r"PAY\$HOME\#1", "SHIPBILL"}
    expected = {
        "initiate ": monitors,
        "--json cancel --night SHIPBILL ": monitors,
        "wrkmsgq --limit 3 ": queues,
        "hold ": queues,
        "list --queue ": queues,
        "send ": queues,
        "send MPASYNCMSGQ S": {"SHUTDOWN", "SHUTDOWNNIGHT"},
        "dsppfm ": {"STOCK", "OP120BP"},
        "reopen ": {"POST", "SHIPBILL"},
        "submit --key initiate ": {"ISS", "RCV", "SHP"},
        "retry --type ": {"ISS", "RCV", "SHP"},
        "list --state ": {"waiting", "running", "held", "done", "rejected", "failed", "in_doubt", "skipped"},
        "submit --separator ": {"comma", "semicolon", "tab", "bar"},
        "status ": {"--json", "--site", "--help"},
        "submit --key ": set(),
        "nonsense ": set(),
    }
    assert {line: bash.offers("txnmon " + line) for line in expected} == expected


def test_tab_finishes_a_word_as_it_must_be_typed(site, bash):
    site.write("day one.csv", "")
    (site.path / "days").mkdir()
    expected = {
        "initiate ship": "initiate SHIPBILL ",
        "initiate PA": r"initiate PAY\$HOME\#1 ",
        r"initiate PAY\$H": r"initiate PAY\$HOME\#1 ",
        "initiate 'PAY$H": "initiate 'PAY$HOME#1' ",
        'initiate "PA': r'initiate "PAY\$HOME#1" ',
        "wrkmsgq Q@H": "wrkmsgq Q@HOME ",
        r"send OP120BP \*": r"send OP120BP \*\*EOF\$ ",
        "list --state=fa": "list --state=failed ",
        "submit --format j": "submit --format jsonl ",
        r"submit ISS --file day\ ": r"submit ISS --file day\ one.csv ",
        "submit ISS --file=refd": "submit ISS --file=refdata.cfg ",
        "import refd": "import refdata.cfg ",
        "backup da": "backup days/",
        "--site da": "--site days/",
        "submit ISS R": "submit ISS R",
        "dsppfm refd": "dsppfm refd",
    }
    assert {keys: bash.type(f"txnmon {keys}\t")[7:] for keys in expected} == expected


def test_names_come_from_the_site_that_the_command_would_use(site, make_site, bash):
    other = make_site("the other")
    other.configure(N36=[{"monitor": "SHOP", "queue": "SHOPQ"}])
    (site.home / "link").symlink_to(other.path)
    for option in f"--site '{other.path}'", "--site ~/link", '--site="$HOME"/link':
        assert bash.offers(f"txnmon {option} initiate SH") == {"SHOP"}
        assert bash.offers(f"txnmon initiate {option} SH") == {"SHOP"}
    later = " --site ../link"
    assert "SHOP" in bash.type(f"txnmon initiate SH{later}{LEFT * len(later)}\t")

    assert bash.type("export TXNMON_SITE=~/link\n") == ""
    assert bash.offers("txnmon initiate SH") == {"SHOP"}
    assert bash.offers("txnmon --site . initiate SH") == {"SHIPBILL"}
    other.configure("N36 = (")
    assert bash.type("txnmon initiate SH\t") == "txnmon initiate SH"
    assert bash.type("txnmon initi\t") == "txnmon initiate "


def test_nothing_on_the_line_is_run(site, bash):
    for word in "$(touch ran)", "`touch ran`", '"$(touch ran)"':
        assert bash.type(f"txnmon --site {word} initiate SH\t").endswith(" SH")
    assert not (site.path / "ran").exists()
