"""`python -m featlift` is the `featlift` command."""

from featlift.cli import main

main()
