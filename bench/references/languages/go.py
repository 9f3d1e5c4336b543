"""Debian's sources of Go modules, with their tests, against gopls. Their dependencies are absent for both sides."""

import re

from bench.references.language_server import LanguageServer
from bench.references.sample import Subject

# gopls answers for one platform.
_ELSEWHERE = re.compile(
    r"(^|/)(_|testdata/)|_(windows|plan9|js|bsd|darwin|other|wasm|appengine|safe|go11\d)(_test)?\.go$"
)


class _Gopls(LanguageServer):
    def settle(self):
        self.wait_for(lambda method, said: method == "$/progress" and said["value"]["kind"] == "end")


def _gopls(lab, root):
    programs = lab.downloads.conda_folder("gopls-0.20.0", ["gopls=0.20.0", "go-nocgo=1.26"])
    module = re.search(r"^module .*", (root / "go.mod").read_text(), re.MULTILINE)[0]
    (root / "go.mod").write_text(f"{module}\n\ngo 1.21\n")
    environment = {"PATH": f"{programs / 'go' / 'bin'}:{programs / 'bin'}", "GOROOT": str(programs / "go")}
    environment |= {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    return _Gopls([programs / "bin" / "gopls"], root, "go", environment=environment)


def _subject(package, version, folder):
    def files(downloads):
        return downloads.debian_files(
            f"golang-github-{package}-dev", version, f"usr/share/gocode/src/github.com/{folder}"
        )

    name = f"{folder.rpartition('/')[2]}-{version}"
    return Subject(name, "go", (".go",), files, _gopls, "gopls", is_judged=lambda path: not _ELSEWHERE.search(path))


SUBJECTS = [
    _subject("go-git-go-git", "5.4.2", "go-git/go-git"),
    _subject("yuin-goldmark", "1.5.4", "yuin/goldmark"),
    _subject("hashicorp-raft", "1.1.2", "hashicorp/raft"),
    _subject("prometheus-client-golang", "1.14.0", "prometheus/client_golang"),
]
