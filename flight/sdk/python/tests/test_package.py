import subprocess
import sys
from pathlib import Path


def test_the_wheel_installs_elsewhere_with_nothing_else_and_brings_its_types(log, tmp_path):
    def run(*command, code=0):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    python = tmp_path / "venv" / "bin" / "python"
    run(*pip, "wheel", "--no-index", "--no-deps", "--no-build-isolation", Path(__file__).parents[1])
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(*pip, "--python", python, "install", "--no-index", *tmp_path.glob("*.whl"))

    script = f"""
from reckon_flight import Recorder
with Recorder(**{log.options!r}) as recorder:
    print(recorder.disclose(recorder.record("a", result="installed"), "result")["opened"]["result"]["text"])
"""
    assert run(python, "-c", script) == "installed\n"
    misuse = "from reckon_flight import Recorder\nRecorder().record('a', status='ok')"
    assert "[arg-type]" in run(sys.executable, "-m", "mypy", "--python-executable", python, "-c", misuse, code=1)
