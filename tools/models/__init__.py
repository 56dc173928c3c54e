"""Recipes for the real networks that Onward is tested and timed on."""
