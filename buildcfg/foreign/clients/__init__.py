"""Finds the files of a catalog that a client refers to, from its binaries or its sources.

No compiler takes part, so not every question has an answer. Each doubt keeps the file.
"""
