"""Finds settings in reference data, and edits them. Only txnmon judges what they mean."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

Source = str | os.PathLike[str]

STRING = r'"(?:[^"\\]|\\.)*"'
COMMENT = r"(?:#|//)[^\n]*|/\*.*?\*/"
TOKEN = re.compile(rf"{COMMENT}|@include\s*({STRING})|{STRING}|[\w*-]+|\S", re.DOTALL)
ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}
DEEPEST_INCLUDE = 8


@dataclass
class Setting:
    path: str  # such as "N37.coprocess"
    entry: int  # where the bracket around it is, which tells one entry from another
    start: int
    end: int = 0
    texts: list[str] = field(default_factory=list)


def quoted(text: str) -> str:
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda found: rf"\x{ord(found[0]):02x}", text) + '"'


def unquoted(string: str) -> str:
    def character(found: re.Match[str]) -> str:
        return chr(int(found[1], 16)) if found[1] else ESCAPES.get(found[2], found[2])

    return re.sub(r"\\(?:x([0-9a-fA-F]{2})|(.))", character, string[1:-1])


def with_includes(text: str, folder: Path, depth: int = 0) -> str:
    def included(token: re.Match[str]) -> str:
        if not token[1]:
            return token[0]
        if depth == DEEPEST_INCLUDE:
            raise ValueError(f"{token[0]} is more than {DEEPEST_INCLUDE} deep")
        inner = (folder / unquoted(token[1])).read_text("utf-8-sig")
        return with_includes(inner, folder, depth + 1) + "\n"

    return TOKEN.sub(included, text)


def read(source: Source) -> tuple[str, Path | None]:
    """Its text, and the file if it is not given as text. A folder stands for its refdata.cfg."""
    if isinstance(source, str) and (not source.strip() or re.search("[=\n]|^@include", source)):
        if not os.path.exists(source):
            return source, None
    path = Path(source).absolute()
    if path.is_dir():
        path /= "refdata.cfg"
    return path.read_text("utf-8-sig"), path


def settings(text: str) -> list[Setting]:
    """In order. Each reaches to the next one, or to the end of its entry."""
    tokens = [each for each in TOKEN.finditer(text) if not each[0].startswith(("#", "//", "/*"))]
    found: list[Setting] = []
    brackets = [-1]
    within: list[Setting] = []

    def end_setting(at: int) -> None:
        if within and within[-1].entry == brackets[-1]:
            within.pop().end = at

    for before, token in zip(tokens, tokens[1:]):
        if token[0] in "=:":
            end_setting(before.start())
            path = f"{within[-1].path}.{before[0]}" if within else before[0]
            within.append(Setting(path, brackets[-1], before.start(), len(text)))
            found.append(within[-1])
        elif token[0] in "({[":
            brackets.append(token.start())
        elif token[0] in ")}]" and brackets[1:]:
            end_setting(token.start())
            brackets.pop()
        elif token[0].startswith('"') and within:
            earlier = within[-1].texts.pop() if before[0][0] == '"' and within[-1].texts else ""
            within[-1].texts.append(earlier + unquoted(token[0]))
    return found


def edited(text: str, changes: Iterable[tuple[Setting, str]]) -> str:
    """Each line keeps its number, for txnmon's messages."""
    for setting, new in sorted(changes, key=lambda change: -change[0].start):
        line_ends = "\n" * text.count("\n", setting.start, setting.end)
        text = f"{text[:setting.start]}{new} {line_ends}{text[setting.end:]}"
    return text


def without(text: str, paths: Iterable[str]) -> str:
    unwanted = set(paths)
    return edited(text, [(each, "") for each in settings(text) if each.path in unwanted])


def with_sources_in(text: str, folder: Path) -> str:
    """Copybooks and DDS members are read where they are, since they name others."""
    changes = []
    for setting in settings(text):
        category, _, name = setting.path.partition(".")
        if category == "layouts" and name in ("copybook", "dds", "source_folders"):
            paths = ", ".join(quoted(str(folder / each)) for each in setting.texts)
            value = f"[{paths}]" if name == "source_folders" else paths
            changes.append((setting, f"{name} = {value};"))
    return edited(text, changes)
