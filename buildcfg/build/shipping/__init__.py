"""From wheels to customers: CI jobs, gathering their output, and a package index."""
