"""The one graph form behind Symbol, `hybridize` and checkpoints. docs/graphs.md describes it.

`nodes` is the form, `attributes` its text values and `jsonfile` its file. `names` finds the array function behind an
operator's name, `definitions` calls it, and `layers` knows what a signature does not tell. `capture` traces those
functions, for `inference` and for `program`, which makes a forward and a backward plan. `compiled` runs them, or else
`stages`, where a node cannot be traced or `branches` finds work to run in parallel. `control` is loops and conditions.
"""

from engine._graph.compiled import CompiledGraph

__all__ = ["CompiledGraph"]
