"""How often go-to-definition finds the statement that printed a line, beside `grep -F`.

Needs Python 3.11 and `pip install tree-sitter tree-sitter-cpp tree-sitter-fortran`.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote, urlparse

from statements import READERS

FEWEST_LETTERS = 20
# Each costs grep a pass over all source.
FOREIGN_LINES_FOR_GREP = 200
PREFIXES = ["", "", "{0}: ", "[1,{0}]<stderr>:", "[rank{0}]: ", "ERROR: ", "2024-03-05 12:00:0{0},123 - INFO - ", "[{0}] "]
VALUES = ["3", "128", "40961", "1.040", "-2.5e-07", "0.000", "water", "out/run_7.dat", "float32", "None", "(4, 16)"]


class Server:
    def __init__(self, ranklens, root, home):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([ranklens, "lsp"], env={**os.environ, "RANKLENS_HOME": home}, **pipes)
        self.uri = (Path(home) / "job.log").as_uri()
        self.request("initialize", {"rootUri": root.as_uri(), "capabilities": {}})
        self.send(method="initialized", params={})

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def request(self, method, params):
        self.send(id=1, method=method, params=params)
        while True:
            length = int(self.process.stdout.readline().split(b":")[1])
            message = json.loads(self.process.stdout.read(length + 2))
            if "method" not in message:
                return message["result"]

    def definitions(self, lines, index):
        document = {"uri": self.uri, "languageId": "log", "version": 0, "text": "\n".join(lines) + "\n"}
        self.send(method="textDocument/didOpen", params={"textDocument": document})
        at = {"textDocument": {"uri": self.uri}, "position": {"line": index, "character": 0}}
        found = self.request("textDocument/definition", at) or []
        self.send(method="textDocument/didClose", params={"textDocument": {"uri": self.uri}})
        return [(Path(unquote(urlparse(it["uri"]).path)), it["range"]["start"]["line"] + 1) for it in found]


def lines_of(statement):
    """Each line that it prints, with NUL for a value."""
    return "".join("\0" if part is None else part for part in statement.parts).splitlines()


def wording(line):
    return re.sub("\0+", "\0", "".join(line.split())).strip("\0")


def grep(files, text):
    command = ["grep", "-nHZIF", "-e", text, "--", *files]
    output = subprocess.run(command, capture_output=True, env={"LC_ALL": "C"}).stdout.decode(errors="replace")
    return [(Path(path), int(line)) for path, line in re.findall(r"^([^\0\n]+)\0(\d+):", output, re.M)]


def longest_words(message):
    """What a user would guess to be fixed: the longest stretch without a number, a path or a quote."""
    return max(re.split(r"""\S*[\d/]\S*|["']|\s{2,}""", message), key=len).strip() or message


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ranklens")
    parser.add_argument("language", choices=READERS)
    parser.add_argument("source", type=lambda it: Path(it).resolve())
    parser.add_argument("logs", type=Path, help="a folder with the *.log files of other programs")
    parser.add_argument("--except-logs", help="a pattern in the logs that are this code's own")
    parser.add_argument("--messages", type=int, default=300)
    parser.add_argument("--foreign", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-grep", action="store_true")
    parser.add_argument("--misses", action="store_true", help="print each wrong answer")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    sys.setrecursionlimit(100_000)

    read, extensions = READERS[options.language]
    files = sorted(it for it in options.source.rglob("*") if it.suffix in extensions and it.is_file())
    statements = [statement for path in files for statement in read(path)]
    alike, candidates = defaultdict(list), []
    for statement in statements:
        lines = lines_of(statement)
        long = [index for index, line in enumerate(lines) if sum(map(str.isalpha, line)) >= FEWEST_LETTERS]
        candidates += [(statement, long)] * bool(long)
        for line in lines:
            alike[wording(line)].append(statement)

    texts = (path.read_text(errors="replace") for path in sorted(options.logs.rglob("*.log")))
    logs = [it.split("\n") for it in texts if not (options.except_logs and re.search(options.except_logs, it, re.I))]
    # Lines that differ only in their numbers count once.
    foreign = {re.sub(r"0x\w+|\d+", "0", line): (log, index) for log in logs for index, line in enumerate(log)}
    foreign = [place for line, place in foreign.items() if re.search("[A-Za-z]{3}", line) and "\0" not in line]
    foreign = chance.sample(foreign, min(options.foreign, len(foreign)))
    sample = chance.sample(candidates, min(options.messages, len(candidates)))

    with tempfile.TemporaryDirectory() as home:
        server = Server(options.ranklens, options.source, home)
        tools = {"ranklens": lambda lines, index, _: server.definitions(lines, index)}
        if not options.no_grep:
            tools["grep -F, the message"] = lambda _, __, message: grep(files, message)
            tools["grep -F, its longest words"] = lambda _, __, message: grep(files, longest_words(message))
        counts = {name: [0, 0, 0, 0] for name in tools}
        for statement, long in sample:
            index, prefix = chance.choice(long), chance.choice(PREFIXES).format(chance.randrange(8))
            lines = [re.sub("\0", lambda _: chance.choice(VALUES), line) for line in lines_of(statement)]
            right = alike[wording(lines_of(statement)[index])]
            for name, find in tools.items():
                found = find([prefix + line for line in lines], index, lines[index].strip())
                hits = [any(it.path == path and it.first <= line <= it.last for it in right) for path, line in found[:3]]
                for column, holds in enumerate([any(hits[:1]), any(hits), hits == [False]]):
                    counts[name][column] += holds
                if options.misses and name == "ranklens" and not any(hits[:1]):
                    print(f"{statement.path}:{statement.first}: {prefix + lines[index]!r}\n    {[f'{a}:{b}' for a, b in found[:3]]}")
        tried = {name: foreign if name == "ranklens" else foreign[:FOREIGN_LINES_FOR_GREP] for name in tools}
        for name, find in tools.items():
            for log, index in tried[name]:
                found = find(log[max(index - 200, 0) : index + 200], min(index, 200), log[index].strip()[:1000])
                # A traceback rightly leads to the installed file that it names.
                found = [it for it in found if it[0].is_relative_to(options.source)]
                counts[name][3] += bool(found)
                if options.misses and name == "ranklens" and found:
                    print(f"foreign: {log[index][:200]!r}\n    {found[0][0]}:{found[0][1]}")
        server.process.stdin.close()
        server.process.wait()

    print(f"{len(sample)} of {len(candidates)} statements in {len(files)} files; {len(foreign)} lines of other programs")
    print("| | Right first | Among three | A single, wrong answer | Other programs' lines |\n|---|---:|---:|---:|---:|")
    for name, (*own, others) in counts.items():
        shares = [f"{count / len(sample):.1%}" for count in own] + [f"{others} of {len(tried[name])}"]
        print(f"| {name} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
