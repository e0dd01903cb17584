"""Draws groups of speed ratios as SVG: a dot for each call, and a bar for each geometric mean."""

import html
import math
import statistics

_LEFT, _WIDTH, _ROW, _TOP = 310, 480, 22, 34
_TICKS = (0.25, 0.5, 1, 2, 4, 8)


def _x(ratio: float) -> float:
    """Ratios beyond the axis sit on its ends."""
    share = math.log(ratio / _TICKS[0], _TICKS[-1] / _TICKS[0])
    return round(_LEFT + _WIDTH * min(max(share, 0), 1), 1)


def ratio_plot(groups: dict[str, list[float]]) -> str:
    bottom = _TOP + _ROW * len(groups)
    size = f'width="{_LEFT + _WIDTH + 20}" height="{bottom + 28}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">',
        f'<rect {size} fill="white"/>',
        f'<text x="{_LEFT}" y="18">PyTorch\'s time over ours: to the right of 1 is faster</text>',
    ]
    for tick in _TICKS:
        colour = "#444" if tick == 1 else "#ddd"
        lines.append(f'<path d="M{_x(tick)} {_TOP - 6}V{bottom}" stroke="{colour}"/>')
        lines.append(f'<text x="{_x(tick)}" y="{bottom + 16}" text-anchor="middle">{tick}</text>')
    for row, (name, ratios) in enumerate(groups.items()):
        y = _TOP + _ROW * row + _ROW // 2
        dots = "".join(f"M{_x(ratio)} {y}h0" for ratio in ratios)
        lines += [
            f'<text x="{_LEFT - 10}" y="{y + 4}" text-anchor="end">{html.escape(name)}</text>',
            f'<path d="{dots}" stroke="#4a86c5" stroke-width="5" stroke-linecap="round"/>',
            f'<path d="M{_x(statistics.geometric_mean(ratios))} {y - 8}v16" stroke="#c33" '
            'stroke-width="2.5"/>',
        ]
    return "\n".join([*lines, "</svg>\n"])
