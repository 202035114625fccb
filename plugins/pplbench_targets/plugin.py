"""Registers models."""

PPLBENCH_API = 1
