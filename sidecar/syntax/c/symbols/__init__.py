"""Definitions and references in C and C++, which are one family."""
