"""Starts `doorface-train`, which is installed even where its libraries are not."""

import sys


def main() -> None:
    try:
        from doorface_trainer.cli import commands
    except ModuleNotFoundError as error:
        sys.exit(f'Error: the trainer is not installed ({error}); in the checkout, run: pip install ".[trainer]"')
    commands(prog_name="doorface-train")


if __name__ == "__main__":
    main()
