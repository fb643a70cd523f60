"""
The backend that has txnmon's own worker keep the files, in the memory of one `txnmon try`. So each
rule of a definition is the product's. The coprocess that is tried only passes its lines on to here.
"""

import json
import os
import select
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._channel import Channel
from .._error import Error
from .._lines import Lines, LinesBackend
from . import _refdata
from ._folder import OUTSIDE, UNPROMPTED, Folder

if TYPE_CHECKING:
    from .._backend import Texts

RELAY = (
    'coprocess = ["/bin/sh", "-c", "exec 3<requests; cat <&3 & exec cat >answers"]; '
    "timeout = 86400;"  # for a debugger
)
PROGRAM_TYPES = ("N37.transactions", "single_monitors.transaction")
HANDLERS = ("module", "coprocess", "command")
REPLACED = "timeout environment reads main max_return_code rejected_status assign input_only".split()
CHANGES = ("write", "delete", "put", "insert")


class Fifos(Channel):
    def __init__(self, folder: Path) -> None:
        for name in "answers", "requests":
            os.mkfifo(folder / name)
        self.input = os.open(folder / "answers", os.O_RDONLY | os.O_NONBLOCK)
        self.output = os.open(folder / "requests", os.O_RDWR)
        self.owner = os.getpid()
        os.set_blocking(self.input, True)


class TrialBackend(LinesBackend):
    def __init__(self, lines: Lines, trial: subprocess.Popen[str], reads: list[str]) -> None:
        self.members = json.loads(lines.receive())
        super().__init__(lines, dict(self.members))
        self.used: list[str] = []
        self.follow_ons: "list[tuple[Texts, list[Texts]]]" = []
        self.reports: list[tuple[int, int, str]] = []
        self._trial = trial
        self._reads = reads  # enforced here, since the same attempt has to fill those files
        self._read_only: set[str] = set()
        self._refusal: str | None = None

    def begin(self) -> None:
        self._read_only = set(map(self._underlying, self._reads))
        self.used.clear()

    def member(self, name: str) -> Any:
        return self.members[name]

    def submit(self, heading: "Texts", records: "list[Texts]") -> None:
        super().submit(heading, records)
        self.follow_ons.append((heading, records))

    def progress(self, done: int, total: int, text: str) -> None:
        self.reports.append((done, total, text))

    def stopping(self) -> bool:
        return bool(self.members["stopping"])

    def conclude(self, outcome: str, message: str, outputs: "Texts") -> "tuple[str, str, Texts]":
        self.end(outcome, message, outputs)
        self._lines.output.close()
        # Another file takes the descriptor's place, and the relay sees the end of its input.
        os.dup2(self._lines.channel.input, self._lines.channel.output, inheritable=False)
        report, errors = self._trial.communicate()
        if not report:
            raise Error(errors.strip())
        if self._refusal:
            return "failed", self._refusal, {}
        ending = json.loads(report)
        return ending["outcome"], ending["message"], ending["outputs"]

    def _underlying(self, file: str) -> str:
        definition = self.describe(file)
        return (definition.file if definition else file).upper()

    def _request(self, request: dict[str, Any] | None, *others: Any, **options: Any) -> Any:
        if request and "submit" not in request:
            call, file = next(iter(request.items()))
            if call in CHANGES and self._read_only and self._underlying(file) in self._read_only:
                cause = "the program may only read it, since it is in `reads` in refdata.cfg"
                self._refusal = self._refusal or f'{call} "{file}": {cause}'
            if self._refusal:
                raise Error(self._refusal, "invalid")
            answer = super()._request(request, *others, **options)
            self.used.append(file)
            return answer
        return super()._request(request, *others, **options)


def with_relay(text: str, type: str) -> tuple[str, list[str]]:
    """Makes the relay the handler of a type. Also gives the `reads` of that type's program."""
    settings = _refdata.settings(text)
    for each in settings:
        if each.path in PROGRAM_TYPES and type.upper() in map(str.upper, each.texts):
            own = {s.path.partition(".")[2]: s for s in settings if s.entry == each.entry}
            changes = [(own[name], RELAY) for name in HANDLERS if name in own]
            changes += [(own[name], "") for name in REPLACED if name in own]
            return _refdata.edited(text, changes), own["reads"].texts if "reads" in own else []
    program = f'{{ program = "#TEST"; transactions = [{_refdata.quoted(type)}]; {RELAY} }}'
    programs = [each for each in settings if each.path == "N37"]
    if not programs:
        return f"{text}\nN37 = ( {program} );\n", []
    entries = [each for each in settings if each.path.startswith("N37.")]
    if not entries:
        return _refdata.edited(text, [(programs[0], f"N37 = ( {program} );")]), []
    start, first = programs[0].start, entries[0].entry
    if any(token[0] in "([" for token in _refdata.TOKEN.finditer(text, start, first)):
        return f"{text[:first]}{program}, {text[first:]}", []
    lone = text[first : text.rindex("}", first, programs[0].end) + 1]  # it needs no brackets
    return f"{text[:start]}N37 = ( {program}, {lone} );\n{text[programs[0].end:]}", []


@contextmanager
def trial(refdata: _refdata.Source, members: dict[str, Any]) -> Iterator[TrialBackend]:
    text, origin = _refdata.read(refdata)
    home = origin.parent if origin else Path.cwd()
    text = _refdata.with_sources_in(_refdata.with_includes(text, home), home)
    text, reads = with_relay(_refdata.without(text, OUTSIDE | UNPROMPTED), members["type"])
    with ExitStack() as stack:
        folder = Folder()
        stack.callback(folder.remove)
        (folder.path / "refdata.cfg").write_text(text, "utf-8")
        submission = {name: members[name] for name in ("type", "key", "records")}
        id = folder.run("submit", "--stream", input=json.dumps(submission) + "\n").stdout.strip()
        fifos = Fifos(folder.path)
        stack.callback(os.close, fifos.input)
        stack.callback(os.close, fifos.output)
        process = stack.enter_context(folder.launch("try", "--id", id, "--json"))
        stack.callback(process.terminate)
        assert process.stdout
        waiting = select.poll()
        waiting.register(fifos.input, select.POLLIN)
        waiting.register(process.stdout, select.POLLIN)
        if (fifos.input, select.POLLIN) not in waiting.poll():
            raise Error(process.communicate()[1].strip())
        backend = TrialBackend(Lines(fifos), process, reads)
        backend.members = {**members, **{name: backend.members[name] for name in submission}}
        yield backend
