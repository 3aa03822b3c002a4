#include "cpu/elementwise/program.h"

#include "cpu/convert.h"
#include "cpu/elementwise/instructions.h"
#include "tensor/memory.h"
#include "tensor/walk.h"

namespace dl4cpp::nd::cpu {
namespace {

constexpr int64_t kTile = 512;

/// From this size on, a blocked transpose beats reading an input with a stride.
constexpr int64_t kWorthTransposing = 4096;

bool isBroadcast(const Argument& input, const Shape& shape) {
  const auto repeats = [&](int64_t axis) { return input.dim(axis) > 1 && input.stride(axis) == 0; };
  return input.shape() != shape || std::ranges::any_of(allAxes(input.rank()), repeats);
}

/// An input or output, as the program walks it.
struct StridedArray {
  Layout layout;
  DataType dtype;
  int64_t bytes = sizeOf(dtype);
  Convert convert = nullptr;
  int index = 0;  ///< This is its index among the inputs or the outputs.
  int tile = 0;   ///< This is the register that it fills or empties.

  /// Whether the loops can read or write it where it lies.
  bool isDirect(DataType type) const { return dtype == type && layout.strides == Strides{1}; }

  /// The number of elements after which it repeats itself.
  int64_t period() const {
    return elementCount(layout.shape) / (layout.strides.front() == 0 ? layout.shape.front() : 1);
  }
};

StridedArray stridedArrayOf(const Argument& argument, const Shape& shape, const Axes& order, int index) {
  std::vector<Layout> layouts{permuted(broadcast(argument.layout, shape), order)};
  coalesce(layouts);
  return {.layout = layouts[0], .dtype = argument.dtype, .index = index, .tile = index};
}

float* floats(std::byte* address) { return reinterpret_cast<float*>(address); }

void execute(const Instruction& instruction, std::byte* const* tiles, int64_t count) {
  const auto tile = [&](int index) { return floats(tiles[index]); };
  simd::Compound::Operands operands{};
  std::ranges::transform(instruction.operands, operands.arrays.begin(), tile);
  std::ranges::transform(instruction.scalars, operands.scalars.begin(), [&](int index) { return *tile(index); });
  std::ranges::transform(instruction.results, operands.results.begin(), tile);
  if (instruction.compound) return instruction.compound(operands, count);
  instruction.loop(operands.arrays[0], operands.arrays[1], operands.arrays[2], operands.results[0], count);
}

/// Runs a program on one tile after another. Each register holds a tile, and each instruction is a loop over one.
class Interpreter {
 public:
  explicit Interpreter(const Call& call)
      : type_(call.program.computeType), bytes_(sizeOf(type_)), count_(call.outputs[0].size()) {
    const Shape& shape = call.outputs[0].shape();
    const Axes order = axisOrder(call.outputs[0].layout);
    std::vector<StridedArray> inputs;
    std::vector<StridedArray> outputs;
    for (const Argument& input : call.inputs) inputs.push_back(stridedArrayOf(input, shape, order, std::ssize(inputs)));
    for (const Argument& output : call.outputs)
      outputs.push_back(stridedArrayOf(output, shape, order, std::ssize(outputs)));

    locations_.resize(inputs.size() + call.program.instructions.size());
    std::vector<bool> isScalar;
    for (const StridedArray& input : inputs) isScalar.push_back(input.period() == 1);
    instructions_ = selectInstructions(call.program, isScalar);
    chooseTile(inputs);
    placeInputs(inputs);
    placeResults(call.program, std::move(outputs), std::ssize(inputs));
    tileWork_ = tile_ * (std::ssize(call.program.instructions) + 1) / 2;
    tasks_ = threadsFor(ceilDiv(count_, tile_), tileWork_);
  }

  /// Names its loops in order, as in `tiles:tanh+multiply_add`.
  std::string name() const {
    std::vector<std::string> names;
    for (const Instruction& instruction : instructions_) names.emplace_back(instruction.name);
    return "tiles:" + join(names, "+");
  }

  int64_t bytesPerTask() const { return slots_ * slotBytes() + aligned(std::ssize(locations_) * sizeof(std::byte*)); }
  Scratch scratch() const { return {.eachTask = bytesPerTask(), .tasks = tasks_}; }

  void operator()(const Buffers& buffers) const {
    parallelRanges(tasks_, ceilDiv(count_, tile_), tileWork_, [&](int task, Range tiles) {
      run(buffers, buffers.taskScratch + task * buffers.taskStride, tiles.begin * tile_,
          std::min(tiles.end * tile_, count_));
    });
  }

  /// Computes elements `begin` to `end`, in the order that the first output lies in. An input without an address has
  /// just those elements at `virtualInput`.
  void run(const Buffers& buffers, std::byte* scratch, int64_t begin, int64_t end,
           float* virtualInput = nullptr) const {
    auto** tiles = reinterpret_cast<std::byte**>(scratch + slots_ * slotBytes());
    const auto load = [&](const StridedArray& input, int64_t start, int64_t count) {
      forEachRun(input, buffers.inputs[input.index], start, count, [&](auto* from, auto stride, auto done, auto run) {
        input.convert(from, stride, tiles[input.tile] + done * bytes_, 1, run);
      });
    };
    for (size_t i = 0; i < locations_.size(); ++i) {
      const auto [in, index] = locations_[i];
      if (in == Location::In::Scratch) {
        tiles[i] = scratch + index * slotBytes();
      } else {
        std::byte* whole = (in == Location::In::Input ? buffers.inputs : buffers.outputs)[index];
        tiles[i] = whole ? whole + begin * bytes_ : reinterpret_cast<std::byte*>(virtualInput);
      }
    }
    for (const StridedArray& input : scalars_) load(input, begin, 1);
    for (const StridedArray& input : loadedOnce_) load(input, begin, std::min(tile_, end - begin));

    for (const int64_t step = needsTiles() ? tile_ : end - begin; begin < end; begin += step) {
      const int64_t count = std::min(step, end - begin);
      for (const StridedArray& input : loaded_) load(input, begin, count);
      for (const Instruction& instruction : instructions_) execute(instruction, tiles, count);
      for (const StridedArray& output : stored_) {
        forEachRun(output, buffers.outputs[output.index], begin, count,
                   [&](auto* to, auto stride, auto done, auto run) {
                     output.convert(tiles[output.tile] + done * bytes_, 1, to, stride, run);
                   });
      }
      for (size_t i = 0; i < locations_.size(); ++i)
        tiles[i] += locations_[i].in == Location::In::Scratch ? 0 : count * bytes_;
    }
  }

  /// Calls `visit(address)` for each input and output that is walked where it lies.
  template <class Visit>
  void forEachDirect(const Buffers& buffers, Visit visit) const {
    for (const auto [in, index] : locations_) {
      if (in == Location::In::Input) visit(buffers.in(index));
      if (in == Location::In::Output && !overwrites_[index]) visit(buffers.out(index));
    }
  }

 private:
  /// Says where a register's tile is: within an input or output, moving along it, or in a slot of scratch memory.
  struct Location {
    enum class In : uint8_t { Scratch, Input, Output } in = In::Scratch;
    int index = 0;
  };

  int64_t slotBytes() const { return aligned(tile_ * bytes_); }

  /// One loop over arrays that are walked where they lie has nothing to keep in cache.
  bool needsTiles() const { return instructions_.size() > 1 || slots_ > std::ssize(scalars_); }

  /// With a whole number of periods in a tile, an input such as a bias is expanded once and then only read.
  void chooseTile(const std::vector<StridedArray>& inputs) {
    int64_t period = 1;
    for (const StridedArray& input : inputs) {
      if (input.period() <= 2 * kTile && input.period() < count_) period = std::max(period, input.period());
    }
    tile_ = std::min(roundUp(kTile, period), count_);
  }

  void placeInputs(std::vector<StridedArray>& inputs) {
    for (StridedArray& input : inputs) {
      input.convert = simdConverter(input.dtype, type_);
      if (input.isDirect(type_)) {
        locations_[input.tile] = {Location::In::Input, input.index};
      } else {
        locations_[input.tile].index = slots_++;
        const bool fillsTile = std::ranges::any_of(instructions_, [&](const Instruction& instruction) {
          return std::ranges::count(instruction.operands, input.tile) > 0;
        });
        (!fillsTile ? scalars_ : tile_ % input.period() == 0 ? loadedOnce_ : loaded_).push_back(input);
      }
    }
  }

  void placeResults(const Program& program, std::vector<StridedArray> outputs, int first) {
    std::vector<int> lastRead(locations_.size());
    std::vector<int> written(locations_.size());
    for (const Instruction& instruction : instructions_) {
      for (const int operand : instruction.operands) lastRead[operand] = instruction.root();
      for (const int scalar : instruction.scalars) lastRead[scalar] = instruction.root();
      for (const int result : instruction.results) written[result] = instruction.root();
    }
    for (StridedArray& output : outputs) {
      const auto [source, overwrites] = program.results[output.index];
      overwrites_.push_back(overwrites >= 0);
      output.tile = source;
      output.convert = simdConverter(type_, output.dtype);
      if (output.isDirect(type_) && (overwrites < 0 || lastRead[overwrites] <= written[source])) {
        locations_[source] = {Location::In::Output, output.index};
      } else {
        stored_.push_back(output);
      }
    }
    for (const StridedArray& output : stored_) lastRead[output.tile] = std::ssize(locations_);

    std::vector<int> spare;
    for (const Instruction& instruction : instructions_) {
      for (const int operand : instruction.operands) {
        if (operand < first || lastRead[operand] != instruction.root() ||
            locations_[operand].in != Location::In::Scratch)
          continue;
        spare.push_back(locations_[operand].index);
        lastRead[operand] = -1;
      }
      for (const int result : instruction.results) {
        if (locations_[result].in != Location::In::Scratch) continue;
        if (spare.empty()) spare.push_back(slots_++);
        locations_[result].index = spare.back();
        spare.pop_back();
      }
    }
  }

  /// Calls `move(address, stride, done, count)` for each run of `array` within the tile that starts at `begin`.
  template <class Move>
  static void forEachRun(const StridedArray& array, std::byte* base, int64_t begin, int64_t count, Move move) {
    Cursor cursor(array.layout, begin);
    for (int64_t done = 0; done < count;) {
      const int64_t run = std::min(cursor.leftInRow(), count - done);
      move(base + cursor.offset() * array.bytes, array.layout.strides.back(), done, run);
      cursor.advance(run);
      done += run;
    }
  }

  DataType type_;
  int64_t bytes_;
  int64_t count_;
  int64_t tile_ = kTile;
  int64_t tileWork_ = 0;
  int slots_ = 0;
  int tasks_ = 1;
  std::vector<Location> locations_;
  std::vector<bool> overwrites_;  ///< Whether each output takes the place of an input.
  std::vector<StridedArray> scalars_;
  std::vector<StridedArray> loadedOnce_;
  std::vector<StridedArray> loaded_;
  std::vector<StridedArray> stored_;
  std::vector<Instruction> instructions_;
};

}  // namespace

void arrangeProgram(Call& call) {
  const Shape& shape = call.outputs[0].shape();
  std::vector<Axes> orders;
  for (const Argument& input : call.inputs) {
    if (!isBroadcast(input, shape)) orders.push_back(axisOrder(input.layout));
  }
  if (orders.empty()) return;
  // A tie goes against row-major, since some kernel chose any other order.
  const Axes order = *std::ranges::max_element(orders, {}, [&](const Axes& candidate) {
    return std::pair(std::ranges::count(orders, candidate), !std::ranges::is_sorted(candidate));
  });

  for (Argument& output : call.outputs) output.makeDense(order);
  if (call.outputs[0].size() < kWorthTransposing) return;
  for (Argument& input : call.inputs) {
    if (!isBroadcast(input, shape) && axisOrder(input.layout).back() != order.back()) input.makeDense(order);
  }
}

Kernel prepareProgram(const Call& call) {
  Interpreter interpreter(call);
  return {interpreter.name(), interpreter.scratch(), std::move(interpreter)};
}

TiledKernel tiledProgram(const Call& call) {
  const auto interpreter = std::make_shared<const Interpreter>(call);
  return {
      .name = interpreter->name(),
      .scratchBytes = interpreter->bytesPerTask(),
      .run = [interpreter](const Buffers& buffers, Range tile,
                           float* values) { interpreter->run(buffers, buffers.scratch, tile.begin, tile.end, values); },
      .prefetch =
          [interpreter](const Buffers& buffers, Range tile, const float* values, simd::PrefetchQueue& ahead) {
            interpreter->forEachDirect(buffers, [&](const float* whole) {
              if (whole && whole + tile.begin != values) ahead.add(whole + tile.begin, tile.size());
            });
          }};
}

}  // namespace dl4cpp::nd::cpu
