"""What an id, a quantity, a time and a name mean, in a file and in a feed alike."""
