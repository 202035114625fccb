data {
  int<lower=1> num_items;
  int<lower=1> num_students;
  array[num_items, num_students] int<lower=0, upper=1> Y;
}
parameters {
  vector[num_students] ability;
  vector[num_items] difficulty;
  vector[num_items] log_discrimination;
}
model {
  ability ~ std_normal();
  difficulty ~ std_normal();
  log_discrimination ~ normal(0, 0.5);
  for (item in 1:num_items) {
    Y[item] ~ bernoulli_logit(exp(log_discrimination[item]) * (ability - difficulty[item]));
  }
}
