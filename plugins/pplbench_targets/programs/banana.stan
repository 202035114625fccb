parameters {
  vector[2] x;
}
model {
  x[1] ~ normal(0, 10);
  x[2] ~ normal(0.03 * (square(x[1]) - 100), 1);
}
