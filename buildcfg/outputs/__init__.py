"""What follows from a plan without a compiler: generated files, reports and the lock."""
