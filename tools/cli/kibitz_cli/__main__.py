"""`python -m kibitz_cli`."""

from kibitz_cli.main import main

main()
