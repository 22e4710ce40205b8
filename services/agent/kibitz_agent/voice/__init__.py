"""Calls in voice channels: the commands, and answers that are said rather than posted."""
