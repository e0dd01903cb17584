"""Drafts a catalog for a tree with one instance per source file, mostly from the files' names."""
