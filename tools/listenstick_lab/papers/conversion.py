"""Importing this teaches skl2onnx to convert IDE and EigenClass, with operators of opset 17."""

from functools import partial
from typing import Any

import numpy as np
from onnx.helper import np_dtype_to_tensor_dtype
from skl2onnx import update_registered_converter
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

from listenstick_lab.papers.classifiers import FARTHEST, NEAREST, ZERO_STAND_IN, EigenClass
from listenstick_lab.papers.ide import IDE


def _node(scope: Any, container: Any, kind: str, *inputs: Any, to: Any = None, **more: Any) -> str:
    """Add an operator and name its first result. An input is a name, or else a constant."""
    names = []
    for given in inputs:
        name = given
        if not isinstance(given, str):
            name, value = scope.get_unique_variable_name("constant"), np.asarray(given)
            value = value.astype(np.float32 if value.dtype.kind == "f" else np.int64)
            kind_of = np_dtype_to_tensor_dtype(value.dtype)
            container.add_initializer(name, kind_of, value.shape, value.ravel().tolist())
        names.append(name)
    results = [to.full_name if to else scope.get_unique_variable_name(kind)]
    if kind == "TopK":
        results.append(scope.get_unique_variable_name("unused"))
    container.add_node(kind, names, results, name=scope.get_unique_operator_name(kind), **more)
    return str(results[0])


def _ide_shape(operator: Any) -> None:
    kept = int(operator.raw_operator.get_support().sum())
    operator.outputs[0].type = type(operator.inputs[0].type)([None, kept])


def _ide(scope: Any, operator: Any, container: Any) -> None:
    kept = operator.raw_operator.get_support(indices=True)
    _node(
        scope,
        container,
        "Gather",
        operator.inputs[0].full_name,
        kept,
        axis=1,
        to=operator.outputs[0],
    )


def _eigenclass(scope: Any, operator: Any, container: Any) -> None:
    model, node = operator.raw_operator, partial(_node, scope, container)
    if model.classes_.dtype.kind not in "iu":
        raise ValueError("EigenClass converts with whole numbers for classes; encode the labels")
    given, (label, shares) = operator.inputs[0].full_name, operator.outputs
    queries = node("Unsqueeze", node("Where", node("Equal", given, 0.0), ZERO_STAND_IN, given), [1])
    distances = []
    for members in model.members_:
        # Subtracting first keeps float32 exact where a query and a row are nearly equal.
        ratios = node("Abs", node("Div", node("Sub", queries, members), queries))
        count = min(model.k, len(members))
        nearest = node("TopK", node("ReduceSum", ratios, [2], keepdims=0), [count], largest=0)
        distances.append(node("Div", node("ReduceSum", nearest, [1]), float(count)))
    nearness = node(
        "Reciprocal", node("Clip", node("Concat", *distances, axis=1), NEAREST, FARTHEST)
    )
    node("Div", nearness, node("ReduceSum", nearness, [1]), to=shares)
    node("Gather", model.classes_, node("ArgMax", nearness, axis=1, keepdims=0), to=label)


update_registered_converter(IDE, "ListenstickIDE", _ide_shape, _ide)
update_registered_converter(
    EigenClass,
    "ListenstickEigenClass",
    calculate_linear_classifier_output_shapes,
    _eigenclass,
    options={"zipmap": [False], "nocl": [False], "output_class_labels": [False]},
)
