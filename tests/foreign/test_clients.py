"""`buildcfg init --for-client`, on small libraries with the patterns that real ones have."""

import subprocess
from pathlib import Path

import pytest

from tests.foreign.trees import write

FACTORY = """
#pragma once
#include <type_traits>
#include <vector>
namespace lib {
struct Row; struct Column;
using half = unsigned short;
template <int Rank, class Layout, class T, class Sum = T> struct Conv {};
template <class T> struct Norm {};
using List = std::vector<int>;
void add_2d_row_f32(List&); void add_2d_row_f16(List&); void add_2d_column_f32(List&);
void add_3d_row_f32(List&); void add_2d_row_wide(List&); void add_norm(List&);

template <class Op> struct Factory;
template <int Rank, class Layout, class T, class Sum> struct Factory<Conv<Rank, Layout, T, Sum>> {
  static List get() {
    List list;
    if constexpr (Rank == 2 && std::is_same_v<Layout, Row>) {
#ifndef LIB_NO_FLOAT
      if constexpr (std::is_same<T, float>::value and std::is_same_v<Sum, float>)
        add_2d_row_f32(list);
#endif
      if constexpr (std::is_same_v<T, half>) { add_2d_row_f16(list); }
      if constexpr (std::is_same_v<Sum, double>) add_2d_row_wide(list);
    } else if constexpr (Rank == 2 && std::is_same_v<Layout, Column>) {
      add_2d_column_f32(list);
    }
    if constexpr (Rank == 3) add_3d_row_f32(list);
    return list;
  }
};
template <class T> struct Factory<Norm<T>> {
  static List get() { List list; add_norm(list); return list; }
};
}
"""
LAUNCH = """
#pragma once
enum Format { Q4 = 2, Q5, Q8 = 8 };
template <class T, int Size> void attend(T*);
template <Format F> void multiply() {}
template <class T> struct Pool { static void run(); };
#define DEFINE_MULTIPLY(format) template void multiply<format>()
extern DEFINE_MULTIPLY(Q4); extern DEFINE_MULTIPLY(Q5); extern DEFINE_MULTIPLY(Q8);
void scale(float*); void scale(double*);
void everything_small();
extern "C" void plain_c(void);
#define ADD(kind) lib::add_##kind##_row_f32
"""
ADDERS = ("2d_row_f32", "2d_row_f16", "2d_column_f32", "3d_row_f32", "2d_row_wide", "norm")
INSTANCES = {
    **{
        name: f"namespace lib {{ void add_{name}(List& l) {{ l.push_back(1); }} }}"
        for name in ADDERS
    },
    "attend_64": "template <> void attend<float, 64>(float*) {}",
    "attend_128": "template <> void attend<float, 128>(float* x) { attend<float, 64>(x); }",
    "attend_wide": "using T = double;\ntemplate <> void attend<T, 64>(T*) {}",
    **{f"multiply_{q.lower()}": f"DEFINE_MULTIPLY({q});" for q in ("Q4", "Q5", "Q8")},
    "pool_float": "template <> void Pool<float>::run() {}",
    "pool_int": "template <> void Pool<int>::run() {}",
    "scale_float": "void scale(float* x) {}",
    "scale_double": "void scale(double* x) {}",
    "plain_c": 'extern "C" void plain_c(void) {}',
}
INCLUDES = "#include <lib/factory.hpp>\n#include <lib/launch.hpp>\n"
CONV = "lib::Factory<lib::Conv<2, lib::Row, float>>::get();"

# Each client, with the files that it needs.
CLIENTS = {
    f"void f() {{ {CONV} }}": "2d_row_f32",
    "using namespace lib; typedef Conv<2, Row, float, double> Op; auto x = Factory<Op>::get();": (
        "2d_row_wide"
    ),
    "void f() { constexpr int n = 3; using Op = lib::Conv<n, lib::Row, int>;"
    " lib::Factory<Op>::get(); }": "3d_row_f32",
    "template <class T> using Ops = lib::Factory<lib::Conv<2, lib::Row, T>>;\n"
    "template <class T> void each() { Ops<T>::get(); }\n"
    "void f() { each<lib::half>(); each<float>(); }": "2d_row_f16 2d_row_f32",
    "#define SETTING(x)\nSETTING(a)\nnamespace app { using Op = lib::Norm<int>;\n"
    "void f() { lib::Factory<Op>::get(); } }  // add_3d_row_f32": "norm",
    "void f() { attend<float, 128>(nullptr); }": "attend_128 attend_64",
    "void f() { attend<double, 64>(nullptr); multiply<Q5>(); }": "attend_wide multiply_q5",
    "void f() { Pool<int>::run(); plain_c(); }": "pool_int plain_c",
    "void f() { everything_small(); }": "attend_64 multiply_q4",
    "void f(lib::List& list) { ADD(3d)(list); }": "3d_row_f32",
}


@pytest.fixture
def library(run):
    write({f"kernels/k/{n}.cpp": INCLUDES + text for n, text in INSTANCES.items()}, "lib")
    dispatch = "void everything_small() { attend<float, 64>(nullptr); multiply<Q4>(); }"
    write({"include/lib/factory.hpp": FACTORY, "include/lib/launch.hpp": LAUNCH}, "lib")
    write({"api/dispatch.cpp": INCLUDES + dispatch, "api/version.cpp": "int version() {}"}, "lib")
    write({"tests/test.cpp": INCLUDES + "int main() { scale((float*)0); }"}, "lib")
    run("scan", "lib/kernels", "--out", "catalog.toml")


def init(run, *arguments, status=0):
    flags = ["--catalog", "catalog.toml", "--force", "--for-client", *arguments]
    return run("init", *flags, status=status).err


def kept(run):
    lines = run("sources", "--gpu-targets", "gfx942").out.splitlines()
    return {Path(line.split("\t")[0]).stem for line in lines}


def compile_(source, *flags, output="client.o"):
    command = ["c++", "-std=c++17", "-w", "-fPIC", "-Ilib/include", source, *flags, "-o", output]
    subprocess.run(command, check=True)
    return output


@pytest.mark.parametrize(("client", "needed"), CLIENTS.items(), ids=range(len(CLIENTS)))
def test_sources_and_the_compiler_agree(run, library, client, needed):
    write({"main.cpp": INCLUDES + client}, "app")
    for given in ("app", compile_("app/main.cpp", "-c")):
        assert "could not be mapped" not in init(run, given)
        assert kept(run) == set(needed.split()), given


@pytest.mark.parametrize(
    ("client", "needed"),
    [
        ("void f(float* x) { attend<float, SIZE>(x); }", "attend_64 attend_128"),
        ("void f(float* x) { scale(x); }", "scale_float scale_double"),
        ("template <class T> void f() { Pool<T>::run(); }", "pool_float pool_int"),
        ("template <template <class> class P> void f(); void g() { f<Pool>(); }", "pool_int"),
        ("#ifdef A\nusing T = int;\n#else\nusing T = float;\n#endif\nPool<T> p;", "pool_int"),
        ("using T = int; struct A { using T = float; Pool<T> p; };", "pool_float"),
        ("using T = int; struct A { using T = float; }; Pool<A::T> p;", "pool_float"),
        ("using T = int; template <class T> struct A { Pool<T> p; }; A<float> a;", "pool_float"),
        (
            "using T = int; struct A { using T = float; }; struct B : A { Pool<T> p; };",
            "pool_float",
        ),
        ("using T = int; struct A { using T = float; }; void A::f() { Pool<T> p; }", "pool_float"),
        ("Pool<\n#if A\nint\n#else\nfloat\n#endif\n> p;", "pool_float pool_int"),
        ("#define BOTH double, 64\nvoid f() { attend<BOTH>(0); }", "attend_wide"),
        ("#define RUN(T) Pool<T>::run()\nvoid f() { RUN(int); }", "pool_int"),
        ("#define CAT(a, b) a##b\nvoid f() { CAT(plain, _c)(); }", "plain_c"),
        ('void* f(void* h) { return dlsym(h, "plain_c"); }', "plain_c"),
        ("void f() { if constexpr (0 && a < 3 || b > 2) plain_c(); }", "plain_c"),
        ("void f() { if constexpr (false) {} else { plain_c(); } }", "plain_c"),
        ("void f() { if constexpr (std::is_same_v<size_t, unsigned long>) plain_c(); }", "plain_c"),
        ("#if A\nvoid f(int) {\n#else\nvoid f() {\n#endif\nplain_c(); }", "plain_c"),
        ("#if A\nif (a) {\n#endif\n#define F plain_c\nvoid g() { F(); }", "plain_c"),
        ("using A = B; using B = A; Pool<A> p;", "pool_int"),
        ("template <class T> struct A { A<A<T>> a; Pool<T> p; }; A<int> a;", "pool_int"),
        ("\ufeffvoid f() {\r\n  plain_\\\r\nc();\r\n}\r\n", "plain_c"),
    ],
)
def test_a_doubt_keeps_the_file(run, library, client, needed):
    write({"main.cpp": INCLUDES + client}, "app")
    init(run, "app/main.cpp")
    found = kept(run)
    assert found >= set(needed.split())
    assert "norm" not in found


def test_every_kind_of_binary(run, library):
    write({"a.cpp": INCLUDES + "void g(); int main() { g(); scale((double*)0); }"}, "app")
    write({"b.cpp": INCLUDES + "void g() { plain_c(); }"}, "app")
    Path("build").mkdir()
    a, b = (compile_(f"app/{name}.cpp", "-c", output=f"build/{name}.o") for name in "ab")
    subprocess.run(["ar", "rc", "both.a", a, b], check=True)
    stripped = compile_(a, b, "-shared", "-s", output="client.so")
    kernels = [f"lib/kernels/k/{name}.cpp" for name in ("scale_double", "plain_c")]
    static = compile_(a, b, *kernels, output="program")
    for given in ([a, b], ["both.a"], [stripped], [static], ["build"], [a, "app/b.cpp"]):
        init(run, *given)
        assert kept(run) == {"scale_double", "plain_c"}, given
    subprocess.run(["strip", static], check=True)
    assert "linked statically" in init(run, static, status=2)
    assert "no use of the library was found in program" in init(run, static, b)


def test_a_name_for_dlsym(run, library):
    write({"a.cpp": '#include <dlfcn.h>\nvoid* f(void* h) { return dlsym(h, "plain_c"); }'}, "app")
    init(run, compile_("app/a.cpp", "-c"))
    assert kept(run) == {"plain_c"}


def test_what_cannot_be_mapped_is_named(run, library):
    client = "#if 0\n#include <lib/generated.hpp>\n#endif\nnamespace lib { void unheard_of(); }\n"
    client += "void f() { lib::unheard_of(); multiply<Q8>(); attend<float, 7>(0); }"
    write({"main.cpp": INCLUDES + client}, "app")
    assert "#include <lib/generated.hpp>" in init(run, "app")
    error = init(run, compile_("app/main.cpp", "-c"))
    assert "lib::unheard_of()" in error
    assert "attend<float, 7>" in error
    assert kept(run) == {"multiply_q8", "attend_64", "attend_128", "attend_wide"}


def test_a_file_that_may_be_needed_unnamed_is_kept(run, library):
    files = {
        "registers": "void mine() {}\nstatic const bool done = enlist(mine);",
        "object": "void other() {}\nstatic Registrar registrar;",
        "macro": INCLUDES + "void third() { Pool<int>::run(); }\nREGISTER_KERNEL(third)",
        "empty": "",
    }
    write({f"kernels/k/{name}.cpp": text for name, text in files.items()}, "lib")
    run("scan", "lib/kernels", "--out", "catalog.toml")
    write({"main.cpp": "void f() { plain_c(); }"}, "app")
    error = init(run, "app")
    assert "may register itself when it is loaded (2 files)" in error
    assert kept(run) == {*files, "pool_int", "plain_c"}


def test_the_librarys_own_registry_is_followed(run, library):
    registry = INCLUDES + 'static bool done = enlist("norm", lib::add_norm);'
    write({"api/registry.cpp": registry, "tests/more/t.cpp": "TEST(a) { scale(0); }"}, "lib")
    write({"main.cpp": 'void f() { look_up("norm"); }'}, "app")
    assert "api/registry.cpp" in init(run, "app")
    assert kept(run) == {"norm"}
    write({"include/lib/registry.hpp": "void look_up(const char*);"}, "lib")
    write({"api/registry.cpp": "#include <lib/registry.hpp>\n" + registry}, "lib")
    for call, needed in {"": {"plain_c"}, 'look_up("norm");': {"plain_c", "norm"}}.items():
        client = f"#include <lib/registry.hpp>\nvoid f() {{ plain_c(); {call} }}"
        write({"main.cpp": INCLUDES + client}, "app")
        for given in ("app", compile_("app/main.cpp", "-c")):
            init(run, given)
            assert kept(run) == needed


def test_headers_that_are_elsewhere(run, library):
    Path("lib/include").rename("installed")
    write({"main.cpp": f"{INCLUDES} void f() {{ {CONV} plain_c(); }}"}, "app")
    assert "with --library" in init(run, "app", status=2)
    init(run, "app", "--library", "lib", "installed")
    assert kept(run) == {"2d_row_f32", "plain_c"}


def test_a_client_that_holds_the_library(run, library):
    Path("app").mkdir()
    Path("lib").rename("app/lib")
    write({"main.cpp": f"{INCLUDES} void f() {{ {CONV} }}"}, "app")
    run("scan", "app/lib/kernels", "--out", "catalog.toml")
    init(run, "app", "--library", "app/lib")
    assert kept(run) == {"2d_row_f32"}


def test_flags_narrow_further_and_say_so(run, library):
    client = f"void f() {{ {CONV} lib::Factory<lib::Conv<2, lib::Row, lib::half>>::get(); }}"
    write({"main.cpp": INCLUDES + client}, "app")
    error = init(run, "app", "--dtypes", "fp16", "--gpu-targets", "gfx942")
    assert "though they are in use:\n    k/2d_row_f32.cpp" in error
    assert run("sources").out == "k/2d_row_f16.cpp\tgfx942\n"


def test_a_twin_that_is_in_use_stays(run):
    write({f"k/a_{f}_f16.cpp": f"void {f}() {{}}" for f in ("xdl", "dl", "dpp")}, "lib/kernels")
    Path("catalog.rules.toml").write_text('families.dl.twin_of = "xdl"')
    run("scan", "lib/kernels", "--out", "catalog.toml")
    write({"main.c": "void f() { dl(); xdl(); }"}, "app")
    init(run, "app")
    assert kept(run) == {"a_dl_f16", "a_xdl_f16"}


def test_bad_clients(run, library, monkeypatch):
    write({"notes.txt": "", "idle.cpp": INCLUDES, "cut.o": "\x7fELF", "empty/x": ""}, ".")
    for client, message in {
        "typo": "no such file",
        "notes.txt": "neither an ELF binary nor a source",
        "idle.cpp": "no use of the catalog's files",
        "cut.o": "symbols cannot be read",
        "empty": "no sources and no objects",
    }.items():
        assert message in init(run, client, status=2)
    assert "no such folder" in init(run, "idle.cpp", "--library", "typo", status=2)
    assert "--catalog" in run("init", "--for-client", "idle.cpp", status=2).err
    assert "only with --for-client" in run("init", "--library", "lib", status=2).err
    monkeypatch.setenv("NM", "no-such-nm")
    assert "install binutils" in init(run, "cut.o", status=1)
    Path("lib/kernels/k/norm.cpp").unlink()
    assert "scan it again" in init(run, "idle.cpp", status=2)
    assert not Path("ck.toml").exists()
