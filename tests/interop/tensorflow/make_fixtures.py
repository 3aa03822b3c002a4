"""Rewrites the fixtures folder beside this file, with TensorFlow 2.19.

Usage: python tests/interop/tensorflow/make_fixtures.py

cases.pb holds every case of cases.py, each under a scope of its own. Its inputs are the constants CASE/inN, and its
results CASE/outN. cases.npz has TensorFlow's value of each result, and under each floating input's name the gradient of
sum(out0 * sin(1, 2, ...)), where there is one. mlp.pb and mlp.pbtxt are one frozen model, and mlp.npz its results.
mlp-saved-by-0.1.zip is what `dl4cpp convert` made of it in that release, and is never rewritten.
"""

from pathlib import Path

import cases
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

FOLDER = Path(__file__).with_name("fixtures")


def results_of(function):
    return [x for x in tf.nest.flatten(function()) if x is not None]


def gradients_of(result, inputs):
    floats = [x for x in inputs if x.dtype in (tf.float32, tf.float64)]
    if result.dtype not in (tf.float32, tf.float64) or not floats:
        return {}
    weights = tf.reshape(tf.sin(tf.cast(tf.range(tf.size(result)) + 1, result.dtype)), tf.shape(result))
    try:
        found = tf.gradients(tf.reduce_sum(result * weights), floats)
    except (LookupError, NotImplementedError):
        return {}
    return {x.op.name: tf.convert_to_tensor(g) for x, g in zip(floats, found, strict=True) if g is not None}


def write_cases():
    graph = tf.Graph()
    wanted, differentiable = {}, []
    with graph.as_default():
        for name, function in cases.all_cases():
            with tf.name_scope(name):
                cases.begin(name)
                results = [tf.identity(x, name=f"out{i}") for i, x in enumerate(results_of(function))]
            wanted |= {x.op.name: x for x in results}
            if name not in cases.WITHOUT_GRADIENT:
                differentiable.append((results[0], list(cases.INPUTS), tf.compat.v1.control_flow_v2_enabled()))
        definition = graph.as_graph_def()
        for result, inputs, functional in differentiable:
            cases.use_functional_control_flow(functional)
            wanted |= gradients_of(result, inputs)
    for node in [*definition.node, *(node for function in definition.library.function for node in function.node_def)]:
        for key in [key for key in node.attr if key.startswith("_")]:
            del node.attr[key]
        node.ClearField("experimental_type")
    (FOLDER / "cases.pb").write_bytes(definition.SerializeToString(deterministic=True))

    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.compat.v1.Session(graph=graph, config=config) as session:
        values = {name: np.asarray(value) for name, value in session.run(wanted).items()}
    np.savez_compressed(
        FOLDER / "cases.npz", **{k: v.astype(str) if v.dtype.kind in "OS" else v for k, v in values.items()}
    )


def write_mlp():
    random = np.random.default_rng(1)
    shapes = {"hidden": (4, 8), "logits": (8, 3)}
    layers = {
        name: [tf.Variable(random.normal(0, 0.5, s).astype("f")) for s in (shape, shape[1:])]
        for name, shape in shapes.items()
    }

    def dense(x, name):
        with tf.name_scope(name):
            return tf.nn.bias_add(x @ layers[name][0], layers[name][1])

    @tf.function(input_signature=[tf.TensorSpec([None, 4], name="input")], autograph=False)
    def mlp(x):
        return tf.nn.softmax(dense(tf.nn.relu(dense(x, "hidden")), "logits"), name="output")

    definition = convert_variables_to_constants_v2(mlp.get_concrete_function()).graph.as_graph_def()
    tf.io.write_graph(definition, str(FOLDER), "mlp.pb", as_text=False)
    tf.io.write_graph(definition, str(FOLDER), "mlp.pbtxt")
    x = random.normal(size=(5, 4)).astype("f")
    np.savez(FOLDER / "mlp.npz", input=x, output=mlp(x).numpy())


if __name__ == "__main__":
    write_mlp()
    write_cases()
