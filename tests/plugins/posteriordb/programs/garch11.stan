data {
  int T;
  vector[T] y;
  real sigma1;
}
parameters {
  // With no prior statement, the density is constant over the whole region that these bounds give.
  real mu;
  real<lower=0> alpha0;
  real<lower=0, upper=1> alpha1;
  real<lower=0, upper=1 - alpha1> beta1;
}
model {
  vector[T] shock = alpha0 + alpha1 * square(y - mu);
  vector[T] s2;
  s2[1] = square(sigma1);
  for (t in 2 : T) {
    s2[t] = shock[t - 1] + beta1 * s2[t - 1];
  }
  y ~ normal(mu, sqrt(s2));
}
