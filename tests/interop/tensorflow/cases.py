"""Small TensorFlow computations that between them use every supported op. make_fixtures.py records them."""

import inspect
import zlib
from functools import partial

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
INPUTS = []
STATE = {}

# TensorFlow's gradient of these is not the derivative, is one of several, or is by an operand that has none here.
WITHOUT_GRADIENT = {
    *("Igamma", "Igammac", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel", "crop_bilinear"),
    *("crop_nearest", "svd_full", "PreventGradient", "TensorScatterUpdate", "long_loop", "conv_dilated", "least_norm"),
    *("MatrixDiagV2", "MatrixDiagPartV2", "MatrixSetDiagV2"),  # Theirs take the padding to be as in version 3.
    *("LSTMBlockCell", "BlockLSTM", "BlockLSTMV2", "GRUBlockCell"),
}


def begin(name):
    INPUTS.clear()
    STATE["random"] = np.random.default_rng(zlib.crc32(name.encode()))


def given(value, dtype=None):
    INPUTS.append(tf.constant(value, dtype, name=f"in{len(INPUTS)}"))
    return INPUTS[-1]


def real(*shape, low=-2.0, high=2.0, dtype=np.float32):
    return given(np.asarray(STATE["random"].uniform(low, high, shape)).astype(dtype))


def positive(*shape):
    return real(*shape, low=0.1, high=0.9)


def whole(*shape, low=-9, high=10, dtype=np.int32):
    return given(np.asarray(STATE["random"].integers(low, high, shape)).astype(dtype))


def flags(*shape):
    return given(STATE["random"].random(shape) < 0.5)


def square_matrices():
    return real(2, 3, 3, low=-1, high=1) + 3 * np.eye(3, dtype="f")


def use_functional_control_flow(functional):
    (v1.enable_control_flow_v2 if functional else v1.disable_control_flow_v2)()


def call(op, *inputs, **attributes):
    """Applies a raw op to inputs given by position."""
    function = getattr(tf.raw_ops, op)
    return function(**dict(zip(inspect.signature(function).parameters, inputs, strict=False)), **attributes)


def each(ops, inputs, suffix="", **attributes):
    for op in ops.split():
        yield op + suffix, lambda op=op: call(op, *inputs(), **attributes)


def elementwise():
    yield from each(
        "Abs Asinh Atan Ceil Cos Cosh Elu Erf Erfc Exp Expm1 Floor Inv Neg Reciprocal Relu Rint Round Selu Sigmoid "
        "Sign Sin Sinh Softplus Softsign Square Tanh LeakyRelu L2Loss Softmax LogSoftmax DeepCopy Snapshot "
        "StopGradient PreventGradient Rank",
        lambda: [real(2, 3)],
    )
    yield from each("Acos Asin Atanh Digamma Lgamma Log Log1p Rsqrt Sqrt Tan", lambda: [positive(2, 3)])
    yield from each("Acosh", lambda: [real(3, low=1.1)])
    yield from each("IsFinite IsInf IsNan", lambda: [given([1, np.inf, -np.inf, np.nan], tf.float32)])
    yield from each(
        "Add AddV2 Atan2 Div FloorDiv FloorMod Maximum Minimum Mod Mul RealDiv SquaredDifference Sub TruncateDiv "
        "TruncateMod BiasAdd BiasAddV1",
        lambda: [real(2, 3), real(3)],
    )
    yield from each("Igamma Igammac Pow", lambda: [positive(2, 3), positive(3)])
    yield from each("Polygamma Zeta", lambda: [[2.0, 3.0], positive(2)])
    yield from each("Betainc", lambda: [[2.0, 0.5], [3.0, 1.5], positive(2)])
    yield from each("DivNoNan MulNoNan", lambda: [real(3), given([0, 2, -1], tf.float32)])
    yield from each("Xdivy Xlogy Xlog1py", lambda: [[0, 2.0, -1], given([0, 2, 1], tf.float32)])
    yield from each(
        "Div FloorDiv FloorMod Mod TruncateDiv TruncateMod BitwiseAnd BitwiseOr BitwiseXor Equal NotEqual Greater "
        "GreaterEqual Less LessEqual",
        lambda: [whole(3, 4), given([-3, 2, 5, -1])],
        "_int",
    )
    yield from each("LeftShift RightShift", lambda: [whole(4, dtype=np.int8), given([0, 3, 7, 40], tf.int8)])
    yield from each("Invert", lambda: [whole(4, low=0, dtype=np.uint16)])
    yield from each("LogicalAnd LogicalOr", lambda: [flags(2, 4), flags(4)])
    yield from each("LogicalNot", lambda: [flags(4)])
    yield from each("ApproximateEqual", lambda: [real(6), real(6)], tolerance=1.5)
    yield from each("Equal NotEqual", lambda: [real(2), real(3)], "_unlike", incompatible_shape_error=False)
    yield from each("Select", lambda: [given([True, False]), real(2, 2), real(2, 2)])
    yield from each("SelectV2", lambda: [given([True, False]), real(2, 2), real()])
    yield from each("ClipByValue", lambda: [real(6), -1.0, 1.0])
    yield from each("Cross", lambda: [real(2, 3), real(2, 3)])
    yield from each("AddN", lambda: [[real(2), real(2), real(2)]])
    yield from each("AccumulateNV2", lambda: [[real(2), real(2)]], shape=[2])
    yield from each("Bucketize", lambda: [given([-1, 0, 0.5, 3.0])], boundaries=[0, 1, 2])
    yield from each("FakeQuantWithMinMaxArgs", lambda: [real(8)], min=-1.1, max=1.5, num_bits=4)
    yield from each("FakeQuantWithMinMaxVars", lambda: [real(8), 0.2, 1.5], narrow_range=True)
    yield from each("FakeQuantWithMinMaxVarsPerChannel", lambda: [real(4, 2), [-1, 0.0], [1, 0.0]], num_bits=5)
    yield "bitcast", lambda: [tf.bitcast(real(2), tf.uint8), tf.bitcast(whole(3, 2), tf.int64)]
    yield "cast", lambda: [tf.cast(real(6, low=0, high=99), t) for t in (tf.float64, tf.int32, tf.uint8, tf.bool)]


def dtypes():
    """Constants of each dtype in each encoding, and each attribute that chooses a dtype: left out, and then set."""
    numbers = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
    for name in numbers.split():
        yield f"const_{name}", lambda t=name: [given(np.array(x).astype(t)) for x in ([1, 0, 100], 7, [0, 0], [])]
    yield "const_bfloat16", lambda: [tf.cast(given(x, tf.bfloat16), tf.float32) for x in ([1.5, -3], 7.0)]
    yield "const_string", lambda: tf.equal(tf.gather(given(["a", "bé", ""]), [1, 2]), "bé")
    yield "const_repeated", lambda: v1.constant([1, 2], tf.float32, shape=[2, 3])
    for suffix, index in (("", None), ("_int64", tf.int64)):
        yield from each("Shape Size", lambda: [real(2, 3)], suffix, out_type=index)
        yield from each("ShapeN", lambda: [[real(2, 3), real()]], suffix, out_type=index)
        yield from each("Unique UniqueWithCounts", lambda: [whole(9, low=0, high=4)], suffix, out_idx=index)
        yield from each("Lu", lambda: [real(2, 3, 3)], suffix, output_idx_type=index)
    for suffix, index in (("", None), ("_int32", tf.int32)):
        yield from each("ArgMax ArgMin", lambda: [real(3, 4), -1], suffix, output_type=index)
    for t in (np.float32, np.float64, np.float16, np.int64):
        suffix = "_" + t.__name__
        yield from each("Empty", lambda: [[2, 3]], suffix, dtype=t, init=True)
        yield from each("OnesLike ZerosLike Relu6", lambda t=t: [real(2, 3, low=-4, high=12, dtype=t)], suffix)
        yield from each("OneHot", lambda t=t: [given([0, 2, -1]), 3, t(5), t(-1)], suffix, axis=0)
        if t != np.float16:
            yield from each("Bincount", lambda t=t: [given([1, 1, 3, 7]), 5, real(4, high=9, dtype=t)], suffix)
            yield from each("Range", lambda t=t: [t(9), t(1), t(-3)], suffix)
        if t in (np.float32, np.float64):
            yield from each("LinSpace", lambda t=t: [real(dtype=t), real(dtype=t), 5], suffix)

    def drawn(x, low, high):
        """The numbers differ from TensorFlow's, but their dtype, shape, range and variety do not."""
        return [x * 0, tf.reduce_all((x >= low) & (x < high)), tf.reduce_min(x) < tf.reduce_max(x)]

    for t in (tf.float32, tf.float64, tf.float16):
        yield f"RandomUniform_{t.name}", lambda t=t: drawn(call("RandomUniform", [4, 5], dtype=t), 0, 1)
    for t in (np.int32, np.int64):
        yield f"RandomUniformInt_{t.__name__}", lambda t=t: drawn(call("RandomUniformInt", [20], t(-3), t(4)), -3, 4)
    yield "RandomStandardNormal", lambda: drawn(call("RandomStandardNormal", [20], dtype=tf.float64), -9, 9)
    yield "TruncatedNormal", lambda: drawn(call("TruncatedNormal", [20], dtype=tf.float32), -2, 2)

    def batch_norm(op, layout, training, x, **attributes):
        inputs = [real(2, 3, 3, 3, dtype=x), real(3), real(3), real(3), positive(3)]
        return call(op, *inputs, data_format=layout, is_training=training, **attributes)[:3]

    for layout in ("NHWC", "NCHW"):
        for training in (False, True):
            name = f"batch_norm_{layout}_{training}"
            yield name, partial(batch_norm, "FusedBatchNorm", layout, training, np.float32)
            yield name + "_half", partial(batch_norm, "FusedBatchNormV2", layout, training, np.float16)
    yield "batch_norm_running", partial(batch_norm, "FusedBatchNormV3", "NHWC", True, "f", exponential_avg_factor=0.25)


def reductions():
    yield from each("Sum Mean Prod Min Max EuclideanNorm", lambda: [real(2, 3, 2), [0, -1]], keep_dims=True)
    yield from each("Sum Mean Prod Min Max", lambda: [whole(2, 3), 1], "_int")
    yield from each("Sum Mean Min Max", lambda: [real(2, 0), 1], "_empty")
    yield from each("Sum Max", lambda: [real(2), np.zeros(0, np.int32)], "_no_axes")
    yield from each("All Any", lambda: [flags(4, 2), 1])
    yield from each("Cumsum Cumprod", lambda: [real(2, 3), 1], exclusive=True, reverse=True)
    yield from each("SegmentSum SegmentMean SegmentProd SegmentMin SegmentMax", lambda: [real(4, 2), [0, 0, 2, 3]])
    yield from each("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN", lambda: [real(4, 2), [3, 1, 1], [0, 0, 2]])
    yield from each(
        "UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin UnsortedSegmentMax",
        lambda: [real(2, 2, 3), given([[2, -1], [0, 2]]), 4],
    )
    yield from each("DenseBincount", lambda: [whole(2, 6, low=0, high=5), 4, np.zeros(0, "f")], binary_output=True)
    yield from each("HistogramFixedWidth", lambda: [real(12), [-1.0, 1.5], 4])


def rearranging():
    cube = partial(real, 2, 3, 4)
    yield from each("Reshape", lambda: [cube(), [-1, 8]])
    yield "reshape_empty", lambda: call("Reshape", real(0, 6), [0, -1, 2])
    yield from each("Transpose ConjugateTranspose", lambda: [cube(), [2, 0, 1]])
    yield "dimensions", lambda: tf.squeeze(tf.expand_dims(tf.broadcast_to(real(3, 1), [1, 3, 2]), -1), [0])
    yield "fill", lambda: tf.fill(tf.broadcast_dynamic_shape([2, 1], [3]), real())
    yield from each("Concat", lambda: [1, [real(2, 1), real(2, 2)]])
    yield from each("ConcatV2", lambda: [[real(2, 0), real(2, 2)], -1])
    yield from each("Pack", lambda: [[real(2), real(2)]], axis=1)
    yield from each("ParallelConcat", lambda: [[real(1, 2), real(1, 2)]], shape=[2, 2])
    yield "splits", lambda: [tf.split(cube(), 2, 2), tf.split(real(4), [1, -1]), tf.unstack(real(2, 2), axis=1)]
    yield from each("Slice", lambda: [cube(), [1, 0, 1], [-1, 2, 2]])
    for i, index in enumerate(
        [np.s_[..., ::-2], np.s_[-1, None, ..., 1:], np.s_[None, :, 5:0:-1, 2], np.s_[1:1], np.s_[:, -9:9, ..., None]]
    ):
        yield f"subscripts_{i}", lambda index=index: cube()[index]
    yield from each("TensorStridedSliceUpdate", lambda: [real(3, 4), [0, 3], [2, 0], [1, -2], real(2, 2)])
    yield from each("Pad", lambda: [real(2, 3), [[1, 0], [0, 2]]])
    yield from each("PadV2", lambda: [real(2, 3), [[1, 0], [0, 2]], 7.0])
    for mode in ("REFLECT", "SYMMETRIC"):
        yield from each("MirrorPad", lambda: [real(2, 3), [[1, 0], [1, 2]]], mode, mode=mode)
    yield from each("ReverseSequence", lambda: [real(4, 2, 2), given([3, 1])], seq_dim=0, batch_dim=2)
    yield from each("ReverseV2", lambda: [cube(), [0, -1]])
    yield from each("Roll", lambda: [cube(), [5, -1, 1], [2, 1, 2]])
    yield from each("Tile", lambda: [real(2, 2), [2, 3]])
    yield from each("SpaceToBatchND", lambda: [real(2, 3, 4, 2), [2, 3], [[1, 0], [0, 2]]])
    yield from each("BatchToSpaceND", lambda: [real(12, 2, 2, 2), [2, 3], [[1, 0], [0, 2]]])
    yield from each("SpaceToDepth DepthToSpace", lambda: [real(1, 2, 4, 8)], block_size=2)


def indexing():
    yield from each("Gather", lambda: [real(3, 2), whole(2, 2, low=0, high=3)])
    yield "gather_batches", lambda: call("GatherV2", real(2, 2, 3, 2), whole(2, 4, low=0, high=3), 2, batch_dims=1)
    yield from each("GatherNd", lambda: [real(2, 3, 2), given([[[1, 2]], [[0, 1]]])])
    yield from each("ScatterNd", lambda: [given([[1, 0], [1, 0], [0, 2]]), real(3, 2), [2, 3, 2]])
    yield from each(
        "TensorScatterAdd TensorScatterSub TensorScatterMin TensorScatterMax TensorScatterUpdate",
        lambda: [real(3, 2), given([[2], [0]]), real(2, 2)],
    )
    yield from each("SparseToDense", lambda: [[[0, 1], [1, 2]], [2, 3], real(2), 7.0])
    yield from each("SparseTensorDenseAdd", lambda: [np.int64([[0, 1]]), real(1), np.int64([2, 2]), real(2, 2)])
    yield from each("ListDiff", lambda: [given([4, 1, 7, 1, 3]), given([3, 9, 4, 3])])
    yield from each("UnravelIndex", lambda: [given([22, 5]), [2, 3, 4]])
    yield from each("InvertPermutation", lambda: [given([2, 0, 3, 1])])
    yield from each("DynamicPartition", lambda: [real(4, 2), given([0, 2, 0, 2])], num_partitions=3)
    yield from each("DynamicStitch ParallelDynamicStitch", lambda: [[[2, 0], 1], [real(2, 2), real(2)]])
    yield from each("TopKV2 NthElement", lambda: [real(2, 5), 2])
    yield "nth_largest", lambda: call("NthElement", real(2, 5), 1, reverse=True)
    yield from each("InTopKV2", lambda: [real(4, 3), given([0, 2, 1, 5]), 2])
    yield from each("InTopK", lambda: [real(4, 3), given([0, 2, 1, 1])], k=1)
    yield from each("LowerBound UpperBound", lambda: [given([[1, 3, 3, 5, 8]]), given([[0, 3, 4, 8, 9]])])
    yield "where", lambda: [tf.boolean_mask(real(4, 2), given([True, False, True, True])), tf.where(flags(2, 3))]


def matrices():
    yield from each("MatMul", lambda: [real(3, 2), real(4, 3)], transpose_a=True, transpose_b=True)
    yield from each("MatMul", lambda: [whole(2, 3), whole(3, 2)], "_int")
    yield from each("BatchMatMul", lambda: [real(2, 3, 2), real(2, 3, 4)], adj_x=True)
    yield from each("BatchMatMulV2", lambda: [real(2, 1, 2, 3), real(2, 4, 3)], adj_y=True)
    yield from each("BatchMatMulV3", lambda: [whole(2, 3, dtype=np.int8), whole(3, 2, dtype=np.int8)], Tout=tf.int32)
    for i, (equation, shapes) in enumerate(
        {
            "...ij,...jk->...ki": [(2, 1, 2, 3), (3, 3, 2)],
            "abc,cbd->d": [(2, 3, 2), (2, 3, 2)],
            "iij->ji": [(2, 2, 3)],
        }.items()
    ):
        yield f"einsum_{i}", lambda e=equation, s=shapes: call("Einsum", [real(*x) for x in s], equation=e)
    yield from each("MatrixDeterminant MatrixInverse", lambda: [square_matrices()])
    yield "cholesky", lambda: tf.linalg.cholesky(tf.matmul(x := square_matrices(), x, transpose_b=True))
    yield "log_determinant", lambda: tf.linalg.slogdet(real(6, 3, 3))[::-1]
    yield from each("MatrixSolve MatrixTriangularSolve", lambda: [square_matrices(), real(2, 3, 2)], adjoint=True)
    yield "least_squares", lambda: call("MatrixSolveLs", real(2, 4, 2), real(2, 4, 3), np.float64(0.3))
    yield "least_norm", lambda: call("MatrixSolveLs", real(2, 4), real(2, 1), np.float64(0), fast=False)
    yield "svd", lambda: [tf.abs(x) for x in call("Svd", real(2, 4, 3))][::-1]
    yield "svd_full", lambda: [tf.abs(x) for x in call("Svd", real(2, 3), full_matrices=True)]
    yield from each("Diag DiagPart MatrixDiag MatrixDiagPart", lambda: [real(2, 2)])
    yield from each("MatrixSetDiag", lambda: [real(2, 2, 3), real(2, 2)])
    yield from each("MatrixBandPart", lambda: [real(3, 4), 1, 0])
    yield from each("MatrixDiagPartV2 MatrixDiagPartV3", lambda: [real(2, 3, 4), [-2, 2], 9.0])
    yield from each("MatrixSetDiagV2 MatrixSetDiagV3", lambda: [real(3, 4), real(4, 3), [-1, 2]])
    yield from each("MatrixDiagV2 MatrixDiagV3", lambda: [real(2, 2, 3), [1, 2], -1, -1, 9.0])
    yield "diagonal_of_a_size", lambda: tf.linalg.diag(real(2), k=-1, num_rows=3, num_cols=4, align="LEFT_RIGHT")


def networks():
    image = partial(real, 2, 5, 6, 2)
    for padding in ("SAME", "VALID"):
        window = {"suffix": "_" + padding, "padding": padding, "strides": [1, 2, 2, 1]}
        solid = {**window, "strides": [1, 1, 2, 1, 1]}
        out = (3, 3) if padding == "SAME" else (2, 2)
        yield from each("Conv2D DepthwiseConv2dNative", lambda: [image(), real(2, 3, 2, 3)], **window)
        yield from each("Conv2DBackpropInput", lambda s=out: [[1, 5, 6, 2], real(2, 3, 2, 3), real(1, *s, 3)], **window)
        yield from each("MaxPool AvgPool MaxPoolWithArgmax", lambda: [image()], ksize=[1, 2, 3, 1], **window)
        yield from each("Conv3D", lambda: [real(1, 3, 4, 3, 2), real(2, 2, 2, 2, 2)], **solid)
        yield from each("MaxPool3D AvgPool3D", lambda: [real(1, 3, 5, 3, 2)], ksize=[1, 2, 2, 2, 1], **solid)
        yield from each("Dilation2D", lambda: [image(), real(2, 2, 2)], rates=[1, 1, 2, 1], **window)
        yield from each("ExtractImagePatches", lambda: [image()], ksizes=[1, 2, 2, 1], rates=[1, 2, 1, 1], **window)
    yield (
        "conv_dilated",
        lambda: tf.nn.conv2d(image(), real(2, 2, 2, 1), 1, [[0, 0], [1, 2], [0, 1], [0, 0]], dilations=2),
    )
    yield "conv_back_3d", lambda: tf.nn.conv3d_transpose(real(1, 2, 2, 2, 1), real(2, 3, 1, 2, 1), [1, 4, 3, 4, 2], 2)
    yield from each(
        "DepthwiseConv2dNativeBackpropInput",
        lambda: [[1, 4, 4, 2], real(2, 2, 2, 2), real(1, 2, 2, 4)],
        strides=[1, 2, 2, 1],
        padding="SAME",
    )
    yield from each("MaxPoolV2", lambda: [image(), [1, 2, 2, 1], [1, 1, 2, 1]], padding="VALID")
    yield "bias_channels_first", lambda: tf.nn.bias_add(real(2, 3, 2), real(3), "NCW")
    yield from each("LRN", lambda: [real(1, 2, 2, 6)], depth_radius=2, bias=0.5, alpha=0.3, beta=0.7)
    yield "cross_entropy", lambda: call("SoftmaxCrossEntropyWithLogits", real(2, 3), [[0.2, 0.3, 0.5], [0, 1, 0]])
    yield from each("SparseSoftmaxCrossEntropyWithLogits", lambda: [real(2, 3), given([2, 0])])

    def small_network():
        x = tf.nn.bias_add(tf.nn.conv2d(image(), real(3, 3, 2, 4), 1, "SAME"), real(4))
        x = v1.nn.fused_batch_norm(x, real(4), real(4), real(4), positive(4), is_training=False)[0]
        x = tf.nn.max_pool2d(tf.nn.relu(x), 2, 2, "VALID")
        return tf.nn.bias_add(tf.reshape(x, [tf.shape(x)[0], -1]) @ real(24, 3), real(3))

    yield "small_network", small_network

    def lstm_inputs(*x):
        return [real(*x), real(2, 2), real(2, 2), real(5, 8), real(2), real(2), real(2), real(8)]

    yield from each("LSTMBlockCell", lambda: lstm_inputs(2, 3), use_peephole=True, cell_clip=0.7)
    yield from each("BlockLSTM BlockLSTMV2", lambda: [np.int64(3), *lstm_inputs(3, 2, 3)])
    yield from each("GRUBlockCell", lambda: [real(2, 3), real(2, 2), real(5, 4), real(5, 2), real(4), real(2)])


def images():
    for name, mode in {
        "plain": {},
        "corners": {"align_corners": True},
        "centres": {"half_pixel_centers": True},
    }.items():
        ops = "ResizeBilinear ResizeBicubic ResizeNearestNeighbor" + ("" if name == "centres" else " ResizeArea")
        yield from each(ops, lambda: [real(1, 3, 7, 2), [5, 3]], "_" + name, **mode)
    for method in ("bilinear", "nearest"):
        boxes = [[0.1, 0.2, 0.8, 1.3], [0.9, 0.6, 0, 0.1]]
        yield (
            f"crop_{method}",
            lambda m=method, b=boxes: tf.image.crop_and_resize(real(2, 4, 5, 2), b, [1, 0], [2, 3], m, 7),
        )
    yield from each(
        "DrawBoundingBoxes", lambda: [positive(1, 9, 9, 3), real(1, 11, 4, low=0, high=0.7) + [-0.2, -0.2, 0.5, 0.5]]
    )
    yield from each("DrawBoundingBoxesV2", lambda: [positive(2, 5, 6, 1), positive(2, 3, 4), real(2, 4)])
    yield from each("RGBToHSV HSVToRGB", lambda: [positive(8, 3)])
    yield from each("AdjustHue", lambda: [positive(2, 4, 3), -0.7])
    yield from each("AdjustSaturation AdjustContrastv2", lambda: [positive(2, 4, 3), 1.6])
    for version, extra in {"": [], "V2": [0.2], "V3": [0.2, 0.3], "V4": [0.2, 0.3], "V5": [0.2, 0.1, 0.5]}.items():
        padded = {"pad_to_max_output_size": True} if version == "V4" else {}
        yield from each(
            "NonMaxSuppression" + version, lambda e=extra: [positive(12, 4), positive(12), 11, *e], **padded
        )


def branches():
    x = real(3)

    def chosen(limit):
        return tf.cond(
            x[0] < limit, lambda: tf.cond(x[1] < 9, lambda: x * x, lambda: x), lambda: tf.constant([1.0, 2, 3])
        )

    index = given(1)
    return [
        chosen(9) + chosen(-9),
        *(tf.switch_case(i, [lambda: x, lambda: -x, lambda: x + 1]) for i in (index, -index)),
    ]


def nested_loops():
    x = real(2)

    def outer(i, total):
        inner = tf.while_loop(lambda j, _: j < i, lambda j, y: (j + 1, tf.sin(y) + x), (0, total))[1]
        return i + 1, tf.cond(i % 2 > 0, lambda: inner * 2, lambda: inner - x)

    skipped = tf.cond(
        x[0] > 9, lambda: tf.while_loop(lambda y, _: y < 99, lambda y, z: (y + 1, z), (x[0], x))[0], lambda: x[1]
    )
    return tf.while_loop(lambda i, _: i < 4, outer, (0, x))[1] + skipped


def recurrence():
    weights = real(2, 2)
    return tf.scan(lambda state, x: tf.tanh(state @ weights + x), real(4, 3, 2), tf.zeros([3, 2]))


def long_loop():
    """Has too many ops to be unrolled to the end."""
    x = real(2)

    def step(i, y, history):
        for _ in range(10):
            y = tf.sin(y) * 0.5 + x
        return i + 1, y, history.write(i % 3, y)

    return tf.while_loop(lambda i, *_: i < 800, step, (0, x, tf.TensorArray(tf.float32, 3, clear_after_read=False)))[
        2
    ].stack()


def tensor_array(dtype):
    rows = tf.TensorArray(dtype, 1, dynamic_size=True, clear_after_read=False).unstack(real(2, 3, high=9, dtype=dtype))
    rows = rows.write(2, real(3, high=9, dtype=dtype)).scatter([4, 3], real(2, 3, high=9, dtype=dtype))
    pieces = tf.TensorArray(dtype, 2, infer_shape=False).split(real(3, 2, high=9, dtype=dtype), [1, 2])
    unwritten = tf.TensorArray(dtype, 2, element_shape=[2])
    none = tf.TensorArray(dtype, 0, element_shape=[2])
    return [
        rows.stack(),
        rows.read(1),
        rows.gather([3, 0]),
        rows.size(),
        pieces.concat(),
        unwritten.read(1),
        none.stack(),
    ]


def checks():
    x = positive(3)
    with tf.control_dependencies([v1.assert_less(x, 1.0)]):
        return tf.ensure_shape(call("CheckNumericsV2", tf.debugging.check_numerics(x, "x"), message="x"), [None])


def control_flow():
    for suffix, functional in (("_frames", False), ("_functions", True)):
        use_functional_control_flow(functional)
        for function in (branches, nested_loops, recurrence, checks):
            yield function.__name__ + suffix, function
        for dtype in (np.float32, np.float64, np.int64):
            WITHOUT_GRADIENT.add(f"tensor_array_{dtype.__name__}{suffix}")
            yield f"tensor_array_{dtype.__name__}{suffix}", partial(tensor_array, dtype)
    yield "long_loop", long_loop

    def lists():
        floats = {"element_dtype": tf.float32}
        pushed = call("TensorListPushBack", call("EmptyTensorList", [2], -1, **floats), real(2))
        rest, last = call("TensorListPopBack", call("TensorListPushBack", pushed, real(2)), [2], **floats)
        made = [call("TensorListResize", rest, 3), call("TensorListScatter", real(2, 2), [2, 0], [2])]
        made.append(call("TensorListScatterV2", real(1, 2), [1], [2], 3))
        stacks = [call("TensorListStack", x, [2], **floats) for x in made]
        return [last, stacks, call("TensorListElementShape", rest, shape_type=tf.int64)]

    @tf.function(autograph=False)
    def inner(x):
        best = tf.math.top_k(x, 2)
        return best.values * 2, best.indices

    yield "lists", lists
    yield "calls", lambda: tf.function(lambda x: [inner(x), inner(-x)], autograph=False)(real(4))
    yield "passing_on", lambda: tf.identity_n([v1.placeholder_with_default(real(2), [2]), call("ToBool", whole())])


def all_cases():
    for group in (elementwise, dtypes, reductions, rearranging, indexing, matrices, networks, images, control_flow):
        yield from group()
