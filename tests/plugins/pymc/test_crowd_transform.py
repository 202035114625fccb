"""The same-model check sees no Jacobian of a transform, so this one is checked here."""

import numpy as np


def test_stick_breaking_is_a_bijection_with_the_jacobian_that_it_states(ppl):
    import pytensor
    import pytensor.tensor as pt

    from pplbench_crowd.programs.pymc import StickBreaking

    transform, free = StickBreaking(), pt.matrix()
    simplex = transform.backward(free)
    outputs = [simplex, transform.forward(simplex), transform.log_jac_det(free)]
    evaluate = pytensor.function([free], outputs, mode=pytensor.compile.Mode("py", None))
    points = np.random.default_rng(0).normal(0, 2, (5, 3))
    values, restored, log_jacobian = evaluate(points)
    np.testing.assert_allclose(values.sum(axis=1), 1)
    np.testing.assert_allclose(restored, points)
    slopes = [(evaluate(points + h)[0] - evaluate(points - h)[0]) / 2e-5 for h in 1e-5 * np.eye(3)]
    numerical = np.linalg.slogdet(np.stack(slopes, axis=1)[..., :3])[1]
    np.testing.assert_allclose(log_jacobian, numerical, rtol=1e-6)
