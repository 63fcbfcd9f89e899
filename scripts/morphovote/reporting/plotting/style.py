"""The style and layout that all figures share."""

from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from morphovote.estimators.registry import REDUCTION_METHODS, SELECTORS

PAGE_WIDTH_INCHES = 7.0
# Paul Tol's colours, which colour-blind readers can tell apart.
COLORS = [
    "#332288", "#117733", "#DDAA33", "#CC3311", "#33BBEE", "#AA4499", "#44AA99", "#EE7733",
    "#888888", "#000000",
]  # fmt: skip
LINE_STYLES = [":", "-.", "--", "-"]
RC_PARAMS: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.hspace": 0.06,
    "figure.constrained_layout.wspace": 0.05,
    "figure.titlesize": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals reject Type 3 fonts
    "savefig.dpi": 300,
    "text.parse_math": False,  # a $ in a user-supplied name is literal
}


def use_style() -> Any:
    """Return a context manager, usable as a decorator, that applies `RC_PARAMS`."""
    return mpl.rc_context(RC_PARAMS)


def make_subplots(
    count: int, column_count: int, aspect: float, margin: float = 0.2
) -> tuple[Figure, list[Axes]]:
    """Create `count` panels of 1 / `column_count` page width, plus `margin` inches in height."""
    width, column_count = PAGE_WIDTH_INCHES / column_count, min(column_count, count)
    row_count = -(-count // column_count)
    size = column_count * width, row_count * width * aspect + margin
    figure = Figure(figsize=size, layout="constrained")
    return figure, [figure.add_subplot(row_count, column_count, i + 1) for i in range(count)]


def format_panel_title(index: int, title: str) -> str:
    return f"({chr(ord('a') + index % 26)}) {title}"


def get_line_style(method: str) -> dict[str, Any]:
    """Return a method's style in all figures. Earlier methods are dashed and drawn on top."""
    methods = list(SELECTORS) if method in SELECTORS else REDUCTION_METHODS
    if method not in methods:
        return {"color": COLORS[0]}
    index = methods.index(method)
    color, linestyle = COLORS[index % len(COLORS)], LINE_STYLES[index % len(LINE_STYLES)]
    return {"color": color, "linestyle": linestyle, "zorder": 3 - index / 100}
