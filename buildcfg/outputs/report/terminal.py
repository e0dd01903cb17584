"""The grid in a terminal. Text goes in as rich.Text, so that none of it is read as markup."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Iterator, Mapping, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from buildcfg.base.errors import enumerate_names
from buildcfg.base.quantities import format_duration, format_size
from buildcfg.outputs.report.grid import (
    LEGEND,
    Cell,
    axis_counts,
    cells,
    columns,
    sources,
    summary,
    target_title,
)
from buildcfg.selection.cost import Cost, has_figures, total
from buildcfg.selection.plan import Plan

WIDTH = 80
_SHADES = ("green", "yellow", "bold red")  # by a cell's share of the largest one's time
_MOST_SOURCES = 20

_Row = tuple[tuple[str, str], ...]  # each entry's text and style


def _entry(cell: Cell | None, dearest: float) -> tuple[str, str]:
    if cell is None or not cell.present:
        return cell.label if cell else "", "dim"
    return cell.label, _SHADES[min(2, int(3 * cell.cost.seconds / dearest))]


def _rows(
    plan: Plan, grid: Mapping[tuple[str, str], Cell], shown: Sequence[str], dearest: float
) -> tuple[_Row, ...]:
    def figures(cost: Cost, style: str) -> _Row:
        if not has_figures(plan.catalog):
            return ()
        texts = (format_duration(cost.seconds), format_size(cost.bytes)) if cost.bytes else ("", "")
        return tuple((text, style) for text in texts)

    rows = []
    for op in plan.ops:
        row = [grid.get((op, column)) for column in shown]
        cost = total(cell.cost for cell in row if cell)
        rows.append(((op, ""), *(_entry(cell, dearest) for cell in row), *figures(cost, "")))
    sums = [sum(grid[op, c].built for op in plan.ops if (op, c) in grid) for c in shown]
    cost = total(cell.cost for cell in grid.values())
    rows.append((("total", "bold"), *((str(n), "bold") for n in sums), *figures(cost, "bold")))
    return tuple(rows)


def _print_table(console: Console, headings: Sequence[str], rows: Sequence[_Row]) -> None:
    """Never wrapped or cut: a grid that is too wide is better scrolled."""
    every = [tuple((heading, "bold") for heading in headings), *rows]
    widths = [max(len(row[n][0]) for row in every) for n in range(len(headings))]
    gap = " " * (2 if sum(widths) + 2 * (len(widths) - 1) <= console.width else 1)
    lines = []
    for (name, style), *rest in every:
        line = Text().append(name.ljust(widths[0]), style)
        for (text, style), width in zip(rest, widths[1:], strict=True):
            line.append(gap + text.rjust(width), style)
        line.rstrip()
        lines.append(line)
    console.print(Text("\n").join(lines), soft_wrap=True)


def _print_sources(console: Console, plan: Plan) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    table.add_column(style="dim", overflow="fold")
    listed = list(sources(plan))
    for name, value, origin in listed[:_MOST_SOURCES]:
        table.add_row(
            Text(name), Text(value), Text(f"from {origin}".replace("from default", "default"))
        )
    console.print(table)
    if len(listed) > _MOST_SOURCES:
        console.print(Text(f"and {len(listed) - _MOST_SOURCES} more rules", "dim"))


def _axis_lines(plan: Plan) -> Iterator[str]:
    """For the axes that the configuration names."""
    config = plan.config
    named = set(config.axes).union(*(rule.masks for rule in (*config.exclude, *config.include)))
    for name, values in axis_counts(plan).items():
        if name in named and (absent := [v for v, (built, _) in values.items() if not built]):
            yield f"{name} left out: {enumerate_names(absent, 30)}"


def _print(console: Console, plan: Plan) -> None:
    _print_sources(console, plan)
    grids = [cells(pack) for pack in plan.packs]
    shown = [name for name, mask in columns(plan.catalog).items() if mask & plan.built]
    dearest = max(cell.cost.seconds for grid in grids for cell in grid.values()) or 1.0
    tables: dict[tuple[_Row, ...], list[str]] = {}  # targets that agree share a table
    for pack, grid in zip(plan.packs, grids, strict=True):
        tables.setdefault(_rows(plan, grid, shown, dearest), []).append(target_title(pack))
    headings = ["op", *shown, *(("time", "size") if has_figures(plan.catalog) else ())]
    for rows, titles in tables.items():
        console.print()
        console.print(Text(("each of " if titles[1:] else "") + ", ".join(titles), "bold cyan"))
        _print_table(console, headings, rows)
    console.print()
    console.print(Text(LEGEND, "dim"))
    if absent := [op for op in plan.catalog.ops if op not in plan.ops]:
        console.print(Text(f"ops left out: {enumerate_names(absent, 30)}", "dim"))
    for line in _axis_lines(plan):
        console.print(Text(line, "dim"))
    for line in summary(plan):
        console.print(Text(line))


def print_plan(plan: Plan) -> None:
    _print(Console(width=None if sys.stdout.isatty() else WIDTH, highlight=False), plan)


def plan_svg(plan: Plan) -> str:
    """A picture of the terminal grid."""
    console = Console(file=io.StringIO(), width=WIDTH, record=True, highlight=False)
    _print(console, plan)
    picture = console.export_svg(title="buildcfg plan", unique_id="plan")
    return re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL)  # fetched from the web
