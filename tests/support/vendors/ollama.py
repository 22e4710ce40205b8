"""Ollama's /api/chat, which streams lines of JSON."""

import json

from tests.support.vendors.steps import Error, Wire


class Ollama(Wire):
    path = "/api/chat"
    content_type = "application/x-ndjson"
    overflow = Error(400, "the input length exceeds the context length")

    def line(self, message, **fields):
        head = {"model": self.body["model"], "created_at": "2026-01-01T00:00:00Z", "done": False}
        return (
            json.dumps({**head, "message": {"role": "assistant", "content": "", **message}, **fields}) + "\n"
        )

    def text(self, text):
        return self.line({"content": text})

    def thinking(self, step):
        return self.line({"thinking": step.text})

    def call(self, call):
        return self.line({"tool_calls": [{"function": {"name": call.name, "arguments": call.arguments}}]})

    def finish(self, step):
        counts = {"prompt_eval_count": step.input_tokens, "eval_count": step.output_tokens}
        return self.line({}, done=True, done_reason=step.reason, **counts)

    def error_body(self, error):
        return {"error": error.message}

    def error(self, error):
        return json.dumps(self.error_body(error)) + "\n"
