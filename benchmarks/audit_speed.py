"""What a whole audit costs. It needs 3 GB of temporary space.

python benchmarks/audit_speed.py [FOLDER_OF_REAL_RECORDINGS]
"""

import sys
import tempfile
from pathlib import Path

from measuring import finish, report, run_command, use_cache

from rotorwave.simulation import write_dataset

MODEL = ("--model", "psd-lda")


def main(folder: Path, real: list[str]) -> None:
    for path in real:
        use_cache(folder / "real")
        elapsed_s = run_command("audit", path, *MODEL, "--report", folder / "audit.html").wall_s
        report("audit, real, uncached", elapsed_s, "s", at_most=60)
    data = folder / "data"
    write_dataset(data, sample_rate_hz=60e6, duration_s=0.2)
    size_gb = sum(file.stat().st_size for file in data.rglob("*.sigmf-data")) / 1e9
    report("simulated 60 MS/s dataset", size_gb, "GB")
    use_cache(folder / "evaluate")
    evaluate_s = run_command("evaluate", data, *MODEL).wall_s
    report("evaluate, uncached", evaluate_s, "s")
    use_cache(folder / "audit")
    audit_s = run_command("audit", data, *MODEL, "--skip", "noise").wall_s
    report("audit without added noise, uncached", audit_s / evaluate_s, "× evaluate", at_most=5)
    report("  again", run_command("audit", data, *MODEL, "--skip", "noise").wall_s, "s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
    finish()
