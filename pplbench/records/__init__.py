"""Frozen, typed records that pass between the layers, and their saved forms."""
