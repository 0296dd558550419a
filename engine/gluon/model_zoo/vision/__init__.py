"""Image classifiers. Each function, such as `resnet18_v1`, makes one, and takes options such as `classes`."""

from importlib import import_module

from engine._runtime.errors import refuser
from engine.gluon.model_zoo.vision._parts import get_model

__all__ = ["get_model"]
# `alexnet` ends up as the function, and the others as modules, as in MXNet.
for _family in ("alexnet", "densenet", "inception", "mobilenet", "resnet", "squeezenet", "vgg"):
    _module = import_module(f"{__name__}.{_family}")
    globals().update({name: getattr(_module, name) for name in _module.__all__})
    __all__ += _module.__all__


__getattr__ = refuser(__name__)
