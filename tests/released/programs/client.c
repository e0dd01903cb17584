// Written for release 0.1.0, and compiled against its ck.h. Do not edit: it must keep working.
#include <ck/ck.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define OK(call) REQUIRE((call) == CK_OK)
#define GIVES(call, ...) REQUIRE(gives(&(call), (const float[4]){__VA_ARGS__}))

static void require(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s (%s)\n", line, text, ck_last_error()->message);
  exit(1);
}

static float out[4], a[] = {1, 2, 3, 4}, b[] = {5, 6, 7, 8}, d[] = {-20, 1, 2, 3};
static float mean[2], mean_square[2], two[] = {2};
static int8_t small_out[4], small_a[] = {1, 2, 3, 4}, small_b[] = {5, 6, 7, 8};

// Dense, with `rows` by `columns` as its last axes and any others of length one.
static ck_tensor tensor(void* data, ck_dtype dtype, int rank, int rows, int columns) {
  ck_tensor result = {.data = data, .dtype = dtype, .rank = rank};
  int64_t stride = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    result.shape[axis] = axis == rank - 1 ? columns : axis == rank - 2 ? rows : 1;
    result.strides[axis] = stride;
    stride *= result.shape[axis];
  }
  return result;
}

static ck_tensor square(float* data, int rank) { return tensor(data, CK_FP32, rank, 2, 2); }
static ck_tensor pair(float* data) { return tensor(data, CK_FP32, 1, 1, 2); }

static ck_call call_of(ck_op op, const char* variant, ck_tensor result, ck_tensor x, ck_tensor y) {
  ck_call call = {.size = sizeof call, .op = op, .operands = {result, x, y}, .groups = 1};
  strcpy(call.variant, variant);
  call.alpha = call.beta = 1;
  call.epsilon = 1e-9;
  for (int i = 0; i < 3; ++i) call.stride[i] = call.dilation[i] = 1;
  return call;
}

static int gives(const ck_call* call, const float expected[4]) {
  memset(out, 0, sizeof out);
  int right = ck_run(call) == CK_OK;
  for (int i = 0; i < 4; ++i) {
    const float value = call->operands[0].dtype == CK_INT8 ? small_out[i] : out[i];
    right &= fabsf(value - expected[i]) < 2e-3f;
  }
  return right;
}

static ck_call product(ck_op op, const char* variant, int rank) {
  return call_of(op, variant, square(out, rank), square(a, rank), square(b, rank));
}

static void products(void) {
  ck_call call = product(CK_OP_GEMM, "", 2);
  GIVES(call, 19, 22, 43, 50);
  call.size = offsetof(ck_call, operands) + 3 * sizeof(ck_tensor);
  GIVES(call, 19, 22, 43, 50);
  call = product(CK_OP_BATCHED_GEMM, "", 3);
  GIVES(call, 19, 22, 43, 50);

  call = product(CK_OP_GEMM_MULTI_D, "bias_relu", 2);
  call.operands[3] = square(d, 2);
  GIVES(call, 0, 23, 45, 53);
  strcpy(call.variant, "bilinear");
  call.alpha = 2;
  call.beta = -1;
  GIVES(call, 58, 43, 84, 97);
  call = product(CK_OP_BATCHED_GEMM_MULTI_D, "add_add", 3);
  call.operands[3] = call.operands[4] = square(d, 3);
  GIVES(call, -21, 24, 47, 56);

  call = product(CK_OP_GEMM_REDUCE, "", 2);
  call.operands[5] = pair(mean);
  call.operands[6] = pair(mean_square);
  GIVES(call, 19, 22, 43, 50);
  REQUIRE(mean[1] == 46.5f && mean_square[0] == 422.5f);
  call.op = CK_OP_GEMM_BIAS_ADD_REDUCE;
  call.operands[3] = pair(a);
  call.operands[4] = square(d, 2);
  GIVES(call, 0, 25, 46, 55);
  REQUIRE(mean[0] == 12.5f);

  call = product(CK_OP_GEMM_ADD_ADD_LAYERNORM, "", 2);
  call.operands[3] = call.operands[4] = square(d, 2);
  call.operands[5] = pair(b);
  GIVES(call, -5, 6, -5, 6);

  call = call_of(CK_OP_GEMM_QUANT, "", tensor(small_out, CK_INT8, 2, 2, 2),
                 tensor(small_a, CK_INT8, 2, 2, 2), tensor(small_b, CK_INT8, 2, 2, 2));
  call.alpha = 3;
  call.zero_point = -10;
  GIVES(call, 47, 56, 119, 127);
}

static void convolutions(void) {
  for (int rank = 3; rank <= 5; ++rank) {
    const int rows = rank == 3 ? 1 : 2, columns = 4 / rows;
    const ck_tensor result = tensor(out, CK_FP32, rank, rows, columns);
    const ck_tensor x = tensor(a, CK_FP32, rank, rows, columns);
    const ck_tensor w = tensor(two, CK_FP32, rank, 1, 1);
    ck_call call = call_of(CK_OP_CONV_FWD, "", result, x, w);
    GIVES(call, 2, 4, 6, 8);
    call = call_of(CK_OP_CONV_BWD_DATA, "", result, tensor(d, CK_FP32, rank, rows, columns), w);
    call.flags = CK_RELU;
    GIVES(call, 0, 2, 4, 6);
    call = call_of(CK_OP_CONV_BWD_WEIGHT, "", tensor(out, CK_FP32, rank, 1, 1), x, x);
    GIVES(call, 30);
  }
  const ck_call call =
      call_of(CK_OP_CONV_FWD_QUANT, "", tensor(small_out, CK_INT8, 4, 2, 2),
              tensor(small_a, CK_INT8, 4, 2, 2), tensor(small_b, CK_INT8, 4, 1, 1));
  GIVES(call, 5, 10, 15, 20);
}

static void rows(void) {
  const ck_tensor absent = {0};
  ck_call call = product(CK_OP_ELEMENTWISE, "multiply", 2);
  GIVES(call, 5, 12, 21, 32);
  call = call_of(CK_OP_REDUCE, "max", tensor(out, CK_FP32, 2, 2, 1), square(a, 2), absent);
  call.axes = 2;
  call.flags = CK_KEEP_DIMS;
  GIVES(call, 2, 4);
  call = call_of(CK_OP_SOFTMAX, "", square(out, 2), square(a, 2), absent);
  call.axis = -2;
  GIVES(call, 0.1192f, 0.1192f, 0.8808f, 0.8808f);
  call = call_of(CK_OP_LAYERNORM, "", square(out, 2), square(a, 2), pair(b));
  call.operands[3] = pair(a);
  GIVES(call, -4, 8, -4, 8);
  call = call_of(CK_OP_NORMALIZE, "", square(out, 2), square(a, 2), pair((float[]){1, 2}));
  call.operands[3] = pair((float[]){2, 8});
  GIVES(call, 0, 1, 0.5f, 1);
}

static void questions(const char* tuning_file) {
  ck_call call = product(CK_OP_GEMM, "", 2);
  ck_tensor result;
  OK(ck_infer_result(&call, &result));
  REQUIRE(result.rank == 2 && result.dtype == CK_FP32 && result.strides[0] == 2);
  const ck_instance* instance;
  call.instance = "gemm_fp32_mk_kn_simd_wide";
  OK(ck_choose(&call, &instance));
  REQUIRE(!strcmp(instance->inputs, "fp32,fp32") && !strcmp(instance->pack->target, "cpu"));
  GIVES(call, 19, 22, 43, 50);
  const char* record;
  OK(ck_describe(&call, &record));
  REQUIRE(strstr(record, "op=gemm ") != NULL);
  call.instance = NULL;
  OK(ck_set_tuning_file(tuning_file));
  GIVES(call, 19, 22, 43, 50);
  OK(ck_set_tuning_file(NULL));
  REQUIRE(ck_set_tuning_file("no such file") == CK_BAD_FILE);

  call.operands[2].shape[0] = 1;
  REQUIRE(ck_run(&call) == CK_INVALID_ARGUMENT && ck_last_error()->status == CK_INVALID_ARGUMENT);
  call.operands[2] = tensor(b, CK_INT8, 2, 2, 2);
  REQUIRE(ck_run(&call) == CK_INVALID_DTYPE || ck_last_error()->status == CK_NOT_BUILT);
  call.operands[2] = square(b, 2);
  call.operands[0].flags = CK_READ_ONLY;
  REQUIRE(ck_run(&call) == CK_INVALID_ARGUMENT && ck_last_error()->operand == 0);
}

static void installation(void) {
  REQUIRE(ck_interface_version() == CK_INTERFACE_VERSION);
  REQUIRE(*ck_version() && *ck_commit() && *ck_abi_hash());
  REQUIRE(ck_check_config("another build's") == CK_VERSION_MISMATCH);
  const ck_pack* const* packs;
  const ck_instance* const* instances;
  size_t count;
  OK(ck_packs(&packs, &count));
  REQUIRE(count > 0 && !packs[count] && !packs[0]->refusal);
  OK(ck_add_packs(packs[0]->folder));
  OK(ck_device_packs(CK_DEVICE(CK_CPU, 0), &packs, &count));
  OK(ck_pack_instances(packs[0], &instances, &count));
  REQUIRE(count > 0 && strstr(instances[0]->record, instances[0]->id) != NULL);
}

static void devices(void) {
  int32_t count;
  const ck_device_info* info;
  OK(ck_device_count(CK_CPU, &count));
  OK(ck_get_device(0, &info));
  REQUIRE(count == 1 && !strcmp(info->label, "cpu") && info->compute_units > 0);
  void *memory, *stream;
  ck_device owner = -1;
  OK(ck_allocate(0, sizeof a, &memory));
  OK(ck_stream_create(0, &stream));
  OK(ck_copy(0, memory, a, sizeof a, stream));
  OK(ck_stream_wait(0, stream, NULL));
  OK(ck_synchronize(0, stream));
  OK(ck_pointer_device(CK_CPU, memory, &owner));
  REQUIRE(owner == 0 && !memcmp(memory, a, sizeof a));
  OK(ck_stream_destroy(0, stream));
  OK(ck_free(0, memory));
}

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  installation();
  devices();
  products();
  convolutions();
  rows();
  questions(argv[1]);
  puts("ok");
}
