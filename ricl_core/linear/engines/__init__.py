"""Three ways to compute the same loss fast: Numba, PyTorch and Triton. The manual's fast path explains them."""
