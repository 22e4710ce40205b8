"""A club with a forum as its help desk, and a handbook as its knowledge."""

from kibitz_contracts.control import OPERATOR
from kibitz_sandbox.messages import File
from kibitz_sandbox.permissions import Permission
from kibitz_storage.control import OperationClient
from tests.support.memory import MemoryClub
from tests.support.processes import eventually

FEE = "Membership costs 42 euros a year."
HANDBOOK = File(
    "handbook.md",
    f"# Handbook\n\n## Fees\n\n{FEE} Pay the annual fee by bank transfer.\n\n"
    "## Clocks\n\nError E17 on the chess clock means that its battery is empty. Replace it.".encode(),
)
KNOWN = ("Annual fee", "How much does membership cost?")
UNKNOWN = ("Photosynthesis", "Why are the leaves of plants green?")


class DeskClub(MemoryClub):
    """Hal has the helpers' role, and is no mod."""

    def __init__(self, stack):
        super().__init__(stack)
        self.helpers = self.guild.add_role("Helpers")
        self.hal = self.guild.add_member("Hal", roles=[self.helpers])
        self.forum = self.add_forum("help")
        self.model.script = lambda body: "It is 42 euros [1]."
        self.model.requests.clear()
        self.operator = OperationClient(stack.broker, OPERATOR, self.guild.id)

    def add_forum(self, name):
        forum = self.guild.add_forum(name)
        for tag in ("Billing", "Needs a human", "Solved"):
            forum.add_tag(tag, moderated=tag != "Billing")
        forum.overwrite(self.guild.bot_role, allow=Permission.MANAGE_THREADS | Permission.VIEW_CHANNEL)
        return forum

    async def open(self):
        await self.learn(HANDBOOK)
        await self.switch_on(self.forum)
        return self

    async def learn(self, file):
        adding = self.discord.command(self.ada, self.general, "knowledge add", file=file)
        await self.discord.until(lambda: (adding.answer or "").startswith("Added"), timeout=90)
        await self.settled()

    async def switch_on(self, channel):
        return await self.run(self.ada, "helpdesk on", channel=channel, helpers=self.helpers)

    def start_post(self, title, text, *, by=None, forum=None, **options):
        """Returns its first message."""
        return self.discord.forum_post(by or self.ann, forum or self.forum, title, text, **options)

    async def post(self, title, text, **options):
        """Returns its thread, once the bot has done all that it does."""
        thread = self.start_post(title, text, **options).channel
        await self.discord.until(lambda: thread.bot_messages, timeout=60)
        await self.quiet()
        return thread

    async def write(self, text, where, **options):
        """Returns the message, once the bot has dealt with it."""
        message = self.say(text, where=where, **options)
        await self.quiet()
        return message

    async def quiet(self):
        """A command is answered only after the gateway has seen what came before it."""
        await self.run(self.ben, "help")

        async def is_quiet():
            await self.stack.idle(timeout=60)
            names = ("turns", "helpdesk", "database", "gateway")
            return not await self.stack.broker.run(
                "EXISTS", "kibitz:outbox:0", *(f"kibitz:queue:{n}" for n in names)
            )

        await eventually(is_quiet, timeout=60)

    async def sources_for(self, post, **options):
        """All that the model is given for a mention, by default in a new public channel."""
        await self.quiet()
        await self.settled()
        return await self.prompt_for(post[1], by=self.mo, **options)

    async def press(self, member, message, label):
        """Returns what they are told."""
        press = self.discord.press(member, message, label)
        await self.discord.until(lambda: press.followups, timeout=30)
        return press.followups[0].content

    async def mark(self, member, message, **fields):
        form = self.discord.message_command(member, message, "Mark as solution")
        await self.discord.until(lambda: form.modal, timeout=30)
        answer = await self.outcome(self.discord.submit(form, **fields))
        await self.settled()
        return answer


def posted(channel):
    return [message for message in channel.bot_messages if message.content and not message.ephemeral]


def pings(*channels):
    return [message for channel in channels for message in channel.bot_messages if message.pings]


def tags(thread):
    return [tag.name for tag in thread.tags]
