data {
  int<lower=1> dim;
}
parameters {
  real omega;
  vector[dim] x;
}
model {
  omega ~ normal(0, 3);
  x ~ normal(0, exp(omega / 2));
}
