"""How much of an Ollama with 1, 4 and 8 slots a backlog uses, how soon a caller starts, and how true `status` is.

The stand-in sleeps: a second to write each answer, and a second to read 50 KB. The backlog is Django's, with the
concurrency unset. Use is the share of the slots' time with a call in service, over 15 s after the first 12. Callers
then come from that daemon and from another repository's.
"""

import statistics
import time

from bench.figures import Figure, require

SLOTS = (1, 4, 8)
SETTLING_SECONDS = 12
MEASURED_SECONDS = 15
CALLERS = 3


def run(lab):
    files = {path: content for path, content in lab.django().items() if path.endswith(".py")}
    for slots in SLOTS:
        model = lab.stand_in()
        fake = model.server
        fake.slots, fake.writing_seconds, fake.seconds_a_byte = slots, 1.0, 1 / 50_000
        other = lab.repository({"README": b"Nothing to describe.\n"}, model)
        other.sidecar("up")
        busy = lab.repository(files, model)
        busy.sidecar("up")
        time.sleep(SETTLING_SECONDS)
        require(fake.calls, "The backlog did not begin.")

        start, reports = time.monotonic(), []
        while time.monotonic() < start + MEASURED_SECONDS:
            reports.append((busy.json("status"), time.monotonic()))
            time.sleep(2)
        end = time.monotonic()
        yield _use(fake, start, end)
        yield from _truth_of_status(fake, reports, start, end)
        for whose, repository in (("the same daemon", busy), ("another daemon", other)):
            yield _callers(fake, whose, repository)
        for repository in (busy, other):
            repository.sidecar("down")


def _use(fake, start, end):
    def share(since):
        spans = [(max(call.served, since), min(call.ended or end, end)) for call in list(fake.calls) if call.served]
        return sum(max(0, last - first) for first, last in spans) / (end - since) / fake.slots

    steady, whole = share(start), share(fake.calls[0].started)
    result = f"{steady:.0%} ({whole:.0%} from the first call, over {end - fake.calls[0].started:.0f} s)"
    return Figure(f"use of {fake.slots} slots", result, "90%", steady >= 0.9, {"steady": steady, "whole": whole})


def _truth_of_status(fake, reports, start, end):
    ended = [call for call in list(fake.calls) if call.ended and start <= call.ended <= end]
    arrived = sum(len(fake.answer(call)) / 4 for call in ended) / (end - start)
    shown = statistics.median(report["model"]["tokens_per_second"] for report, _ in reports)
    yield Figure("  tokens a second that `status` shows, and that arrive", f"{shown:.0f} and {arrived:.0f}")
    ends = [report["queue"]["seconds_left"] + when - start for report, when in reports]
    yield Figure("  the end that it foresees, earliest and latest", f"{min(ends):.0f} s and {max(ends):.0f} s")


def _callers(fake, whose, repository):
    proxy = repository.proxy()
    proxy.call("codebrain_status")
    waits = []
    for number in range(CALLERS):
        time.sleep(1 + number / CALLERS)
        question = f"Question {number} from {whose}."
        asked = time.monotonic()
        proxy.call("codebrain_generate", prompt=question)
        waits.append(next(call for call in list(fake.calls) if question in call.prompt).served - asked)
    return Figure(
        f"  a caller's longest wait, from {whose}", f"{max(waits):.2f} s", "1 s", max(waits) <= 1, {"s": waits}
    )
