"""Starts `doorface-train`, which is installed even where its libraries are not."""

import sys
from importlib.util import find_spec

from doorface_trainer.cli import commands

# One that nothing else on the machine is likely to have brought.
TRAINER_LIBRARY = "skl2onnx"


def main() -> None:
    if not find_spec(TRAINER_LIBRARY):
        sys.exit('Error: the trainer is not installed; in the checkout, run: pip install ".[trainer]"')
    commands(prog_name="doorface-train")


if __name__ == "__main__":
    main()
