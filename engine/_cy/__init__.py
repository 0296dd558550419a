"""The Cython frontend."""

from engine._cy import entries as abi
from engine._cy.arrays import ArrayBase, invoke, submit
from engine._cy.repeats import repeater
from engine._cy.watch import afresh

__all__ = ["NAME", "ArrayBase", "abi", "afresh", "invoke", "repeater", "submit"]

NAME = "cython"
