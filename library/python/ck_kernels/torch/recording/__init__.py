"""Tells buildcfg which calls a model would make, under accelerate() and compiled.

A finding is a dictionary for JSON: a call has `op`, `arguments`, `on` and `cast`, and an op that
stays with PyTorch has `left` and `why`. buildcfg/trace/readers/findings.py reads them.
"""
