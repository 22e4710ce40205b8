"""The demo server that `kibitz up` shows, with its people, roles and channels."""

from kibitz_sandbox.model import Channel
from kibitz_sandbox.permissions import Permission
from kibitz_sandbox.sandbox import Sandbox
from kibitz_sandbox.users import User

MODERATE = Permission.MANAGE_MESSAGES | Permission.MANAGE_THREADS | Permission.PIN_MESSAGES


def add_demo_server(discord: Sandbox) -> None:
    """Call it before the sandbox starts: ids are then the same in every run, so stored settings apply."""
    guild = discord.add_guild("The Back Room", owner=discord.owner)
    regulars = guild.add_role("Regulars")
    mods = guild.add_role("Mods", MODERATE)
    admins = guild.add_role("Admins", MODERATE | Permission.MANAGE_GUILD)
    member = guild.add_member("Mia")
    mod = guild.add_member("Theo", roles=[regulars, mods])
    admin = guild.add_member("Ada", roles=[regulars, admins])

    chat = guild.add_category("Chat")
    general = guild.add_channel("general", category=chat, topic="Mention the bot to ask it anything.")
    guild.add_channel("random", category=chat, topic="Each channel is its own conversation.")
    forum = guild.add_forum("help", category=chat, topic="One post for each question.")
    general.add_thread("Weekend plans", owner=mod)

    staff = guild.add_category("Staff")
    staff.overwrite(guild.everyone, deny=Permission.VIEW_CHANNEL)
    for role in (mods, admins, guild.bot_role):
        staff.overwrite(role, allow=Permission.VIEW_CHANNEL)
    guild.add_channel("mod-room", category=staff, topic="Only mods and admins see this channel.")

    for person in (member, mod, admin, discord.owner):
        discord.dm(person)

    # Ids are counted up, so additions go last: settings that were stored for the ids above must still apply.
    guild.add_member(mod, roles=[regulars, mods, guild.add_role("Helpers")])
    for name in ("Question", "Bug", "Setup"):
        forum.add_tag(name)
    for name in ("Needs a human", "Solved"):
        forum.add_tag(name, moderated=True)
    forum.overwrite(guild.bot_role, allow=Permission.MANAGE_THREADS)
    _add_news(discord, guild.add_channel("news", category=chat, topic="A pin, a card and a webhook."), mod)


def _add_news(discord: Sandbox, news: Channel, mod: User) -> None:
    """What a person cannot type on the page, to reply to and to ask about."""
    assert news.guild
    discord.pin(discord.say(mod, news, "The quiz is on the first Friday of each month, at 19:00."))
    scores = [{"type": 10, "content": "## Quiz scores\n1. Ada, 42 points\n2. Mia, 39 points"}]
    card = {"type": 17, "accent_color": 0xD99A1F, "components": scores}
    discord.say(news.guild.add_member("Scorekeeper", bot=True), news, components=[card])
    release = {"title": "Version 2.1", "description": "Adds a dark theme.", "footer": {"text": "Changelog"}}
    discord.say(discord.add_user("Releases", webhook=True), news, embeds=[release])
