"""Fills uninitialised tensors, so that an element that no kernel writes cannot look right."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

_ALLOCATORS = (
    (torch, "empty"),
    (torch, "empty_like"),
    (torch, "empty_strided"),
    (torch.Tensor, "new_empty"),
    (torch.Tensor, "new_empty_strided"),
)


class Poison:
    """Make it before the user's modules load, since they may say `from torch import empty`."""

    def __init__(self) -> None:
        # Integers have no NaN, so a check runs with each of two values.
        self.high = True
        self._active = False
        self._versions: dict[int, tuple[Any, int]] | None = None
        for owner, name in _ALLOCATORS:
            setattr(owner, name, self._poisoning(getattr(owner, name)))

    def _poisoning(self, allocate: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(allocate)
        def allocate_poisoned(*arguments: Any, **keywords: Any) -> Any:
            tensor = allocate(*arguments, **keywords)
            if self._active:
                self.fill(tensor)
                if self._versions is not None and not tensor.is_inference():
                    self._versions[id(tensor)] = (tensor, tensor._version)
            return tensor

        return allocate_poisoned

    def fill(self, tensor: Any) -> None:
        if tensor.is_floating_point() or tensor.is_complex():
            filler = float("nan")
        elif tensor.dtype == torch.bool:
            filler = self.high
        else:
            filler = 0x5B if self.high else 0x6D
        tensor.detach().fill_(filler)

    @contextmanager
    def allocations(self) -> Iterator[None]:
        self._active = True
        try:
            yield
        finally:
            self._active = False

    @contextmanager
    def blanks(self) -> Iterator[list[Any]]:
        """As `allocations`. The list then holds the tensors that nothing has written to since."""
        blank: list[Any] = []
        self._versions = {}
        with self.allocations():
            yield blank
        blank += [each for each, version in self._versions.values() if each._version == version]
        self._versions = None
