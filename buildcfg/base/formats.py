"""The version of each stored format. One rises only when an older reader would misread the file."""

# Typed by users, or kept by them.
CONFIG = 1  # ck.toml
LOCK = 1
CATALOG = 1  # with its op, tile and release files
SCAN_RULES = 1
TRACE = 1
TUNING = 1
SPEEDS = 1

# In wheels, where the loader and the runtime read them.
MANIFEST = 1
PACK_INDEX = 1
REASONS = 1

# For other tools, and for later runs of this one.
DIFFERENCE = 1
FILE_LISTS = 1
COST_FIGURES = 1
FILE_COSTS = 1
WRAP_LEDGER = 1
LEDGER = 1
