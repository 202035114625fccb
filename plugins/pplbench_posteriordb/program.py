"""The clone's own Stan program. It travels with the data, so a worker needs no clone."""

from pplbench.worker import Data

CODE = "posteriordb.code"  # No Stan variable can have this name.


def source(data: Data) -> str:
    return data[CODE]
