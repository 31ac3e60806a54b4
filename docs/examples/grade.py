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

URL = os.environ.get("SANDBOX_URL", "http://127.0.0.1:8080")
HEADERS = {"Authorization": "Bearer " + os.environ["TOKEN"]}
FIELDS = {".in": "stdin", ".out": "expected_output", ".ans": "expected_output"}


def read_cases(folder: Path) -> list[dict[str, str]]:
    """Pair the files as `sandbox run --cases` does."""
    cases: dict[str, dict[str, str]] = {}
    for path in sorted(folder.rglob("*")):
        name, field = path.relative_to(folder).with_suffix(""), FIELDS.get(path.suffix.lower())
        if field and path.is_file() and not any(part.startswith(".") for part in name.parts):
            case = cases.setdefault(str(name), {"name": str(name)})
            if field in case:
                sys.exit(f"The case {name} has a second file like {path}: keep one of them.")
            try:
                case[field] = path.read_bytes().decode("utf-8-sig").replace("\r\n", "\n")
            except UnicodeDecodeError:
                sys.exit(f"{path} is not UTF-8: convert it, or use `sandbox run --cases`.")
    unpaired = [name for name, case in cases.items() if "stdin" not in case or "expected_output" not in case]
    if unpaired or not cases:
        sys.exit(f"Each case needs a NAME.in, and a NAME.out or NAME.ans: check {', '.join(unpaired) or folder}.")
    return list(cases.values())


def send(path: str, body: "bytes | None" = None) -> Any:
    """Return the server's answer, and wait while its queue is full."""
    while True:
        try:
            with urllib.request.urlopen(urllib.request.Request(URL + path, body, HEADERS)) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            if error.code != HTTPStatus.TOO_MANY_REQUESTS:
                return {"status": "not graded", "message": json.load(error)["detail"]}
            time.sleep(int(error.headers["Retry-After"]))


def wait_for(run_id: str) -> Any:
    while (run := send(f"/api/runs/{run_id}")).get("state", "finished") != "finished":
        time.sleep(1)
    if "error" in run:
        return {"status": "not graded", "message": run["error"]["detail"]}
    return run.get("result", run)


def grade(submission: Path, cases: list[dict[str, str]]) -> str:
    if not submission.is_file():
        return f"{submission.name}: not graded: a submission must be one file"
    code = submission.read_text(encoding="utf-8-sig", errors="replace")
    request = {"language": submission.suffix, "code": code, "cpu_time": 2, "cases": cases}
    result = send("/api/execute", json.dumps(request).encode())
    if result["status"] == "pending_approval":
        print(f"{submission.name} is waiting for approval {result['approval_id']}", file=sys.stderr)
        result = wait_for(result["id"])
    if "cases" not in result:
        return f"{submission.name}: {result['status']}: {result['message']}"
    failed = [case for case in result["cases"] if not case["passed"]]
    lines = [f"{submission.name}: {len(cases) - len(failed)}/{len(cases)}"]
    lines += [f"  {case['name']}: {case.get('difference', case['status'])}" for case in failed]
    return "\n".join(lines)


def main(submissions: Path, folder: Path) -> None:
    cases = read_cases(folder)
    programs = sorted(path for path in submissions.iterdir() if not path.name.startswith("."))
    with ThreadPoolExecutor(16) as pool:
        for report in pool.map(lambda submission: grade(submission, cases), programs):
            print(report)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
