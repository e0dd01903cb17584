// What the runtime lends to a CPU kernel: threads, memory, and the inner loops that are the same
// for every instance. Those are compiled once for each instruction set and work on `Real`, which is
// double for fp64 and float for every other type. A unit brings the views and the epilogue.
#pragma once

#include "ck/core/arguments.hpp"
#include "ck/core/dtype_rows.hpp"
#include "ck/core/function_names.hpp"

namespace ck::cpu {

// In ascending order. avx2 includes FMA and F16C; avx512 is F, BW, DQ and VL; amx is for
// bf16 and int8.
enum class InstructionSet : int { baseline, avx2, avx512, amx };

// A two-dimensional strided view. Strides count elements.
template <class T>
struct Block {
  T* data;
  offset_t row_stride;
  offset_t column_stride;
};

struct Range {
  offset_t first;
  index_t count;
};

// How the elements of an operand are stored. `real` is Real itself.
#define CK_ROW(name) name,
enum class Storage : int { real, CK_NARROW_DTYPES(CK_ROW) count };
#undef CK_ROW

// x becomes (x - center) * scale.
struct Standardization {
  double center;
  double scale;
};

struct Tap {
  index_t x, weight;  // offsets
};

// to[row * to_stride + column] = the sum over the taps of x[tap.x + row * x_stride + column] times
// weights[tap.weight + column]. Rows of under 16 columns are touched for that many, in order.
template <class Real>
struct TapSums {
  const Real* x;
  offset_t x_stride;
  const Tap* taps;
  index_t tap_count;
  const Real* weights;
  bool uniform;  // all columns have the weights of the first
  Real* to;
  offset_t to_stride;
  index_t rows, columns;
  // With more than one, each column is the sum over the columns of its group. That takes as many
  // sets of weights: in set s, a column's is for the one that lies s further on, round its group.
  index_t group = 1, set_stride = 0;
  Block<const char> soon[2] = {};  // of the same shape, to be fetched into the cache meanwhile
};

// Pixel (y, x) of a plane is that at (y / down, x / 2) of phase 2 (y % down) + x % 2. Each row is
// touched for up to 32 elements more, in order.
template <class Real>
struct Weave {
  const Real* phases;
  index_t pitch, line;  // of a phase, and of its rows
  Real* to;
  index_t rows, columns, down;
  Block<const char> soon;  // of the plane's shape, to be fetched into the cache meanwhile
};

// Taps along one line of inputs: tap t of result r meets input r + t. Only `count` inputs from
// `begin` on are in memory, and the others are zero.
struct Slide {
  offset_t x, begin, count, weight, taps;
};

// to[row * to_stride + column] = the sum over the slides and their taps t of
// x[slide.x + (row + t) * x_stride + column] times weights[slide.weight + t * weight_stride +
// column].
template <class Real>
struct SlidingSums {
  static constexpr index_t least_columns = 8;

  const void* x;  // of one Storage, as `to` is
  offset_t x_stride;
  const Slide* slides;
  index_t slide_count;
  const Real* weights;
  offset_t weight_stride;
  void* to;
  offset_t to_stride;
  index_t rows, columns;
  const Real* bias;  // of each column, or null. Only with it, `relu` counts
  bool relu;
  offset_t x_ahead, to_ahead;  // of the next line, which is fetched into the cache meanwhile
};

// to[tap * to_stride + column] = the sum over a rectangle of pixels of x[taps[tap] + column] times
// y[column]. The strides of x and y lead from pixel to pixel. There are 16 columns or more.
template <class Real>
struct PixelSums {
  Block<const Real> x, y;
  index_t height, width;
  const offset_t* taps;
  index_t tap_count, columns;
  Real* to;
  index_t to_stride;
};

// Loops over contiguous values, unless they take a Block. `to` may be the very same span as an
// input.
template <class Real>
struct Routines {
  using Read = void (*)(const Block<const void>& from, const Block<Real>& to, index_t rows,
                        index_t columns);
  using Write = void (*)(const Block<const Real>& from, const Block<void>& to, index_t rows,
                         index_t columns);

  // By Storage. Routines<double> has only `real`, and no result is written as an 8-bit type.
  Read read[int(Storage::count)];
  Write write[int(Storage::count)];
  void (*clear)(const Block<Real>& to, index_t rows, index_t columns);

  // Adds the sum of each row to its total. One stride of x is one. Null for the 8-bit types.
  void (*add_up[int(Storage::count)])(const Block<const void>& x, double* totals, index_t rows,
                                      index_t columns);
  void (*sum_taps)(const TapSums<Real>& sums);
  int widest_group;  // that sum_taps takes, of the powers of two
  // Null for the types that are better converted first.
  void (*sum_slides[int(Storage::count)])(const SlidingSums<Real>& sums);
  void (*sum_pixels)(const PixelSums<Real>& sums);
  void (*weave)(const Weave<Real>& plane);

  // A function of one argument ignores y, which must still be readable.
  void (*apply)(Function function, const Real* x, const Real* y, Real* to, index_t count);
  // The sum (for mean too), maximum or minimum.
  double (*reduce)(Reduction reduction, const Real* x, index_t count);
  // Takes one more term into each of `count` running reductions.
  void (*accumulate)(Reduction reduction, const Real* x, double* totals, index_t count);
  // The sum of (x - center) squared.
  double (*square_deviation)(const Real* x, double center, index_t count);
  // Writes exp(x - shift), and returns the sum of those.
  double (*exponentiate)(const Real* x, Real shift, Real* to, index_t count);
  // Multiplies by gamma and adds beta afterwards; either may be null.
  void (*standardize)(const Real* x, Standardization by, const Real* gamma, const Real* beta,
                      Real* to, index_t count);
};

// to = a b + kept to, on operands as they lie, which should fit the caches. `a` has any strides.
// Either b and `to` have a column stride of one, or a and b are contiguous along the depth.
struct BlockProduct {
  Block<const float> a, b;
  Block<float> to;
  index_t rows, columns, depth;
  Block<const float> kept;  // null for zero; its column stride is zero or one
};

// to[row * to_stride + column] = the sum over k of x[row_offsets[row] + term_offsets[k]] times
// y[k * y_stride + column]. It touches whole steps of rows, and 16 columns at a time.
struct WindowSums {
  static constexpr index_t row_step = 30;

  const float* x;
  const index_t *row_offsets, *term_offsets;
  const float* y;
  offset_t y_stride;
  float* to;
  offset_t to_stride;
  index_t rows, columns, depth;
};

// A softmax down each column of a matrix whose rows come a block at a time.
struct RunningSoftmax {
  float *maxima, *sums;  // start as -infinity and zero
  float* kept;           // gets what the weights of earlier blocks must be multiplied by
};

struct BlockRoutines {
  // Copy elements of one byte, and of two, as they are.
  void (*move[2])(const Block<const void>& from, const Block<void>& to, index_t rows,
                  index_t columns);

  // Steps for a task that fuses several products.
  void (*multiply)(const BlockProduct& product);
  // x, one of whose strides is one, becomes exp(x - maximum).
  void (*soften)(const Block<float>& x, index_t rows, index_t columns, const RunningSoftmax& state);
  void (*sum_windows)(const WindowSums& sums);
};

// The shape of the register tile, as `tile_n` in library/tiles/cpu.toml gives it.
enum class Tile : int {
  dot = 0,   // dot products with vectors along k, for a result of a few columns
  wide = 2,  // as many rows of two vectors as the registers hold
  flat = 4,  // two rows of four vectors, for a result of a few rows
};

// As Product::Pack, but the elements keep their type.
using PackStored = void (*)(const void* kernel, index_t entry, Range rows, Range depth,
                            const Block<void>& to);

// How an operand of a product lies in memory. Its rows are m or n, and its columns are k.
struct Stored {
  // The data is null unless there is just one such matrix. The strides still say which axis is
  // close.
  Block<const void> block;
  Storage storage = Storage::real;
  PackStored pack = nullptr;  // for the types that have dot instructions

  CK_INLINE bool is_along_k() const { return block.column_stride == 1 || block.row_stride != 1; }
  CK_INLINE Stored unplaced() const { return {{nullptr, block.row_stride, block.column_stride}}; }
};

// Rows of a result that gets the sums as they are but for rounding, and for a row that is added.
struct PlainResult {
  void* data = nullptr;
  offset_t stride = 0;
  const void* bias = nullptr;  // of the result's type
};

// `entries` products c[m, n] = a[m, k] b[k, n], of matrices that need not exist in memory. The
// callbacks run on several threads at once.
template <class Real, class Sum>
struct Product {
  // Fills `to` with a part of a, or of b transposed: rows are m or n, and columns are k.
  using Pack = void (*)(const void* kernel, index_t entry, Range rows, Range depth,
                        const Block<Real>& to);
  // Receives each part of c once, when it is complete. Its column stride is one.
  using Finish = void (*)(const void* kernel, index_t entry, Range rows, Range columns,
                          const Block<const Sum>& sums);

  const void* kernel;
  Pack pack_a, pack_b;
  Finish finish;
  offset_t m, n, k;
  index_t entries;
  Tile tile;
  Stored a = {}, b = {};
  // Null unless each entry's b is a matrix in memory, with the strides above.
  const void* (*b_of)(const void* kernel, index_t entry) = nullptr;
  // A part of c that this gives data, of a's type, may be stored there instead of being finished.
  PlainResult (*place)(const void* kernel, index_t entry, Range rows, Range columns) = nullptr;
};

// One call's access to the runtime. When memory runs out, the remaining tasks and products are
// skipped, and the runtime reports it after the kernel has returned.
class Context {
 public:
  using Task = void (*)(const void* closure, offset_t index, void* scratch);

  // Runs tasks [0, count) in any order and waits for them. Each has `scratch_bytes` of its own,
  // aligned to 64. A task must not call the functions of this class.
  virtual void run_tasks(offset_t count, offset_t scratch_bytes, Task task,
                         const void* closure) = 0;
  // Memory that lives until the next workspace or product, aligned to 64; null if there is none.
  virtual void* workspace(offset_t bytes) = 0;

  // The order of every sum depends on the sizes alone, never on the number of threads.
  virtual void multiply(const Product<double, double>& product) = 0;
  virtual void multiply(const Product<float, float>& product) = 0;
  // For operands that hold int8 values. The sums are exact, and wrap as int32 does.
  virtual void multiply(const Product<float, int>& product) = 0;

  InstructionSet instruction_set;
  const Routines<float>* float_routines;
  const Routines<double>* double_routines;
  const BlockRoutines* block_routines;
  // For x and y whose words are two bf16. Null without an instruction for those.
  void (*sum_bf16_windows)(const WindowSums& sums);

 protected:
  ~Context() = default;
};

// The one symbol of an instance. `arguments` is the problem of its op's kind.
using EntryPoint = void (*)(const void* arguments, Context& context);

}  // namespace ck::cpu
