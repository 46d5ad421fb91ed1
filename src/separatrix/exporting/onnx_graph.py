"""A `Description` as an ONNX model. Every value is a float64 tensor with a row for each row."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from separatrix._base.support import limits
from separatrix._base.support.exceptions import SeparatrixWarning
from separatrix._base.support.notices import warn
from separatrix._base.support.types import Array, Floats
from separatrix.exporting.tree_sums import Trees
from separatrix.exporting.values import Description, Lookup, Steps, Value, in_order

# The oldest in which trees and lookups keep float64.
_IR_VERSION, _OPSETS = 10, {"": 21, "ai.onnx.ml": 5}
_OPERATORS = {
    "-": "Sub",
    "*": "Mul",
    "/": "Div",
    **{name: name.title() for name in ("max", "min", "pow", "abs", "floor", "exp", "log", "sqrt")},
}
_BRANCH_LT = 1
# Each subset of levels is a column for the trees that use it, so trees are taken in batches.
_SUBSETS_AT_ONCE = 512


def write_onnx(description: Description) -> bytes:
    names = [value.detail.name for value in description.inputs]
    if not names:
        raise ValueError(
            f"This {description.name} cannot be exported to ONNX: its formula uses no column, so "
            "the graph would have no input from which to count the rows."
        )
    if "" in names:
        raise ValueError("A column whose name is empty cannot be exported to ONNX. Name it.")
    graph = _Graph(description)
    for value in in_order([description.decision, *description.outputs]):
        graph.add(value)

    labels = _labels(description.classes)
    decision = graph.fill(graph.side_by_side([description.decision]), len(labels) - 1)
    label = graph.node("Gather", graph.constant(labels), graph.as_index(graph.flat(decision)))
    results = graph.side_by_side(description.outputs)
    shape: list[str | int] = ["n", len(description.outputs)]
    if len(description.outputs) == 1:
        results, shape = graph.flat(results), ["n"]
    outputs = []
    for name, tensor, dtype, dimensions in (
        ("label", label, labels.dtype, ["n"]),
        ("probabilities" if description.are_probabilities else "scores", results, "f8", shape),
    ):
        name = _output_name(name, names)
        graph.nodes.append(helper.make_node("Identity", [tensor], [name]))
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        outputs.append(helper.make_tensor_value_info(name, element, dimensions))
    inputs = [
        helper.make_tensor_value_info(
            name, TensorProto.STRING if kind == "text" else TensorProto.DOUBLE, ["n", 1], kind
        )
        for name, kind, _ in (value.detail for value in description.inputs)
    ]
    used = {name for node in graph.nodes for name in node.input}
    constants = [tensor for tensor in graph.constants if tensor.name in used]
    model = helper.make_model(
        helper.make_graph(graph.nodes, description.name, inputs, outputs, constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        producer_name="separatrix",
        producer_version=version("separatrix"),
    )
    return bytes(model.SerializeToString())


def _labels(classes: Array) -> Array:
    """Return the classes, and last the label of a refused row."""
    given = classes.tolist()
    if all(isinstance(label, bool) for label in given):
        return np.array([*given, False])
    if all(isinstance(label, int) and abs(label) < 2**63 for label in given):
        return np.array([*given, -(2**63)], np.int64)
    if all(isinstance(label, float) for label in given):
        return np.array([*given, np.nan])
    return np.array([*map(str, given), ""], dtype=object)


def _output_name(wanted: str, columns: Sequence[str]) -> str:
    name = wanted
    while name in columns:
        name += "_"
    if name != wanted:
        warn(
            f"A column is named {wanted!r}, and ONNX lets no output share an input's name. That "
            f"output is named {name!r}.",
            SeparatrixWarning,
        )
    return name


class _Graph:
    def __init__(self, description: Description) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._model, self._n_bytes = description.name, 0
        self._names: dict[Value, str] = {value: value.detail.name for value in description.inputs}
        self._by_row = set(description.inputs)  # the others have a single row
        self._prefix = "_"
        while any(name.startswith(self._prefix) for name in self._names.values()):
            self._prefix += "_"
        self._made: dict[tuple[Any, ...], str] = {}

    def add(self, value: Value) -> None:
        if value.operation != "input":
            self._names[value] = self._compute(value)
            stacks = value.operation in ("product", "trees", "argmax")
            if stacks or not self._by_row.isdisjoint(value.operands):
                self._by_row.add(value)

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Return the output of a node, which is made only once if it has no attributes."""
        key = (operator, *inputs, *[len(self.nodes)] * bool(attributes))
        if key not in self._made:
            self._made[key] = output = f"{self._prefix}{len(self._made)}"
            domain = "ai.onnx.ml" if operator in ("LabelEncoder", "TreeEnsemble") else None
            node = helper.make_node(operator, inputs, [output], domain=domain, **attributes)
            self.nodes.append(self._counted(node))
        return self._made[key]

    def constant(self, array: Any) -> str:
        array = np.asarray(array)
        key = (array.dtype, array.shape, array.tobytes())
        if key not in self._made:
            self._made[key] = name = f"{self._prefix}{len(self._made)}"
            self.constants.append(self._counted(numpy_helper.from_array(array, name)))
        return self._made[key]

    def number(self, value: float) -> str:
        return self.constant(np.full((1, 1), value, np.float64))

    def flat(self, tensor: str) -> str:
        return self.node("Squeeze", tensor, self.constant(np.ones(1, np.int64)))

    def as_index(self, tensor: str) -> str:
        return self.node("Cast", tensor, to=TensorProto.INT64)

    def fill(self, tensor: str, value: float) -> str:
        return self.node("Where", self.node("IsNaN", tensor), self.number(value), tensor)

    def side_by_side(self, values: Sequence[Value]) -> str:
        return self._concat([self._with_all_rows(value) for value in values])

    def _concat(self, tensors: Sequence[str]) -> str:
        return tensors[0] if len(tensors) == 1 else self.node("Concat", *tensors, axis=1)

    def _with_all_rows(self, value: Value) -> str:
        if value in self._by_row:
            return self._names[value]
        shape = self.node("Shape", next(iter(self._names.values())))
        return self.node("Expand", self._names[value], shape)

    def _counted(self, part: Any) -> Any:
        self._n_bytes += part.ByteSize() + 8
        if self._n_bytes > limits.MAX_ONNX_BYTES:
            raise ValueError(
                f"This {self._model} cannot be exported to ONNX: it is past the format's limit of "
                f"{limits.MAX_ONNX_BYTES:,} bytes. Fit a smaller model, such as one of fewer trees."
            )
        return part

    def _compute(self, value: Value) -> str:
        operands, detail = [self._names[operand] for operand in value.operands], value.detail
        match value.operation:
            case "constant":
                return self.number(detail)
            case "sum":
                return self.node("Sum", *operands)
            # onnxruntime drops a Sub, Mul or Div whose constant rounds to 0 or 1 in float32. These
            # forms have the same bits.
            case "-" if (last := value.operands[1]).operation == "constant":
                return self.node("Sum", operands[0], self.number(-last.detail))
            case "*" | "/" if (last := value.operands[1]).operation == "constant" and (
                abs(last.detail - 1) < 1e-6
            ):
                operator = _OPERATORS[value.operation]
                scaled = self.node(operator, operands[0], self.number(last.detail * 2))
                return self.node(operator, scaled, self.number(0.5))
            case "if_less":
                return self.node("Where", self.node("Less", *operands[:2]), *operands[2:])
            case "coalesce":
                result = operands[-1]
                for earlier in operands[-2::-1]:
                    result = self.node("Where", self.node("IsNaN", earlier), result, earlier)
                return result
            case "argmax":
                position = self.node("ArgMax", self.side_by_side(value.operands[1:]), axis=1)
                return self.node("Cast", position, to=TensorProto.DOUBLE)
            case "lookup":
                return self._lookup(value.operands[0], detail)
            case "steps":
                return self._steps(operands[0], detail)
            case "trees":
                return self._trees(value.operands, detail)
            case "product":
                matrix = self.constant(np.asarray(detail, np.float64))
                # onnxruntime would fold a neighbouring factor into MatMul, in single precision.
                return self.node("Gemm", self.side_by_side(value.operands), matrix)
            case "pick":
                position = self.constant(np.array([detail], np.int64))
                return self.node("Gather", operands[0], position, axis=1)
        return self.node(_OPERATORS[value.operation], *operands)

    def _lookup(self, x: Value, lookup: Lookup) -> str:
        is_text = x.operation == "input" and x.detail.kind == "text"
        keys, entries = lookup.keys, lookup.entries
        if is_text and "" in keys:
            warn(
                f"Column {x.detail.name!r} has the level '', which is also how ONNX is given a "
                "missing value. The graph reads it as that level.",
                SeparatrixWarning,
            )
        else:
            keys, entries = [*keys, "" if is_text else np.nan], np.append(entries, lookup.missing)
        tensor = numpy_helper.from_array
        return self.node(
            "LabelEncoder",
            self._names[x],
            **{"keys_strings": keys} if is_text else {"keys_tensor": tensor(np.array(keys))},
            values_tensor=tensor(entries),
            default_tensor=tensor(np.array([lookup.other])),
        )

    def _steps(self, x: str, steps: Steps) -> str:
        """A binary search, whose nodes all tables on the same edges share."""
        n_bits = len(steps.edges).bit_length()
        edges: Floats = np.full(2**n_bits, np.nan)
        edges[1 : len(steps.edges) + 1] = steps.edges
        position = self.constant(np.zeros((1, 1), np.int64))
        for bit in reversed(range(n_bits)):
            further = self.node("Add", position, self.constant(np.int64(2**bit)))
            edge = self.node("Gather", self.constant(edges), further)
            position = self.node("Where", self.node("GreaterOrEqual", x, edge), further, position)
        entry = self.node("Gather", self.constant(steps.entries), position)
        return self.node("Where", self.node("IsNaN", x), x, entry)

    def _trees(self, columns: Sequence[Value], trees: Trees) -> str:
        ends, sums, first = np.append(trees.roots[1:], len(trees.left)), [], 0
        tests: set[tuple[int, int]] = set()
        for t, (root, end) in enumerate(zip(trees.roots, ends, strict=True)):
            own = root + np.flatnonzero(trees.subset[root:end] >= 0)
            tests.update(zip(trees.column[own].tolist(), trees.subset[own].tolist(), strict=True))
            if len(tests) >= _SUBSETS_AT_ONCE or end == ends[-1]:
                sums.append(self._ensemble(columns, trees, trees.roots[first : t + 1], end, tests))
                first, tests = t + 1, set()
        return self.node("Sum", *sums)

    def _ensemble(
        self,
        columns: Sequence[Value],
        trees: Trees,
        roots: Array,
        end: int,
        tests: set[tuple[int, int]],
    ) -> str:
        """onnxruntime copies a subtree for each member of a set, so sets become 0/1 columns."""
        start = roots[0]
        is_leaf = trees.left[start:end] == 0
        number = np.where(is_leaf, np.cumsum(is_leaf), np.cumsum(~is_leaf)) - 1
        # onnxruntime 1.22 takes a root for a leaf if its children, a leaf and a split, have the
        # same number. Such a leaf gets a copy at the end, whose number no split has.
        first = trees.left[roots] - start
        copied = (first + is_leaf[first + 1])[number[first] == number[first + 1]]
        leaves = np.append(np.flatnonzero(is_leaf), copied)
        number[copied] = np.arange(len(leaves) - len(copied), len(leaves))
        splits = start + np.flatnonzero(~is_leaf)
        column, subset = trees.column[splits], trees.subset[splits]
        on_levels = subset >= 0

        cut_columns = np.unique(column[~on_levels])
        blocks = [self._with_all_rows(columns[j]) for j in cut_columns]
        feature = np.searchsorted(cut_columns, column)
        place = {test: len(blocks) + i for i, test in enumerate(sorted(tests))}
        pairs = zip(column[on_levels].tolist(), subset[on_levels].tolist(), strict=True)
        feature[on_levels] = [place[test] for test in pairs]
        for j in np.unique(column[on_levels]).tolist():
            subsets = [trees.subsets[s] for own, s in place if own == j]
            blocks.append(self._memberships(columns[j], subsets))

        # The true branch is taken below the cut: to the left, or by a level outside the subset.
        swapped = on_levels & trees.missing_right[splits]
        true, false = (trees.left[splits] - start + side for side in (swapped, ~swapped))
        tensor = numpy_helper.from_array
        return self.node(
            "TreeEnsemble",
            self._concat(blocks),
            n_targets=1,
            tree_roots=number[roots - start].tolist(),
            nodes_featureids=feature.tolist(),
            nodes_modes=tensor(np.full(len(splits), _BRANCH_LT, np.uint8)),
            nodes_splits=tensor(np.where(on_levels, 0.5, trees.value[splits])),
            nodes_missing_value_tracks_true=(~trees.missing_right[splits]).astype(int).tolist(),
            nodes_truenodeids=number[true].tolist(),
            nodes_trueleafs=is_leaf[true].astype(int).tolist(),
            nodes_falsenodeids=number[false].tolist(),
            nodes_falseleafs=is_leaf[false].astype(int).tolist(),
            leaf_targetids=[0] * len(leaves),
            leaf_weights=tensor(trees.value[start + leaves]),
        )

    def _memberships(self, codes: Value, subsets: list[tuple[int, ...]]) -> str:
        unlisted = 1 + max(max(subset, default=0) for subset in subsets)
        table = np.zeros((unlisted + 1, len(subsets)), np.uint8)
        for i, subset in enumerate(subsets):
            table[list(subset), i] = 1
        known = self.node(
            "Min", self.fill(self._with_all_rows(codes), unlisted), self.number(unlisted)
        )
        rows = self.node("Gather", self.constant(table), self.as_index(self.flat(known)))
        return self.node("Cast", rows, to=TensorProto.DOUBLE)
