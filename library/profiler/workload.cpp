#include "workload.hpp"

#include "records.hpp"

namespace ck::profiler {
namespace {

// In the order of ck_op. Convolutions have their dimensions after "conv".
constexpr std::string_view op_names[] = {"gemm",
                                         "batched_gemm",
                                         "gemm_multi_d",
                                         "batched_gemm_multi_d",
                                         "gemm_reduce",
                                         "gemm_bias_add_reduce",
                                         "gemm_quant",
                                         "gemm_add_add_layernorm",
                                         "conv_fwd",
                                         "conv_bwd_data",
                                         "conv_bwd_weight",
                                         "conv_fwd_quant",
                                         "elementwise",
                                         "reduce",
                                         "softmax",
                                         "normalize",
                                         "layernorm"};

int op_code(std::string name) {
  if (name.starts_with("conv")) name.erase(4, 2);
  for (const std::string_view& known : op_names) {
    if (known == name) return static_cast<int>(&known - op_names) + 1;
  }
  fail(CK_INVALID_ARGUMENT, "the profiler has no reference for %s", name.c_str());
}

int dtype_code(std::string_view name, const ck_pack& pack) {
  for (const runtime::DtypeFacts& dtype : runtime::dtypes) {
    if (runtime::dtypes[dtype.indexed].name == name &&
        (dtype.fp8_encoding.empty() || dtype.fp8_encoding == pack.fp8)) {
      return static_cast<int>(&dtype - runtime::dtypes);
    }
  }
  return CK_ABSENT;
}

void add_distinct(std::string& list, const std::string& item) {
  if ((", " + list + ", ").find(", " + item + ", ") != list.npos) return;
  list += (list.empty() ? "" : ", ") + item;
}

// A list of data types in the catalog's words. NumPy's and PyTorch's names are taken too.
std::string dtype_names(std::string typed) {
  constexpr std::string_view spellings[] = {"fp64,f64,float64,double",
                                            "fp32,f32,float32,float",
                                            "fp16,f16,float16,half",
                                            "bf16,bfloat16",
                                            "fp8,f8,e4m3,float8_e4m3fn",
                                            "bf8,e5m2,float8_e5m2",
                                            "int8,i8",
                                            "int32,i32"};
  for (char& letter : typed) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  std::string names;
  for (std::string_view rest = typed; !rest.empty();) {
    std::string_view name = runtime::take_until(rest, ",");
    for (std::string_view known : spellings) {
      if (runtime::list_contains(known, name)) name = runtime::take_until(known, ",");
    }
    names.append(names.empty() ? "" : ",") += name;
  }
  return names;
}

// A built instance with the data types that were asked for, and the one that --instance names if
// that has them. It supplies the defaults.
const ck_instance& find_model(const std::string& op, const Settings& settings, ck_device device) {
  const std::string inputs = dtype_names(settings.text("dtype"));
  const std::string output = dtype_names(settings.text("out-dtype"));
  const std::string pinned = settings.text("instance");
  const std::string doubled = inputs + "," + inputs;
  std::string signatures;
  const ck_instance* model = nullptr;
  for (const ck_instance* instance : built_instances(op, device)) {
    if ((inputs.empty() || inputs == instance->inputs || doubled == instance->inputs) &&
        (output.empty() || output == instance->output)) {
      const std::string_view layout = instance->layout;
      const bool usual = layout == "mk_kn" || layout == "channels_last";
      if (pinned.empty() ? usual : pinned == instance->id) return *instance;
      if (!model) model = instance;
    }
    add_distinct(signatures, format("%s to %s", instance->inputs, instance->output));
  }
  if (model) return *model;
  if (signatures.empty()) {
    fail(CK_NOT_BUILT, "\"%s\" is not among the ops that are built for this device: %s", op.c_str(),
         built_ops(device).c_str());
  }
  fail(CK_NOT_BUILT, "%s is not built for those data types, only for: %s", op.c_str(),
       signatures.c_str());
}

std::string choose_layout(const Settings& settings, const ck_instance& model,
                          const std::string& choices) {
  const std::string layout = settings.text("layout", model.layout);
  if (runtime::list_contains(choices, layout)) return layout;
  fail(CK_INVALID_ARGUMENT, "unknown layout \"%s\"; choose from %s", layout.c_str(),
       choices.c_str());
}

}  // namespace

std::vector<const ck_instance*> built_instances(std::string_view op, ck_device device) {
  if (op == "gemm_add_add_layernorm") {
    if (built_instances("normalize", device).empty()) return {};
    op = "gemm_bias_add_reduce";
  }
  const ck_pack* const* pack = nullptr;
  std::size_t count = 0;
  check(ck_device_packs(device, &pack, &count));
  std::vector<const ck_instance*> found;
  for (; *pack; ++pack) {
    const ck_instance* const* instance = nullptr;
    for (check(ck_pack_instances(*pack, &instance, &count)); *instance; ++instance) {
      if (op.empty() || op == (*instance)->op) found.push_back(*instance);
    }
  }
  return found;
}

std::string built_ops(ck_device device) {
  std::string ops;
  for (const ck_instance* instance : built_instances("", device)) add_distinct(ops, instance->op);
  const char* composed = "gemm_add_add_layernorm";
  if (!built_instances(composed, device).empty()) add_distinct(ops, composed);
  return ops;
}

Workload::Workload(const Settings& settings, ck_device device)
    : op(settings.text("command")), device_(device) {
  const ck_instance& model = find_model(op, settings, device);
  std::string_view inputs = model.inputs;
  first_ = dtype_code(runtime::take_until(inputs, ","), *model.pack);
  second_ = dtype_code(inputs, *model.pack);
  output_ = dtype_code(model.output, *model.pack);
  call.size = sizeof call;
  call.op = op_code(op);
  call.epsilon = 1e-5;
  call.operands[0].dtype = output_;
  if (is_product()) {
    describe_product(settings, model);
  } else if (is_convolution()) {
    describe_convolution(settings, model);
  } else {
    describe_rows(settings);
  }
  ck_tensor result;
  check(ck_infer_result(&call, &result));
  call.operands[0] = result;
  check(ck_choose(&call, &usual));
}

void Workload::describe(int slot, int dtype, int rank, const int64_t* shape, bool second_fastest) {
  ck_tensor& view = call.operands[slot] = {nullptr, dtype, device_, 0, rank, {}, {}};
  int64_t stride = 1;
  const auto place = [&](int axis) {
    view.shape[axis] = shape[axis];
    view.strides[axis] = stride;
    if (__builtin_mul_overflow(stride, shape[axis], &stride) || stride >> 48) {
      fail(CK_INVALID_ARGUMENT, "an operand of this problem would have more than 2^48 elements");
    }
  };
  if (second_fastest) place(1);
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (axis != 1 || !second_fastest) place(axis);
  }
}

void Workload::describe(int slot, int dtype, std::initializer_list<int64_t> shape) {
  describe(slot, dtype, static_cast<int>(shape.size()), shape.begin());
}

void Workload::set_variant(const std::string& name) {
  name.copy(call.variant, sizeof call.variant - 1);
}

void Workload::describe_quantisation(int64_t channels) {
  describe(3, CK_INT32, {channels});
  describe(4, CK_FP32, {channels});
  call.zero_point = 3;
}

void Workload::describe_product(const Settings& settings, const ck_instance& model) {
  const bool batched = op.starts_with("batched");
  const int64_t batch = batched ? settings.number("batch", 8) : 1;
  const int64_t m = settings.number("m", 1024), n = settings.number("n", 1024);
  const int64_t k = terms = settings.number("k", 1024);
  const std::string layout = choose_layout(settings, model, "mk_kn,mk_nk,km_kn,km_nk");
  const auto matrix = [&](int slot, int dtype, int64_t rows, int64_t columns, bool transposed) {
    const int64_t shape[] = {batch, rows, columns};
    describe(slot, dtype, 3, shape, transposed);
    if (batched) return;
    ck_tensor& view = call.operands[slot];
    view = {nullptr, dtype, device_, 0, 2, {rows, columns}, {view.strides[1], view.strides[2]}};
  };
  matrix(1, first_, m, k, layout.starts_with("km"));
  matrix(2, second_, k, n, layout.ends_with("nk"));
  operations = 2.0 * batch * m * n * k;

  const bool multi_d = op.ends_with("multi_d");
  const std::string epilogue = multi_d ? settings.text("variant", model.epilogue) : model.epilogue;
  set_variant(epilogue);
  call.alpha = 0.5;
  call.beta = 2;
  if (is_quantised()) return describe_quantisation(n);
  if (epilogue != "none") describe(3, output_, {n});
  // The runtime knows which epilogues read d1, and names the slot that it misses.
  ck_tensor result;
  if (ck_infer_result(&call, &result) != CK_OK && ck_last_error()->operand == 4) {
    matrix(4, output_, m, n, false);
  }
  for (const int slot : {5, 6}) {
    if (is_written(slot)) describe(slot, CK_FP32, {m});
    if (call.op == CK_OP_GEMM_ADD_ADD_LAYERNORM) describe(slot, output_, {n});
  }
}

void Workload::describe_convolution(const Settings& settings, const ck_instance& model) {
  const int dimensions = op[4] - '0', rank = dimensions + 2;
  const bool last =
      choose_layout(settings, model, "channels_last,channels_first") == "channels_last";
  call.groups = settings.number("groups", 1);
  int64_t x[5] = {settings.number("batch", 8), settings.number("channels", 64)};
  int64_t w[5] = {settings.number("filters", 64), x[1] / call.groups};
  if (x[1] % call.groups) fail(CK_INVALID_ARGUMENT, "--groups must divide --channels");
  settings.numbers("input", 28, 1, dimensions, x + 2);
  settings.numbers("filter", 3, 1, dimensions, w + 2);
  settings.numbers("stride", 1, 1, dimensions, call.stride);
  settings.numbers("padding", 0, 0, dimensions, call.padding);
  settings.numbers("dilation", 1, 1, dimensions, call.dilation);
  describe(1, first_, rank, x, last);
  describe(2, second_, rank, w, last);

  ck_call forward = call;
  forward.op = CK_OP_CONV_FWD;
  forward.operands[0].dtype = CK_ABSENT;
  ck_tensor y;
  check(ck_infer_result(&forward, &y));
  int64_t positions = x[0], taps = 1;
  for (int axis = 2; axis < rank; ++axis) positions *= y.shape[axis], taps *= w[axis];
  operations = 2.0 * positions * taps * w[0] * w[1];
  terms = taps * w[1];
  if (call.op == CK_OP_CONV_BWD_DATA) {
    describe(0, output_, rank, x);
    describe(1, first_, rank, y.shape, last);
    terms = taps * w[0] / call.groups;
  } else if (call.op == CK_OP_CONV_BWD_WEIGHT) {
    describe(0, output_, rank, w);
    describe(2, second_, rank, y.shape, last);
    terms = positions;
  } else if (is_quantised()) {
    describe_quantisation(w[0]);
  }
}

void Workload::describe_rows(const Settings& settings) {
  const int64_t rows = settings.number("rows", 1024), length = settings.number("length", 1024);
  describe(1, first_, {rows, length});
  call.axis = -1;
  call.axes = 0b10;
  if (call.op == CK_OP_ELEMENTWISE) {
    set_variant(settings.text("variant", "add"));
    if (runtime::list_contains("add,subtract,multiply,divide,maximum,minimum", call.variant)) {
      describe(2, first_, {settings.has("broadcast") ? 1 : rows, length});
      if (call.operands[2].shape[0] == 1) call.operands[2].strides[0] = 0;
    }
  } else if (call.op == CK_OP_REDUCE) {
    set_variant(settings.text("variant", "sum"));
    terms = length;
  } else if (call.op != CK_OP_SOFTMAX) {
    int slot = 2;
    while (call.op == CK_OP_NORMALIZE && slot < 4) describe(slot++, CK_FP32, {rows});
    describe(slot, first_, {length});
    describe(slot + 1, first_, {length});
  }
}

bool Workload::is_written(int slot) const {
  const bool statistics = call.op == CK_OP_GEMM_REDUCE || call.op == CK_OP_GEMM_BIAS_ADD_REDUCE;
  return slot == 0 || (statistics && (slot == 5 || slot == 6));
}

void Workload::create_operands(std::uint64_t seed) {
  Random random(seed);
  const std::string_view variant = call.variant;
  for (int slot = 0; slot < CK_MAX_OPERANDS; ++slot) {
    const int dtype = call.operands[slot].dtype;
    if (dtype == CK_ABSENT) continue;
    Array& array = arrays[slot];
    array.allocate(call.operands[slot]);
    if (is_written(slot)) continue;
    if (dtype == CK_INT8 || dtype == CK_INT32) {
      array.fill(random, -8, 8);
    } else if (is_quantised()) {
      // Scales that spread the results over the range of int8.
      const double scale = 2 / __builtin_sqrt(static_cast<double>(terms));
      array.fill(random, scale, 2 * scale);
    } else if (variant == "sqrt" || variant == "divide" ||
               (call.op == CK_OP_NORMALIZE && slot == 3)) {
      array.fill(random, 1.25, 2);
    } else {
      array.fill(random, -1, 1);
    }
  }
}

double Workload::bytes() const {
  double total = 0;
  for (const Array& array : arrays) total += array.bytes();
  return total;
}

}  // namespace ck::profiler
