"""Compiles, checks and times a PyTorch function for `tuner`. docs/harness.md is its manual."""

from .values import value

__all__ = ["value"]
