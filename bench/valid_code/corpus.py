"""The files of current packages, in two sets: those that the parsers were mended against, and those held out."""

import hashlib
import re
from collections import defaultdict
from typing import NamedTuple

from bench.downloads import files_in
from sidecar.syntax.registry import language_of
from sidecar.text import decode

MOST_FILES = 150
MOST_BYTES = 100_000

SETS = {
    "mended against": {
        "pypi": """homeassistant django pydantic sqlalchemy textual pyarrow numpy types-requests litestar polars sphinx
            ansible-core scipy-stubs pybind11 music-assistant-models mypy""",
        "npm": """react-native expo-modules-core expo-router react-native-screens react-native-reanimated effect zod
            @trpc/server @tanstack/router-core ra-ui-materialui tldraw @mui/material svelte webpack type-fest kysely
            @react-aria/interactions @blueprintjs/core primevue @nuxt/ui @astrojs/starlight bits-ui com.cysharp.unitask
            expo-updates @expo/cli expo-notifications expo-dev-launcher react-native-gesture-handler expo-camera
            expo-video @tanstack/query-core @apollo/client xstate valibot @mantine/core @chakra-ui/react @refinedev/core
            @wordpress/components @grafana/ui lexical eslint three @sveltejs/kit reka-ui flowbite-svelte
            @react-native/virtualized-lists com.neuecc.unirx @patternfly/react-core""",
        "debian": """rust-tokio rust-syn rust-cargo rust-rustix rust-diesel hugo prometheus gh jetty12 junit5
            guava-libraries rails ruby-graphql puppet-agent symfony php-twig wordpress curl git abseil qbittorrent
            protobuf thrift flatbuffers antlr4 godot postgresql-17 systemd fmtlib nlohmann-json3 lua-penlight luarocks
            neovim elixir-lang bash-completion scala-parser-combinators rust-wasmtime rust-rustls rust-rayon rust-jiff
            rust-sqlx-core rust-hyper rust-nix restic etcd rclone tomcat11 lucene9 maven jackson-databind redmine
            vagrant ruby-sequel jekyll php-laravel-framework doctrine roundcube nginx tmux libuv1 cmake catch2 doxygen
            spdlog zeroc-ice cecil opentk prosody awesome rabbitmq-server elixir-ex-doc dracut scala-xml""",
        "conda-forge": "go zig dart-sdk",
    },
    "held out": {
        "pypi": "fastapi-users dagster pyqtgraph duckdb onnx cattrs pandas-stubs aiohttp",
        "npm": """expo-image expo-audio expo-file-system expo-sqlite react-native-svg react-native-vision-camera
            @react-navigation/core @tanstack/table-core drizzle-orm @reduxjs/toolkit antd @fluentui/react-components
            @carbon/react @shopify/polaris @tiptap/core prettier-plugin-svelte pixi.js rollup metro quasar
            @vuepress/theme-default layerchart jp.keijiro.klak.hap com.github.asus4.onnxruntime""",
        "debian": """rust-bindgen rust-itertools rust-nom rust-winnow rust-zerocopy rust-serde
            rust-hashbrown golang-github-spf13-cobra syncthing libspring-java netty
            checkstyle picocli rubocop ruby-rack ruby-faraday ruby-sidekiq ruby-rspec phpunit phpmyadmin
            sqlite3 ncdu htop libgit2 leveldb ninja-build yaml-cpp tinyxml2 re2 openmcdf luakit
            elixir-makeup elixir-earmark-parser bats scala-pickling""",
    },
}
# The standard libraries that conda-forge ships as source: where each is installed, from what, and its folder there.
_CONDA = {
    "go": ("gopls-0.20.0", ["gopls=0.20.0", "go-nocgo=1.26"], "go/src"),
    "zig": ("zig-0.15", ["zig=0.15"], "lib/zig/std"),
    "dart-sdk": ("dart-3.12", ["--no-deps", "dart-sdk=3.12"], "lib"),
}

# What is broken on purpose, is a template, or is a copy of another project.
_LEFT_OUT = re.compile(
    r"(?i)(?:^|/)(?:testdata|_?_?fixtures?_?_?|_files|templates?|stubs|vendor(?:ed)?|third_?party|node_modules"
    r"|go/test|tests/(?:ui|compile-fail|fail|testsuite)|Tests/RunCMake|t/chainlint)/"
)


class File(NamedTuple):
    language: str
    package: str
    path: str
    text: str


def files_of(downloads, name):
    """Up to `MOST_FILES` of each language in each package, picked by the hash of their paths."""
    for registry, packages in SETS[name].items():
        for package in packages.split():
            by_language = defaultdict(list)
            for path, data in _download(downloads, registry, package).items():
                if len(data) <= MOST_BYTES:
                    by_language[language_of(path).name].append((hashlib.sha256(path.encode()).digest(), path, data))
            for language, files in by_language.items():
                texts = ((path, decode(data)) for _, path, data in sorted(files)[:MOST_FILES])
                yield from (File(language, package, path, text) for path, text in texts if text)


def _download(downloads, registry, package):
    if registry != "conda-forge":
        return downloads.newest_files(registry, package, _is_wanted)
    name, packages, folder = _CONDA[package]
    files = files_in(downloads.conda_folder(name, packages) / folder)
    return {path: data for path, data in files.items() if _is_wanted(path)}


def _is_wanted(path):
    return language_of(path) is not None and not _LEFT_OUT.search(path)
