"""The gateway WebSocket: sessions, shards, heartbeats and resuming."""

import asyncio
import json
import secrets
from collections import deque
from contextlib import suppress
from enum import IntEnum

from aiohttp import WSMsgType, web

from kibitz_sandbox.bot_api import payloads
from kibitz_sandbox.bot_api.events import Intent, event_for
from kibitz_sandbox.channels import ChannelType
from kibitz_sandbox.model import Guild, Json, World
from kibitz_sandbox.permissions import Permission

ACK_DELAY = 0.02  # discord.py notes a heartbeat's time after sending it, so an instant ACK confuses it
REPLAY_LIMIT = 2000


class Op(IntEnum):
    DISPATCH = 0
    HEARTBEAT = 1
    IDENTIFY = 2
    PRESENCE = 3
    VOICE_STATE = 4
    RESUME = 6
    REQUEST_MEMBERS = 8
    INVALID_SESSION = 9
    HELLO = 10
    ACK = 11


class Close(IntEnum):
    UNKNOWN_ERROR = 4000
    DECODE_ERROR = 4002
    NOT_AUTHENTICATED = 4003
    WRONG_TOKEN = 4004
    ALREADY_AUTHENTICATED = 4005
    INVALID_SHARD = 4010
    DISALLOWED_INTENTS = 4014


class Connection:
    """One WebSocket. Its frames, and finally its close code, are sent in order from a queue."""

    def __init__(self) -> None:
        self.outgoing: asyncio.Queue[str | Close] = asyncio.Queue()
        self.session: Session | None = None
        self.silent = False

    def send(self, op: Op, data: object = None) -> None:
        self.write(json.dumps({"op": op, "d": data, "s": None, "t": None}))

    def write(self, frame: str) -> None:
        if not self.silent:
            self.outgoing.put_nowait(frame)

    def close(self, code: Close) -> None:
        self.detach()
        self.outgoing.put_nowait(code)

    def detach(self) -> None:
        if self.session and self.session.connection is self:
            self.session.connection = None

    async def send_queued(self, socket: web.WebSocketResponse) -> None:
        with suppress(ConnectionError):
            while isinstance(item := await self.outgoing.get(), str):
                await socket.send_str(item)
            await socket.close(code=item)


class Session:
    """A gateway session, from one IDENTIFY. It outlives its socket, and keeps events for a RESUME."""

    def __init__(self, shard: int, shards: int, intents: Intent) -> None:
        self.id = secrets.token_hex(16)
        self.shard, self.shards, self.intents = shard, shards, intents
        self.connection: Connection | None = None
        self.sequence = 0
        self.sent: deque[str] = deque(maxlen=REPLAY_LIMIT)

    def covers(self, guild: Guild | None) -> bool:
        return self.shard == ((guild.id >> 22) % self.shards if guild else 0)

    def dispatch(self, name: str, payload: Json) -> None:
        self.sequence += 1
        self.sent.append(json.dumps({"op": Op.DISPATCH, "t": name, "s": self.sequence, "d": payload}))
        if self.connection:
            self.connection.write(self.sent[-1])


class Gateway:
    def __init__(self, world: World) -> None:
        self.world = world
        self.identifies = 0
        self.resumes = 0
        self.member_requests = 0
        self.presence: Json | None = None
        self._sessions: dict[str, Session] = {}
        self._connections: set[Connection] = set()
        world.listeners.append(self.dispatch)

    @property
    def url(self) -> str:
        return self.world.url.replace("http", "ws", 1) + "/gateway"

    @property
    def connected(self) -> bool:
        """Whether every shard has a working socket."""
        live = [each for each in self._sessions.values() if each.connection and not each.connection.silent]
        return bool(live) and len({session.shard for session in live}) >= live[0].shards

    def dispatch(self, name: str, subject: object) -> None:
        if event := event_for(name, subject):
            for session in self._sessions.values():
                if session.covers(event.guild) and event.intent in session.intents:
                    session.dispatch(name, event.payload(Intent.MESSAGE_CONTENT in session.intents))

    def drop(self, *, resumable: bool = True) -> None:
        """Close every socket. If not `resumable`, the bot must identify again and misses what happens."""
        for connection in self._connections:
            connection.close(Close.UNKNOWN_ERROR)
        if not resumable:
            self._sessions.clear()
        self.world.emit("CONNECTION")

    def go_silent(self) -> None:
        """Leave the open sockets open, but send nothing more on them."""
        for connection in self._connections:
            connection.silent = True
        self.world.emit("CONNECTION")

    async def serve(self, request: web.Request) -> web.StreamResponse:
        if self.world.settings.refuse_connections:
            return web.Response(status=503)
        socket, connection = web.WebSocketResponse(compress=False, timeout=1), Connection()
        await socket.prepare(request)
        self._connections.add(connection)
        connection.send(Op.HELLO, {"heartbeat_interval": int(self.world.settings.heartbeat_interval * 1000)})
        sending = asyncio.create_task(connection.send_queued(socket))
        try:
            while (frame := await socket.receive()).type is WSMsgType.TEXT:
                self._receive(connection, frame.data)
            if frame.type is WSMsgType.CLOSE and frame.data in (1000, 1001) and connection.session:
                self._sessions.pop(connection.session.id, None)
        finally:
            self._connections.remove(connection)
            connection.close(Close.UNKNOWN_ERROR)
            self.world.emit("CONNECTION")
            await sending
        return socket

    def _receive(self, connection: Connection, text: str) -> None:
        if connection.silent:
            return
        try:
            frame = json.loads(text)
            self._handle(connection, frame["op"], frame["d"])
        except (ValueError, KeyError, TypeError):
            connection.close(Close.DECODE_ERROR)
        self.world.emit("CONNECTION")

    def _handle(self, connection: Connection, op: int, data: Json) -> None:
        if op == Op.HEARTBEAT:
            asyncio.get_running_loop().call_later(ACK_DELAY, connection.send, Op.ACK)
        elif op in (Op.IDENTIFY, Op.RESUME) and connection.session:
            connection.close(Close.ALREADY_AUTHENTICATED)
        elif op == Op.IDENTIFY:
            self._identify(connection, data)
        elif op == Op.RESUME:
            self._resume(connection, data)
        elif connection.session is None:
            connection.close(Close.NOT_AUTHENTICATED)
        elif op == Op.PRESENCE:
            self.presence = data
        elif op == Op.VOICE_STATE:
            self._change_voice(connection.session, data)
        elif op == Op.REQUEST_MEMBERS:
            connection.session.dispatch("GUILD_MEMBERS_CHUNK", self._members(data))

    def _members(self, data: Json) -> Json:
        """Only by their ids, which takes no privileged intent."""
        self.member_requests += 1
        guild, wanted = self.world.guilds[int(data["guild_id"])], set(map(int, data["user_ids"]))
        found = [user for user in guild.members if user.id in wanted]
        return {
            "guild_id": str(guild.id),
            "members": [payloads.member(guild, user) for user in found],
            "not_found": [*map(str, wanted - {user.id for user in found})],
            "chunk_index": 0,
            "chunk_count": 1,
            "nonce": data.get("nonce"),
        }

    def _change_voice(self, session: Session, data: Json) -> None:
        """As with Discord, asking for a channel that the bot may not join, or a full one, gets no answer."""
        guild, bot = self.world.guilds[int(data["guild_id"])], self.world.bot
        channel = self.world.channels.get(int(data["channel_id"] or 0))
        if channel is None:
            guild.move(bot, None)
        elif channel.type is ChannelType.VOICE and channel.allows(bot, Permission.CONNECT):
            others = sum(where is channel for user, where in guild.voice.items() if user is not bot)
            if 0 < channel.user_limit <= others and not channel.allows(bot, Permission.MOVE_MEMBERS):
                return
            guild.move(bot, channel)
            server = {"token": secrets.token_hex(8), "endpoint": self.world.settings.voice_endpoint}
            session.dispatch("VOICE_SERVER_UPDATE", server | {"guild_id": str(guild.id)})

    def _identify(self, connection: Connection, data: Json) -> None:
        self.identifies += 1
        settings, intents = self.world.settings, Intent(data["intents"])
        shard, shards = data.get("shard", (0, 1))
        withheld = Intent.MEMBERS | Intent.PRESENCES
        if not settings.message_content:
            withheld |= Intent.MESSAGE_CONTENT
        if data["token"] != settings.token:
            connection.close(Close.WRONG_TOKEN)
        elif intents & withheld:
            connection.close(Close.DISALLOWED_INTENTS)
        elif not 0 <= shard < shards:
            connection.close(Close.INVALID_SHARD)
        else:
            self.presence = data.get("presence")
            self._begin(connection, Session(shard, shards, intents))

    def _begin(self, connection: Connection, session: Session) -> None:
        others = [old for old in self._sessions.values() if old.connection or old.shard != session.shard]
        self._sessions = {each.id: each for each in (*others, session)}
        connection.session, session.connection = session, connection
        guilds = [guild for guild in self.world.guilds.values() if session.covers(guild)]
        application = payloads.application(self.world)
        ready = {
            "v": 10,
            "user": payloads.user(self.world.bot),
            "guilds": [{"id": str(guild.id), "unavailable": True} for guild in guilds],
            "session_id": session.id,
            "resume_gateway_url": self.url,
            "shard": [session.shard, session.shards],
            "application": {"id": application["id"], "flags": application["flags"]},
        }
        session.dispatch("READY", ready)
        for guild in guilds if Intent.GUILDS in session.intents else []:
            session.dispatch("GUILD_CREATE", payloads.guild(guild) | {"unavailable": False})

    def _resume(self, connection: Connection, data: Json) -> None:
        session = self._sessions.get(data["session_id"])
        if data["token"] != self.world.settings.token:
            connection.close(Close.WRONG_TOKEN)
        elif session is None or not 0 <= (missed := session.sequence - data["seq"]) <= len(session.sent):
            connection.send(Op.INVALID_SESSION, False)
        else:
            self.resumes += 1
            connection.session, session.connection = session, connection
            for frame in list(session.sent)[len(session.sent) - missed :]:
                connection.write(frame)
            session.dispatch("RESUMED", {})
