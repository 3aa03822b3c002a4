#include "tensorflow/attributes.h"

#include <ranges>
#include <set>
#include <span>

namespace dl4cpp::interop::tensorflow {
namespace {

/// Each of the ops has each of the attributes. Both are separated by spaces.
struct Row {
  std::string_view ops;
  std::string_view attributes;
};

constexpr Row kRead[] = {
    // These shape the graph.
    {"Const", "value"},
    {"Placeholder PlaceholderV2", "dtype shape"},
    {"Enter", "frame_name"},
    {"If StatelessIf", "then_branch else_branch"},
    {"Case StatelessCase", "branches"},
    {"While StatelessWhile", "cond body"},
    {"PartitionedCall StatefulPartitionedCall", "f"},
    {"DynamicPartition", "num_partitions"},
    {"Split SplitV", "num_split"},
    {"CheckNumerics CheckNumericsV2", "message"},
    {"EnsureShape", "shape"},

    // These choose the dtype of a result.
    {"Cast", "DstT Truncate"},
    {"Bitcast", "type"},
    {"Empty HistogramFixedWidth RandomStandardNormal RandomUniform TensorArrayV3 TruncatedNormal", "dtype"},
    {"BatchMatMulV3 RandomUniformInt", "Tout"},
    {"LowerBound Shape ShapeN Size UpperBound", "out_type"},
    {"ListDiff Unique UniqueWithCounts", "out_idx"},
    {"ArgMax ArgMin", "output_type"},
    {"TopKV2", "index_type"},
    {"Lu", "output_idx_type"},
    {"EmptyTensorList TensorListReserve", "element_dtype"},
    {"TensorListElementShape", "shape_type"},

    // These are of elementwise ops and reductions.
    {"LeakyRelu", "alpha"},
    {"ApproximateEqual", "tolerance"},
    {"Equal NotEqual", "incompatible_shape_error"},
    {"Bucketize", "boundaries"},
    {"FakeQuantWithMinMaxArgs", "min max"},
    {"FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", "narrow_range num_bits"},
    {"All Any EuclideanNorm Max Mean Min Prod Sum", "keep_dims"},
    {"Cumprod Cumsum", "exclusive reverse"},
    {"DenseBincount", "binary_output"},

    // These are of ops that index or rearrange.
    {"OneHot Pack Unpack", "axis"},
    {"Unpack", "num"},
    {"Squeeze", "squeeze_dims"},
    {"StridedSlice TensorStridedSliceUpdate", "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask"},
    {"MirrorPad", "mode"},
    {"ReverseSequence", "batch_dim seq_dim"},
    {"DepthToSpace SpaceToDepth", "block_size data_format"},
    {"GatherV2", "batch_dims"},
    {"GatherNd ScatterNd TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub TensorScatterUpdate",
     "bad_indices_policy"},
    {"InTopK TopK", "k"},
    {"NthElement", "reverse"},
    {"TensorArrayGatherV3 TensorArrayV3", "element_shape"},
    {"TensorArrayConcatV3", "element_shape_except0"},
    {"TensorListSetItem", "resize_if_index_out_of_bounds"},

    // These are of ops on matrices.
    {"MatMul", "transpose_a transpose_b"},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3", "adj_x adj_y"},
    {"Einsum", "equation"},
    {"MatrixInverse MatrixSolve MatrixTriangularSolve", "adjoint"},
    {"MatrixTriangularSolve", "lower"},
    {"MatrixSolveLs", "fast"},
    {"Svd", "compute_uv full_matrices"},
    {"MatrixDiagPartV3 MatrixDiagV3 MatrixSetDiagV3", "align"},

    // These are of layers.
    {"BiasAdd", "data_format"},
    {"Conv2D Conv2DBackpropInput DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput",
     "data_format dilations explicit_paddings padding strides"},
    {"Conv3D Conv3DBackpropInputV2", "data_format dilations padding strides"},
    {"AvgPool AvgPool3D MaxPool MaxPool3D", "data_format ksize padding strides"},
    {"MaxPool", "explicit_paddings"},
    {"MaxPoolV2", "data_format padding"},
    {"MaxPoolWithArgmax", "Targmax include_batch_in_index ksize padding strides"},
    {"Dilation2D ExtractImagePatches", "padding rates strides"},
    {"ExtractImagePatches", "ksizes"},
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", "data_format epsilon exponential_avg_factor is_training"},
    {"LRN", "alpha beta bias depth_radius"},
    {"BlockLSTM BlockLSTMV2 LSTMBlockCell", "cell_clip use_peephole"},
    {"BlockLSTM LSTMBlockCell", "forget_bias"},

    // These are of ops on images and boxes.
    {"ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor", "align_corners"},
    {"ResizeBicubic ResizeBilinear ResizeNearestNeighbor", "half_pixel_centers"},
    {"CropAndResize", "extrapolation_value method"},
    {"NonMaxSuppression", "iou_threshold"},
    {"NonMaxSuppressionV4 NonMaxSuppressionV5", "pad_to_max_output_size"},
};

constexpr std::string_view kEveryOp = "*";

constexpr Row kHarmless[] = {
    // These repeat the number, dtypes or shapes of the inputs, or what follows from those.
    {kEveryOp,
     "Index N SrcT T TI T_threshold Ta Taxis Tb Tblock_shape Tcond Tcrops Tdim Tidx Tin Tindex Tindices Tk Tlabels "
     "Tlen Tmultiples Tnumsegments Tpaddings Tparams Tperm Tsegmentids Tshape Tshift U"},
    {"Case If PartitionedCall StatefulPartitionedCall StatelessCase StatelessIf", "Tout"},
    {"Case If StatelessCase StatelessIf StatelessWhile While", "output_shapes"},
    {"Const PlaceholderWithDefault TensorArrayConcatV3 TensorArrayGatherV3 TensorArrayReadV3", "dtype"},
    {"AccumulateNV2 ParallelConcat PlaceholderWithDefault", "shape"},
    {"Fill", "index_type"},
    {"TensorListConcatV2 TensorListFromTensor TensorListGather TensorListGetItem TensorListPopBack TensorListPushBack "
     "TensorListScatter TensorListScatterIntoExistingList TensorListScatterV2 TensorListSetItem TensorListSplit "
     "TensorListStack",
     "element_dtype"},
    {"EmptyTensorList TensorListConcatV2 TensorListFromTensor TensorListReserve TensorListScatter TensorListScatterV2 "
     "TensorListSplit",
     "shape_type"},
    {"TensorListStack", "num_elements"},
    {"Enter", "is_constant"},

    // These say how TensorFlow is to run the op.
    {"Conv2D Conv2DBackpropInput", "use_cudnn_on_gpu"},
    {"Enter StatelessWhile While", "parallel_iterations"},
    {"PartitionedCall StatefulPartitionedCall", "config config_proto executor_type"},
    {"MatMul", "grad_a grad_b"},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3", "grad_x grad_y"},
    {"SparseSegmentMean SparseSegmentSqrtN SparseSegmentSum", "sparse_gradient"},

    // These choose which mistakes are errors, and what those say.
    {"Gather SparseToDense", "validate_indices"},
    {"TensorArrayV3", "clear_after_read dynamic_size identical_element_shapes tensor_array_name"},
    {"Assert", "summarize"},
    {"PreventGradient", "message"},

    // Our result is among those that TensorFlow may give.
    {"Empty", "init"},
    {"TopK TopKV2", "sorted"},
    {"RandomStandardNormal RandomUniform RandomUniformInt TruncatedNormal", "seed seed2"},
};

using Pairs = std::set<std::pair<std::string_view, std::string_view>>;

Pairs pairsOf(std::span<const Row> rows) {
  Pairs pairs;
  for (const Row& row : rows) {
    for (const auto op : std::views::split(row.ops, ' ')) {
      for (const auto name : std::views::split(row.attributes, ' ')) {
        pairs.emplace(std::string_view(op.begin(), op.end()), std::string_view(name.begin(), name.end()));
      }
    }
  }
  return pairs;
}

const Pairs& readPairs() {
  static const Pairs kPairs = pairsOf(kRead);
  return kPairs;
}

}  // namespace

bool isRead(std::string_view op, std::string_view attribute) {
  return attribute == kCustomGradient || readPairs().contains({op, attribute});
}

bool isHarmless(std::string_view op, std::string_view attribute) {
  static const Pairs kPairs = pairsOf(kHarmless);
  // TensorFlow's own notes start with an underscore. Only a kernel's label makes it run other code.
  if (attribute.starts_with('_')) return attribute != "_kernel";
  return kPairs.contains({kEveryOp, attribute}) || kPairs.contains({op, attribute});
}

std::vector<std::pair<std::string_view, std::string_view>> readAttributes() {
  return {readPairs().begin(), readPairs().end()};
}

}  // namespace dl4cpp::interop::tensorflow
