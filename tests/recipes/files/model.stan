data {
  matrix[2, 3] y;
  array[3] int sd_y;
  array[4] int group;
  vector[4] w;
  array[3] int counts;
}
parameters {
  matrix[2, 3] b;
  vector[2] a;
  real<lower=0> rate;
}
model {
  to_vector(b) ~ normal(0.5, 1);
  for (i in 1:2) y[i] ~ normal(b[i], to_row_vector(sd_y));
  a ~ normal(0, 1);
  w ~ normal(a[group], 1);
  rate ~ gamma(2, 1);
  counts ~ poisson(rate);
}
