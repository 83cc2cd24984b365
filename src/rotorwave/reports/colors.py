"""Colours that stay apart, however many are needed."""

import colorsys

# Okabe and Ito's, which colour-blind readers can tell apart, and three more.
_SERIES = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"),
    *("#d55e00", "#7b52c7", "#8c6d31", "#9aae12", "#882255"),
)
_LIGHTNESS = (0.56, 0.68, 0.42)
REFERENCE = "#8b949e"


def series_colors(count: int) -> list[str]:
    """For lines and bars on white."""
    return list(_SERIES[:count]) if count <= len(_SERIES) else spread_colors(count, 0, 330)


def spread_colors(count: int, first_hue: float, last_hue: float) -> list[str]:
    """Even steps of hue, in degrees. Neighbours differ in lightness too."""
    step = (last_hue - first_hue) / max(count - 1, 1)
    shades = (
        colorsys.hls_to_rgb((first_hue + index * step) / 360 % 1, _LIGHTNESS[index % 3], 0.95)
        for index in range(count)
    )
    return ["#" + bytes(round(255 * part) for part in shade).hex() for shade in shades]
