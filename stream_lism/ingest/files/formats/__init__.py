"""One module for each format. Most present their file as a table."""
