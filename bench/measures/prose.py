"""Twenty small real files on a real model: valid brains, true facts, and how busy the model is kept.

The first 20 files of 300 to 1,500 bytes that import one another; Django's other modules are present but empty. A valid
brain has the source's hash, fresh prose by that model, a purpose, the five sections and at most 4 KB. Exports, with
their lines and methods, are checked by `ast`, and collaborators by grimp, directly or through a package's re-exports.
Whether the prose is true is not judged.
"""

import re

from bench import oracle
from bench.figures import Figure, require
from bench.models import busy_figure
from bench.repository import collaborators, describes, header, timed
from tests.support.project import section

FILES = 20
SMALL_BYTES = range(300, 1501)
HEADINGS = ["Purpose", "Key exports", "Collaborators", "Gotchas", "Conventions"]
_EXPORT = re.compile(r"- `([^`]+)` \(L(\d+)(?:-(\d+))?\)(?: — .*?(?:Methods: (.*))?)?((?:\n  - .*)*)")


def run(lab):
    django = lab.downloads.wheel_files("django", "5.2")
    true_edges = oracle.import_edges(lab.repository(django, lab.no_model()).root, "django")
    files = _small_files(django, true_edges)
    model = lab.real_model()
    # The other modules are there but empty, so that imports lead where they do in Django, and yet they get no brain.
    repository = lab.repository({path: b"" for path in django if path.endswith(".py")} | files, model)
    seconds, _ = timed(repository.finish_prose)
    brains = {path: repository.brain(path) for path in files}

    invalid = [path for path, brain in brains.items() if not _is_valid(brain, files[path], model.label)]
    yield Figure(
        f"valid brains for {FILES} small files ({model.label})",
        f"{FILES - len(invalid)}, in {len(model.calls)} calls and {seconds:.0f} s",
        str(FILES),
        not invalid,
        {"invalid": invalid, "brains": brains},
    )
    yield _truth_of_facts(brains, files, true_edges)
    yield busy_figure(model)


def _small_files(django, edges):
    """The first small files of Django that import one another, so that there are collaborators to check."""
    pairs = [pair for pair in sorted(edges) if all(len(django[path]) in SMALL_BYTES for path in pair)]
    paths = list(dict.fromkeys(path for pair in pairs for path in pair))[:FILES]
    require(len(paths) == FILES, f"Django has only {len(paths)} small files that import one another.")
    return {path: django[path] for path in paths}


def _is_valid(brain, content, model):
    return (
        describes(brain, content)
        and header(brain, "prose") == "fresh"
        and header(brain, "model").removesuffix(":latest") == model.removesuffix(":latest")
        and re.findall(r"^## (.*)$", brain, re.MULTILINE) == HEADINGS
        and section(brain, "Purpose") != "_None._"
        and len(brain.encode()) <= 4096
    )


def _truth_of_facts(brains, files, true_edges):
    exports = [
        (path, line)
        for path, brain in brains.items()
        for line in re.split(r"\n(?=- )", section(brain, "Key exports"))
        if line != "_None._"
    ]
    edges = [edge for path, brain in brains.items() for edge in collaborators(path, brain)[0]]
    require(exports and edges, "The brains list no export or no collaborator.")
    false_exports = [(path, line) for path, line in exports if not _is_real(line, files[path])]
    false_edges = [edge for edge in edges if edge not in true_edges and not _is_passed_on(edge, true_edges)]
    return Figure(
        "their exports and collaborators that are real",
        f"{len(exports) - len(false_exports)} of {len(exports)}, and {len(edges) - len(false_edges)} of {len(edges)}",
        "all",
        not (false_exports or false_edges),
        {"false_exports": false_exports, "false_collaborators": false_edges},
    )


def _is_passed_on(edge, true_edges):
    """Whether the importer imports a package's `__init__.py` that imports the other file."""
    importer, imported = edge
    packages = (other for path, other in true_edges if path == importer and other.endswith("/__init__.py"))
    return any((package, imported) in true_edges for package in packages)


def _is_real(line, content):
    export = _EXPORT.fullmatch(line)
    if export is None:
        return False
    name, start, end, listed, rows = export.groups()
    methods = re.findall(r"`(\w+)`", listed or "") + re.findall(r"def (\w+)", rows)
    return oracle.binds(content, name, int(start), int(end or start), methods)
