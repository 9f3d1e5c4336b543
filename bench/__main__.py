"""The command line: runs the named benchmarks one after another, and prints one table."""

import argparse
import dataclasses
import json
import os
import platform
import shutil
import signal
import sys
import time
from pathlib import Path

from bench import registry
from bench.figures import Unmeasurable, table
from bench.lab import Options, open_lab, warm_up


def main():
    arguments = _parse_arguments()
    options = Options(**{field.name: getattr(arguments, field.name) for field in dataclasses.fields(Options)})
    # So that a kill unwinds as Ctrl-C does, and no daemon is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    machine = _machine()
    try:
        if not options.in_process:
            warm_up(options)
    except Unmeasurable as error:
        sys.exit(str(error))
    runs = [_run(name, options) for name in arguments.names or registry.NAMES]
    figures = [figure for run in runs for figure in run["figures"]]
    if arguments.json:
        print(json.dumps({"machine": machine, "folder": options.folder, "runs": runs}, default=dataclasses.asdict))
    elif figures:
        part = f" Django is cut down to {options.folder}." if options.folder else ""
        print(f"{table(figures)}\n\n{machine}.{part}")
    return int(any(run["error"] for run in runs) or any(figure.met is False for figure in figures))


def _run(name, options):
    print(f"{name}: {registry.summary(name)}", file=sys.stderr)
    started = time.monotonic()
    figures = []
    error = None
    try:
        with open_lab(options) as lab:
            for figure in registry.load(name).run(lab):
                print(f"  {figure.measure}: {figure.result}", file=sys.stderr)
                figures.append(figure)
    except Unmeasurable as reason:
        error = str(reason)
    seconds = round(time.monotonic() - started)
    print(f"  Failed: {error}" if error else f"  Took {seconds} s.", file=sys.stderr)
    return {"name": name, "seconds": seconds, "error": error, "figures": figures}


def _machine():
    system = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    return f"{system}, load {os.getloadavg()[0]:.1f} at the start"


def _parse_arguments():
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Measures Sidecar. The exit status is 1 if a target is missed or a benchmark cannot run.",
        epilog="benchmarks:\n" + "\n".join(f"  {name:<15}{registry.summary(name)}" for name in registry.NAMES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    here = str(Path(sys.executable).with_name("sidecar"))
    parser.add_argument("names", nargs="*", metavar="NAME", help="the benchmarks to run; default: all")
    parser.add_argument("--json", action="store_true", help="print the figures with their raw numbers, as JSON")
    parser.add_argument("--sidecar", default=here, metavar="PATH", help="the executable; default: this checkout's")
    parser.add_argument("--ollama", metavar="URL", help="your own Ollama, for replay, reuse, prose and busy")
    parser.add_argument("--model", metavar="NAME", help="the model to use there")
    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads for a real model")
    parser.add_argument("--folder", default="", metavar="PATH", help="use only this part of Django, as in django/http")
    parser.add_argument("--seed", type=int, default=Options.seed, metavar="N", help="for soak, team and references")
    parser.add_argument("--minutes", type=float, default=Options.minutes, metavar="N", help="the length of soak")
    parser.add_argument("--only", action="append", default=[], metavar="NAME", help="a language or code base to use")
    parser.add_argument("--sample", type=int, default=Options.sample, metavar="N", help="definitions of each group")
    parser.add_argument("--in-process", action="store_true", help="references: no daemon, and list each difference")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in registry.NAMES]:
        parser.error(f"{unknown[0]} is not a benchmark; choose from {', '.join(registry.NAMES)}.")
    if bool(arguments.ollama) != bool(arguments.model):
        parser.error("--ollama and --model go together; give both.")
    if arguments.ollama and not arguments.ollama.startswith(("http://", "https://")):
        parser.error(f"{arguments.ollama} is not a URL; give --ollama one that starts with http:// or https://.")
    if not (executable := shutil.which(arguments.sidecar)):
        parser.error(f"{arguments.sidecar} is not an executable; give --sidecar the path of an installed `sidecar`.")
    if not arguments.minutes > 0:
        parser.error(f"--minutes is {arguments.minutes:g}; give a length above 0.")
    if arguments.sample < 1:
        parser.error(f"--sample is {arguments.sample}; give a number above 0.")
    arguments.folder = arguments.folder.strip("/")
    arguments.sidecar = os.path.abspath(executable)
    return arguments


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
