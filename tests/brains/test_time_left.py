"""The time left of a backlog, on a simulated Ollama and clock, while the real search finds the concurrency."""

import math
import random
from dataclasses import dataclass

import pytest

from sidecar.brains.prose.pace import Pace
from sidecar.model.concurrency import ConcurrencySearch
from sidecar.model.values import Reply

ROOM = 8192


@dataclass(eq=False)
class File:
    size: int
    prompts: list
    replies: list


@dataclass(eq=False)
class Call:
    file: File
    sent: float
    limit: int
    share: float = 0
    end: float = 0


def file_of(size):
    parts = 1 if size < 20_500 else math.ceil(size / 17_500)
    return File(size, [size / parts + 300] * parts + [600] * (parts > 1), [])


def foreseen_ends(sizes, slots, others=0):
    """The end that is foreseen from the 12th second to the 40th, as a share of the true one.

    A call reads 50 KB a second and writes for about a second. It first waits `others` seconds for someone else's.
    """
    now, chance = 0, random.Random(1)
    pace, search = Pace(lambda: now), ConcurrencySearch()
    left = list(map(file_of, sizes))
    waiting, sent, ends = list(left), [], []
    while left:
        while waiting and len(sent) < search.limit:
            sent.append(Call(waiting.pop(0), now, search.limit))
        for call in sent[:slots]:
            call.end = call.end or now + others + call.file.prompts[0] / 50_000 + 1 + chance.uniform(0, 0.02)
        done = min(sent[:slots], key=lambda call: call.end)
        for call in sent:
            call.share += (done.end - now) / len(sent)
        now, file = done.end, done.file
        sent.remove(done)

        seconds = now - done.sent
        reply = Reply("", "m", 1, 25, seconds, file.prompts.pop(0) / 50_000, 1, seconds / done.share)
        search.record(reply, done.limit)
        pace.record_call(reply)
        file.replies.append(reply)
        if file.prompts:
            waiting.insert(1, file)
        else:
            pace.record_file(file.size, ROOM, file.replies)
            left.remove(file)
        if 12 <= now <= 40:
            ends.append(now + pace.seconds_for(each.size for each in left))
    return [end / now for end in ends]


def backlog(seed):
    chance = random.Random(seed)
    return [min(int(chance.lognormvariate(8.3, 1.3)), 100_000) for _ in range(500)]


@pytest.mark.parametrize("slots", [1, 3, 4, 8])
@pytest.mark.parametrize("seed", range(3))
def test_the_foreseen_end_stays_within_a_tenth_of_the_true_one(slots, seed):
    ends = foreseen_ends(backlog(seed), slots)
    assert 0.9 < min(ends) <= max(ends) < 1.1


def test_waits_for_someone_elses_calls_count():
    ends = foreseen_ends(backlog(1), slots=1, others=1)
    assert 0.8 < min(ends) <= max(ends) < 1.2


def test_the_time_left_does_not_depend_on_the_sizes_so_far():
    def estimate(sizes):
        now = 0
        pace = Pace(lambda: now)
        for size in sizes:
            reading = (size + 300) / 1000
            now += reading + 2
            reply = Reply("", "m", 1, 1, reading + 2, reading, 2)
            pace.record_call(reply)
            pace.record_file(size, ROOM, [reply])
        return pace.seconds_for([700] * 10 + [9700] * 10)

    assert estimate([100, 200] * 4) == estimate([15_000] * 8) == 10 * 3 + 10 * 12


def test_no_time_is_foreseen_between_another_models_first_call_and_its_first_file():
    pace, reply = Pace(), Reply("", "m", 1, 1, 3, 1, 2)
    pace.record_call(reply)
    pace.record_file(100, ROOM, [reply])
    assert pace.seconds_for([100]) == 3

    pace.record_call(Reply("", "other", 1, 1, 3, 1, 2))

    assert pace.seconds_for([100]) is None
