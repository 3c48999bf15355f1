"""Network cameras: packets are received and dated in a thread, and decoded only as far as needed."""
