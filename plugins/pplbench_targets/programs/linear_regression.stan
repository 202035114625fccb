data {
  int<lower=1> n;
  int<lower=1> dim;
  matrix[n, dim] X;
  vector[n] Y;
  real<lower=0> prior_shape;
  real<lower=0> prior_scale;
  real<lower=0> beta_scale;
}
parameters {
  vector[dim] beta;
  real<lower=0> sigma2;
}
model {
  real sigma = sqrt(sigma2);
  sigma2 ~ inv_gamma(prior_shape, prior_scale);
  beta ~ normal(0, beta_scale * sigma);
  Y ~ normal_id_glm(X, 0, beta, sigma);
}
