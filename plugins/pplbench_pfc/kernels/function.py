"""The kernels as one differentiable PyTorch function: a circuit's whole upward pass on the CPU."""

import math
import sys
import weakref
from collections import deque
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..architecture import Architecture
from . import einsum, ends, gaussian, spline, weights
from .lanes import CACHE_LINE, LANES, bytes_to_cache_line
from .tiles import Width, width_for


class _FlushedSubnormals:
    """Products of tiny densities are often subnormal, which costs a hundred cycles each."""

    def __enter__(self) -> None:
        self.already = sys.float_info.min / 2 == 0
        if not self.already:
            torch.set_flush_denormal(True)

    def __exit__(self, *_: object) -> None:
        if not self.already:
            torch.set_flush_denormal(False)


# The allocator gives large arrays back to the system, and faulting their pages in again costs a
# tenth of a large step. So the memory of the last two, the values and their gradients, is kept.
_spare: deque[NDArray] = deque(maxlen=2)


def _zeros(shape: tuple[int, ...], dtype: np.dtype) -> NDArray:
    """Zeros on a cache line. No view may outlive the array, whose memory is then used again."""
    size = math.prod(shape) * dtype.itemsize + CACHE_LINE
    try:
        memory = _spare.pop()
    except IndexError:
        memory = np.empty(size, np.uint8)
    if not size <= len(memory) <= 2 * size:  # A small result must not hold on to a large one's.
        memory = np.empty(size, np.uint8)
    array: NDArray = np.ndarray(shape, dtype, memory, bytes_to_cache_line(memory))
    array.fill(0)
    weakref.finalize(array, _spare.append, memory)
    return array


def _array(tensor: Tensor) -> NDArray:
    return np.ascontiguousarray(tensor.numpy())  # Both passes run with gradients switched off.


def _leaf_kernels(design: Architecture, raw: NDArray) -> tuple[Any, NDArray, Any]:
    """The module for these leaves, and the two arguments that describe them to it."""
    if design.leaf == "spline":
        return spline, raw.reshape(-1, design.num_splines, 4 * design.num_bins - 1), design.bound
    return gaussian, raw, design.leaf == "affine"


class _Layer(NamedTuple):
    """The inner splits or the root's, as `einsum.forward` takes them."""

    splits: NDArray
    logits: NDArray
    shares: NDArray
    lifts: NDArray
    width: Width

    @classmethod
    def of(cls, splits: NDArray, logits: Tensor, mixing: Tensor | None, mixed: Any) -> "_Layer":
        """`mixing` holds the logits of the splits `mixed`; any other is its parent's only one."""
        array = _array(logits).reshape(len(splits), -1, logits.shape[-1])
        shares = np.zeros(array.shape[:2], array.dtype)
        if mixing is not None:
            shares[mixed] = _array(mixing).reshape(-1, shares.shape[1])
        lifts = np.empty(len(splits), array.dtype)
        weights.mixing_shares(splits, shares, lifts)
        return cls(splits, array, shares, lifts, width_for(math.isqrt(array.shape[2])))

    def backward(self, values: NDArray, scales: NDArray, grads: NDArray) -> tuple[NDArray, NDArray]:
        """Pass `grads` down, and return the gradients of the einsum and the mixing logits."""
        logit_grads, mixing_grads = np.empty_like(self.logits), np.empty_like(self.shares)
        einsum.backward(values, scales, *self, grads, logit_grads, mixing_grads)
        weights.mixing_pull_back(self.splits, self.shares, self.lifts, mixing_grads)
        return logit_grads, mixing_grads


class UpwardPass(torch.autograd.Function):
    """Log densities of `rows`, differentiable once in the raw parameters.

    `inner` and `mixing` are None if the circuit has no such parameters. Nothing is checked here:
    the shapes must be the architecture's, and `leaf` must be finite.
    """

    @staticmethod
    def forward(
        ctx: Any,
        design: Architecture,
        rows: Tensor,
        leaf: Tensor,
        inner: Tensor | None,
        mixing: Tensor | None,
        root: Tensor,
        root_mixing: Tensor,
    ) -> Tensor:
        graph, k, blocks = design.graph, design.num_units, -(-rows.shape[0] // LANES)
        leaves, raw, setting = _leaf_kernels(design, _array(leaf))
        x, seen = np.zeros((2, graph.num_vars, blocks, LANES), raw.dtype)
        values = _zeros((len(graph.scopes), blocks, k, LANES), raw.dtype)
        scales = np.empty((len(graph.scopes), blocks, LANES), raw.dtype)
        result = np.empty(rows.shape[0], raw.dtype)
        layers = [_Layer.of(graph.root_splits, root, root_mixing, slice(None))]
        if inner is not None:
            layers.insert(0, _Layer.of(graph.inner_splits, inner, mixing, graph.mixed))
        with _FlushedSubnormals():
            ends.to_blocks(_array(rows), x, seen)
            leaves.forward(x, seen, graph.slots, raw, setting, values)
            einsum.leave_log_space(values, scales, graph.num_bottom)
            for layer in layers:
                einsum.forward(values, scales, *layer)
            ends.root_logs(values, scales, result)
        ctx.save_for_backward(leaf, inner, mixing, root)
        ctx.state = design, x, seen, values, scales, layers
        return torch.from_numpy(result)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError(
                "The circuit's compiled kernels have no second derivatives: "
                "set circuit.use_kernels = False."
            )
        design, x, seen, values, scales, layers = ctx.state
        leaf, inner, mixing, root = ctx.saved_tensors
        graph = design.graph
        leaves, raw, setting = _leaf_kernels(design, _array(leaf))
        grads, leaf_grads = _zeros(values.shape, raw.dtype), np.empty_like(raw)
        inner_grads = mixing_grads = None
        with _FlushedSubnormals():
            ends.root_grads(values, _array(grad), grads)
            root_grads, root_mixing_grads = layers[-1].backward(values, scales, grads)
            if inner is not None:
                inner_grads, by_split = layers[0].backward(values, scales, grads)
                mixing_grads = None if mixing is None else by_split[graph.mixed]
            einsum.enter_log_space(values, grads, graph.num_bottom)
            leaves.backward(x, seen, graph.slots, raw, setting, grads, leaf_grads)
        results = (
            leaf_grads.reshape(leaf.shape),
            inner_grads,
            mixing_grads,
            root_grads.reshape(root.shape),
            root_mixing_grads[:, 0],
        )
        return None, None, *(None if part is None else torch.from_numpy(part) for part in results)
