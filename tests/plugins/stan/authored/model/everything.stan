// Each kind of constraint, datum and output. A compilation is slow, so they share one program.
functions {
  #include ../common/shift.stan
}
data {
  int<lower=1> N;
  vector[N] y;
  array[2] int pick;
  matrix[0, 2] none;
  array[3] real odd;
  array[4] tuple(int, matrix[2, 2]) pairs;
}
parameters {
  real mu;
  real<lower=0.5, upper=3> sigma;
  simplex[3] weights;
  ordered[2] cuts;
  cholesky_factor_corr[3] L;
  vector[0] nothing;
  array[2] tuple(real, vector<lower=0>[2]) both;
}
transformed parameters {
  real centre = shifted(mu);
}
model {
  y ~ normal(centre, sigma);
  cuts[pick] ~ normal([-1, 1], 1);
  profile("uses TBB") { target += 2 * log(weights[1]) + log(L[2, 2]); }
  for (i in 1:2) target += -square(both[i].1 - i) - sum(both[i].2);
}
generated quantities {
  real<upper=10> small = mu;
  real noise = normal_rng(0, 1);
  array[3] real odd_again = odd;
  array[4] tuple(int, matrix[2, 2]) pairs_again = pairs;
  complex_vector[2] z = [to_complex(1, 2), to_complex(3, mu)]';
}
