"""The `budgets` section. Days and months are those of UTC."""

from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from kibitz_runtime.config.section import Section


def _number_or_unlimited(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    if value == "unlimited":
        return None
    if not isinstance(value, bool):  # `false`, meant as no cap, would be read as a cap of 0
        with suppress(ValidationError):
            return validate(value)
    raise ValueError("should be `unlimited` or a plain number, such as 500000")


Dollars = Annotated[float | None, Field(ge=0, allow_inf_nan=False), WrapValidator(_number_or_unlimited)]
Tokens = Annotated[int | None, Field(ge=0), WrapValidator(_number_or_unlimited)]

_DAILY_USD = "Dollars a day, or `unlimited`."
_DAILY_TOKENS = "Tokens a day, or `unlimited`."


class Caps(Section):
    daily_usd: Dollars = Field(default=None, description=_DAILY_USD)
    daily_tokens: Tokens = Field(default=None, description=_DAILY_TOKENS)
    monthly_usd: Dollars = Field(default=None, description="Dollars a month, or `unlimited`.")
    monthly_tokens: Tokens = Field(default=None, description="Tokens a month, or `unlimited`.")


class MemberCaps(Caps):
    daily_usd: Dollars = Field(default=1, description=_DAILY_USD)
    daily_tokens: Tokens = Field(default=500_000, description=_DAILY_TOKENS)


class BotCaps(Caps):
    daily_usd: Dollars = Field(default=20, description=_DAILY_USD)
    daily_tokens: Tokens = Field(default=20_000_000, description=_DAILY_TOKENS)


class Budgets(Section):
    member: MemberCaps = Field(default=MemberCaps(), description="For each member, over all servers and DMs.")
    server: Caps = Field(default=Caps(), description="For each server.")
    bot: BotCaps = Field(default=BotCaps(), description="For the whole bot.")
