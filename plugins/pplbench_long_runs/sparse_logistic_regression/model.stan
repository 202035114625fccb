data {
  int<lower=1> n;
  int<lower=1> k;
  matrix[n, k] X;
  array[n] int<lower=0, upper=1> Y;
}
parameters {
  real alpha;
  real<lower=0> tau;
  vector<lower=0>[k] lambda;
  vector[k] z;
}
model {
  alpha ~ std_normal();
  tau ~ cauchy(0, 1);
  lambda ~ cauchy(0, 1);
  z ~ std_normal();
  Y ~ bernoulli_logit_glm(X, alpha, tau * lambda .* z);
}
