"""Stan's NUTS on stanli's gradients."""

import io
from contextlib import redirect_stdout

import numpy as np
import stanli

from pplbench.worker import Clock, Data, Draws, Inference
from pplbench_stan.cache import compile_flags
from pplbench_stan.interpreter import interpreted
from pplbench_stan.layout import with_empty
from pplbench_stan.names import STANLI_NAMES
from pplbench_stan.nuts import chain
from pplbench_stan.program import as_json, stan_data, stan_source, starts

_RARELY = 2**30  # stanli reports its own times only if it reports progress.


class NUTS(Inference):
    cached = False

    def compile(self, data: Data) -> None:
        compile_flags(self.settings, [])
        self.data = data
        self.model = interpreted(stan_source(self.program, data), stan_data(self.program, data))
        self.layout = self.model.outputs
        self.sampler = stanli.Model(mir=self.model.mir, data=as_json(self.model.data))
        self._start(0, 1)  # It builds things on first use, which a trial would be timed for.

    def infer(self, seed: int, clock: Clock) -> Draws:
        warmup, given = self.settings.num_warmup, self.settings.infer_args
        with redirect_stdout(io.StringIO()) as messages:
            fit = self.sampler.sample(
                chains=1,
                seed=seed,
                warmup=warmup,
                samples=self.settings.num_draws,
                save_warmup=True,
                adapt_engaged=warmup > 0,
                inits=self._start(seed, given.get("init_radius", 2)),
                refresh=_RARELY,
                **{STANLI_NAMES.get(name, name): value for name, value in given.items()},
            )
        rows = fit.draws()[0]
        columns = with_empty(self.layout.split(rows), self.settings.shapes, len(rows))
        columns |= {name: fit[name] for name in stanli.SAMPLER_COLUMNS}
        return chain(columns, warmup, messages.getvalue())

    def _start(self, seed: int, radius: float) -> np.ndarray | None:
        [start] = starts(self.program, self.data, seed)
        if not start:
            return None
        rest = np.random.default_rng([seed, 1]).uniform(-radius, radius, self.model.dim)
        return self.model.unconstrain(start, rest)
