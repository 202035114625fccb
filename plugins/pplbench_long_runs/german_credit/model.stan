data {
  int<lower=1> n;
  int<lower=1> k;
  matrix[n, k] X;
  array[n] int<lower=0, upper=1> Y;
}
parameters {
  real alpha;
  vector[k] beta;
}
model {
  alpha ~ std_normal();
  beta ~ std_normal();
  Y ~ bernoulli_logit_glm(X, alpha, beta);
}
