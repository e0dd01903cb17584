"""Measures the figures from which dispatch estimates what a product will cost."""
