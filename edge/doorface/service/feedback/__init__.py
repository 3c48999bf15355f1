"""A light or buzzer at the door, on one GPIO pin."""
