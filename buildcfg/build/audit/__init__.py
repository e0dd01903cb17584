"""Proves from the binaries that a wheel or folder holds its plan, no more and no less."""
