"""Finds the calls in traces, in the logs of AMD's libraries, and in models."""
