"""An OpenAI-style chat server on loopback, whose synthetic models have known scores."""

import json
import random
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ACCURACIES = {"strong": 0.9, "weak": 0.15}
JUDGE = "judge"
API_KEY = "mock-credential-5f0c1e77"
NO_RESPONSE = "no response"
ERROR_BODY = "error body"  # with HTTP status 200, as some gateways send it
ERROR_CHOICE = "error choice"  # an empty completion whose `finish_reason` is "error"
NULL_CONTENT = "null content"


def build_documents(question_count):
    return [
        {"question": f"Is {index} a number?", "answer": "yes"} for index in range(question_count)
    ]


def is_correct(model, question_index):
    return random.Random(f"{model}/{question_index}").random() < ACCURACIES[model]


class MockServer(ThreadingHTTPServer):
    """Counts its requests, and fails those that `select_fault` selects.

    Attributes:
        select_fault: Given a model and the number of this request to it, from 1, returns an HTTP
            status, one of the faults above, or None for an answer.
        request_counts: By model, including the requests that failed.
        answer_counts: By model and question index.
        messages: Those of the last request, by model and question index.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.select_fault = lambda model, request_number: None
        self.request_counts = Counter()
        self.answer_counts = Counter()
        self.fault_counts = Counter()
        self.messages = {}
        self.lock = threading.Lock()
        self.has_stalled = threading.Event()
        self.is_closing = threading.Event()

    def count_answers(self, model):
        return sum(count for (name, _), count in self.answer_counts.items() if name == model)


class RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        messages = request.get("messages") or [{"content": request["prompt"]}]
        model, prompt = (
            request["model"],
            str([m["content"] for m in messages if m.get("role") != "assistant"][-1]),
        )
        question_index = int(re.findall(r"Is (\d+) a number", prompt)[-1])
        with server.lock:
            server.request_counts[model] += 1
            fault = server.select_fault(model, server.request_counts[model])
            server.fault_counts[fault] += 1
            if fault in (None, NULL_CONTENT):
                server.answer_counts[model, question_index] += 1
                server.messages[model, question_index] = messages
        if fault == NO_RESPONSE:
            server.has_stalled.set()
            server.is_closing.wait()
        elif fault == NULL_CONTENT:
            self.send_completion(model, None)
        elif fault == ERROR_CHOICE:
            self.send_completion(model, "", "error")
        elif fault:
            # Real servers also quote the key in their errors.
            error = {"message": f"Mock failure for {self.headers['Authorization']}"}
            self.send_json(200 if fault == ERROR_BODY else fault, {"error": error})
        elif model == JUDGE:
            is_right = re.search(r"BEGIN SUBMISSION.*\nyes", prompt)
            self.send_completion(model, "GRADE: C" if is_right else "GRADE: I")
        else:
            self.send_completion(model, "yes" if is_correct(model, question_index) else "no")

    def send_completion(self, model, content, finish_reason="stop"):
        message = {"role": "assistant", "content": content}
        completion = {
            "id": "mock",
            "object": "chat.completion",
            "created": 0,
            "model": model,
            "choices": [
                {"index": 0, "message": message, "text": content, "finish_reason": finish_reason}
            ],
            "usage": {"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 6},
        }
        self.send_json(200, completion)

    def send_json(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        """Print nothing."""
