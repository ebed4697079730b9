"""What a run means for each kind of prediction: split, corrupt, train, score."""
