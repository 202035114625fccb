// Split s joins regions 2s - 1 and 2s into region dim + s. The first dim regions are coordinates.
data {
  int<lower=2> dim;
  int<lower=1> num_units;
  array[dim] vector[num_units] leaf_mean;
  array[dim] vector<lower=0>[num_units] leaf_sd;
  vector[dim] skew;
  array[dim - 1, num_units] matrix<lower=0>[num_units, num_units] weights;
}
transformed data {
  vector[dim] cosh_skew = cosh(skew);
  vector[dim] sinh_skew = sinh(skew);
  array[dim] vector[num_units] log_sd = log(leaf_sd);
  array[dim - 1] matrix[num_units, num_units * num_units] by_pair;
  for (s in 1:dim - 1) {
    for (unit in 1:num_units) {
      by_pair[s, unit] = to_row_vector(weights[s, unit]);
    }
  }
}
parameters {
  vector[dim] x;
}
model {
  // y = sinh(asinh(x) - skew), and its slope.
  vector[dim] hypotenuse = sqrt(1 + square(x));
  vector[dim] y = cosh_skew .* x - sinh_skew .* hypotenuse;
  target += sum(log(cosh_skew - sinh_skew .* x ./ hypotenuse));

  // Each region keeps its units' shares, and its total goes to the target, so nothing underflows.
  array[2 * dim - 1] vector[num_units] shares;
  for (v in 1:dim) {
    vector[num_units] leaves = -0.5 * square((y[v] - leaf_mean[v]) ./ leaf_sd[v]) - log_sd[v];
    real log_total = log_sum_exp(leaves);
    shares[v] = exp(leaves - log_total);
    target += log_total;
  }
  for (s in 1:dim - 1) {
    vector[num_units] sums = by_pair[s] * to_vector(shares[2 * s - 1] * shares[2 * s]');
    real total = sum(sums);
    shares[dim + s] = sums / total;
    target += log(total);
  }
  target += log(shares[2 * dim - 1, 1]);
}
