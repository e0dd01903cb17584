"""A command line of gcc, clang, hipcc or nvcc, taken apart."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cu", ".hip")
LAUNCHERS = ("ccache", "sccache", "distcc", "icecc", "buildcache")

# Other spellings of the flags that are looked at, which are mostly nvcc's.
_SYNONYMS = {
    "--output-file": "-o",
    "--output": "-o",
    "--compile": "-c",
    "--device-c": "-dc",
    "--x": "-x",
    "--generate-dependencies-with-compile": "-MD",
    "--generate-nonsystem-dependencies-with-compile": "-MMD",
    "--dependency-output": "-MF",
    "--dependency-target-name": "-MT",
    "--generate-dependency-targets": "-MP",
    "--generate-code": "-gencode",
    "--gpu-architecture": "-arch",
    "--gpu-code": "-code",
    "--amdgpu-target": "--offload-arch",
    "--cuda-gpu-arch": "--offload-arch",
    "--options-file": "-optf",
    "--relocatable-device-code": "-rdc",
}
_WITH_VALUE = re.compile(
    r"-(?:[oxIDULlBTuz]|M[FTQJ]|include|include-pch|imacros|i(?:system|quote|dirafter|sysroot)"
    r"|X[\w-]+|mllvm|target|arch|code|gencode|ccbin|optf|rdc|odir|t|-threads|-param|-sysroot"
    r"|-(?:compiler|linker|ptxas)-options|-compiler-bindir|-pre-include|-offload-arch)"
)
_JOINED = re.compile(r"(-M[FTQ]|-x(?=c|hip)|-o(?!dir|ptf|pt-|bjtemp|penmp))(.+)")
_NO_OBJECT = re.compile(
    r"-(?:E|S|MM?|fsyntax-only|###|-?(?:ptx|cubin|fatbin|cuda|dryrun|genco|preprocess)"
    r"|-generate-(?:nonsystem-)?dependencies|-(?:cuda|offload)-device-only|cc1)"
)
# The flags that bear on names, visibility and the object's format.
_OF_THE_ABI = re.compile(
    r"-B.*|--?(?:std|stdlib|target|sysroot|gcc-toolchain|driver-mode|rocm-path)"
    r"|-m(?:32|64|x32|abi|arch|cmodel|float-abi)"
    r"|-f(?:no-)?(?:pi[ce]|PI[CE]|visibility.*|exceptions|rtti|(?:clang-)?abi-.*|char8_t|common"
    r"|(?:un)?signed-char|short-.*|ms-extensions|permissive|function-sections|cf-protection)"
)
DEPENDENCY_FLAGS = ("-MD", "-MMD", "-MF", "-MT", "-MQ", "-MP")


class Option(NamedTuple):
    flag: str  # empty for a file
    value: str
    words: tuple[str, ...]  # as it was written

    @property
    def is_source(self) -> bool:
        return not self.flag and self.value.endswith(SOURCE_SUFFIXES)


def _options(words: Sequence[str], folder: Path, depth: int = 0) -> Iterator[Option]:
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        flag = _SYNONYMS.get(name, name)
        if not word.startswith("-"):
            option = Option("", word, (word,))
        elif not equals and _WITH_VALUE.fullmatch(flag):
            value = next(rest, "")
            option = Option(flag, value, (word, value))
        elif flag == name and (joined := _JOINED.fullmatch(word)):
            option = Option(joined[1], joined[2], (word,))
        elif word.startswith(("-Wp,-MD,", "-Wp,-MMD,")):
            _, flag, value = word.split(",", 2)
            yield Option("-MF", value, ())
            option = Option(flag, "", (word,))
        else:
            option = Option(flag, value, (word,))
        listed = option.value if option.flag == "-optf" else word[1:] if word[:1] == "@" else ""
        if listed and depth < 8 and (folder / listed).is_file():
            inner = shlex.split(os.fsdecode((folder / listed).read_bytes()))
            yield from _options(inner, folder, depth + 1)
        else:
            yield option


class Invocation:
    def __init__(self, words: Sequence[str], folder: Path) -> None:
        self.words, self.folder = list(words), folder
        start = 0
        while Path(words[start]).name in LAUNCHERS and start + 1 < len(words):
            start += 1
            while re.match(r"\w+=", words[start]) and start + 1 < len(words):  # ccache's settings
                start += 1
        self.launchers = list(words[:start])
        # distcc takes cc where no compiler is named, and zig takes a mode.
        named = not start or not words[start].startswith("-")
        end = start + named + (words[start + 1 : start + 2] in (["cc"], ["c++"]))
        self.compiler = list(words[start:end]) or ["cc"]
        self.options = list(_options(words[end:], folder))
        self.sources = [option.value for option in self.options if option.is_source]

    def has(self, *flags: str) -> bool:
        return any(option.flag in flags for option in self.options)

    def values(self, *flags: str) -> list[str]:
        return [option.value for option in self.options if option.flag in flags]

    def without(self, *flags: str) -> list[str]:
        """The words of the other options. "" stands for the files."""
        return [word for o in self.options if o.flag not in flags for word in o.words]

    def command(self, options: Sequence[Option]) -> list[str]:
        return [*self.launchers, *self.compiler, *(word for o in options for word in o.words)]

    def run(self, arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
        """Its compiler, without any launcher, on other arguments."""
        return subprocess.run(
            [*self.compiler, *arguments],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
        )

    @property
    def plain_flags(self) -> list[str]:
        """For a text that needs no header and has no GPU code."""
        flags = [word for o in self.options if _OF_THE_ABI.fullmatch(o.flag) for word in o.words]
        if "hipcc" in Path(self.compiler[0]).name:  # or it would ask the machine for its GPUs
            flags += [f"--offload-arch={name}" for name in self.values("--offload-arch")[:1]]
        return [*flags, "-w", "-Wno-everything"]

    @property
    def is_nvcc(self) -> bool:
        return "nvcc" in Path(self.compiler[0]).name

    @property
    def makes_code(self) -> bool:
        return not any(_NO_OBJECT.fullmatch(option.flag) for option in self.options)

    @property
    def links(self) -> bool:
        return not self.has("-c", "-dc")

    def output(self, source: str = "") -> str:
        default = "a.out" if self.links else Path(source).stem + ".o"
        return [default, *self.values("-o")][-1]

    def language(self, source: str) -> str:
        """One of c, c++, cuda and hip."""
        name, suffix = Path(self.compiler[0]).name, Path(source).suffix
        if stated := [value for value in self.values("-x") if value != "none"]:
            return "cuda" if stated[-1] == "cu" else stated[-1]
        if suffix == ".c":
            return "c++" if "++" in name else "c"
        if suffix == ".hip" or "hipcc" in name:
            return "hip"
        return "cuda" if suffix == ".cu" else "c++"
