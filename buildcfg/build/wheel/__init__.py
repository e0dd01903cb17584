"""Turns the files of a build into wheels. Everything here works in memory and writes nothing."""
