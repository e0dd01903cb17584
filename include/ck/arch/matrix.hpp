// The matrix units of the target that is being compiled for.
#pragma once

#include "ck/arch/matrix_unit.hpp"

#if defined(CK_MATRIX_CDNA1) || defined(CK_MATRIX_CDNA2) || defined(CK_MATRIX_CDNA3) || \
    defined(CK_MATRIX_CDNA4)
#include "ck/arch/amd/mfma.hpp"
#elif defined(CK_MATRIX_RDNA3) || defined(CK_MATRIX_RDNA4)
#include "ck/arch/amd/wmma.hpp"
#elif defined(CK_PLATFORM_NVIDIA)
#include "ck/arch/nvidia/mma.hpp"
#endif
