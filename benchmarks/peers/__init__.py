"""What a user would pick instead. Each is a program of its own that imports nothing of ours."""
