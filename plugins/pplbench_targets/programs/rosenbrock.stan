data {
  int<lower=1> pairs;
}
parameters {
  vector[pairs] x;
  vector[pairs] y;
}
model {
  x ~ normal(1, 1);
  y ~ normal(square(x), sqrt(0.1));
}
