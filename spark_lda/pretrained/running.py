"""Load and run a PyTorch model in a task. PyTorch is imported only when a model is loaded."""

import contextlib
import functools
import platform
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeVar

from spark_lda.errors import UsageError
from spark_lda.option_names import flag
from spark_lda.pretrained import hub
from spark_lda.pretrained.hub import Purpose, Reference


class _Model(Protocol):
    reference: Reference


M = TypeVar("M", bound=_Model)
_loading = threading.Lock()
_loaded: dict[tuple[object, Reference], Any] = {}


def load(kind: Callable[[Reference], M], reference: Reference) -> M:
    """Once in a process, whose threads share it."""
    with _loading:
        model: M = _loaded.get((kind, reference)) or kind(reference)
        _loaded[kind, reference] = _loaded[kind, model.reference] = model
        return model


def missing_extra(purpose: Purpose, extra: str) -> UsageError:
    return UsageError(
        f"{flag(purpose.setting)} needs PyTorch and transformers: install this package with its "
        f"extra, [{extra}], on the driver and the workers."
    )


@contextlib.contextmanager
def fetched(reference: Reference, purpose: Purpose) -> Iterator[tuple[Reference, dict[str, Any]]]:
    """The result of ``hub.located``. Load the model within it, so that failures are explained."""
    import transformers

    transformers.logging.disable_progress_bar()
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # It would list every weight that goes unused.
    try:
        with hub.explaining(reference.name, purpose):
            yield hub.located(reference, purpose)
    finally:
        transformers.logging.set_verbosity(verbosity)


def prepared(model: Any) -> str:
    """Move the model to a GPU if there is one, or else quantise it. Returns its device."""
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model.eval().to(device)
    if device == "cpu" and platform.machine() == "x86_64" and sys.platform == "linux":
        _quantize(model)
    return device


@contextlib.contextmanager
def on_one_core() -> Iterator[None]:
    """For a thread of a task, which has no more."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _quantize(model: Any) -> None:
    """Make every linear layer multiply in 8 bits, which is two or three times as quick."""
    import torch

    for layer in model.modules():
        if type(layer).__name__ == "Linear":
            weights = layer.weight.detach()
            scales = weights.abs().amax(dim=1).clamp(min=1e-12) / 127
            whole = (weights / scales[:, None]).round().to(torch.int8)
            packed = torch.ops.onednn.qlinear_prepack(whole, None), scales, (0 * scales).long()
            layer.forward = functools.partial(_linear, packed, layer.bias)


def _linear(packed: tuple[Any, ...], bias: Any, values: Any) -> Any:
    """Each row has a scale of its own, so that a text's result does not depend on its batch.

    It takes 7 bits, as sums of larger products can overflow on a processor without VNNI.
    """
    import torch

    rows = values.reshape(-1, values.shape[-1])
    sizes = rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-12) / 63
    whole, as_floats = (rows / sizes).add_(64.5).to(torch.uint8), (1.0, 0, torch.float32)
    product = torch.ops.onednn.qlinear_pointwise(
        whole, 1.0, 64, *packed, None, *as_floats, "none", [], ""
    )
    product.mul_(sizes)
    return (product if bias is None else product.add_(bias)).reshape(*values.shape[:-1], -1)
