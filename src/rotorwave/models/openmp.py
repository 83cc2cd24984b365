"""How the OpenMP threads of torch and XGBoost wait for one another."""

import os

# GNU's, LLVM's and Intel's runtimes. The first then spins for tens of microseconds, not thousands.
_BRIEF_WAITS = {"GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "0"}


def spin_briefly() -> None:
    """Call it before importing either, which is when they read this. The user's own choice stands.

    Beside a busy process, a thread that spins takes the core from the one that it is waiting for.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in _BRIEF_WAITS.items():
            os.environ.setdefault(name, value)
