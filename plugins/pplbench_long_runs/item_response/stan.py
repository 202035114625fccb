"""Item response in Stan."""

from pathlib import Path

source = Path(__file__).with_name("model.stan")
