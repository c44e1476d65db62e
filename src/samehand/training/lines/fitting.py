"""The training loop, on a GPU if there is one, and writing a network as ONNX."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from samehand.files import atomic_write
from samehand.training.lines.scenes import Scenes
from samehand.training.lines.sheets import Sheet

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

_RATE = 4e-3  # AdamW's greatest learning rate
_WARM_UP, _DECAY = 0.02, 0.6  # shares of the run: the rate rises, holds, and falls to nothing
_REPORT_SECONDS = 45


class _Batches(torch.utils.data.IterableDataset):  # type: ignore[misc]
    def __init__(
        self, sheets: Sequence[Sheet], draw: Callable[[Scenes], Any], size: int, seed: int
    ) -> None:
        self.sheets, self.draw, self.size, self.seed = sheets, draw, size, seed

    def __iter__(self) -> Iterator[list[Any]]:
        worker = torch.utils.data.get_worker_info()
        scenes = Scenes(self.sheets, np.random.default_rng([self.seed, worker.id if worker else 0]))
        while True:
            parts = zip(*(self.draw(scenes) for _ in range(self.size)), strict=True)
            yield [torch.from_numpy(np.array(part)).half() for part in parts]


def fit(
    network: Any,
    draw: Callable[[Scenes], Any],
    sheets: Sequence[Sheet],
    *,
    examples: int,
    batch: int,
    workers: int,
    checkpoint: Path,
) -> None:
    """Train on that many examples from `draw`. A run goes on from its `checkpoint`."""
    network.to(DEVICE, memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    seen = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        seen = saved["seen"]
    trained = [sheet for sheet in sheets if not sheet.held_out]
    batches = torch.utils.data.DataLoader(
        _Batches(trained, draw, batch, seen), None, num_workers=workers, pin_memory=DEVICE == "cuda"
    )
    recent: Counter[str] = Counter()
    steps, reported = 0, time.monotonic()
    for parts in batches if seen < examples else ():
        done = (seen + batch) / examples
        for group in optimiser.param_groups:
            group["lr"] = _RATE * max(0, min(1, done / _WARM_UP, (1 - done) / _DECAY))
        losses = _losses(network.train(), parts)
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        recent.update({name: loss.detach() for name, loss in losses.items()})
        seen, steps = seen + batch, steps + 1
        if seen >= examples or time.monotonic() - reported > _REPORT_SECONDS:
            print(
                f"{checkpoint.stem}, {seen:,} of {examples:,}: {_means(recent, steps)}", flush=True
            )
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            with atomic_write(checkpoint) as file:
                torch.save(state | {"seen": seen}, file)
            recent, steps, reported = Counter(), 0, time.monotonic()
        if seen >= examples:
            break
    network.eval()


def held_out_loss(network: Any, draw: Callable[[Scenes], Any], sheets: Sequence[Sheet]) -> str:
    """The mean losses on the writers who were held out, with the sheets drawn from fonts."""
    unseen = [sheet for sheet in sheets if sheet.held_out or sheet.source == "typeset"]
    total: Counter[str] = Counter()
    with torch.no_grad():
        for parts in islice(_Batches(unseen, draw, 32, 0), 20):
            total.update(_losses(network, parts))
    return _means(total, 20)


def export(network: Any, path: Path, example: tuple[int, ...], free: Sequence[int]) -> None:
    """Write it as ONNX, for inputs of the shape `example` but for the axes that are `free`."""
    network = network.cpu().to(memory_format=torch.contiguous_format).eval()
    axes = {"image": {axis: f"axis{axis}" for axis in free}}
    image = (torch.zeros(example),)
    torch.onnx.export(
        network,
        image,
        path,
        input_names=["image"],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )


def _losses(network: Any, parts: list[Any]) -> dict[str, Any]:
    image, *answers = (part.to(DEVICE, non_blocking=True).float() for part in parts)
    with torch.autocast(DEVICE, torch.bfloat16):
        return dict(network.losses(image.contiguous(memory_format=torch.channels_last), *answers))


def _means(totals: Counter[str], count: int) -> str:
    return ", ".join(f"{name} {total / count:.4f}" for name, total in totals.items())
