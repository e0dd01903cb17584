// The C++ interface of ck-kernels: header-only, C++17, over ck.h. docs/cpp.md is the manual.
#pragma once

#include "ck/api/call.hpp"
#include "ck/api/declared_ops.hpp"
#include "ck/api/device.hpp"
#include "ck/api/error.hpp"
#include "ck/api/instances.hpp"
#include "ck/api/ops.hpp"
#include "ck/api/tensor.hpp"
#include "ck/config.hpp"
