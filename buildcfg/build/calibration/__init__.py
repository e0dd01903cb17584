"""Measures the figures of the cost model afresh, and checks them against real builds."""
