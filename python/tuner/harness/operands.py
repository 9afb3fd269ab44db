"""The arguments of a call, which a kernel may overwrite."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch

from .failures import WrongResult

_EAGER = (torch.Tensor, torch.nn.Parameter, bool, int, float, complex)


def leaves(tree: Any) -> list[Any]:
    """All that nested tuples, lists and dicts hold, in order, but None."""
    if isinstance(tree, Mapping):
        tree = list(tree.values())
    if isinstance(tree, (tuple, list)):
        return [leaf for branch in tree for leaf in leaves(branch)]
    return [] if tree is None else [tree]


def results_in(returned: Any) -> list[Any]:
    """Raises WrongResult for an object that could put off its work until it is looked at."""
    found = leaves(returned)
    for leaf in found:
        kind = type(leaf)
        if kind not in _EAGER and kind.__module__ != "numpy":
            raise WrongResult(f"a result is a {kind.__name__}, and not a plain tensor or number")
    return [torch.as_tensor(leaf) for leaf in found]


def memory_of(tensor: Any) -> int:
    """Equal for a tensor and its views."""
    return int(tensor.data_ptr() - tensor.storage_offset() * tensor.element_size())


def same_bits(first: Any, second: Any) -> bool:
    """Bits, since NaN does not equal itself."""
    if (first.shape, first.dtype, first.device) != (second.shape, second.dtype, second.device):
        return False
    first, second = (each.detach().contiguous().reshape(-1) for each in (first, second))
    return bool(torch.equal(first.view(torch.uint8), second.view(torch.uint8)))


class Operands:
    """What `inputs` returned: a dict of keywords, a tuple or list of arguments, or one argument."""

    def __init__(self, made: Any) -> None:
        self._keywords = dict(made) if isinstance(made, Mapping) else {}
        self._arguments = list(made) if isinstance(made, (tuple, list)) else [made]
        if isinstance(made, Mapping):
            self._arguments = []
        self.all = leaves(made)
        self._by_place: dict[int | str, Any] = {
            **dict(enumerate(self._arguments)),
            **self._keywords,
        }
        unique = {id(leaf): leaf for leaf in self.all if isinstance(leaf, torch.Tensor)}
        self.tensors = list(unique.values())

    def tensors_at(self, places: Iterable[int | str]) -> list[Any]:
        """A place is an argument's number, from 0, or its keyword."""
        found = leaves([self._by_place.get(place) for place in places])
        return [leaf for leaf in found if isinstance(leaf, torch.Tensor)]

    def place_of(self, tensor: Any) -> int | str:
        holding = (at for at in self._by_place if any(tensor is t for t in self.tensors_at([at])))
        return next(holding)

    def pass_to(self, function: Callable[..., Any]) -> Any:
        return function(*self._arguments, **self._keywords)


class Snapshot:
    """The contents of some tensors at one moment."""

    def __init__(self, tensors: list[Any]) -> None:
        self._pairs = [(tensor, tensor.detach().clone()) for tensor in tensors]

    def changed(self) -> list[Any]:
        return [tensor for tensor, saved in self._pairs if not same_bits(tensor, saved)]

    def was_zero(self, tensor: Any) -> bool:
        saved = next(saved for each, saved in self._pairs if each is tensor)
        return same_bits(saved, torch.zeros_like(saved))

    def __bool__(self) -> bool:
        return bool(self._pairs)

    def __contains__(self, tensor: Any) -> bool:
        return any(each is tensor for each, _ in self._pairs)

    def keep_only_changed(self) -> None:
        self._pairs = [pair for pair in self._pairs if not same_bits(*pair)]

    def move_to_host(self) -> None:
        """Restoring is then a transfer, which a profile does not list among the kernels."""
        self._pairs = [(tensor, saved.cpu()) for tensor, saved in self._pairs]

    def restore(self) -> None:
        self.copy_to([tensor for tensor, _ in self._pairs])

    def copy_to(self, tensors: list[Any]) -> None:
        for tensor, (_, saved) in zip(tensors, self._pairs):
            # An expanded tensor cannot be written to, and so has not been.
            if 0 not in tensor.stride() or tensor.is_contiguous():
                tensor.detach().copy_(saved)
