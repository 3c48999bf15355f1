"""The bundle's format and its checks."""
