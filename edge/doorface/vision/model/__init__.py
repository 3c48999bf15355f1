"""The types and protocols that the stages share. It imports no stage."""
