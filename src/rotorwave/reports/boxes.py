"""Detections, drawn over a spectrogram."""

from bisect import bisect_right
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from rotorwave.detection import Detection
from rotorwave.detection.results import UNKNOWN
from rotorwave.pipeline.scan import ScanResult
from rotorwave.reports.waterfall import frequency_axis

_DRONE_COLORS = ("#ff3b30", "#ffb000", "#ff6ec7", "#fff04d", "#ff7f3f")
_OTHER_COLORS = ("#3fa9ff", "#2ee6a8", "#a78bfa", "#67e8f9")
_UNKNOWN_COLOR = "#8a9a5b"


def link_colors(result: ScanResult) -> dict[str, str]:
    """Warm for drones and cool for the rest."""
    palettes = {True: cycle(_DRONE_COLORS), False: cycle(_OTHER_COLORS)}
    links = {emitter.link: emitter.drone for emitter in result.emitters}
    return {
        link: _UNKNOWN_COLOR if link == UNKNOWN else next(palettes[drone])
        for link, drone in links.items()
    }


def draw_boxes(axes: Axes, result: ScanResult) -> None:
    recording = result.recording
    center_hz, _, unit_hz = frequency_axis(recording)
    spans = recording.spans
    starts_s = [span.start / recording.sample_rate_hz for span in spans]

    def corners(detection: Detection) -> list[tuple[float, float]]:
        span = spans[max(bisect_right(starts_s, detection.start_s) - 1, 0)]
        # A recording that was retuned is drawn as offsets from each span's centre.
        shift_hz = (span.center_frequency_hz or 0) if center_hz is None else 0
        low, high = ((hz - shift_hz) / unit_hz for hz in (detection.low_hz, detection.high_hz))
        start_s, stop_s = detection.start_s, detection.stop_s
        return [(start_s, low), (stop_s, low), (stop_s, high), (start_s, high)]

    colors = link_colors(result)
    first_s, last_s = axes.get_xlim()
    shown = [d for d in result.detections if d.start_s < last_s and d.stop_s > first_s]
    colors = {link: colors[link] for link in colors if any(d.link == link for d in shown)}
    for link, color in reversed(colors.items()):
        detections = [detection for detection in shown if detection.link == link]
        # Outlines thin as they crowd, so that the signal under them stays visible.
        width = (1.4 if detections[0].drone else 0.9) * min(1, max(0.3, 60 / len(detections)))
        outlines = PolyCollection(
            list(map(corners, detections)), facecolors="none", edgecolors=color, linewidths=width
        )
        axes.add_collection(outlines, autolim=False)
    if colors:
        axes.legend(
            [Patch(facecolor=color) for color in colors.values()],
            list(colors),
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=8,
            columnspacing=1,
            handlelength=1,
            frameon=False,
            borderaxespad=0.1,
        )
