"""The `git.exe` that `wine.py` puts on the PATH, since no registry has a Windows git. It has wine run Linux's git.

wine's pipes do not reach a Linux program, so the streams pass through files. Paths work only on drive Z, Linux's root.
"""

import ctypes
import os
import sys

_SCRIPT = 'files=$1; cd "$2" && shift 2 && env -i "$@" <"$files.in" >"$files.out" 2>"$files.err"'
# Any other command may have inherited an input that never ends.
_READS_INPUT = ("--stdin", "--revs", "--index-info", "--batch", "--pathspec-from-file=-", "fast-import", "mktree")
_PASSED_ON = ("GIT_", "SIDECAR_", "XDG_", "LC_ALL", "HOME")


def for_linux(text: str) -> str:
    before, drive, path = text.partition("Z:")
    if drive and path.startswith(("\\", "/")):
        return before + path.replace("\\", "/")
    return text.removesuffix("nul") + "/dev/null" if text.rpartition("=")[2] == "nul" else text


def main() -> int:
    files = os.path.join(os.environ["WINE_GIT_FOLDER"], os.urandom(8).hex())
    with open(f"{files}.in", "wb") as file:
        if any(word.startswith(_READS_INPUT) for word in sys.argv[1:]):
            file.write(sys.stdin.buffer.read())
    variables = [f"{name}={value}" for name, value in os.environ.items() if name.startswith(_PASSED_ON)]
    git = [f"PATH={os.environ['WINE_GIT_PATH']}", *variables, "git", *sys.argv[1:]]
    words = [for_linux(word).encode() for word in ("/bin/sh", "-c", _SCRIPT, "sh", files, os.getcwd(), *git)]
    status = ctypes.WinDLL("ntdll")["__wine_unix_spawnvp"]((ctypes.c_char_p * (len(words) + 1))(*words), True)
    for ending, stream in (("out", sys.stdout), ("err", sys.stderr)):
        with open(f"{files}.{ending}", "rb") as file:
            stream.buffer.write(file.read())
    for ending in ("in", "out", "err"):
        os.remove(f"{files}.{ending}")
    return status


if __name__ == "__main__":
    sys.exit(main())
