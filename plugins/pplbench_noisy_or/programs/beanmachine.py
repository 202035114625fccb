"""Noisy-or topics in Bean Machine: a random variable per topic, and one for all the words.

Bean Machine sums over all variables at every flip, so a variable per word takes twice as long.
"""

import beanmachine.ppl as bm
import torch
import torch.distributions as dist

from pplbench.worker import Data
from pplbench_noisy_or.programs.linked import initial, parameters, variables

__all__ = ["initial", "model", "parameters", "variables"]


def model(data: Data) -> tuple[dict, dict]:
    numbers = range(data["num_topics"])
    parents: list[list[tuple[int, torch.Tensor]]] = [[] for _ in numbers]
    for child, parent, weight in zip(
        data["topic_child"].tolist(),
        data["topic_parent"].tolist(),
        data["topic_weight"],
        strict=True,
    ):
        parents[child].append((parent, weight))

    @bm.random_variable
    def topic(number: int) -> dist.Distribution:
        edges = (weight * topic(parent) for parent, weight in parents[number])
        return dist.Bernoulli(logits=_log_odds(sum(edges, data["topic_leak"][number])))

    @bm.random_variable
    def word_count() -> dist.Distribution:
        topics = torch.stack([topic(number) for number in numbers])
        edges = data["word_weight"] * topics.index_select(0, data["word_parent"])
        drive = data["word_leak"].index_add(0, data["word_child"], edges)
        return dist.Binomial(data["n"], logits=_log_odds(drive))

    counts = data["word_count"].to(torch.get_default_dtype())
    return {"topics": [topic(number) for number in numbers]}, {word_count(): counts}


def _log_odds(drive: torch.Tensor) -> torch.Tensor:
    return drive + torch.log(-torch.expm1(-drive))
