"""What a left-out file turns into."""

import shutil
from pathlib import Path

import pytest

from buildcfg.foreign.symbols.definitions import exported
from buildcfg.foreign.symbols.mangled import defined_symbols
from tests.foreign.libraries import PATTERNS, library, results, shell, write

CLANG = pytest.param("clang++-19", marks=pytest.mark.system)


@pytest.mark.parametrize("compiler", ["g++", CLANG])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_static_library_links_with_a_later_client(run, wrap, pattern, compiler):
    library(run, pattern)
    output = wrap("--dtypes fp16", f"{compiler} -I. -c kernels/*.cpp && ar rcs lib.a gemm_*.o")
    assert "compiled 1 file:" in output
    assert "skipped 1 file:" in output
    assert b"real32" not in Path("gemm_f32.o").read_bytes()
    shell(f"{compiler} client.cpp lib.a -o client")
    assert results() == ("real none" if pattern == "factory" else "real out")


def test_the_error_names_the_function_the_rule_and_the_edit(run, wrap):
    library(run)
    Path("ck.toml").write_text('\n[[exclude]]\ndtype = "fp32"\n')
    wrap("", "g++ -I. client.cpp kernels/*.cpp -o client")
    message = shell("./client").splitlines()[1]
    for part in ("lib::run", "float", "gemm_f32.cpp", "`exclude dtype=fp32`", "rule at ck.toml:2"):
        assert part in message


def test_a_symbol_that_is_really_missing_stays_a_link_error(run, wrap):
    library(run, "macro")
    Path("kernels/gemm_f32.cpp").write_text(
        '#include "lib.hpp"\nconst char* launch_f32(int) { return 0; }'
    )
    output = wrap("--dtypes fp16", "g++ -I. client.cpp kernels/*.cpp", status=1)
    assert "undefined reference to `launch_f32(float*)'" in output


@pytest.mark.parametrize("suffix", ["c", "cpp"])
def test_a_function_of_c_aborts(run, wrap, suffix):
    linkage = 'extern "C"' if suffix == "cpp" else ""
    kernel = (
        linkage + " int scale_@(int x);\nconst int unused = 1;\nint scale_@(int x) { return x; }"
    )
    write({"main.c": "int scale_f32(int); int main(void) { return scale_f32(0); }"})
    write(
        {
            f"kernels/{n}.{suffix}": kernel.replace("@", n).replace("unused", f"u{n}")
            for n in ("f16", "f32")
        }
    )
    write({"catalog.rules.toml": f'suffixes = ["{suffix}"]'})
    run("scan", "kernels", "--out", "catalog.toml")
    wrap("--dtypes fp16", "gcc main.c kernels/* -o client")
    message = shell("./client; exit $?", status=134)
    assert "scale_f32" in message
    assert 'add "fp32" to dtypes' in message


FUNCTIONS = """
#include <string>
#include <vector>
struct Tensor { float* data; };
struct Params { int n; };
struct Registry { void add(int); };
using Names = std::vector<std::string>;
void fill(Names&), launch(Params&), launch(std::vector<Tensor>&);
"""
ADDERS = {
    "void add_a(Names& all) { fill(all); }": True,
    'void kernels(Names* all) { all->push_back("a"); }': True,
    "void register_b(Registry& r) { r.add(1); }": True,
    "void gemm(std::vector<std::unique_ptr<Params>>& all) { all_tiles<4>(all); }": True,
    "void add_none(Names&) {}": True,
    "void add_one(std::vector<Tensor>& all) { *all[0].data += 1; }": False,
    "void add_f32(Params& p) { launch(p); }": False,
    "void add_bias(std::vector<float>& x) { x[0] += 1; }": False,
    "void square(const std::vector<float>& x, std::vector<float>& y) { y.push_back(x[0]); }": False,
    "void softmax(std::vector<Tensor>& all) { launch(all); }": False,
    'int add_c(Names& all) { all.push_back("a"); return 1; }': False,
}


@pytest.mark.parametrize(("function", "adds"), ADDERS.items())
def test_only_a_function_that_adds_to_a_list_is_silent(function, adds):
    from buildcfg.foreign.symbols.stubs import Stubber, Style

    def fails(**style):
        return "buildcfg_left_out(__PRETTY" in next(
            Stubber(FUNCTIONS + function, Style(**style)).texts()
        )

    assert fails() != adds
    assert fails(fails=["*"])
    assert not fails(adds=["*"])


def test_the_rules_file_says_which_functions_add(run, wrap):
    write({"catalog.rules.toml": '[functions]\nfails = ["lib::add_gemm_*"]'})
    library(run, "factory")
    wrap("--dtypes fp16", "g++ -I. client.cpp kernels/*.cpp -o client")
    assert results() == "real out"


def test_a_file_that_registers_itself_is_absent(run, wrap):
    kernel = 'int note(const char*);\nKIND bool done_@ = note("@");'
    main = "#include <cstdio>\nint note(const char* s) { return std::puts(s); }\nint main() {}"
    write({"main.cpp": main})
    for name, kind in (("f16", "static"), ("f32", "static"), ("f64", "")):
        write({f"kernels/k_{name}.cpp": kernel.replace("@", name).replace("KIND", kind)})
    run("scan", "kernels", "--out", "catalog.toml")
    wrap("--dtypes fp16", "g++ main.cpp kernels/*.cpp -o client")
    assert shell("./client") == "f16\n"


def test_a_left_out_file_need_not_compile(run, wrap):
    library(run)
    with Path("kernels/gemm_f32.cpp").open("a") as file:
        file.write(
            "#error unsupported\nstatic_assert(false);\nstatic int f() { return nothing; }\n"
        )
    wrap("--dtypes fp16", "g++ -Wall -Werror -I. client.cpp kernels/*.cpp -o client")
    assert results() == "real out"


def test_a_file_without_a_stub_is_compiled_and_never_called_trimmed(run, wrap):
    library(run)
    with Path("kernels/gemm_f32.cpp").open("a") as file:
        file.write("long size() { return 4; }\nlong bytes = size();\n")
    output = wrap("--dtypes fp16", "g++ -I. client.cpp kernels/*.cpp -o client", status=1)
    assert "gemm_f32.cpp is left out, but was compiled, because it calls size" in output
    assert "no stubs can be made for kernels/gemm_f32.cpp, so it is compiled" in output
    assert "the build is not trimmed" in output
    assert results() == "real real"


def test_a_header_that_changes_during_the_build(run, wrap):
    library(run)
    build = "g++ -I. client.cpp kernels/*.cpp -o client"
    wrap("--dtypes fp16", f"{build} && sed -i 's/float f32/int f32/' lib.hpp && {build}")
    assert results() == "real out"


def test_a_file_that_only_includes_instances(run, wrap):
    library(run)
    write({"all.cpp": '#include "kernels/gemm_f16.cpp"\n#include "kernels/gemm_f32.cpp"\n'})
    wrap("--dtypes fp32", "g++ -I. -MD -c all.cpp && g++ client.cpp all.o -o client")
    assert results() == "out real"
    assert {"kernels/gemm_f16.cpp", "lib.hpp"} <= set(Path("all.d").read_text().split())


TRICKY = r"""
#include <array>
#include <complex>
#include <functional>
#include <map>
#include <string>
namespace a::b { inline namespace v1 {
enum class Mask : unsigned char { none, causal };
enum Order { rows, columns };
typedef struct { int n; } Plain;
template <class T> struct Wide { using type = double; };
template <> struct Wide<char> { using type = int; };
constexpr int twice(int n) { return 2 * n; }
constexpr int tile = twice(16);
template <class T, int N, Mask M = Mask::none, Order O = rows>
void go(T*, Plain = {}) { char c = '}'; (void)c; }
template void go<Wide<char>::type, tile, Mask::causal, columns>(int*, Plain);
template void go<float, (tile > 3 ? 1'000 : 2)>(float*, Plain);
std::string name(std::map<int, std::string> m) noexcept { return m[0] + R"x(" } )x"; }
auto trailing(std::function<void(int)> f, void (*g)(int)) -> std::array<int, 3>
{ f(1), g(2); return {}; }
std::complex<float> operator+(Plain, Mask) { return {}; }
int guarded() try { return 1; } catch (...) { return 0; }
template <class T, std::enable_if_t<sizeof(T) < 8, int> = 0> T go(T x) { return x; }
template float go<float>(float);
static void hidden() {}
namespace { void unnamed() {} }
inline void shared() {}
[[nodiscard]] __attribute__((visibility("default"))) int marked(int (&row)[3]) { return row[0]; }
} }
extern "C" { void plain_c(void) {} }
"""
ALIAS = 'extern "C" void other_name(void) __attribute__((alias("plain_c")));\n'
INLINE = """
namespace other { inline namespace v1 { struct Tag {}; void take(Tag); } }
void give(other::v1::Tag) {}
void other::v1::take(Tag) {}
"""
WITH_DATA = """
int counter;
extern const double weights[] = {1, 2};
struct Kernel { Kernel(int); virtual ~Kernel(); virtual int run(); static int made;
                std::string s; };
Kernel::Kernel(int n) : s(n, ' ') {}
Kernel::~Kernel() = default;
int Kernel::run() { return 1; }
int Kernel::made = 0;
"""


@pytest.mark.parametrize("compiler", ["g++", CLANG])
@pytest.mark.parametrize(
    "text", [TRICKY + ALIAS + INLINE, TRICKY + WITH_DATA], ids=["functions", "data"]
)
def test_the_stubs_have_the_symbols_of_the_real_object(run, compiler, text):
    Path("file.cpp").write_text(text)
    shell(f"{shutil.which(compiler)} -std=c++17 -w -O1 -c file.cpp")
    rows = [line.split() for line in shell("nm -gP --defined-only file.o").splitlines()]
    wanted = {name for name, kind, *_ in rows if kind in "TDBR" or "2go" in name}
    found = defined_symbols(Path("file.cpp"), [compiler, "-std=c++17"])
    assert len(wanted) >= 7
    assert wanted <= found <= {name for name, *_ in rows}


def test_what_a_text_exports():
    names = [one.name for one in exported(TRICKY)]
    assert names == [
        "go",
        "go",
        "name",
        "trailing",
        "operator",
        "guarded",
        "go",
        "marked",
        "plain_c",
    ]
