"""Links that no table lists: measured, reported as suspects, and learned. Simulated data.

python benchmarks/detection_unlisted.py {measure,control,video,learn} [--trials 200]

measure  Five emitters at once, two of them handsets of one make. Each needs an emitter of its own,
         with its period within 0.5% and its burst length within 10%.
control  A control link with random figures must be a suspect, or bear the name of a listed link
         that it happens to equal.
video    The same for a wide OFDM link.
learn    `learn` gets one clip at 18 dB. The link must then be named at 8 dB, at another rate and
         centre.

Recordings last 2 s at 20 MS/s, among Wi-Fi at 30% duty and Bluetooth (for measure, with --crowd).
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from detection_trials import describe, make_parser, numbered, run
from measuring import finish, report
from scipy.optimize import linear_sum_assignment

import rotorwave
from airwaves.scoring import measures, right_names
from airwaves.trials import five_emitters, unlisted_link
from rotorwave.core.errors import RotorwaveError

OTHER_RATES_HZ = 12.5e6, 16e6, 25e6, 30.72e6
CLIP_SNR_DB = 18
MISNAMED = "misnamed"


def listing(emitters) -> str:
    return ", ".join(map(describe, emitters)) or "nothing"


def check_measurements(trial):
    made = trial()
    emitters = made.scan().to_json()["emitters"]
    fits = np.array([[measures(e, radio) for e in emitters] for radio in made.radios], bool)
    rows, columns = linear_sum_assignment(fits, maximize=True)
    matched = rows[fits[rows, columns]]
    missed = [str(radio) for number, radio in enumerate(made.radios) if number not in matched]
    return f"missed {'; '.join(missed)}\n    found {listing(emitters)}" if missed else None


def check_suspect(trial):
    made = trial()
    (radio,), emitters = made.radios, made.scan().to_json()["emitters"]
    suspects = [e for e in emitters if e.get("suspect")]
    # A harmless name counts as a wrong one if the emitter has the link's figures.
    names = {
        e["link"]
        for e in emitters
        if e["drone"] or (e not in suspects and e["link"] != "unknown" and measures(e, radio))
    }
    if names - right_names(radio):
        return f"{MISNAMED}: {listing(e for e in emitters if e['link'] in names)}; {made}"
    if names or any(1 / 3 < e["bandwidth_hz"] / radio.width_hz < 3 for e in suspects):
        return None
    return f"missed; {made}\n    found {listing(emitters)}"


def save(clip, folder: Path) -> Path:
    clip.samples.tofile(folder / "clip.sigmf-data")
    metadata = {
        "global": {
            "core:datatype": "cf32_le",
            "core:sample_rate": clip.rate_hz,
            "core:version": "1.2.0",
        },
        "captures": [{"core:sample_start": 0, "core:frequency": clip.center_hz}],
        "annotations": [],
    }
    (path := folder / "clip.sigmf-meta").write_text(json.dumps(metadata))
    return path


def check_learning(snr_db, trial):
    """The trial is the clip. The test is its next take."""
    settings = {"take": 1, "snr_db": snr_db}
    settings["rate_hz"] = OTHER_RATES_HZ[trial.args[0] % len(OTHER_RATES_HZ)]
    with tempfile.TemporaryDirectory() as scratch:
        clip, links = trial(), Path(scratch, "links.toml")
        try:
            rotorwave.learn([save(clip, Path(scratch))], name="learned", out=links)
        except RotorwaveError as error:
            return f"refused: {error}; {clip}"
        del clip
        made = trial(**settings)
        emitters = made.scan(links=links).to_json()["emitters"]
        if {e["link"] for e in emitters if e["drone"]} == {"learned"}:
            return None
        entry = " | ".join(filter(None, links.read_text().splitlines()))
    return f"not named with {settings}; {made}\n    found {listing(emitters)}\n    entry {entry}"


def main() -> None:
    parser = make_parser(__doc__, trials=200)
    parser.add_argument("test", choices=["measure", "control", "video", "learn"])
    parser.add_argument("--snr", type=float, help="10 dB, or 8 for learn, unless given")
    parser.add_argument("--crowd", action="store_true", help="for measure")
    options = parser.parse_args()
    test, jobs = options.test, options.jobs
    snr_db = (8 if test == "learn" else 10) if options.snr is None else options.snr
    if test == "measure":
        trials = numbered(options, five_emitters, snr_db=snr_db, crowded=options.crowd)
        name = f"All five measured at {snr_db:g} dB"
        run(name, check_measurements, trials, jobs, at_least=100)
    elif test == "learn":
        trials = numbered(options, unlisted_link, snr_db=CLIP_SNR_DB)
        name = f"Learned at {CLIP_SNR_DB} dB and named at {snr_db:g} dB"
        run(name, partial(check_learning, snr_db), trials, jobs, at_least=95)
    else:
        trials = numbered(options, unlisted_link, snr_db=snr_db, video=test == "video")
        name = f"Suspects or rightly named at {snr_db:g} dB"
        faults = run(name, check_suspect, trials, jobs, at_least=95)
        misnamed = sum(fault.startswith(MISNAMED) for fault in faults)
        report("Given another link's name", 100 * misnamed / len(trials), "%", at_most=0.99)
    finish()


if __name__ == "__main__":
    main()
