import pplbench
from tests.support.harness import spec_of

PLUGIN = """
from pplbench import PPL, Method, Program, hookimpl
from pplbench.worker import Draws, Inference
import numpy as np

class Loose(Inference):
    cached = 1

    def compile(self, data):
        pass

    def infer(self, seed, clock):
        rng, shapes = np.random.default_rng(seed), self.settings.shapes.items()
        return Draws({k: rng.normal(size=(20, *shape)) for k, shape in shapes}, extras=None)

@hookimpl
def pplbench_ppls():
    return [PPL("faulty", [Method("noise", f"{__name__}:Loose")])]

@hookimpl
def pplbench_programs():
    return [Program("logistic_regression", "faulty", __name__)]
"""


def test_a_method_that_is_loose_with_its_types_still_gets_its_row(tmp_path):
    (plugin := tmp_path / "loose.py").write_text(PLUGIN)
    run = pplbench.run(spec_of(plugins=[str(plugin)]), tmp_path / "run")
    assert (run.rows[0]["status"], run.rows[0]["compile_cached"]) == ("ok", True)
    assert run.extras("good") == [None, None]
