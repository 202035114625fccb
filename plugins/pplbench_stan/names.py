"""Each interface's own names for the settings of NUTS."""

CMDSTANPY_NAMES = {
    "adapt_init_buffer": "adapt_init_phase",
    "adapt_term_buffer": "adapt_step_size",
    "adapt_window": "adapt_metric_window",
    "stepsize": "step_size",
}
PYSTAN_NAMES = {
    "adapt_delta": "delta",
    "adapt_gamma": "gamma",
    "adapt_init_buffer": "init_buffer",
    "adapt_kappa": "kappa",
    "adapt_t0": "t0",
    "adapt_term_buffer": "term_buffer",
    "adapt_window": "window",
    "max_treedepth": "max_depth",
}
STANLI_NAMES = {"adapt_delta": "delta", "max_treedepth": "max_depth", "stepsize": "step_size"}
