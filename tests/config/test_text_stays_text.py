"""Awkward text, put through the programs that read the generated files."""

import json
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import tomli

from buildcfg.build.toolchain.programs import require_build_tool
from buildcfg.outputs.emit.quoting import c_string, cmake_string, json_records, toml_string

TEXTS = ['"); message(FATAL_ERROR', "${X} @X@ $ENV{HOME}", "*/ ??/ \\", "a\nb\t\x7f1", "é'#<b>", ""]


def test_c_strings(write):
    calls = "".join(f"fputs({c_string(text)}, stdout); putchar(0);" for text in TEXTS)
    write(f"#include <stdio.h>\nint main(void) {{ {calls} }}\n", "main.c")
    subprocess.run(["c++", "-xc", "-std=c99", "main.c", "-o", "main"], check=True)
    assert subprocess.check_output(["./main"]).decode().split("\0")[:-1] == TEXTS


def test_cmake_lists(write):
    texts = ["a;b", *(text for text in TEXTS if not text.endswith("\\"))]
    script = f"""cmake_minimum_required(VERSION 3.24)
        set(X expanded)
        set(items {" ".join(map(cmake_string, texts))})
        foreach(item IN LISTS items)
          file(APPEND out.txt "${{item}}|")
        endforeach()"""
    subprocess.run([require_build_tool("cmake"), "-P", write(script, "list.cmake")], check=True)
    assert Path("out.txt").read_text().split("|")[:-1] == texts


def test_toml_strings():
    assert [tomli.loads(f"a = {toml_string(text)}")["a"] for text in TEXTS] == TEXTS


def test_json_records():
    fields = {"rows": [{"id": text} for text in (*TEXTS, "}, {", '}, {"id": ')]}
    assert json.loads(json_records(fields)) == fields


def test_reports(cli, write):
    markup = '"><img src=x onerror=x>[bold]$grid\x1b[2J'
    catalog = f"""name = {toml_string(markup)}
        op.x.summary = {toml_string(markup)}
        op.x.instances = [{{ source = "<img>.cpp" }}, {{ source = "<img>2.cpp" }}]"""
    path = write('gpu_targets = "gfx906"\nexclude = [{ id = "*2" }]', "<img>[red]\x1b.toml")
    flags = {"catalog": write(catalog, "catalog.toml")}
    result = cli("plan", "--config", path, "--html=plan.html", "--svg=plan.svg", **flags)
    assert "<img>[red]\\x1b.toml:1" in result.out
    assert "\x1b" not in result.out + result.err + cli("list", "ops", **flags).out

    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.feed(Path("plan.html").read_text())
    assert tags.count("script") == 1
    assert not {"img", "onerror"} & set(tags)
    assert not list(ElementTree.parse("plan.svg").iterfind(".//{*}img"))
