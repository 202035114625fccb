data {
  int<lower=1> dim;
  matrix[dim, dim] whitening;
}
parameters {
  vector[dim] x;
}
model {
  // multi_normal_prec would factorise its matrix at every gradient.
  target += -0.5 * dot_self(whitening * x);
}
