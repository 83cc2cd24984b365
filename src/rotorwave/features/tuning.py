"""Bringing a recording to the rate and centre frequency that a model was trained at."""

from dataclasses import dataclass

from rotorwave.core.errors import InputError
from rotorwave.core.units import format_hz, format_rate
from rotorwave.dsp import Resampler, shift_frequency
from rotorwave.dsp.resampling import FLAT_BAND
from rotorwave.dsp.types import Samples

# Shares of the model's band. Below them, too much of an answer would be made up.
MIN_WIDTH = 0.75
MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class Tuning:
    """A model's band. Without a centre, each recording is taken relative to its own."""

    sample_rate_hz: float
    center_frequency_hz: float | None = None


@dataclass(frozen=True)
class Retuner:
    """Turns one span's samples into what a receiver at the model's tuning would have recorded."""

    from_hz: float
    to_hz: float
    shift_hz: float

    @classmethod
    def plan(cls, name: str, from_hz: float, center_hz: float | None, tuning: Tuning) -> "Retuner":
        """Raises `InputError` if the span cannot stand for the model's band."""
        to_hz = tuning.sample_rate_hz
        if from_hz < MIN_WIDTH * to_hz:
            raise InputError(
                f"{name}: at {format_rate(from_hz)} it is too narrow for a model that "
                f"looks at {format_hz(to_hz)}. Record at {format_rate(to_hz)} or more, or train "
                f"with --set sample_rate_hz={from_hz:g}."
            )
        if center_hz is None or tuning.center_frequency_hz is None:
            return cls(from_hz, to_hz, 0.0)
        retuner = cls(from_hz, to_hz, center_hz - tuning.center_frequency_hz)
        if retuner.overlap < MIN_OVERLAP:
            raise InputError(
                f"{name}: is from another band. Centred on "
                f"{format_hz(center_hz)}, it covers {retuner.overlap:.0%} of the "
                f"model's {format_hz(to_hz)} around {format_hz(tuning.center_frequency_hz)}. "
                "Record there, train a model on this band, or correct the centre with --freq."
            )
        return retuner

    @property
    def resampler(self) -> Resampler:
        return Resampler.between(self.from_hz, self.to_hz)

    @property
    def overlap(self) -> float:
        """The share of the model's band that the recording covers."""
        low, high = self._edges(1.0)
        return max(0.0, high - low)

    @property
    def faithful_band(self) -> tuple[float, float]:
        """The part of the output, from -0.5 to 0.5, that no filter edge or wrap-around touches."""
        return self._edges(1.0 if self.from_hz == self.to_hz else FLAT_BAND)

    def apply(self, samples: Samples, *, first_sample: int, start: int, stop: int) -> Samples:
        """Outputs ``start:stop``, as `Resampler.apply` gives them."""
        # Shifting at the higher rate wraps samples only into the band that was not recorded.
        if self.from_hz > self.to_hz:
            samples = self._shifted(samples, self.from_hz, first_sample)
        output = self.resampler.apply(samples, first_sample=first_sample, start=start, stop=stop)
        return output if self.from_hz > self.to_hz else self._shifted(output, self.to_hz, start)

    def _shifted(self, samples: Samples, rate_hz: float, first_sample: int) -> Samples:
        if not self.shift_hz:
            return samples
        return shift_frequency(
            samples, shift_hz=self.shift_hz, sample_rate_hz=rate_hz, first_sample=first_sample
        )

    def _edges(self, flat_share: float) -> tuple[float, float]:
        middle, half_width = self.shift_hz / self.to_hz, self.from_hz / self.to_hz / 2
        half_model = 0.5
        if self.from_hz < self.to_hz:
            half_width *= flat_share
        else:
            half_model *= flat_share
        return max(middle - half_width, -half_model), min(middle + half_width, half_model)
