"""Optimizers. Each built-in one updates all of a model's weights in one operator call."""

from engine._runtime.errors import refuser
from engine.optimizer import contrib
from engine.optimizer.adaptive import FTML, LAMB, AdaDelta, AdaGrad, Adam, Adamax, Ftrl, Nadam, RMSProp
from engine.optimizer.base import Optimizer, create, register
from engine.optimizer.contrib import GroupAdaGrad
from engine.optimizer.descent import DCASGD, LARS, LBSGD, NAG, SGD, SGLD, Signum, Test, ccSGD
from engine.optimizer.updater import Updater, get_updater

__all__ = [
    "DCASGD", "FTML", "LAMB", "LARS", "LBSGD", "NAG", "SGD", "SGLD", "AdaDelta", "AdaGrad", "Adam", "Adamax", "Ftrl",
    "GroupAdaGrad", "Nadam", "Optimizer", "RMSProp", "Signum", "Test", "Updater", "ccSGD", "contrib", "create",
    "get_updater", "register",
]  # fmt: skip


__getattr__ = refuser(__name__)
