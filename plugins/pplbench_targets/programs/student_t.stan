data {
  int<lower=1> dim;
  real<lower=0> nu;
}
parameters {
  vector[dim] x;
}
model {
  x ~ student_t(nu, 0, 1);
}
