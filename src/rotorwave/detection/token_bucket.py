"""Rationing work by the stream's clock."""


class TokenBucket:
    """A token bucket that runs on the stream's clock, so that its decisions are repeatable."""

    def __init__(self, at_once: float, per_second: float) -> None:
        self._most, self._per_second = at_once, per_second
        self._left, self._time_s = at_once, 0.0

    def left(self, time_s: float) -> float:
        if time_s > self._time_s:
            earned = (time_s - self._time_s) * self._per_second
            self._left, self._time_s = min(self._left + earned, self._most), time_s
        return self._left

    def spend(self, amount: float) -> None:
        self._left -= amount

    def take(self, amount: float, *, time_s: float) -> bool:
        """Spend the amount if there is that much."""
        if enough := self.left(time_s) >= amount:
            self.spend(amount)
        return enough
