"""AdamW without the bookkeeping of each step, which is a tenth of a small network's time."""

from typing import Any

import torch
from torch.optim.adamw import adamw


class DirectAdamW(torch.optim.AdamW):
    """For `update`, the parameters are one group, and all have a gradient at every step."""

    _columns: list[list[torch.Tensor]] | None = None

    def update(self) -> None:
        (group,) = self.param_groups
        if self._columns is None:
            self.step()
            states = [self.state[parameter] for parameter in group["params"]]
            self._columns = [[x[key] for x in states] for key in ("exp_avg", "exp_avg_sq", "step")]
            return
        means, squares, steps = self._columns
        same: dict[str, Any] = {
            key: group[key] for key in ("lr", "weight_decay", "eps", "amsgrad", "maximize", "fused")
        }
        gradients, (beta1, beta2) = [x.grad for x in group["params"]], group["betas"]
        with torch.no_grad():
            adamw(
                group["params"],
                gradients,
                means,
                squares,
                [],
                steps,
                beta1=beta1,
                beta2=beta2,
                **same,
            )
