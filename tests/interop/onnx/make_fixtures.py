"""Writes cases.zip: small ONNX models, with inputs and with what ONNX Runtime or PyTorch gave for them.

It needs onnx, onnxruntime, onnxscript and torch.
"""

import io
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper, parser

random = np.random.default_rng(1)
files = {}


def real(*shape, low=-2, high=2):
    return random.uniform(low, high, shape).astype(np.float32)


def positive(*shape):
    return real(*shape, low=0.1, high=0.9)


def whole(*shape, low=0, high=5, dtype=np.int64):
    return random.integers(low, high, shape).astype(dtype)


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def keep(name, model, **groups):
    files[f"{name}/model.onnx"] = model
    for group, arrays in groups.items():
        for key, array in arrays.items():
            stream = io.BytesIO()
            np.save(stream, array)
            files[f"{name}/{group}/{key}.npy"] = stream.getvalue()


def record(name, model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    results = dict(zip([output.name for output in session.get_outputs()], session.run(None, feeds), strict=False))
    keep(name, model.SerializeToString(), inputs=feeds, outputs=results)


def op(kind, *inputs, opset=21, outputs=1, **attributes):
    """The first input is fed, and the others are initializers."""
    names = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
    results = [f"y{i}" for i in range(outputs)]
    first = np.asarray(inputs[0])
    graph = helper.make_graph(
        [helper.make_node(kind, names, results, **attributes)],
        kind,
        [helper.make_tensor_value_info("x0", helper.np_dtype_to_tensor_dtype(first.dtype), first.shape)],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [
            numpy_helper.from_array(np.asarray(array), name)
            for name, array in zip(names[1:], inputs[1:], strict=False)
            if name
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    record(f"{kind}-{len(files)}", model, {"x0": first})


def text(name, graph, opset=18, **feeds):
    record(name, parser.parse_model(f'<ir_version: 9, opset_import: ["" : {opset}, "own" : 1]> {graph}'), feeds)


def elementwise():
    for kind in [
        "Abs",
        "Acos",
        "Asin",
        "Asinh",
        "Atan",
        "Atanh",
        "Ceil",
        "Cos",
        "Cosh",
        "Erf",
        "Exp",
        "Floor",
        "Identity",
        "Log",
        "Neg",
        "Reciprocal",
    ]:
        op(kind, positive(5))
    for kind in [
        "Elu",
        "Gelu",
        "HardSigmoid",
        "HardSwish",
        "LeakyRelu",
        "Mish",
        "Relu",
        "Round",
        "Selu",
        "Shrink",
        "Sigmoid",
        "Sign",
        "Sin",
        "Sinh",
    ]:
        op(kind, real(6))
    for kind in ["Celu", "Softplus", "Softsign", "Tan", "Tanh", "ThresholdedRelu"]:
        op(kind, real(6))
    for kind in [
        "Add",
        "Div",
        "Equal",
        "Greater",
        "GreaterOrEqual",
        "Less",
        "LessOrEqual",
        "Max",
        "Mean",
        "Min",
        "Mul",
        "PRelu",
        "Sub",
        "Sum",
    ]:
        op(kind, real(2, 3), real(3))
    for kind in ["And", "Or", "Xor"]:
        op(kind, real(2, 3) > 0, real(3) > 0)
    for kind in ["BitwiseAnd", "BitwiseOr", "BitwiseXor", "Div", "Mod"]:
        op(kind, whole(6, low=-20, high=20), whole(6, low=1))
    op("Acosh", 1 + positive(4))
    op("Sqrt", positive(4))
    op("Not", real(4) > 0)
    op("BitwiseNot", whole(4, dtype=np.uint8))
    op("BitShift", whole(4, dtype=np.uint32), whole(4, dtype=np.uint32), direction="LEFT")
    op("Mod", real(5), positive(5), fmod=1)
    op("Pow", positive(4), whole(4))
    op("IsInf", floats(1, np.inf, -np.inf), detect_negative=0)
    op("IsNaN", floats(1, np.nan))
    op("Where", real(2, 1) > 0, real(3), real(2, 3))
    op("Clip", real(8), min=-1.0, max=0.5, opset=9)
    op("Clip", real(8, high=9), np.float32(0), np.float32(6))
    op("Gelu", real(6), approximate="tanh")
    op("Cast", 4 * real(6), to=onnx.TensorProto.INT32)
    op("CastLike", real(3), np.float16(1))
    op("Dropout", real(4), outputs=2)


def reductions():
    for kind in ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "SumSquare"]:
        op(f"Reduce{kind}", positive(2, 3, 2), axes=[0, -1], opset=13)
    op("ReduceSum", real(2, 3), ints(1), keepdims=0)
    op("ReduceMax", real(2, 3), noop_with_empty_axes=1)
    op("ArgMax", floats(1, 3, 3, 0), select_last_index=1)
    op("ArgMin", real(3, 4), axis=1, keepdims=0)
    op("CumSum", real(2, 4), np.int64(-1), exclusive=1, reverse=1)
    op("CumProd", real(2, 4), np.int64(1), opset=26)
    op("TopK", real(2, 5), ints(2), largest=0, outputs=2)
    op("TopK", real(4, 2), k=2, axis=0, outputs=2, opset=9)
    for kind in ["Hardmax", "LogSoftmax", "Softmax"]:
        op(kind, real(2, 3, 2), axis=1)
        op(kind, real(2, 3, 2), opset=11)
    op("Gemm", real(3, 2), real(4, 3), real(2, 1), transA=1, transB=1, alpha=0.5, beta=2.0)
    op("MatMul", real(2, 1, 3, 4), real(3, 4, 2))
    op("MatMul", real(2, 3, 4), real(4, 2))
    op("Einsum", real(2, 3), real(3, 4), real(4, 2), equation="ij, jk, kl")
    op("Det", real(2, 3, 3))


def shapes():
    x = real(2, 3, 4)
    op("Shape", x, start=-2)
    op("Size", x)
    op("Reshape", x, ints(0, -1, 2))
    op("Flatten", x, axis=-1)
    op("Transpose", x)
    op("Unsqueeze", x, axes=[4, 0], opset=11)
    op("Squeeze", real(1, 2, 1), ints(-1))
    op("Concat", x, real(2, 1, 4), axis=1)
    op("Split", real(7), num_outputs=3, outputs=3)
    op("Split", x, split=[1, 3], axis=2, outputs=2, opset=11)
    op("Slice", x, ints(-1, 9), ints(-9, 0), ints(2, 1), ints(-2, -1))
    op("Slice", x, starts=[1], ends=[9], opset=9)
    op("Expand", real(3, 1), ints(2, 1, 2))
    op("Tile", real(2, 2), ints(2, 3))
    for mode in ("constant", "edge", "reflect", "wrap"):
        op("Pad", x, ints(1, 2, 2, 0), np.float32(7), ints(1, -1), mode=mode)
    op("Pad", x, pads=[0, -1, 1, 0, 1, -2], value=3.0, opset=10)
    op("DepthToSpace", real(1, 8, 2, 1), blocksize=2, mode="CRD")
    op("SpaceToDepth", real(1, 2, 4, 2), blocksize=2)
    op("Trilu", x, np.int64(1), upper=0)
    op("ReverseSequence", x, ints(3, 2), batch_axis=0, time_axis=1)
    op("ConstantOfShape", ints(2, 1), value=numpy_helper.from_array(ints(7)))
    op("EyeLike", real(2, 4), k=1)
    op("Range", np.int64(9), np.int64(1), np.int64(-3))
    op("OneHot", ints(0, -1, 7), np.int64(3), floats(2, 5), axis=0)
    op("BitCast", real(3), to=onnx.TensorProto.INT32, opset=26)

    op("Gather", x, whole(2, 2, low=-3, high=3), axis=1)
    op("GatherElements", x, whole(2, 2, 3, low=-4, high=4), axis=2)
    op("GatherND", x, whole(2, 3, 1, high=3), batch_dims=1)
    op("Scatter", real(2, 3), ints(2, 0)[:, None], real(2, 1), axis=1, opset=9)
    op("ScatterElements", x, whole(2, 3, 4, high=3), real(2, 3, 4), axis=1, reduction="add")
    op("ScatterND", x, whole(3, 2, high=2), real(3, 4), reduction="max")
    op("TensorScatter", x, real(2, 2, 4), ints(0, 1), opset=24)
    op("Compress", x, np.array([True, False, True]), axis=1)
    op("NonZero", whole(2, 4, high=2))
    op("Unique", whole(6, 2, high=2), axis=0, outputs=4)
    op("Unique", floats(2, -1, 2, 0), sorted=0, outputs=4)
    op("NonMaxSuppression", positive(2, 9, 4), positive(2, 2, 9), ints(4), floats(0.2), floats(0.3))


def windows():
    x = real(2, 4, 7, 6)
    op("Conv", x, real(6, 2, 3, 2), real(6), group=2, strides=[2, 1], pads=[1, 0, 2, 1], dilations=[1, 2])
    op("Conv", x, real(3, 4, 2, 4), auto_pad="SAME_LOWER", strides=[2, 2])
    op("ConvTranspose", real(1, 2, 4), real(2, 3, 3), strides=[2], pads=[1, 0], output_padding=[1])
    op("ConvTranspose", real(1, 2, 3), real(2, 1, 3), strides=[2], auto_pad="SAME_UPPER")
    op(
        "DeformConv",
        real(1, 4, 4, 4),
        real(2, 4, 2, 2),
        real(1, 16, 3, 3),
        real(2),
        positive(1, 8, 3, 3),
        offset_group=2,
    )
    pool = {"kernel_shape": [3, 2], "strides": [3, 4], "pads": [1, 1, 0, 1], "ceil_mode": 1}
    op("MaxPool", x, outputs=2, **pool)
    op("AveragePool", x, **pool)
    op("AveragePool", x, count_include_pad=1, **pool)
    op("LpPool", x, kernel_shape=[2, 2], p=3)
    for kind in ["GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool"]:
        op(kind, x)
    op("MaxUnpool", real(1, 1, 2), ints(1, 2)[None, None], kernel_shape=[2], strides=[2])
    op("Col2Im", real(1, 8, 6), ints(3, 3), ints(2, 2), pads=[1, 0, 0, 0])
    op("LRN", real(1, 5, 2, 2), size=3, alpha=0.5)
    op("BatchNormalization", real(2, 3, 2), real(3), real(3), real(3), positive(3))
    op("InstanceNormalization", real(2, 3, 4), real(3), real(3))
    op("LayerNormalization", real(2, 3, 4), real(3, 4), axis=1, outputs=3)
    op("GroupNormalization", real(2, 4, 3), real(4), real(4), num_groups=2)
    op("LpNormalization", real(2, 3), p=1)

    image = real(1, 1, 4, 5)
    for placement in ("half_pixel", "asymmetric", "pytorch_half_pixel", "half_pixel_symmetric"):
        for mode in ("nearest", "linear", "cubic"):
            op("Resize", image, None, floats(1, 1, 1.7, 0.7), mode=mode, coordinate_transformation_mode=placement)
    op("Resize", image, None, None, ints(1, 1, 7, 3), mode="linear", coordinate_transformation_mode="align_corners")
    op("Resize", image, None, None, ints(2, 2), axes=[2, 3], mode="linear", antialias=1)
    op("Resize", image, floats(1, 1, 2, 0.6), opset=10)
    op("Upsample", image, scales=[1.0, 1.0, 2.0, 1.5], mode="linear", opset=7)
    for mode, padding in (("linear", "zeros"), ("nearest", "border"), ("cubic", "reflection")):
        op("GridSample", real(2, 2, 4, 5), real(2, 3, 2, 2), mode=mode, padding_mode=padding)
    op(
        "RoiAlign",
        real(2, 2, 6, 6),
        np.array([[0.5, 1, 4, 5.5], [-2, 2, 3, 9]], np.float32),
        ints(1, 0),
        output_height=2,
    )


def sequences():
    x, lengths = real(4, 3, 2), np.array([4, 2, 3], np.int32)
    for kind, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        weights = real(2, 3 * gates, 2), real(2, 3 * gates, 3), real(2, 6 * gates)
        op(kind, x, *weights, lengths, real(2, 3, 3), direction="bidirectional", hidden_size=3, outputs=2)
    op("GRU", x, real(1, 9, 2), real(1, 9, 3), real(1, 18), linear_before_reset=1, direction="reverse", hidden_size=3)
    activations = {
        "activations": ["HardSigmoid", "Softsign", "Tanh"],
        "activation_alpha": [0.3],
        "activation_beta": [0.4],
    }
    op(
        "LSTM",
        x,
        real(1, 12, 2),
        real(1, 12, 3),
        None,
        None,
        None,
        None,
        real(1, 9),
        hidden_size=3,
        outputs=3,
        **activations,
    )
    op("DFT", real(2, 5, 2), np.int64(6), np.int64(1), inverse=1)
    op("STFT", real(1, 12, 1), np.int64(3), positive(4))
    op("MelWeightMatrix", np.int64(5), np.int64(32), np.int64(8000), np.float32(100), np.float32(3500))
    pool = {"ngram_counts": [0, 2], "ngram_indexes": [3, 1, 0, 2], "pool_int64s": [1, 2, 0, 1, 2, 2]}
    op(
        "TfIdfVectorizer",
        whole(2, 9, high=3),
        mode="TF",
        min_gram_length=1,
        max_gram_length=2,
        max_skip_count=1,
        **pool,
    )

    text(
        "Loop",
        """g (float[2] x, int64 n) => (float[2] last, float[?, 2] all) {
        yes = Constant <value = bool {1}> ()
        last, all = Loop (n, yes, x) <body = b (int64 i, bool go, float[2] a) => (bool on, float[2] b, float[2] item) {
            b = Mul (a, x)
            item = Neg (a)
            top = ReduceMax <keepdims = 0> (b)
            limit = Constant <value_float = 20.0> ()
            on = Less (top, limit)
        }> }""",
        x=floats(1.5, 2),
        n=np.array(9),
    )
    text(
        "Scan",
        """g (float[2, 3] x, float[2] start) => (float[2] last, float[2, 3] all) {
        last, all = Scan (start, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            scan_output_axes = [1], body = b (float[2] a, float[2] step) => (float[2] b, float[2] item) {
                b = Add (a, step)
                item = Mul (a, step)
        }> }""",
        x=real(2, 3),
        start=real(2),
    )
    text(
        "If",
        """g (float[3] x, bool flag) => (float[?] y) {
        y = If (flag) <then_branch = t () => (float[3] a) { a = own.Twice (x) },
                       else_branch = e () => (float[6] b) { b = Concat <axis = 0> (x, x) }> }
        <domain: "own", opset_import: ["" : 18]> Twice (a) => (b) { b = Add (a, a) }""",
        x=real(3),
        flag=np.array(True),
    )
    text(
        "Sequence",
        """g (float[5] x) => (float[?] all, float[?] item, int64 length, bool has, float[5] same) {
        two = Constant <value_int = 2> ()
        parts = SplitToSequence (x, two)
        fewer = SequenceErase (parts)
        more = SequenceInsert (fewer, x, two)
        all = ConcatFromSequence <axis = 0> (more)
        pair = SequenceConstruct (all, x, x)
        item = SequenceAt (pair, two)
        none = SequenceEmpty ()
        length = SequenceLength (none)
        maybe = Optional (x)
        has = OptionalHasElement (maybe)
        same = OptionalGetElement (maybe) }""",
        x=real(5),
    )


def quantized():
    def octets(*shape):
        return whole(*shape, high=256, dtype=np.uint8)

    op("QuantizeLinear", 99 * real(2, 3), positive(3), whole(3, dtype=np.int8))
    op("DequantizeLinear", octets(2, 4), positive(2, 2), octets(2, 2), block_size=2)
    op("DynamicQuantizeLinear", real(6), outputs=3)
    op("MatMulInteger", octets(2, 3), octets(3, 2), np.uint8(9), octets(2))
    op("ConvInteger", octets(1, 2, 3, 3), octets(2, 2, 2, 2), np.uint8(9), pads=[1, 0, 0, 1])
    scale, zero = np.float32(0.01), np.uint8(120)
    op("QLinearMatMul", octets(2, 3), scale, zero, octets(3, 2), scale, zero, 3 * scale, zero)
    op("QLinearConv", octets(1, 1, 3, 3), scale, zero, octets(2, 1, 2, 2), scale, zero, 3 * scale, zero)


class Transformer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = torch.nn.Embedding(11, 8)
        self.project = torch.nn.Linear(8, 24)
        self.norm = torch.nn.LayerNorm(8)
        self.head = torch.nn.Linear(8, 3)

    def forward(self, x):
        embedded = self.tokens(x)
        q, k, v = (part.unflatten(2, (2, 4)).transpose(1, 2) for part in self.project(embedded).chunk(3, 2))
        mixed = torch.nn.functional.scaled_dot_product_attention(q, k, v, (x > 0)[:, None, None, :])
        return self.head(torch.nn.functional.gelu(self.norm(embedded + mixed.transpose(1, 2).flatten(2))).mean(1))


class Pictures(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("scale", torch.tensor([0.5, 1, 2]).reshape(1, 3, 1, 1))
        self.convolution = torch.nn.Conv2d(3, 4, 3)
        self.norm = torch.nn.BatchNorm2d(4)
        self.head = torch.nn.Linear(4, 3)

    def forward(self, x):
        return self.head(self.norm(self.convolution(x * self.scale).relu()).mean((2, 3)))


def exported(name, kind, traced, x):
    """Besides the output, this keeps that after one step of SGD on the cross-entropy."""
    torch.manual_seed(1)
    module = kind().eval()
    for parameter in module.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    stream = io.BytesIO()
    axes = {"x": {0: "batch", 1: "length"} if kind is Transformer else {0: "batch"}}
    torch.onnx.export(
        module,
        (torch.tensor(traced),),
        stream,
        input_names=["x"],
        output_names=["y"],
        dynamic_axes=axes,
        opset_version=14,
        dynamo=False,
    )
    labels = whole(len(x), high=3)
    before = module(torch.tensor(x))
    torch.nn.functional.cross_entropy(before, torch.tensor(labels)).backward()
    torch.optim.SGD(module.parameters(), lr=0.5).step()
    training = {"labels": labels, "after": module(torch.tensor(x)).softmax(1).detach().numpy()}
    keep(name, stream.getvalue(), inputs={"x": x}, outputs={"y": before.detach().numpy()}, training=training)


if __name__ == "__main__":
    for group in (elementwise, reductions, shapes, windows, sequences, quantized):
        group()
    exported("transformer", Transformer, whole(2, 5, high=11), whole(12, 7, high=11))
    exported("pictures", Pictures, real(2, 3, 6, 6), real(12, 3, 6, 6))
    with zipfile.ZipFile(Path(__file__).with_name("cases.zip"), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
