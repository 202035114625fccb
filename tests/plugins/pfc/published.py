"""Figures from outside: the paper's Table 1, and each generator's expected log density."""

SPLINE = {
    "helix": -1.04,
    "knotted": -4.09,
    "bent_lissajous": -2.53,
    "disjoint_circles": -0.81,
    "twisted_eight": -2.43,
    "interlocked_circles": -2.44,
}
CEILING = {
    "helix": -0.132,
    "knotted": -2.970,
    "bent_lissajous": -2.194,
    "disjoint_circles": -0.046,
    "twisted_eight": -2.138,
    "interlocked_circles": -2.150,
}
