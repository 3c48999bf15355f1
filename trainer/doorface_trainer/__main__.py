"""Starts `doorface-train`, which is installed even where its libraries are not."""

import sys

from doorface_trainer.cli import commands


def main() -> None:
    try:
        commands(prog_name="doorface-train")
    except ModuleNotFoundError as error:
        sys.exit(f'Error: {error.name} is not installed; in the checkout, run: pip install ".[trainer]"')


if __name__ == "__main__":
    main()
