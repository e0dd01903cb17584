"""Op folders: an op.toml that says how the op is called and built, beside its kernels."""
