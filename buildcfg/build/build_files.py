"""Recipes as CMake reads them, and as a file for Ninja that needs no CMake."""

import shlex
from collections.abc import Iterable, Sequence

from buildcfg.build.recipes import Recipe
from buildcfg.outputs.emit.quoting import NOTICE, cmake_string

NINJA_FILE = "packs.ninja"


def cmake_list(name: str, values: Iterable[str]) -> str:
    items = "".join(f"\n  {cmake_string(value)}" for value in values)
    return f"set({name}{items})\n"


def _arguments(words: Iterable[str]) -> str:
    return " ".join(word if word.startswith("${") else cmake_string(word) for word in words)


def cmake_recipes(recipes: Sequence[Recipe]) -> str:
    """Calls of the function in cmake/units.cmake."""
    return "".join(
        f"ck_recipe({_arguments((r.label, r.file, r.depfile))}\n  INPUTS {_arguments(r.inputs)}\n"
        f"  COMPILE {_arguments(r.compile)}\n  FINISH {_arguments(r.finish)})\n"
        for r in recipes
    )


def ninja_recipes(recipes: Sequence[Recipe]) -> str:
    """The paths are of letters, digits and signs that Ninja takes as they are."""
    lines = [f"# {NOTICE}", "rule make", "  command = $commands", "  deps = gcc"]
    for recipe in recipes:
        commands = f"{shlex.join(recipe.compile)} && {shlex.join(recipe.finish)}"
        lines += [
            f"build {recipe.file}: make {' '.join(recipe.inputs)}",
            f"  commands = {commands.replace('$', '$$')}",
            f"  depfile = {recipe.depfile}",
            f"  description = Compiling {recipe.label}",
        ]
    return "\n".join([*lines, ""])
