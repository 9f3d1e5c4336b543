"""Overlap against brute force: every short path is tried on a matcher that shares no code with the product's."""

import itertools
import re
from functools import cache

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sidecar.api.actors import OWNER
from sidecar.claims import globs, rows
from sidecar.claims.keys import Key

EVERY_TEXT = ("".join(letters) for size in range(1, 9) for letters in itertools.product("ab/", repeat=size))
PATHS = "\n".join(text for text in EVERY_TEXT if all(text.split("/")))
MEANINGS = {"?": "[^/\n]", "*": "[^/\n]*"}

names = st.lists(st.sampled_from(["a", "b", "?", "*", "**"]), min_size=1, max_size=3).map("".join)
# Two globs of up to four tokens that overlap share a path of at most eight characters.
patterns = st.lists(names | st.just("**"), min_size=1, max_size=3).map("/".join)
short_patterns = patterns.filter(lambda glob: len(re.sub(r"\*+", "*", glob)) <= 4)


@cache
def matched_by(glob):
    *folders, last = glob.split("/")
    parts = ["(?:.*/)?" if re.fullmatch(r"\*\*+", name) else translated(name) + "/" for name in folders]
    return frozenset(re.findall(f"^{''.join(parts)}{translated(last)}$", PATHS, re.MULTILINE))


def translated(name):
    return re.sub(r"\*\*+|[*?]", lambda match: MEANINGS.get(match[0], ".*"), name)


@settings(max_examples=300, suppress_health_check=[HealthCheck.too_slow])
@given(patterns, patterns)
def test_a_real_overlap_is_never_missed_by_the_walk_or_by_the_index(first, second):
    if matched_by(first) & matched_by(second):
        assert globs.overlap(first, second)
        for end in (globs.head_of, globs.tail_of):
            assert end(first).startswith(end(second)) or end(second).startswith(end(first))


@settings(max_examples=200, suppress_health_check=[HealthCheck.too_slow])
@given(short_patterns, short_patterns)
def test_globs_overlap_only_if_some_path_matches_both(first, second):
    assert globs.overlap(first, second) == bool(matched_by(first) & matched_by(second))


def test_the_search_in_the_database_finds_every_claim_that_overlaps(world):
    names = ["a", "ab", "b", "?", "*b", "a*", "**"]
    every = ["/".join(parts) for depth in (1, 2) for parts in itertools.product(names, repeat=depth)]
    with world.state.writing() as connection:
        for glob in every:
            lease, _ = world.work.leases.grant(OWNER, 60, world.now)
            rows.add(connection, rows.Claim("shared", Key(glob, glob), lease, world.root, ""))
        for wanted in every:
            found = rows.in_the_way_of(connection, "shared", Key(wanted, wanted), world.now)
            nested = {glob for glob in every if globs.lies_below(glob, wanted) or globs.lies_below(wanted, glob)}
            expected = nested | {glob for glob in every if matched_by(glob) & matched_by(wanted)}
            assert sorted(claim.key.text for claim in found) == sorted(expected)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("src/auth/**", "src/auth/login.py", True),
        ("src/auth/**", "src/**/*.py", True),
        ("**/*.py", "setup.py", True),
        ("src/auth/**", "src/api/**", False),
        ("**/*.py", "**/*.ts", False),
        ("src/*", "src/a/b.py", False),
        ("app/[id]/page.tsx", "app/i/page.tsx", False),
        ("app/[id]/page.tsx", "app/*/page.tsx", True),
    ],
)
def test_everyday_globs(first, second, expected):
    assert globs.overlap(first, second) == globs.overlap(second, first) == expected
