"""A landing's traces, as a figure for Plotly. No text from a record goes into it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flarewatch.flight.window import BEFORE_S
from flarewatch.records.outputs import Landing, Trace

Figure = dict[str, Any]

_ROW_PX = 190
_COLUMNS = 2
_LINE = "#2563a8"
_LEVEL_STYLES = (("#8a8f98", "dot"), ("#c77700", "dash"), ("#c0262d", "longdash"))


class _Panel(NamedTuple):
    parameter: str
    title: str
    rule: str | None = None
    signs: tuple[int, ...] = (1,)
    """Which way the rule's limits lie: a descent is a negative vertical speed."""
    heights_ft: tuple[float, float] | None = None
    """The band in which the rule applies. Without one, it applies around contact."""


_PANELS = (
    _Panel("radio_alt_ft", "Radio height, ft"),
    _Panel("normal_g", "Normal acceleration, g", "high_g_at_touchdown"),
    _Panel(
        "vertical_speed_fpm", "Vertical speed, ft/min", "descent_rate_500_to_50", (-1,), (500, 50)
    ),
    _Panel("cas_kt", "Airspeed, kt"),
    _Panel("pitch_deg", "Pitch, deg", "high_pitch_at_touchdown"),
    _Panel("roll_deg", "Roll, deg", "bank_below_50", (1, -1), (50, -20)),
    _Panel("score", "The model's score so far"),
)


def landing_figure(landing: Landing, trace: Trace) -> Figure | None:
    """One panel for each main parameter that was recorded, with contact and the limits marked."""
    scores = {"score": landing.score_by_second} if landing.score_by_second else {}
    steps: Mapping[str, Sequence[float | None]] = {**trace.steps, **scores}
    panels = [panel for panel in _PANELS if panel.parameter in steps]
    if not panels:
        return None
    rows = -(-len(panels) // _COLUMNS)
    layout: dict[str, Any] = {
        "grid": {"rows": rows, "columns": _COLUMNS, "pattern": "independent", "ygap": 0.32},
        "height": rows * _ROW_PX + 70,
        "margin": {"l": 55, "r": 20, "t": 30, "b": 45},
        "showlegend": False,
        "hovermode": "x",
        "shapes": [],
        "annotations": [],
    }
    data = []
    for number, panel in enumerate(panels, 1):
        suffix = str(number) if number > 1 else ""
        x, y = f"x{suffix}", f"y{suffix}"
        data.append(_curve(steps[panel.parameter], x, y))
        is_lowest = number > len(panels) - _COLUMNS
        title = "Seconds from first contact" if is_lowest else ""
        layout[f"xaxis{suffix}"] = {"title": {"text": title}, "zeroline": False, "range": [-30, 11]}
        layout[f"yaxis{suffix}"] = {"zeroline": False}
        if panel.parameter == "score":
            layout[f"yaxis{suffix}"]["range"] = [-0.05, 1.05]
        layout["annotations"].append(_heading(panel.title, x, y))
        layout["shapes"].append(_line(x, f"{y} domain", (0, 0), (0, 1), "#222", "solid"))
        layout["shapes"] += _limits(panel, landing, trace, x, y)
    return {"data": data, "layout": layout}


def _curve(steps: Sequence[float | None], x: str, y: str) -> Figure:
    return {
        "x0": -BEFORE_S,
        "y": steps,
        "xaxis": x,
        "yaxis": y,
        "mode": "lines+markers",
        "line": {"color": _LINE, "width": 1.5},
        "marker": {"size": 4},
        "hovertemplate": "%{y}<extra></extra>",
    }


def _limits(panel: _Panel, landing: Landing, trace: Trace, x: str, y: str) -> list[Figure]:
    span = _span_s(panel, trace)
    levels = landing.limits.get(panel.rule or "", []) if span else []
    lines = [
        _line(x, y, span, (sign * limit, sign * limit), *style)
        for sign in panel.signs
        for limit, style in zip(levels, _LEVEL_STYLES, strict=False)
        if span
    ]
    if panel.parameter == "normal_g" and (limit_g := landing.inspection_limit_g):
        label = {"text": f"inspect at {limit_g:g}", "textposition": "start", "font": {"size": 11}}
        line = _line(x, y, (-BEFORE_S, 10), (limit_g, limit_g), _LEVEL_STYLES[2][0], "solid")
        lines.append(line | {"label": label | {"yanchor": "top"}})
    return lines


def _span_s(panel: _Panel, trace: Trace) -> tuple[float, float] | None:
    if panel.heights_ft is None:
        return (-2, 10)
    top, bottom = panel.heights_ft
    heights = enumerate(trace.steps.get("radio_alt_ft", [])[: BEFORE_S + 1], -BEFORE_S)
    inside = [second for second, ft in heights if ft is not None and bottom <= ft <= top]
    return (inside[0] - 0.5, inside[-1] + 0.5) if inside else None


def _line(
    x: str, y: str, xs: tuple[float, float], ys: tuple[float, float], colour: str, dash: str
) -> Figure:
    ends = {"x0": xs[0], "x1": xs[1], "y0": ys[0], "y1": ys[1]}
    style = {"color": colour, "dash": dash, "width": 1.2}
    return {"type": "line", "xref": x, "yref": y, "line": style, **ends}


def _heading(text: str, x: str, y: str) -> Figure:
    place = {"xref": f"{x} domain", "yref": f"{y} domain", "x": 0, "y": 1}
    anchor = {"xanchor": "left", "yanchor": "bottom"}
    return {"text": f"<b>{text}</b>", "showarrow": False, **place, **anchor}
