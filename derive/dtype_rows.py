"""library/dtypes.toml, for C, C++ and the loader."""

from buildcfg.inputs.dtypes import ROWS, DtypeRow
from derive import NOTICE, filled


def _macro(name: str, entries: list[str]) -> str:
    return " \\\n  ".join([f"#define {name}(X)", *(f"X({entry})" for entry in entries)])


def _entry(row: DtypeRow) -> str:
    storage = f"{row.name}_{row.encoding}" if row.encoding and not row.same_as else row.name
    return (
        f"{row.name}, {row.code}, {row.type or storage}, {row.bits}, "
        f"CK_{(row.same_as or row.name).upper()}, "
        f'"{row.encoding}", {str(row.input).lower()}, "{",".join(row.other_names)}"'
    )


def files() -> dict[str, str]:
    rows = sorted(ROWS, key=lambda row: row.code)
    narrow = [row.name for row in rows if row.bits < 32 and row.input and not row.same_as]
    header = f"""// {NOTICE}
// clang-format off
#pragma once

// X(name, code, type in ck::dtype, bits, code in an index, encoding, is an input, other names)
{_macro("CK_DTYPES", list(map(_entry, rows)))}

// The inputs that are widened to fp32 for arithmetic.
{_macro("CK_NARROW_DTYPES", narrow)}
"""
    loader_rows = "".join(
        f'    ({r.code}, "{r.same_as or r.name}", "{r.array}", {r.bits}, {r.dlpack}, '
        f'"{" ".join(r.spellings)}"),\n'
        for r in rows
    )
    loader = f'''"""{NOTICE}"""

# ck_dtype, its name in an index and in array libraries, bits, DLPack's code, other spellings.
ROWS = (
{loader_rows})
'''
    codes = "".join(f"  CK_{row.name.upper()} = {row.code},\n" for row in rows)
    return {
        "include/ck/core/dtype_rows.hpp": header,
        "library/python/ck_kernels/_dtype_rows.py": loader,
        **filled("include/ck/ck.h", dtypes=codes),
    }
