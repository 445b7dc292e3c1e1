"""The running roles and the jobs that operate them."""
