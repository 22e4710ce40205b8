"""`Sandbox`: what a test or a benchmark uses to set up servers, act as people and inject faults."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeVar

from aiohttp import web

from kibitz_sandbox import browser_security, forums, interactions, posting
from kibitz_sandbox.bot_api import cdn
from kibitz_sandbox.bot_api.faults import Failure, Hold, Match
from kibitz_sandbox.bot_api.gateway import Gateway
from kibitz_sandbox.bot_api.requests import PREFIX, Request
from kibitz_sandbox.bot_api.rest import Rest
from kibitz_sandbox.bot_api.routes import Routes
from kibitz_sandbox.channels import Tag
from kibitz_sandbox.commands import Value
from kibitz_sandbox.components import ComponentType
from kibitz_sandbox.drafts import ALL_MENTIONS, Draft, Reference
from kibitz_sandbox.interactions import Interaction
from kibitz_sandbox.messages import IS_COMPONENTS_V2, SUPPRESS_EMBEDS, Attachment, File
from kibitz_sandbox.model import Channel, Guild, Json, Message, World
from kibitz_sandbox.people import page
from kibitz_sandbox.people.api import PeopleApi
from kibitz_sandbox.people.limits import MAX_BODY_BYTES
from kibitz_sandbox.settings import Settings
from kibitz_sandbox.users import User

T = TypeVar("T")


class Sandbox:
    """A local Discord, served on loopback inside `async with`. Keywords are the fields of `Settings`."""

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings(**settings)
        self.world = World(self.settings)
        self.bot, self.owner = self.world.bot, self.world.owner
        self.gateway = Gateway(self.world)
        self._routes = Routes(self.world, self.gateway)
        self._rest = Rest(self.world, self._routes)
        self._people = PeopleApi(self.world, self.gateway)
        self._changed = asyncio.Event()
        self.world.listeners.append(self._wake)

    async def __aenter__(self) -> Self:
        app = web.Application(middlewares=[browser_security.same_origin_only], client_max_size=MAX_BODY_BYTES)
        app.on_response_prepare.append(browser_security.add_browser_rules)
        app.on_shutdown.append(self._shut_down)
        app.add_routes([web.get("/healthz", _healthy), web.get("/gateway{slash:/?}", self.gateway.serve)])
        app.add_routes(
            [*self._rest.routes(), *cdn.routes(self.world), *self._people.routes(), *page.routes()]
        )
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.settings.port, backlog=1024).start()
        self.world.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.world.ids.live = True
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    @property
    def url(self) -> str:
        return self.world.url

    @property
    def api_url(self) -> str:
        return self.url + PREFIX

    @property
    def token(self) -> str:
        return self.settings.token

    @property
    def commands(self) -> list[Json]:
        return self.world.commands

    @property
    def syncs(self) -> int:
        return self._routes.syncs

    def add_guild(self, name: str, *, owner: User | None = None) -> Guild:
        return Guild(self.world, name, owner or self.add_user("Founder"))

    def add_user(self, name: str, *, webhook: bool = False, application_id: int | None = None) -> User:
        user = self.world.add_user(name, webhook=webhook)
        user.application_id = application_id
        return user

    def host(self, url: str, picture: File) -> str:
        """Pretend that a picture is at this address on the web, for embeds and components to show."""
        stored = self.world.web[url] = Attachment(self.world.ids.next(), 0, picture)
        self.world.attachments[stored.id] = stored
        return url

    def dm(self, user: User) -> Channel:
        return self.world.dm(user)

    def say(
        self,
        author: User,
        channel: Channel,
        text: str = "",
        *,
        reply_to: Message | None = None,
        ping: bool = True,
        files: Iterable[File] = (),
        embeds: Iterable[Json] = (),
        components: Iterable[Json] = (),
        forward: Message | None = None,
        flags: int = 0,
        age: float = 0.0,
    ) -> Message:
        """Post a message. `ping` is whether a reply mentions its target; `age` backdates it, in seconds."""
        layout = [*components]
        flags |= IS_COMPONENTS_V2 if any(each["type"] != ComponentType.ROW for each in layout) else 0
        body = {"content": text, "embeds": [*embeds], "components": layout, "flags": flags}
        draft = Draft.model_validate(body | {"uploads": dict(enumerate(files))})
        draft.allowed_mentions = ALL_MENTIONS.model_copy(update={"replied_user": ping})
        if reply_to:
            draft.message_reference = Reference(message_id=reply_to.id)
        return posting.post(channel, author, draft, message_id=self.world.ids.next(age), forward=forward)

    def forum_post(
        self,
        author: User,
        forum: Channel,
        title: str,
        text: str,
        *,
        tags: Iterable[Tag] = (),
        files: Iterable[File] = (),
    ) -> Message:
        """Open a post. The result is its first message, whose `channel` is the new thread."""
        draft = Draft(content=text, uploads=dict(enumerate(files)))
        return forums.open_post(forum, author, title, draft, [tag.id for tag in tags])

    def start_thread(self, user: User, message: Message, name: str) -> Channel:
        return posting.start_thread(message, user, name)

    def edit(self, message: Message, text: str) -> None:
        posting.edit_text(message, message.author, text)

    def pin(self, message: Message, *, pinned: bool = True) -> None:
        posting.pin(message, pinned=pinned)

    def preview_link(self, message: Message, embed: Json) -> None:
        """Add a link's preview. Discord sends this as an update that has no edit time."""
        if not message.flags & SUPPRESS_EMBEDS:
            message.embeds = [*message.embeds, embed]
            self.world.emit("MESSAGE_UPDATE", message)

    def delete(self, *messages: Message, event: bool = True) -> None:
        """Delete one message, or several of one channel in bulk. Without `event`, the bot is not told."""
        for message in messages:
            posting.remove(message)
        if not event:
            self._wake()
        elif len(messages) == 1:
            self.world.emit("MESSAGE_DELETE", messages[0])
        else:
            self.world.emit("MESSAGE_DELETE_BULK", list(messages))

    def repeat(self, subject: Message | Interaction) -> None:
        """Send the event that announced a message or an interaction once more."""
        name = "MESSAGE_CREATE" if isinstance(subject, Message) else "INTERACTION_CREATE"
        self.gateway.dispatch(name, subject)

    def command(self, user: User, channel: Channel, path: str, /, **options: Value) -> Interaction:
        return interactions.command(user, channel, path, options)

    def autocomplete(
        self, user: User, channel: Channel, path: str, focused: str, /, **options: Value
    ) -> Interaction:
        return interactions.command(user, channel, path, {focused: "", **options}, focused)

    def message_command(self, user: User, message: Message, name: str) -> Interaction:
        return interactions.message_command(user, message, name)

    def press(self, user: User, message: Message, button: str) -> Interaction:
        """Press the button with this label or custom id."""
        return interactions.press(user, message, button)

    def submit(self, interaction: Interaction, /, **fields: str) -> Interaction:
        """Submit the modal that the bot opened. A field that is not given keeps its prefilled text."""
        return interactions.submit(interaction, fields)

    async def until(self, condition: Callable[[], T | None], *, timeout: float = 10.0) -> T:
        """Wait until `condition()` is true, and return its value. It is tried again on every change."""
        try:
            async with asyncio.timeout(timeout):
                while not (result := condition()):
                    await self._changed.wait()
        except TimeoutError:
            last = "".join(f"\n  {r.method} {r.path} -> {r.status}" for r in self.requests()[-10:])
            raise TimeoutError(
                f"Still false after {timeout} s. The last requests:{last or ' none'}"
            ) from None
        return result

    def requests(self, pattern: str = "*") -> list[Request]:
        return [request for request in self._rest.log if request.matches(pattern)]

    def fail(
        self, match: Match, status: int, *, code: int = 0, times: int = 1, after: bool = False
    ) -> Failure:
        """Fail the next matching requests, before or `after` they act. Status 0 cuts the connection."""
        self._rest.failures.append(Failure(match=match, times=times, status=status, code=code, after=after))
        return self._rest.failures[-1]

    def hold(self, match: Match, *, times: int = 1) -> Hold:
        """Let the next matching requests take effect, but keep their answers until `release()`."""
        self._rest.holds.append(Hold(match=match, times=times))
        return self._rest.holds[-1]

    def _wake(self, *_: object) -> None:
        self._changed.set()
        self._changed.clear()

    async def _shut_down(self, _: web.Application) -> None:
        self.gateway.drop()
        self._people.close_feeds()
        for hold in self._rest.holds:
            hold.release()


async def _healthy(_: web.Request) -> web.Response:
    return web.json_response({"status": "ok"})
