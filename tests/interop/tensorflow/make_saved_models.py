"""Rewrites fixtures/saved-models.zip. Needs TensorFlow 2, Keras 3 and tf-keras.

For each model it holds NAME.zip, the SavedModel, and NAME.SIGNATURE.npz, with arrays `in/KEY` and `out/KEY`.
"""

import io
import pathlib
import shutil
import tempfile
import zipfile

import keras
import numpy as np
import tensorflow as tf
import tf_keras

RANDOM = np.random.default_rng(1)


def real(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def shaken(model):
    model.set_weights([weights + RANDOM.uniform(0, 0.3, weights.shape) for weights in model.get_weights()])
    return model


def pictures(k):
    x = k.Input((8, 8, 2), name="image")
    h = k.layers.Conv2D(3, 3, padding="same")(x)
    h = k.layers.ReLU()(k.layers.BatchNormalization()(h))
    h = k.layers.Add()([h, k.layers.DepthwiseConv2D(3, padding="same", activation="swish")(h)])
    h = k.layers.Dropout(0.5)(k.layers.Flatten()(k.layers.MaxPooling2D()(h)))
    return shaken(k.Model(x, k.layers.Dense(4, activation="softmax", name="classes")(h))), {"image": real(3, 8, 8, 2)}


def words(k):
    x = k.Input((None,), dtype="int32", name="tokens")
    h = k.layers.LSTM(3, return_sequences=True)(k.layers.Embedding(9, 4, mask_zero=True)(x))
    model = k.Model(x, k.layers.Dense(2)(k.layers.GRU(3)(h)))
    return shaken(model), {"tokens": np.array([[3, 1, 8, 2, 5], [4, 4, 7, 0, 0]], np.int32)}


def attention(k):
    a, b = k.Input((5, 4), name="a"), k.Input((3,), name="b")
    h = k.layers.LayerNormalization()(a + k.layers.MultiHeadAttention(2, 2)(a, a))
    h = k.layers.Concatenate()([k.layers.GlobalAveragePooling1D()(h), b])
    model = k.Model([a, b], [k.layers.Dense(1)(h), k.layers.Dense(2, activation="gelu")(h)])
    return shaken(model), {"a": real(2, 5, 4), "b": real(2, 3)}


class Module(tf.Module):
    def __init__(self):
        self.parts = {"w": [tf.Variable(real(3, 3)), tf.Variable(real(3))], "turns": tf.Variable(2)}
        self.offset = tf.constant(real(3))

    @tf.function(input_signature=[tf.TensorSpec([None, 3], name="x")])
    def encode(self, x):
        for _ in tf.range(self.parts["turns"]):
            x = tf.tanh(x @ self.parts["w"][0] + self.parts["w"][1])
        return {"code": x + self.offset}

    @tf.function(input_signature=[tf.TensorSpec([None, 3], name="x")])
    def judge(self, x):
        code = self.encode(x)["code"]
        return {"score": code * 2 if tf.reduce_sum(code) > 0 else -code, "best": tf.argmax(code, 1)}


def save_version_1(folder):
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        x = tf.compat.v1.placeholder(tf.float32, [None, 3])
        old, new = (tf.compat.v1.Variable(real(3, 2), use_resource=resource) for resource in (False, True))
        session.run(tf.compat.v1.global_variables_initializer())
        tf.compat.v1.saved_model.simple_save(session, folder, {"x": x}, {"y": tf.nn.relu(x @ old) + x @ new})


def models():
    for make in (pictures, words, attention):
        model, inputs = make(tf_keras)
        yield f"keras2_{make.__name__}", model.save, inputs
        model, inputs = make(keras)
        yield f"keras3_{make.__name__}", model.export, inputs
    dense = shaken(keras.Sequential([keras.Input((3,)), keras.layers.Dense(3), keras.layers.Dense(3)]))
    yield "keras3_saved", lambda folder: tf.saved_model.save(dense, folder), {"inputs": real(2, 3)}
    module = Module()
    signatures = {"encode": module.encode, "judge": module.judge}
    yield "module", lambda folder: tf.saved_model.save(module, folder, signatures), {"x": real(4, 3)}
    yield "version_1", save_version_1, {"x": real(4, 3)}


def main():
    path = pathlib.Path(__file__).parent / "fixtures/saved-models.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, tempfile.TemporaryDirectory() as work:
        for name, save, inputs in models():
            folder = f"{work}/{name}"
            save(folder)
            archive.write(shutil.make_archive(folder, "zip", work, name), f"{name}.zip")
            loaded = tf.saved_model.load(folder)
            for key, signature in loaded.signatures.items():
                outputs = signature(**{label: tf.constant(value) for label, value in inputs.items()})
                arrays = {f"in/{k}": v for k, v in inputs.items()} | {f"out/{k}": v.numpy() for k, v in outputs.items()}
                np.savez(buffer := io.BytesIO(), **arrays)
                archive.writestr(f"{name}.{key}.npz", buffer.getvalue())


if __name__ == "__main__":
    main()
