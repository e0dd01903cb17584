"""The grid as one self-contained HTML page."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from math import sqrt
from pathlib import Path
from string import Template

from buildcfg.base.errors import count, printable
from buildcfg.base.quantities import format_duration, format_size
from buildcfg.outputs.report.grid import (
    Cell,
    axis_counts,
    cells,
    columns,
    sources,
    summary,
    target_title,
)
from buildcfg.selection.cost import has_figures
from buildcfg.selection.plan import Pack, Plan, Reason


def _element(tag: str, text: str, **attributes: object) -> str:
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{written}>{escape(text)}</{tag}>"


def _reasons(pack: Pack, cell: Cell) -> Iterator[str]:
    if composition := cell.composition:
        state = "built" if composition.built else "left out"
        yield f"Composed of {' and '.join(composition.needs)}."
        yield f"{state}: {'; '.join(map(str, composition.reasons))}"
    if cell.built and has_figures(pack.catalog):
        yield f"About {format_duration(cell.cost.seconds)} and {format_size(cell.cost.bytes)}."
    # Other families' instances matter only where the target can run none.
    parts = pack.partition(cell.instances & pack.possible or cell.instances)
    for reasons, mask in sorted(parts, key=lambda p: (not p[0][0].built, Reason.distance(p[0]))):
        state = "built" if reasons[0].built else "left out"
        yield f"{count(mask.bit_count(), 'instance')} {state}: {'; '.join(map(str, reasons))}"


def _grid(plan: Plan) -> str:
    grids = [cells(pack) for pack in plan.packs]
    every = [cell.cost for grid in grids for cell in grid.values()]
    most_seconds = max(cost.seconds for cost in every) or 1
    most_bytes = max(cost.bytes for cost in every) or 1
    names = list(columns(plan.catalog))
    targets = "".join(
        _element("th", target_title(pack), colspan=len(names), data_target=pack.target)
        for pack in plan.packs
    )
    dtypes = "".join(
        _element("th", name, data_target=pack.target, data_dtype=name)
        for pack in plan.packs
        for name in names
    )
    lines = [f"<thead><tr><td></td>{targets}</tr><tr><td></td>{dtypes}</tr></thead><tbody>"]
    for op in plan.catalog.ops.values():
        row = [_element("th", op.name, title=op.summary)]
        for pack, grid in zip(plan.packs, grids, strict=True):
            for name in names:
                attributes: dict[str, object] = {"data_target": pack.target, "data_dtype": name}
                if cell := grid.get((op.name, name)):
                    # The root spreads the many small cells over the scale.
                    time = sqrt(cell.cost.seconds / most_seconds)
                    size = sqrt(cell.cost.bytes / most_bytes)
                    attributes |= {
                        "class_": "built" if cell.present else "out" if cell.possible else "never",
                        "style": f"--time:{time:.2f};--size:{size:.2f}",
                        "title": "\n".join(map(printable, _reasons(pack, cell))),
                        "tabindex": 0,
                    }
                row.append(_element("td", cell.label if cell else "", **attributes))
        lines.append(f'<tr data-op="{escape(op.name)}">{"".join(row)}</tr>')
    return "\n".join([*lines, "</tbody>"])


def _axes(plan: Plan) -> Iterator[str]:
    for name, values in axis_counts(plan).items():
        entries = (
            _element("span", f"{value} ({built}/{possible})", class_="kept" if built else "out")
            for value, (built, possible) in values.items()
        )
        yield f"<tr>{_element('th', name)}<td>{' '.join(entries)}</td></tr>"


def plan_page(plan: Plan) -> str:
    settings = (
        f"<tr>{_element('th', name)}{_element('td', value)}{_element('td', origin)}</tr>"
        for name, value, origin in sources(plan)
    )
    notes = (*plan.warnings, *plan.notes)
    template = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.substitute(
        name=escape(printable(plan.catalog.name)),
        summary="\n".join(_element("p", line) for line in summary(plan)),
        notes="\n".join(_element("p", printable(note), class_="note") for note in notes),
        sources="\n".join(settings),
        axes="\n".join(_axes(plan)),
        grid=_grid(plan),
    )
