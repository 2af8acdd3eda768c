"""Neuroevolution with gradient descent inside the loop.

The public API is the names in `__init__.pyi`. Each is imported on first use, for a quick start.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
