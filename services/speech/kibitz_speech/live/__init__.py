"""Live calls: a listener for each speaker, utterances as turns, and answers said aloud."""
