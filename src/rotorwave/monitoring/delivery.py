"""Comparing a live source's samples with the clock, since not every loss is reported."""

import math
from collections import deque
from typing import NamedTuple

# Samples come in bunches and wait in buffers, so only the promptest of this long is believed.
_WINDOW_S = 0.5
# A smaller shortfall may be the bunching itself. It is kept until it has grown to this.
_LEAST_LOSS_S = 0.15
# No crystal is this far from the host's, so a radio may fall behind by as much without a loss.
_CLOCK_ERROR = 5e-4
_RATE_WINDOWS, _LEAST_RATE_SPAN_S = 8, 2.0


class _Arrival(NamedTuple):
    # The clock's time less the stream's, which grows by whatever is lost.
    lag_s: float
    time_s: float


class DeliveryMeter:
    """Follows one unbroken run of a source."""

    def __init__(self, sample_rate_hz: float) -> None:
        self._rate_hz, self._samples = sample_rate_hz, 0
        self._window_start_s = math.inf
        self._promptest: _Arrival | None = None
        self._accounted: _Arrival | None = None
        self._recent: deque[_Arrival] = deque(maxlen=_RATE_WINDOWS)
        # Of the stated rate, over the last few seconds, once they have passed.
        self.share: float | None = None

    def skip(self, samples: int) -> None:
        """Count samples that the source says it passed over or lost."""
        self._samples += samples

    def add(self, samples: int, time_s: float) -> int:
        """Count samples that came at this time. Gives those newly found to be missing."""
        self._samples += samples
        arrival = _Arrival(time_s - self._samples / self._rate_hz, time_s)
        # A window opens with an arrival, so a reader that was held up has all of it to catch up.
        self._window_start_s = min(self._window_start_s, time_s)
        promptest = self._promptest = min(self._promptest or arrival, arrival)
        if time_s < self._window_start_s + _WINDOW_S:
            return 0
        self._window_start_s, self._promptest = math.inf, None
        self._recent.append(promptest)
        oldest = self._recent[0]
        if (span_s := promptest.time_s - oldest.time_s) >= _LEAST_RATE_SPAN_S:
            self.share = 1 - (promptest.lag_s - oldest.lag_s) / span_s
        accounted = self._accounted or promptest
        allowed_s = accounted.lag_s + _CLOCK_ERROR * (promptest.time_s - accounted.time_s)
        if 0 < promptest.lag_s - allowed_s < _LEAST_LOSS_S:
            return 0
        self._accounted = promptest
        return max(0, round((promptest.lag_s - allowed_s) * self._rate_hz))
