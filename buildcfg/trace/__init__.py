"""From the calls that a workload makes to the ck.toml that keeps only what they need."""
