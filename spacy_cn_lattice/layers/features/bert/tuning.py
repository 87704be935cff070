"""Which of the transformer's weights learn, and how fast."""

from typing import Any

import torch
from thinc.api import Model, Optimizer

from ....errors import InputError


class SlowLearner(Model):
    """Thinc has one learning rate for a whole pipeline, and BERT needs a far smaller one.

    The step is torch's fused AdamW with the settings of Thinc's optimizer, whose own step would
    take a quarter of the training time on a CPU.
    """

    learn_rate_scale: float
    _optimizers: tuple[Optimizer, Any, torch.optim.AdamW] | None = None

    def finish_update(self, optimizer: Optimizer) -> None:
        loader: Any = self.layers[0]
        if (module := loader.transformer) is None:
            return
        if self._optimizers is None or self._optimizers[:2] != (optimizer, module):
            self._optimizers = optimizer, module, torch.optim.AdamW(module.parameters(), fused=True)
        adam = self._optimizers[2]
        adam.param_groups[0].update(
            lr=self.learn_rate_scale * optimizer.learn_rate,
            betas=(optimizer.b1, optimizer.b2),
            eps=optimizer.eps,
            weight_decay=optimizer.L2,
        )
        if optimizer.grad_clip:
            torch.nn.utils.clip_grad_norm_(module.parameters(), optimizer.grad_clip)
        adam.step()
        adam.zero_grad()


def set_mode(module: Any, is_train: bool, frozen_share: float) -> None:
    """Frozen layers, and the embeddings under them, get no gradient and no dropout."""
    module.train(is_train)
    depth = module.config.num_hidden_layers
    if n_frozen := int(frozen_share * depth):
        lists = (part for part in module.modules() if isinstance(part, torch.nn.ModuleList))
        layers = next((part for part in lists if len(part) == depth), None)
        if layers is None or not hasattr(module, "embeddings"):
            raise InputError(
                f"{module.config.model_type} has no layers to freeze. Set frozen to 0."
            )
        for part in (module.embeddings, *layers[:n_frozen]):
            part.requires_grad_(False).eval()
