"""A module for each file format. The registry finds its ``FORMAT``."""
