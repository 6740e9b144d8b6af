"""Mappers: the native ones, and the wrappers that run users' functions."""
