"""The Active Appearance Model (Kumar 3)."""
