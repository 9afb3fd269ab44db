"""Decides the source rules of `tuner advise` for Triton and PyPTO."""
