"""What exists and what is wanted: data types, targets, catalogs and ck.toml, read and checked."""
