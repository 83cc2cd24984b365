"""A simulated radio that sends far faster than `watch` can work. Linux only.

python benchmarks/watch_overload.py
"""

from measuring import finish, report
from watch_speed import DRONE, HOUSEHOLD, RECEIVER
from watch_trials import loop, memory_mb

from testbed import sensors

SHORT_LOOPS, LONG_LOOPS = 50, 200


def main() -> None:
    values = loop([*HOUSEHOLD, DRONE], RECEIVER, "ci8")
    flags = "--rate", "60M", "--freq", "2437.5M", "--format", "ci8", "--live"
    peaks_mb = []
    with sensors.command("-", *flags) as process:
        for count in range(1, LONG_LOOPS + 1):
            process.stdin.write(values.data)
            if count in (SHORT_LOOPS, LONG_LOOPS):
                peaks_mb.append(memory_mb(process.pid, "VmHWM"))
                report(
                    f"Highest memory after {count * values.nbytes / 1e9:g} GB", peaks_mb[-1], "MB"
                )
        process.stdin.close()
        process.wait()
    status, sent = process.events.status, LONG_LOOPS * len(values)
    print(f"Sent {sent:,}, processed {status['samples']:,}, dropped {status['dropped_samples']:,}")
    report("Growth", peaks_mb[1] / peaks_mb[0], "×", at_most=1.1)
    report("Share dropped", status["dropped_samples"] / sent, "", at_least=0.5)
    unaccounted = abs(sent - status["samples"] - status["dropped_samples"])
    report("Neither processed nor counted as dropped", unaccounted, "samples", at_most=0)
    alerts = process.events.changes.count(("alert", "ocusync-video"))
    report("Alerts more or fewer than one for the video link", abs(alerts - 1), "", at_most=0)


if __name__ == "__main__":
    main()
    finish()
