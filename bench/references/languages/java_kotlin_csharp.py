"""Libraries in Java, Kotlin and C#, mostly with their tests, against each language's own compiler."""

import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

from bench.figures import require
from bench.references.compiled import Compiled
from bench.references.sample import Subject

_PROGRAMS = Path(__file__).parents[1] / "compilers"
_JAVA = ("java", "-Xmx2g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")


def _paths(root, extension):
    return sorted(path.relative_to(root).as_posix() for path in root.rglob(f"*{extension}"))


def _javac(lab, root):
    require(shutil.which("javac"), "Java's oracle needs a JDK, 17 or later.")
    return Compiled([*_JAVA, _PROGRAMS / "JavaNames.java"], root, _paths(root, ".java"))


def _kotlin_jars(downloads):
    return downloads.conda_folder("kotlin-2.0.20", ["--no-deps", "kotlin=2.0.20"]) / "libexec/kotlin/lib"


def _kotlinc(lab, root):
    require(shutil.which("javac"), "Kotlin's oracle needs a JDK from 17 to 21.")
    jars = _kotlin_jars(lab.downloads)
    command = [*_JAVA, "-cp", jars / "kotlin-compiler.jar", _PROGRAMS / "KotlinNames.java"]
    return Compiled([*command, jars / "kotlin-stdlib.jar"], root, _paths(root, ".kt"))


def _roslyn(lab, root):
    """The program is compiled without a project file, which would ask for packages."""
    home = lab.downloads.conda_folder("dotnet-10", ["dotnet-sdk=10.0"]) / "lib/dotnet"
    (roslyn,), (runtime,) = home.glob("sdk/*/Roslyn/bincore"), home.glob("shared/Microsoft.NETCore.App/*")
    folder = root.with_name(f"{root.name}-program")
    folder.mkdir()
    libraries = [shutil.copy(roslyn / f"Microsoft.CodeAnalysis{part}.dll", folder) for part in ("", ".CSharp")]
    framework = {"name": runtime.parent.name, "version": runtime.name}
    (folder / "names.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {"framework": framework}}))
    environment = os.environ | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "DOTNET_CLI_TELEMETRY_OPTOUT": "1"}
    references = [f"-r:{each}" for each in (*libraries, *runtime.glob("System*.dll"))]
    compiler = [home / "dotnet", roslyn / "csc.dll", f"-out:{folder / 'names.dll'}", *references]
    done = subprocess.run([*compiler, _PROGRAMS / "CSharpNames.cs"], env=environment, capture_output=True, text=True)
    require(done.returncode == 0, f"C#'s oracle did not compile: {done.stdout[-1500:]}")
    return Compiled([home / "dotnet", folder / "names.dll"], root, _paths(root, ".cs"), environment)


_LANGUAGES = {
    "java": (".java", _javac, "javac"),
    "kotlin": (".kt", _kotlinc, "kotlinc"),
    "csharp": (".cs", _roslyn, "Roslyn"),
}


def _subject(name, language, files):
    extension, *oracle = _LANGUAGES[language]
    return Subject(name, language, (extension,), files, *oracle, is_judged=lambda path: path.endswith(extension))


def _debian(language, package, version, *folders):
    def files(downloads):
        everything = downloads.debian_source_files(package, version)
        return {path: content for path, content in everything.items() if path.startswith(folders)}

    return _subject(f"{package}-{version.partition('-')[0].partition('+')[0]}", language, files)


def _kotlin_reflect(downloads):
    with zipfile.ZipFile(_kotlin_jars(downloads) / "kotlin-reflect-sources.jar") as archive:
        paths = (path for path in archive.namelist() if path.startswith("kotlin/reflect/") and "/impl/" not in path)
        return {path: archive.read(path) for path in paths if path.endswith((".kt", ".java"))}


SUBJECTS = [
    _debian("java", "jsoup", "1.15.3-1", "src/"),
    _debian("java", "junit4", "4.13.2-3", "src/"),
    _subject("kotlin-reflect-2.0.20", "kotlin", _kotlin_reflect),
    _subject("pythonnet-3.0.5", "csharp", lambda downloads: downloads.source_files("pythonnet", "3.0.5")),
]
