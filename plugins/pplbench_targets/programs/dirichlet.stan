data {
  int<lower=3> dim;
  vector<lower=0>[dim] alpha;
}
parameters {
  simplex[dim] x;
}
model {
  x ~ dirichlet(alpha);
}
