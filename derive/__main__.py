"""`python -m derive`."""

from buildcfg.base.files import write_file
from derive import ROOT, all_files

for path, text in all_files().items():
    write_file(ROOT / path, text)
