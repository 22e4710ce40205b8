"""Turns an attachment's bytes into what a model reads."""

from kibitz_agent.files.content import Picture, Text, Unreadable
from kibitz_agent.files.kinds import read_file
from kibitz_agent.files.reader import FileReader

__all__ = ["FileReader", "Picture", "Text", "Unreadable", "read_file"]
