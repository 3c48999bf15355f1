"""`doorface check`: tests each part of a door, and says how to mend it."""
