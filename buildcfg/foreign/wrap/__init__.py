"""Runs another library's own build, and trims it by standing in for its compilers.

hook.c sits in each process of the build, and starts shim.py in place of a compiler. The shim asks
the session, which holds the plan, what to do.
"""
