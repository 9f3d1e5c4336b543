"""The tree that a set of search cases is about: a folder of the same name beside it, or a known download."""

from bench.downloads import files_in
from bench.figures import require

_SOURCE_DISTRIBUTIONS = {"aiohttp": "3.12.15", "sphinx": "8.2.3"}
# The package, its version, and the tree's folder in it.
_DEBIAN_PACKAGES = {
    "gin": ("golang-github-gin-gonic-gin-dev", "1.8.1", "usr/share/gocode/src/github.com/gin-gonic/gin")
}


def tree_for(downloads, cases):
    """The bytes of each file, by path."""
    name = cases.stem
    beside = cases.with_suffix("")
    if beside.is_dir():
        return files_in(beside)
    if name in _SOURCE_DISTRIBUTIONS:
        return downloads.source_files(name, _SOURCE_DISTRIBUTIONS[name])
    require(name in _DEBIAN_PACKAGES, f"{cases} has no tree to search; put it in {beside}.")
    return downloads.debian_files(*_DEBIAN_PACKAGES[name])
