"""The bank's clients and its operator, each in a thread, and the record of what they were told."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count

from crash.bank import HELD_TYPE, NOT_ALL_DONE, QUEUES, REFUSED
from support.waiting import DEADLINE, wait_until

ACCOUNTS = 40
KEYS = 6
OPERATORS_SLOWNESS = 5


@dataclass
class Testimony:
    """What the clients sent and were told. The field `ref` names each transaction."""

    sent: dict = field(default_factory=dict)  # ref: the type, key and records
    batches: list = field(default_factory=list)  # the refs of each
    acknowledged: list = field(default_factory=list)  # (ref, id), each time that an id was printed
    completed: list = field(default_factory=list)  # (id, seq), for each that was reported done


class Client:
    """Each public method is one thing that a user does, through the product's commands."""

    def __init__(self, bank, testimony, seed):
        self._bank = bank
        self._testimony = testimony
        self._random = random.Random(seed)
        self._refs = (f"{seed}.{number}" for number in count())
        self._seq = 0

    def _invent(self, type=None, legs=1, memo=None):
        pick = self._random.randrange
        type = type or self._random.choices(["TRF", "BIL", "FEE", HELD_TYPE], [12, 4, 1, 2])[0]
        ref, key = next(self._refs), f"{QUEUES[type]}{pick(KEYS)}"
        records = [
            {"ref": ref, "key": key, "from": f"A{pick(ACCOUNTS)}", "to": f"A{pick(ACCOUNTS)}"}
            | {"amount": str(1 + pick(9999)), "memo": memo or "m" * (1 + pick(1000))}
            for _ in range(legs)
        ]
        self._testimony.sent[ref] = {"type": type, "key": key, "records": records}
        return ref, self._testimony.sent[ref]

    def _submit(self, refs, words, has_token, input="", ids_in=lambda lines: map(int, lines)):
        """With a token it tries until it is answered, and sometimes once more. Without, once."""
        answers_wanted = self._random.choice([1, 1, 1, 2])
        deadline = time.monotonic() + 2 * DEADLINE
        while answers_wanted > 0:
            assert time.monotonic() < deadline, f"{refs[0]} gets no answer"
            ended, lines = self._bank.run("submit", *words, input=input, also=[NOT_ALL_DONE])
            ids = list(ids_in(lines))
            assert len(ids) == len(refs) or not ended, f"{len(refs)} were sent, and got {lines}"
            self._testimony.acknowledged.extend(zip(refs, ids))
            answers_wanted = answers_wanted - ended if has_token else 0

    def _flags(self, token):
        """Half have a token. Half wait for the outcome, which keeps the backlog short."""
        pick = self._random.choice
        return pick([[], ["--token", token]]) + pick([[], ["--wait"]])

    def submit_one(self, insists=False):
        ref, transaction = self._invent()
        flags = ["--token", ref] if insists else self._flags(ref)
        fields = [f"{name}={value}" for name, value in transaction["records"][0].items()]
        words = [transaction["type"], "--key", transaction["key"], *flags, *fields]
        self._submit([ref], words, "--token" in flags)

    def submit_stream(self):
        pick = self._random.randint
        sent = dict(self._invent(legs=pick(1, 3)) for _ in range(pick(1, 30)))
        has_token = self._random.random() < 0.5
        lines = [each | ({"token": ref} if has_token else {}) for ref, each in sent.items()]
        self._submit(list(sent), ["--stream"], has_token, _json_lines(lines))

    def submit_batch(self):
        # A large one is staged over several commits.
        size = 2500 if self._random.random() < 0.04 else self._random.randint(2, 80)
        self._submit_batch(dict(self._invent("TRF") for _ in range(size)))

    def flood(self):
        """Fills enough of the log for a checkpoint, which is likely to be under way on return."""
        memo = "m" * 100_000
        self._submit_batch(dict(self._invent("TRF", memo=memo) for _ in range(85)), flags=[])

    def _submit_batch(self, sent, flags=None):
        refs = list(sent)
        self._testimony.batches.append(refs)
        flags = self._flags(refs[0]) if flags is None else flags
        words = ["TRF", "--file", "-", "--format", "jsonl", "--key-field", "key", *flags]
        rows = _json_lines(each["records"][0] for each in sent.values())
        self._submit(refs, words, "--token" in flags, rows, _ids_of_batch)

    def read_completions(self):
        for line in self._bank.run("messages", "--after", self._seq, "--json")[1]:
            message = json.loads(line)
            self._seq = message["seq"]
            if message["state"] == "done":
                self._testimony.completed.append((message["id"], message["seq"]))

    def operate(self):
        """Brings back the subsystem and the monitors in error, and reruns what is in doubt."""
        self._bank.run("initiate", "--all", also=[REFUSED, NOT_ALL_DONE])
        self._bank.run("retry", "--state", "in_doubt")


def _json_lines(objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


def _ids_of_batch(lines):
    first, last = map(int, lines[0].split()) if lines else (1, 0)
    return range(first, last + 1)


# What each thread does, and how many seconds it rests after each time.
ROUTINES = [
    (Client.submit_one, 0.01),
    (Client.submit_stream, 0.1),
    (Client.submit_batch, 0.1),
    (Client.read_completions, 0.05),
    (Client.operate, 0.02),
]


class Workload:
    """Runs for the length of a `with` block, which ends when every client has had its answer."""

    def __init__(self, bank, seed):
        self.testimony = Testimony()
        self.flood = Client(bank, self.testimony, f"{seed}.flood").flood
        self.bystander = Client(bank, self.testimony, f"{seed}.bystander")
        self.slowness = 1  # how many rests in a row a client takes, unless it is awaited
        self._bank = bank
        self._seed = seed
        self._closing = threading.Event()
        self._closed = threading.Event()
        self._rounds = [0] * len(ROUTINES)
        self._awaited = list(self._rounds)
        self._threads = ThreadPoolExecutor(len(ROUTINES))

    def _repeat(self, number):
        routine, rest = ROUTINES[number]
        client = Client(self._bank, self.testimony, f"{self._seed}.{number}")
        # The others may be waiting for a monitor that only the operator can bring back.
        end = self._closed if routine is Client.operate else self._closing
        while not end.is_set():
            routine(client)
            self._rounds[number] += 1
            for rests in count(1):
                is_wanted = routine is Client.operate and rests >= OPERATORS_SLOWNESS
                is_wanted |= self._rounds[number] <= self._awaited[number]
                if end.wait(rest) or is_wanted or rests >= self.slowness:
                    break

    def __enter__(self):
        self._running = [self._threads.submit(self._repeat, n) for n in range(len(ROUTINES))]
        return self

    def raise_failure(self):
        """The operator's comes first, since without it the others may hang."""
        for thread in reversed(self._running):
            if thread.done():
                thread.result()

    def await_progress(self):
        """Left in peace, every client gets an answer, and all that was accepted gets its turn."""
        before = self._awaited = list(self._rounds)
        wait_until(
            lambda: self.raise_failure() or all(map(int.__gt__, self._rounds, before)),
            "every client to be answered",
        )
        ids = {id for _, id in self.testimony.acknowledged[-200:]}
        if ids:
            self._bank.run("wait", *ids, also=[NOT_ALL_DONE])

    def __exit__(self, *failure):
        self._closing.set()
        try:
            for thread, (routine, _) in zip(self._running, ROUTINES):
                if routine is not Client.operate:
                    thread.exception()
        finally:
            self._closed.set()
            self._threads.shutdown()
        self.raise_failure()
