"""The bytes of all brains, facts only, over the bytes of the sources that they summarise.

With Ollama down, the bytes of all brains over the bytes of the sources that have one.
"""

from bench.figures import Figure, require


def run(lab):
    files = lab.django()
    repository = lab.repository(files, lab.no_model())
    repository.sidecar("up")
    paths = repository.summarised()
    require(paths, "No brain was written.")
    brains = sum(len(repository.brain(path).encode()) for path in paths)
    sources = sum(len(files[path]) for path in paths)
    yield Figure(
        "all brains over their sources, facts only",
        f"{brains / sources:.1%} ({brains:,} of {sources:,} bytes)",
        "at most 20%",
        brains <= 0.2 * sources,
        {"brain_bytes": brains, "source_bytes": sources},
    )
