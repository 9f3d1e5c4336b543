"""What `read_symbol` gives of the lines above a definition."""

# Each file, and the first line that belongs to its `total`.
FILES = {
    "a.lua": ("local x = 1\n-- Adds up.\n-- Twice.\nfunction total() end\n", 2),
    "b.ex": ('defmodule B do\n  @rate "a"\n  @doc """\n  Adds up.\n  """\n  def total, do: 1\nend\n', 3),
    "c.ex": ('defmodule C do\n  @rate "a"\n  def total, do: 1\nend\n', 3),
    "d.ex": ('defmodule D do\n  @rate 1\n  # Says "sum"\n  def total, do: 1\nend\n', 3),
    "e.sh": ("#!/bin/sh\n# Adds up.\ntotal() { :; }\n", 2),
    "bin/f": ("#!/usr/bin/env ruby\n# Adds up.\ndef total; end\n", 2),
    "g.php": ("<?php\n/**\n * Adds up.\n */\nfunction total() {}\n", 2),
    "h.c": ("#define A 1\n// Adds up.\nint total(void) { return 1; }\n", 2),
}


def test_each_languages_comment_or_doc_comes_with_the_definition(project, start):
    for path, (text, _) in FILES.items():
        project.write(path, text)
    client = start().client()

    answers = {path: client.call("read_symbol", symbols=[f"{path}::total"]).text for path in FILES}
    firsts = {path: int(text.splitlines()[1].partition("\t")[0]) for path, text in answers.items()}
    assert firsts == {path: first for path, (_, first) in FILES.items()}
