"""Bayesian spelling correction: the best correction c of w maximises P(c) * P(w | c)."""
