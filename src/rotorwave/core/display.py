"""``plot()`` and a notebook's display, for results that are defined below the code that draws."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_drawers: dict[str, Callable[..., Any]] = {}


def register_drawers(
    *, plot: Callable[[Any, "Axes | None"], "Axes"], to_html: Callable[[Any], str]
) -> None:
    """Called once, as the package is imported."""
    _drawers.update(plot=plot, to_html=to_html)


class Displayable:
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw it on matplotlib's ``ax``, or on a new figure, and return the axes."""
        return _drawers["plot"](self, ax)

    def _repr_html_(self) -> str:
        return _drawers["to_html"](self)
