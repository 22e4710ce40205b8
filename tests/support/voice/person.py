"""Someone's Discord client in a call. It uses libdave, Discord's own library, where the bot uses davey."""

import asyncio
import itertools
import struct
import time

import dave

SILENCE = b"\xf8\xff\xfe"
FRAME_SECONDS = 0.02

_ssrcs = itertools.count(100)


class Person:
    def __init__(self, user, server):
        self.user, self.id, self.ssrc = user, str(user.id), next(_ssrcs)
        self.heard = []
        """The bot's speech as (time, Opus), without the frames of silence."""
        self.undecryptable = 0
        self.mls = None
        self._server = server
        self._sequence = 65_500  # so that it wraps within the first second
        self._encryptor, self._decryptor = dave.Encryptor(), dave.Decryptor()
        self._encryptor.assign_ssrc_to_codec(self.ssrc, dave.Codec.opus)

    def start_afresh(self, group_id, external_sender):
        """Returns a key package, by which they can be added to a group."""
        self.mls = dave.Session()
        self.mls.set_external_sender(external_sender)
        self.mls.init(1, group_id, self.id)
        return self.mls.get_marshalled_key_package()

    def take_new_keys(self, bot_id):
        self._encryptor.set_key_ratchet(self.mls.get_key_ratchet(self.id))
        self._decryptor.transition_to_key_ratchet(self.mls.get_key_ratchet(bot_id))

    def receive(self, frame):
        if frame != SILENCE:
            if opus := self._decryptor.decrypt(dave.MediaType.audio, frame):
                self.heard.append((time.monotonic(), opus))
            else:
                self.undecryptable += 1

    def packet(self, opus, *, encrypted=True):
        """With a header extension and, every other time, padding, as real clients send."""
        self._sequence += 1
        if encrypted and opus != SILENCE:
            opus = self._encryptor.encrypt(dave.MediaType.audio, self.ssrc, opus)
        padding = b"\0\0\3" * (self._sequence % 2)
        flags = 0xB0 if padding else 0x90
        header = struct.pack(">BBHII", flags, 0x78, self._sequence % 65_536, 960 * self._sequence, self.ssrc)
        return self._server.seal(header + b"\xbe\xde\0\1", b"\x10\xff\0\0" + opus + padding)

    async def say(self, frames, *, network=list, encrypted=True):
        """Send Opus frames at the pace of speech, and return when the last one went.

        `network` may lose and reorder the packets.
        """
        packets = network([self.packet(opus, encrypted=encrypted) for opus in frames])
        began = time.monotonic()
        for number, packet in enumerate(packets):
            await asyncio.sleep(began + number * FRAME_SECONDS - time.monotonic())
            self._server.forward(packet)
        ended = time.monotonic()
        for _ in range(5):
            await asyncio.sleep(FRAME_SECONDS)
            self._server.forward(self.packet(SILENCE))
        return ended

    def take_heard(self):
        heard, self.heard = self.heard, []
        return [opus for _, opus in heard]
