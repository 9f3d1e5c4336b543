"""Edits, branch switches, notes and claims for `--minutes`, through kills, Ollama outages and a full disk.

People and agents work on one daemon through real proxies while troubles come and go. The disk is a small tmpfs, or a
limit on file size where none can be mounted. Kills come only in the first 35%, so that the gauges are read on one long
life. The facts are compared with a fresh scan's.
"""

from bench.figures import MEGABYTE, Figure
from sidecar.text import clip, one_line
from tests.soak import gauges
from tests.soak.apart import soak


def run(lab):
    options = lab.options
    report = soak(lab.folder / "soak", options.seed, minutes=options.minutes, sidecar=[options.sidecar])
    readings, faults = report.pop("readings"), report["faults"]
    troubles = ", ".join(f"{name} ×{count}" for name, count in sorted(report["troubles"].items()))
    yield Figure(
        f"soak of {options.minutes:g} minutes, seed {options.seed}",
        f"{report['steps']:,} steps; {troubles}; disk: {report['disk']}",
    )
    yield Figure(
        "after the soak: brains, acknowledged writes, audit chain, `git fsck`, log",
        f"{len(faults)} faults in {report['brains']} brains, {report['note_writes']:,} note writes and "
        f"{report['task_and_claim_writes']:,} of tasks and claims"
        + "".join(f": {_brief(each)}" for each in faults[:1]),
        "none",
        not faults,
        report,
    )
    if len(readings) < gauges.FEWEST_READINGS:
        yield Figure("memory, descriptors, threads and watches", "the round was too short to judge them")
        return
    rising = gauges.rising(readings)
    for name, (early, late) in gauges.levels(readings).items():
        yield Figure(
            f"{name}, in the second and the last quarter of one daemon's {report['last_daemon_seconds']:.0f} s",
            f"{_amount(name, early)}, then {_amount(name, late)}",
            f"a rise of at most {_amount(name, gauges.ALLOWED[name])}",
            name not in rising,
            {"readings": [reading[name] for reading in readings]},
        )


def _amount(name, value):
    return f"{value / MEGABYTE:.1f} MB" if name == "memory" else str(value)


def _brief(fault):
    return clip(one_line(fault), 300)
