"""What the analyses of one clustering share: its parameters, its labels and their scores."""
