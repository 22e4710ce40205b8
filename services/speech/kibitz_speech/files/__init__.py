"""Voice messages and other audio files, in and out."""
