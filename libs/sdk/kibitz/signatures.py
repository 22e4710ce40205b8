"""Reads a function's type hints and docstring, and calls it with checked arguments."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from typing import Any, get_type_hints

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from kibitz.context import ExtensionContext
from kibitz.errors import Notice

Function = Callable[..., Any]


class BadArguments(Notice):
    """The arguments do not fit the function's type hints."""


class Signature:
    def __init__(self, function: Function) -> None:
        self._function = function
        self.name: str = function.__name__
        docstring = docstring_parser.parse(inspect.getdoc(function) or "")
        self.description = (docstring.description or "").strip()
        described = {parameter.arg_name: parameter.description for parameter in docstring.params}
        hints = get_type_hints(function, include_extras=True)

        self._context_names: list[str] = []
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"{self.name}: `{parameter}` cannot be passed by name.")
            hint = hints.get(name, str)
            if name == "ctx" or (inspect.isclass(hint) and issubclass(hint, ExtensionContext)):
                self._context_names.append(name)
            else:
                default = ... if parameter.default is parameter.empty else parameter.default
                extra: dict[str, Any] = {"description": described[name]} if name in described else {}
                # The alias lets a parameter be called `json` or `schema`, which a model's field cannot.
                fields[f"field_{name}"] = (hint, Field(default, alias=name, **extra))
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        self.arguments: type[BaseModel] = create_model(self.name, __config__=config, **fields)

    async def call(self, ctx: ExtensionContext, arguments: Mapping[str, object]) -> object:
        """A plain function runs in a thread, so that it cannot stall other turns."""
        try:
            checked = self.arguments.model_validate(arguments)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
            raise BadArguments("; ".join(problems)) from None
        keywords = {name.removeprefix("field_"): value for name, value in checked}
        keywords |= dict.fromkeys(self._context_names, ctx)
        if inspect.iscoroutinefunction(self._function):
            return await self._function(**keywords)
        result = await asyncio.to_thread(self._function, **keywords)
        return await result if inspect.isawaitable(result) else result
