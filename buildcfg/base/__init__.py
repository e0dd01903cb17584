"""What every stage uses: errors, limits, typed words and sizes, writing files, the version."""
