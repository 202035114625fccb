data {
  int<lower=1> dim;
  vector<lower=0>[dim] sd;
}
parameters {
  vector[dim] x;
}
model {
  x ~ normal(0, sd);
}
