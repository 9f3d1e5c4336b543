"""The share of time that a GPU-like model is kept busy while Django's backlog lasts.

The share of time with a call in flight, from the first call until 45 s after `up` returns, with the stand-in at 1 s a
call. `prose` gives the same share for a real model, up to the end of its last call.
"""

import time

from bench.models import GPU_SECONDS, busy_figure

SECONDS = 45


def run(lab):
    model = lab.own_model() or lab.stand_in(GPU_SECONDS)
    repository = lab.repository(lab.django(), model)
    repository.sidecar("up")
    time.sleep(SECONDS)
    has_backlog = repository.json("status")["queue"]["files"] > 0
    yield busy_figure(model, until_now=has_backlog)
