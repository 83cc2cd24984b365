"""What the detection benchmarks share: their options, and running trials that can be rebuilt.

A trial is a `functools.partial` that returns an `airwaves.trials.Trial`. It is printed as the call
that makes it, to be pasted into Python after importing the module that it names.
"""

import argparse
import inspect
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from measuring import report


def make_parser(description: str, *, trials: int | None = None) -> argparse.ArgumentParser:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=description, formatter_class=formatter)
    if trials:
        parser.add_argument("--trials", type=int, default=trials, help="how many of each kind")
    parser.add_argument("--first", type=int, default=0, help="the first trial's number")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dc-db", type=float, help="add a DC offset so far over the noise")
    parser.add_argument("--jobs", type=int, default=1, help="processes, of up to 2 GB each")
    return parser


def numbered(options: argparse.Namespace, make: Callable, *arguments, **settings) -> list[partial]:
    """The trials that the options ask for. The trial's number is the last positional argument."""
    settings |= {"seed": options.seed, "dc_db": options.dc_db}
    numbers = range(options.first, options.first + options.trials)
    return [partial(make, *arguments, number, **settings) for number in numbers]


def call_of(trial: partial) -> str:
    module = trial.func.__module__
    if module == "__main__":
        module = Path(inspect.getfile(trial.func)).stem
    settings = [f"{key}={value!r}" for key, value in trial.keywords.items() if value is not None]
    return f"{module}.{trial.func.__name__}({', '.join([*map(repr, trial.args), *settings])})"


def outcomes(check: Callable, trials: Sequence[partial], jobs: int) -> Iterator:
    if jobs == 1:
        yield from map(check, trials)
    else:
        with ProcessPoolExecutor(jobs) as pool:
            yield from pool.map(check, trials)


def run(name: str, check: Callable, trials: Sequence[partial], jobs: int, **target) -> list[str]:
    """Report the share for which ``check`` finds no fault, and return the faults."""
    faults = []
    for trial, fault in zip(trials, outcomes(check, trials, jobs), strict=True):
        if fault:
            faults.append(fault)
            print(f"  {call_of(trial)}\n    {fault}", flush=True)
    report(name, 100 * (1 - len(faults) / len(trials)), f"% of {len(trials)}", **target)
    return faults


def drone_names(found: dict) -> set[str]:
    """Every drone link in `scan`'s JSON, also one that an emitter bore only for a while."""
    return {item["link"] for item in found["emitters"] + found["detections"] if item["drone"]}


def check_names(links: set[str], trial: partial) -> str | None:
    made = trial()
    named = drone_names(made.scan().to_json())
    return None if named == links else f"named {'+'.join(sorted(named)) or 'nothing'}; {made}"


def describe(emitter: dict) -> str:
    units = ("bandwidth_hz", 1e-6, "MHz"), ("burst_s", 1e3, "ms"), ("period_s", 1e3, "ms apart")
    figures = [f"{emitter[key] * k:.5g} {unit}" for key, k, unit in units if emitter.get(key)]
    name = "suspect" if emitter.get("suspect") else emitter["link"]
    figures.append(f"{emitter['snr_db']:.0f} dB")
    return f"{name} ({', '.join(figures)})"
