// The C interface of ck-kernels: one record describes a call, and ck_request_run validates,
// dispatches and launches it. docs/cpp.md is the manual.
//
// Every function may be called from any thread. One that fails returns a status other than CK_OK
// and leaves the details in ck_last_error(). Structs and strings that the library hands out stay
// valid until the process ends, unless a comment says otherwise. Within one CK_INTERFACE_VERSION,
// structs grow only at their end and enumerators keep their values.
#ifndef CK_CK_H_
#define CK_CK_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CK_API __attribute__((visibility("default")))

#define CK_INTERFACE_VERSION 1
#define CK_MAX_RANK 8
#define CK_MAX_OPERANDS 8

// ---- Errors ----

typedef enum ck_status {
  CK_OK = 0,
  CK_INVALID_ARGUMENT = 1,  // a shape, stride, overlap, device or parameter breaks a rule
  CK_INVALID_DTYPE = 2,     // the data types of the operands do not go together
  CK_UNALIGNED = 3,         // an operand is not aligned to its element: copy it and call again
  CK_NOT_BUILT = 4,         // the device's packs hold no instance of this kind
  CK_NO_PACK = 5,           // no usable pack runs on the device
  CK_UNSUPPORTED = 6,       // the pinned instance, or every built one, rejects this problem
  CK_NO_DEVICE = 7,         // no driver, or no such device
  CK_BAD_PACK = 8,          // an index or unit is missing, damaged, or of another version
  CK_DRIVER_ERROR = 9,
  CK_OUT_OF_MEMORY = 10,
  CK_BAD_FILE = 11,  // a trace or tuning file cannot be used
  CK_VERSION_MISMATCH = 12,
  CK_INTERNAL_ERROR = 13,
} ck_status;

// No string is null. Those after `message` are empty except for CK_NOT_BUILT and CK_NO_PACK, where
// they say what was looked for, in the words of a pack's index.
typedef struct ck_error {
  int32_t status;
  int32_t operand;  // the place, in the call's record, of the one at fault; or -1
  const char* message;
  const char* op;            // "conv2d_fwd"; for a composed op, the part that is missing
  const char* inputs;        // "fp16,fp16"
  const char* output;        // "fp16"
  const char* layouts;       // "mk_kn", or several that would each do: "mk_kn,mk_nk"
  const char* epilogue;      // "none"; empty for ops that have no epilogue
  const char* instance;      // the pinned id, if there is one
  const char* architecture;  // of the device: "gfx90a:sramecc+:xnack-", "sm_90", "cpu"
  const char* target;        // of the device's best pack
  const char* pack_folder;   // of that pack
  const char* axes;          // all that the call selects: "epilogue=bias mask=causal"
} ck_error;

// The calling thread's last failure, valid until its next one.
CK_API const ck_error* ck_last_error(void);

// ---- Versions ----

CK_API int32_t ck_interface_version(void);
CK_API const char* ck_version(void);
CK_API const char* ck_commit(void);
CK_API const char* ck_abi_hash(void);

// All that the caller's ck/config.h says is built, as "op/dtype/target,...".
#define CK_CONFIG_NEED(op, dtype, target) op "/" dtype "/" target ","
#define CK_CONFIG_NEEDS (__extension__ "" CK_CONFIG_ROWS(CK_CONFIG_NEED))

// Pass CK_CONFIG_NEEDS to ask for an install that has at least that, or CK_CONFIG_DIGEST to ask for
// that very selection. Otherwise the status is CK_VERSION_MISMATCH.
CK_API ck_status ck_check_config(const char* needs);

// ---- Devices ----

typedef enum ck_platform { CK_CPU = 0, CK_HIP = 1, CK_CUDA = 2 } ck_platform;

// A platform and the driver's ordinal. Zero is the CPU.
typedef int32_t ck_device;
#define CK_DEVICE(platform, ordinal) (65536 * (platform) + (ordinal))

typedef struct ck_device_info {
  ck_device device;
  int32_t compute_units;     // threads, for the CPU
  const char* label;         // "cpu", "hip:0", "cuda:1"
  const char* name;          // "AMD Instinct MI300X"
  const char* architecture;  // "gfx942:sramecc+:xnack-", "sm_90", "cpu"
  uint64_t memory_bytes;     // zero for the CPU
} ck_device_info;

// Folders, parted by colons, in which to look for HIP after those of CK_HIP_PATH. Once HIP is open,
// this changes nothing.
CK_API ck_status ck_set_hip_path(const char* folders);

// From now on CPU kernels run on the threads of the program's OpenMP runtime, and on no more than
// it would use. Pass its GOMP_parallel, which GNU's, LLVM's and Intel's all have, and its
// omp_get_max_threads; or two nulls, for the library's own threads again.
typedef void (*ck_openmp_parallel)(void (*body)(void*), void* data, unsigned threads,
                                   unsigned flags);
CK_API ck_status ck_use_openmp(ck_openmp_parallel parallel, int (*max_threads)(void));

// Opens the platform's driver. Without a driver or a device, `count` is zero and the status is
// CK_NO_DEVICE, with the reason.
CK_API ck_status ck_device_count(int32_t platform, int32_t* count);
CK_API ck_status ck_get_device(ck_device device, const ck_device_info** info);

// The device of `platform` that owns `pointer`; the CPU if the driver does not know it.
CK_API ck_status ck_pointer_device(int32_t platform, const void* pointer, ck_device* device);

// Memory aligned to 256 bytes. Freeing waits for the device.
CK_API ck_status ck_allocate(ck_device device, size_t bytes, void** pointer);
CK_API ck_status ck_free(ck_device device, void* pointer);

// Copies between the host and `device`, or within it, after the work that is on `stream`. Returns
// when the copy is done.
CK_API ck_status ck_copy(ck_device device, void* to, const void* from, size_t bytes, void* stream);

// A stream is a hipStream_t or a cudaStream_t; null is the default stream. The CPU has only that
// one, and its calls return when they are done.
CK_API ck_status ck_stream_create(ck_device device, void** stream);
CK_API ck_status ck_stream_destroy(ck_device device, void* stream);
CK_API ck_status ck_synchronize(ck_device device, void* stream);

// Later work on `stream` waits for the work that is on `other` now. The host does not wait.
CK_API ck_status ck_stream_wait(ck_device device, void* stream, void* other);

// ---- Packs and instances ----

typedef struct ck_pack {
  const char* target;    // "gfx11-generic"
  const char* platform;  // "amd", "nvidia" or "cpu"
  const char* runs_on;   // chips, separated by commas
  const char* fp8;       // "ocp", "fnuz" or "none"
  const char* version;
  const char* folder;
  const char* refusal;  // why this runtime cannot use the pack; null if it can
} ck_pack;

// No string is null; one that does not apply is empty.
typedef struct ck_instance {
  const ck_pack* pack;
  const char* id;
  const char* op;
  const char* inputs;  // "fp16,fp16"
  const char* output;
  const char* layout;
  const char* family;
  const char* tile;
  const char* epilogue;
  const char* symbol;
  const char* unit;
  const char* record;           // its whole line in the index, with every parameter
  uint64_t gpu_argument_bytes;  // the size of the struct that a launch passes; zero on the CPU
} ck_instance;

// Packs are found in the folders of CK_PACK_PATH, where they were installed with the library, and
// through this. A folder is a pack, or holds packs. Adding one again changes nothing.
CK_API ck_status ck_add_packs(const char* folder);

// Every pack that was found, refused ones too. The array ends with a null pointer.
CK_API ck_status ck_packs(const ck_pack* const** packs, size_t* count);

// The packs that run on a device, best first; a call chooses among the instances of all.
// With none, the status is CK_NO_PACK and the message gives the reason for each installed pack.
CK_API ck_status ck_device_packs(ck_device device, const ck_pack* const** packs, size_t* count);

CK_API ck_status ck_pack_instances(const ck_pack* pack, const ck_instance* const** instances,
                                   size_t* count);

// Those of an op ("conv2d_fwd"; empty for all) in the packs that run on a device, best pack first.
// A composed op has those of its first part. The array is valid until the thread's next
// ck_instances.
CK_API ck_status ck_instances(const char* op, ck_device device,
                              const ck_instance* const** instances, size_t* count);

// ---- Calls ----

// fp8 is e4m3 and bf8 e5m2, in the OCP encoding. gfx942 has the FNUZ one.
typedef enum ck_dtype {
  CK_ABSENT = 0,  // marks an empty slot
  // derived: dtypes, from library/dtypes.toml
  CK_FP64 = 1,
  CK_FP32 = 2,
  CK_FP16 = 3,
  CK_BF16 = 4,
  CK_FP8 = 5,
  CK_BF8 = 6,
  CK_INT8 = 7,
  CK_INT32 = 8,
  CK_FP8_FNUZ = 9,
  CK_BF8_FNUZ = 10,
  CK_BOOL = 11,
  CK_INT64 = 12,
  // end derived
} ck_dtype;

enum { CK_READ_ONLY = 1 };  // ck_tensor.flags

// 152 bytes. Strides count elements, and may be negative. The elements of an input may overlap.
typedef struct ck_tensor {
  void* data;  // the element whose indices are all zero
  int32_t dtype;
  ck_device device;
  uint32_t flags;
  int32_t rank;
  int64_t shape[CK_MAX_RANK];
  int64_t strides[CK_MAX_RANK];
} ck_tensor;

typedef struct ck_operand {
  const char* name;  // as in op.toml; null for an entry that is not used
  ck_tensor tensor;
} ck_operand;

// A choice is a word. Every other type is `count` numbers: one, or a list. True is 1.
typedef struct ck_parameter {
  const char* name;
  const char* word;
  int32_t count;
  double numbers[CK_MAX_RANK];
} ck_parameter;

// A call of any op, the library's or a pack's. What is not named is absent, or has its default.
typedef struct ck_request {
  // How many bytes of this record the caller gives; the rest counts as zero. So the record may end
  // after its last operand, and a program runs on a library whose record has grown.
  uint32_t size;
  uint32_t parameter_count;
  const char* op;
  const ck_parameter* parameters;
  const char* instance;  // the id to pin; null lets dispatch choose
  void* stream;
  ck_operand operands[CK_MAX_OPERANDS];
} ck_request;

// Runs the call on the device of its operands, in the order of `stream`.
CK_API ck_status ck_request_run(const ck_request* request);

// Validates the inputs, and describes a dense result for them, with a null `data`. A null `operand`
// is the first result. Of that one it reads only the dtype (CK_ABSENT: the usual one) and, where
// the inputs do not settle it, the shape. The result is row-major, except that convolutions, and
// ops whose shapes name no axis, keep the order of the axes of their input.
CK_API ck_status ck_request_result(const ck_request* request, const char* operand,
                                   ck_tensor* result);

// The instance that the call would launch (first, for a composed op). With a pinned instance it
// answers whether that one supports the call, and why not. It loads no kernel and touches no
// memory: of the pointers only the alignment counts, so they may be null.
CK_API ck_status ck_request_choose(const ck_request* request, const ck_instance** instance);

// As ck_request_choose, but gives the line that a trace or a tuning file holds for that choice. The
// text is valid until the thread's next call that gives a text.
CK_API ck_status ck_request_describe(const ck_request* request, const char** record);

// The same for the amounts of work that dispatch weighs, as "work start=1 round=2 ...". They are
// all zero for an op whose costs are not fitted.
CK_API ck_status ck_request_work(const ck_request* request, const char** record);

// The op.toml of every op that can be named, as the records that docs/extending.md describes. The
// text is valid as long as that of ck_request_describe.
CK_API ck_status ck_declarations(const char** records);

// Dispatch obeys this tuning file from now on, in place of CK_TUNING_FILE. Null: none.
CK_API ck_status ck_set_tuning_file(const char* path);

// ---- Calls by number ----

// These ops can also be called through ck_call. Each op's operands, from slot 0. `[x]` may be
// absent, and `-` must be. d0, d1, bias, scale, gamma and beta broadcast to the result as in NumPy,
// except that in a convolution one axis means the channels. d0, d1 and bias have the result's type
// (in quantised ops bias is int32 and scale fp32). Statistics are fp32, one for each row. A
// convolution has 1 to 3 dimensions, by its rank.
typedef enum ck_op {
  CK_OP_GEMM = 1,                    // out, a, b
  CK_OP_BATCHED_GEMM = 2,            // out, a, b: rank 2 and up, leading axes broadcast
  CK_OP_GEMM_MULTI_D = 3,            // out, a, b, d0, [d1]: variant, alpha, beta
  CK_OP_BATCHED_GEMM_MULTI_D = 4,    // the same
  CK_OP_GEMM_REDUCE = 5,             // out, a, b, -, -, mean, mean_square (both written)
  CK_OP_GEMM_BIAS_ADD_REDUCE = 6,    // out, a, b, bias, d, mean, mean_square (both written)
  CK_OP_GEMM_QUANT = 7,              // out, a, b, [bias], [scale]: alpha, zero_point, CK_RELU
  CK_OP_GEMM_ADD_ADD_LAYERNORM = 8,  // out, a, b, d0, d1, [gamma], [beta]: epsilon
  CK_OP_CONV_FWD = 9,                // out, x, w, [bias]: the window, CK_RELU
  CK_OP_CONV_BWD_DATA = 10,          // out (shaped as x), dy, w, [bias]: the window, CK_RELU
  CK_OP_CONV_BWD_WEIGHT = 11,        // out (shaped as w), x, dy: the window
  CK_OP_CONV_FWD_QUANT = 12,         // out, x, w, [bias], [scale]: the window, and as GEMM_QUANT
  CK_OP_ELEMENTWISE = 13,  // out, x, [y]: variant; with CK_Y_IS_ALPHA, alpha in place of y
  CK_OP_REDUCE = 14,       // out, x: variant, axes, CK_KEEP_DIMS
  CK_OP_SOFTMAX = 15,      // out, x: axis
  CK_OP_NORMALIZE = 16,    // out, x, mean, mean_square, [gamma], [beta]: epsilon
  CK_OP_LAYERNORM = 17,    // out, x, [gamma], [beta]: epsilon. Both use the last axis
} ck_op;

enum { CK_RELU = 1, CK_KEEP_DIMS = 2, CK_Y_IS_ALPHA = 4 };  // ck_call.flags

// 184 bytes and then the operands, without padding. A field that the op does not name is ignored.
typedef struct ck_call {
  uint32_t size;  // as in ck_request
  int32_t op;
  uint32_t flags;
  int32_t zero_point;
  void* stream;
  const char* instance;  // the id to pin; null lets dispatch choose

  // A name, padded with zeros. multi_d: bias, bias_relu, add_add, add_add_fastgelu, bilinear.
  // elementwise: add, subtract, multiply, divide, maximum, minimum, copy, negative, abs, relu,
  // gelu, sigmoid, tanh, exp, sqrt. reduce: sum, mean, max, min.
  char variant[40];
  double alpha;  // bilinear: alpha a b + beta d0. Quantised: the scale, if that operand is absent
  double beta;
  double epsilon;
  int32_t axis;   // negative counts from the end
  uint32_t axes;  // bit i is axis i

  // The window. A convolution of n dimensions reads the first n of each.
  int64_t groups;
  int64_t stride[3];
  int64_t padding[3];
  int64_t dilation[3];

  ck_tensor operands[CK_MAX_OPERANDS];
} ck_call;

// As ck_request_run, _result, _choose and _describe.
CK_API ck_status ck_run(const ck_call* call);
CK_API ck_status ck_infer_result(const ck_call* call, ck_tensor* result);
CK_API ck_status ck_choose(const ck_call* call, const ck_instance** instance);
CK_API ck_status ck_describe(const ck_call* call, const char** record);

#ifdef __cplusplus
}
#endif

#endif  // CK_CK_H_
