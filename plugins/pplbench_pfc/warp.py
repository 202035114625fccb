"""The splines of multivariate leaves: one for each variable, which all of its units share."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from .architecture import LEAST_WIDTH, LOG_SLOPES
from .spline import Pieces

# Beyond the outer knots the map runs straight for a while, and then its slope falls fourfold with
# each piece. It thus grows like a logarithm, so that one far row does not cost its square.
_FALLS = [4.0**power for power in range(9)]
_RISE = 1.0  # of each such piece


class Warp:
    """From (variable, 2I + 2) raw values: the middle knot, I widths, and the knots' slopes.

    Each bin is one linear rational piece, whose height follows from its width and end slopes.
    """

    def __init__(self, raw: Tensor) -> None:
        bins = raw.shape[1] // 2 - 1
        middle, widths, slopes = raw.split([1, bins, bins + 1], 1)
        widths, slopes = LEAST_WIDTH + widths.exp(), log_slopes(slopes).exp()
        falls = raw.new_tensor(_FALLS)
        reach = _RISE * (falls * pad(falls[:-1], (1, 0), value=1.0)).sqrt()
        first, last = slopes[:, :1], slopes[:, -1:]
        widths = torch.cat([reach.flip(0) / first, widths, reach / last], 1)
        slopes = torch.cat([first / falls.flip(0), slopes, last / falls], 1)
        d0, d1 = slopes[:, :-1], slopes[:, 1:]

        def knots(steps: Tensor) -> Tensor:
            """Outwards from the middle, where float32 has its digits; the first comes twice."""
            left, right = steps.tensor_split([len(_FALLS) + bins // 2], 1)
            left = -left.flip(1).cumsum(1).flip(1)
            return torch.cat([left[:, :1], left, pad(right.cumsum(1), (1, 0))], 1)

        self.pieces = Pieces(
            middle + knots(widths),
            knots(widths * (d0 * d1).sqrt()),
            torch.cat([slopes[:, :1], slopes], 1),
            pad(((d0 / d1).sqrt() - 1) / widths, (1, 1)),
        )

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """y and log dy/dx, for (row, variable)."""
        y, log_slope = self.pieces.forward(x.T)
        return y.T, log_slope.T

    def inverse(self, y: Tensor) -> Tensor:
        return self.pieces.inverse(y.T).T


def log_slopes(raw: Tensor) -> Tensor:
    """Nearly `raw` about zero, and always within the bounds."""
    bound = torch.where(raw < 0, raw.new_tensor(LOG_SLOPES[0]), LOG_SLOPES[1])
    return bound * (raw / bound).tanh()
