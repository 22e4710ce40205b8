"""A sub-agent: it searches and reads in a loop of its own, so the pages stay out of the conversation."""

from kibitz import ExtensionContext, tool

PROMPT = "Research the question. Read the best sources, and answer in one paragraph with their addresses."


@tool(timeout=300)
async def research(ctx: ExtensionContext, question: str) -> str:
    """Look into a question that needs several web pages."""
    tools = [ctx.hub.tools[name] for name in ("web_search", "read_url") if name in ctx.hub.tools]
    status = await ctx.send_text("-# Researching…")
    try:
        return await ctx.run_agent(question, prompt=PROMPT, tools=tools)
    finally:
        await ctx.delete(status)
