"""SymbolBlock: a ready-made graph as a block."""

from __future__ import annotations

from itertools import takewhile
from typing import Any

from engine import symbol
from engine._core.handles import Array
from engine._formats.files import PathLike
from engine._graph import layers
from engine._graph.attributes import decode_dtype
from engine._ops.dtypes import FLOAT16, as_dtype
from engine.gluon._turns import in_turn
from engine.gluon.block.hybrid import HybridBlock, Trace
from engine.gluon.block.nesting import _flatten, _regroup, leaves_of, like
from engine.gluon.parameter import ParameterDict
from engine.symbol import Symbol


class SymbolBlock(HybridBlock):
    """Runs a Symbol. Every variable that is not one of the inputs becomes a parameter of that name.

    Parameters
    ----------
    outputs : a Symbol, or a list of them
    inputs : the variables that stand for the block's arguments
    params : a ParameterDict from which to take the parameters that exist already
    """

    def __init__(self, outputs: Any, inputs: Any, params: ParameterDict | None = None) -> None:
        super().__init__()
        self._prefix, self._params = "", ParameterDict("", params)
        if isinstance(outputs, (list, tuple)) and len(outputs) == 1:
            outputs = outputs[0]
        self._outputs, self._inputs = outputs, [each for group in leaves_of(inputs) for each in group]
        if computed := [each.name for each in self._inputs if each.list_inputs() != [each.name]]:
            raise ValueError(f"the inputs of a SymbolBlock must be variables, but {computed} are results of operators")
        self._in_format = _flatten([inputs] if isinstance(inputs, Symbol) else inputs, "inputs")[1]
        self._out_format = _flatten(outputs, "outputs")[1]

        whole = symbol.Group(leaves_of(outputs))
        attributes, states, given = whole.attr_dict(), whole.list_auxiliary_states(), {x.name for x in self._inputs}
        for name in dict.fromkeys(whole.list_arguments() + states):
            if name not in given and self._params._find(name) is None:
                dtype = as_dtype(decode_dtype(attributes.get(name, {}).get("__dtype__")))
                grad_req = "null" if name in states else "write"
                self._params.get(name, grad_req=grad_req, dtype=dtype.type, allow_deferred_init=True)
        letters = map(set, zip(*self._params, strict=False))
        common = "".join(same.pop() for same in takewhile(lambda same: len(same) == 1, letters))
        self._reg_params = {name.removeprefix(common): parameter for name, parameter in self._params.items()}

    @staticmethod
    def imports(
        symbol_file: PathLike,
        input_names: str | list[str],
        param_file: PathLike | None = None,
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        *,
        device: Any = None,
    ) -> SymbolBlock:
        """Load what `HybridBlock.export` or a Module checkpoint wrote."""
        graph = symbol.load(symbol_file)
        names = [input_names] if isinstance(input_names, str) else input_names
        block = SymbolBlock(graph, [symbol.var(name) for name in names])
        if param_file is not None:
            block.params.load(param_file, ctx or device, allow_missing, ignore_extra, "", True, dtype_source="saved")
        return block

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self._inputs)} inputs, {len(self._params)} parameters)"

    def cast(self, dtype: Any) -> None:
        """Change the dtype of all parameters. As in `nn.BatchNorm`, those of such layers get float32 for float16."""
        nodes = self._new_trace().symbol._graph.nodes if as_dtype(dtype) is FLOAT16 else ()
        wide = {x.name for node in nodes if layers.family(node.op) == "BatchNorm" for x, _ in node.inputs[1:]}
        self._clear_cached_op()
        for name, parameter in self.params.items():
            parameter.cast("float32" if name in wide else dtype)

    def _clear_cached_op(self) -> None:
        self._latest = None  # the formats stay, since programs restore saved ones by assigning them

    def _is_traceable(self) -> bool:
        return True

    def _new_trace(self, args: tuple[Any, ...] = ()) -> Trace:
        def build() -> Trace:
            self._latest = self._latest or Trace(self, self._inputs, self._in_format, self._outputs)
            return self._latest

        return self._latest or in_turn(build)

    @property
    def _cached_graph(self) -> tuple[Any, ...]:
        return self._inputs, self._new_trace().symbol

    def forward(self, x: Any, *args: Any) -> Any:
        leaves = leaves_of((x, *args))
        if len(leaves) != len(self._inputs):
            raise TypeError(f"the block takes the inputs {[each.name for each in self._inputs]}, but got {len(leaves)}")
        trace = self._new_trace()
        if isinstance(leaves[0], Array):
            return trace.run(leaves, self._out_format)
        used = trace.symbol.list_inputs()
        replacements = {own.name: leaf for own, leaf in zip(self._inputs, leaves, strict=True) if own.name in used}
        replacements.update({parameter.name: parameter.var() for parameter in trace.parameters})
        return like(leaves[0], _regroup(trace.symbol(**replacements), self._out_format))

    def export(self, path: PathLike, epoch: int = 0, remove_amp_cast: bool = True) -> tuple[str, str]:
        self._new_trace()
        return super().export(path, epoch, remove_amp_cast)
