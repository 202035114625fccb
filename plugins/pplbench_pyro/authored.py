"""A user's own model function, as a program."""

from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from inspect import Signature, signature
from typing import Any

import numpy as np
import torch
from pyro.poutine.messenger import _bound_partial, _context_wrap
from pyro.poutine.reparam_messenger import ReparamHandler
from pyro.poutine.trace_messenger import TraceHandler
from torch.distributions import biject_to
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from pplbench.worker import BadProgram, Data, call_with_data
from pplbench_pyro.adapter import Adapter
from pplbench_pyro.program import real, tensor
from pplbench_pyro.sites import role, trace

_CALL = "_pplbench_call"


@dataclass(frozen=True)
class Call:
    """A user's function with its arguments."""

    function: Callable[[], Any]
    freed: Collection[str] = ()
    mode: Callable[[], Any] = nullcontext

    def __call__(self) -> None:
        with Adapter(self.freed), self.mode():
            self.function()


class Authored:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.signature: Signature = signature(_undecorated(function))

    def model(self, data: Data) -> None:
        data[_CALL]()

    def prepare(self, data: Data) -> dict[str, Call]:
        """Try the function out, to learn what it needs."""
        call = Call(self.bound(self.tensors(data)))
        if _outcome(call) is None:
            call = replace(call, mode=_Promoting)
        sites = trace(call, np.random.default_rng(0))
        return {_CALL: replace(call, freed={name for name in sites if _moves(sites[name])})}

    def bound(self, data: Data) -> Callable[[], Any]:
        def bind(*args: Any, **kwargs: Any) -> Callable[[], Any]:
            return partial(self.function, *args, **kwargs)

        bind.__signature__ = self.signature  # type: ignore[attr-defined]
        return call_with_data(bind, data)

    def tensors(self, data: Data) -> dict[str, Any]:
        """Whole numbers become real, unless the function needs them whole, as it does indexes.

        A data file does not tell `2` from `2.0`, and PyTorch does: it refuses `X @ w` for whole
        `X`, and silently turns the 0.5 of `Normal(0.5, sd)` into 0 for whole `sd`.
        """
        whole = [k for k, v in data.items() if isinstance(v, np.ndarray) and v.dtype.kind in "iu"]

        def converted(reals: Collection[str]) -> dict[str, Any]:
            return {k: real(v) if k in reals else tensor(v) for k, v in data.items()}

        def call(reals: Collection[str]) -> Call:
            return Call(self.bound(converted(reals)), mode=partial(_Promoting, in_place=True))

        usual = _scored(trace(call(()), np.random.default_rng(0)))  # Its own errors pass here.
        return converted([name for name in whole if _serves(_outcome(call([name])), usual)])


def read(written: Any) -> Authored:
    if isinstance(written, type) or not callable(written):
        found = "a class" if isinstance(written, type) else f"of type {type(written).__name__}"
        raise BadProgram(
            f"It is {found}, not a Pyro model. Name the function that calls pyro.sample, as you "
            "would pass it to NUTS."
        )
    return Authored(written)


def _undecorated(function: Any) -> Any:
    """A handler that is used as a decorator hides the signature of its function."""
    if isinstance(function, ReparamHandler | TraceHandler):
        return _undecorated(function.fn)
    if isinstance(function, _bound_partial):
        return _undecorated(function.func)
    if isinstance(function, torch.nn.Module):
        return function.forward
    if not isinstance(function, partial):
        return function
    if function.func is _context_wrap:
        return partial(_undecorated(function.args[1]), *function.args[2:], **function.keywords)
    return partial(_undecorated(function.func), *function.args, **function.keywords)


def _moves(site: Any) -> bool:
    """Whether it is a parameter whose support depends on others, which carry gradients."""
    if role(site) != "continuous":
        return False
    transform = biject_to(site["fn"].support)
    return transform(torch.zeros(transform.inverse_shape(site["value"].shape))).requires_grad


def _outcome(call: Call) -> dict[str, bool] | None:
    try:
        return _scored(trace(call, np.random.default_rng(0)))
    except Exception:
        return None


def _scored(sites: Mapping[str, Any]) -> dict[str, bool]:
    """Whether each site's log probability can be computed."""

    def works(site: Any) -> bool:
        try:
            site["fn"].log_prob(site["value"])
        except Exception:
            return False
        return True

    return {name: works(site) for name, site in sites.items()}


def _serves(outcome: dict[str, bool] | None, usual: dict[str, bool]) -> bool:
    if outcome is None or outcome.keys() != usual.keys():
        return False
    return all(outcome[name] for name in usual if usual[name])


class _Promoting(TorchFunctionMode):
    """Repeats in the default dtype an operation that refuses a mixture, as in `X.float() @ w`.

    With `in_place` it also repeats those that write to an argument, and so write to a copy. That
    is only good for seeing how far a function gets.
    """

    def __init__(self, in_place: bool = False) -> None:
        super().__init__()
        self._in_place = in_place

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        try:
            return func(*args, **(kwargs or {}))
        except RuntimeError as error:
            name = getattr(func, "__name__", "")
            writes = name.startswith(("__i", "__set")) or (name[-1:] == "_" and name[-2:] != "__")
            if (writes or "out" in (kwargs or {})) and not self._in_place:
                raise
            dtype = torch.get_default_dtype()
            args, kwargs = tree_map_only(torch.Tensor, lambda x: x.to(dtype), (args, kwargs or {}))
            try:
                return func(*args, **kwargs)
            except (RuntimeError, IndexError, TypeError):
                raise error from None
