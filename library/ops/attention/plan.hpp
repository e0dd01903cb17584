// Fits attention to a GPU instance, and launches it.
#pragma once

#include "arguments.hpp"
#include "ck/host/launches.hpp"

namespace ck::attention {

struct Facts {
  int threads, tile_m, tile_n, stages, query_stages, held, resident, head_dim;
  int speed;  // of the family, and what the tile gains over its others
  int dynamic_shared, tensor_copy;
  int element_bytes;

  explicit Facts(const host::Record& record)
      : threads(record.number("threads")),
        tile_m(record.number("tile_m")),
        tile_n(record.number("tile_n")),
        stages(record.number("stages")),
        query_stages(record.number("query_stages")),
        held(record.number("held")),
        resident(record.number("resident")),
        head_dim(record.number("head_dim")),
        speed(max(record.number("speed") * (100 + record.number("gain")) / 100, 1)),
        dynamic_shared(record.number("dynamic_shared")),
        tensor_copy(record.number("tensor_copy")),
        element_bytes(record.bits[0] / 8) {}

  size_t argument_bytes() const { return tensor_copy ? sizeof(TensorMapLaunch) : sizeof(Launch); }

  int launch_shared_bytes() const {
    if (tensor_copy) return resident_shared_bytes(tile_m, tile_n, head_dim, stages, query_stages);
    return dynamic_shared * shared_lines(tile_m, tile_n, stages, held) * head_dim * element_bytes;
  }
};

class Plan {
 public:
  // The heads of a group share their reads of k and v, unless an engine copies q by heads.
  Plan(const Arguments& arguments, const Facts& facts, const host::Gpu& gpu, bool may_split = true)
      : arguments_(arguments),
        facts_(facts),
        gpu_(gpu),
        group_(facts.tensor_copy ? 1 : arguments.group),
        rows_(group_ * arguments.queries),
        matrices_(arguments.outer * arguments.inner * (arguments.heads / group_)),
        keys_(arguments.causal ? min(arguments.keys, arguments.queries) : arguments.keys),
        tiles_(matrices_ * ceil_div(rows_, facts.tile_m)),
        steps_(max(ceil_div(keys_, facts.tile_n), 1)),
        part_steps_(may_split && !facts.tensor_copy ? ceil_div(steps_, useful_parts()) : steps_),
        parts_(ceil_div(steps_, part_steps_)) {}

  host::Fit fit() const {
    if (!host::launchable(double(tiles_) * parts_, facts_.threads)) return host::too_many_blocks;
    if (facts_.launch_shared_bytes() > gpu_.max_shared_bytes) {
      return host::rejected("the GPU has too little shared memory");
    }
    if (magnitude(arguments_.mask.column_stride) * arguments_.mask_bytes > host::index_limit) {
      return host::rejected("'s neighbouring keys lie 2 GB apart or more", "mask");
    }
    if (facts_.tensor_copy) {
      if (const host::Fit verdict = fit_to_engine(); verdict.rejection) return verdict;
    }
    // The time of the busiest compute unit. Waves without rows rest, down to what memory allows.
    const double rounds = ceil_div(tiles_ * parts_, gpu_.compute_units);
    const int rows = facts_.tensor_copy ? facts_.tile_m : max(min(rows_, facts_.tile_m), 32);
    const double walked = double(part_steps_) * facts_.tile_n;
    // Under a causal mask a tile has half the keys on average, and wastes some along the diagonal.
    const double keys = arguments_.causal && parts_ == 1 ? min(walked / 2 + rows, walked) : walked;
    // When one wave works, nothing hides its waits, and each step costs as much as 28 more keys.
    const double waits = (rows_ <= 16 ? 28.0 * part_steps_ : 0) + (parts_ > 1 ? 256 : 64);
    return {rounds * rows * (keys + waits) / facts_.speed};
  }

  // `entry` differs from the planned arguments in its addresses alone.
  void launch(const Arguments& entry, host::Launcher& launcher) const {
    TensorMapLaunch record;
    Launch& launch = record.launch;
    launch = {entry,
              TileOrder::of(matrices_, tiles_ / matrices_, section()),
              Divisor::of(group_),
              Divisor::of(entry.heads / group_),
              Divisor::of(entry.inner),
              Divisor::of(rows_),
              Divisor::of(parts_),
              part_steps_ * facts_.tile_n,
              {}};
    launch.arguments.keys = keys_;
    host::Grid grid{tiles_ * parts_, facts_.threads, facts_.launch_shared_bytes()};
    if (facts_.tensor_copy) {
      launcher.encode_tensor_map(map_of(entry.q, entry.key_size, rows_, facts_.tile_m), &record.q);
      launcher.encode_tensor_map(map_of(entry.k, entry.key_size, keys_, facts_.tile_n), &record.k);
      launcher.encode_tensor_map(map_of(entry.v, entry.value_size, keys_, facts_.tile_n),
                                 &record.v);
      grid.blocks = min(grid.blocks, gpu_.compute_units);
      launcher.launch(grid, record);
    } else if (parts_ > 1) {
      host::launch_in_parts(launcher, grid, launch, launch.partials,
                            matrices_ * rows_ * (facts_.head_dim / 2), parts_, sizeof(PartialPair));
    } else {
      launcher.launch(grid, launch);
    }
  }

 private:
  // Enough to fill the GPU, if each still reads several times what it writes, and they save more
  // than the second launch costs.
  index_t useful_parts() const {
    if (tiles_ >= gpu_.compute_units || steps_ < 4) return 1;
    const index_t least_steps = ceil_div(8 * min(rows_, facts_.tile_m), facts_.tile_n);
    return max(min(min(facts_.resident, 2) * gpu_.compute_units / tiles_, steps_ / least_steps), 1);
  }

  // Without a causal mask all tiles cost alike, and the matrices go one by one.
  index_t section() const {
    constexpr offset_t cached_bytes = 16 << 20;
    const offset_t bytes =
        offset_t(steps_) * facts_.tile_n * 2 * facts_.head_dim * facts_.element_bytes;
    const offset_t fitting = max<offset_t>(cached_bytes / bytes, 1) * (arguments_.group / group_);
    return arguments_.causal ? index_t(min<offset_t>(fitting, matrices_)) : 1;
  }

  host::Fit fit_to_engine() const {
    if (keys_ == 0) return host::rejected("there are no keys");
    if (!(arguments_.scale > 0)) return host::rejected("scale is not positive");
    if (arguments_.mask_bytes == 4) return host::rejected(" is fp32", "mask");
    if (arguments_.mask_bytes && !arguments_.mask.wide) {
      return host::rejected("'s rows are not contiguous, aligned pairs of keys", "mask");
    }
    const struct {
      const char* name;
      const Operand& operand;
      index_t rows, size;
    } all[] = {{"q", arguments_.q, rows_, arguments_.key_size},
               {"k", arguments_.k, keys_, arguments_.key_size},
               {"v", arguments_.v, keys_, arguments_.value_size},
               {"out", arguments_.out, rows_, arguments_.value_size}};
    for (const auto& [name, operand, rows, size] : all) {
      if (!operand.wide) {
        return host::rejected("'s rows are not contiguous, aligned and a multiple of 16 bytes long",
                              name);
      }
      if ((operand.row_stride | operand.head_stride | operand.inner_stride |
           operand.outer_stride) >>
          39) {
        return host::rejected(" has a stride that is negative, or 2^40 bytes or more", name);
      }
      if (rows > 1 && operand.row_stride < size)
        return host::rejected(" has rows that overlap", name);
    }
    return {};
  }

  // An axis that is broadcast, or of length one, has size one and any legal stride.
  host::TensorMapRequest map_of(const Operand& operand, index_t size, index_t rows,
                                int tile_rows) const {
    host::TensorMapRequest request{
        operand.data, 5, {uint64_t(size)}, {}, {64, uint32_t(tile_rows), 1, 1, 1}};
    const offset_t strides[] = {operand.row_stride, operand.head_stride, operand.inner_stride,
                                operand.outer_stride};
    const index_t sizes[] = {rows, arguments_.heads / index_t(operand.sharing.value),
                             arguments_.inner, arguments_.outer};
    for (int axis = 0; axis < 4; ++axis) {
      request.size[axis + 1] = strides[axis] ? sizes[axis] : 1;
      request.stride_bytes[axis] =
          strides[axis] ? strides[axis] * facts_.element_bytes : chunk_bytes;
    }
    return request;
  }

  const Arguments& arguments_;
  const Facts& facts_;
  const host::Gpu& gpu_;
  const index_t group_, rows_, matrices_;
  const index_t keys_;  // that any query sees
  const index_t tiles_, steps_, part_steps_, parts_;
};

}  // namespace ck::attention
