"""Choosing the few bursts whose modulation is worth estimating."""

from bisect import bisect
from collections.abc import Sequence

from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.bursts.stream import BatchResult
from rotorwave.detection.emitters.carriers import Carrier
from rotorwave.detection.emitters.tracks import Track
from rotorwave.detection.token_bucket import TokenBucket
from rotorwave.detection.waveforms.analysis import analyse

# Analyses as (at once, then per second). Trains and loose bursts cannot starve each other.
_FOR_TRAINS, _FOR_LOOSE = (60.0, 20.0), (60.0, 15.0)
# A track has this many analyses in quick succession: if they agree, and if they show nothing.
_ENOUGH, _ENOUGH_OF_A_TRAIN, _MOST = 2, 4, 7
# After those it has one this often: a train, and loose bursts, whose transmitter may change.
_TRAIN_EVERY_S, _LOOSE_EVERY_S = 2.0, 0.5


class Sampler:
    def __init__(self, sample_rate_hz: float) -> None:
        self._rate_hz = sample_rate_hz
        self._budgets = {True: TokenBucket(*_FOR_TRAINS), False: TokenBucket(*_FOR_LOOSE)}

    def analyse(
        self, tracks: Sequence[Track], result: BatchResult, carriers: Sequence[Carrier]
    ) -> None:
        """Analyse some of the batch's bursts, for the tracks that most need it."""
        queues = []
        for track in tracks:
            affordable = self._budgets[bool(track.clock)].left(result.stop_s) >= 1
            if affordable and track.last_s > result.start_s and _is_due(track):
                fresh = [b for b in track.bursts[-_MOST:] if b.stop_s > result.start_s]
                known = {burst for burst, _ in track.analyses}
                fresh = [burst for burst in fresh if burst not in known]
                queues.append((track, sorted(fresh, key=lambda b: (b.whole, not b.cut))))
        # The more airtime a track has had since its last analysis, the sooner its turn.
        queues.sort(key=lambda queue: -_need(queue[0], carriers))
        while queues := [(track, fresh) for track, fresh in queues if fresh and _is_due(track)]:
            for track, fresh in queues:
                if self._budgets[bool(track.clock)].take(1, time_s=result.stop_s):
                    self._analyse(track, fresh.pop(), result)
                else:
                    fresh.clear()

    def _analyse(self, track: Track, burst: Burst, result: BatchResult) -> None:
        unexplained = not track.modulation and len(track.analyses) % 2 == 1
        # A steady signal has samples to spare, and its level is known only roughly.
        worth_it = burst.steady or (burst.snr > 2 and (unexplained or burst.duration_s > 5e-3))
        analysis = analyse(
            burst,
            result.read,
            sample_rate_hz=self._rate_hz,
            earliest_s=result.batches[0].start / self._rate_hz,
            thorough=worth_it and not track.likely,
            others=result.bursts,
            likely=track.likely,
        )
        track.add_analyses([(burst, analysis)])


def _is_due(track: Track) -> bool:
    enough = _ENOUGH_OF_A_TRAIN if track.clock else _ENOUGH
    wanted = enough if track.modulation or not (track.clock or track.bursts[-1].whole) else _MOST
    every_s = _TRAIN_EVERY_S if track.clock else _LOOSE_EVERY_S
    return len(track.analyses) < wanted or track.last_s > track.analysed_s + every_s


def _need(track: Track, carriers: Sequence[Carrier]) -> float:
    if any(one.low_hz < track.shape.center_hz < one.high_hz for one in carriers):
        return 0.0
    waiting = len(track.bursts) - bisect(track.bursts, track.analysed_s, key=lambda b: b.stop_s)
    return waiting * track.shape.length_s**0.5 * (1 if track.bursts[-1].whole else 0.1)
