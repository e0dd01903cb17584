"""Emitters: each turns a plan into text. The text is sorted, and holds no time or local path."""
