"""Drafts a catalog for a tree with one instance per source file. It reads names, never contents."""
