"""Stands in for a model behind Anthropic's Messages API, and OpenAI's Responses and Chat APIs.

It plays scripted turns and keeps each request. A turn is a text, a Call, or a function from the
request's body to one of those. Only a request that offers tools takes a turn, since agents also ask
for titles and summaries on the side; `aside` answers those, and may claim any other request too.
"""

import http.server
import itertools
import json

NUMBERS = itertools.count(1)


class Call:
    def __init__(self, tool, /, **arguments):
        self.tool, self.arguments, self.id = tool, arguments, f"call_{next(NUMBERS)}"


def strings(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in strings(item)]
    return [value] if isinstance(value, str) else []


def text_of(body):
    """All that a request tells the model."""
    return "\n".join(strings(body))


def messages(turn, body):
    if isinstance(turn, Call):
        block = {"type": "tool_use", "id": turn.id, "name": turn.tool, "input": turn.arguments}
        empty, stop = {**block, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
    else:
        block, empty = {"type": "text", "text": turn}, {"type": "text", "text": ""}
        delta, stop = {"type": "text_delta", "text": turn}, "end_turn"
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": f"msg_{next(NUMBERS)}", "type": "message", "role": "assistant", "usage": usage}
    head["model"] = body.get("model")
    return {**head, "content": [block], "stop_reason": stop}, [
        {"type": "message_start", "message": {**head, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(turn, body):
    item = {"id": f"item_{next(NUMBERS)}", "status": "completed"}
    if isinstance(turn, Call):
        item |= {"type": "function_call", "call_id": turn.id, "name": turn.tool}
        item["arguments"] = json.dumps(turn.arguments)
    else:
        content = [{"type": "output_text", "text": turn, "annotations": []}]
        item |= {"type": "message", "role": "assistant", "content": content}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    head = {"id": f"resp_{next(NUMBERS)}", "object": "response", "model": body.get("model")}
    whole = {**head, "status": "completed", "output": [item], "usage": usage}
    return whole, [
        {"type": "response.created", "response": {**head, "status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def chat(turn, body):
    message, stop = {"role": "assistant", "content": turn}, "stop"
    if isinstance(turn, Call):
        function = {"name": turn.tool, "arguments": json.dumps(turn.arguments)}
        call = {"index": 0, "id": turn.id, "type": "function", "function": function}
        message, stop = {**message, "content": None, "tool_calls": [call]}, "tool_calls"
    head = {"id": f"chat_{next(NUMBERS)}", "created": 1, "model": body.get("model")}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    chunk = {**head, "object": "chat.completion.chunk"}
    choice = {"index": 0, "message": message, "finish_reason": stop}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}, [
        {**chunk, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
        "[DONE]",
    ]


APIS = {"/messages": messages, "/responses": responses, "/chat/completions": chat}


def event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status, kind, text):
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.send(404, "application/json", "{}")

    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        api = next((api for end, api in APIS.items() if path.endswith(end)), None)
        if not api:
            return self.do_GET()
        body = json.loads(sent)
        whole, events = api(self.server.answer(body), body)
        if body.get("stream"):
            return self.send(200, "text/event-stream", "".join(map(event, events)))
        return self.send(200, "application/json", json.dumps(whole))


class Stub(http.server.ThreadingHTTPServer):
    """`requests` has the bodies that took a turn since `play`, and `asides` all the others."""

    def __init__(self, listener):
        super().__init__(listener.getsockname(), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.aside = lambda body: None if body.get("tools") else "Nothing to add."
        self.play()

    def play(self, *turns):
        """Starts a new script. After its last turn the model only says "Done."."""
        self.turns, self.requests, self.asides = list(turns), [], []

    def prompt(self, number=0):
        return text_of(self.requests[number])

    def answer(self, body):
        if (turn := self.aside(body)) is not None:
            self.asides.append(body)
            return turn
        self.requests.append(body)
        turn = self.turns.pop(0) if self.turns else "Done."
        return turn(body) if callable(turn) else turn
