"""The trade-off between trials and catches, as an SVG."""

from typing import NamedTuple


class Point(NamedTuple):
    label: str
    trials: float
    caught: float


_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 720, 420, 64, 690, 64, 366
_TRIALS, _CAUGHT = (1.0, 3.5), (0.65, 1.0)
_COLOURS = ("#0969da", "#bc4c00", "#8250df")
_INK, _FAINT, _GRID = "#1f2328", "#59636e", "#e4e8ec"


def _x(trials: float) -> float:
    return round(_LEFT + (trials - _TRIALS[0]) / (_TRIALS[1] - _TRIALS[0]) * (_RIGHT - _LEFT), 1)


def _y(caught: float) -> float:
    return round(_BOTTOM - (caught - _CAUGHT[0]) / (_CAUGHT[1] - _CAUGHT[0]) * (_BOTTOM - _TOP), 1)


def _text(x: float, y: float, words: str, fill: str = _FAINT, more: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" fill="{fill}" {more}>{words}</text>'


def _axes() -> list[str]:
    parts, middle = [], 'text-anchor="middle"'
    for percent in range(65, 101, 5):
        y = _y(percent / 100)
        parts.append(f'<path d="M{_LEFT} {y}H{_RIGHT}" stroke="{_GRID}"/>')
        parts.append(_text(_LEFT - 8, y + 4, f"{percent}%", more='text-anchor="end"'))
    parts += [
        _text(_x(half / 2), _BOTTOM + 20, f"{half / 2:g}", more=middle) for half in range(2, 8)
    ]
    words = "Trials per case when the agent is unchanged"
    return [*parts, _text((_LEFT + _RIGHT) / 2, _BOTTOM + 42, words, more=middle)]


def draw(curves: dict[str, list[Point]], goal: Point) -> str:
    """The first curve's points are labelled. A curve that is only supposed ends in `*`."""
    title = "How often the gate catches one reliable case that falls to 20%"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        'font-family="system-ui, sans-serif" font-size="13">',
        f"<title>{title}</title>",
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" rx="6" fill="#fff"/>',
        _text(20, 32, title, _INK, 'font-size="16" font-weight="600"'),
        *_axes(),
    ]
    for place, ((name, points), colour) in enumerate(zip(curves.items(), _COLOURS, strict=False)):
        dashes = 'stroke-dasharray="5 4"' if name.endswith("*") else ""
        pen = f'fill="none" stroke="{colour}" stroke-width="2" {dashes}'
        line = " ".join(f"{_x(point.trials)},{_y(point.caught)}" for point in points)
        parts.append(f'<polyline points="{line}" {pen}/>')
        for point in points:
            x, y = _x(point.trials), _y(point.caught)
            parts.append(f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>')
            if not place:
                parts.append(_text(x + 8, y + 17, point.label, colour))
        key = _BOTTOM - 66 + 20 * place
        parts.append(f'<path d="M400 {key}h28" {pen}/>')
        parts.append(_text(436, key + 4, name.rstrip("*"), _INK))
    x, y = _x(goal.trials), _y(goal.caught)
    parts.append(
        f'<path d="M{x - 5} {y - 5}l10 10m0 -10l-10 10" stroke="{_INK}" stroke-width="2"/>'
    )
    parts.append(_text(x - 10, y - 6, goal.label, _INK, 'text-anchor="end"'))
    return "\n".join([*parts, "</svg>", ""])
