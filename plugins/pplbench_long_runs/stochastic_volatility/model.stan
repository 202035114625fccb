data {
  int<lower=1> n;
  vector[n] Y;
}
parameters {
  real mu;
  real<lower=0, upper=1> phi;
  real<lower=0> sigma;
  vector[n] z;
}
model {
  vector[n] path = sigma * z;
  path[1] /= sqrt(1 - square(phi));
  for (day in 2:n) {
    path[day] += phi * path[day - 1];
  }
  mu ~ std_normal();
  phi ~ beta(20, 1.5);
  sigma ~ std_normal();
  z ~ std_normal();
  Y ~ normal(0, exp((mu + path) / 2));
}
