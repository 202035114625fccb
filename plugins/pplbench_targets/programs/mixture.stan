data {
  int<lower=1> dim;
  real<lower=0> separation;
}
parameters {
  vector[dim] x;
}
model {
  // Each mode is a standard normal, tilted along the first axis.
  real tilt = separation / 2 * x[1];
  x ~ std_normal();
  target += log_mix(0.3, -tilt, tilt);
}
