"""Where the ready checkpoints and banks are."""

from pathlib import Path

BANKS = Path(__file__).with_name("banks")
