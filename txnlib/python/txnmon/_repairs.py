"""The plans that repair transactions."""

from collections.abc import Iterable, Mapping

from ._error import Error
from ._fields import Record, Value, priority_of, text_of
from ._looking import filter_of
from ._plans import Ids, Plan, count_of, ids_of, operate
from ._results import Repaired


def change(request: dict[str, object], reason: str | None) -> Plan[Repaired]:
    reply, _ = yield from operate({**request, "reason": reason and text_of(reason)}, changes=True)
    refused, objection = reply.pop("refused", 0), reply.pop("objection", None)
    if refused:
        raise Error(f"{reply['changed']} skipped, and {refused} not: {objection}", "refused")
    return Repaired(reply)


def repair(
    action: str,
    ids: tuple[Ids | str, ...],
    reason: str | None,
    filters: Mapping[str, object],
    **more: object,
) -> Plan[Repaired]:
    chosen = filter_of(filters)
    if unset := [name for name in filters if name not in chosen]:
        raise Error(f"the filter {unset[0]} is None; to repair any, leave it out", "invalid")
    if bool(ids) == bool(chosen):
        raise Error("give either ids or filters, such as key", "invalid")
    request: dict[str, object] = {"ids": ids_of(ids)} if ids else {"filter": chosen}
    return change({"op": "repair", "action": action, **more, **request}, reason)


def retry(*ids: Ids, reason: str | None = None, **filters: object) -> Plan[Repaired]:
    """Runs failed or in-doubt transactions again."""
    return repair("retry", ids, reason, filters)


def skip(
    *ids: Ids, reason: str | None = None, go_on: bool = False, **filters: object
) -> Plan[Repaired]:
    """Gives transactions up, and lets the rest of their keys pass."""
    return repair("skip", ids, reason, filters, go_on=bool(go_on))


def resolve(*ids: Ids, reason: str | None = None, **filters: object) -> Plan[Repaired]:
    """Marks in-doubt transactions as done."""
    return repair("resolve", ids, reason, filters)


def interrupt(*ids: Ids, reason: str | None = None, **filters: object) -> Plan[Repaired]:
    """Ends running transactions, as failed or in doubt."""
    return repair("interrupt", ids, reason, filters)


def hold(*ids: Ids | str, reason: str | None = None, **filters: object) -> Plan[Repaired]:
    """Keeps transactions, or a whole queue, from running."""
    return set_held(True, ids, reason, filters)


def release(*ids: Ids | str, reason: str | None = None, **filters: object) -> Plan[Repaired]:
    """Lets held transactions, or a held queue, run."""
    return set_held(False, ids, reason, filters)


def set_held(
    held: bool, ids: tuple[Ids | str, ...], reason: str | None, filters: Mapping[str, object]
) -> Plan[Repaired]:
    queue = ids[0] if ids else filters.get("queue")
    if len(ids) + len(filters) == 1 and isinstance(queue, str):
        return change({"op": "hold_queue", "queue": text_of(queue), "held": held}, reason)
    return repair("hold" if held else "release", ids, reason, filters)


def set_priority(
    *ids: Ids, priority: int, reason: str | None = None, **filters: object
) -> Plan[Repaired]:
    """Gives unfinished transactions another priority, as `edit --priority` does."""
    return repair("edit", ids, reason, filters, priority=priority_of(priority))


def edit(
    id: int,
    fields: Record | None = None,
    *,
    key: Value | None = None,
    record: int | None = None,
    remove: str | Iterable[str] = (),
    reason: str | None = None,
) -> Plan[Repaired]:
    """Changes a transaction's key or fields, and not its state. None removes a field."""
    changes = {**(fields or {}), **dict.fromkeys([remove] if isinstance(remove, str) else remove)}
    if not changes and key is None:
        raise Error("give fields, remove or key", "invalid")
    request: dict[str, object] = {"op": "edit", "id": count_of("an id", id)}
    if key is not None:
        request["key"] = text_of(key)
    if changes:
        texts = {text_of(n): None if v is None else text_of(v) for n, v in changes.items()}
        number = None if record is None else count_of("record", record)
        request["changes"] = [{"record": number, "fields": texts}]
    yield from change(request, reason)
    return Repaired(changed=1, unchanged=0)
