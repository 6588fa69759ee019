"""Runs inside the guest: one JSON request a line on a virtio port, one JSON reply to each."""
import base64
import json
import subprocess
import tempfile
import time
from typing import Any, Dict

PORT = "/dev/virtio-ports/agent"


def serve(request: Dict[str, Any]) -> Dict[str, Any]:
    # Files, not pipes: a command may leave children running in the background.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        started = time.monotonic()
        done = subprocess.run(["timeout", "-k", "2", str(request["timeout"]), "bash", "-c", request["command"]],
                              input=base64.b64decode(request["stdin"]), stdout=out, stderr=err)
        out.seek(0)
        err.seek(0)
        return {"id": request["id"], "status": done.returncode, "seconds": time.monotonic() - started,
                "stdout": base64.b64encode(out.read()).decode(), "stderr": base64.b64encode(err.read()).decode()}


def main() -> None:
    with open(PORT, "r+b", buffering=0) as port:
        reader = open(port.fileno(), "rb", buffering=1 << 16, closefd=False)
        writer = open(port.fileno(), "wb", closefd=False)
        while True:
            line = reader.readline()
            if not line.endswith(b"\n"):  # The host is not connected.
                time.sleep(0.1)
                continue
            writer.write(b"\n" + json.dumps(serve(json.loads(line))).encode() + b"\n")
            writer.flush()


if __name__ == "__main__":
    main()
