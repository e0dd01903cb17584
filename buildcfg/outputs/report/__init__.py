"""A plan, shown to people."""
