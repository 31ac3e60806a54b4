"""Grade every program in a folder against the same cases: grade.py SUBMISSIONS CASES."""

import json
import os
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path
from typing import Any

URL = os.environ.get("SANDBOX_URL", "http://127.0.0.1:8080") + "/api/execute"
HEADERS = {"Authorization": "Bearer " + os.environ["TOKEN"]}


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def execute(request: dict[str, Any]) -> Any:
    """Return the result, and wait while the server's queue is full."""
    while True:
        try:
            with urllib.request.urlopen(urllib.request.Request(URL, json.dumps(request).encode(), HEADERS)) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            if error.code != HTTPStatus.TOO_MANY_REQUESTS:
                return {"status": "not graded", "message": json.load(error)["detail"]}
            time.sleep(int(error.headers["Retry-After"]))


def grade(submission: Path, cases: list[dict[str, str]]) -> str:
    result = execute({"language": submission.suffix, "code": read_text(submission), "cpu_time": 2, "cases": cases})
    if "cases" not in result:
        return f"{submission.name}: {result['status']}: {result['message']}"
    failed = [case for case in result["cases"] if not case["passed"]]
    lines = [f"{submission.name}: {len(cases) - len(failed)}/{len(cases)}"]
    lines += [f"  {case['name']}: {case.get('difference', case['status'])}" for case in failed]
    return "\n".join(lines)


def main(submissions: Path, folder: Path) -> None:
    cases = [
        {"name": path.stem, "stdin": read_text(path), "expected_output": read_text(path.with_suffix(".out"))}
        for path in sorted(folder.glob("*.in"))
    ]
    with ThreadPoolExecutor(16) as pool:
        for report in pool.map(lambda submission: grade(submission, cases), sorted(submissions.iterdir())):
            print(report)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
