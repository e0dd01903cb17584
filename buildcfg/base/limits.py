"""Bounds on input, all far above real use. docs/configuration.md states them."""

CONFIG_BYTES = 1 << 20
CATALOG_BYTES = 32 << 20  # all files of a catalog together; also a lock file
SOURCE_BYTES = 256 << 20  # of one file of another library, or of its client
CATALOG_FILES = 10_000
NESTING = 16  # of arrays, inline tables and dotted keys
PRESET_DEPTH = 16
RULES = 2_000
NAME_LENGTH = 256  # of a name or glob
GLOB_WILDCARDS = 16
GLOB_TESTS = 50_000_000  # globs times the names that each is tried on
INSTANCES = 200_000
NAMES = 2_000  # of ops, of layouts, of families and of input signatures, in a catalog
AXIS_VALUES = 10_000  # of all axes together, tags too
PAIRS = 5_000_000  # instances times targets
SHOWN_PROBLEMS = 100
