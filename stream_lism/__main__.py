"""Lets `python -m stream_lism` run the command line."""

from stream_lism.cli.app import main

main()
