"""The little of MLS (RFC 9420) that a voice server speaks itself: it proposes, and passes commits on."""

import struct

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

MLS_1_0, PUBLIC_MESSAGE, BASIC_CREDENTIAL = 1, 1, 1
EXTERNAL, PROPOSAL, ADD, REMOVE = 2, 2, 1, 3
APPEND = b"\0"


def vector(content):
    """The top two bits of its length say how many bytes that takes."""
    length = len(content)
    return (bytes([length]) if length < 64 else struct.pack(">H", 0x4000 | length)) + content


def adding(key_package):
    return struct.pack(">H", ADD) + key_package


def removing(leaf):
    return struct.pack(">HI", REMOVE, leaf)


class ExternalSender:
    def __init__(self):
        self._key = ec.generate_private_key(ec.SECP256R1())
        point = self._key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self.package = vector(point) + struct.pack(">H", BASIC_CREDENTIAL) + vector(b"\0")

    def propose(self, group_id, epoch, proposals):
        return APPEND + vector(b"".join(self._signed(group_id, epoch, each) for each in proposals))

    def _signed(self, group_id, epoch, proposal):
        content = b"".join(
            [
                struct.pack(">HH", MLS_1_0, PUBLIC_MESSAGE),
                vector(struct.pack(">Q", group_id)),
                struct.pack(">QBI", epoch, EXTERNAL, 0),
                vector(b""),
                bytes([PROPOSAL]),
                proposal,
            ]
        )
        labelled = vector(b"MLS 1.0 FramedContentTBS") + vector(content)
        return content + vector(self._key.sign(labelled, ec.ECDSA(hashes.SHA256())))


class _Cursor:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, length):
        self.at += length
        return self.data[self.at - length : self.at]

    def skip_vectors(self, count):
        for _ in range(count):
            width = 1 << (self.data[self.at] >> 6)
            self.take(int.from_bytes(self.take(width)) % (1 << (8 * width - 2)))


def commit_and_welcome(joined):
    """A member sends the two end to end, so the commit must be walked to find where it stops."""
    cursor = _Cursor(joined)
    cursor.take(4)  # version, wire format
    cursor.skip_vectors(1)  # group id
    cursor.take(13)  # epoch, sender
    cursor.skip_vectors(1)  # authenticated data
    cursor.take(1)  # content type
    cursor.skip_vectors(1)  # proposals
    if cursor.take(1) == b"\1":  # an update path follows
        cursor.skip_vectors(2)  # the leaf's keys
        cursor.take(2)  # credential type
        cursor.skip_vectors(6)  # identity, capabilities
        cursor.take(1)  # source
        cursor.skip_vectors(4)  # parent hash, extensions, signature, path nodes
    cursor.skip_vectors(3)  # signature, confirmation tag, membership tag
    return joined[: cursor.at], joined[cursor.at :]
