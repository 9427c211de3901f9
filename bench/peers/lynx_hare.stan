// The model of lynx-hare.ode, with the solver and its tolerance as data.
functions {
  vector rates(real t, vector y, real alpha, real beta, real gamma, real delta) {
    vector[2] result;
    result[1] = (alpha - beta * y[2]) * y[1];
    result[2] = (delta * y[1] - gamma) * y[2];
    return result;
  }
}
data {
  int n;
  array[n] real times;
  array[n + 1] real hares, lynxes;
  int cash_karp;
  real rtol, atol;
}
parameters {
  real<lower=0> alpha, beta, gamma, delta, sigma_H, sigma_L;
  vector<lower=0>[2] start;
}
model {
  array[n + 1] vector[2] y;
  y[1] = start;
  if (cash_karp) {
    y[2:] = ode_ckrk_tol(rates, start, 0, times, rtol, atol, 10000, alpha, beta, gamma, delta);
  } else {
    y[2:] = ode_rk45_tol(rates, start, 0, times, rtol, atol, 10000, alpha, beta, gamma, delta);
  }
  [alpha, gamma] ~ normal(1, 0.5);
  [beta, delta] ~ normal(0.05, 0.05);
  [sigma_H, sigma_L] ~ lognormal(-1, 1);
  start ~ lognormal(log(10), 1);
  hares ~ lognormal(log(y[:, 1]), sigma_H);
  lynxes ~ lognormal(log(y[:, 2]), sigma_L);
}
