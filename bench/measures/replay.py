"""Django 5.2 to 5.2.20, release by release: the bytes sent to the model, against sending each changed file whole.

After the first index, each of the 20 releases is written over the one before, and the prose is awaited. The figure is
the bytes of all request bodies sent to `/api/chat`. The baseline is one request for each changed file that gets prose,
whole, however large, with the same instructions and JSON envelope. The run fails unless that formula gives the exact
size of a real request of the first index.
"""

import json

from bench.figures import Figure, require
from bench.repository import header
from sidecar.brains.prose.generate import request_for, without_schema
from sidecar.brains.prose.project_context import context_for_brains
from sidecar.templates import prompt
from sidecar.text import decode

RELEASES = [f"5.2.{patch}" for patch in range(1, 21)]


def run(lab):
    files = lab.django()
    model = lab.own_model() or lab.stand_in()
    repository = lab.repository(files, model)
    repository.finish_prose()
    baseline = _Baseline(context_for_brains(repository.root), model.calls, files)

    steps = []
    for release in RELEASES:
        model.calls.clear()
        earlier, files = files, lab.django(release)
        changed = repository.replace_files(earlier, files)
        failed = repository.finish_prose()["prose"]["failed"]
        described = [path for path in changed if header(repository.brain(path), "model") not in (None, "none")]
        steps.append(
            {
                "release": release,
                "baseline": {path: baseline.size(path, files[path]) for path in described},
                "requests": [[call.prompt.partition("\n")[0], call.size] for call in model.calls],
                "failed": failed,
            }
        )
    yield _figure(model.label, steps)


def _figure(label, steps):
    sent = [size for step in steps for _, size in step["requests"]]
    whole = [size for step in steps for size in step["baseline"].values()]
    require(whole, "No source changes in these releases; choose another --folder.")
    return Figure(
        f"request bytes, replaying Django 5.2 to {RELEASES[-1]} ({label})",
        f"{sum(sent) / sum(whole):.1%} of the baseline: {sum(sent):,} in {len(sent)} calls, "
        f"against {sum(whole):,} in {len(whole)}",
        "at most 20%",
        sum(sent) <= sum(whole) / 5,
        {"steps": steps},
    )


class _Baseline:
    """Sizes the request for a whole file, in the envelope of one that the daemon really sent in the first index."""

    def __init__(self, context, calls, files):
        self._context = context
        self._envelope = {}
        openings = {call.prompt.partition("\n")[0]: call for call in reversed(calls)}
        for path in (path for path in files if path.endswith(".py")):
            call = openings.get(self._messages(path, files[path])[-1]["content"].partition("\n")[0])
            if call is not None:
                self._envelope = call.body
                if self.size(path, files[path]) == call.size:
                    return
        require(False, "No real request matches the baseline's; run bench from the checkout that --sidecar came from.")

    def size(self, path, content):
        body = self._envelope | {"messages": self._messages(path, content)}
        return len(json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode())

    def _messages(self, path, content):
        request = request_for(prompt("brain_whole", path=path, code=decode(content).strip("\n")), self._context)
        request = request if "format" in self._envelope else without_schema(request)
        return [{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}]
