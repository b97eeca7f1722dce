"""What all figures share: a style, and a drawing that becomes both SVG and PDF."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO, StringIO
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import LogLocator

from alfbench_reports.captions import Caption
from alfbench_reports.escaping import printable
from alfbench_reports.manifest import BASELINE, Manifest

# Paul Tol's colour-blind safe "muted" and "vibrant" schemes. Markers repeat what colours say.
COLOURS = (
    *("#332288", "#CC6677", "#117733", "#EE7733", "#33BBEE", "#882255"),
    *("#999933", "#AA4499", "#44AA99", "#0077BB", "#CC3311", "#DDCC77"),
)
MARKERS = "osD^vPX"
WIDTH = 2.6  # of the axes, in inches
ROW = 0.19  # the height of a named row

_SCREEN_PIXELS = 115  # to an inch
_STYLE: Any = {
    "font.size": 8,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.usetex": False,
    "text.parse_math": False,  # a $ in a name is a dollar
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.titlesize": 8,
    "grid.color": "#e8eaee",
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.4,
    "legend.labelspacing": 0.3,
}


@dataclass(frozen=True)
class Figure:
    caption: Caption
    svg: str
    pdf: bytes


def drawn(words: Caption, draw: Callable[..., None], *arguments: Any, zoom: float = 1) -> Figure:
    """Call `draw(canvas, *arguments)`, and crop the canvas to what it drew."""
    style = _STYLE | {"svg.hashsalt": words.title}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has its own fonts
        canvas, svg, pdf = Canvas(figsize=(1, 1), dpi=72), StringIO(), BytesIO()
        draw(canvas, *arguments)
        box = canvas.get_tightbbox(FigureCanvasAgg(canvas).get_renderer()).padded(0.04)
        blank = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        canvas.savefig(svg, format="svg", bbox_inches=box, metadata=blank)
        canvas.savefig(pdf, format="pdf", bbox_inches=box, metadata={"CreationDate": None})
    element = svg.getvalue().partition("<svg")[2]
    size = f'role="img" style="width: {box.width * _SCREEN_PIXELS * zoom:.0f}px"'
    return Figure(words, f"<svg {size}{element}", pdf.getvalue())


def add_axes(
    canvas: Canvas, height: float, width: float = WIDTH, x: float = 0, top: float = 0, **labels: Any
) -> Axes:
    """In inches. Cropping makes room for the labels, which is far quicker than a layout engine."""
    return canvas.add_axes((x, -top - height, width, height), **labels)


def name_rows(axes: Axes, names: Iterable[str]) -> None:
    """From the top down, at y = 0, 1, 2 and so on."""
    labels = [short(name) for name in names]
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def add_legend(axes: Axes, handles: dict[str, Any], columns: int = 2) -> None:
    """Above the axes."""
    labels = [short(name) for name in handles]
    place: Any = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.2}
    axes.legend(handles.values(), labels, ncols=columns, **place)


def log_axis(axes: Axes) -> None:
    axes.set_xscale("log")
    decades = np.ptp(np.log10(axes.get_xlim()))
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if decades > 2.5 else (1, 3)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def short(name: str, longest: int = 26) -> str:
    """Long names tend to differ at their ends."""
    name, half = printable(name), longest // 2
    return name if len(name) <= longest else f"{name[: half - 1]}…{name[-half:]}"


def looks() -> Iterator[dict[str, Any]]:
    for colour, marker in zip(cycle(COLOURS), cycle(MARKERS)):
        yield {"color": colour, "marker": marker}


def selector_looks(manifest: Manifest) -> dict[str, dict[str, Any]]:
    """A selector looks the same in every figure."""
    roles = {name: method["role"] for name, method in manifest["selectors"].items()}
    others = [name for name, role in roles.items() if role == "selector" and name != BASELINE]
    bounds = [name for name, role in roles.items() if role != "selector"]
    return {
        **dict(zip(others, looks(), strict=False)),
        **{name: look | {"color": "#6b727c"} for name, look in zip(bounds, looks(), strict=False)},
        BASELINE: {"color": "#000000", "marker": "o"},
    }
