"""Figures, sliders and computed prose that work both in JupyterLab and in the static site."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
