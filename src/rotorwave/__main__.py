"""``python -m rotorwave``."""

from rotorwave.cli.main import main

main()
