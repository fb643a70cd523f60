"""Dates and times from the text of their fields. It is apart so that few handlers import it."""

from collections.abc import Callable
from datetime import date, datetime, time


def time_of(text: str) -> time | str:
    return text if text.startswith("24") else time.fromisoformat(text)


def timestamp_of(text: str) -> datetime | str:
    seconds, _, fraction = text.partition(".")
    if "T24" in seconds or fraction[6:].strip("0"):
        return text
    return datetime.fromisoformat(f"{seconds}.{fraction[:6]:0<6}")


READERS: dict[str, Callable[[str], object]] = {
    "date": date.fromisoformat,
    "time": time_of,
    "timestamp": timestamp_of,
}
