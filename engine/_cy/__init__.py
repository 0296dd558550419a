"""The Cython frontend."""

from engine._cy import entries as abi
from engine._cy.arrays import ArrayBase, invoke, submit

__all__ = ["NAME", "ArrayBase", "abi", "invoke", "submit"]

NAME = "cython"
