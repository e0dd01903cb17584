"""Prints the record of the catalog's ids, for a release to keep in library/released/."""

import textwrap

from buildcfg.inputs.catalog import load_catalog


def array(key, names):
    text = " ".join(f'"{name}",' for name in names)
    lines = textwrap.wrap(text, 100, initial_indent="    ", subsequent_indent="    ")
    return "\n".join([f"{key} = [", *lines, "]"])


def record(catalog):
    tiles = {}
    for instance in catalog.instances:
        tiles.setdefault(instance.call, []).append(f"{instance.family}_{instance.tile}")
    calls = {}
    for call in sorted(tiles):
        calls.setdefault(tuple(sorted(tiles[call])), []).append(call)
    rows = (f"[[ids]]\n{array('calls', c)}\n{array('tiles', t)}" for t, c in calls.items())
    head = (
        "# The ids of a release: each of a row's calls, with each of its tiles in place of the *.\n"
        "# Made by `python -m tests.released.record`. Do not edit.\n"
        "format = 1"
    )
    return "\n\n".join([head, *rows])


if __name__ == "__main__":
    print(record(load_catalog()))
