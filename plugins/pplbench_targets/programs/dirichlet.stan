data {
  int<lower=2> dim;
  vector<lower=0>[dim] alpha;
}
parameters {
  simplex[dim] x;
}
model {
  x ~ dirichlet(alpha);
}
