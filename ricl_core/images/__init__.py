"""The real-image experiment of Appendix A.2: data, PCA features, a softmax transformer and attacks."""

import lazy_loader

from ..extras import imports_from

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = imports_from("images")(_load)
