"""`/config`. Its keys, types and help come from the `Settings` model."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Literal, get_args, get_origin
from zoneinfo import available_timezones

from pydantic import JsonValue, ValidationError

from kibitz import ChannelId, ExtensionContext, Hub, Notice
from kibitz_agent.commands.changes import change, guild_of, where
from kibitz_agent.commands.declaring import for_admins, matching
from kibitz_agent.hub.host import Context
from kibitz_agent.providers import Providers
from kibitz_contracts.settings import Settings
from kibitz_runtime.servers import Path, Servers

KEYS = list(Settings.model_fields)
_SHOWN_LENGTH = 80
_ANCESTORS_LEFT_OUT = "-# What it inherits from a category or a parent shows only if you run this there."
_ID_MENTION = re.compile(r"<(?:@&?|#)(\d+)>")


class ConfigCommands:
    def __init__(self, servers: Servers, defaults: Settings, providers: Providers) -> None:
        self._servers = servers
        self._defaults = defaults
        self._providers = providers
        self._time_zones = sorted(available_timezones())

    @property
    def _open_choices(self) -> dict[str, list[str]]:
        """For the settings whose values are too many, or known too late, to be in the model."""
        return {"timezone": self._time_zones, "provider": self._providers.names}

    def setup(self, hub: Hub) -> None:
        keys = {"key": self.suggest_keys}
        hub.add_command(for_admins(self.show, name="config show", autocomplete=keys))
        hub.add_command(
            for_admins(self.set, name="config set", autocomplete=keys | {"value": self.suggest_values})
        )
        hub.add_command(for_admins(self.reset, name="config reset", autocomplete=keys))

    async def show(self, ctx: Context, key: str | None = None, channel: ChannelId | None = None) -> str:
        """Show the settings that hold here.

        Args:
            key: One setting, in full and with its meaning
            channel: Another channel or category
        """
        place, server = ctx.turn.request.place, ctx.turn.server
        elsewhere = channel if channel != place.channel_id else None
        scopes = (guild_of(ctx), elsewhere) if elsewhere else place.scopes
        lines = []
        for name in [_known(key)] if key else KEYS:
            scope = next(
                (scope for scope in reversed(scopes) if name in server.settings.get(scope, {})), None
            )
            value = server.settings[scope][name] if scope else getattr(self._defaults, name)
            origin = f" (set for {where(scope, ctx)})" if scope else ""
            lines.append(f"**{name}**: {_shown(value, whole=key is not None)}{origin}")
        if elsewhere:
            lines.append(_ANCESTORS_LEFT_OUT)
        if key:
            return "\n".join([*lines, f"-# {Settings.model_fields[_known(key)].description}"])
        return "\n".join([f"Settings in <#{channel or place.channel_id}>", *lines])

    async def set(self, ctx: Context, key: str, value: str, channel: ChannelId | None = None) -> str:
        """Change a setting for this server, or for one channel.

        Args:
            key: The setting
            value: Its new value
            channel: Only in this channel or category
        """
        key, scope = _known(key), channel or guild_of(ctx)
        if key == "public_role" and channel:
            raise Notice("**public_role** holds for the whole server. Set it without a channel.")
        parsed = self._parse(key, value)
        summary = f"Set **{key}** to {_shown(parsed)} for {where(scope, ctx)}."
        return change(self._servers, ctx, {("settings", scope, key): parsed}, summary)

    async def reset(self, ctx: Context, key: str | None = None, channel: ChannelId | None = None) -> str:
        """Put a setting, or all of them, back to the default.

        Args:
            key: The setting; without it, all
            channel: Only in this channel or category
        """
        scope = channel or guild_of(ctx)
        values: dict[Path, JsonValue] = {
            ("settings", scope, name): None for name in ([_known(key)] if key else KEYS)
        }
        what = f"**{_known(key)}**" if key else "all settings"
        return change(self._servers, ctx, values, f"Reset {what} for {where(scope, ctx)}.")

    async def suggest_keys(self, _: ExtensionContext, typed: str, __: Mapping[str, object]) -> list[str]:
        return matching(typed, KEYS)

    async def suggest_values(
        self, _: ExtensionContext, typed: str, options: Mapping[str, object]
    ) -> list[str]:
        key = str(options.get("key"))
        kind = Settings.model_fields[key].annotation if key in KEYS else None
        if kind is bool:
            return matching(typed, ["true", "false"])
        return matching(
            typed, list(get_args(kind)) if get_origin(kind) is Literal else self._open_choices.get(key, [])
        )

    def _parse(self, key: str, typed: str) -> JsonValue:
        typed = typed.strip()
        if key in self._open_choices:
            choices = {choice.casefold(): choice for choice in self._open_choices[key]}
            if typed.casefold() not in choices:
                near = get_close_matches(typed, self._open_choices[key], n=3, cutoff=0.3)
                raise Notice(
                    f"That is not a known {key}." + (f" Did you mean {' or '.join(near)}?" if near else "")
                )
            typed = choices[typed.casefold()]
        elif Settings.model_fields[key].annotation is not str:
            typed = _ID_MENTION.sub(r"\1", typed).lower()
        try:
            settings = Settings.model_validate({key: typed})
        except ValidationError as error:
            raise Notice(f"**{key}** was not changed. {error.errors()[0]['msg']}.") from None
        if key == "memory" and settings.memory and not self._defaults.memory:
            raise Notice("**memory** was not changed. My operator has switched it off.")
        if key == "turns_per_minute" and settings.turns_per_minute > self._defaults.turns_per_minute:
            raise Notice(
                f"**{key}** was not changed. My operator allows at most {self._defaults.turns_per_minute}."
            )
        value: JsonValue = getattr(settings, key)
        return value


def _known(key: str) -> str:
    key = key.strip().lower().replace(" ", "_").replace("-", "_")
    if key in KEYS:
        return key
    near = get_close_matches(key, KEYS, n=1)
    raise Notice(
        "There is no such setting. " + (f"Did you mean **{near[0]}**?" if near else "See `/config show`.")
    )


def _shown(value: JsonValue, *, whole: bool = False) -> str:
    if value is None or value == "":
        return "not set"
    text = str(value).lower() if isinstance(value, bool) else " ".join(str(value).replace("`", "'").split())
    return f"`{text}`" if whole or len(text) <= _SHOWN_LENGTH else f"`{text[:_SHOWN_LENGTH]}…`"
