"""Robust in-context learning with linear transformers, after Kumano (arXiv:2610.07754).

Each ``__init__.pyi`` lists its package's public names. They load on first use, so the theory needs no torch.
"""

from importlib.util import find_spec

import lazy_loader

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# A star import of the subpackages would shadow a notebook's own `display` or `images`.
__all__ = sorted(set(_names) - {"display", "experiments", "images", "linear", "own_data", "theory"})
if not find_spec("sklearn"):
    __all__.remove("InContextClassifier")  # so that a star import works without the data extra
