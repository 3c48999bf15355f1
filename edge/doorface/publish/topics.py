"""The topics that a door writes."""


class Topics:
    def __init__(self, device: str) -> None:
        self.device = device
        self.event = f"doorface/{device}/event"
        self.availability = f"doorface/{device}/availability"
        self.status = f"doorface/{device}/status"
        self.snapshot = f"doorface/{device}/snapshot"
        self.check = f"doorface/{device}/check"
        self.stranger_picture = f"doorface/{device}/stranger/picture"
        self.stranger_check = f"doorface/{device}/stranger/check"
