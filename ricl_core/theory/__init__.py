"""Closed forms for Gaussian mixtures, in NumPy and SciPy."""

from .bayes import BayesRule, margin_risk, ridge_strength, robust_bayes, robust_error, standard_bayes
from .mixture import GaussianMixture

__all__ = [
    "BayesRule",
    "GaussianMixture",
    "margin_risk",
    "ridge_strength",
    "robust_bayes",
    "robust_error",
    "standard_bayes",
]
