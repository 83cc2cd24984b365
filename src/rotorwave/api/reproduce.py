"""reproduce."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from rotorwave.api.inputs import open_dataset
from rotorwave.api.model_choice import ModelChoice, as_list, choose_models
from rotorwave.core.files import PathLike, check_output
from rotorwave.datasets.catalog import Catalog
from rotorwave.evaluation.protocols.runner import Bench, Reproduction, find_protocol
from rotorwave.evaluation.result_files import check_results_folder, save_tables
from rotorwave.models.method import Run


def reproduce(
    protocol: str,
    data: PathLike | Catalog | Sequence[PathLike | Catalog],
    model: ModelChoice | Sequence[ModelChoice] | None = None,
    *,
    quick: bool = False,
    seed: int = 0,
    device: str = "auto",
    cluster: str | None = None,
    report: PathLike | None = None,
    out: PathLike | None = None,
    on_estimate: Callable[[float], None] | None = None,
) -> Reproduction:
    """Run md-net, fusion or dronedetect on its dataset. md-net also takes DroneRFa as a second.

    ``model`` also runs in the place of the paper's own, and gets columns beside it.
    ``on_estimate`` is told the expected seconds before the work starts. ``out`` is a folder for
    the tables, as CSV and LaTeX.
    """
    chosen = find_protocol(protocol)
    page = None if report is None else check_output(report, suffix=".html")
    if out is not None:
        check_results_folder(Path(out))
    given = [data] if isinstance(data, str | os.PathLike | Catalog) else data
    rivals = choose_models(as_list(model))
    catalogs = [open_dataset(x, cluster=cluster) for x in given]
    bench = Bench(chosen, catalogs, Run(seed, device), quick, rivals)
    if on_estimate:
        on_estimate(sum(bench.estimates_s.values()))
    result = bench.reproduce()
    if out is not None:
        save_tables(result.grids, Path(out))
    if page:
        from rotorwave.reports.page import write_page

        write_page(page, "reproduction.html", result=result)
    return result
