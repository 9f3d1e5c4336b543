"""Odd spellings of resource keys and globs. tests/claims/test_globs.py checks overlap against brute force."""

import pytest
from hypothesis import strategies as st

from sidecar.claims.globs import overlap
from sidecar.claims.keys import file_key, keys_of, target_path
from sidecar.errors import InvalidRequest
from tests.fuzz.inputs import HALF_AN_EMOJI, fuzz, soup

WORDS = [
    "src",
    "a.py",
    "/",
    "/",
    "*",
    "**",
    "?",
    ".",
    "..",
    "[id]",
    "out",
    "in",
    "loop",
    "e\u0301",
    "x" * 260,
    "{a,b}",
    "{",
]
PATHS = soup(*WORDS, HALF_AN_EMOJI, "#", ":12", most=7)
LONGEST = 512


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys").resolve()
    (folder / "root/src").mkdir(parents=True)
    (folder / "root/src/a.py").touch()
    for link, target in {"out": folder, "in": "src", "loop": "loop"}.items():
        (folder / "root" / link).symlink_to(target)
    return folder / "root"


def key_or_none(given, root):
    try:
        return keys_of(given, root, LONGEST)[-1]
    except InvalidRequest:
        return None


@fuzz(st.sampled_from(["repo:", "repo:", " REPO: ", ""]), PATHS, examples=60, known=[("repo:", "./ a.py")])
def test_a_key_is_refused_or_is_given_back_in_a_spelling_that_means_the_same(root, prefix, path):
    if key := key_or_none(prefix + path, root):
        assert key.is_same(keys_of(key.text, root, 2 * LONGEST)[0])
        assert key.pattern is None or all(name not in ("", ".", "..") for name in key.pattern.split("/"))


@fuzz(PATHS, PATHS, examples=60)
def test_a_claim_on_files_conflicts_with_itself_and_with_everything_and_in_both_directions(root, first, second):
    patterns = [key.pattern for path in (first, second) if (key := key_or_none(f"repo:{path}", root))]
    for pattern in patterns:
        assert overlap(pattern, pattern) and overlap(pattern, "**")
        assert overlap(pattern, patterns[0]) == overlap(patterns[0], pattern)


@fuzz(PATHS, examples=60)
def test_a_tasks_target_is_inside_the_worktree_or_is_no_file(root, reference):
    reference = reference.replace("\0", "").replace(HALF_AN_EMOJI, "")
    if (path := target_path(reference, root)) is not None:
        assert not path.startswith("/") and ".." not in path.split("/")
        assert file_key(root, path).text == f"repo:{path}"
