"""Runs work in processes of its own, without the cost of starting Python."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout

from nbstore.cli.app import run
from sharing import FORK


class Forked:
    """Calls a function in a forked process."""

    def __init__(self, work):
        self._result, theirs = FORK.Pipe(duplex=False)
        self._process = FORK.Process(target=lambda: theirs.send(work()), daemon=True)
        self._process.start()
        theirs.close()

    def result(self):
        assert self._result.poll(120), "the process is stuck"
        result = self._result.recv()
        self._process.join()
        return result

    def kill(self):
        self._process.kill()
        self._process.join()


class Command(Forked):
    """Runs `nbstore`, after calling `prepare` in the same process."""

    def __init__(self, *arguments, stdin="", prepare=lambda: None):
        def work():
            prepare()
            sys.stdin = io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin.encode())))
            out, err = io.TextIOWrapper(io.BytesIO()), io.StringIO()
            with redirect_stdout(out), redirect_stderr(err):
                try:
                    run(list(map(str, arguments)))
                except SystemExit as stop:
                    out.flush()
                    return stop.code or 0, out.buffer.getvalue().decode(), err.getvalue()

        super().__init__(work)

    def finish(self, code=0):
        """What it printed: on stderr, if it is meant to fail."""
        its_code, out, err = self.result()
        assert its_code == code, err
        return err if code else out
