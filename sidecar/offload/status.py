"""Words the state of the model and its queue for an agent that is deciding whether to hand it work."""

from sidecar.api.brains import QueueReport
from sidecar.api.model import Health
from sidecar.errors import SidecarError
from sidecar.offload.failures import FOR_GUESTS
from sidecar.text import clip, counted, one_line

_LIST_BYTES = 4000


def describe_status(health: Health, queue: QueueReport, jobs: int, *, set_up: bool) -> str:
    """Fails when no call could succeed, with the cause first and the rest of the state after it."""
    lines = [*_model_lines(health), _queue_line(health, queue, jobs)]
    if health.paused:
        lines.append("Background work is paused until `sidecar model resume`; calls are still answered.")
    if queue.held_by:
        lines.append(f"Background work waits for the unfinished {queue.held_by}.")
    if not set_up:
        lines.append("This repository is not set up, so nothing goes on in the background; run `sidecar up`.")
    lines += [f"Warning: {warning}" for warning in health.warnings]
    if health.problem:
        raise SidecarError("\n".join([health.problem, *lines]))
    return "\n".join(lines)


def describe_status_for_guest(health: Health) -> str:
    """What a call would meet, and nothing of the machine, its other models or the checkout."""
    if health.problem:
        raise SidecarError(FOR_GUESTS)
    return f"{_model_line(health)}\n{_calls_line(health)}"


def _model_line(health: Health) -> str:
    speed = "" if health.tokens_per_second is None else f", {health.tokens_per_second:.0f} tokens/s"
    return f"Model: {health.name} (window {health.window} tokens{speed})"


def _calls_line(health: Health) -> str:
    return f"Queue: {counted(health.running, 'call')} running, {health.waiting} waiting"


def _model_lines(health: Health) -> list[str]:
    if not health.reachable:
        return []
    installed = f"Installed: {clip(one_line(', '.join(health.installed)), _LIST_BYTES) or 'none'}"
    if health.name is None:
        return [installed]
    share = "unknown until the model is loaded" if health.gpu_share is None else f"{health.gpu_share:.0%}"
    return [_model_line(health), f"GPU share: {share}", installed]


def _queue_line(health: Health, queue: QueueReport, jobs: int) -> str:
    time_left = f" (about {queue.seconds_left:.0f} s)" if queue.seconds_left else ""
    files = counted(queue.files, "file")
    return f"{_calls_line(health)}; {counted(jobs, 'offload job')}; {files} to describe{time_left}"
