"""The HTTP API through which the browser page and `kibitz chat` act as a person on the first server."""

import asyncio
import mimetypes
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from aiohttp import web
from pydantic import Base64Bytes, BaseModel, Field, ValidationError
from pydantic_core import to_json

from kibitz_sandbox import commands, forums, interactions, posting
from kibitz_sandbox.bot_api.gateway import Gateway
from kibitz_sandbox.commands import OptionType, Value
from kibitz_sandbox.drafts import Draft, Reference
from kibitz_sandbox.errors import DiscordError, ErrorCode, invalid
from kibitz_sandbox.interactions import Interaction
from kibitz_sandbox.messages import File
from kibitz_sandbox.model import Channel, Message, World
from kibitz_sandbox.people import limits
from kibitz_sandbox.people.feed import Feed
from kibitz_sandbox.people.viewer import Viewer
from kibitz_sandbox.search import search
from kibitz_sandbox.users import Role, User

HISTORY_LENGTH = 200

Body = TypeVar("Body", bound=BaseModel)
Action = Callable[[Viewer, web.Request], Awaitable[object]]


class Upload(BaseModel):
    name: str = Field(min_length=1)
    data: Base64Bytes

    def file(self) -> File:
        return File(self.name, self.data, mimetypes.guess_type(self.name)[0])


class NewMessage(BaseModel):
    text: str = ""
    reply_to: int | None = None
    files: list[Upload] = []

    def draft(self) -> Draft:
        limits.check_message(self.text, len(self.files))
        return Draft(
            content=self.text,
            message_reference=Reference(message_id=self.reply_to) if self.reply_to else None,
            uploads={index: upload.file() for index, upload in enumerate(self.files)},
        )


class ForumPost(NewMessage):
    title: str = Field(min_length=1, max_length=100)
    tag_ids: list[int] = []


class CommandInput(BaseModel):
    path: str
    options: dict[str, str | int | float | bool | Upload] = {}
    focused: str | None = None


class Named(BaseModel):
    name: str = Field(min_length=1, max_length=100)


class Submission(BaseModel):
    custom_id: str
    fields: dict[str, str]


class Roles(BaseModel):
    role_ids: list[int]


class PeopleApi:
    def __init__(self, world: World, gateway: Gateway) -> None:
        self._world, self._gateway = world, gateway
        self._feeds: set[Feed] = set()
        self._open_modals: dict[User, Interaction] = {}

    def routes(self) -> list[web.RouteDef]:
        channel, message = r"/channels/{id:\d{1,20}}", r"/messages/{id:\d{1,20}}"
        table: list[tuple[str, str, Action]] = [
            ("GET", "/state", self._state),
            ("GET", "/events", self._events),
            ("PUT", "/roles", _set_roles),
            ("GET", channel + "/messages", _history),
            ("POST", channel + "/messages", _say),
            ("POST", channel + "/posts", _open_post),
            ("POST", channel + "/commands", _run_command),
            ("GET", channel + "/pins", _pins),
            ("GET", "/search", _search),
            ("PUT", message + "/pin", _pin),
            ("DELETE", message + "/pin", _pin),
            ("PATCH", message, _edit),
            ("DELETE", message, _delete),
            ("POST", message + "/thread", _start_thread),
            ("POST", message + "/commands", _run_message_command),
            ("POST", message + "/buttons", _press),
            ("POST", "/modal", self._submit_modal),
        ]
        return [
            web.route(method, "/sandbox/{person}" + path, partial(self._serve, action))
            for method, path, action in table
        ]

    def close_feeds(self) -> None:
        for feed in self._feeds:
            feed.end()

    async def _serve(self, action: Action, request: web.Request) -> web.StreamResponse:
        try:
            result = await action(self._viewer(request.match_info["person"]), request)
            if isinstance(result, Interaction):
                result = await self._first_response(result)
        except DiscordError as error:
            return web.json_response({"error": error.problem or error.message}, status=error.status)
        if isinstance(result, web.StreamResponse):
            return result
        return web.Response(body=to_json(result), content_type="application/json")

    def _viewer(self, who: str) -> Viewer:
        """Find a person by id, by name, or as the first mod, admin or owner. Anyone is a "member"."""
        for guild in list(self._world.guilds.values())[:1]:
            people = sorted((user for user in guild.members if not user.bot), key=lambda u: u is guild.owner)
            for viewer in (Viewer(guild, user) for user in people):
                person = viewer.person(viewer.user)
                if who.lower() in (person.id, person.name.lower(), person.standing, "member"):
                    return viewer
        raise DiscordError(ErrorCode.UNKNOWN_MEMBER, "person", f"Nobody in the sandbox is called {who}.")

    async def _first_response(self, interaction: Interaction) -> object:
        try:
            async with asyncio.timeout(self._world.settings.interaction_deadline):
                await interaction.acknowledgement.wait()
        except TimeoutError:
            raise DiscordError(
                ErrorCode.UNKNOWN_INTERACTION, "bot", "The application did not respond."
            ) from None
        if interaction.modal:
            self._open_modals[interaction.user] = interaction
        return {"choices": interaction.choices, "modal": interaction.modal}

    async def _submit_modal(self, viewer: Viewer, request: web.Request) -> object:
        submission, opener = await _body(request, Submission), self._open_modals.get(viewer.user)
        if not (opener and opener.modal and opener.modal.custom_id == submission.custom_id):
            raise invalid("modal", "This form is no longer open. Copy your text, and open it again.")
        return interactions.submit(opener, submission.fields)

    async def _state(self, viewer: Viewer, _: web.Request) -> object:
        return viewer.state(connected=self._gateway.connected)

    async def _events(self, viewer: Viewer, request: web.Request) -> object:
        feed = Feed(viewer, self._gateway)
        self._feeds.add(feed)
        try:
            return await feed.stream(request)
        finally:
            self._feeds.remove(feed)


async def _body(request: web.Request, model: type[Body]) -> Body:
    try:
        return model.model_validate_json(await request.read())
    except web.HTTPRequestEntityTooLarge:
        raise DiscordError(ErrorCode.TOO_LARGE, "files", limits.UPLOAD_TOO_LARGE) from None
    except ValidationError as error:
        first = error.errors()[0]
        raise invalid("body", f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}") from None


def _channel(viewer: Viewer, request: web.Request) -> Channel:
    return viewer.world.channel(int(request.match_info["id"]), viewer.user)


def _message(viewer: Viewer, request: web.Request) -> Message:
    message = viewer.world.messages.get(int(request.match_info["id"]))
    if message is None or not viewer.sees(message):
        raise DiscordError(ErrorCode.UNKNOWN_MESSAGE)
    return message


async def _set_roles(viewer: Viewer, request: web.Request) -> None:
    wanted, guild = (await _body(request, Roles)).role_ids, viewer.guild
    guild.add_member(viewer.user, roles=[role for role in guild.roles.values() if role.id in wanted])


async def _history(viewer: Viewer, request: web.Request) -> object:
    return [viewer.message(m) for m in _channel(viewer, request).messages[-HISTORY_LENGTH:] if viewer.sees(m)]


async def _pins(viewer: Viewer, request: web.Request) -> object:
    return [*map(viewer.message, posting.pins(_channel(viewer, request)))]


async def _search(viewer: Viewer, request: web.Request) -> object:
    found = search(viewer.guild.channels, viewer.user, request.query.get("text", ""))
    return [*map(viewer.message, found[:HISTORY_LENGTH])]


async def _pin(viewer: Viewer, request: web.Request) -> None:
    message = _message(viewer, request)
    if not viewer.may_pin(message.channel):
        raise DiscordError(ErrorCode.MISSING_PERMISSIONS)
    posting.pin(message, pinned=request.method == "PUT")


async def _say(viewer: Viewer, request: web.Request) -> object:
    draft = (await _body(request, NewMessage)).draft()
    return viewer.message(posting.post(_channel(viewer, request), viewer.user, draft))


async def _open_post(viewer: Viewer, request: web.Request) -> object:
    post = await _body(request, ForumPost)
    forum = _channel(viewer, request)
    return viewer.message(forums.open_post(forum, viewer.user, post.title, post.draft(), post.tag_ids))


async def _edit(viewer: Viewer, request: web.Request) -> None:
    text = (await _body(request, NewMessage)).text
    limits.check_message(text)
    posting.edit_text(_message(viewer, request), viewer.user, text)


async def _delete(viewer: Viewer, request: web.Request) -> None:
    posting.delete(_message(viewer, request), viewer.user)


async def _start_thread(viewer: Viewer, request: web.Request) -> object:
    name = (await _body(request, Named)).name
    return {"id": str(posting.start_thread(_message(viewer, request), viewer.user, name).id)}


async def _run_command(viewer: Viewer, request: web.Request) -> object:
    invocation, channel = await _body(request, CommandInput), _channel(viewer, request)
    declared = commands.find(channel, commands.SLASH, invocation.path).options
    values = {
        name: _option_value(viewer, declared.get(name, {}).get("type"), value)
        for name, value in invocation.options.items()
    }
    return interactions.command(viewer.user, channel, invocation.path, values, invocation.focused)


async def _run_message_command(viewer: Viewer, request: web.Request) -> object:
    name = (await _body(request, Named)).name
    return interactions.message_command(viewer.user, _message(viewer, request), name)


async def _press(viewer: Viewer, request: web.Request) -> object:
    name = (await _body(request, Named)).name
    return interactions.press(viewer.user, _message(viewer, request), name)


def _option_value(viewer: Viewer, kind: int | None, value: str | float | Upload) -> Value:
    """Turn the id that a picker sends into what it names."""
    if isinstance(value, Upload):
        return value.file()
    if kind in (OptionType.USER, OptionType.CHANNEL, OptionType.ROLE, OptionType.MENTIONABLE):
        guild = viewer.guild
        named: list[User | Role | Channel] = [*guild.members, *guild.roles.values(), *guild.channels]
        matches = (each for each in named if str(each.id) == value)
        return next(matches, value)
    return value
