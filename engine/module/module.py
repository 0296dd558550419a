"""The module for one Symbol."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from engine import kvstore as kvstores
from engine import model
from engine import ndarray as nd
from engine import optimizer as optimizers
from engine._formats.files import PathLike, blaming, read_bytes, replacing
from engine._ops.errors import OperatorValueError
from engine._runtime.context import Context, usable
from engine._runtime.errors import MXNetError
from engine.executor import check_fit, copy_into, requests_by_name
from engine.initializer import InitDesc
from engine.io import DataDesc
from engine.module.base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule, ModuleStateError
from engine.module.executor_group import ExecutorGroup, Weights
from engine.symbol import Symbol

_MAX_GROUPS = 8  # sets of input shapes whose executors are kept
_CPU = Context("cpu")


def _described(shapes: Any) -> list[DataDesc]:
    return [each if isinstance(each, DataDesc) else DataDesc(*each) for each in shapes or ()]


def _ranks_of(store: Any) -> Any:
    """The ranks behind a store that spans an MPI job. Using them directly saves the store's copies."""
    return store._workers if isinstance(store, kvstores.KVStore) and store.num_workers > 1 else None


class Module(BaseModule):
    """Trains and runs a Symbol. Its arguments are the data, the labels, the states, and the rest: the parameters.

    Parameters
    ----------
    context : a Context, or a list of them over which each batch is split in proportion to `work_load_list`
    fixed_param_names : parameters that training leaves alone
    state_names : inputs that keep their values from batch to batch: see `set_states`
    group2ctxs : a hint, since all CPU contexts share their memory and cores
    """

    def __init__(
        self,
        symbol: Symbol,
        data_names: Sequence[str] | None = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: Any = logging,
        context: Context | Sequence[Context] = _CPU,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(logger)
        self._symbol = symbol
        self._context = [usable(each) for each in ([context] if isinstance(context, Context) else context)]
        self._work_load_list = list(work_load_list or [1] * len(self._context))
        if len(self._work_load_list) != len(self._context):
            raise ValueError(f"work_load_list has {len(self._work_load_list)} loads for {len(self._context)} contexts")
        if compression_params:
            kvstores.create().set_gradient_compression(compression_params)
        self._data_names, self._label_names = list(data_names or ()), list(label_names or ())
        self._state_names, self._fixed_param_names = list(state_names or ()), list(fixed_param_names or ())
        self._arguments = symbol.list_arguments()
        for role in ("data", "label", "state", "fixed_param"):
            self._check_names(role)
        inputs = {*self._data_names, *self._label_names, *self._state_names}
        self._param_names = [name for name in self._arguments if name not in inputs]
        self._input_names = inputs.intersection(self._arguments)
        fed = {*self._data_names, *self._state_names}
        self._label_arguments = [name for name in self._arguments if name.endswith("label") and name not in fed]
        self._aux_names, self._output_names = symbol.list_auxiliary_states(), symbol.list_outputs()

        self._weights = Weights(len(self._context))
        self._groups: dict[object, ExecutorGroup] = {}
        self._exec_group: Any = None
        self._dropped_labels = False  # the last batch had labels, and the symbol took none of them
        self._monitors: list[Any] = []
        self._loaded: tuple[Any, Any] | None = None  # parameters that wait for `bind`
        self._preload_opt_states: str | None = None
        self._updater: Any = None
        self._kvstore: Any = None

    def _check_names(self, role: str) -> None:
        if unknown := [name for name in getattr(self, f"_{role}_names") if name not in self._arguments]:
            likely = [name for name in self._arguments if not name.endswith(("weight", "bias", "gamma", "beta"))]
            message = f"{role}_names has {unknown[0]!r}, which is not an argument of the symbol; it has {likely}"
            if role != "label":
                raise ValueError(message)
            warnings.warn(message, stacklevel=3)

    # ---- Checkpoints

    @staticmethod
    def load(prefix: PathLike, epoch: int, load_optimizer_states: bool = False, **kwargs: Any) -> Module:
        """The module in a checkpoint, made with these arguments. It is ready once it is bound."""
        symbol, *params = model.load_checkpoint(prefix, epoch)
        module = Module(symbol, **kwargs)
        module._loaded, module.params_initialized = (params[0], params[1]), True
        if load_optimizer_states:
            module._preload_opt_states = model.epoch_file(prefix, epoch, "states")
        return module

    def save_checkpoint(
        self, prefix: PathLike, epoch: int, save_optimizer_states: bool = False, remove_amp_cast: bool = True
    ) -> None:
        """Write the symbol, the parameters and, if asked, `prefix-0007.states`."""
        model.save_checkpoint(prefix, epoch, self._symbol, *self.get_params(), remove_amp_cast)
        if save_optimizer_states:
            self.save_optimizer_states(model.epoch_file(prefix, epoch, "states"))

    def save_optimizer_states(self, fname: PathLike) -> None:
        """Write the optimizer's states, such as momenta, as a pickle."""
        self._require(optimizer=True)
        with replacing(fname) as file:
            file.write(self._updater.get_states())

    def load_optimizer_states(self, fname: PathLike) -> None:
        """Read what `save_optimizer_states` wrote. A pickle can run code, so load only files that you trust."""
        self._require(optimizer=True)
        with blaming(fname):
            self._updater.set_states(read_bytes(fname))
        # MXNet keys them by name when a kvstore does the updates.
        indices = {name: index for index, name in enumerate(self._weights.parameters)}
        self._updater._adopt({indices.get(key, key): state for key, state in self._updater.states.items()})

    # ---- Names and shapes

    @property
    def data_names(self) -> list[str]:
        return self._data_names

    @property
    def label_names(self) -> list[str]:
        return self._label_names

    @property
    def output_names(self) -> list[str]:
        return self._output_names

    @property
    def data_shapes(self) -> list[DataDesc]:
        self._require(params=False)
        return self._data_shapes

    @property
    def label_shapes(self) -> list[DataDesc] | None:
        self._require(params=False)
        return self._label_shapes or None

    @property
    def output_shapes(self) -> list[tuple[str, tuple[int, ...]]]:
        self._require(params=False)
        return [(name, y.shape) for name, y in zip(self._output_names, self._outputs(True), strict=True)]

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Module | None = None,
        grad_req: Any = "write",
    ) -> None:
        """Make the arrays for inputs with these DataDescs or (name, shape) pairs.

        A `shared_module`, which is bound already, gives this one its very parameters and its optimizer. A dict
        for `grad_req` names only the exceptions: other parameters get "write".
        """
        if self._skips("bind", self.binded, force_rebind, "force_rebind"):
            return
        if inputs_need_grad and not for_training:
            raise ValueError("inputs_need_grad needs for_training")
        if shared_module is not None:
            shared_module._require(params=False)
        loaded = self.get_params() if self.binded and self.params_initialized else self._loaded
        self._grad_req = self._requests(grad_req, inputs_need_grad) if for_training else {}
        self.binded, self.for_training, self.inputs_need_grad = False, for_training, inputs_need_grad
        self._weights = Weights(len(self._context)) if shared_module is None else shared_module._weights
        self._groups = {}
        self._select(_described(data_shapes), _described(label_shapes))
        if shared_module is not None:
            self.params_initialized = shared_module.params_initialized
            if shared_module.optimizer_initialized:
                self.borrow_optimizer(shared_module)
        elif loaded is not None:
            self._assign(None, loaded[0], loaded[1], allow_missing=False)
        self.binded, self._loaded = True, None

    def _requests(self, grad_req: Any, inputs_need_grad: bool) -> dict[str, str]:
        """How each gradient that is wanted is stored."""
        usual = [*self._param_names, *(self._data_names if inputs_need_grad else ())]
        if isinstance(grad_req, str):
            grad_req = dict.fromkeys(usual, grad_req)
        elif isinstance(grad_req, Mapping):
            grad_req = {**dict.fromkeys(usual, "write"), **grad_req}
        requests = requests_by_name(self._arguments, grad_req)
        return {name: req for name, req in requests.items() if req != "null" and name not in self._fixed_param_names}

    def reshape(self, data_shapes: Any, label_shapes: Any = None) -> None:
        """Change the inputs' shapes, and keep the parameters. `forward` does so by itself."""
        self._require(params=False)
        self._select(_described(data_shapes), _described(label_shapes))

    def _select(self, data: list[DataDesc], labels: list[DataDesc]) -> None:
        if sorted(each.name for each in data) != sorted(self._data_names):
            raise ValueError(f"the data is named {[each.name for each in data]}, but data_names is {self._data_names}")
        if labels and sorted(each.name for each in labels) != sorted(self._label_names):
            found = [each.name for each in labels]
            warnings.warn(f"the labels are named {found}, but label_names is {self._label_names}", stacklevel=3)
        inputs = [each for each in data + labels if each.name in self._input_names]
        key = tuple([(each.name, tuple(each.shape), each.dtype, each.layout) for each in inputs])
        group = self._groups.get(key)
        if group is None:
            if len(self._groups) >= _MAX_GROUPS:
                del self._groups[next(iter(self._groups))]
            where = self._context, self._work_load_list
            group = ExecutorGroup(self._symbol, *where, inputs, self._param_names, self._grad_req, self._weights)
            self._groups[key] = group
            for monitor in self._monitors:
                _watch(group, monitor)
        self._exec_group, self._data_shapes, self._label_shapes = group, data, labels
        self._lacks_labels = False  # the group was bound for a batch that came without the labels
        names = [name for name in self._param_names if name in self._grad_req]
        indices = {name: index for index, name in enumerate(self._weights.parameters)}
        self._indices, self._trained = [indices[name] for name in names], [group.execs[0].arg_dict[n] for n in names]
        self._gradients = [[executor.grad_dict[name] for name in names] for executor in group.execs]

    # ---- Parameters

    def get_params(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Copies of the parameters and of the auxiliary states, by name. The states are the mean over contexts."""
        if self._loaded is not None:
            return self._loaded
        self._require()
        aux = {}
        for name in self._aux_names:
            copies = [own[name] for own in self._weights.auxiliary if name in own]
            aux[name] = (copies[0] if len(copies) == 1 else nd.add_n(*copies) / len(copies)).copyto(_CPU)
        return {name: self._weights.parameters[name].copyto(_CPU) for name in self._param_names}, aux

    @property
    def _arg_params(self) -> dict[str, Any]:
        return self.get_params()[0]

    @property
    def _aux_params(self) -> dict[str, Any]:
        return self.get_params()[1]

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Mapping[str, Any] | None = None,
        aux_params: Mapping[str, Any] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Give the parameters their values: from the dicts, or from the initializer for a dict that is None.

        With `allow_missing` the initializer also fills what a dict lacks. A name that the symbol lacks gets a warning,
        unless `allow_extra`. If any value is refused, none is used.
        """
        if self._skips("init_params", self.params_initialized, force_init, "force_init"):
            return
        self._require(params=False)
        if not allow_extra and (extra := self._extra(arg_params, aux_params)):
            warnings.warn(f"the symbol has no use for {extra}", stacklevel=2)
        self._assign(initializer, arg_params, aux_params, allow_missing)

    def set_params(
        self,
        arg_params: Any,
        aux_params: Any,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Copy in these values by name. With `allow_missing`, other parameters stay as they are."""
        if allow_missing and not allow_extra and (extra := self._extra(arg_params, aux_params)):
            raise OperatorValueError(f"the symbol has no parameters named {extra}; pass allow_extra=True")
        super().set_params(arg_params, aux_params, allow_missing, force_init, allow_extra)

    def _extra(self, arg_params: Any, aux_params: Any) -> list[str]:
        known = {*self._arguments, *self._aux_names}
        return [name for name in (*(arg_params or ()), *(aux_params or ())) if name not in known]

    def _assign(self, initializer: Any, arg_params: Any, aux_params: Any, allow_missing: bool) -> None:
        weights, executor = self._weights, self._exec_group.execs[0]
        work = [(name, weights.parameters[name], arg_params) for name in sorted(self._param_names)]
        work += [(name, executor.aux_dict[name], aux_params) for name in sorted(self._aux_names)]
        for name, array, given in work:
            if name in (given or ()):
                check_fit(name, given[name], array)
            elif (given is not None or initializer is None) and not (allow_missing or name.endswith("label")):
                raise MXNetError(f"no value was given for the parameter {name!r}; see allow_missing")
        attributes = self._symbol.attr_dict() if initializer else {}
        for name, array, given in work:
            if name in (given or ()):
                copy_into(name, given[name], array)
            elif initializer is not None and not name.endswith("label"):
                initializer(InitDesc(name, attributes.get(name)), array)
        for own in weights.auxiliary:
            for name in own.keys() & self._aux_names:
                copy_into(name, executor.aux_dict[name], own[name])
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """Choose the optimizer: an instance, or a name with parameters, where `rescale_grad` is 1 over the batch size.

        A kvstore that spans several workers sums their gradients. Within one process none is needed.
        """
        self._require()
        if self._skips("init_optimizer", self.optimizer_initialized, force_init, "force_init"):
            return
        store = kvstores.create(kvstore) if isinstance(kvstore, str) else kvstore
        workers = 1 if store is None else store.num_workers
        ranks, batch_size = _ranks_of(store), self._exec_group.batch_size
        rescale = 1.0 / (ranks.totals("batch sizes", [batch_size])[0] if ranks else batch_size * workers)
        names = dict(enumerate(self._weights.parameters))
        if isinstance(optimizer, str):
            settings = {"rescale_grad": rescale, **dict(optimizer_params)}
            optimizer = optimizers.create(optimizer, sym=self._symbol, param_idx2name=names, **settings)
        else:
            if optimizer.rescale_grad != rescale:
                warnings.warn(f"rescale_grad is {optimizer.rescale_grad}, not 1/batch size: {rescale}", stacklevel=2)
            optimizer.idx2name = optimizer.idx2name or names
        self._kvstore = None if workers == 1 and isinstance(store, (kvstores.KVStore, type(None))) else store
        if ranks:
            for arrays in (self._weights.parameters, *self._weights.auxiliary):
                ranks.from_first(range(len(arrays)), list(arrays.values()))
        elif self._kvstore is not None:
            for index, array in enumerate(self._weights.parameters.values()):
                store.broadcast(index, array, array)
        self._updater, self.optimizer_initialized = optimizers.get_updater(optimizer), True
        if self._preload_opt_states is not None:
            self.load_optimizer_states(self._preload_opt_states)
            self._preload_opt_states = None

    @property
    def _optimizer(self) -> Any:
        return self._updater and self._updater.optimizer

    def borrow_optimizer(self, shared_module: Module) -> None:
        """Use another module's optimizer and its states."""
        shared_module._require(optimizer=True)
        self._updater, self._kvstore, self.optimizer_initialized = shared_module._updater, shared_module._kvstore, True

    # ---- Steps

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Run on a DataBatch of any shapes, or on a list with one for each context. By default, train if bound to."""
        if not (self.binded and self.params_initialized):
            self._require()
        labels: Sequence[Any]
        if isinstance(data_batch, list):
            data = list(zip(*[part.data for part in data_batch], strict=True))
            labels = list(zip(*[part.label or () for part in data_batch], strict=True))
        else:
            data, labels = data_batch.data, getattr(data_batch, "label", None) or ()
            if [x.shape for x in data] != [each.shape for each in self._data_shapes] or (labels and self._lacks_labels):
                self._follow(data, labels)
        group = self._exec_group
        for description, array in zip(self._data_shapes, data, strict=True):
            group.load(description.name, array)
        self._dropped_labels = bool(labels)
        for description, array in zip(self._label_shapes, labels, strict=False):
            if description.name in self._input_names:
                group.load(description.name, array)
                self._dropped_labels = False
        for executor in group.execs:
            executor.forward(self.for_training if is_train is None else is_train)

    def _follow(self, data: Sequence[Any], labels: Sequence[Any]) -> None:
        if len(data) != len(self._data_shapes):
            raise ValueError(f"the batch has {len(data)} data arrays, but the module takes {self._data_names}")

        def like(descriptions: list[DataDesc], arrays: Sequence[Any]) -> list[DataDesc]:
            return [DataDesc(d.name, x.shape, d.dtype, d.layout) for d, x in zip(descriptions, arrays, strict=False)]

        known = self._label_shapes
        self._select(like(self._data_shapes, data), like(known, labels))
        if not labels:  # such a batch must not make us forget them
            self._label_shapes, self._lacks_labels = known, bool(known)

    def backward(self, out_grads: Any = None) -> None:
        """Compute the gradients, given the outputs' if those are not losses."""
        if not (self.binded and self.params_initialized and self.for_training):
            self._require()
            raise ModuleStateError("backward needs a module that is bound with for_training=True")
        if self._dropped_labels and self._label_arguments:
            raise OperatorValueError(
                f"the batch's labels do not reach {self._label_arguments[0]!r}, so they cannot be trained on; "
                "give that name in label_names, and in the iterator or the label_shapes that the module is bound to"
            )
        group = self._exec_group
        given = out_grads if isinstance(out_grads, (list, tuple)) else [] if out_grads is None else [out_grads]
        parts = [group.parts(gradient, axis) for gradient, axis in zip(given, group.output_axes, strict=False)]
        for number, executor in enumerate(group.execs):
            executor.backward([own[number] for own in parts] or None)

    def update(self) -> None:
        """One step of the optimizer, with the last gradients."""
        if not self.optimizer_initialized:
            self._require(optimizer=True)
        gradients = self._gradients[0]
        if len(self._gradients) > 1:
            gradients = [nd.add_n(*parts) for parts in zip(*self._gradients, strict=True)]
        if ranks := _ranks_of(self._kvstore):
            gradients = ranks.summed(self._indices, gradients)
        elif self._kvstore is not None:
            gradients = [gradient.copy() for gradient in gradients]
            self._kvstore.pushpull(self._indices, gradients)
        self._updater(self._indices, gradients, self._trained)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The last outputs, which the next `forward` may overwrite. Unmerged, each is a list over the contexts."""
        self._require()
        return self._outputs(merge_multi_context)

    def _outputs(self, merge: bool) -> list[Any]:
        group = self._exec_group
        outputs = [list(parts) for parts in zip(*[executor.outputs for executor in group.execs], strict=True)]
        return list(map(group.merged, outputs, group.output_axes)) if merge else outputs

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the data."""
        self._require()
        if not self.inputs_need_grad:
            raise ModuleStateError("get_input_grads needs a module that is bound with inputs_need_grad=True")
        return self._exec_group.gathered("grad_dict", self._data_names, merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The arrays of `state_names`."""
        self._require()
        return self._exec_group.gathered("arg_dict", self._state_names, merge_multi_context)

    def set_states(self, states: Any = None, value: float | None = None) -> None:
        """Set the arrays of `state_names`: to `states`, in the form that `get_states` gives, or all to `value`."""
        if (states is None) == (value is None):
            raise ValueError("give either states or value")
        for position, parts in enumerate(self.get_states(False)):
            if states is not None:
                self._exec_group.load(self._state_names[position], states[position])
            for part in parts if states is None else ():
                part[...] = value

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Give the metric the last outputs. `pre_sliced` labels are a list with each context's labels."""
        group, names = self._exec_group, [each.name for each in self._label_shapes] or self._label_names
        labels = list(zip(*labels, strict=True)) if pre_sliced else labels or ()
        names = [*names, *[f"label{position}" for position in range(len(names), len(labels))]]
        parts = {name: group.shares(name, label) for name, label in zip(names, labels, strict=False)}
        for number, executor in enumerate(group.execs):
            eval_metric.update_dict({name: own[number] for name, own in parts.items()}, executor.output_dict)

    def install_monitor(self, mon: Any) -> None:
        """Have a Monitor watch the executors."""
        self._require(params=False)
        self._monitors.append(mon)
        for group in self._groups.values():
            _watch(group, mon)


def _watch(group: ExecutorGroup, monitor: Any) -> None:
    for executor in group.execs:
        monitor.install(executor)
