"""Turns a Python function into equations, by calling a copy of it with traced values."""
