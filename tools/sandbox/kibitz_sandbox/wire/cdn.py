"""Attachments, behind signed addresses that expire."""

import hmac
import secrets
import time
from urllib.parse import quote

from aiohttp import web

from kibitz_sandbox.messages import Attachment
from kibitz_sandbox.model import World

PICTURES = {"image/png", "image/jpeg", "image/gif", "image/webp"}
_KEY = secrets.token_bytes()


def signed_path(world: World, attachment: Attachment) -> str:
    now = time.time()
    issued, expires = f"{int(now):x}", f"{int(now + world.settings.attachment_lifetime):x}"
    path = f"/attachments/{attachment.channel_id}/{attachment.id}/{quote(attachment.file.name, safe='')}"
    return f"{path}?ex={expires}&is={issued}&hm={_signature(attachment.id, expires, issued)}&"


def routes(world: World) -> list[web.RouteDef]:
    async def download(request: web.Request) -> web.Response:
        attachment = world.attachments.get(int(request.match_info["id"]))
        expires, issued, signature = (request.query.get(key, "") for key in ("ex", "is", "hm"))
        signed = attachment and signature == _signature(attachment.id, expires, issued)
        if not (attachment and signed and time.time() < int(expires, 16)):
            return web.Response(status=404, text="This content is no longer available.")
        file = attachment.file
        if file.content_type in PICTURES:
            return web.Response(body=file.data, content_type=file.content_type)
        # An upload shares the page's origin, so a browser must never run it.
        return web.Response(body=file.data, headers={"Content-Disposition": "attachment"})

    return [web.get(r"/attachments/{channel_id}/{id:\d{1,20}}/{name:.*}", download)]


def _signature(attachment_id: int, expires: str, issued: str) -> str:
    return hmac.digest(_KEY, f"{attachment_id}:{expires}:{issued}".encode(), "sha256").hex()
