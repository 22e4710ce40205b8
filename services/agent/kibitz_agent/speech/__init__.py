"""Voice messages in, spoken answers out. The speech workers do all that touches audio."""

from kibitz_agent.speech.listen import Heard, Listen
from kibitz_agent.speech.speak import Speak

__all__ = ["Heard", "Listen", "Speak"]
