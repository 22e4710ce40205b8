"""What calls cost, who is charged for them, and the caps on that."""

from kibitz_agent.budgets.ledger import Amount, Ledger, Statement

__all__ = ["Amount", "Ledger", "Statement"]
