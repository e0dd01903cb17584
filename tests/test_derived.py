import derive


def test_no_derived_file_is_stale():
    files = derive.all_files()
    stale = [path for path, text in files.items() if (derive.ROOT / path).read_text() != text]
    assert "include/ck/api/declared_ops.hpp" in files
    assert stale == [], "run `nox -s derive`"
