"""One set of verbs for the protocols that IDEs speak to a debugger: DAP and GDB/MI."""

import itertools
import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import dataclass

from debuggers import TIMEOUT, Gdb, Lldb, environment
from programs import conda_prefix

NEW_GDB = "gdb=18.1"

# conda-forge's GDB does not look for libstdc++'s printers where Debian keeps them.
SYSTEM_PRINTERS = (
    "-iex",
    "set auto-load scripts-directory /usr/share/gdb/auto-load",
    "-iex",
    "set auto-load safe-path /",
)


@dataclass
class Variable:
    name: str
    value: str
    reference: object  # What the protocol expands it by. Empty if it has no children.


class Ide:
    def __init__(self, program, label):
        self.program = program
        self.process = subprocess.Popen(
            self.command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment()
        )
        self.output = ""
        self._watchdog = threading.Timer(TIMEOUT, self.process.kill)
        self._watchdog.start()
        try:
            self.launch(label)
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._watchdog.cancel()
        self.process.stdin.close()
        try:
            self.process.wait(5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.process.stdout.close()
        assert "Traceback" not in self.output, self.output
        assert "Python Exception" not in self.output, self.output

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def text(self, variable):
        """What the pane shows for it, without the address of a pointer or a reference."""
        value = self.children(variable)["[summary]"].value if variable.value == "{...}" else variable.value
        return re.sub(r"^@?0x[0-9a-f]+:? ", "", value)

    def at(self, variable, *names):
        for name in names:
            variable = self.children(variable)[name]
        return variable

    def texts(self, variable):
        """Of its children, but for those that are only there to be opened."""
        children = self.children(variable).items()
        return {
            name: self.text(child)
            for name, child in children
            if name not in ("[summary]", "[stats]", "[raw]")
        }


class Dap(Ide):
    def request(self, command, **arguments):
        return self.reply_to(self.send(command, **arguments))

    def send(self, command, **arguments):
        number = next(self.numbers)
        body = json.dumps(
            {"seq": number, "type": "request", "command": command, "arguments": arguments}
        ).encode()
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        return number

    def take(self, wanted):
        while not (found := next((message for message in self.pending if wanted(message)), None)):
            header = self.process.stdout.readline()
            assert header, f"the debugger died:\n{self.output}"
            self.process.stdout.readline()
            message = json.loads(self.process.stdout.read(int(header.split()[1])))
            if message.get("event") == "output":
                self.output += message["body"]["output"]
            elif message.get("event") in (None, "initialized", "stopped"):
                self.pending.append(message)
        self.pending.remove(found)
        return found

    def reply_to(self, number):
        reply = self.take(lambda message: message.get("request_seq") == number)
        assert reply["success"], reply
        return reply.get("body")

    def wait_for_stop(self):
        self.thread = self.take(lambda message: message.get("event") == "stopped")["body"]["threadId"]
        self.select_frame(0)

    def select_frame(self, level):
        self.frame = self.request("stackTrace", threadId=self.thread)["stackFrames"][level]["id"]

    def select_main_thread(self, function):
        self.thread = min(thread["id"] for thread in self.request("threads")["threads"])
        frames = self.request("stackTrace", threadId=self.thread)["stackFrames"]
        self.frame = next(frame["id"] for frame in frames if frame["name"].startswith(function))

    def set_breakpoint(self, label):
        lines = [{"line": self.program.line_of(label)}]
        self.request("setBreakpoints", source={"path": str(self.program.source)}, breakpoints=lines)

    def launch(self, label):
        self.numbers, self.pending = itertools.count(1), []
        self.request(
            "initialize", adapterID="test", pathFormat="path", linesStartAt1=True, supportsVariablePaging=True
        )
        launch = self.send("launch", program=str(self.program.path), **dict(self.launch_options))
        self.take(lambda message: message.get("event") == "initialized")
        self.set_breakpoint(label)
        self.request("configurationDone")
        self.reply_to(launch)
        self.wait_for_stop()

    def step(self):
        self.request("next", threadId=self.thread)
        self.wait_for_stop()

    def continue_to(self, label):
        self.set_breakpoint(label)
        self.request("continue", threadId=self.thread)
        self.wait_for_stop()

    def _variables(self, reference, **page):
        found = self.request("variables", variablesReference=reference, **page)["variables"]
        return {
            each["name"]: Variable(each["name"], each["value"], each["variablesReference"]) for each in found
        }

    def locals(self):
        scopes = self.request("scopes", frameId=self.frame)["scopes"]
        wanted = (scope for scope in scopes if scope["name"] in ("Locals", "Arguments"))
        return {
            name: each
            for scope in wanted
            for name, each in self._variables(scope["variablesReference"]).items()
        }

    def children(self, variable, **page):
        return self._variables(variable.reference, **page) if variable.reference else {}

    def watch(self, expression, context="watch"):
        reply = self.request("evaluate", expression=expression, frameId=self.frame, context=context)
        return Variable(expression, reply["result"], reply["variablesReference"])

    def console(self, command):
        text = self.watch(self.escape + command, "repl").value
        return re.sub(r"^\(lldb\) .*\n", "", text).rstrip("\n")


class LldbDap(Dap):
    escape = "`"
    show_command = Lldb.show_command
    launch_options = (("initCommands", (Lldb.load_command,)), ("disableASLR", False))

    def command(self):
        return [os.environ.get("LLDB_DAP") or shutil.which("lldb-dap-19")]


class GdbDap(Dap):
    escape = ""
    show_command = Gdb.show_command
    launch_options = ()

    def command(self):
        return [
            conda_prefix(NEW_GDB) / "bin" / "gdb",
            "-nx",
            "-q",
            "-i",
            "dap",
            *SYSTEM_PRINTERS,
            "-iex",
            Gdb.load_command,
        ]


_MI_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\w-]+=|[][{}]')


def _mi_text(quoted):
    return quoted[1:-1].encode().decode("unicode_escape").encode("latin-1").decode()


def _mi_parse(text):
    """Tuples become dicts, and lists lose the names of their items."""
    stack, keys = [{}], [None]
    for token in _MI_TOKEN.findall(text):
        if token in "[{":
            stack.append([] if token == "[" else {})
            keys.append(None)
            continue
        if token.endswith("=") and not token.startswith('"'):
            keys[-1] = token[:-1]
            continue
        if token in "]}":
            keys.pop()
        value = stack.pop() if token in "]}" else _mi_text(token)
        if isinstance(stack[-1], list):
            stack[-1].append(value)
        else:
            stack[-1][keys[-1]] = value
    return stack[0]


class Mi(Ide):
    """Variable objects with pretty-printing on, as cpptools and CLion use them."""

    show_command = Gdb.show_command

    def command(self):
        return [*Gdb.executable, "--interpreter=mi", "-ex", Gdb.load_command, self.program.path]

    def read_until(self, *starts):
        self.printed = ""
        while not (line := self.process.stdout.readline().decode()).startswith(starts):
            assert line, f"the debugger died:\n{self.output}"
            if line.startswith(("~", "&")):
                self.printed += _mi_text(line[1:].strip())
                self.output += _mi_text(line[1:].strip())
        assert not line.startswith("^error"), line
        return _mi_parse(line)

    def request(self, command):
        self.write(command.encode() + b"\n")
        return self.read_until("^")

    def resume(self, command):
        self.request(command)
        self.read_until("*stopped")

    def _break_at(self, label):
        self.request(f"-break-insert -t {self.program.source.name}:{self.program.line_of(label)}")

    def launch(self, label):
        self.request("-enable-pretty-printing")
        self._break_at(label)
        self.resume("-exec-run")

    def step(self):
        self.resume("-exec-next")

    def continue_to(self, label):
        self._break_at(label)
        self.resume("-exec-continue")

    def select_main_thread(self, function):
        self.request("-thread-select 1")
        frames = self.request("-stack-list-frames")["stack"]
        self.request(
            f"-stack-select-frame {next(frame['level'] for frame in frames if frame['func'] == function)}"
        )

    def locals(self):
        return {
            each["name"]: self.watch(each["name"])
            for each in self.request("-stack-list-variables 0")["variables"]
        }

    def watch(self, expression, context=None):
        reply = self.request(f"-var-create - * {json.dumps(expression)}")
        return Variable(expression, reply["value"], reply["name"])

    def children(self, variable, count=None):
        found = {}
        which = json.dumps(variable.reference) + (f" 0 {count}" if count else "")
        for child in self.request(f"-var-list-children --all-values {which}").get("children", []):
            each = Variable(child["exp"], child.get("value", ""), child["name"])
            found |= (
                self.children(each) if each.name in ("public", "protected", "private") else {each.name: each}
            )
        return found

    def console(self, command):
        self.request(f"-interpreter-exec console {json.dumps(command)}")
        return self.printed.rstrip("\n")


class NewMi(Mi):
    def command(self):
        return [conda_prefix(NEW_GDB) / "bin" / "gdb", *SYSTEM_PRINTERS, *super().command()[1:]]
