// An op.toml, as buildcfg writes it into the runtime and into the index of each pack that has the
// op.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "ck/host/kind.hpp"
#include "packs/unit.hpp"
#include "records.hpp"

namespace ck::runtime {

inline constexpr int max_named_axes = 16, max_steps = 4, max_temporaries = 4, max_choices = 64;

// An operand or parameter that goes with some choices of a parameter, and with no others.
struct Condition {
  int parameter = -1;
  std::uint64_t choices = 0;  // a bit for each

  bool allows(int choice) const { return choices >> choice & 1; }
};

struct OperandRules {
  bool optional, broadcasts;
  bool per_row;             // it has the leading axes of the first input, and not its named ones
  int dtype;                // CK_ABSENT if it is that of `same_as`
  std::uint64_t or_dtypes;  // a bit for each further type that it may have
  int same_as;              // the first slot with its letter; the inputs count before the results
  int axes[CK_MAX_RANK];    // the named ones, as indices of Declaration::named_axes
  unsigned may_alias;       // a bit for each slot
  int number = -1;          // the parameter that may stand in for it
  Condition only_for;
};

struct ParameterRules {
  enum Type { f64, f32, integer, boolean, choice, integers, axis, axes };

  const char* name;
  Type type;
  bool selects;  // whether instances differ by it
  bool hidden;   // set by op.toml or by the kind, and not by callers
  bool required;
  double least, most;
  ck_parameter usual;  // its name is null if there is no default
  std::vector<std::string> choices;
  Condition only_for;

  int index_of(std::string_view word) const;  // or -1
};

struct Signature {
  int dtypes[CK_MAX_OPERANDS];  // by slot: the result, and then the inputs that select an instance
};

// A part of a composed op.
struct StepRules {
  std::string op;
  // By the part's slot: a slot of the whole, CK_MAX_OPERANDS plus a temporary's number, or -1.
  std::vector<int> sources;
};

// It lives until the process ends.
struct Declaration : host::Op {
  std::string abi, kind_name, kind_abi;
  std::uint64_t name_key, key;  // of the name, and of the name and the ABI
  std::string records;          // its own lines
  std::string refusal;          // why this runtime cannot call it; empty if it can
  const ck_pack* pack;          // that declares it; null for the runtime itself

  // The names that selections and indexes know it by, and their pattern, as in conv{dims}d_fwd.
  std::string forms, pattern;
  std::string layouts;
  OperandRules rules[CK_MAX_OPERANDS];
  ParameterRules parameters[max_parameters];
  std::vector<std::string> named_axes;
  std::vector<Signature> signatures;
  int signature_inputs;
  std::vector<StepRules> steps;

  Unit* kind_library;  // if the kind is not compiled into the runtime
  mutable std::atomic<const host::Kind*> kind;
  mutable std::atomic<unsigned> offered_layouts;

  int slot_named(std::string_view name) const;       // or -1
  int parameter_named(std::string_view name) const;  // or -1
  bool is_written(int slot) const { return slot == 0 || slot > inputs; }
};

// The `family`, `kind`, `op`, `operand`, `parameter` and `step` records of one file.
struct Declarations {
  std::vector<Declaration*> ops;
  std::vector<std::string> families, kinds;  // whole lines

  // Takes the current record, if it is one of those. `pack` is null for the runtime's own.
  void read(const RecordReader& record, const ck_pack* pack);

  const Declaration* of_form(std::string_view form) const;

  // The line with that name, or an empty one.
  static std::string_view named(const std::vector<std::string>& lines, std::string_view name);
};

}  // namespace ck::runtime
