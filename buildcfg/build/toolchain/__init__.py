"""The programs that a build runs: finding them, checking them and wrapping them for CMake."""
